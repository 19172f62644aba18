"""The page of `show`."""

from collections.abc import Iterator, Sequence

from ctxtest.graph import Budget, Kind
from ctxtest.render.page import Block, Entry, Folding, Heading, Line, Page, Title, Tone, Verbatim, dotted, tone_for
from ctxtest.results.check import Disposition
from ctxtest.results.show import Context, Part, Shown
from ctxtest.wording import count

_BAR_WIDTH = 20


def show_page(shown: Shown, folding: Folding, *, with_text: bool) -> Page:
    """Return the report of `show`: each agent's outline, or with `with_text` what it gets."""
    page: Page = [
        Title("context-test show", dotted(shown.project_root, None if shown.cwd == "." else f"from {shown.cwd}"))
    ]
    for context in shown.targets:
        sent = [part for part in context.parts if part.is_sent]
        page.append(Heading(dotted(context.target, count(sum(part.bytes or 0 for part in sent), "byte"))))
        if context.refusal:
            page.append(Line(f"It will not start. {context.refusal}", Tone.BAD))
        elif not sent:
            page.append(Line("Nothing is sent.", Tone.QUIET))
        page += _texts(sent) if with_text else _outline(context, folding)
    return page


def _outline(context: Context, folding: Folding) -> Iterator[Block]:
    """Yield the tree of what is sent, the budgets, and what is not sent."""
    # A file that the budget drops whole still has its place in the order.
    in_order = [part for part in context.parts if part.kind is not Kind.SKILL and (part.is_sent or part.lost_bytes)]
    skills = [part for part in context.parts if part.kind is Kind.SKILL and part.is_sent]
    rows = [*map(_row, in_order)]
    if skills:
        rows.append((0, count(len(skills), "skill"), Tone.GOOD))
        most = folding.most(10)
        rows += ((1, dotted(part.name, part.path, _size(part)), Tone.GOOD) for part in skills[:most])
        if len(skills) > most:
            rows.append((1, folding.rest(len(skills) - most), Tone.QUIET))
    for branch, (_, text, tone) in zip(_branches([depth for depth, _, _ in rows]), rows, strict=True):
        yield Entry(branch, tone, text)
    yield from (_bar(budget) for budget in context.budgets if budget.used)
    shown = {*in_order, *skills}
    others = [Entry(_state(part), Tone.QUIET, part.path, (part.reason,)) for part in context.parts if part not in shown]
    yield from folding.fold(others, 5, "not sent")


def _size(part: Part) -> str | None:
    return count(part.bytes, "byte") if part.bytes else None


def _state(part: Part) -> str:
    return "conditional" if part.disposition is Disposition.AVAILABLE else part.disposition


def _row(part: Part) -> tuple[int, str, Tone]:
    """Return the depth, the text and the tone of a part's line in the tree."""
    loss = None
    if part.lost_bytes:
        where = f"cut at line {part.cut_line}" if part.cut_line else "cut"
        if not part.is_sent:
            where = "dropped whole"
        loss = f"{where}, {count(part.lost_bytes, 'byte')} lost"
    kind = None if part.kind in (Kind.INSTRUCTION, Kind.IMPORT) else f"{part.kind} {part.name or ''}".strip()
    return part.depth, dotted(part.path, kind, _size(part), loss), Tone.BAD if loss else Tone.GOOD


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
            yield from (Heading(f"--- {_row(part)[1]}"), Verbatim(part.text or ""))
    skills = [part for part in sent if part.kind is Kind.SKILL]
    if skills:
        lines = (f"- {part.name}: {part.text}" if part.text else f"- {part.name}" for part in skills)
        yield from (Heading("--- skills"), Verbatim("\n".join(lines)))
