"""The result of `show`, as frozen data."""

from typing import NamedTuple

from ctxtest.graph import Budget, Cause, Kind, Scope
from ctxtest.results.states import Disposition


class Part(NamedTuple):
    """A source or a skill."""

    path: str
    kind: Kind
    scope: Scope
    disposition: Disposition
    is_sent: bool
    reason: str
    cause: Cause
    depth: int
    """How many imports lead to it."""
    name: str | None
    bytes: int | None
    share: float | None
    """Its part, from 0 to 1, of the bytes that are shown as sent."""
    estimated_tokens: int | None
    added_by_touching: bool
    """Whether it is sent only because of the files that the agent reads."""
    lost_bytes: int | None
    cut_line: int | None
    text: str | None
    """What the model gets. Only with --text."""

    @property
    def source(self) -> tuple[str, Kind, str | None]:
        """Return what is equal for the parts of a file that is sent twice or in pieces."""
        return self.path, self.kind, self.name


class Context(NamedTuple):
    """What one agent gets in the start folder."""

    target: str
    refusal: str | None
    budgets: tuple[Budget, ...]
    parts: tuple[Part, ...]
    """In load order, or largest first."""


class Shown(NamedTuple):
    """What each target gets in the start folder."""

    project_root: str
    cwd: str
    targets: tuple[Context, ...]
    subagent: str | None = None
    compacted: bool = False
    """The moment that was asked about."""
