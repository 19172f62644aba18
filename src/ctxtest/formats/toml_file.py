"""A TOML config file: its values, and the line on which each key is written."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.formats.text import Decoding, read_text
from ctxtest.formats.value_types import value_at
from ctxtest.graph import Excerpt, Place

Table = dict[str, Any]

_DECODING = Decoding(marks=("utf-8",), errors="strict")
_LONG_QUOTES = ('"""', "'''")
_KEY_PART = r"""[\w-]++|"[^"\n]*+"|'[^'\n]*+'"""
# A table's header or the start of a pair. The groups are the opening brackets and the dotted key.
_STATEMENT = rf"\s*+(\[*+)((?:[ \t.]*+(?:{_KEY_PART}))++)\s*+[]=]"
_MAX_LOCATED_DEPTH = 80


class TooComplex(Unreadable):
    """Python cannot parse the file: it nests hundreds of levels deep, or has a number of thousands of digits."""


class TomlFile:
    """A config file's values. They are empty if it is missing, faulty or unreadable."""

    def __init__(
        self,
        path: str,
        values: Table,
        text: str = "",
        *,
        exists: bool = True,
        is_text: bool = True,
        fault: str | None = None,
        fault_line: int | None = None,
        unreadable: Unreadable | None = None,
    ) -> None:
        self.path = path
        self.values = values
        self.text = text
        self.exists = exists
        self.is_text = is_text
        """False if the fault comes before any parsing, as for a folder or another encoding."""
        self.fault = fault
        """Why an agent gets no values from it. It can follow the file's name in a sentence."""
        self.fault_line = fault_line
        self.unreadable = unreadable
        """Why we cannot tell what the agent makes of it."""

    def get(self, *keys: str) -> Any:
        """Return the value under `keys`, or None."""
        return value_at(self.values, *keys)

    def place(self, *keys: str) -> Place:
        """Return where a key is written, or else the nearest table around it."""
        while keys and keys not in self._key_lines:
            keys = keys[:-1]
        return Place(self.path, self._key_lines.get(keys))

    def excerpt(self, *keys: str) -> Excerpt:
        """Return the string under `keys`, with the lines that it is written on."""
        text = self.get(*keys)
        line = self.place(*keys).line or 1
        written = self._lines[line - 1].rstrip("\r")
        if not any(quote in written for quote in _LONG_QUOTES):
            # Its line ends are escapes, so all of it is on one line of the file.
            after_line_ends = [(match.end(), line) for match in re.finditer("\n", text)]
            return Excerpt(text, ((0, line), *after_line_ends))
        if written.endswith(_LONG_QUOTES) and _unclosed_quote(written):
            line += 1  # TOML drops a line end that follows the opening quotes.
        return Excerpt(text, ((0, line),))

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _key_lines(self) -> dict[tuple[str, ...], int]:
        """Return the first line of each key and table. tomli keeps no positions; this scan serves messages only."""
        lines: dict[tuple[str, ...], int] = {}
        table: tuple[str, ...] = ()
        for number, statement in self._statements():
            brackets, dotted_key = statement.groups()
            keys = tuple(part.strip("\"'") for part in re.findall(_KEY_PART, dotted_key))[:_MAX_LOCATED_DEPTH]
            if brackets:
                table = keys
            else:
                keys = table + keys
            for length in range(1, len(keys) + 1):
                lines.setdefault(keys[:length], number)
        return lines

    def _statements(self) -> Iterator[tuple[int, re.Match[str]]]:
        """Yield the number and the match of each line that starts a header or a pair, outside long strings."""
        open_quote = ""
        for number, line in enumerate(self._lines, 1):
            if open_quote:
                if open_quote in line:
                    open_quote = ""
                continue
            statement = re.match(_STATEMENT, line)
            if statement:
                open_quote = _unclosed_quote(line)
                yield number, statement


def _unclosed_quote(line: str) -> str:
    return next((quote for quote in _LONG_QUOTES if line.count(quote) % 2), "")


@cached
def read_toml(project: Project, path: str) -> TomlFile:
    """Return the file at `path`, which need not exist."""
    entry = project.tree.entry(path)
    if entry is Entry.MISSING:
        return TomlFile(path, {}, exists=False)
    if entry in (Entry.FOLDER, Entry.LOOP):
        return TomlFile(path, {}, is_text=False, fault=f"is a {entry.value}")
    try:
        text = read_text(project, path, _DECODING)
    except Unreadable as error:
        return TomlFile(path, {}, unreadable=error)
    except UnicodeDecodeError:
        return TomlFile(path, {}, is_text=False, fault="is not UTF-8")
    return _parse(path, text)


def _parse(path: str, text: str) -> TomlFile:
    import tomli

    try:
        return TomlFile(path, tomli.loads(text), text)
    except tomli.TOMLDecodeError as error:
        return TomlFile(path, {}, text, fault=f"is not valid TOML ({error.msg[:100]})", fault_line=error.lineno)
    except (RecursionError, ValueError):
        return TomlFile(path, {}, text, unreadable=TooComplex("it nests too deeply or holds too large a number"))
