"""Changes one key of a TOML text, and leaves its comments, order and line ends as they are."""

from collections.abc import Callable
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

Keys = tuple[str, ...]


def with_value(text: str, keys: Keys, value: Any) -> str:
    """Return the text with `value` under `keys`. Raises ValueError."""
    if len(keys) == 1 and _starts_with_a_table(text):
        # tomlkit would put the key between the table and the comment above it.
        directive = text[: text.index("\n") + 1] if text.startswith("#:") else ""
        added = tomlkit.dumps({keys[0]: value}) + "\n"
        return directive + added.replace("\n", "\r\n" if "\r\n" in text else "\n") + text.removeprefix(directive)

    def change(document: Any) -> None:
        _table_for(document, keys)[keys[-1]] = value

    return _edited(text, change)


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


def _edited(text: str, change: Callable[[Any], None]) -> str:
    # tomlkit ends the lines that it adds with LF, whatever the others end with.
    uses_crlf = "\r\n" in text and text.count("\r\n") == text.count("\n")
    try:
        document = tomlkit.parse(text.replace("\r\n", "\n") if uses_crlf else text)
        change(document)
    except TOMLKitError as error:
        raise ValueError("it is not valid TOML") from error
    edited = tomlkit.dumps(document)
    return edited.replace("\n", "\r\n") if uses_crlf else edited
