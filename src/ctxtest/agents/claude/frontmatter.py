"""Frontmatter as Claude Code reads it in skills and rules: where it ends, and which fields survive."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ctxtest.agents.claude.yaml_values import InvalidYaml, parse_yaml

WHITESPACE = " \t\n\r\v\f\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))
"""What JavaScript trims."""

_MAX_REPAIRED_LINES = 5000  # Each may cost a parse of its own.
_OPENING = re.compile(r"\ufeff?---[^\S\n]*+\n")
_KEY = re.compile(r"""["']?([\w-]++)["']?[ \t]*+:(?:\s|$)""")


class Split(NamedTuple):
    header: str | None
    """The text between the dashes. It starts on line 2. None where the file has no frontmatter."""
    body: str
    """All that follows the closing dashes and their whitespace, or the whole text."""
    body_offset: int = 0
    body_line: int = 1
    closing_line: int = 0
    """The line of the closing dashes."""
    closes_mid_line: bool = False


class Fields(NamedTuple):
    values: Mapping[str, object]
    """Strings, booleans, floats, None, lists and dicts. Aliases share their objects, so use `strings_in` to flatten."""
    lines: Mapping[str, tuple[int, int]]
    """The first and last line in the file of each top-level key as written, even when the values are lost."""
    lost: bool = False
    """The header holds something, and Claude Code gets no field out of it."""
    error_line: int | None = None
    """Where the YAML as written fails to parse. Set also when the repair succeeds."""

    def line_of(self, key: str) -> int | None:
        return self.lines[key][0] if key in self.lines else None


NO_FIELDS = Fields({}, {})


def split_frontmatter(text: str) -> Split:
    """The header ends at the next `---`, even in the middle of a line."""
    opening = _OPENING.match(text)
    if not opening or (end := text.find("---", opening.end())) < 0:
        return Split(None, text)
    body = text[end + 3 :].lstrip(WHITESPACE)
    offset = len(text) - len(body)
    body_line, closing_line = text.count("\n", 0, offset) + 1, text.count("\n", 0, end) + 1
    return Split(text[opening.end() : end], body, offset, body_line, closing_line, text[end - 1] != "\n")


def parse_fields(header: str | None) -> Fields:
    """YAML that does not parse is repaired once. If that fails too, every field is lost."""
    if not header:
        return NO_FIELDS
    lines, error_line = _key_lines(header), None
    try:
        parsed = parse_yaml(header)
    except InvalidYaml as error:
        error_line = error.line + 1
        try:
            parsed = parse_yaml(_repair(header))
        except InvalidYaml:
            return Fields({}, lines, True, error_line)
    if isinstance(parsed, dict):
        return Fields(parsed, lines, False, error_line)
    return Fields({}, lines, parsed is not None, error_line)


def strings_in(value: object) -> list[str]:
    """The strings of a value, through lists of any depth. A list that aliases repeat is entered once."""
    found, pending, seen = [], [value], set()
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            found.append(item)
        elif isinstance(item, list) and id(item) not in seen:
            seen.add(id(item))
            pending += reversed(item)
    return found


def _key_lines(header: str) -> dict[str, tuple[int, int]]:
    lines: dict[str, tuple[int, int]] = {}
    key = None
    for number, line in enumerate(header.split("\n"), 2):
        if found := _KEY.match(line):
            key = found[1]
            lines[key] = (number, number)
        elif key and line.strip() and line[0] != "#":
            lines[key] = (lines[key][0], number)
    return lines


def _repair(header: str) -> str:
    lines = header.split("\n")
    return "\n".join([*map(_repair_line, lines[:_MAX_REPAIRED_LINES]), *lines[_MAX_REPAIRED_LINES:]])


def _repair_line(line: str) -> str:
    if line.startswith("\t"):
        rest = line.lstrip("\t")
        return "  " * (len(line) - len(rest)) + rest
    found = re.fullmatch(r"([A-Za-z_-]++):\s++(.+)", line.removesuffix("\r"))
    if not found or not _needs_quotes(found[2]):
        return line
    escaped = found[2].replace("\\", "\\\\").replace('"', '\\"')
    return f'{found[1]}: "{escaped}"'


def _needs_quotes(value: str) -> bool:
    if value[0] in "\"'" and value[-1] == value[0]:
        return False
    return bool(re.search(r"[{}\[\]*&#!|>%@`]|: |^,", value)) and not _is_flow_list(value)


def _is_flow_list(value: str) -> bool:
    try:
        return value[0] == "[" and value[-1] == "]" and isinstance(parse_yaml(value), list)
    except InvalidYaml:
        return False
