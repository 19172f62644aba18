"""Finds each `@` in the pieces of Markdown that Claude Code scans for imports."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ctxtest.agents.claude.comments import is_comment_block, outside_comments
from ctxtest.agents.claude.markdown import MAX_NESTING, Blocks, parse_blocks, parse_inline, with_line_feeds
from ctxtest.formats.javascript import WHITESPACE

_MAX_WORD = 4096
_MAX_REST = 200
_MAX_READINGS = 12
"""Past this, parsing is cheaper than trying each way to read a word."""
_MAX_INLINE = 20_000
"""The inline parser takes quadratic time on unclosed markup, so a longer paragraph is parsed in parts."""

_AT = re.compile(r"(?<![A-Za-z0-9])@")
_WORD = re.compile(rf"(?:[^{WHITESPACE}\\]|\\ ){{1,{_MAX_WORD}}}+")


class Mention(NamedTuple):
    word: str
    """What follows the `@`, up to whitespace or markup."""
    is_live: bool
    """Whitespace or the start of the piece precedes the `@`. Otherwise Claude Code does not see it."""
    rest: str
    """The source that follows the `@` on its line, from which to guess what the author meant."""
    line: int = 0


def find_mentions(body: str, first_line: int, matters: Callable[[Mention], bool]) -> list[Mention]:
    """In document order. Only the blocks in which a mention could matter are parsed."""
    if "@" not in body or not _could_matter(body, matters):
        return []
    text = with_line_feeds(body)
    if is_plain_prose(text):
        return list(_scan([text], text, first_line))
    return parse_mentions(text, first_line, matters)


def is_plain_prose(text: str) -> bool:
    """Paragraphs and headings with no markup, as in the usual one-line CLAUDE.md. They need no parser."""
    return not any(mark in text for mark in "*_`[]<\\\0") and not re.search(r"(?m)^(?![A-Za-z@]|#+ [A-Za-z@]|$)", text)


def parse_mentions(text: str, first_line: int, matters: Callable[[Mention], bool]) -> list[Mention]:
    blocks = parse_blocks(text)
    if any(token.level >= MAX_NESTING - 1 for token in blocks.tokens):
        # The parser gave up on the deepest blocks. An import too many is safer than a leak that goes unseen.
        return list(_scan([text], text, first_line))
    found: list[Mention] = []
    latest_at_level: dict[int, str] = {}
    for token in blocks.tokens:
        latest_at_level[token.level] = token.type
        if not token.map or token.type in ("fence", "code_block") or not _could_matter(token.content, matters):
            continue
        line = first_line + token.map[0]
        if token.type == "html_block" and is_comment_block(token.content):
            found += _scan([outside_comments(token.content)], token.content, line)
        elif token.type == "inline":
            parents = [latest_at_level.get(token.level - up) for up in (2, 1)]
            if parents == ["list_item_open", "paragraph_open"]:  # Its source is scanned too, code spans and all.
                found += (mention for mention in _scan([token.content], token.content, line) if mention.is_live)
            found += _scan(_runs(token.content, blocks, matters), token.content, line)
    return found


def _could_matter(source: str, matters: Callable[[Mention], bool]) -> bool:
    """Whether any way of parsing `source` gives a mention that matters. Markup may end a word early."""
    for at in _AT.finditer(source):
        if word := _WORD.match(source, at.end()):
            ends = [markup.start() for markup in re.finditer(r"[*_`\[\]<]|!\[", word[0])]
            rest = _rest(source, at.end())
            readings = (Mention(word[0][:end], True, rest) for end in (len(word[0]), *ends))
            if len(ends) + word[0].count("@") > _MAX_READINGS or any(map(matters, readings)):
                return True
    return False


def _runs(source: str, blocks: Blocks, matters: Callable[[Mention], bool]) -> Iterator[str]:
    """The plain text between one piece of inline markup and the next."""
    for part in _parts(source):
        if part is not source and not _could_matter(part, matters):
            continue
        run: list[str] = []
        for token in parse_inline(part, blocks):
            if token.type == "softbreak":
                run.append("\n")
            elif token.type == "text" or (token.type == "text_special" and token.content == token.markup):
                run.append(token.content)
            else:
                yield "".join(run)
                run = []
        yield "".join(run)


def _parts(source: str) -> Iterator[str]:
    start = 0
    while len(source) - start > _MAX_INLINE:
        limit = start + _MAX_INLINE
        end = next((found + 1 for gap in "\n " if (found := source.rfind(gap, start, limit)) >= 0), limit)
        yield source[start:end]
        start = end
    yield source[start:]


def _scan(pieces: Iterable[str], source: str, line: int) -> Iterator[Mention]:
    """The mentions in pieces of `source`, which starts on `line`."""
    position = 0
    for piece in pieces:
        end = 0
        while at := _AT.search(piece, end):
            word = _WORD.match(piece, at.end())
            end = (word or at).end()
            if not word:
                continue
            if (found := source.find("@" + word[0], position)) >= 0:
                line += source.count("\n", position, found)
                position = found + 1
            is_live = at.start() == 0 or piece[at.start() - 1] in WHITESPACE
            yield Mention(word[0], is_live, _rest(source, position) if found >= 0 else word[0], line)


def _rest(source: str, start: int) -> str:
    return source[start : start + _MAX_REST].partition("\n")[0]
