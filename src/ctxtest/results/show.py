"""The result of `show`, as frozen data."""

from typing import NamedTuple

from ctxtest.graph import Budget, Kind, Scope
from ctxtest.results.check import Disposition


class Part(NamedTuple):
    """A source or a skill, in load order."""

    path: str
    kind: Kind
    scope: Scope
    disposition: Disposition
    is_sent: bool
    reason: str
    depth: int
    """How many imports lead to it."""
    name: str | None
    bytes: int | None
    lost_bytes: int | None
    cut_line: int | None
    text: str | None
    """What the model gets. Only with --text."""


class Context(NamedTuple):
    """What one agent gets in the start folder."""

    target: str
    refusal: str | None
    budgets: tuple[Budget, ...]
    parts: tuple[Part, ...]


class Shown(NamedTuple):
    """What each target gets in the start folder."""

    project_root: str
    cwd: str
    targets: tuple[Context, ...]
