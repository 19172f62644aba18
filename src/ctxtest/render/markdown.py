"""Paints a page as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterator
from itertools import groupby

from ctxtest.render.escaping import visible, visible_lines, without_commands
from ctxtest.render.page import Block, Closing, Entry, Heading, Line, Page, Table, Title, Verbatim, dotted

# An @name goes in a code span, since in a comment it would notify that account.
_MENTION = r"`@[\w/.@-]+`|(?<![^\W_])@[\w/.@-]*\w"
_SPECIAL = re.compile(
    rf"(?P<mention>(?:{_MENTION})(?!`))|[\\`*\[\]<>|#~&$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\."
)


def paint_markdown(page: Page, most_characters: int | None = None) -> str:
    """Return the page as Markdown. Past `most_characters`, blocks before the closing line are left out."""
    text = _paint(page)
    kept = len(page) - 1
    while most_characters is not None and len(text) > most_characters and kept > 1:
        kept = kept * 3 // 4
        text = _paint([*page[:kept], Line("The rest does not fit here. Run the command to see it."), page[-1]])
    return text


def _paint(page: Page) -> str:
    if not page:
        return ""
    parts = []
    for is_list, blocks in groupby(page, key=lambda block: isinstance(block, Entry)):
        separator = "\n" if is_list else "\n\n"
        parts.append(separator.join("\n".join(_lines(block)) for block in blocks))
    return without_commands("\n\n".join(parts) + "\n")


def escape(text: str) -> str:
    """Return text that Markdown shows as it is, with no link, mention or markup."""
    escaped = _SPECIAL.sub(_inert, visible(text).strip())
    return re.sub(r"^(\d+(?=[.)])|(?=[-+=]))", r"\1\\", escaped)


def _inert(match: re.Match[str]) -> str:
    return f"`{match[0].strip('`')}`" if match["mention"] else "\\" + match[0]


def _lines(block: Block) -> Iterator[str]:
    match block:
        case Title():
            yield f"## {escape(dotted(block.text, block.subject))}"
        case Heading():
            yield f"### {escape(block.text)}"
        case Line():
            yield escape(block.text)
        case Closing():
            yield f"**{escape(block.text)}**"
        case Entry():
            indent = "  " * block.depth
            yield f"{indent}- **{escape(block.label)}** {escape(block.headline)}"
            yield from (f"{indent}  - {escape(line)}" for line in block.lines)
        case Table():
            yield _row(block.header)
            yield "| :-- |" + " --: |" * (len(block.header) - 1)
            yield from map(_row, block.rows)
        case Verbatim():
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", block.text))])
            yield f"{fence}text\n{visible_lines(block.text).removesuffix(chr(10))}\n{fence}"


def _row(cells: tuple[str, ...]) -> str:
    return f"| {' | '.join(map(escape, cells))} |"
