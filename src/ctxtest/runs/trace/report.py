"""The report of `trace`, and how it is made. `schema/trace.schema.json` describes it as JSON."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ctxtest.errors import ContextTestError
from ctxtest.runs.checking.model import Citation, Verdict
from ctxtest.runs.checking.running import run_checks
from ctxtest.runs.events import MAIN, EventKind, Transcript
from ctxtest.runs.rates import judge_min_pass
from ctxtest.runs.spec.model import Case, Spec
from ctxtest.runs.spec.sections import collapsed
from ctxtest.wording import closest, series, shorten

Counts = Mapping[str, int]
"""By pass, fail, unknown and skip."""


def counted(verdicts: Iterable[Verdict]) -> Counts:
    counter = Counter(verdicts)
    return {verdict.lower(): counter[verdict] for verdict in Verdict}


def share(counts: Counts, of: str = "pass") -> float | None:
    decided = counts["pass"] + counts["fail"]
    return counts[of] / decided if decided else None


class Result(NamedTuple):
    id: str
    expect: str
    status: Verdict
    explanation: str
    evidence: tuple[Citation, ...]
    nearest: tuple[Citation, ...]
    case: str | None


class Checked(NamedTuple):
    path: str
    format: str
    cases: tuple[str, ...]
    results: tuple[Result, ...]


class CheckRate(NamedTuple):
    id: str
    case: str | None
    counts: Counts
    rate: float | None


class CaseRate(NamedTuple):
    id: str
    status: Verdict
    counts: Counts
    rate: float | None
    min_pass: float


class TriggerRate(NamedTuple):
    skill: str
    should: Counts
    should_not: Counts
    recall: float | None
    false_trigger_rate: float | None
    missed: tuple[str, ...]
    falsely_triggered: tuple[str, ...]


class Unmatched(NamedTuple):
    path: str
    reason: str


class TraceReport(NamedTuple):
    spec: str
    strict: bool
    transcripts: tuple[Checked, ...]
    checks: tuple[CheckRate, ...]
    cases: tuple[CaseRate, ...]
    triggers: tuple[TriggerRate, ...]
    unmatched_transcripts: tuple[Unmatched, ...]
    unmatched_cases: tuple[str, ...]
    warnings: tuple[str, ...]
    summary: Counts
    exit_code: int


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


_MAX_CAUSES = 5


class View(NamedTuple):
    root: str | None
    """What the paths in a transcript are relative to, if not its first working folder."""
    show: Callable[[str], str]
    """The name to report for a transcript's file."""


def trace(
    spec: Spec, transcripts: Sequence[Transcript], view: View, *, case_id: str | None = None, strict: bool = False
) -> TraceReport:
    assigner, checked, unmatched = Assigner(spec, case_id), [], []
    for transcript in transcripts:
        cases, why_none = assigner.assign(transcript)
        unmatched += [Unmatched(view.show(transcript.path), why_none)] if why_none else []
        checked.append(_check(spec, cases, transcript, view))
    results = [result for each in checked for result in each.results]
    if not results:
        raise _nothing_checked(spec, checked, unmatched)
    runs, summary = runs_by_case(checked), counted(result.status for result in results)
    rates = tuple(case_rates(spec.cases, runs))
    decisive = [*(result.status for result in results if result.case is None), *(rate.status for rate in rates)]
    return TraceReport(
        spec=spec.name,
        strict=strict,
        transcripts=tuple(each for each in checked if each.results),
        checks=tuple(check_rates(checked)),
        cases=rates,
        triggers=tuple(trigger_rates(spec.cases, runs)),
        unmatched_transcripts=tuple(unmatched),
        unmatched_cases=tuple(case.id for case in assigner.candidates if case.id not in runs),
        warnings=spec.warnings,
        summary=summary,
        exit_code=int(Verdict.FAIL in decisive or (strict and summary["unknown"] > 0)),
    )


def _check(spec: Spec, cases: Sequence[Case], transcript: Transcript, view: View) -> Checked:
    def shown(citations: tuple[Citation, ...]) -> tuple[Citation, ...]:
        return tuple(citation._replace(file=view.show(citation.file)) for citation in citations)

    owned = [*((None, check) for check in spec.checks), *((case.id, check) for case in cases for check in case.checks)]
    found = run_checks(transcript, [check for _, check in owned], view.root) if owned else []
    results = tuple(
        Result(each.id, each.expect, each.status, each.explanation, shown(each.evidence), shown(each.nearest), case)
        for (case, _), each in zip(owned, found, strict=True)
    )
    return Checked(view.show(transcript.path), transcript.format, tuple(case.id for case in cases), results)


def _nothing_checked(spec: Spec, checked: list[Checked], unmatched: list[Unmatched]) -> ContextTestError:
    opening = "no check applied to any transcript"
    if not spec.checks and not any(case.checks for case in spec.cases):
        return ContextTestError(f"{opening}: {spec.name} has none. Add one.")
    idle = dict.fromkeys(case for each in checked for case in each.cases)
    causes = [f"the case {case} has no checks. Add one." for case in idle]
    causes += (f"{each.path}: {each.reason}" for each in unmatched)
    return ContextTestError(f"{opening}, and {spec.name} has no top-level checks.", *causes[:_MAX_CAUSES])


Runs = dict[str, list[Verdict]]
"""For each case, the verdict on each of its transcripts."""
_WORST_FIRST = (Verdict.FAIL, Verdict.UNKNOWN, Verdict.PASS)


def check_rates(transcripts: Sequence[Checked]) -> Iterator[CheckRate]:
    verdicts: dict[tuple[str, str | None], list[Verdict]] = {}
    for result in (result for transcript in transcripts for result in transcript.results):
        verdicts.setdefault((result.id, result.case), []).append(result.status)
    for (identifier, case), each in verdicts.items():
        yield CheckRate(identifier, case, counts := counted(each), share(counts))


def runs_by_case(transcripts: Sequence[Checked]) -> Runs:
    runs: Runs = {}
    for transcript in transcripts:
        for case in transcript.cases:
            found = {result.status for result in transcript.results if result.case == case}
            runs.setdefault(case, []).append(next((each for each in _WORST_FIRST if each in found), Verdict.SKIP))
    return runs


def case_rates(cases: Sequence[Case], runs: Runs) -> Iterator[CaseRate]:
    for case in (case for case in cases if case.id in runs):
        counts = counted(runs[case.id])
        min_pass = 1.0 if case.settings.min_pass is None else case.settings.min_pass
        status = judge_min_pass(min_pass, passed=counts["pass"], failed=counts["fail"], unknown=counts["unknown"])
        yield CaseRate(case.id, status, counts, share(counts), min_pass)


def trigger_rates(cases: Sequence[Case], runs: Runs) -> Iterator[TriggerRate]:
    sides: dict[str, dict[bool, list[Case]]] = {}
    for case in cases:
        if case.trigger and case.id in runs:
            sides.setdefault(case.trigger.skill, {True: [], False: []})[case.trigger.should_fire].append(case)
    for skill, side in sides.items():
        (should, missed), (should_not, false) = _side(side[True], runs), _side(side[False], runs)
        yield TriggerRate(skill, should, should_not, share(should), share(should_not, "fail"), missed, false)


def _side(cases: list[Case], runs: Runs) -> tuple[Counts, tuple[str, ...]]:
    failed = tuple(case.prompts[0] for case in cases if Verdict.FAIL in runs[case.id])
    return counted(verdict for case in cases for verdict in runs[case.id]), failed
