"""Paints a page for a terminal, with colour and hanging indents."""

import io
import textwrap
from collections.abc import Iterator

from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from ctxtest.render.escaping import visible, visible_lines, without_commands
from ctxtest.render.page import Block, Closing, Entry, Heading, Line, Page, Table, Title, Verbatim


def paint_terminal(page: Page, width: int, *, color: bool) -> str:
    """Return the page wrapped to `width`, with ANSI colours if `color`."""
    output = io.StringIO()
    console = Console(
        file=output,
        width=width,
        height=25,
        force_terminal=color,
        color_system="standard" if color else None,
        _environ={},
    )
    for block in page:
        if isinstance(block, Table):
            console.print()
            console.print(_table(block))
        elif isinstance(block, Verbatim):
            output.write(visible_lines(block.text).removesuffix("\n") + "\n")
        else:
            for line in _lines(block, width):
                console.print(line, soft_wrap=True)
    return without_commands(output.getvalue().lstrip("\n"))


def _lines(block: Block, width: int) -> Iterator[Text]:
    match block:
        case Title():
            yield Text.assemble((visible(block.text), "bold"), (f" · {visible(block.subject)}", "dim"))
        case Heading() | Closing():
            yield Text()
            style = f"bold {block.tone.value}" if isinstance(block, Closing) else "bold"
            yield from (Text(line, style) for line in _wrap(block.text, 0, 0, width))
        case Line():
            yield from (Text(line, block.tone.value) for line in _wrap(block.text, 2, 2, width))
        case Entry():
            indent = 2 * (block.depth + 1)
            first, *rest = map(Text, _wrap(f"{block.label} {block.headline}", indent, indent + 4, width))
            first.stylize(f"bold {block.tone.value}", indent, indent + len(block.label))
            yield from (first, *rest)
            for line in block.lines:
                yield from map(Text, _wrap(line, indent + 2, indent + 2, width))


def _wrap(text: str, first_indent: int, indent: int, width: int) -> list[str]:
    # A path stays whole, so that it can be clicked and copied.
    return textwrap.wrap(
        visible(text),
        width,
        initial_indent=" " * first_indent,
        subsequent_indent=" " * indent,
        break_long_words=False,
        break_on_hyphens=False,
    ) or [""]


def _table(block: Table) -> RichTable:
    table = RichTable(box=None, pad_edge=False)
    for index, name in enumerate(block.header):
        table.add_column(Text(visible(name)), justify="right" if index else "left", overflow="fold")
    for row in block.rows:
        table.add_row(*(Text(visible(cell)) for cell in row))
    return table
