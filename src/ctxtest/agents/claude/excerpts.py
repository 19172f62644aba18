"""Trimming and cutting text as JavaScript does, without losing the way back to the file's lines."""

from collections.abc import Iterable

from ctxtest.agents.claude.measures import first_units, units
from ctxtest.formats.javascript import WHITESPACE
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


def fitting(text: str, limit: int) -> int:
    """How much of `text` is left by a cut at the last line end within `limit`, or mid-line where there is none."""
    if units(text) <= limit:
        return len(text)
    within = len(first_units(text, limit))
    line_end = text.rfind("\n", 0, within + 1)
    return line_end if line_end > 0 else within
