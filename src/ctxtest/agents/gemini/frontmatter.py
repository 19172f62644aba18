"""A skill's name and description: from YAML where that gives two strings, and otherwise line by line."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import Any

from ctxtest.agents.gemini.parts import BLANKS

KEYS = ("name", "description")
_MOST_EVENTS = 20_000
_MOST_LEVELS = 100
_MOST_CHARACTERS = 256 * 1024
_PLAIN_LINE = re.compile(r"[a-z][\w-]*+: [A-Za-z](?:[^#]*+)")
_NOT_TEXT = (
    r"|~|null|Null|NULL|true|True|TRUE|false|False|FALSE|[-+]?0[xob][0-9a-fA-F_]++|\d{4}-\d\d-\d\d"
    r"|[-+]?(?:\d[\d_]*+\.?[\d_]*+|\.\d++)(?:[eE][-+]?\d++)?"
)


def read_fields(text: str) -> dict[str, str]:
    lines = text.replace("\r\n", "\n").split("\n")
    # For plain one-line values both readers agree, which spares most runs the import of a parser.
    if len(text) < _MOST_CHARACTERS and not all(map(_PLAIN_LINE.fullmatch, lines)):
        fields = _from_yaml(text)
        if all(key in fields for key in KEYS):
            return fields
    return _from_lines(lines)


def _from_yaml(text: str) -> dict[str, str]:
    from ruamel.yaml.error import YAMLError

    from ctxtest.formats.yaml_events import yaml_events

    try:
        return _top_level_strings(islice(yaml_events(text + "\n", _MOST_LEVELS), _MOST_EVENTS))
    except (YAMLError, ValueError, OverflowError, AssertionError):  # The last three: bad escapes, `%YAML 1.9`.
        return {}


def _top_level_strings(stream: Iterable[Any]) -> dict[str, str]:
    """Empty where Gemini CLI's parser fails, as it does for a repeated key."""
    from ruamel.yaml import events

    anchors: dict[str, str | None] = {}
    levels: list[list[str | None]] = [[]]
    items: list[str | None] = []
    for event in stream:
        if isinstance(event, events.CollectionStartEvent):
            anchors[event.anchor] = None
            levels[-1].append(None)
            levels.append([])
        elif isinstance(event, events.CollectionEndEvent):
            closed = levels.pop()
            items = closed if isinstance(event, events.MappingEndEvent) else []
            keys = [key for key in items[::2] if key is not None]
            if len(set(keys)) < len(keys):
                return {}
        elif isinstance(event, events.AliasEvent):
            if event.anchor not in anchors:
                return {}
            levels[-1].append(anchors[event.anchor])
        elif isinstance(event, events.ScalarEvent):
            if event.tag and not str(event.tag).startswith("tag:yaml.org"):
                return {}
            is_text = event.style or str(event.tag).endswith(":str") or not re.fullmatch(_NOT_TEXT, event.value)
            anchors[event.anchor] = event.value if is_text else None
            levels[-1].append(anchors[event.anchor])
    pairs = zip(items[::2], items[1::2], strict=False) if len(levels[0]) == 1 else ()
    return {key: value for key, value in pairs if key and value is not None}


def _from_lines(lines: list[str]) -> dict[str, str]:
    """Any indentation and case will do, and the last of a repeated key wins."""
    fields: dict[str, list[str]] = {}
    open_indent: int | None = None
    for line in lines:
        bare = line.lstrip(" \t")
        indent, keyed = len(line) - len(bare), re.match(r"([A-Za-z0-9_-]++)[ \t]*+:", bare)
        if keyed and (key := keyed[1].lower()) in KEYS:
            value = bare[keyed.end() :].strip(BLANKS)
            open_indent = indent if key == "description" else None
            fields[key] = [] if key == "description" and re.fullmatch(r"[>|][-+]?", value) else [value]
        elif open_indent is None or not bare or bare.startswith("#") or (keyed and indent <= open_indent):
            open_indent = None
        else:
            fields["description"].append(bare.strip(BLANKS))
    return {key: _unquoted(" ".join(filter(None, parts))) for key, parts in fields.items()}


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'" else value
