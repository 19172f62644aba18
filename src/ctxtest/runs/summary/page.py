"""The summary for people: each agent's figures, then the warnings, then the verdicts."""

from collections.abc import Iterator, Sequence

from ctxtest.render.page import Block, Closing, Entry, Folding, Heading, Line, Page, Table, Title, Tone, dotted
from ctxtest.runs.summary import wording
from ctxtest.runs.summary.model import Comparison, Difference, Group, Rate, Summary, Verdict
from ctxtest.runs.summary.wording import k_of_n, or_nothing, rate_text
from ctxtest.wording import count, series

_TONES = {Verdict.BETTER: Tone.GOOD, Verdict.WORSE: Tone.BAD, Verdict.INCONCLUSIVE: Tone.WARY}
_MAX_ENTRIES = 8


def summary_page(summary: Summary, folding: Folding) -> Page:
    """Return the summary as a page for the terminal or Markdown."""
    sizes = count(len(summary.cases), "case"), count(len(summary.variants), "variant"), count(summary.trials, "trial")
    spent = None if summary.spent_usd is None else f"{wording.dollars(summary.spent_usd)} spent"
    page: Page = [Title("context-test report", dotted(", ".join(sizes), spent))]
    for agent in summary.agents:
        page += _agent(summary, agent, folding)
    page += _context(summary, folding)
    if summary.uniform_cases:
        alike = [Entry(f"all {each.outcome}:", Tone.WARY, each.message) for each in summary.uniform_cases]
        page += [Heading("Cases in which every run came out alike"), *folding.fold(alike, _MAX_ENTRIES, "cases")]
    if summary.warnings:
        page += [Heading("Warnings"), *folding.fold([Entry("warning:", Tone.WARY, w) for w in summary.warnings], 12)]
    if summary.missing:
        slots = [Line(f"{dotted(*slot.cell)} · trial {slot.trial}") for slot in summary.missing]
        page += [Heading("Missing runs"), *folding.fold(slots, 3)]
    page += [*_verdicts(summary), *_other_verdicts(summary, folding)]
    page += _reviews(summary, folding)
    page += [Heading("Limits"), Line("Ranges in parentheses are 95% intervals.", Tone.QUIET)]
    page += [Line(caveat, Tone.QUIET) for caveat in summary.caveats]
    return [*page, _closing(summary)]


def _agent(summary: Summary, agent: str, folding: Folding) -> Iterator[Block]:
    groups = [group for group in summary.groups if group.agent == agent]
    if not groups:
        return
    yield Heading(f"{agent}: task success, and the mean of a run")
    yield Table(("variant", "success", "rate", "tokens", "cost", "time"), tuple(map(_group_row, groups)))
    yield Table(
        ("variant", "passed", "failed", "timeout", "unknown", "error", "missing"),
        tuple((group.variant, *(f"{number:,}" for number in group.counts[1:])) for group in groups),
    )
    if rates := list(_rates(groups)):
        yield Heading(f"{agent}: checks and triggers")
        yield from folding.fold(rates, _MAX_ENTRIES)
    for pooled in (each for each in summary.comparisons if each.agent == agent and each.pairs):
        yield Heading(
            f"{agent}: {pooled.variant} against {pooled.baseline}, over {count(pooled.pairs, 'pair')} of runs"
        )
        yield from _comparison(pooled, folding)
    cells = [group for group in summary.case_groups if group.agent == agent]
    if len(summary.cases) > 1 and (cases := list(_cases(cells, summary.case_comparisons))):
        yield Heading(f"{agent}: each case")
        yield from folding.fold(cases, _MAX_ENTRIES, "cases")


def _group_row(group: Group) -> tuple[str, ...]:
    return (group.variant, k_of_n(group.success), rate_text(group.success), *_means(group))


def _means(group: Group) -> tuple[str, str, str]:
    return (
        or_nothing(group.tokens.mean, wording.tokens),
        or_nothing(group.cost_usd.mean, wording.dollars),
        or_nothing(group.seconds.mean, wording.seconds),
    )


def _rates(groups: Sequence[Group]) -> Iterator[Entry]:
    lines: dict[tuple[str, str], list[str]] = {}
    for group in groups:
        for check in group.checks:
            line = _rate_line(group.variant, check.passed, unknown=check.unknown, skipped=check.skipped)
            lines.setdefault(("check", check.id), []).append(line)
        for trigger in group.triggers:
            sides = {"recall": trigger.recall, "false triggers": trigger.false_triggers}
            found = [_rate_line(f"{group.variant}, {name}", rate) for name, rate in sides.items() if rate.n]
            if trigger.unknown:
                found.append(f"{group.variant}: {trigger.unknown:,} unknown")
            lines.setdefault(("trigger", trigger.skill), []).extend(found)
    return (Entry(label, Tone.INFO, name, tuple(each)) for (label, name), each in lines.items())


def _rate_line(name: str, rate: Rate, **left_out: int) -> str:
    figures = f"{k_of_n(rate)}, {rate_text(rate)}" if rate.n else None
    return f"{name}: {dotted(figures, *(f'{number:,} {kind}' for kind, number in left_out.items() if number))}"


def _comparison(pooled: Comparison, folding: Folding) -> Iterator[Block]:
    if pooled.success.variant.n:
        yield _change(wording.TASK_SUCCESS, pooled.success)
    yield from folding.fold([_change(name, change) for name, change in _other_changes(pooled)], _MAX_ENTRIES)
    for name, ratio in (("tokens", pooled.tokens), ("cost", pooled.cost_usd), ("time", pooled.seconds)):
        if ratio.ratio is not None:
            fewer = count(ratio.pairs, "pair") if ratio.pairs < pooled.pairs else None
            yield Entry(name, Tone.INFO, dotted(wording.ratio_text(ratio), fewer))


def _other_changes(pooled: Comparison) -> list[tuple[str, Difference]]:
    return [(name, change) for name, change in wording.named_changes(pooled) if change is not pooled.success]


def _change(name: str, change: Difference) -> Entry:
    figures = f"{k_of_n(change.variant)} against {k_of_n(change.baseline)}, {wording.gap_text(change)}"
    lines = tuple(filter(None, (figures, change.reason, wording.runs_to_tell_text(change))))
    return Entry(f"{change.verdict}:", _TONES[change.verdict], name, lines)


def _cases(cells: Sequence[Group], comparisons: Sequence[Comparison]) -> Iterator[Entry]:
    """The cases with a verdict come first, so that folding hides none of them needlessly."""
    changes = {(each.case, each.agent, each.variant): each.success for each in comparisons}
    lines: dict[str, list[str]] = {}
    decided = set()
    for cell in (cell for cell in cells if cell.success.n or cell.passed.n):
        figures = f"{k_of_n(cell.success)} succeeded" if cell.success.n else f"{k_of_n(cell.passed)} passed"
        change = changes.get((cell.case, cell.agent, cell.variant))
        if change and change.variant.n:
            figures = dotted(figures, f"{change.verdict.value}, {wording.gap_text(change)}", change.reason)
            decided |= {cell.case} if change.verdict is not Verdict.INCONCLUSIVE else set()
        lines.setdefault(cell.case or "", []).append(f"{cell.variant}: {figures}")
    for case in sorted(lines, key=lambda case: case not in decided):
        yield Entry("case", Tone.INFO, case, tuple(lines[case]))


def _context(summary: Summary, folding: Folding) -> Iterator[Block]:
    yield Heading("Variants")
    for variant in summary.variants:
        lines = []
        for found in (each for each in summary.discoveries if each.variant == variant.name):
            sources = series(found.sources, folding.most(3)) or "no instructions"
            size = f"{count(found.bytes, 'byte')} at the start" if found.bytes else None
            skills = count(len(found.skills), "skill") if found.skills else None
            lines.append(f"{found.agent} finds {dotted(sources, skills, size)}")
        for group in summary.groups:
            if group.variant == variant.name and group.models:
                lines.append(f"{group.agent} ran on {series(group.models, folding.most(3))}")
        yield Entry(f"{variant.name}:", Tone.INFO, variant.description, tuple(lines))
    if summary.shared_context:
        yield Line(f"Every variant also gets {series(summary.shared_context, folding.most(3))}.")


def _verdicts(summary: Summary) -> Iterator[Block]:
    if summary.comparisons:
        yield Heading(f"Task success against {summary.variants[0].name}")
    for each in summary.comparisons:
        gap = wording.gap_text(each.success) if each.success.variant.n else "no pair of validated runs"
        reasons = (each.success.reason,) if each.success.reason else ()
        yield Entry(f"{each.verdict}:", _TONES[each.verdict], f"{each.agent} on {each.variant}: {gap}", reasons)


def _other_verdicts(summary: Summary, folding: Folding) -> Iterator[Block]:
    """Yield the checks and triggers that have a verdict, which task success alone would leave unsaid."""
    entries = [
        Entry(f"{change.verdict}:", _TONES[change.verdict], f"{each.agent} on {each.variant}: {name}")
        for each in summary.comparisons
        for name, change in _other_changes(each)
        if change.verdict is not Verdict.INCONCLUSIVE
    ]
    if entries:
        yield Heading(f"Checks and triggers against {summary.variants[0].name}")
        yield from folding.fold(entries, _MAX_ENTRIES)


def _reviews(summary: Summary, folding: Folding) -> Iterator[Block]:
    entries = []
    for review in summary.reviews:
        run = dotted(*review.slot.cell, f"trial {review.trial}", f"measured: {review.status}")
        entries.append(Entry(f"{review.opinion}:", Tone.INFO, run, tuple(review.note.splitlines())))
    if entries:
        yield Heading("Reviews, which are in none of the figures")
        yield from folding.fold(entries, _MAX_ENTRIES, "reviews")


def _closing(summary: Summary) -> Closing:
    counts = summary.counts
    runs = ": ".join(filter(None, (count(counts.planned, "run"), wording.counts_text(counts))))
    if summary.min_pass_faults:
        return Closing(dotted(runs, "min_pass is not met"), Tone.BAD)
    return Closing(runs, Tone.WARY if counts.missing or counts.error else Tone.PLAIN)
