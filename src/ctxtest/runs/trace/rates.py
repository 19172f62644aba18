"""k of n, for each check, case and skill."""

from collections.abc import Iterator, Sequence

from ctxtest.runs.checking.model import Verdict
from ctxtest.runs.rates import judge_min_pass
from ctxtest.runs.spec.model import Case
from ctxtest.runs.trace.results import CaseRate, Checked, CheckRate, Counts, TriggerRate, counted, share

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
