"""Edits to a project, as data. `editing.py` applies them."""

from collections.abc import Callable
from typing import NamedTuple


class Write(NamedTuple):
    """Creates a file, or gives one new content."""

    path: str
    content: bytes


class Replace(NamedTuple):
    """Replaces a span of a file's bytes. An empty span inserts."""

    path: str
    start: int
    end: int
    content: bytes


class Rewrite(NamedTuple):
    """Gives a file, which need not exist, what a function makes of its content. The work waits until it is applied."""

    path: str
    change: Callable[[bytes], bytes]
    """Raises ValueError if it cannot be done. Equal changes must compare equal, as named tuples do."""


class Rename(NamedTuple):
    """Moves a file, a link, or all that a folder holds."""

    path: str
    to: str


class Link(NamedTuple):
    """Puts a relative link to `target` at `path`, in place of any file there."""

    path: str
    target: str


class Unlink(NamedTuple):
    """Removes a link. No edit removes a file, since that would lose text."""

    path: str


Edit = Write | Replace | Rewrite | Rename | Link | Unlink
"""All paths are absolute, and have no link in their folders."""
