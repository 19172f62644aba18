"""JUnit XML: a suite for each transcript. Only what can change the exit code is a failure."""

from collections.abc import Iterator

from ctxtest.render.junit import Case, junit_text
from ctxtest.results.check import Status
from ctxtest.runs.checking.model import Verdict
from ctxtest.runs.trace.page import result_lines
from ctxtest.runs.trace.report import TraceReport

_SKIPPED = Status.UNKNOWN


def trace_junit(report: TraceReport) -> str:
    return junit_text(_cases(report))


def _cases(report: TraceReport) -> Iterator[Case]:
    tolerant = {case.id for case in report.cases if case.status is not Verdict.FAIL}
    statuses = {Verdict.PASS: Status.PASS, Verdict.FAIL: Status.FAIL}
    statuses |= {Verdict.UNKNOWN: Status.FAIL} if report.strict else {}
    for transcript in report.transcripts:
        for result in transcript.results:
            status, lines = statuses.get(result.status, _SKIPPED), result_lines(result)
            if result.status is Verdict.FAIL and result.case in tolerant:
                status, lines = _SKIPPED, ("It failed, but its case meets min_pass.", *lines)
            yield Case(transcript.path, result.case or "checks", result.id, status, lines)
    for each in report.unmatched_transcripts:
        yield Case("unmatched", "transcripts", each.path, _SKIPPED, (each.reason,))
    for case in report.unmatched_cases:
        yield Case("unmatched", "cases", case, _SKIPPED, ("No transcript starts with its prompt.",))
