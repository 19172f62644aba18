"""The CommonMark parser, set up to split text as Claude Code's does. It is costly, so callers first look for a need."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_NESTING = 60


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
    return MarkdownIt("commonmark", {"maxNesting": MAX_NESTING}).disable("entity")
