"""The CommonMark parser, set up to split text as Claude Code's does. It is costly, so callers first look for a need."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

MAX_NESTING = 60
_MAX_HEADING_LINES = 20
"""Every paragraph looks ahead for an underline, which must not take quadratic time."""


class Blocks(NamedTuple):
    tokens: list["Token"]
    """Their inline content is not parsed."""
    references: dict[str, Any]


def with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


@lru_cache(maxsize=1)  # A file's comments are looked for just before its imports.
def parse_blocks(text: str) -> Blocks:
    blocks, parser = Blocks([], {}), _parser()
    parser.block.parse(text, parser, blocks.references, blocks.tokens)
    return blocks


def parse_inline(text: str, blocks: Blocks) -> list["Token"]:
    parser = _parser()
    return parser.inline.parse(text, parser, blocks.references, [])


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Claude Code leaves entities as they are written.
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_NESTING}).disable("entity")
    parser.block.ruler.before("lheading", "tag_ends_list", _tag_ends_list, {"alt": ["paragraph"]})
    parser.block.ruler.before("paragraph", "heading_over_list", _heading_over_list)
    return parser


def _tag_ends_list(state: "StateBlock", line: int, _end: int, is_probe: bool) -> bool:
    """An unindented line that starts with any tag does not continue a list item, as it would in CommonMark."""
    is_lazy = is_probe and state.sCount[line] < state.blkIndent
    return is_lazy and re.match(r"<[A-Za-z].*>", _text_of(state, line)) is not None


def _heading_over_list(state: "StateBlock", start: int, end: int, _is_probe: bool) -> bool:
    """An underline makes one heading of a paragraph and the slightly indented list items that follow it."""
    for line in range(start + 1, min(end, start + _MAX_HEADING_LINES)):
        text, indent = _text_of(state, line), state.sCount[line] - state.blkIndent
        if not text or not 0 <= indent < 4 or re.match(r"```|~~~|[>#]|<[^>]+>$", text):
            return False
        if re.fullmatch(r"(?:=+|-+) *", text):
            state.push("heading_open", "h2", 1)
            inline = state.push("inline", "", 0)
            inline.content, inline.map = state.getLines(start, line, state.blkIndent, False).strip(), [start, line]
            state.push("heading_close", "h2", -1)
            state.line = line + 1
            return True
        if re.match(r"<!--" if indent else r"<!--|(?:[*+-]|\d{1,9}[.)]) ", text):
            return False
    return False


def _text_of(state: "StateBlock", line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]
