"""The links and code blocks of a Markdown text, as CommonMark has them.

The parser is costly to import, so a caller first looks for a need, as with `possible_link_targets`.
"""

import re
from collections.abc import Collection, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_CHARACTERS = 256 * 1024
"""How much of a text is looked at. The parser takes seconds for a megabyte."""

# What follows the `](` of a link or the `]:` of a definition: a target in angle brackets, or one with no spaces.
_TARGET = r"\][(:]\s{0,80}+(?:<([^<>\n]{1,500}+)>|((?:[^\s()]|\([^\s()]{0,100}+\)){1,500}+))"
_ESCAPED = r"\\([!-/:-@\[-`{-~])"
_FRONTMATTER = r"(?ms)---[ \t]*\n.*?\n---[ \t]*$"


class Link(NamedTuple):
    """A link that a reader would see. Its target has no escapes left in it."""

    target: str
    line: int


def possible_link_targets(text: str) -> set[str]:
    """Return the targets of all that looks like a link, even in code. It needs no parser."""
    if "](" not in text and "]:" not in text:
        return set()
    matches = re.finditer(_TARGET, text[:MAX_CHARACTERS])
    return {unquoted(re.sub(_ESCAPED, r"\1", match[1] or match[2])) for match in matches}


def unquoted(target: str) -> str:
    """Return a link's target without escapes such as `%20`. Few have any, and urllib is costly to import."""
    if "%" not in target:
        return target
    from urllib.parse import unquote

    return unquote(target)


def links_to(text: str, targets: Collection[str]) -> Iterator[Link]:
    """Yield the real links to any of `targets`: none in code, comments or frontmatter, and no images."""
    definitions: dict[str, Any] = {}
    for block in _blocks(text, definitions):
        if block.type != "inline" or block.map is None or "]" not in block.content:
            continue
        first_line = block.map[0] + 1
        lines: dict[str, int] = {}
        for number, line in enumerate(block.content.split("\n"), first_line):
            for target in possible_link_targets(line):
                lines.setdefault(target, number)
        for token in _parser().inline.parse(block.content, _parser(), definitions, []):
            if token.type == "link_open":
                target = unquoted(str(token.attrs["href"]))
                if target in targets:
                    yield Link(target, lines.get(target, first_line))


def fenced_blocks(text: str) -> list[range]:
    """Return the line numbers of each fenced code block, without its opening fence and its last line."""
    if "```" not in text and "~~~" not in text:
        return []
    fences = (block.map for block in _blocks(text, {}) if block.type == "fence" and block.map)
    return [range(start + 2, end) for start, end in fences]


def _blocks(text: str, definitions: dict[str, Any]) -> "list[Token]":
    """Return the blocks of `text`, and put its link definitions in `definitions`."""
    text = text[:MAX_CHARACTERS].replace("\r\n", "\n")
    frontmatter = re.match(_FRONTMATTER, text)
    if frontmatter:
        text = "\n" * frontmatter[0].count("\n") + text[frontmatter.end() :]
    blocks: list[Token] = []
    _parser().block.parse(text, _parser(), definitions, blocks)
    return blocks


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark")
