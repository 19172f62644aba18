"""What a cell of the map says at a glance, alone or for several folders that are alike."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from ctxtest.findings import Code, Severity
from ctxtest.graph import Budget, Kind
from ctxtest.results.context_map import Cell
from ctxtest.results.states import Status

BAD, WARY, QUIET, GOOD = "bad", "wary", "quiet", "good"
"""The tones, gravest first. Each is a class of the style sheet, which gives it a sign as well as a colour."""
_TONES = (BAD, WARY, QUIET, GOOD)
_NEARLY_FULL = 0.8
_HARDLY_USED = 0.05
_BYTE = "byte"
_NO_BREAK = "\N{NO-BREAK SPACE}"

_LOSSES = {
    Code.BROKEN_IMPORT: ("import", "broken"),
    Code.DANGLING_LINK: ("link", "dangling"),
    Code.EXTERNAL_IMPORT_APPROVAL: ("import", "missing until approved"),
    Code.LINK_AS_TEXT: ("link", "checked out as text"),
    Code.MISPLACED_FILE: ("file", "misplaced"),
    Code.SHADOWED_INSTRUCTIONS: ("file", "hidden"),
    Code.SHADOWED_SKILL: ("skill", "hidden"),
    Code.UNEXPANDED_IMPORT: ("import", "not expanded"),
    Code.UNREAD_CONTEXT: ("file", "missing"),
}
"""The warnings of which each problem is one thing that does not arrive. Any other is shown by its code."""


class Flag(NamedTuple):
    """One line of a cell, such as `2 files hidden`, without its number."""

    tone: str
    words: str
    noun: str = ""
    """What the number counts. Without one, the words stand alone."""


_PARTLY_UNKNOWN = Flag(QUIET, "partly unknown")


class Glance(NamedTuple):
    """The figures of one cell."""

    sent_bytes: int
    lost_bytes: int
    files: int
    skills: int
    budgets: tuple[Budget, ...]
    flags: dict[Flag, int]

    @property
    def likeness(self) -> Hashable:
        """Return what is equal for cells that fold together: all but the numbers."""
        budgets = tuple((budget.label, _is_nearly_full(budget)) for budget in self.budgets)
        return frozenset(self.flags), budgets, self.files > 0, self.skills > 0


class Line(NamedTuple):
    """A text with its tone."""

    tone: str
    text: str


class Tile(NamedTuple):
    """What is drawn for one cell, or for several with the range of each figure."""

    tone: str
    size: str
    counts: str
    sent_end: str
    lost_end: str
    """Where the two parts of the bar end, as a percentage of its width."""
    lines: tuple[Line, ...]


def glance_at(cell: Cell) -> Glance:
    """Return the figures of a cell."""
    sent = [source for source in cell.sources if source.is_sent]
    files = {source.path for source in sent if source.kind is not Kind.SKILL}
    skills = sum(source.kind is Kind.SKILL for source in sent)
    flags: Counter[Flag] = Counter()
    for flag, number in _flags(cell):
        flags[flag] += number
    budgets = tuple(budget for budget in cell.budgets if budget.used)
    return Glance(cell.sent_bytes, cell.lost_bytes, len(files), skills, budgets, flags)


def _flags(cell: Cell) -> Iterator[tuple[Flag, int]]:
    if cell.refusal:
        yield Flag(BAD, "will not start"), 1
    if cell.lost_bytes:
        yield Flag(BAD, "cut", _BYTE), cell.lost_bytes
    yield from _warning_flags(cell)
    statuses = Counter(trace.status for trace in cell.traces)
    for status, tone, words in (
        (Status.FAIL, BAD, "failed"),
        (Status.UNKNOWN, WARY, "unknown"),
        (Status.PASS, GOOD, "passed"),
    ):
        if statuses[status]:
            yield Flag(tone, words, "assertion"), statuses[status]
    if cell.gaps:
        yield _PARTLY_UNKNOWN, 1
    if not cell.is_swept:
        yield Flag(QUIET, "not swept for findings"), 1


def _warning_flags(cell: Cell) -> Iterator[tuple[Flag, int]]:
    for finding, symptoms in cell.findings:
        is_told_as_cut = finding.code is Code.CODEX_INSTRUCTION_LIMIT and cell.lost_bytes > 0
        is_told_as_refusal = finding.code is Code.AGENT_WILL_NOT_START and cell.refusal is not None
        if finding.severity is not Severity.WARNING or is_told_as_cut or is_told_as_refusal:
            continue
        if finding.code not in _LOSSES:
            yield Flag(WARY, finding.code.value), 1
            continue
        noun, words = _LOSSES[finding.code]
        for symptom in symptoms:
            # A skill that one agent lacks is common, and must not drown a loss of instructions.
            is_skill = noun == "skill" or (finding.code is Code.UNREAD_CONTEXT and symptom.subject == "skills")
            yield Flag(WARY, words, "skill") if is_skill else Flag(BAD, words, noun), 1


def tile_of(glances: Sequence[Glance], full_width: int) -> Tile:
    """Return the tile of cells that are alike. The bar is the largest one's, and is full at `full_width` bytes."""
    first = glances[0]
    flags = sorted(first.flags, key=lambda flag: _TONES.index(flag.tone))
    lines = [Line(flag.tone, _flag_text(flag, [each.flags[flag] for each in glances])) for flag in flags]
    lines += _budget_lines(glances)
    counts = []
    if first.files:
        counts.append(_counted([each.files for each in glances], "file"))
    if first.skills:
        counts.append(_counted([each.skills for each in glances], "skill"))
    if counts:
        size = _span([each.sent_bytes for each in glances], _format_size)
    elif _PARTLY_UNKNOWN in flags:
        size = "nothing certain"
    else:
        size = "nothing"
    largest = max(glances, key=lambda each: each.sent_bytes + each.lost_bytes)
    return Tile(
        tone=flags[0].tone if flags else "",
        size=size,
        counts=", ".join(counts),
        sent_end=f"{largest.sent_bytes / full_width:.1%}",
        lost_end=f"{(largest.sent_bytes + largest.lost_bytes) / full_width:.1%}",
        lines=tuple(lines),
    )


def _budget_lines(glances: Sequence[Glance]) -> Iterator[Line]:
    """Yield a line for the fullest budget, and for each other one unless it is hardly used."""
    by_label = list(zip(*(each.budgets for each in glances), strict=True))
    by_label.sort(key=lambda budgets: max(map(_share_of, budgets)), reverse=True)
    for rank, budgets in enumerate(by_label):
        shares = [_share_of(budget) for budget in budgets]
        if rank == 0 or max(shares) >= _HARDLY_USED:
            # Rounded down, so that 100% means that nothing is left.
            percent = _span([int(100 * share) for share in shares], lambda number: str(number or "<1"))
            tone = "full" if _is_nearly_full(budgets[0]) else "budget"
            yield Line(tone, f"{percent}% of {budgets[0].label} budget")


def _flag_text(flag: Flag, numbers: Sequence[int]) -> str:
    if not flag.noun:
        return flag.words
    amount = _span(numbers, _format_size) if flag.noun == _BYTE else _counted(numbers, flag.noun)
    return f"{amount} {flag.words}"


def _counted(numbers: Sequence[int], noun: str) -> str:
    plural = "" if max(numbers) == 1 else "s"
    return f"{_span(numbers, '{:,}'.format)} {noun}{plural}"


def _span(numbers: Sequence[int], format_number: Callable[[int], str]) -> str:
    """Return the lowest and the highest number as a range, or one of them if they read the same."""
    low, high = format_number(min(numbers)), format_number(max(numbers))
    if low == high:
        return low
    _, space, unit = high.partition(_NO_BREAK)
    return f"{low.removesuffix(space + unit)}\N{EN DASH}{high}"


def _format_size(size: int) -> str:
    """Return a number of bytes in short, such as `183 B` or `13.8 kB`."""
    if size < 1_000:
        return f"{size}{_NO_BREAK}B"
    return f"{size / 1_000:,.1f}{_NO_BREAK}kB"


def _share_of(budget: Budget) -> float:
    """Return how much of a budget is used, where 1 is all of it."""
    return budget.used / budget.limit if budget.limit else 1


def _is_nearly_full(budget: Budget) -> bool:
    """Return whether little of a budget is left, or none."""
    return _share_of(budget) >= _NEARLY_FULL
