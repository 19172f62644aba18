"""Finds the cases that a transcript is a run of."""

from typing import NamedTuple

from ctxtest.errors import ContextTestError
from ctxtest.runs.events import MAIN, EventKind, Transcript
from ctxtest.runs.spec.cases import collapsed
from ctxtest.runs.spec.model import Case, Spec
from ctxtest.wording import closest, series, shorten


class Assignment(NamedTuple):
    cases: tuple[Case, ...] = ()
    """Several where they share a prompt, as when it should fire one skill and not another."""
    why_none: str | None = None


class Assigner:
    def __init__(self, spec: Spec, case_id: str | None) -> None:
        self.candidates = spec.cases if case_id is None else (_named(spec, case_id),)
        self._applies_to_all = case_id is not None or spec.is_single_test
        self._by_prompt: dict[str, list[Case]] = {}
        for case in (case for case in self.candidates if case.prompts):
            for prompt in {collapsed(case.prompts[0]), collapsed(spec.eval.first_prompt(case))}:
                self._by_prompt.setdefault(prompt, []).append(case)

    def assign(self, transcript: Transcript) -> Assignment:
        if self._applies_to_all or not self.candidates:
            return Assignment(self.candidates)
        prompt = _first_prompt(transcript)
        if prompt is None:
            return Assignment(why_none="It does not show its first prompt. Name its case with --case.")
        if cases := self._by_prompt.get(collapsed(prompt)):
            return Assignment(tuple(cases))
        return Assignment(why_none="No case has its first prompt. Add one, or name one with --case.")


def _named(spec: Spec, case_id: str) -> Case:
    cases = {case.id: case for case in spec.cases}
    if case_id in cases:
        return cases[case_id]
    similar = closest(case_id, cases)
    advice = f"Did you mean {similar}?" if similar else f"It has {series(cases, 10) or 'none: leave out --case'}."
    raise ContextTestError(f"{spec.name} has no case {shorten(case_id)!r}. {advice}")


def _first_prompt(transcript: Transcript) -> str | None:
    """Once the agent has acted, a prompt is a later one."""
    for event in transcript.events():
        if event.agent == MAIN and event.kind is not EventKind.CONTEXT:
            return event.text if event.kind is EventKind.USER else None
    return None
