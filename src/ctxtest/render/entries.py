"""Findings as entries of a page."""

from collections.abc import Sequence

from ctxtest.findings import Severity
from ctxtest.render.page import Entry, Folding, Tone, dotted
from ctxtest.results.check import Detail, Finding
from ctxtest.results.states import Status
from ctxtest.wording import count, located, series

STATUS_TONES = {Status.PASS: Tone.GOOD, Status.FAIL: Tone.BAD, Status.UNKNOWN: Tone.WARY}


def format_folders(folders: Sequence[str], folding: Folding) -> str:
    """Return the first few start folders as words, with their number where there are many."""
    names = series(["the root" if folder == "." else folder for folder in folders], folding.most(3))
    return names if len(folders) <= folding.most(4) else f"{count(len(folders), 'folder')}: {names}"


def finding_entry(finding: Finding, folding: Folding) -> Entry:
    """Return the entry of a finding. Folded, an info shows its message alone."""
    headline = dotted(finding.code, ", ".join(finding.targets), located(finding.path, finding.line))
    if finding.severity is Severity.INFO and not folding.unfolded:
        return Entry(finding.severity, Tone.INFO, headline, (finding.message,))
    tone = Tone.WARY if finding.severity is Severity.WARNING else Tone.INFO
    return Entry(finding.severity, tone, headline, finding_lines(finding, folding))


def finding_lines(finding: Finding, folding: Folding) -> tuple[str, ...]:
    """Return a finding's message, its first details, its start folders and its fix."""
    most = folding.most(2 if len(finding.details) > 3 else 3)
    lines = [finding.message, *map(_detail_line, finding.details[:most])]
    if rest := dict.fromkeys(detail.path for detail in finding.details[most:]):
        lines.append(f"Likewise {series(rest)} (--all details them).")
    if finding.folders not in ((), (".",)):
        lines.append(f"Seen from {format_folders(finding.folders, folding)}.")
    return (*lines, f"Fix: {finding.fix}")


def _detail_line(detail: Detail) -> str:
    return detail.message if detail.path in detail.message else f"{located(detail.path, detail.line)}: {detail.message}"
