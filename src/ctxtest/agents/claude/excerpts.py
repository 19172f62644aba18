"""Trimming and cutting text as JavaScript does, without losing the way back to the file's lines."""

from collections.abc import Iterable

from ctxtest.agents.claude.frontmatter import WHITESPACE
from ctxtest.graph import NO_TEXT, Excerpt


def keep_spans(text: str, spans: Iterable[tuple[int, int]], first_line: int) -> Excerpt:
    pieces, marks = [], []
    length, counted, line = 0, 0, first_line
    for start, end in spans:
        if start < end:
            line += text.count("\n", counted, start)
            marks.append((length, line))
            pieces.append(text[start:end])
            length, counted = length + end - start, start
    return Excerpt("".join(pieces), tuple(marks)) if pieces else NO_TEXT


def trim(excerpt: Excerpt) -> Excerpt:
    start = len(excerpt.text) - len(excerpt.text.lstrip(WHITESPACE))
    later = ((offset - start, line) for offset, line in excerpt.marks if offset > start)
    return Excerpt(excerpt.text.strip(WHITESPACE), ((0, excerpt.line_at(start)), *later))


def length_of(text: str) -> int:
    """In UTF-16 code units, which is what Claude Code's limits count."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def fitting(text: str, limit: int) -> int:
    """How much of `text` is left by a cut at the last line end within `limit`, or mid-line where there is none."""
    if length_of(text) <= limit:
        return len(text)
    within = len(text[:limit].encode("utf-16-le", "surrogatepass")[: 2 * limit].decode("utf-16-le", "ignore"))
    line_end = text.rfind("\n", 0, within + 1)
    return line_end if line_end > 0 else within
