"""An agent's transcript, completed with the prompts and with the instruction files that the linter predicts."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ctxtest.discovery.scenarios import Scenario, StartConditions, open_scenario
from ctxtest.files import paths
from ctxtest.files.machine import Machine
from ctxtest.files.store import with_slashes
from ctxtest.graph import Kind, Node, State
from ctxtest.runs.agents.experiments import (
    AGENT_OF_FORMAT,
    changes_loading,
)
from ctxtest.runs.checking.model import Check
from ctxtest.runs.evaluation.conversation import Conversation, Survey
from ctxtest.runs.events import MAIN, Blind, Blindness, Event, EventKind, PathUse
from ctxtest.runs.records import PROMPT
from ctxtest.runs.spec.model import AgentCommand
from ctxtest.runs.workspaces.discoveries import MAY_LOAD, project_for

_INVOKED = (Kind.SKILL, Kind.SUBAGENT)


class Forecast(NamedTuple):
    """The files that the linter expects an agent to load. Paths are absolute."""

    sent: tuple[str, ...]
    """At the start."""
    possible: tuple[str, ...]
    """Later, or on conditions that are not known."""
    with_skills: tuple[str, ...]
    """If a skill or a subagent is invoked."""


def forecasts(cwd: str, machine: Machine, agent: AgentCommand, checks: Sequence[Check]) -> dict[str, Forecast]:
    """Return what each agent would load in `cwd`, by its id. It is empty if no check needs it, or we cannot know."""
    if not any(map(_asks_about_reads, checks)) or changes_loading(agent.command):
        return {}
    project = project_for(agent, cwd, machine)
    return {
        name: _forecast(open_scenario(project, name, StartConditions(cwd))) for name in set(AGENT_OF_FORMAT.values())
    }


def _asks_about_reads(check: Check) -> bool:
    groups = (check.match, check.first, check.then, check.guarded, check.when, check.unless, *check.sets)
    return any(matcher.read for group in (*groups, *check.when_all) for matcher in group)


def _forecast(scenario: Scenario) -> Forecast:
    nodes = [node for node in (*scenario.graph.nodes, *scenario.later_with_ignored().nodes) if _may_load(node)]
    sent = dict.fromkeys(node.path for node in scenario.graph.nodes if _may_load(node) and _is_sent_whole(node))
    possible = _with_targets(node.path for node in nodes if node.kind not in _INVOKED)
    invoked = (path for node in nodes if node.kind in _INVOKED for path in (node.path, *node.attachments))
    return Forecast(tuple(sent), possible, _with_targets(invoked))


def _may_load(node: Node) -> bool:
    return node.state in MAY_LOAD and not node.is_mention


def _is_sent_whole(node: Node) -> bool:
    """As a file, and not as a line in a listing or a value in a config."""
    return node.state is State.SENT and node.kind not in (*_INVOKED, Kind.CONFIG_TEXT)


def _with_targets(files: Iterable[str]) -> tuple[str, ...]:
    """A check may name the file behind a link."""
    return tuple(sorted({name for path in files for name in (path, with_slashes(os.path.realpath(path)))}))


_NAMED_SKILL = r"(?<![\w/])[/$][\w:.-]*\w(?![\w/])|^--agent(=|$)"
_ATTACHED_FILE = r'(?<!\w)@(?:"([^"]+)"|([^\s#]*\w))'
_ABOUT_FILES = {Blind.INSTRUCTION_PATHS, Blind.AGENTS_MD}


class Observed:
    """A Transcript that adds the prompts and the predicted instructions to the agent's own."""

    def __init__(self, survey: Survey, conversation: Conversation, cwd: str, forecast: Forecast | None) -> None:
        own = survey.transcript
        self.path, self.format, self.is_subagent = own.path, own.format, own.is_subagent
        self.cwd: str | None = own.cwd or cwd
        self.session, self.has_reply = own.session, own.has_reply
        self.service_error, self.models = own.service_error, own.models
        self.usage = own.usage._replace(seconds=conversation.seconds)
        self.blindness: list[Blindness] = []
        self._own = own
        self._has_timed_out = conversation.has_timed_out
        self._settled = {Blind.PROMPTS}
        """What the agent's own transcript leaves open, and we know."""
        self._added: list[tuple[int, Event]] = []
        """The events that we add, each with the number of the transcript's lines that come before it."""

        hidden = {each.what for each in own.blindness}
        said = [*(turn.prompt for turn in conversation.turns), *conversation.words]
        names_a_skill = any(re.search(_NAMED_SKILL, text) for text in said)
        if not (survey.has_subagents or Blind.SUBAGENT_STEPS in hidden or names_a_skill):
            self._settled.add(Blind.USER_SKILLS)

        if forecast and hidden & _ABOUT_FILES and own.cwd in (None, cwd):
            self._settled |= _ABOUT_FILES
            possible = list(forecast.possible)
            if Blind.USER_SKILLS in hidden - self._settled:
                possible += forecast.with_skills
            for path in (*survey.written_instructions, *_attached(said)):
                possible.append(paths.normalize(paths.join(cwd, path)))
            self._added += [(0, event) for event in _loading(forecast.sent, possible)]

        if not survey.shows_prompts:
            for number, turn in enumerate(conversation.turns, 1):
                prompt = Event(PROMPT, number, EventKind.USER, time=turn.time, text=turn.prompt)
                self._added.append((turn.lines_before, prompt))

    def events(self) -> Iterator[Event]:
        """Yield the agent's events with ours among them. `blindness` is set once all are read."""
        added_before: list[int] = []
        waiting, position = deque(self._added), -1
        for position, event in enumerate(self._own.events()):
            while waiting and (waiting[0][0] == 0 or (event.agent == MAIN and event.line > waiting[0][0])):
                added_before.append(position)
                yield waiting.popleft()[1]
            yield event
        yield from (event for _, event in waiting)
        self.blindness = [
            _shifted(each, added_before)
            for each in self._own.blindness
            if each.what not in self._settled or each.position is not None
        ]
        if self._has_timed_out:  # The turns that did end make a transcript that looks whole.
            end = position + 1 + len(self._added)
            self.blindness.append(Blindness(Blind.ANYTHING, "The run was ended at its timeout.", end))


def _attached(texts: Sequence[str]) -> Iterator[str]:
    return (quoted or plain for text in texts for quoted, plain in re.findall(_ATTACHED_FILE, text))


def _loading(sent: Sequence[str], possible: Sequence[str]) -> Iterator[Event]:
    event = Event(PROMPT, 0, EventKind.CONTEXT, name="predicted instructions")
    yield from (event._replace(reads=(PathUse(path),)) for path in sent)
    # An uncertain glob is the one use that proves nothing either way. Any other would fail `unused`.
    if guesses := tuple(PathUse(path, True, False) for path in dict.fromkeys(possible) if path not in sent):
        yield event._replace(name="possible instructions", reads=guesses)


def _shifted(blindness: Blindness, added_before: Sequence[int]) -> Blindness:
    if (position := blindness.position) is None:
        return blindness
    return blindness._replace(position=position + sum(each < position for each in added_before))
