"""Changes one key of a JSON text, and leaves its comments, order, indentation and line ends as they are.

Each function raises ValueError if the text does not have the shape that the change needs.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import tree_sitter_json
from tree_sitter import Language, Node, Parser

from ctxtest.formats.json_file import blank_comments, blank_trailing_commas

Keys = tuple[str, ...]


class _Span(NamedTuple):
    """A part of the text."""

    start: int
    end: int


def with_value(text: str, keys: Keys, value: Any) -> str:
    """Return the text with `value` under `keys`."""
    return _with_written(text, keys, json.dumps(value, ensure_ascii=False))


def with_items(text: str, keys: Keys, items: Sequence[str]) -> str:
    """Return the text with a list under `keys` that has all of `items`. A list that is there keeps its own."""
    text = _or_empty_object(text)
    for item in items:
        document = _Document(text)
        listed = document.value(keys)
        if listed is None or listed.type != "array":
            return with_value(text, keys, list(items))
        if document.item(listed, item) is None:
            text = document.with_member(listed, json.dumps(item, ensure_ascii=False))
    return text


def with_item_replaced(text: str, keys: Keys, old: str, new: str) -> str:
    """Return the text with `new` in place of `old` in the list under `keys`."""
    document = _Document(text)
    listed = document.value(keys)
    item = document.item(listed, old) if listed else None
    if item is None:
        raise ValueError(f"{'.'.join(keys)} has no such entry")
    return _spliced(text, _span(item), json.dumps(new, ensure_ascii=False))


def with_key_moved(text: str, old: Keys, new: Keys) -> str:
    """Return the text with the value of `old`, as it is written, under `new`."""
    document = _Document(text)
    pair = document.existing_pair(old)
    if document.value(new):
        raise ValueError(f"{'.'.join(new)} is set already")
    key, value = pair.named_children
    if old[:-1] == new[:-1]:
        return _spliced(text, _span(key), json.dumps(new[-1]))
    written = document.written(value).replace("\r\n", "\n").replace(f"\n{document.indent_at(pair)}", "\n")
    return without_key(_with_written(text, new, written), old)


def without_key(text: str, keys: Keys) -> str:
    """Return the text without the pair under `keys`. The comments around it stay."""
    pair = _Document(text).existing_pair(keys)
    comma = re.compile(r"\s*,").match(blank_comments(text), pair.end_byte)
    if comma:
        return _cut(_spliced(text, _Span(comma.end() - 1, comma.end()), ""), _span(pair))
    text = _cut(text, _span(pair))
    before = pair.prev_sibling
    return _spliced(text, _span(before), "") if before and before.type == "," else text


def _or_empty_object(text: str) -> str:
    return text if text.strip() else "{}\n"


def _with_written(text: str, keys: Keys, written: str) -> str:
    """Return the text with the JSON `written` under `keys`, and with the objects on the way there."""
    text = _or_empty_object(text)
    document = _Document(text)
    depth = next(depth for depth in range(len(keys), -1, -1) if document.value(keys[:depth]))
    holder = document.value(keys[:depth])
    assert holder
    if depth == len(keys):
        return _spliced(text, _span(holder), written)
    if holder.type != "object":
        raise ValueError(f"{'.'.join(keys[:depth]) or 'it'} is not an object")
    member = f"{json.dumps(keys[-1])}: {written}"
    for key in reversed(keys[depth:-1]):
        if document.is_on_one_line(holder):
            member = f"{json.dumps(key)}: {{{member}}}"
        else:
            member = f"{json.dumps(key)}: {{" + f"\n{member}".replace("\n", f"\n{document.step}") + "\n}"
    return document.with_member(holder, member)


class _Document:
    """A text with its syntax tree."""

    def __init__(self, text: str) -> None:
        self._text = text
        # The grammar has no trailing commas. With one byte a character, its offsets are those of the text.
        plain = blank_trailing_commas(blank_comments(text)).encode("ascii", errors="replace")
        top = Parser(Language(tree_sitter_json.language())).parse(plain).root_node
        if top.has_error or len(top.named_children) != 1:
            raise ValueError("it is not valid JSON")
        self._top = top.named_children[0]
        self._line_end = "\r\n" if "\r\n" in text else "\n"
        indented = re.search(r'\n([ \t]+)"', text)
        self.step = indented[1] if indented else "  "
        """One level of indentation."""

    def written(self, node: Node) -> str:
        return self._text[node.start_byte : node.end_byte]

    def _is_string(self, node: Node, value: str) -> bool:
        return node.type == "string" and json.loads(self.written(node)) == value

    def _pair(self, keys: Keys) -> Node | None:
        holder = self.value(keys[:-1])
        pairs = holder.named_children if holder and holder.type == "object" else []
        # Of two equal keys the later one counts.
        return next((pair for pair in reversed(pairs) if self._is_string(pair.named_children[0], keys[-1])), None)

    def existing_pair(self, keys: Keys) -> Node:
        pair = self._pair(keys)
        if pair is None:
            raise ValueError(f"{'.'.join(keys)} is not written there")
        return pair

    def value(self, keys: Keys) -> Node | None:
        if not keys:
            return self._top
        pair = self._pair(keys)
        return pair.named_children[1] if pair else None

    def item(self, listed: Node, value: str) -> Node | None:
        return next((item for item in listed.named_children if self._is_string(item, value)), None)

    def indent_at(self, node: Node) -> str:
        line = self._text[self._text.rfind("\n", 0, node.start_byte) + 1 : node.start_byte]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def is_on_one_line(self, holder: Node) -> bool:
        """Return whether a new member belongs on the line of the others. An empty file gets the usual layout."""
        is_empty_file = holder == self._top and not holder.named_children
        return "\n" not in self.written(holder) and not is_empty_file

    def with_member(self, holder: Node, member: str) -> str:
        """Return the text with `member` as the last of an object or a list."""
        text = self._text
        last = holder.named_children[-1] if holder.named_children else None
        if self.is_on_one_line(holder):
            offset = last.end_byte if last else holder.start_byte + 1
            added = f", {member}" if last else member
            return _spliced(text, _Span(offset, offset), added.replace("\n", self._line_end))

        closing = holder.end_byte - 1
        has_comma = last is not None and "," in blank_comments(text[last.end_byte : closing])
        indent = self.indent_at(last) if last else self.indent_at(holder) + self.step
        added = f"\n{member}".replace("\n", f"\n{indent}")
        if has_comma:
            added += ","
        if "\n" not in self.written(holder):
            added += "\n"
        after_comments = len(text[:closing].rstrip())
        text = _spliced(text, _Span(after_comments, after_comments), added.replace("\n", self._line_end))
        if last and not has_comma:
            text = _spliced(text, _Span(last.end_byte, last.end_byte), ",")
        return text


def _span(node: Node) -> _Span:
    return _Span(node.start_byte, node.end_byte)


def _spliced(text: str, span: _Span, new: str) -> str:
    return text[: span.start] + new + text[span.end :]


def _cut(text: str, span: _Span) -> str:
    """Return the text without a span and the spaces beside it, and without its line if nothing else is on that."""
    before, after = text[: span.start], text[span.end :].lstrip(" \t")
    if before.rstrip(" \t").endswith("\n") and after.startswith(("\n", "\r\n")):
        return before.rstrip(" \t") + after.partition("\n")[2]
    if after.startswith(("}", "\n", "\r\n")):
        return before.rstrip(" \t") + after
    return before + after
