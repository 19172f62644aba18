"""The results of `why` and `show`, as frozen data."""

from typing import NamedTuple

from ctxtest.graph import Budget, Kind, Scope
from ctxtest.results.check import Status


class Step(NamedTuple):
    """A file, a setting or an import on the way to the subject."""

    path: str
    line: int | None
    reason: str


class Explanation(NamedTuple):
    target: str
    status: Status
    """PASS: it arrives. FAIL: it does not."""
    explanation: str
    fix: str | None
    chain: tuple[Step, ...]
    """From the file that the agent finds by itself to the one that holds the subject."""
    losses: tuple[Step, ...]
    """Other places that have the subject, or parts of the file, that do not arrive."""


class Why(NamedTuple):
    project_root: str
    cwd: str
    kind: str
    subject: str
    targets: tuple[Explanation, ...]
    nearest_match: Step | None


class Part(NamedTuple):
    """A source or a skill, in load order."""

    path: str
    kind: Kind
    scope: Scope
    disposition: str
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
    target: str
    refusal: str | None
    budgets: tuple[Budget, ...]
    parts: tuple[Part, ...]


class Shown(NamedTuple):
    project_root: str
    cwd: str
    targets: tuple[Context, ...]
