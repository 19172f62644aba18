"""A YAML file as plain data that still knows its lines, and that collects its own errors."""

from typing import Any, NamedTuple

from ctxtest.errors import ContextTestError
from ctxtest.wording import located

KeyPath = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

_MAX_ERRORS = 50


class Scalar(NamedTuple):
    """A scalar as it was typed. What it means depends on what the schema expects in its place."""

    text: str
    is_plain: bool
    comment: str
    """A comment that may be the rest of the text, as in `see #12`, with the space before it. Otherwise empty."""
    anchor: str | None


class Document:
    """A file's data, the line of each value, and the errors and warnings found so far."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.data: Any = None
        self.lines: dict[KeyPath, int] = {}
        self.warnings: list[str] = []
        self.aliases: set[str] = set()
        """The anchors that an alias refers to."""
        self.rejected_values: list[tuple[KeyPath, str]] = []
        """Each error that is about a value, for a form that shows it beside the value."""
        self._errors: dict[tuple[int, str], None] = {}

    @property
    def has_errors(self) -> bool:
        return bool(self._errors)

    def line(self, key_path: KeyPath) -> int:
        """Return the line of a value, or of the nearest one around it."""
        while key_path and key_path not in self.lines:
            key_path = key_path[:-1]
        return self.lines.get(key_path, 1)

    def warn(self, key_path: KeyPath, message: str) -> None:
        """Add a warning about a value."""
        self.warnings.append(f"{located(self.name, self.line(key_path))}: {message}")

    def reject(self, where: KeyPath | int, message: str) -> None:
        """Add an error about a value or a line."""
        if not isinstance(where, int):
            self.rejected_values.append((where, message))
            where = self.line(where)
        self._errors[where, message] = None

    def raise_errors(self) -> None:
        """Raise ContextTestError with all errors so far, if there is one."""
        errors = sorted(self._errors, key=lambda error: error[0])
        messages = [f"{located(self.name, line)}: {message}" for line, message in errors[:_MAX_ERRORS]]
        if len(errors) > _MAX_ERRORS:
            messages.append(f"{self.name}: and {len(errors) - _MAX_ERRORS:,} more errors.")
        if messages:
            raise ContextTestError(*messages)
