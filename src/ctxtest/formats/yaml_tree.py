"""YAML as it is written: a tree in which scalars keep their spelling and keys may repeat."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from ctxtest.files.tree import Unreadable

# Far beyond any real frontmatter, and reached within a second.
MAX_CHARACTERS = 256 * 1024
MAX_EVENTS = 20_000
MAX_DEPTH = 200


class Scalar(NamedTuple):
    text: str
    line: int
    """Where the text starts, counted from 1."""
    is_plain: bool = True
    """It is neither quoted nor a block, so it may stand for a number, a flag or null."""
    tag: str | None = None


class Items(NamedTuple):
    items: list["YamlNode"]
    line: int
    tag: str | None = None


class Pairs(NamedTuple):
    pairs: list[tuple["YamlNode", "YamlNode"]]
    line: int
    tag: str | None = None


YamlNode: TypeAlias = Scalar | Items | Pairs
"""An alias is the very node that it names, so aliases cannot multiply a tree."""


class InvalidYaml(Exception):
    """The agent's own parser rejects the text. The message is a clause that says why."""

    def __init__(self, line: int, fault: str = "it is not valid YAML") -> None:
        super().__init__(fault)
        self.line = line


class YamlSyntax(NamedTuple):
    """Where an agent's parser accepts other text than ruamel.yaml does."""

    prepare: Callable[[str], str] | None = None
    """Returns text that ruamel.yaml reads as the agent reads the original, with the same lines. It is for tabs."""
    check_events: Callable[[Sequence[Any], str], None] | None = None
    """Given ruamel.yaml's events and the original text, raises InvalidYaml for what only the agent rejects."""
    allows_control_characters: bool = False


def parse_tree(text: str, syntax: YamlSyntax) -> YamlNode:
    """Return the tree of one document. Raises InvalidYaml, or Unreadable for text that is past our own limits."""
    return parse_simple_tree(text) or parse_full_tree(text, syntax)


def parse_full_tree(text: str, syntax: YamlSyntax) -> YamlNode:
    """Return what `parse_tree` does, always by way of ruamel.yaml."""
    if len(text) > MAX_CHARACTERS:
        raise Unreadable(f"it has more than {MAX_CHARACTERS // 1024} KiB of YAML")
    prepared = syntax.prepare(text) if syntax.prepare else text
    events = _events(prepared, syntax)
    if syntax.check_events:
        syntax.check_events(events, text)
    return _build(events)


def _events(text: str, syntax: YamlSyntax) -> list[Any]:
    from ruamel.yaml.error import YAMLError

    from ctxtest.formats.yaml_events import TooDeep, yaml_events

    events = []
    try:
        for event in yaml_events(text, MAX_DEPTH, control_characters=syntax.allows_control_characters):
            events.append(event)
            if len(events) > MAX_EVENTS:
                raise Unreadable(f"its YAML has more than {MAX_EVENTS:,} parts")
    except TooDeep as error:
        raise _too_deep() from error
    except (YAMLError, ValueError, OverflowError, AssertionError) as error:  # The last three: bad escapes, `%YAML 1.9`.
        mark = getattr(error, "problem_mark", None)
        last_line = text.rstrip().count("\n") + 1
        raise InvalidYaml(min(mark.line + 1, last_line) if mark else 1) from error
    return events


def _too_deep() -> Unreadable:
    return Unreadable(f"its YAML nests more than {MAX_DEPTH} levels deep")


def _build(stream: Sequence[Any]) -> YamlNode:
    from ruamel.yaml import events

    anchors: dict[str, YamlNode] = {}
    documents: list[YamlNode] = []
    # The event that opened each unfinished list or mapping, with its children so far.
    stack: list[tuple[Any, list[YamlNode]]] = [(None, documents)]
    for event in stream:
        node: YamlNode
        if isinstance(event, events.CollectionStartEvent):
            stack.append((event, []))
            if len(stack) > MAX_DEPTH:
                raise _too_deep()
            continue
        if isinstance(event, events.CollectionEndEvent):
            start, children = stack.pop()
            anchor, line = start.anchor, start.start_mark.line + 1
            if isinstance(event, events.MappingEndEvent):
                node = Pairs(list(zip(children[::2], children[1::2], strict=True)), line, start.tag)
            else:
                node = Items(children, line, start.tag)
        elif isinstance(event, events.AliasEvent):
            if event.anchor not in anchors:
                raise InvalidYaml(event.start_mark.line + 1, "a value starts with *, which YAML takes for an alias")
            anchor, node = None, anchors[event.anchor]
        elif isinstance(event, events.ScalarEvent):
            anchor, node = event.anchor, _scalar(event)
        else:
            continue
        if anchor:
            anchors[anchor] = node
        stack[-1][1].append(node)
    if len(documents) > 1:
        raise InvalidYaml(documents[1].line, "it holds several YAML documents")
    return documents[0] if documents else _NOTHING


_NOTHING = Scalar("", 0)
"""A value that is left out. It is on no line."""


def _scalar(event: Any) -> Scalar:
    if not (event.value or event.style or event.tag):
        return _NOTHING
    line = event.start_mark.line + 1
    if event.style in ("|", ">"):
        line += 1
    return Scalar(event.value, line, not event.style, event.tag)


# The rest is a shortcut for the plain YAML that nearly all frontmatter is, since importing and running ruamel.yaml
# costs more than all else in a small check. It declines whatever it is not sure of, or that two agents could read
# differently. A property test holds it equal to the full parser.

_ENTRY = re.compile(r"([A-Za-z][A-Za-z0-9_-]{0,99}):(?: ++(.*))?")
_INDICATORS = "-?:,[]{}#&*!|>%@` "
_MAX_SIMPLE_DEPTH = 4


class _Line(NamedTuple):
    number: int
    indent: int
    text: str
    """Without the indentation."""
    has_line_end: bool


class _NotSimple(Exception):
    pass


def parse_simple_tree(text: str) -> Pairs | None:
    """Return the tree of a mapping of one-line values, flat lists and even blocks, or None for any other text."""
    rows = text.replace("\r\n", "\n").split("\n")
    lines = []
    for number, row in enumerate(rows, 1):
        if not row.isprintable() or row.isspace():
            return None
        if row:
            content = row.lstrip(" ")
            lines.append(_Line(number, len(row) - len(content), content, number < len(rows)))
    try:
        return _simple_mapping(lines, 0) if lines else None
    except _NotSimple:
        return None


def _simple_mapping(lines: list[_Line], depth: int) -> Pairs:
    indent = lines[0].indent
    if depth > _MAX_SIMPLE_DEPTH or lines[0].text.startswith("- ") or any(line.indent < indent for line in lines):
        raise _NotSimple
    starts = [index for index, line in enumerate(lines) if line.indent == indent and not line.text.startswith("- ")]
    pairs: list[tuple[YamlNode, YamlNode]] = []
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        entry = _ENTRY.fullmatch(lines[start].text)
        if entry is None:
            raise _NotSimple
        value = _simple_value(entry[2] or "", lines[start], lines[start + 1 : end], depth)
        pairs.append((Scalar(entry[1], lines[start].number), value))
    return Pairs(pairs, lines[0].number)


def _simple_value(written: str, key_line: _Line, below: list[_Line], depth: int) -> YamlNode:
    if not below:
        return _simple_scalar(written, key_line.number) if written else _NOTHING
    is_even = all(line.indent == below[0].indent for line in below)
    if written in ("|", ">", "|-", ">-") and is_even:
        return _simple_block(written, key_line, below)
    if written:
        raise _NotSimple
    if is_even and all(line.text.startswith("- ") for line in below):
        return Items([_simple_scalar(line.text[2:], line.number) for line in below], below[0].number)
    return _simple_mapping(below, depth + 1)


def _simple_block(header: str, key_line: _Line, below: list[_Line]) -> Scalar:
    has_blank_lines = below[-1].number - key_line.number > len(below)
    if has_blank_lines or below[0].indent <= key_line.indent:
        raise _NotSimple
    separator = "\n" if header.startswith("|") else " "
    text = separator.join(line.text for line in below)
    if below[-1].has_line_end and not header.endswith("-"):
        text += "\n"
    return Scalar(text, below[0].number, is_plain=False)


def _simple_scalar(written: str, number: int) -> Scalar:
    written = written.rstrip(" ")
    if written.startswith(("'", '"')):
        is_closed_at_end = written.find(written[0], 1) == len(written) - 1
        if not is_closed_at_end or "\\" in written:
            raise _NotSimple
        return Scalar(written[1:-1], number, is_plain=False)
    if not written or written[0] in _INDICATORS or ": " in written or " #" in written or written.endswith(":"):
        raise _NotSimple
    return Scalar(written, number)
