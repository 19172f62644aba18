"""Checks each transcript, and decides the exit code."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ctxtest.errors import ContextTestError
from ctxtest.runs.checking.model import Citation, Verdict
from ctxtest.runs.checking.running import run_checks
from ctxtest.runs.events import Transcript
from ctxtest.runs.spec.model import Case, Spec
from ctxtest.runs.trace.assigning import Assigner
from ctxtest.runs.trace.rates import case_rates, check_rates, runs_by_case, trigger_rates
from ctxtest.runs.trace.results import Checked, Result, TraceReport, Unmatched, counted

_MOST_CAUSES = 5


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
    return ContextTestError(f"{opening}, and {spec.name} has no top-level checks.", *causes[:_MOST_CAUSES])
