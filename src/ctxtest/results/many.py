"""What a run over several repositories keeps of each one's report."""

from typing import NamedTuple

from ctxtest.findings import Code, Severity
from ctxtest.results.check import Report, Summary
from ctxtest.results.states import Status
from ctxtest.results.verdicts import ListedWaiver

NO_REPORT = 2


class RepositoryRow(NamedTuple):
    """One repository's figures, or the error that left it without a report."""

    directory: str
    """As it was typed."""
    exit_code: int
    summary: Summary | None = None
    warnings: tuple[Code, ...] = ()
    """The code of each warning."""
    unpassed: tuple[tuple[Status, str], ...] = ()
    """Each assertion that did not pass, by verdict and id."""
    error: str | None = None
    waivers: tuple[ListedWaiver, ...] = ()
    contract_warnings: tuple[str, ...] = ()


def row_of(directory: str, report: Report) -> RepositoryRow:
    """Return the row of a repository that was checked."""
    warnings = tuple(finding.code for finding in report.findings if finding.severity is Severity.WARNING)
    unpassed = dict.fromkeys(
        (trace.status, trace.assertion_id) for trace in report.traces if trace.status is not Status.PASS
    )
    return RepositoryRow(
        directory,
        report.exit_code,
        report.summary,
        warnings,
        tuple(unpassed),
        waivers=report.waivers,
        contract_warnings=report.contract_warnings,
    )


def failed_row(directory: str, error: str) -> RepositoryRow:
    """Return the row of a repository that could not be checked."""
    return RepositoryRow(directory, NO_REPORT, error=error)
