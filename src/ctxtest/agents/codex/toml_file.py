"""One TOML file: its values, and the line on which each key is written."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from ctxtest.files.nested import value_at
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Excerpt, Place

Table = dict[str, Any]
_MAX_DEPTH = 80  # As the toml crate.
_KEY_PART = r"""[\w-]++|"[^"\n]*+"|'[^'\n]*+'"""
_STATEMENT = rf"\s*+(\[*+)((?:[ \t.]*+(?:{_KEY_PART}))++)\s*+[]=]"


class TomlFile:
    def __init__(self, path: str) -> None:
        self.path = path
        self.exists = True
        self.text = ""
        self.values: Table = {}
        self.fault: str | None = None
        """Why Codex cannot use the file, to follow its name in a sentence."""
        self.fault_line: int | None = None
        self.is_text = True
        self.unreadable: Unreadable | None = None

    def get(self, *keys: str) -> Any:
        return value_at(self.values, *keys)

    def place(self, *keys: str) -> Place:
        """Where a key is written, or else the nearest table around it."""
        known = (keys[:length] for length in range(len(keys), 0, -1))
        return Place(self.path, next((self._key_lines[key] for key in known if key in self._key_lines), None))

    def excerpt(self, *keys: str) -> Excerpt:
        text, line = self.get(*keys), self.place(*keys).line or 1
        written = self._lines[line - 1].rstrip("\r")
        if '"""' in written or "'''" in written:
            return Excerpt(text, ((0, line + written.endswith(('"""', "'''")) * (_open_quote(written) != "")),))
        return Excerpt(text, ((0, line), *((match.end(), line) for match in re.finditer("\n", text))))

    @cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _key_lines(self) -> dict[tuple[str, ...], int]:
        """tomli keeps no positions. This scan serves messages only, never values."""
        lines: dict[tuple[str, ...], int] = {}
        table: tuple[str, ...] = ()
        for number, match in self._statements():
            keys = tuple(part.strip("\"'") for part in re.findall(_KEY_PART, match[2]))
            if match[1]:
                table, keys = keys, ()
            for length in range(1, min(len(table + keys), _MAX_DEPTH) + 1):
                lines.setdefault((table + keys)[:length], number)
        return lines

    def _statements(self) -> Iterator[tuple[int, re.Match[str]]]:
        quote = ""
        for number, line in enumerate(self._lines, 1):
            if quote:
                quote = "" if quote in line else quote
            elif match := re.match(_STATEMENT, line):
                quote = _open_quote(line)
                yield number, match


def _open_quote(line: str) -> str:
    return next((quote for quote in ('"""', "'''") if line.count(quote) % 2), "")


@cached
def read_toml(project: Project, path: str) -> TomlFile:
    file, entry = TomlFile(path), project.tree.entry(path)
    if entry is Entry.MISSING:
        file.exists = False
    elif entry in (Entry.FOLDER, Entry.LOOP):
        file.fault, file.is_text = f"is a {entry.value}", False
    else:
        try:
            file.text = project.tree.read(path).decode("utf-8-sig")
            _parse(file)
        except Unreadable as error:
            file.unreadable = error
        except UnicodeDecodeError:
            file.fault, file.is_text = "is not UTF-8", False
    return file


def _parse(file: TomlFile) -> None:
    import tomli

    try:
        values = tomli.loads(file.text)
    except tomli.TOMLDecodeError as error:
        file.fault, file.fault_line = f"is not valid TOML ({error.msg[:100]})", error.lineno
    except (RecursionError, ValueError):
        file.fault = "is nested too deeply or holds too large a number"
    else:
        file.fault = _past_limits(values)
        file.values = {} if file.fault else values


def _past_limits(values: Table) -> str | None:
    level: list[Any] = [values]
    for _ in range(_MAX_DEPTH + 2):
        if any(isinstance(value, int) and not -(2**63) <= value < 2**63 for value in level):
            return "holds too large a number"
        containers = (value for value in level if isinstance(value, dict | list))
        level = [item for value in containers for item in (value.values() if isinstance(value, dict) else value)]
    return "is nested too deeply" if level else None
