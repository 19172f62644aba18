"""YAML as js-yaml 3 reads it: a repeated key or an unknown tag is an error, and dates and `1:30` are not text."""

import re
from collections.abc import Iterable
from typing import Any

from ctxtest.files.tree import Unreadable

# Far beyond any real frontmatter, and reached within a second.
_MAX_EVENTS = 20_000
_MAX_DEPTH = 200
_WORDS: dict[str, object] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER_OR_DATE = (
    r"[-+]?(?:0b[01_]++|0x[0-9a-fA-F_]++|0[0-7_]++|[1-9][0-9_]*+(?::[0-5]?[0-9])++(?:\.[0-9_]*+)?|\.(?:inf|Inf|INF)"
    r"|(?:0|[1-9][0-9_]*+)(?:\.[0-9_]*+)?(?:[eE][-+]?[0-9]++)?)(?<!_)|\.[0-9_]++(?:[eE][-+]?[0-9]++)?|\.(?:nan|NaN|NAN)"
    r"|\d{4}-\d\d-\d\d|\d{4}-\d\d?-\d\d?(?:[Tt]|[ \t]++)\d\d?:\d\d:\d\d(?:\.\d*+)?(?:[ \t]*+(?:Z|[-+]\d\d?(?::\d\d)?))?"
)
_SIMPLE_LINE = re.compile(r"([A-Za-z][\w-]{0,99}): ++(?:\"([^\"\\]*+)\" *+|([A-Za-z](?:[^:#]|:(?=\S)|(?<! )#)*+))")


class InvalidYaml(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


def parse_yaml(text: str) -> object:
    """Raises InvalidYaml, and Unreadable for what is too large for us."""
    return parse_simple(text) or parse_fully(text)


def parse_simple(text: str) -> dict[str, object] | None:
    """One-line values, which spare most runs the import of a parser. None for anything else."""
    values: dict[str, object] = {}
    for line in filter(None, text.replace("\r\n", "\n").removesuffix("\r").split("\n")):
        found = _SIMPLE_LINE.fullmatch(line) if line.isprintable() else None
        if not found or found[1] in values:
            return None
        values[found[1]] = _plain(found[3].rstrip(" ")) if found[3] else found[2]
    return values or None


def parse_fully(text: str) -> object:
    from ruamel.yaml.error import YAMLError

    from ctxtest.formats.yaml_events import TooDeep, yaml_events

    if len(text) > 50 * _MAX_EVENTS:
        raise Unreadable("its frontmatter is too large")
    try:
        return _build(yaml_events(text, _MAX_DEPTH))
    except TooDeep as error:
        raise Unreadable("its frontmatter nests too deeply") from error
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:  # The last three: bad escapes, `%YAML 1.9`.
        if "\t" in text:  # js-yaml skips a tab wherever it stands, and counts only the spaces before it as indentation.
            return parse_fully(re.sub(r"(?m)^( *+)\t[ \t]*+", r"\1", text).replace("\t", " "))
        mark = getattr(error, "problem_mark", None)
        raise InvalidYaml(min(mark.line, text.rstrip().count("\n")) + 1 if mark else 1) from error


def _plain(written: str) -> object:
    """Only the type of a number matters here."""
    if written in _WORDS:
        return _WORDS[written]
    return 0.0 if written[0] in "+-.0123456789" and re.fullmatch(_NUMBER_OR_DATE, written) else written


def _build(stream: Iterable[Any]) -> object:
    """Without recursion, and without copying what an alias names."""
    from ruamel.yaml import events

    anchors: dict[str, object] = {}
    stack: list[tuple[str | None, list[tuple[object, int]]]] = [(None, [])]
    for count, event in enumerate(stream):
        line, tag = event.start_mark.line + 1, getattr(event, "tag", None)
        if count > _MAX_EVENTS or len(stack) > _MAX_DEPTH:
            raise Unreadable("its frontmatter is too large")
        if tag not in (None, "!") and not str(tag).startswith("tag:yaml.org,2002:"):
            raise InvalidYaml(line)
        value: object
        if isinstance(event, events.CollectionStartEvent):
            stack.append((event.anchor, []))
            continue
        if isinstance(event, events.CollectionEndEvent):
            anchor, items = stack.pop()
            value = _mapping(items) if isinstance(event, events.MappingEndEvent) else [item for item, _ in items]
        elif isinstance(event, events.AliasEvent):
            if event.anchor not in anchors:
                raise InvalidYaml(line)
            anchor, value = None, anchors[event.anchor]
        elif isinstance(event, events.ScalarEvent):
            is_text = event.style or str(tag).endswith(":str")
            anchor, value = event.anchor, event.value if is_text else _plain(event.value)
        else:
            continue
        if anchor:
            anchors[anchor] = value
        stack[-1][1].append((value, line))
    documents = stack[0][1]
    if len(documents) > 1:
        raise InvalidYaml(documents[1][1])
    return documents[0][0] if documents else None


def _mapping(items: list[tuple[object, int]]) -> dict[str, object]:
    pairs: dict[str, object] = {}
    for (key, line), (value, _) in zip(items[::2], items[1::2], strict=True):
        if isinstance(key, str):
            if key in pairs:
                raise InvalidYaml(line)
            pairs[key] = value
    inherited = pairs.pop("<<", None)
    return inherited | pairs if isinstance(inherited, dict) else pairs
