"""The page of `show`."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from math import ceil
from typing import NamedTuple

from ctxtest.contract.verdicts import BYTES_A_TOKEN
from ctxtest.graph import Budget, Kind
from ctxtest.render.page import (
    Block,
    Entry,
    Folding,
    Heading,
    Line,
    Page,
    Title,
    Tone,
    Verbatim,
    dotted,
    tone_for,
    where_and_when,
)
from ctxtest.results.show import Context, Part, Shown
from ctxtest.results.states import state_word
from ctxtest.wording import count

_BAR_WIDTH = 20


class _Row(NamedTuple):
    """One line of the tree."""

    depth: int
    text: str
    tone: Tone


def show_page(shown: Shown, folding: Folding, *, with_text: bool, by_size: bool = False) -> Page:
    """Return the report of `show`: each agent's outline, or with `with_text` what it gets."""
    details = where_and_when(shown.cwd, shown.subagent, shown.compacted)
    page: Page = [Title("context-test show", dotted(shown.project_root, *details))]
    for context in shown.targets:
        sent = [part for part in context.parts if part.is_sent]
        page.append(Heading(dotted(context.target, _size(sent) or "0 bytes")))
        if context.refusal:
            page.append(Line(f"It will not start. {context.refusal}", Tone.BAD))
        elif not sent:
            page.append(Line("Nothing is sent.", Tone.QUIET))
        page += _texts(sent) if with_text else _outline(context, folding, by_size=by_size)
    return page


def _outline(context: Context, folding: Folding, *, by_size: bool) -> Iterator[Block]:
    """Yield what is sent, the budgets, and what is not sent."""
    in_tree = [part for part in context.parts if _has_row(part)]
    rows = _rows_by_size(in_tree, folding) if by_size else _rows_in_order(in_tree, folding)
    for branch, row in zip(_branches([row.depth for row in rows]), rows, strict=True):
        yield Entry(branch, row.tone, row.text)
    yield from (_bar(budget) for budget in context.budgets if budget.used)
    others = [
        Entry(state_word(part.disposition, part.kind, part.cause), Tone.QUIET, part.path, (part.reason,))
        for part in context.parts
        if not _has_row(part)
    ]
    yield from folding.fold(others, 5, "not sent")


def _has_row(part: Part) -> bool:
    """Return whether a part is in the tree. A file that the budget drops whole still has its place there."""
    return part.is_sent or (bool(part.lost_bytes) and part.kind is not Kind.SKILL)


def _rows_in_order(parts: Sequence[Part], folding: Folding) -> list[_Row]:
    """Return the sources with their imports below them, and then the skills as one branch."""
    rows = [_row([part]) for part in parts if part.kind is not Kind.SKILL]
    skills = [part for part in parts if part.kind is Kind.SKILL]
    if not skills:
        return rows
    rows.append(_Row(0, dotted(f"{count(len(skills), 'skill')} listed", _size(skills), _share(skills)), Tone.GOOD))
    # What a read added is what the user asked about, so it is never folded away.
    most = folding.most(10)
    shown = [*skills[:most], *(part for part in skills[most:] if part.added_by_touching)]
    for part in shown:
        rows.append(_Row(1, dotted(part.name, part.path, _size([part]), _share([part]), _mark(part)), Tone.GOOD))
    if len(skills) > len(shown):
        rows.append(_Row(1, folding.rest(len(skills) - len(shown)), Tone.QUIET))
    return rows


def _rows_by_size(parts: Sequence[Part], folding: Folding) -> list[_Row]:
    """Return one row for each source and skill. `parts` are sorted already."""
    rows = [_row(list(pieces))._replace(depth=0) for _, pieces in groupby(parts, lambda part: part.source)]
    most = folding.most(30)
    if len(rows) > most:
        rows[most:] = [_Row(0, folding.rest(len(rows) - most), Tone.QUIET)]
    return rows


def _size(parts: Sequence[Part]) -> str | None:
    """Return the bytes and the estimated tokens of the parts together, or None if they are empty."""
    size = sum(part.bytes or 0 for part in parts)
    tokens = ceil(size / BYTES_A_TOKEN)
    return dotted(count(size, "byte"), f"~{count(tokens, 'token')}") if size else None


def _share(parts: Sequence[Part]) -> str | None:
    """Return the parts' share of all that is sent, or None if they are empty."""
    if not any(part.bytes for part in parts):
        return None
    share = sum(part.share or 0 for part in parts)
    return "<1%" if share < 0.01 else f"{share:.0%}"


def _mark(part: Part) -> str | None:
    return "added by touching" if part.added_by_touching else None


def _row(pieces: Sequence[Part]) -> _Row:
    """Return the line of one source, from one or more of its pieces."""
    part = max(pieces, key=lambda piece: piece.lost_bytes or 0)
    loss = None
    if part.lost_bytes:
        where = f"cut at line {part.cut_line}" if part.cut_line else "cut"
        if not part.is_sent:
            where = "dropped whole"
        loss = f"{where}, {count(part.lost_bytes, 'byte')} lost"
    kind = None if part.kind in (Kind.INSTRUCTION, Kind.IMPORT) else f"{part.kind} {part.name or ''}".strip()
    text = dotted(part.path, kind, _size(pieces), _share(pieces), loss, _mark(part))
    return _Row(part.depth, text, Tone.BAD if loss else Tone.GOOD)


def _branches(depths: Sequence[int]) -> list[str]:
    """Return the lines that draw a tree, worked out from its end, where it is known which branches go on."""
    branches: list[str] = []
    going_on: set[int] = set()
    for depth in reversed(depths):
        trunk = "".join("│  " if level in going_on else "   " for level in range(depth))
        branches.append(trunk + ("├─" if depth in going_on else "└─"))
        going_on = {level for level in going_on if level < depth} | {depth}
    return branches[::-1]


def _bar(budget: Budget) -> Entry:
    """Return a bar that shows how much of a budget is used."""
    share = budget.used / budget.limit if budget.limit else 1
    filled = min(_BAR_WIDTH, round(share * _BAR_WIDTH))
    tone = tone_for(has_failed=share >= 1, needs_attention=share >= 0.8)
    figures = f"{share:.0%} {budget.label}: {budget.used:,} of {budget.limit:,} {budget.unit}"
    return Entry("█" * filled + "░" * (_BAR_WIDTH - filled), tone, figures)


def _texts(sent: Sequence[Part]) -> Iterator[Block]:
    """Yield the text of each source that is sent, and then the list of skills."""
    for part in sent:
        if part.kind is not Kind.SKILL:
            yield from (Heading(f"--- {_row([part]).text}"), Verbatim(part.text or ""))
    skills = [part for part in sent if part.kind is Kind.SKILL]
    if skills:
        lines = (f"- {part.name}: {part.text}" if part.text else f"- {part.name}" for part in skills)
        yield from (Heading("--- skills"), Verbatim("\n".join(lines)))
