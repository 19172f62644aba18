"""Results and findings as entries of a page."""

from collections.abc import Sequence

from ctxtest.findings import Severity
from ctxtest.render.page import Entry, Folding, Tone, dotted
from ctxtest.results.check import Detail, Finding, Status, Trace
from ctxtest.wording import count, located, series, shorten

STATUS_TONES = {Status.PASS: Tone.GOOD, Status.FAIL: Tone.BAD, Status.UNKNOWN: Tone.WARY}


def format_folders(folders: Sequence[str], folding: Folding) -> str:
    """Return the first few start folders as words, with their number where there are many."""
    names = series(["the root" if folder == "." else folder for folder in folders], folding.most(3))
    return names if len(folders) <= folding.most(4) else f"{count(len(folders), 'folder')}: {names}"


def trace_entry(same: Sequence[Trace], folding: Folding) -> Entry:
    """Return one entry for results of an assertion that read the same."""
    first = same[0]
    agents, folders = dict.fromkeys(trace.target for trace in same), list(dict.fromkeys(trace.cwd for trace in same))
    origin = None if folders == ["."] else f"from {format_folders(folders, folding)}"
    written_in = located(first.contract_path, first.line) if first.inherited_by else None
    headline = dotted(shorten(first.assertion_id, 200), ", ".join(agents), origin, written_in)
    if first.status is Status.PASS and not folding.unfolded:
        return Entry(first.status, Tone.GOOD, headline, first.sentences[1:])
    lines = [str(first.expected["description"])] if first.expected.get("description") else []
    verb = "Must not get" if first.expected["expect"] == "unavailable" else "Must get"
    if isinstance(first.expected.get("contains"), str):  # The sentences quote the items of a list.
        lines.append(f'{verb}: "{shorten(" ".join(str(first.expected["contains"]).split()), 200)}"')
    if "matches" in first.expected:
        lines.append(f"{verb} a match of: {shorten(str(first.expected['matches']).strip(), 200)}")
    fix = [f"Fix: {first.suggested_fix}"] if first.suggested_fix else []
    return Entry(first.status, STATUS_TONES[first.status], headline, (*lines, *first.sentences, *fix))


def group_traces(traces: Sequence[Trace], folding: Folding) -> list[list[Trace]]:
    """Return the results in groups that read the same: by folder for one agent, then by agent for those folders."""
    by_agent: dict[tuple[object, ...], list[Trace]] = {}
    for trace in traces:
        # A folded PASS shows only its caveats.
        said = trace.sentences[1:] if trace.status is Status.PASS and not folding.unfolded else trace.sentences
        key = (trace.contract_path, trace.assertion_id, trace.status, said, trace.suggested_fix, trace.target)
        by_agent.setdefault(key, []).append(trace)
    groups: dict[tuple[object, ...], list[Trace]] = {}
    for shared, same in by_agent.items():
        groups.setdefault((*shared[:-1], *(trace.cwd for trace in same)), []).extend(same)
    return list(groups.values())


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
