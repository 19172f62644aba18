"""An agent's transcript, completed with what only the one who started it knows."""

import re
from collections import deque
from collections.abc import Iterator, Sequence

from ctxtest.runs.evaluation.conversation import Turn
from ctxtest.runs.evaluation.forecast import Forecast
from ctxtest.runs.evaluation.records import PROMPT
from ctxtest.runs.events import MAIN, Blind, Blindness, Event, EventKind, PathUse, Transcript, Usage

_NAMED_SKILL = r"(?<![\w/])[/$]([\w:.-]*\w)(?![\w/])"


class Observed:
    """A Transcript. `own` has been read through once."""

    def __init__(self, own: Transcript, turns: Sequence[Turn], seconds: float, cwd: str, forecast: Forecast | None):
        self._own = own
        hidden = {each.what for each in own.blindness}
        self._has_subagents, self._turns = Blind.SUBAGENT_STEPS in hidden, turns
        self._prompts = [turn.prompt for turn in turns]
        for event in own.events():
            self._has_subagents |= event.subagent is not None or event.agent != MAIN
            if event.kind is EventKind.USER and event.agent == MAIN and not event.is_answer:
                self._turns = ()
        is_needed = hidden & {Blind.INSTRUCTION_PATHS, Blind.AGENTS_MD}
        self._forecast = forecast if is_needed and own.cwd in (None, cwd) else None
        self.path, self.format, self.is_subagent = own.path, own.format, own.is_subagent
        self.cwd: str | None = own.cwd or cwd
        self.session, self.has_reply = own.session, own.has_reply
        self.usage: Usage = own.usage._replace(seconds=seconds)
        self.blindness: list[Blindness] = []

    def events(self) -> Iterator[Event]:
        added_before: list[int] = []
        waiting = deque(self._additions())
        for position, event in enumerate(self._own.events()):
            while waiting and (waiting[0][0] == 0 or (event.agent == MAIN and event.line > waiting[0][0])):
                added_before.append(position)
                yield waiting.popleft()[1]
            yield event
        yield from (event for _, event in waiting)
        settled = self._settled()
        self.blindness = [
            _shifted(each, added_before)
            for each in self._own.blindness
            if each.what not in settled or each.position is not None
        ]

    def _additions(self) -> Iterator[tuple[int, Event]]:
        """Each with the number of lines that come before it."""
        if self._forecast:
            sent, possible = self._forecast
            loading = Event(PROMPT, 0, EventKind.CONTEXT, name="instructions, as predicted")
            yield from ((0, loading._replace(reads=(PathUse(path),))) for path in sent)
            # An uncertain glob is the one use that proves nothing either way. Any other would fail `unused`.
            guesses = tuple(PathUse(path, is_glob=True, is_certain=False) for path in possible)
            yield from [(0, loading._replace(name="instructions that may load", reads=guesses))] if guesses else []
        for number, turn in enumerate(self._turns, 1):
            yield turn.lines_before, Event(PROMPT, number, EventKind.USER, time=turn.time, text=turn.prompt)

    def _settled(self) -> set[Blind]:
        settled = {Blind.PROMPTS}
        if not self._has_subagents and not any(re.search(_NAMED_SKILL, prompt) for prompt in self._prompts):
            settled.add(Blind.USER_SKILLS)
        if self._forecast:
            settled |= {Blind.INSTRUCTION_PATHS, Blind.AGENTS_MD}
        return settled


def _shifted(blindness: Blindness, added_before: Sequence[int]) -> Blindness:
    if (position := blindness.position) is None:
        return blindness
    return blindness._replace(position=position + sum(each < position for each in added_before))
