"""Markdown as Claude Code reads it: the comments that it strips, and the `@` words that it takes for imports.

The parser is costly to import and to run, so each function first looks for a need.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

from ctxtest.formats.javascript import WHITESPACE
from ctxtest.graph import NO_TEXT, Excerpt

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock
    from markdown_it.token import Token

_MAX_NESTING = 60
_MAX_HEADING_LINES = 20
"""Every paragraph looks ahead for an underline, which must not take quadratic time."""
_MAX_WORD = 4096
_MAX_REST = 200
_MAX_READINGS = 12
"""Past this, parsing is cheaper than trying each way to read a word."""
_MAX_INLINE = 20_000
"""The inline parser takes quadratic time on unclosed markup, so a longer paragraph is parsed in parts."""

_AT = re.compile(r"@(?<![A-Za-z0-9]@)")  # With the `@` first, the search is many times as fast.
_WORD = re.compile(rf"(?:[^{WHITESPACE}\\]|\\ ){{1,{_MAX_WORD}}}+")

Span = tuple[int, int]


class Blocks(NamedTuple):
    """The blocks of a text, and the link definitions that its inline markup may use."""

    tokens: list["Token"]
    """Their inline content is not parsed."""
    references: dict[str, Any]


class Mention(NamedTuple):
    """An `@` with a word after it."""

    word: str
    """What follows the `@`, up to whitespace or markup."""
    is_live: bool
    """Whitespace or the start of the piece precedes the `@`. Otherwise Claude Code does not see it."""
    rest: str
    """The source that follows the `@` on its line, from which to guess what the author meant."""
    line: int = 0


# Comments


def strip_comments(body: str, first_line: int) -> tuple[Excerpt, list[Span]]:
    """Return `body` without the HTML comments that start a top-level block, and the first and last line of each.

    Every other comment reaches the model. Losing a comment also turns CRLF into LF.
    """
    untouched = Excerpt(body, ((0, first_line),))
    if "<!--" not in body or "-->" not in body:
        return untouched, []
    text = _with_line_feeds(body)
    if not re.search(r"(?m)^ {0,3}<!--", text):
        return untouched, []
    removed = list(_removed_spans(text))
    if not removed:
        return untouched, []
    comment_lines = []
    for (_, line), (start, end) in zip(_excerpt_of(text, removed, first_line).marks, removed, strict=True):
        comment_lines.append((line, line + text[start:end].rstrip().count("\n")))
    return _excerpt_of(text, _spans_between(removed, len(text)), first_line), comment_lines


def _removed_spans(text: str) -> Iterator[Span]:
    """Yield the offsets of each stripped comment. A block of nothing else goes whole, with its blank lines."""
    line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    for token in parse_blocks(text).tokens:
        if token.level or not token.map or not _is_comment_block(token):
            continue
        start = line_starts[token.map[0]]
        end = min(line_starts[token.map[1]], len(text))
        if _outside_comments(text[start:end]).strip(WHITESPACE):
            for opening, closing in _comment_spans(text[start:end]):
                yield start + opening, start + closing
            continue
        while text.startswith("\n", end):
            end += 1
        yield start, end


def _is_comment_block(token: "Token") -> bool:
    return token.type == "html_block" and token.content.lstrip(" ").startswith("<!--") and "-->" in token.content


def _outside_comments(block: str) -> str:
    return "".join(block[start:end] for start, end in _spans_between(_comment_spans(block), len(block)))


def _comment_spans(block: str) -> list[Span]:
    spans = []
    start = block.find("<!--")
    while start >= 0:
        close = block.find("-->", start + 4)
        if close < 0:
            break
        spans.append((start, close + 3))
        start = block.find("<!--", close + 3)
    return spans


def _spans_between(spans: Sequence[Span], length: int) -> Iterator[Span]:
    """Yield the parts of a text of `length` that `spans` do not cover."""
    position = 0
    for start, end in spans:
        yield position, start
        position = end
    yield position, length


def _excerpt_of(text: str, spans: Iterable[Span], first_line: int) -> Excerpt:
    """Return these parts of `text`, joined, and each marked with its line."""
    pieces = []
    marks = []
    length = counted = 0
    line = first_line
    for start, end in spans:
        if start < end:
            line += text.count("\n", counted, start)
            counted = start
            marks.append((length, line))
            pieces.append(text[start:end])
            length += end - start
    return Excerpt("".join(pieces), tuple(marks)) if pieces else NO_TEXT


# Mentions


def find_mentions(body: str, first_line: int, matters: Callable[[Mention], bool]) -> list[Mention]:
    """Return the mentions in `body`, in order. Only the blocks in which one could matter are parsed."""
    if "@" not in body or not _could_matter(body, matters):
        return []
    text = _with_line_feeds(body)
    if is_plain_prose(text):
        return list(_scan([text], text, first_line))
    return parse_mentions(text, first_line, matters)


def is_plain_prose(text: str) -> bool:
    """Return whether `text` is paragraphs and headings with no markup, as in the usual one-line CLAUDE.md."""
    if any(mark in text for mark in "*_`[]<\\\0"):
        return False
    return not re.search(r"(?m)^(?![A-Za-z@]|#+ [A-Za-z@]|$)", text)


def parse_mentions(text: str, first_line: int, matters: Callable[[Mention], bool]) -> list[Mention]:
    """Return what `find_mentions` does, always by way of the parser."""
    blocks = parse_blocks(text)
    if any(token.level >= _MAX_NESTING - 1 for token in blocks.tokens):
        # The parser gave up on the deepest blocks. An import too many is safer than a leak that goes unseen.
        return list(_scan([text], text, first_line))
    found: list[Mention] = []
    latest_at_level: dict[int, str] = {}
    for token in blocks.tokens:
        latest_at_level[token.level] = token.type
        if not token.map or token.type in ("fence", "code_block") or not _could_matter(token.content, matters):
            continue
        line = first_line + token.map[0]
        if _is_comment_block(token):
            found += _scan([_outside_comments(token.content)], token.content, line)
        elif token.type == "inline":
            parents = [latest_at_level.get(token.level - up) for up in (2, 1)]
            if parents == ["list_item_open", "paragraph_open"]:  # Its source is scanned too, code spans and all.
                found += (mention for mention in _scan([token.content], token.content, line) if mention.is_live)
            found += _scan(_runs(token.content, blocks, matters), token.content, line)
    return found


def _could_matter(source: str, matters: Callable[[Mention], bool]) -> bool:
    """Return whether any way of parsing `source` gives a mention that matters. Markup may end a word early."""
    for at in _AT.finditer(source):
        word = _WORD.match(source, at.end())
        if word is None:
            continue
        early_ends = [markup.start() for markup in re.finditer(r"[*_`\[\]<]|!\[", word[0])]
        if len(early_ends) + word[0].count("@") > _MAX_READINGS:
            return True
        rest = _rest(source, at.end())
        if any(matters(Mention(word[0][:end], True, rest)) for end in (len(word[0]), *early_ends)):
            return True
    return False


def _runs(source: str, blocks: Blocks, matters: Callable[[Mention], bool]) -> Iterator[str]:
    """Yield the plain text between one piece of inline markup and the next."""
    for part in _parts(source):
        if part is not source and not _could_matter(part, matters):
            continue
        run: list[str] = []
        for token in _parser().inline.parse(part, _parser(), blocks.references, []):
            if token.type == "softbreak":
                run.append("\n")
            elif token.type == "text" or (token.type == "text_special" and token.content == token.markup):
                run.append(token.content)
            else:
                yield "".join(run)
                run = []
        yield "".join(run)


def _parts(source: str) -> Iterator[str]:
    """Yield `source` in parts that the inline parser can take, cut after a line end or else after a space."""
    start = 0
    while len(source) - start > _MAX_INLINE:
        limit = start + _MAX_INLINE
        gap = source.rfind("\n", start, limit)
        if gap < 0:
            gap = source.rfind(" ", start, limit)
        end = gap + 1 if gap >= 0 else limit
        yield source[start:end]
        start = end
    yield source[start:]


def _scan(pieces: Iterable[str], source: str, line: int) -> Iterator[Mention]:
    """Yield the mentions in pieces of `source`, which starts on `line`."""
    position = 0
    for piece in pieces:
        for word, is_live in _words_after_at(piece):
            found = source.find("@" + word, position)
            if found < 0:
                yield Mention(word, is_live, word, line)
                continue
            line += source.count("\n", position, found)
            position = found + 1
            yield Mention(word, is_live, _rest(source, position), line)


def _words_after_at(piece: str) -> Iterator[tuple[str, bool]]:
    """Yield each word that follows an `@`, and whether Claude Code sees that `@`."""
    at = _AT.search(piece)
    while at:
        word = _WORD.match(piece, at.end())
        if word:
            yield word[0], at.start() == 0 or piece[at.start() - 1] in WHITESPACE
        at = _AT.search(piece, (word or at).end())


def _rest(source: str, start: int) -> str:
    return source[start : start + _MAX_REST].partition("\n")[0]


# The parser


def _with_line_feeds(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


@lru_cache(maxsize=1)  # A file's comments are looked for just before its imports.
def parse_blocks(text: str) -> Blocks:
    """Return the blocks of `text`, split as Claude Code's parser splits them."""
    blocks = Blocks([], {})
    _parser().block.parse(text, _parser(), blocks.references, blocks.tokens)
    return blocks


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Claude Code leaves entities as they are written.
    parser = MarkdownIt("commonmark", {"maxNesting": _MAX_NESTING}).disable("entity")
    parser.block.ruler.at("reference", _link_definition)
    parser.block.ruler.before("lheading", "tag_ends_list", _tag_ends_list, {"alt": ["paragraph"]})
    parser.block.ruler.before("paragraph", "heading_over_list", _heading_over_list)
    return parser


def _link_definition(state: "StateBlock", start: int, end: int, is_probe: bool) -> bool:
    """Return whether a link definition starts here. Unlike in CommonMark, any kind of space ends its destination."""
    from markdown_it.rules_block import reference

    lines = [_text_of(state, line) for line in range(start, min(start + 2, end))]
    destination = re.match(r"\[(?:[^\]\\]|\\.)*+\]:[ \t]*+\n?+([^<][^ \t\n]*+)", "\n".join(lines))
    if destination and any(character in WHITESPACE for character in destination[1]):
        return False
    if reference(state, start, end, is_probe):
        return True
    # Claude Code also takes a destination with an open bracket, or with a scheme such as `javascript:`.
    is_definition = destination is not None and re.fullmatch(r' +"[^"]*" *', lines[0][destination.end() :]) is not None
    if is_definition and not is_probe:
        state.line = start + 1
    return is_definition


def _tag_ends_list(state: "StateBlock", line: int, _end: int, is_probe: bool) -> bool:
    """Return whether an unindented line starts with a tag. Unlike in CommonMark, any tag ends a list item."""
    is_lazy = is_probe and state.sCount[line] < state.blkIndent
    return is_lazy and re.match(r"<[A-Za-z].*>", _text_of(state, line)) is not None


def _heading_over_list(state: "StateBlock", start: int, end: int, _is_probe: bool) -> bool:
    """Return whether an underline made one heading of a paragraph and the slightly indented list items after it."""
    for line in range(start + 1, min(end, start + _MAX_HEADING_LINES)):
        text = _text_of(state, line)
        indent = state.sCount[line] - state.blkIndent
        if not text or not 0 <= indent < 4 or re.match(r"```|~~~|[>#]|<[^>]+>$", text):
            return False
        if re.fullmatch(r"(?:=+|-+) *", text):
            state.push("heading_open", "h2", 1)
            inline = state.push("inline", "", 0)
            inline.content = state.getLines(start, line, state.blkIndent, False).strip()
            inline.map = [start, line]
            state.push("heading_close", "h2", -1)
            state.line = line + 1
            return True
        if re.match(r"<!--" if indent else r"<!--|(?:[*+-]|\d{1,9}[.)]) ", text):
            return False
    return False


def _text_of(state: "StateBlock", line: int) -> str:
    return state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]]
