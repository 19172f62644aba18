"""Reads values that may be invalid. The schema has already rejected those of the wrong type, which are skipped."""

import re
import unicodedata
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from ctxtest.contract.patterns import BadPattern, PathPattern, parse_pattern
from ctxtest.errors import ContextTestError
from ctxtest.formats.validated_yaml.document import Document, KeyPath
from ctxtest.formats.validated_yaml.parsing import MAX_BYTES, parse_yaml
from ctxtest.wording import shorten


def read_content(path: str, name: str) -> bytes:
    """Return the bytes of a spec, or of a file that it names. Raises ContextTestError."""
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ContextTestError(f"{name}: the spec cannot be read ({cause}). Name a readable file.") from error
    if len(content) > MAX_BYTES:
        parse_yaml(content, name)  # It words the refusal.
    return content


def parse_file(path: str, name: str) -> Document:
    """Return a YAML file, parsed. Raises ContextTestError."""
    return parse_yaml(read_content(path, name), name)


class Fields(NamedTuple):
    """One mapping of a document, with its place there, so that errors can name a line."""

    document: Document
    key_path: KeyPath
    data: dict[str, Any]

    def line(self, *steps: str | int) -> int:
        """Return the line of this mapping, or of the value that these keys and indexes lead to."""
        return self.document.line((*self.key_path, *steps))

    def reject(self, message: str, *steps: str | int) -> None:
        """Record an error at this mapping, or at the value that these keys and indexes lead to."""
        self.document.reject((*self.key_path, *steps), message)

    def child(self, key: str) -> "Fields":
        """Return the mapping under `key`, or an empty one."""
        value = self.data.get(key)
        return Fields(self.document, (*self.key_path, key), value if isinstance(value, dict) else {})

    def children(self, key: str) -> list["Fields"]:
        """Return the mappings under `key`, which holds a list of them or a single one."""
        if isinstance(self.data.get(key), dict):
            return [self.child(key)]
        return [Fields(self.document, (*self.key_path, key, index), item) for index, item in self.items(key, dict)]

    def named(self, key: str) -> list[tuple[str, "Fields"]]:
        """Return each name in the mapping under `key`, with the mapping that it names."""
        parent = self.child(key)
        for name in parent.data:
            if not name.strip():
                parent.reject(f"a name under {key} is empty. Give it one.", name)
        return [(name, parent.child(name)) for name in parent.data]

    def items(self, key: str, kind: type) -> Iterator[tuple[int, Any]]:
        """Yield each item of this type in the list under `key`, with its index."""
        value = self.data.get(key)
        for index, item in enumerate(value if isinstance(value, list) else ()):
            if isinstance(item, kind):
                yield index, item

    def text(self, key: str) -> str | None:
        """Return the string under `key`, or None."""
        value = self.data.get(key)
        return self._filled(value, key) if isinstance(value, str) else None

    def texts(self, key: str) -> tuple[str, ...]:
        """Return the strings in the list under `key`."""
        return tuple(self._filled(text, key, index) for index, text in self.items(key, str))

    def _filled(self, text: str, key: str, *steps: int) -> str:
        """Return `text`, and record an error if it is only whitespace."""
        if text.isspace():
            self.reject(f"{key} is empty. Give it a value.", key, *steps)
        return text

    def number(self, key: str) -> Any:
        """Return the number under `key`, or None."""
        value = self.data.get(key)
        return value if isinstance(value, int | float) else None

    def patterns(self, key: str, *, is_guard: bool = False) -> tuple[PathPattern, ...]:
        """Return the path patterns under `key`, and record an error for each bad one."""
        found = []
        for index, text in self.items(key, str):
            try:
                if text:
                    found.append(parse_pattern(text, self.line(key, index), is_guard=is_guard))
            except BadPattern as error:
                self.refuse(text, str(error), key, index)
        return tuple(found)

    def expressions(self, key: str) -> tuple[re.Pattern[str], ...]:
        """Return the regular expressions under `key`, and record an error for each bad one."""
        found = []
        for index, text in self.items(key, str):
            try:
                found.append(_compile(text))
            except BadPattern as error:
                self.refuse(text, str(error), key, index)
        return tuple(found)

    def refuse(self, text: str, advice: str, key: str, *steps: str | int) -> None:
        """Record that `text` is no valid value for `key`, with advice."""
        self.reject(f"{key} cannot be {shorten(text, 60)!r}. {advice}", key, *steps)


def _compile(text: str) -> re.Pattern[str]:
    """Return a regular expression. Raises BadPattern, with advice, if it is invalid or is a known mistake."""
    # These two would compile and then match nothing, so `unused` would pass.
    if "\b" in text:
        raise BadPattern("In double quotes \\b is a backspace. Use single quotes.")
    if re.search(r"\[:[a-z]+:\]", text):
        raise BadPattern("Python has no classes such as [:space:]. Use \\s, \\w or \\d.")
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(unicodedata.normalize("NFC", text), re.MULTILINE)
    except (re.error, OverflowError, RecursionError, ValueError) as error:
        raise BadPattern(
            f"It is no regular expression: {error}. Put \\ before a character that stands for itself."
        ) from error
