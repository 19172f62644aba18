"""A report as remarks on lines of files, for the formats that annotate code."""

from collections.abc import Iterator
from typing import NamedTuple

from ctxtest.findings import Severity
from ctxtest.render.entries import finding_lines
from ctxtest.render.page import Folding
from ctxtest.render.verdict_entries import group_traces, trace_entry
from ctxtest.results.check import Finding, Report
from ctxtest.results.states import Status
from ctxtest.results.verdicts import Location, Trace

FAILED_ASSERTION = "assertion-failed"
UNKNOWN_ASSERTION = "assertion-unknown"


class Remark(NamedTuple):
    """A result or a finding, tied to a line of a file."""

    rule: str
    level: str
    """error, warning or note."""
    title: str
    lines: tuple[str, ...]
    location: Location
    related: tuple[tuple[Location, str], ...]
    identity: str
    """The same from run to run, while lines move and sizes change."""


def is_inside_root(path: str) -> bool:
    """Return whether a path, as reports write it, lies in the project."""
    return not path.startswith(("/", "~/")) and path[1:3] != ":/"


def remarks(report: Report) -> list[Remark]:
    """Return all that did not pass and all findings, the gravest first, since every consumer shows only so many."""
    unpassed = [trace for trace in report.traces if trace.status is not Status.PASS]
    found = [*map(_from_traces, group_traces(unpassed, Folding())), *_from_findings(report.findings)]
    return sorted(found, key=lambda remark: ("error", "warning", "note").index(remark.level))


def _from_traces(same: list[Trace]) -> Remark:
    trace, entry = same[0], trace_entry(same, Folding())
    assertion = Location(trace.contract_path, trace.line)
    cause = trace.location if trace.location and is_inside_root(trace.location.path) else None
    rule, level = (FAILED_ASSERTION, "error") if trace.status is Status.FAIL else (UNKNOWN_ASSERTION, "warning")
    identity = "\0".join((trace.contract_path, trace.assertion_id, trace.target, trace.cwd))
    related = ((assertion, "The assertion."),) if cause else ()
    return Remark(rule, level, f"{trace.status} {entry.headline}", entry.lines, cause or assertion, related, identity)


def _from_findings(findings: tuple[Finding, ...]) -> Iterator[Remark]:
    for finding in findings:
        yield Remark(
            rule=finding.code,
            level="warning" if finding.severity is Severity.WARNING else "note",
            title=" · ".join((finding.code, *finding.targets)),
            lines=finding_lines(finding, Folding()),
            location=Location(finding.path, finding.line),
            related=tuple((Location(detail.path, detail.line), detail.message) for detail in finding.details),
            identity=finding.fingerprint,
        )
