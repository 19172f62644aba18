"""Changes one value of a YAML file in its text, so that every other line and every comment stays. Import it late.

ruamel.yaml's round trip would indent the whole file anew, and drops the comments that follow a removed value.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ruamel.yaml import events

from ctxtest.errors import ContextTestError
from ctxtest.formats.validated_yaml.document import KeyPath, Scalar
from ctxtest.formats.validated_yaml.parsing import parse_yaml
from ctxtest.formats.yaml_events import yaml_events

MAX_DEPTH = 50
_NULLS = ("", "~", "null", "Null", "NULL")
_PLAIN = re.compile(r"\w([\w ./=-]*[\w./=-])?", re.ASCII)
_COMMENT = re.compile(r"#.*")


class CannotEdit(Exception):
    """The change would also change another value, as it does through an anchor."""


class _Node(NamedTuple):
    """A value's place in the text."""

    end: int
    is_flow: bool = False
    entries: "dict[str | int, _Entry] | None" = None
    """None for a scalar and an alias."""


class _Entry(NamedTuple):
    """A key with its value, or an item of a list."""

    start: int
    """Of the key, or of the item's dash."""
    key_end: int
    value: _Node


def plain_data(text: str, name: str = "") -> Any:
    """Return YAML as mappings, lists, None and strings, with each scalar as it was typed. Raises ContextTestError."""
    document = parse_yaml(text.encode(errors="replace"), name)
    document.raise_errors()
    return _plain(document.data)


def with_value(text: str, key_path: KeyPath, value: Any) -> str:
    """Return the text with this value, which is plain data. An index past a list's end adds an item.

    Raises CannotEdit.
    """
    expected = plain_data(text)
    parent = expected
    for depth, step in enumerate(key_path[:-1]):
        if not _has(parent, step) or not parent[step]:
            return with_value(text, key_path[: depth + 1], _nested(key_path[depth + 1 :], value))
        parent = parent[step]
        if not isinstance(parent, list if isinstance(key_path[depth + 1], int) else dict):
            raise CannotEdit
    if isinstance(parent, list) and not _has(parent, key_path[-1]):
        parent.append(value)
    else:
        parent[key_path[-1]] = value
    source = _Source(text)
    # A block of text would take in a comment below it that is indented as far, and then one line has to do.
    return _first_with_data(expected, *(source.setting(key_path, value, is_inline) for is_inline in (False, True)))


def without_value(text: str, key_path: KeyPath) -> str:
    """Return the text without a key or an item. The comments in it stay. Raises CannotEdit."""
    expected = plain_data(text)
    parent = value_at(expected, key_path[:-1])
    del parent[key_path[-1]]
    if not parent:
        return with_value(text, key_path[:-1], parent)
    return _first_with_data(expected, _Source(text).removing(key_path))


def with_key_renamed(text: str, key_path: KeyPath, name: str) -> str:
    """Return the text with a key renamed in its place. Raises CannotEdit."""
    expected = plain_data(text)
    parent = value_at(expected, key_path[:-1])
    parent[name] = parent.pop(key_path[-1])
    entry = _Source(text).entry(key_path)
    return _first_with_data(expected, text[: entry.start] + format_inline(name) + text[entry.key_end :])


def value_at(data: Any, key_path: KeyPath) -> Any:
    """Return the value that these keys and indexes lead to, or None."""
    for step in key_path:
        data = data[step] if _has(data, step) else None
    return data


def format_inline(value: Any) -> str:
    """Return plain data as one line of YAML."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{format_inline(key)}: {format_inline(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(format_inline, value)) + "]"
    if value is None:
        return "null"
    if _PLAIN.fullmatch(value) and value not in _NULLS:
        return str(value)
    return json.dumps(value, ensure_ascii=not value.replace("\n", "").isprintable())


def _plain(value: Any) -> Any:
    if isinstance(value, Scalar):
        return None if value.is_plain and value.text in _NULLS else value.text
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def _has(data: Any, step: str | int) -> bool:
    if isinstance(step, int):
        return isinstance(data, list) and step < len(data)
    return isinstance(data, dict) and step in data


def _nested(key_path: KeyPath, value: Any) -> Any:
    for step in reversed(key_path):
        value = [value] if isinstance(step, int) else {step: value}
    return value


def _first_with_data(expected: Any, *texts: str) -> str:
    """Return the first text that holds exactly this data. Raises CannotEdit."""
    for text in texts:
        try:
            if plain_data(text) == expected:
                return text
        except ContextTestError:
            continue
    raise CannotEdit


def _block_lines(step: str | int, value: Any) -> list[str]:
    """Return a key with its value, or an item of a list, as lines that are not yet indented."""
    opening = "-" if isinstance(step, int) else f"{format_inline(step)}:"
    if isinstance(value, dict) and value:
        below = [line for key, item in value.items() for line in _block_lines(key, item)]
    elif isinstance(value, list) and any(isinstance(item, dict) or "\n" in str(item) for item in value):
        below = [line for index, item in enumerate(value) for line in _block_lines(index, item)]
    elif isinstance(value, str) and "\n" in value:
        header = "|" if value.endswith("\n") else "|-"
        return [f"{opening} {header}", *(f"  {line}" for line in value.removesuffix("\n").split("\n"))]
    else:
        return [f"{opening} {format_inline(value)}"]
    if isinstance(step, int):
        return [f"- {below[0]}", *(f"  {line}" for line in below[1:])]
    return [opening, *(f"  {line}" for line in below)]


class _Source:
    """A YAML text, with the place of each value. Its line ends are line feeds."""

    def __init__(self, text: str) -> None:
        self._text = text
        parsed = list(yaml_events(text, MAX_DEPTH))
        self._without_scalars = self._blank_scalars(parsed)
        self._syntax = _COMMENT.sub(lambda comment: " " * len(comment[0]), self._without_scalars)
        """Only the dashes, colons, commas and brackets are left, each in its place."""
        stream = iter(parsed)
        self._root = self._read(next(event for event in stream if isinstance(event, events.NodeEvent)), stream)

    def entry(self, key_path: KeyPath) -> _Entry:
        """Return the place of a value. Raises CannotEdit if an alias brings it."""
        entries = self._node(key_path[:-1]).entries or {}
        if key_path[-1] not in entries:
            raise CannotEdit
        return entries[key_path[-1]]

    def setting(self, key_path: KeyPath, value: Any, is_inline: bool) -> str:
        """Return the text with a value replaced or added."""
        parent, step = self._node(key_path[:-1]), key_path[-1]
        if not parent.entries:
            raise CannotEdit
        last = list(parent.entries.values())[-1]
        entry = parent.entries.get(step)
        if parent.is_flow:
            written = format_inline(value) if isinstance(step, int) else format_inline({step: value})[1:-1]
            if entry:
                return self._replacing(entry.start, entry.value.end, written)
            return self._replacing(last.value.end, last.value.end, f", {written}")

        lines = _block_lines(step, value)
        if is_inline:
            opening = "-" if isinstance(step, int) else f"{format_inline(step)}:"
            lines = [f"{opening} {format_inline(value)}"]
        new_line = "\n" + " " * (last.start - self._line_start(last.start))
        if entry is None:
            end = self._line_end(last.value.end)
            return self._replacing(end, end, new_line + new_line.join(lines))
        end = self._line_end(entry.value.end)
        remark = self._text[entry.value.end : end]
        written = new_line.join([lines[0] + remark, *lines[1:]])
        return self._replacing(entry.start, entry.value.end, written, resume_at=end)

    def removing(self, key_path: KeyPath) -> str:
        """Return the text without an entry, which is not the only one of its parent."""
        parent, entry = self._node(key_path[:-1]), self.entry(key_path)
        line_start = self._line_start(entry.start)
        if not parent.is_flow and not self._text[line_start : entry.start].strip():
            return self._replacing(entry.start, self._line_end(entry.value.end) + 1, None)
        siblings = list((parent.entries or {}).values())
        index = siblings.index(entry)
        if index + 1 < len(siblings):
            return self._replacing(entry.start, siblings[index + 1].start, "")
        return self._replacing(siblings[index - 1].value.end, entry.value.end, "")

    def _replacing(self, start: int, end: int, written: str | None, resume_at: int | None = None) -> str:
        """Return the text with a part replaced, and that part's comments above it. None also takes the indentation."""
        line_start = self._line_start(start)
        before = self._text[line_start:start]
        indent = " " * (len(before) - len(before.lstrip(" ")))
        comments = "".join(f"{indent}{each}\n" for each in _COMMENT.findall(self._without_scalars, start, end))
        line = "" if written is None else before + written
        return self._text[:line_start] + comments + line + self._text[resume_at or end :]

    def _node(self, key_path: KeyPath) -> _Node:
        return self.entry(key_path).value if key_path else self._root

    def _line_start(self, index: int) -> int:
        return self._text.rfind("\n", 0, index) + 1

    def _line_end(self, index: int) -> int:
        end = self._text.find("\n", index)
        return len(self._text) if end < 0 else end

    def _blank_scalars(self, parsed: list[Any]) -> str:
        """Return the text with spaces for its scalars, so that each # that is left starts a comment."""
        characters = list(self._text)
        for event in parsed:
            if isinstance(event, events.ScalarEvent):
                start, end = event.start_mark.index, event.end_mark.index
                if event.style in ("|", ">"):
                    start = self._line_end(start)
                characters[start:end] = re.sub(r".", " ", self._text[start:end])
        return "".join(characters)

    def _read(self, event: Any, stream: Iterator[Any]) -> _Node:
        """Return the node that starts with this event."""
        if not isinstance(event, events.CollectionStartEvent):
            start, end = event.start_mark.index, event.end_mark.index
            return _Node(start + len(self._text[start:end].rstrip()))
        entries: dict[str | int, _Entry] = {}
        is_flow, end = bool(event.flow_style), 0
        for child in stream:
            if isinstance(child, events.CollectionEndEvent):
                end = child.end_mark.index if is_flow else end
                break
            start, key_end = child.start_mark.index, child.end_mark.index
            step: str | int = len(entries)
            if isinstance(event, events.MappingStartEvent):
                step, child = getattr(child, "value", ""), next(stream)
            elif not is_flow:
                start = self._syntax.rfind("-", 0, start)
            value = self._read(child, stream)
            if isinstance(step, str) and _is_empty(child):
                # The parser puts a value that is left out where the next one starts.
                value = _Node(self._syntax.find(":", key_end) + 1)
            entries[step] = _Entry(start, key_end, value)
            end = value.end
        return _Node(end, is_flow, entries)


def _is_empty(event: Any) -> bool:
    return isinstance(event, events.ScalarEvent) and not event.value and not event.style
