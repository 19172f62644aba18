"""Paints a page for a pipe or a file: no colour, no wrapping, and no rich to import."""

from collections.abc import Iterator

from ctxtest.render.escaping import visible, visible_lines, without_commands
from ctxtest.render.page import Block, Closing, Entry, Heading, Line, Page, Table, Title, Verbatim, dotted


def paint_plain(page: Page) -> str:
    """Return the page as plain text."""
    return without_commands("".join(f"{line}\n" for block in page for line in _lines(block)).lstrip("\n"))


def _lines(block: Block) -> Iterator[str]:
    match block:
        case Title():
            yield visible(dotted(block.text, block.subject))
        case Heading() | Closing():
            yield ""
            yield visible(block.text)
        case Line():
            yield f"  {visible(block.text)}"
        case Entry():
            indent = "  " * (block.depth + 1)
            yield f"{indent}{visible(block.label)} {visible(block.headline)}"
            yield from (f"{indent}  {visible(line)}" for line in block.lines)
        case Table():
            rows = [[visible(cell) for cell in row] for row in (block.header, *block.rows)]
            first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
            yield ""
            yield from ("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows)
        case Verbatim():
            yield visible_lines(block.text).removesuffix("\n")
