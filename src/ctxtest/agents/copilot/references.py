"""Finds each `@path` in a text. Copilot CLI goes line by line, and knows only fences and code spans of Markdown."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_TRAILING = ".,;:!?)]}>\"'"
_TOKEN = r"`+|(?<![\w.-])@[^\s`]++"


class Reference(NamedTuple):
    written: str
    line: int
    end: int
    """The offset at which the imported text goes in."""


def references(text: str) -> Iterator[Reference]:
    if "@" not in text:
        return
    offset, fence = 0, ""
    for number, line in enumerate(text.split("\n"), 1):
        if (opening := line.lstrip()[:3]) in ("```", "~~~") and fence in ("", opening):
            fence = "" if fence else opening
        elif not fence and "@" in line:
            yield from (Reference(written, number, offset + end) for written, end in _in_line(line))
        offset += len(line) + 1


def _in_line(line: str) -> Iterator[tuple[str, int]]:
    span = ""  # One that is never closed hides the rest of its line.
    for token in re.finditer(_TOKEN, line):
        if token[0][0] == "`":
            span = "" if token[0] == span else span or token[0]
        elif not span:
            written = token[0][1:].rstrip(_TRAILING)
            if "." in written or "/" in written:
                yield written, token.start() + 1 + len(written)
