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
    """Return how many there are of each verdict."""
    counter = Counter(verdicts)
    return {verdict.lower(): counter[verdict] for verdict in Verdict}


def share(counts: Counts, of: str = "pass") -> float | None:
    """Return the share that `of` has in the passes and failures, or None if there are neither."""
    decided = counts["pass"] + counts["fail"]
    return counts[of] / decided if decided else None


class Result(NamedTuple):
    """A CheckResult with the case that its check belongs to, which is None for a top-level check."""

    id: str
    expect: str
    status: Verdict
    explanation: str
    evidence: tuple[Citation, ...]
    nearest: tuple[Citation, ...]
    case: str | None


class Checked(NamedTuple):
    """One transcript, the cases that it is a run of, and its results."""

    path: str
    format: str
    cases: tuple[str, ...]
    results: tuple[Result, ...]


class CheckRate(NamedTuple):
    """How one check did over all transcripts."""

    id: str
    case: str | None
    counts: Counts
    rate: float | None


class CaseRate(NamedTuple):
    """How one case did over its runs, and whether that meets its `min_pass`."""

    id: str
    status: Verdict
    counts: Counts
    rate: float | None
    min_pass: float


class TriggerRate(NamedTuple):
    """How often a skill fired when it should and when it should not, with the prompts that went wrong."""

    skill: str
    should: Counts
    should_not: Counts
    recall: float | None
    false_trigger_rate: float | None
    missed: tuple[str, ...]
    falsely_triggered: tuple[str, ...]


class Unmatched(NamedTuple):
    """A transcript that is a run of no case, and why."""

    path: str
    reason: str


class TraceReport(NamedTuple):
    """All that `trace` found. Its fields are those of the JSON report."""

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
    passed_over: int = 0
    """How many files in the folders that were searched are no transcripts."""


class Assignment(NamedTuple):
    """The cases that a transcript is a run of, or why there are none."""

    cases: tuple[Case, ...] = ()
    """Several where they share a prompt, as when it should fire one skill and not another."""
    why_none: str | None = None


class Assigner:
    """Finds the cases that a transcript is a run of, by its first prompt or by `--case`."""

    def __init__(self, spec: Spec, case_id: str | None) -> None:
        self.candidates = spec.cases if case_id is None else (_named(spec, case_id),)
        self._applies_to_all = case_id is not None or spec.is_single_test
        self._by_prompt: dict[str, list[Case]] = {}
        for case in self.candidates:
            if not case.prompts:
                continue
            for prompt in {collapsed(case.prompts[0]), collapsed(spec.eval.first_prompt(case))}:
                self._by_prompt.setdefault(prompt, []).append(case)

    def assign(self, transcript: Transcript) -> Assignment:
        """Return the cases that a transcript is a run of."""
        if self._applies_to_all or not self.candidates:
            return Assignment(self.candidates)
        prompt = _first_prompt(transcript)
        if prompt is None:
            return Assignment(why_none="It does not show its first prompt. Name its case with --case.")
        cases = self._by_prompt.get(collapsed(prompt))
        if cases:
            return Assignment(tuple(cases))
        return Assignment(why_none="No case has its first prompt. Add one, or name one with --case.")


def _named(spec: Spec, case_id: str) -> Case:
    """Return the case with this id. Raises ContextTestError if the spec has none."""
    cases = {case.id: case for case in spec.cases}
    if case_id in cases:
        return cases[case_id]
    similar = closest(case_id, cases)
    advice = f"Did you mean {similar}?" if similar else f"It has {series(cases, 10) or 'none: leave out --case'}."
    raise ContextTestError(f"{spec.name} has no case {shorten(case_id)!r}. {advice}")


def _first_prompt(transcript: Transcript) -> str | None:
    """Return the prompt that began the run, or None if the agent acts before any prompt shows."""
    for event in transcript.events():
        if event.agent == MAIN and event.kind is not EventKind.CONTEXT:
            return event.text if event.kind is EventKind.USER else None
    return None


_MAX_CAUSES = 5


class View(NamedTuple):
    """How paths are matched and shown in a report."""

    root: str | None
    """What the paths in a transcript are relative to, if not its first working folder."""
    show: Callable[[str], str]
    """The name to report for a transcript's file."""


def trace(
    spec: Spec, transcripts: Sequence[Transcript], view: View, *, case_id: str | None = None, strict: bool = False
) -> TraceReport:
    """Return the report of a spec's checks on these transcripts. Raises ContextTestError if no check applied."""
    assigner = Assigner(spec, case_id)
    checked = []
    unmatched = []
    for transcript in transcripts:
        cases, why_none = assigner.assign(transcript)
        if why_none:
            unmatched.append(Unmatched(view.show(transcript.path), why_none))
        checked.append(_check(spec, cases, transcript, view))
    results = [result for each in checked for result in each.results]
    if not results:
        raise _nothing_checked(spec, checked, unmatched)
    runs = runs_by_case(checked)
    summary = counted(result.status for result in results)
    rates = tuple(case_rates(spec.cases, runs))
    decisive = [*(result.status for result in results if result.case is None), *(rate.status for rate in rates)]
    has_failed = Verdict.FAIL in decisive or (strict and summary["unknown"] > 0)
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
        exit_code=1 if has_failed else 0,
    )


def _check(spec: Spec, cases: Sequence[Case], transcript: Transcript, view: View) -> Checked:
    """Return the results of the top-level checks, and of those of `cases`, on one transcript."""

    def shown(citations: tuple[Citation, ...]) -> tuple[Citation, ...]:
        return tuple(citation._replace(file=view.show(citation.file)) for citation in citations)

    checks = list(spec.checks)
    owners: list[str | None] = [None] * len(checks)
    for case in cases:
        checks += case.checks
        owners += [case.id] * len(case.checks)
    found = run_checks(transcript, checks, view.root) if checks else []
    results = tuple(
        Result(each.id, each.expect, each.status, each.explanation, shown(each.evidence), shown(each.nearest), owner)
        for owner, each in zip(owners, found, strict=True)
    )
    return Checked(view.show(transcript.path), transcript.format, tuple(case.id for case in cases), results)


def _nothing_checked(spec: Spec, checked: list[Checked], unmatched: list[Unmatched]) -> ContextTestError:
    """Return the error that explains why no check applied to any transcript."""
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
    """Yield how each check did over all transcripts."""
    verdicts: dict[tuple[str, str | None], list[Verdict]] = {}
    for transcript in transcripts:
        for result in transcript.results:
            verdicts.setdefault((result.id, result.case), []).append(result.status)
    for (check_id, case_id), found in verdicts.items():
        counts = counted(found)
        yield CheckRate(check_id, case_id, counts, share(counts))


def runs_by_case(transcripts: Sequence[Checked]) -> Runs:
    """Return the verdict on each run of each case, which is the worst among the case's own checks."""
    runs: Runs = {}
    for transcript in transcripts:
        for case in transcript.cases:
            found = {result.status for result in transcript.results if result.case == case}
            worst = next((verdict for verdict in _WORST_FIRST if verdict in found), Verdict.SKIP)
            runs.setdefault(case, []).append(worst)
    return runs


def case_rates(cases: Sequence[Case], runs: Runs) -> Iterator[CaseRate]:
    """Yield how each case that has a run did, and whether that meets its `min_pass`."""
    for case in cases:
        if case.id not in runs:
            continue
        counts = counted(runs[case.id])
        min_pass = 1.0 if case.settings.min_pass is None else case.settings.min_pass
        status = judge_min_pass(min_pass, passed=counts["pass"], failed=counts["fail"], unknown=counts["unknown"])
        yield CaseRate(case.id, status, counts, share(counts), min_pass)


def trigger_rates(cases: Sequence[Case], runs: Runs) -> Iterator[TriggerRate]:
    """Yield the rates of each skill under `triggers` that has a run."""
    by_skill: dict[str, list[Case]] = {}
    for case in cases:
        if case.trigger and case.id in runs:
            by_skill.setdefault(case.trigger.skill, []).append(case)
    for skill, own_cases in by_skill.items():
        should, missed = _side(own_cases, runs, should_fire=True)
        should_not, fired = _side(own_cases, runs, should_fire=False)
        yield TriggerRate(skill, should, should_not, share(should), share(should_not, "fail"), missed, fired)


def _side(cases: list[Case], runs: Runs, *, should_fire: bool) -> tuple[Counts, tuple[str, ...]]:
    """Return the counts for a skill's `should` prompts or its `should_not` ones, and the prompts that failed."""
    chosen = [case for case in cases if case.trigger and case.trigger.should_fire == should_fire]
    failed = tuple(case.prompts[0] for case in chosen if Verdict.FAIL in runs[case.id])
    return counted(verdict for case in chosen for verdict in runs[case.id]), failed
