"""The results of a contract's assertions, as entries of a page."""

from collections.abc import Iterator, Sequence

from ctxtest.render.entries import STATUS_TONES, format_folders
from ctxtest.render.page import (
    Block,
    Entry,
    Folding,
    Line,
    Tone,
    dotted,
)
from ctxtest.render.set_aside import left_out_blocks, waiver_entry
from ctxtest.results.check import Report
from ctxtest.results.states import Status
from ctxtest.results.verdicts import Trace
from ctxtest.wording import located, shorten

_MAX_DETAILED_RESULTS = 50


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


def all_results(report: Report, folding: Folding) -> Iterator[Block]:
    """Yield the contract's warnings, then the results that passed, the others, and what was set aside."""
    yield from _contract_warnings(report, folding)
    yield from _passed(report, folding)
    yield from _unpassed(report, folding)
    yield from map(waiver_entry, report.waivers)
    yield from left_out_blocks(report.left_out, folding)
    if report.contract_path and not (report.traces or report.summary.waived or report.left_out):
        yield Line("No assertions for these agents.", Tone.QUIET)


def results_to_act_on(report: Report, folding: Folding) -> list[Block]:
    """Return the contract's warnings, the results that did not pass, and the waivers."""
    return [*_contract_warnings(report, folding), *_unpassed(report, folding), *map(waiver_entry, report.waivers)]


def _contract_warnings(report: Report, folding: Folding) -> Iterator[Block]:
    for warning in report.contract_warnings[: folding.most(20)]:
        yield Entry("warning", Tone.WARY, warning)


def _passed(report: Report, folding: Folding) -> Iterator[Block]:
    passed = group_traces([trace for trace in report.traces if trace.status is Status.PASS], folding)
    # A PASS with a caveat, which is a second sentence, must not be the one that is folded away.
    with_caveat = [same for same in passed if len(same[0].sentences) > 1]
    plain = [same for same in passed if len(same[0].sentences) <= 1]
    most = max(4, min(_MAX_DETAILED_RESULTS, len(with_caveat)))
    all_passed = all(trace.status is Status.PASS for trace in report.traces)
    if all_passed and report.findings and not with_caveat and len(plain) > folding.most(most):
        # The findings need the room on the screen more than a sample of what passed does.
        yield Line(f"All {len(report.traces):,} passed (--all lists them)", Tone.QUIET)
    else:
        yield from _folded_results(with_caveat + plain, most, "passed", folding)


def _unpassed(report: Report, folding: Folding) -> Iterator[Block]:
    others = group_traces([trace for trace in report.traces if trace.status is not Status.PASS], folding)
    if len(others) > folding.most(_MAX_DETAILED_RESULTS):
        others.sort(key=lambda same: same[0].status is not Status.FAIL)
    yield from _folded_results(others, _MAX_DETAILED_RESULTS, "that did not pass", folding)


def _folded_results(groups: list[list[Trace]], most: int, what: str, folding: Folding) -> Iterator[Block]:
    """Yield an entry for each of the first groups, and a line that counts the results in the rest."""
    most = folding.most(most)
    for same in groups[:most]:
        yield trace_entry(same, folding)
    hidden = sum(len(same) for same in groups[most:])
    if hidden:
        yield Line(folding.rest(hidden, what), Tone.QUIET)
