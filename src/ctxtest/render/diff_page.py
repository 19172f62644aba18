"""The page of `diff`."""

from collections.abc import Iterator, Sequence

from ctxtest.render.entries import finding_entry, format_folders
from ctxtest.render.page import (
    Block,
    Closing,
    Entry,
    Folding,
    Line,
    Page,
    Title,
    Tone,
    dotted,
    sections,
    tone_for,
)
from ctxtest.render.set_aside import left_out_blocks, waiver_entry
from ctxtest.render.verdict_entries import group_traces, trace_entry
from ctxtest.results.diff import Change, ChangeType, ContextChange, Diff, Loosening, VerdictChange
from ctxtest.results.states import Status
from ctxtest.wording import count, series

_TONES = {"lost": Tone.BAD, "cut": Tone.BAD, "gained": Tone.GOOD, "restored": Tone.GOOD}


def diff_page(diff: Diff, folding: Folding) -> Page:
    """Return the report of `diff`."""
    sides = f"against {_revision(diff.base, diff.base_commit)}"
    if diff.head and diff.head_commit:
        sides = f"{_revision(diff.head, diff.head_commit)} {sides}"
    page: Page = [Title("context-test diff", dotted(sides, None if diff.cwd == "." else f"from {diff.cwd}"))]
    if diff.head:
        page.append(Line(_contracts_used(diff, folding), Tone.QUIET))
    warnings = [Entry("warning", Tone.WARY, warning) for warning in diff.contract_warnings]
    gone = [Entry("gone", Tone.GOOD, finding_entry(finding, folding).headline) for finding in diff.gone_findings]
    new = [finding_entry(finding, folding) for finding in diff.new_findings]
    page += sections(
        ("Contract", folding.fold([_loosening_entry(each, folding) for each in diff.loosened], 25)),
        ("Assertions", folding.fold(warnings, 10) + folding.fold(list(_verdicts(diff.verdicts, folding)), 25)),
        ("Waived or left out", [*map(waiver_entry, diff.waivers), *left_out_blocks(diff.left_out, folding)]),
        ("Context", _contexts(diff.contexts, folding)),
        ("New findings", folding.fold(new, 15)),
        ("Findings that are gone", folding.fold(gone, 15)),
    )
    return [*page, _closing(diff)]


def _revision(name: str, commit: str) -> str:
    short = commit[:12]
    return short if commit.startswith(name) else f"{name} ({short})"


def _contracts_used(diff: Diff, folding: Folding) -> str:
    """Return the sentence that says which contracts a diff of two commits used."""
    if not diff.contracts:
        return f"{diff.head} has no contract, so none is used."
    names = [f"{each.path} as {diff.head if each.commit else 'the disk'} has it" for each in diff.contracts]
    return f"Both sides are judged by {series(names, folding.most(3))}."


def _loosening_entry(loosening: Loosening, folding: Folding) -> Entry:
    """Return an edit to a contract, with what the base's contract would now object to."""
    objections = [trace_entry(same, folding) for same in group_traces(list(loosening.results), folding)]
    objections += (finding_entry(finding, folding) for finding in loosening.findings)
    lines = [loosening.message]
    most = folding.most(3)
    lines += (f"Under the base's contract: {each.label} {each.headline}" for each in objections[:most])
    if len(objections) > most:
        lines.append(folding.rest(len(objections) - most))
    verdict = "would now fail" if loosening.would_fail else None
    headline = dotted(loosening.id or loosening.key, loosening.contract_path, verdict)
    return Entry(loosening.change, Tone.BAD if loosening.would_fail else Tone.WARY, headline, tuple(lines))


def _verdicts(verdicts: Sequence[VerdictChange], folding: Folding) -> Iterator[Block]:
    """Yield the assertions whose verdict changed, the worst first."""
    for status in (Status.FAIL, Status.UNKNOWN, Status.PASS):
        for before in (*Status, None):
            traces = [each.after for each in verdicts if (each.before, each.after.status) == (before, status)]
            for same in group_traces(traces, folding):
                entry = trace_entry(same, folding)
                why_new = "not judged before" if "if_exists" in same[0].expected else "a new folder"
                yield entry._replace(headline=dotted(entry.headline, f"was {before}" if before else why_new))


def _contexts(contexts: Sequence[ContextChange], folding: Folding) -> Iterator[Block]:
    """Yield each group of start folders, with its changes below it."""
    most = folding.most(40)
    for context in contexts[:most]:
        if any(change.is_loss for change in context.changes):  # Every folder that loses text is named.
            folders = series(["the root" if folder == "." else folder for folder in context.folders], folding.most(50))
        else:
            folders = format_folders(context.folders, folding)
        yield Entry(context.target, Tone.PLAIN, dotted(f"from {folders}", _bytes(context.byte_change) or "same size"))
        yield from map(_entry, context.changes[: folding.most(8)])
        hidden = len(context.changes) - folding.most(8)
        if hidden > 0:
            yield Entry("...", Tone.QUIET, folding.rest(hidden).removeprefix("... "), depth=1)
    if len(contexts) > most:
        yield Line(folding.rest(len(contexts) - most, "groups of folders"), Tone.QUIET)


def _entry(change: Change) -> Entry:
    item = f"skill {change.item}" if change.kind == "skill" else change.item
    conditional = "conditional" if change.conditional else None
    headline = dotted(item, conditional, _bytes(change.byte_change), _line_counts(change), _cut_size(change))
    lines = filter(None, (change.reason, change.fix and f"Fix: {change.fix}"))
    return Entry(change.change, _TONES.get(change.change, Tone.INFO), headline, tuple(lines), depth=1)


def _line_counts(change: Change) -> str | None:
    if not (change.lines_lost or change.lines_gained):
        return None
    return f"{count(change.lines_lost or 0, 'line')} lost, {change.lines_gained:,} gained"


def _cut_size(change: Change) -> str | None:
    """Return how much a size limit takes of the item now, or None if it takes nothing."""
    if not change.lost_bytes:
        return None
    was_cut = change.change in (ChangeType.RESTORED, ChangeType.CHANGED)
    return f"{'still cut' if was_cut else 'cut'} by {count(change.lost_bytes, 'byte')}"


def _bytes(change: int) -> str | None:
    """Return a change in size with its sign, or None for no change."""
    return f"{'+' if change > 0 else '-'}{count(abs(change), 'byte')}" if change else None


def _closing(diff: Diff) -> Closing:
    if not (diff.loosened or diff.contexts or diff.verdicts or diff.new_findings or diff.gone_findings):
        return Closing("No change in context.", Tone.GOOD)
    changed = {folder for context in diff.contexts for folder in context.folders}
    losing = {
        folder for context in diff.contexts if any(c.is_loss for c in context.changes) for folder in context.folders
    }
    failing = sum(verdict.after.status is Status.FAIL for verdict in diff.verdicts)
    hidden = sum(loosening.would_fail for loosening in diff.loosened)
    text = dotted(
        f"{count(len(diff.loosened), 'contract edit')}, {hidden:,} would fail" if diff.loosened else None,
        f"{count(len(changed), 'start folder')} changed, {len(losing):,} with a loss",
        f"{count(len(diff.new_findings), 'new finding')}, {len(diff.gone_findings):,} gone",
        f"{failing:,} newly failing",
    )
    return Closing(text, tone_for(has_failed=diff.exit_code != 0, needs_attention=bool(losing or diff.loosened)))
