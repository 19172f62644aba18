"""YAML 1.2 values as Claude Code's parser gives them: the last of repeated keys, dates as text, tags dropped."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

# Far beyond any real frontmatter, and reached within a second.
_MAX_EVENTS = 20_000
_MAX_DEPTH = 200

_WORDS: dict[str, object] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_DECIMAL = r"[-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]++)?"
_SIMPLE_LINE = re.compile(r"(?:([A-Za-z][\w-]{0,99}):|( *+)-)(?: ++(.*))?")


class InvalidYaml(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


def parse_yaml(text: str) -> object:
    """Raises InvalidYaml."""
    simple = parse_simple(text)
    return parse_fully(text) if simple is None else simple


def parse_simple(text: str) -> dict[str, object] | None:
    """One-line values and flat lists, which spare most runs the import of a parser. None for anything else."""
    values: dict[str, object] = {}
    open_key, indent = None, None
    items: list[object] = []
    for line in filter(None, text.replace("\r\n", "\n").split("\n")):
        found = _SIMPLE_LINE.fullmatch(line) if line.isprintable() else None
        written = (found[3] or "").rstrip(" ") if found else ""
        if not found or not _is_simple(written):
            return None
        value = written[1:-1] if written.startswith(("'", '"')) else _plain(written)
        if found[1]:
            if found[1] in _WORDS:
                return None
            values[found[1]] = value
            open_key, indent, items = None if written else found[1], None, []
        elif open_key and indent in (None, found[2]):
            values[open_key], indent = items, found[2]
            items.append(value)
        else:
            return None
    return values or None


def parse_fully(text: str) -> object:
    """Raises InvalidYaml."""
    from ruamel.yaml.error import YAMLError

    from ctxtest.formats.yaml_events import yaml_events

    tabbed = {number for number, line in enumerate(text.split("\n")) if line.lstrip(" ").startswith("\t")}
    try:
        text = _space_inner_tabs(text).replace("\0", " ")  # ruamel.yaml takes a NUL for the end.
        return _build(_well_indented(yaml_events(text, _MAX_DEPTH, control_characters=True), text, tabbed))
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:  # The last three: bad escapes, `%YAML 1.9`.
        mark = getattr(error, "problem_mark", None)
        raise InvalidYaml(min(mark.line, text.rstrip().count("\n")) + 1 if mark else 1) from error


def _is_simple(written: str) -> bool:
    if written.startswith(("'", '"')):
        return written.find(written[0], 1) == len(written) - 1 and "\\" not in written
    is_open_ended = ": " in written or " #" in written or written.endswith(":")
    return not written or (written[0] not in "-?:,[]{}#&*!|>%@`" and not is_open_ended)


def _plain(written: str) -> object:
    if written in _WORDS:
        return _WORDS[written]
    if written[0] not in "+-.0123456789":
        return written
    if re.fullmatch(r"0x[0-9a-fA-F]{1,200}|0o[0-7]{1,200}", written):
        return float(int(written, 0))
    return float(written) if re.fullmatch(_DECIMAL, written) else written


def _space_inner_tabs(text: str) -> str:
    """YAML allows a tab wherever it is not indentation. ruamel.yaml does not."""
    if "\t" not in text:
        return text
    return "\n".join(line[:1] + line[1:].replace("\t", " ") if line.strip() else "" for line in text.split("\n"))


def _well_indented(stream: Iterable[Any], text: str, tabbed: set[int]) -> Iterator[Any]:
    """A quoted or bracketed value must go on further right than its key, and no tab may indent a block."""
    from ruamel.yaml import events

    blocks: list[tuple[int, bool]] = [(-1, False)]
    for event in stream:
        column, in_brackets = blocks[-1]
        if isinstance(event, events.CollectionStartEvent):
            if not (in_brackets or event.flow_style) and event.start_mark.line in tabbed:
                raise InvalidYaml(event.start_mark.line + 1)
            blocks.append((column, True) if in_brackets or event.flow_style else (event.start_mark.column, False))
        elif isinstance(event, events.CollectionEndEvent):
            blocks.pop()
        elif isinstance(event, events.ScalarEvent) and (in_brackets or event.style in ("'", '"')):
            later_lines = text[event.start_mark.index : event.end_mark.index].split("\n")[1:]
            starts = [len(line) - len(line.lstrip(" ")) for line in later_lines if line.strip()]
            if any(start <= column for start in starts) or (in_brackets and event.start_mark.column <= column):
                raise InvalidYaml(event.end_mark.line + 1)
        yield event


def _build(stream: Iterable[Any]) -> object:
    """Without recursion, and without copying what an alias names."""
    from ruamel.yaml import events

    anchors: dict[str, object] = {}
    open_items: list[tuple[str | None, list[object]]] = [(None, [])]
    for count, event in enumerate(stream):
        is_unknown_alias = isinstance(event, events.AliasEvent) and event.anchor not in anchors
        if count > _MAX_EVENTS or len(open_items) > _MAX_DEPTH or is_unknown_alias:
            raise InvalidYaml(event.start_mark.line + 1)
        value: object
        if isinstance(event, events.CollectionStartEvent):
            open_items.append((event.anchor, []))
            continue
        if isinstance(event, events.CollectionEndEvent):
            anchor, items = open_items.pop()
            value = _mapping(items) if isinstance(event, events.MappingEndEvent) else items
        elif isinstance(event, events.AliasEvent):
            anchor, value = None, anchors[event.anchor]
        elif isinstance(event, events.ScalarEvent):
            is_text = event.style or str(event.tag).endswith(":str")
            anchor, value = event.anchor, event.value if is_text else _plain(event.value)
        else:
            continue
        if anchor:
            anchors[anchor] = value
        open_items[-1][1].append(value)
    documents = open_items[0][1]
    return documents[0] if len(documents) == 1 else documents or None


def _mapping(items: list[object]) -> dict[str, object]:
    pairs = {key: value for key, value in zip(items[::2], items[1::2], strict=True) if isinstance(key, str)}
    merged = pairs.pop("<<", None)
    for each in merged if isinstance(merged, list) else [merged]:
        if isinstance(each, dict):
            pairs = each | pairs
    return pairs
