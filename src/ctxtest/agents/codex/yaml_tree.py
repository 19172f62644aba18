"""YAML as Codex's typed reader sees it: scalars keep their spelling, and keys may repeat."""

import re
from typing import Any, NamedTuple, TypeAlias

from ctxtest.agents.codex.text import one_line
from ctxtest.files.tree import Unreadable

_MAX_PARSED_LENGTH = 128 * 1024
_MAX_DEPTH = 200
_TOO_DEEP = f"YAML nested more than {_MAX_DEPTH} deep"
_PLAIN_TAGS = (None, "tag:yaml.org,2002:null", "tag:yaml.org,2002:bool")


class Scalar(NamedTuple):
    text: str
    """On one line, which is how Codex uses every value."""
    is_plain: bool
    line: int
    """Counted from 0."""


class Pairs(NamedTuple):
    items: list["Value"]
    """Keys and values in turn."""


Value: TypeAlias = "Scalar | Pairs | list[Value]"
NOTHING = Scalar("", True, 0)


class Invalid(Exception):
    def __init__(self, fault: str, line: int | None = None) -> None:
        super().__init__(fault)
        self.line = line


def is_null(value: Value) -> bool:
    return isinstance(value, Scalar) and value.is_plain and value.text in ("", "~", "null", "Null", "NULL")


def is_empty(value: Value) -> bool:
    return isinstance(value, Scalar) and value.is_plain and not value.text


def fields(value: Value, label: str, *known: str) -> dict[str, Value]:
    """The known keys of a mapping. Only they must not repeat."""
    if is_empty(value):
        return {}
    if not isinstance(value, Pairs):
        raise Invalid(f"{label} is not a mapping", value.line if isinstance(value, Scalar) else None)
    found: dict[str, Value] = {}
    for key, item in zip(value.items[::2], value.items[1::2], strict=False):
        if not isinstance(key, Scalar):
            raise Invalid(f"{label} has a key that is not text")
        if key.text in found:
            raise Invalid(f"{key.text} is written twice", key.line)
        if key.text in known:
            found[key.text] = item
    return found


def text_field(found: dict[str, Value], key: str) -> Scalar:
    value = found.get(key, NOTHING)
    if not isinstance(value, Scalar):
        raise Invalid(f"{key} is a list or a mapping, not text")
    return NOTHING if is_null(value) else value


def parse_fully(text: str) -> Value:
    """Raises Invalid, or Unreadable for what would take too long. An alias shares its target, so none can explode."""
    if len(text) > _MAX_PARSED_LENGTH:
        raise Unreadable("more than 128 KiB of YAML")
    from ruamel.yaml.error import YAMLError

    from ctxtest.formats.yaml_events import TooDeep, yaml_events

    # libyaml takes a tab for a space anywhere after the indentation, and ruamel does not.
    spaced = re.sub(r"(?m)^( (?=[ \t]*+$)|[ \t]*+)(.*)", lambda line: line[1] + line[2].replace("\t", " "), text)
    try:
        return _build(yaml_events(spaced, _MAX_DEPTH))
    except TooDeep as error:
        raise Unreadable(_TOO_DEEP) from error
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise Invalid("it is not valid YAML", mark.line if mark else None) from error


def _build(stream: Any) -> Value:
    from ruamel.yaml import events

    documents: list[Value] = []
    stack = [documents]
    anchors: dict[str, Value] = {}
    for event in stream:
        if isinstance(event, events.CollectionEndEvent):
            closed = stack.pop()
            if isinstance(event, events.MappingEndEvent) and any(key is NOTHING for key in closed[::2]):
                raise Invalid("a colon has no key before it", event.start_mark.line)
        elif isinstance(event, events.AliasEvent):
            if event.anchor not in anchors:
                raise Invalid("a value starts with *, which YAML takes for an alias", event.start_mark.line)
            stack[-1].append(anchors[event.anchor])
        elif isinstance(event, events.NodeEvent):
            items: list[Value] = []
            value: Value = Pairs(items) if isinstance(event, events.MappingStartEvent) else items
            if isinstance(event, events.ScalarEvent):
                value = _scalar(event)
            stack[-1].append(value)
            _check_properties(event)
            if event.anchor:
                anchors[event.anchor] = value
            if not isinstance(value, Scalar):
                stack.append(items)
            if len(stack) > _MAX_DEPTH:
                raise Unreadable(_TOO_DEEP)
    if len(documents) > 1:
        raise Invalid("it holds several YAML documents")
    return documents[0] if documents else NOTHING


def _check_properties(event: Any) -> None:
    """libyaml allows fewer characters in anchors and tags than ruamel does."""
    if event.anchor and not re.fullmatch(r"[\w-]+", event.anchor, re.ASCII):
        raise Invalid("a value starts with &, which YAML takes for an anchor", event.start_mark.line)
    if event.tag and event.tag.startswith("!") and any(mark in event.tag for mark in ",[]"):
        raise Invalid("a value starts with !, which YAML takes for a tag", event.start_mark.line)


def _scalar(event: Any) -> Scalar:
    if not event.style and not event.value:
        return NOTHING
    return Scalar(
        one_line(event.value),
        not event.style and event.tag in _PLAIN_TAGS,
        event.start_mark.line + (event.style in ("|", ">")),
    )
