"""Frontmatter as Claude Code reads it in skills and rules: where it ends, and which fields survive."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from ctxtest.files.tree import Unreadable
from ctxtest.formats.javascript import WHITESPACE
from ctxtest.formats.text import line_number
from ctxtest.formats.yaml_indentation import STRICT_INDENTATION
from ctxtest.formats.yaml_tree import InvalidYaml
from ctxtest.formats.yaml_values import DECIMAL, RepeatedKey, UnknownTag, YamlDialect, parse_yaml

_MAX_REPAIRED_LINES = 5000  # Each may cost a parse of its own.
_OPENING = re.compile(r"\ufeff?---[^\S\n]*+\n")
_KEY = re.compile(r"""["']?([\w-]++)["']?[ \t]*+:(?:\s|$)""")


class Split(NamedTuple):
    """A Markdown file, divided into its frontmatter and its body."""

    header: str | None
    """The text between the dashes. It starts on line 2. None where the file has no frontmatter."""
    body: str
    """All that follows the closing dashes and their whitespace, or the whole text."""
    body_line: int = 1
    closing_line: int = 0
    """The line of the closing dashes."""
    closes_mid_line: bool = False


class Fields(NamedTuple):
    """The fields that Claude Code gets out of a header, and where they are written."""

    values: Mapping[str, object]
    """Strings, booleans, floats, None, lists and dicts. Aliases share their objects, so use `strings_in` to flatten."""
    lines: Mapping[str, tuple[int, int]]
    """The first and last line in the file of each top-level key as written, even when the values are lost."""
    lost: bool = False
    """The header holds something, and Claude Code gets no field out of it."""
    error_line: int | None = None
    """Where the YAML as written fails to parse. Set also when the repair succeeds."""

    def line_of(self, key: str) -> int | None:
        """Return the line of the file on which `key` is written, or None."""
        return self.lines[key][0] if key in self.lines else None


NO_FIELDS = Fields({}, {})


def split_frontmatter(text: str) -> Split:
    """Return the header and the body of `text`. The header ends at the next `---`, even in the middle of a line."""
    opening = _OPENING.match(text)
    if not opening:
        return Split(None, text)
    end = text.find("---", opening.end())
    if end < 0:
        return Split(None, text)
    body = text[end + 3 :].lstrip(WHITESPACE)
    return Split(
        header=text[opening.end() : end],
        body=body,
        body_line=line_number(text, len(text) - len(body)),
        closing_line=line_number(text, end),
        closes_mid_line=text[end - 1] != "\n",
    )


def parse_fields(header: str | None) -> Fields:
    """Return the fields of a header. Raises Unreadable for one that is past our own limits.

    Claude Code repairs YAML that does not parse, once. If that fails too, every field is lost.
    """
    if not header:
        return NO_FIELDS
    lines = _key_lines(header)
    error_line = None
    try:
        parsed = parse_yaml(header, _YAML).value
    except InvalidYaml as error:
        error_line = error.line + 1
        try:
            parsed = parse_yaml(_repair(header), _YAML).value
        except InvalidYaml:
            return Fields({}, lines, lost=True, error_line=error_line)
    if isinstance(parsed, dict):
        return Fields(parsed, lines, error_line=error_line)
    return Fields({}, lines, lost=parsed is not None, error_line=error_line)


def strings_in(value: object) -> list[str]:
    """Return the strings of a value, through lists of any depth. A list that aliases repeat is entered once."""
    found = []
    pending = [value]
    entered = set()
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            found.append(item)
        elif isinstance(item, list) and id(item) not in entered:
            entered.add(id(item))
            pending += reversed(item)
    return found


def _key_lines(header: str) -> dict[str, tuple[int, int]]:
    lines: dict[str, tuple[int, int]] = {}
    key = None
    for number, line in enumerate(header.split("\n"), 2):
        found = _KEY.match(line)
        if found:
            key = found[1]
            lines[key] = (number, number)
        elif key and line.strip() and not line.startswith("#"):
            lines[key] = (lines[key][0], number)
    return lines


def _repair(header: str) -> str:
    """Return the header with spaces for indenting tabs, and with quotes around values that YAML would misread."""
    lines = header.split("\n")
    if len(lines) > _MAX_REPAIRED_LINES:
        raise Unreadable(f"it has more than {_MAX_REPAIRED_LINES:,} lines of YAML that needs repair")
    return "\n".join(_repair_line(line) for line in lines)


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
    if not (value.startswith("[") and value.endswith("]")):
        return False
    try:
        return isinstance(parse_yaml(value, _YAML).value, list)
    except InvalidYaml:
        return False


_YAML = YamlDialect(
    repeated_key=RepeatedKey.LAST_WINS,
    unknown_tag=UnknownTag.DROPPED,
    not_text=f"0x[0-9a-fA-F]++|0o[0-7]++|{DECIMAL}",
    merges=True,
    syntax=STRICT_INDENTATION,
)
