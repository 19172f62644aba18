"""YAML text to mappings, lists and Scalars, within the limits. Built from events, so that no limit comes too late."""

import re
from collections.abc import Iterator
from typing import Any, NoReturn

from ruamel.yaml import events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import Reader, ReaderError

from ctxtest.formats.validated_yaml.document import Document, KeyPath, Scalar
from ctxtest.formats.yaml_events import yaml_events
from ctxtest.wording import shorten

MAX_BYTES = 2 * 1024 * 1024
_MAX_DEPTH = 50
_MAX_NODES = 100_000
_QUOTE_IT = "Put the value in single quotes."
_SAVE_AS_UTF8 = "Save the file as UTF-8."
_STANDARD_TAGS = {
    f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "timestamp", "seq", "map", "merge")
}
# A comment that is meant as one has a space after its #.
_TIGHT_COMMENT = re.compile(r"[ \t]+#+[^\s#].*")
_BLANK = re.compile(r"\s*+")
_WRAPPED_NUMBER = re.compile(r" +(#[0-9].*)")
_HINTS = (
    (r"^(<{7}|={7}|>{7})", "Resolve the merge conflict."),
    (r"^ *\t", "Indent with spaces, not tabs."),
    (r"(^ *-?|:)[\u00a0\u2000-\u200b\u3000]", "Replace the no-break or other special space with a plain one."),
    (r"^\s*```", "Remove the Markdown code fence."),
    (r'"[^"]*\\', "In double quotes a backslash starts an escape: use single quotes, or / in a path."),
    (r"[\u201c\u201d\u2018\u2019]", "Use straight quotes, not curly ones."),
    (r"[:,\[-] *[*@`%]|^[^{]*: .*: ", _QUOTE_IT),
    (r"^\s*-?\s*\w+:\S", "Put a space after the colon."),
)


def parse_yaml(content: bytes, name: str) -> Document:
    """Return the document in `content`. Raises ContextTestError if there is no data; other errors wait in it."""
    document = Document(name)
    if len(content) > MAX_BYTES:
        _stop(document, 1, "the file is larger than 2 MiB. Split it.")
    # Some Windows tools end a text file with Ctrl-Z.
    text = re.sub(r"\r+\n|\r", "\n", _decode(document, content)).rstrip("\x1a\0")
    lines = text.split("\n")
    try:
        _Builder(document, lines, yaml_events(text, _MAX_DEPTH)).read_stream()
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        if chr(error.character) in "\0\x1b":  # UTF-32, UTF-16 with no byte-order mark and ISO-2022 are full of these.
            _stop(
                document, line, f"U+{error.character:04X} is not allowed in YAML. Remove it, or save the file as UTF-8."
            )
        _stop(document, line, f"the control character U+{error.character:04X} is not allowed in YAML. Remove it.")
    except MarkedYAMLError as error:
        _stop(document, *_describe(error, lines))
    except (YAMLError, AssertionError, ValueError, OverflowError) as error:  # A bad %YAML line or \U escape.
        _stop(document, 1, f"this is not valid YAML: {shorten(str(error))}")
    return document


class _Decoder(Reader):
    """The YAML library's decoding alone. Control characters are refused later, when their line can be named."""

    def check_printable(self, data: Any) -> None:
        pass


def _decode(document: Document, content: bytes) -> str:
    """Return the text of UTF-8, or of UTF-16 with a byte-order mark. Code pages look alike, so none is read."""
    try:
        text: str = _Decoder(content).buffer
    except ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        _stop(document, line, f"this is not valid {error.encoding.upper()}. {_SAVE_AS_UTF8}")
    return text.removeprefix("\ufeff").removesuffix("\0")  # The reader marks the end with a NUL.


def _stop(document: Document, line: int, message: str) -> NoReturn:
    """Raise this error, with those before it."""
    document.reject(line, message)
    document.raise_errors()
    raise AssertionError("unreachable")


def _describe(error: MarkedYAMLError, lines: list[str]) -> tuple[int, str]:
    """Return the line and the message of a syntax error, with a hint where we know the mistake."""
    marks = [mark.line for mark in (error.problem_mark, error.context_mark) if mark and mark.line < len(lines)] or [0]
    problem = f"this is not valid YAML: {shorten(str(error.problem))}."
    for index in (*marks, max(marks[0] - 1, 0)):
        for pattern, hint in _HINTS:
            if re.search(pattern, lines[index][:500]):
                return index + 1, f"{problem} {hint}"
    opened = f", from line {marks[-1] + 1} on" if marks[-1] != marks[0] else ""
    return marks[0] + 1, f"{problem} Check the indentation, quotes and brackets{opened}."


class _Builder:
    """Builds a document's data from events, counting nodes and levels as if aliases were expanded."""

    def __init__(self, document: Document, lines: list[str], stream: Iterator[Any]) -> None:
        self._document, self._lines, self._events = document, lines, stream
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._nodes = 0
        self._deepest = 0

    def read_stream(self) -> None:
        for event in self._events:
            if not isinstance(event, events.NodeEvent):
                continue
            value = self._value(event, ())
            if isinstance(value, Scalar) and not value.text:
                continue
            if self._document.data is not None:
                _stop(self._document, _line(event), "a second YAML document starts here. Remove the --- above it.")
            self._document.data = value

    def _value(self, event: Any, key_path: KeyPath) -> Any:
        self._document.lines.setdefault(key_path, _line(event))
        if isinstance(event, events.AliasEvent):
            return self._alias(event, key_path)
        nodes_before, deepest_before, self._deepest = self._nodes, self._deepest, 0
        self._count(event, 1, len(key_path))
        if event.tag and str(event.tag) not in _STANDARD_TAGS:
            self._document.reject(_line(event), f"YAML reads a value that starts with ! as a tag. {_QUOTE_IT}")
        value: Any
        if isinstance(event, events.ScalarEvent):
            value = self._scalar(event)
        elif isinstance(event, events.SequenceStartEvent):
            value = [self._value(item, (*key_path, index)) for index, item in enumerate(self._until_end())]
        else:
            value = self._mapping(key_path)
        if event.anchor:
            self._anchors[event.anchor] = value, self._nodes - nodes_before, self._deepest - len(key_path)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _alias(self, event: Any, key_path: KeyPath) -> Any:
        if event.anchor not in self._anchors:
            _stop(self._document, _line(event), f"YAML reads a value that starts with * as an alias. {_QUOTE_IT}")
        self._document.aliases.add(event.anchor)
        value, nodes, depth = self._anchors[event.anchor]
        self._count(event, nodes, len(key_path) + depth)
        return value

    def _count(self, event: Any, nodes: int, depth: int) -> None:
        self._nodes += nodes
        self._deepest = max(self._deepest, depth)
        if depth > _MAX_DEPTH:
            _stop(self._document, _line(event), f"the data is nested more than {_MAX_DEPTH} levels deep. Flatten it.")
        if self._nodes > _MAX_NODES:
            message = f"the file has more than {_MAX_NODES:,} nodes with its aliases expanded. Split it."
            _stop(self._document, _line(event), message)

    def _scalar(self, event: Any) -> Scalar:
        # JSON writes an emoji as two escapes, which YAML leaves as two halves.
        text = event.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return Scalar(text, not event.style and not event.tag, self._doubtful_comment(event), event.anchor)

    def _doubtful_comment(self, event: Any) -> str:
        """Return the comment after an unquoted scalar if it looks like more of its text, or else an empty string."""
        end = event.end_mark
        if event.style or end.line >= len(self._lines):
            return ""
        line = self._lines[end.line]
        if comment := _TIGHT_COMMENT.match(line, end.column):
            return comment[0]
        if not _BLANK.fullmatch(line, end.column) or end.line + 1 == len(self._lines):
            return ""

        # Text that is wrapped over lines can have "#12" at the start of one.
        wrapped = _WRAPPED_NUMBER.match(self._lines[end.line + 1])
        start = event.start_mark
        first_line = self._lines[start.line]
        key_column = len(first_line) - len(first_line.lstrip(" -"))
        if wrapped and wrapped.start(1) >= min(start.column, key_column + 1):
            return " " + wrapped[1]
        return ""

    def _mapping(self, key_path: KeyPath) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self._until_end():
            key = self._value(event, (*key_path, ""))
            if not isinstance(key, Scalar):
                _stop(self._document, _line(event), f"YAML reads this as a key that is a list or a map. {_QUOTE_IT}")
            if key.text in mapping:
                first = self._document.line((*key_path, key.text))
                message = f"{shorten(key.text)} is already set on line {first}. Remove one, or start a new item with -."
                self._document.reject(_line(event), message)
            self._document.lines[(*key_path, key.text)] = _line(event)
            value = self._value(next(self._events), (*key_path, key.text))
            sources = value if isinstance(value, list) else [value]
            if key.text == "<<" and all(isinstance(source, dict) for source in sources):
                for source in sources:
                    merged = source | merged
            else:
                mapping[key.text] = value
        return merged | mapping

    def _until_end(self) -> Iterator[Any]:
        """Yield the first event of each child, until the open list or mapping ends."""
        for event in self._events:
            if isinstance(event, events.CollectionEndEvent):
                return
            yield event


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
