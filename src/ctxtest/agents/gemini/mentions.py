"""Finds each `@` outside backticks. Gemini CLI parses no Markdown for this."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

_WORD = r"(?<![A-Za-z0-9])@([^ \t\n\r]++)"


class Mention(NamedTuple):
    start: int
    end: int
    line: int
    word: str
    is_live: bool
    """Whether Gemini CLI takes the word for an import."""


def find_mentions(text: str) -> Iterator[Mention]:
    if "@" not in text:
        return
    spans, span, line, counted = code_spans(text), (0, 0), 1, 0
    for found in re.finditer(_WORD, text):
        start, first = found.start(), found[1][0]
        while span[1] <= start:
            span = next(spans, (len(text), len(text)))
        if start < span[0]:
            line, counted = line + text.count("\n", counted, start), start
            is_path = first in "./" or (first.isascii() and first.isalpha())
            yield Mention(start, found.end(), line, found[1], is_path and (start == 0 or text[start - 1] in " \t\n\r"))


def code_spans(text: str) -> Iterator[tuple[int, int]]:
    """From a run of backticks to its next occurrence. A run that has none gives up ticks until it has one."""
    ticks, position = re.compile("`+"), 0
    while run := ticks.search(text, position):
        length = len(run[0]) if text.find(run[0], run.end()) >= 0 else _longest_closed(text, run.start(), len(run[0]))
        if not length:
            return
        position = text.find("`" * length, run.start() + length) + length
        yield run.start(), position


def _longest_closed(text: str, start: int, most: int) -> int:
    return bisect_left(range(1, most), True, key=lambda length: text.find("`" * length, start + length) < 0)
