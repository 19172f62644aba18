"""The report of `usage` as a page for people."""

from collections.abc import Iterator

from ctxtest.render.page import Block, Closing, Entry, Folding, Line, Page, Table, Title, Tone, dotted, sections
from ctxtest.runs.usage.report import UsageReport, Use
from ctxtest.wording import count

_MAX_ROWS = 20


def usage_page(report: UsageReport, folding: Folding) -> Page:
    """Return the report as a page for people."""
    unused = [("SKILL", use) for use in report.skills if use.is_unused]
    unused += [("SUBAGENT", use) for use in report.subagents if use.is_unused]
    unused.sort(key=lambda pair: -pair[1].estimated_tokens)
    entries = [_unused_entry(label, use) for label, use in unused]
    return [
        Title("context-test usage", dotted(*(f"{each.agent} {each.sessions:,}" for each in report.agents))),
        *sections(
            ("Skills", _table("Skill", report.skills, folding)),
            ("Subagents", _table("Subagent", report.subagents, folding)),
            ("Context files", _table("File", report.files, folding)),
            (
                "Listed in every conversation, and never seen in use",
                [*folding.fold(entries, _MAX_ROWS), *_costs(report)],
            ),
        ),
        _closing(report, len(unused)),
    ]


def _table(heading: str, uses: tuple[Use, ...], folding: Folding) -> Iterator[Block]:
    """Yield a table of the items, except those that are listed as unused."""
    rows = [
        (use.name, f"{use.sessions:,}", f"{use.unknown:,}", f"{use.estimated_tokens:,}" if use.path else "-")
        for use in uses
        if not use.is_unused
    ]
    limit = folding.most(_MAX_ROWS)
    if rows:
        yield Table((heading, "Sessions", "Unknown", "Tokens at start"), tuple(rows[:limit]))
    if len(rows) > limit:
        yield Line(folding.rest(len(rows) - limit), Tone.QUIET)


def _unused_entry(label: str, use: Use) -> Entry:
    doubt = f"{count(use.unknown, 'session')} could hide a use" if use.unknown else None
    return Entry(label, Tone.WARY, dotted(use.name, f"about {count(use.estimated_tokens, 'token')}", use.path, doubt))


def _costs(report: UsageReport) -> Iterator[Block]:
    for each in report.agents:
        if each.unused_tokens:
            yield Line(f"They add about {count(each.unused_tokens, 'token')} to each conversation of {each.agent}.")


def _closing(report: UsageReport, unused: int) -> Closing:
    gapped = f"{report.gapped:,} with gaps" if report.gapped else None
    passed_over = f"{count(report.passed_over, 'other file')} passed over" if report.passed_over else None
    text = dotted(count(report.sessions, "session"), gapped, f"{unused:,} listed and unused", passed_over)
    return Closing(text, Tone.WARY if unused else Tone.GOOD)
