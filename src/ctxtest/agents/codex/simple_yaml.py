"""A shortcut for the plain YAML that nearly all skills have. Importing and running ruamel costs more than all else.

It declines whatever it is not sure of, and a property test holds it equal to the full parser.
"""

import re

from ctxtest.agents.codex.text import one_line
from ctxtest.agents.codex.yaml_tree import NOTHING, Pairs, Scalar, Value, parse_fully

_Line = tuple[int, int, str]
"""Its number, its indentation and the rest."""
_ENTRY = re.compile(r"([A-Za-z][A-Za-z0-9_-]{0,99}):(?: +(.*))?")
_MAX_DEPTH = 4


class _NotSimple(Exception):
    pass


def parse(text: str) -> Value:
    """Raises what `parse_fully` does."""
    return parse_simply(text) or parse_fully(text)


def parse_simply(text: str) -> Pairs | None:
    rows = text.split("\n")
    if not all(row.isprintable() and not row.isspace() for row in rows):
        return None
    lines = [(number, len(row) - len(row.lstrip()), row.strip()) for number, row in enumerate(rows) if row]
    try:
        return _mapping(lines, 0) if lines else None
    except _NotSimple:
        return None


def _mapping(lines: list[_Line], depth: int) -> Pairs:
    indent = lines[0][1]
    if depth > _MAX_DEPTH or any(line[1] < indent for line in lines):
        raise _NotSimple
    starts = [index for index, line in enumerate(lines) if line[1] == indent]
    items: list[Value] = []
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        number, _, content = lines[start]
        entry = _ENTRY.fullmatch(content)
        if entry is None:
            raise _NotSimple
        items += [Scalar(entry[1], True, number), _value(entry[2] or "", number, lines[start + 1 : end], depth)]
    return Pairs(items)


def _value(written: str, number: int, below: list[_Line], depth: int) -> Value:
    if not below:
        return _scalar(written, number) if written else NOTHING
    if (
        written in ("|", ">", "|-", ">-")
        and all(line[1] >= below[0][1] for line in below)
        and below[0][0] == number + 1
    ):
        return Scalar(one_line(" ".join(line[2] for line in below)), False, number + 1)
    if written:
        raise _NotSimple
    if all(line[1] == below[0][1] and line[2].startswith("- ") for line in below):
        return [_scalar(content[2:], line) for line, _, content in below]
    return _mapping(below, depth + 1)


def _scalar(written: str, number: int) -> Scalar:
    quote, inner = written[0], written[1:-1]
    if quote in "\"'" and written[1:].endswith(quote) and quote not in inner and "\\" not in inner:
        return Scalar(one_line(inner), False, number)
    if not written[0].isalnum() or ": " in written or " #" in written or written.endswith(":"):
        raise _NotSimple
    return Scalar(one_line(written), True, number)
