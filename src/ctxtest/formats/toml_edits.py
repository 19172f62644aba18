"""Changes one key of a TOML text, and leaves its comments, order and line ends as they are.

Each function raises ValueError if the text does not have the shape that the change needs.
"""

import re
from collections.abc import Sequence
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array, Item

from ctxtest.formats.value_types import value_at

Keys = tuple[str, ...]


def with_value(text: str, keys: Keys, value: Any) -> str:
    """Return the text with `value` under `keys`."""
    if len(keys) == 1 and _starts_with_a_table(text) and keys[0] not in _parse(text):
        # tomlkit would put the key between the table and the comment above it.
        directive = text[: text.index("\n") + 1] if text.startswith("#:") else ""
        added = with_value("", keys, value) + "\n"
        return directive + _with_line_ends_of(text, added) + text.removeprefix(directive)
    document = _parse(text)
    _table_for(document, keys)[keys[-1]] = value
    return _with_line_ends_of(text, document.as_string())


def with_items(text: str, keys: Keys, items: Sequence[str]) -> str:
    """Return the text with a list under `keys` that has all of `items`. A list that is there keeps its own."""
    document = _parse(text)
    listed = value_at(document, *keys)
    if not isinstance(listed, Array):
        return with_value(text, keys, list(items))
    listed.extend([item for item in items if item not in listed])
    return _with_line_ends_of(text, document.as_string())


def with_key_moved(text: str, old: Keys, new: Keys) -> str:
    """Return the text with the value of `old`, and the comment on its line, under `new`."""
    document = _parse(text)
    if value_at(document, *old) is None or value_at(document, *new) is not None:
        raise ValueError(f"{'.'.join(old)} is not written there, or {'.'.join(new)} is set already")
    if old[:-1] == new[:-1]:
        return _with_key_renamed(text, old, new)
    table = _table_for(document, old)
    item = table.item(old[-1]) if hasattr(table, "item") else table[old[-1]]
    if isinstance(item, dict) or not isinstance(item, Item):
        raise ValueError(f"{'.'.join(old)} is no plain value")
    item.trivia.indent = ""
    del table[old[-1]]
    return with_value(_with_line_ends_of(text, document.as_string()), new, item)


def _with_key_renamed(text: str, old: Keys, new: Keys) -> str:
    """Return the text with a key renamed where it stands, which tomlkit has no call for."""
    for match in re.finditer(rf"(?<![\w-]){re.escape(old[-1])}(?=[\"']?[ \t]*[=\]])", text):
        renamed = text[: match.start()] + new[-1] + text[match.end() :]
        if value_at(_parse(renamed), *old) is None:  # The other matches are in comments, strings or other tables.
            return renamed
    raise ValueError(f"{'.'.join(old)} is written in several places")


def _starts_with_a_table(text: str) -> bool:
    lines = (line.strip() for line in text.split("\n"))
    return next((line for line in lines if line and not line.startswith("#")), "").startswith("[")


def _table_for(document: Any, keys: Keys) -> Any:
    """Return the table that holds the last of `keys`, which is added if it is missing."""
    table = document
    for key in keys[:-1]:
        if key not in table:
            table[key] = tomlkit.table()
        table = table[key]
        if not isinstance(table, dict):
            raise ValueError(f"{key} is not a table")
    return table


def _uses_crlf(text: str) -> bool:
    return "\r\n" in text and text.count("\r\n") == text.count("\n")


def _parse(text: str) -> tomlkit.TOMLDocument:
    # tomlkit ends the lines that it adds with LF, whatever the others end with.
    try:
        return tomlkit.parse(text.replace("\r\n", "\n") if _uses_crlf(text) else text)
    except TOMLKitError as error:
        raise ValueError("it is not valid TOML") from error


def _with_line_ends_of(original: str, edited: str) -> str:
    return edited.replace("\n", "\r\n") if _uses_crlf(original) else edited
