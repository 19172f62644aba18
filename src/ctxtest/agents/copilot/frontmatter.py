"""Frontmatter, read as YAML 1.2. Only the values of top-level keys, and the items of their lists, are kept."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ctxtest.files.tree import Unreadable

_MAX_LENGTH = 128 * 1024
_MAX_DEPTH = 100
_SIMPLE_LINE = r"([A-Za-z][\w-]*): ([A-Za-z][^:#\x00-\x1f\x7f-\x9f]*)"
_NUMBER = (
    r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?|0x[\da-fA-F]++|0o[0-7]++|\.(?:inf|Inf|INF))|\.(?:nan|NaN|NAN)"
)
_WORDS = dict.fromkeys(("true", "True", "TRUE"), True) | dict.fromkeys(("false", "False", "FALSE"), False)


class Frontmatter(NamedTuple):
    header: str
    """It starts on line 2."""
    closing: str
    """What follows the closing `---` on its line."""
    body: str
    body_line: int


class Fields(NamedTuple):
    values: dict[str, object]
    """Any number is 0 and any mapping is empty, since only their type matters."""
    lines: dict[str, int]
    """Where each value starts in the file."""


class InvalidYaml(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


def split_frontmatter(text: str) -> Frontmatter | None:
    opening = re.match(r"---[ \t\r]*+\n", text)
    if not opening or (end := text.find("\n---", opening.end() - 1)) < 0:
        return None
    closing, _, body = text[end + 4 :].partition("\n")
    return Frontmatter(text[opening.end() : end], closing.strip(), body, text.count("\n", 0, end) + 3)


def parse_fields(header: str) -> Fields:
    """Raises InvalidYaml, or Unreadable for what would take too long."""
    if len(header) > _MAX_LENGTH:
        raise Unreadable("more than 128 KiB of frontmatter")
    lines = [re.fullmatch(_SIMPLE_LINE, line) for line in header.split("\n")]
    simple = {line[1]: (number, line[2].rstrip(" ")) for number, line in enumerate(lines, 2) if line}
    if len(simple) < len(lines):
        return _parse_fully(header)
    values = {key: _plain(text) for key, (_, text) in simple.items()}
    return Fields(values, {key: number for key, (number, _) in simple.items()})


def _plain(text: str) -> object:
    if text in ("", "~", "null", "Null", "NULL"):
        return None
    return 0 if re.fullmatch(_NUMBER, text) else _WORDS.get(text, text)


def _parse_fully(header: str) -> Fields:
    from ruamel.yaml.error import YAMLError

    from ctxtest.formats.yaml_events import TooDeep, yaml_events

    try:
        return _build(yaml_events(header.rstrip("\r"), _MAX_DEPTH))
    except TooDeep as error:
        raise Unreadable(f"frontmatter nested more than {_MAX_DEPTH} deep") from error
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise InvalidYaml(mark.line + 2 if mark else 2) from error


def _build(stream: Iterator[Any]) -> Fields:
    from ruamel.yaml import events

    fields, anchors = Fields({}, {}), dict[str, object]()
    stack: list[tuple[bool, list[object]]] = [(False, [])]
    for event in stream:
        if isinstance(event, events.CollectionEndEvent):
            stack.pop()
        if not isinstance(event, events.NodeEvent):
            continue
        line, items = event.start_mark.line + 2, list[object]()
        value: object = {} if isinstance(event, events.MappingStartEvent) else items
        if isinstance(event, events.AliasEvent):
            if event.anchor not in anchors:
                raise InvalidYaml(line)
            value = anchors[event.anchor]
        elif isinstance(event, events.ScalarEvent):
            value = event.value if event.style or event.tag else _plain(event.value)
            line += event.style in ("|", ">")
        anchors[event.anchor] = value
        is_mapping, siblings = stack[-1]
        if len(stack) == 2 and is_mapping and len(siblings) % 2 and isinstance(key := siblings[-1], str):
            if key in fields.values:
                raise InvalidYaml(line)
            fields.values[key], fields.lines[key] = value, line
        siblings.append(value)
        if isinstance(event, events.CollectionStartEvent):
            stack.append((isinstance(event, events.MappingStartEvent), items))
    return fields
