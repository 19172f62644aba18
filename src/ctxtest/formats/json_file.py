"""A JSON config file, parsed as strictly or as leniently as its agent parses it."""

import json
import re
from enum import StrEnum
from typing import Any, NamedTuple

from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.formats.text import UTF8_DROPPING_BOM, Decoding, line_number, read_text
from ctxtest.formats.value_types import value_at
from ctxtest.graph import Place

# A string is matched too, so that what is inside one is passed over. An unclosed one runs to the end of its line.
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
_TRAILING_COMMA = r",(?=\s*+[\]}])"
_MAX_INTEGER_DIGITS = 20


class JsonDialect(NamedTuple):
    """What an agent accepts beyond plain JSON."""

    comments: bool = False
    trailing_commas: bool = False
    blank_is_empty: bool = False
    """A file with nothing but whitespace counts as `{}`."""
    decoding: Decoding = UTF8_DROPPING_BOM


class JsonFault(StrEnum):
    """Why an agent gets no object from a file. Each value can follow the file's name in a sentence."""

    FOLDER = "is a folder"
    BYTE_ORDER_MARK = "starts with a byte-order mark"
    SYNTAX = "is not valid JSON"
    NOT_AN_OBJECT = "does not hold a JSON object"


class JsonFile(NamedTuple):
    """A config file's values. They are empty if it is missing, faulty or unreadable."""

    path: str
    values: dict[str, Any]
    text: str = ""
    exists: bool = True
    fault: JsonFault | None = None
    fault_line: int | None = None
    unreadable: Unreadable | None = None
    """Why we cannot tell what the agent makes of it."""

    def get(self, *keys: str) -> Any:
        """Return the value under `keys`, or None."""
        return value_at(self.values, *keys)

    def strings(self, *keys: str) -> list[str]:
        """Return the strings in the list under `keys`."""
        value = self.get(*keys)
        if not isinstance(value, list):
            return []
        return [item for item in value if isinstance(item, str)]

    def place(self, *keys: str) -> Place:
        """Return the line of the last of `keys` that is written. Each is a key, or a string, inside the one before."""
        offset = -1
        for key in keys:
            found = self.text.find(json.dumps(key, ensure_ascii=False), offset + 1)
            offset = max(offset, found)
        if offset < 0:
            return Place(self.path)
        return Place(self.path, line_number(self.text, offset))


@cached
def read_json(project: Project, path: str, dialect: JsonDialect) -> JsonFile:
    """Return the file at `path`, which need not exist."""
    entry = project.tree.entry(path)
    if entry in (Entry.MISSING, Entry.LOOP):
        return JsonFile(path, {}, exists=False)
    if entry is Entry.FOLDER:
        return JsonFile(path, {}, fault=JsonFault.FOLDER)
    try:
        text = read_text(project, path, dialect.decoding)
    except Unreadable as error:
        return JsonFile(path, {}, unreadable=error)
    return parse_json_file(path, text, dialect)


def parse_json_file(path: str, text: str, dialect: JsonDialect) -> JsonFile:
    """Return the file that `text` makes, for config that an agent fills in first or takes from a variable."""
    if dialect.blank_is_empty and not text.strip():
        return JsonFile(path, {}, text)
    if text.startswith(("\ufeff", "\ufffd\ufffd")):  # The second is the mark of UTF-16, read as UTF-8.
        return JsonFile(path, {}, text, fault=JsonFault.BYTE_ORDER_MARK, fault_line=1)
    try:
        values = parse_json(text, dialect)
    except json.JSONDecodeError as error:
        return JsonFile(path, {}, text, fault=JsonFault.SYNTAX, fault_line=error.lineno)
    except RecursionError:
        return JsonFile(path, {}, text, unreadable=Unreadable("it nests too deeply"))
    if not isinstance(values, dict):
        return JsonFile(path, {}, text, fault=JsonFault.NOT_AN_OBJECT)
    return JsonFile(path, values, text)


def parse_json(text: str, dialect: JsonDialect) -> Any:
    """Return the value in `text`. Raises JSONDecodeError, with the file's own line, or RecursionError."""
    if dialect.comments and "/" in text:
        text = blank_comments(text)
    if dialect.trailing_commas:
        text = blank_trailing_commas(text)

    def refuse(word: str) -> None:
        raise json.JSONDecodeError(f"{word} is not JSON", text, text.find(word))

    return json.loads(text, parse_constant=refuse, parse_int=_number)


def blank_comments(text: str) -> str:
    """Return the text with spaces in place of its comments, so that all offsets stay."""
    return re.sub(f"{_STRING}|{_COMMENT}", _blank_unless_string, text)


def blank_trailing_commas(text: str) -> str:
    """Return a text that has no comments with a space in place of each trailing comma."""
    return re.sub(f"{_STRING}|{_TRAILING_COMMA}", _blank_unless_string, text)


def without_trailing_commas(text: str) -> str:
    """Return the text without its trailing commas. Its comments stay."""
    plain = blank_comments(text)
    characters = zip(text, plain, blank_trailing_commas(plain), strict=True)
    return "".join(written for written, before, after in characters if before == after)


def _blank_unless_string(match: re.Match[str]) -> str:
    if match[0].startswith('"'):
        return match[0]
    return re.sub(r"[^\n]", " ", match[0])


def _number(digits: str) -> int | float:
    # Python refuses to convert an integer of thousands of digits, and JavaScript rounds it.
    return int(digits) if len(digits) < _MAX_INTEGER_DIGITS else float(digits)
