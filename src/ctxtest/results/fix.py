"""The result of `fix`. Paths are written as in a check's report."""

from typing import NamedTuple

from ctxtest.findings import Code
from ctxtest.results.check import Finding


class PlannedEdit(NamedTuple):
    """One change to one path."""

    action: str
    """create, edit, rename or link."""
    path: str
    to: str | None = None
    """The new path of a rename, or the target of a link."""


class Gained(NamedTuple):
    """What one agent gets only with a fix."""

    target: str
    sources: tuple[str, ...]
    skills: tuple[str, ...]


class Fix(NamedTuple):
    """A candidate that is proven."""

    code: Code
    """Of the finding that it fixes."""
    title: str
    is_safe: bool
    is_follow_up: bool
    """It fixes what another of the fixes would have brought about."""
    edits: tuple[PlannedEdit, ...]
    gains: tuple[Gained, ...]


class Left(NamedTuple):
    """A finding that needs a person."""

    finding: Finding
    reasons: tuple[str, ...]
    """For each candidate, what it is and why it was not taken. Empty if there is none."""
    needs_unsafe: bool
    """There is a candidate that only `--unsafe` tries."""


class FixPlan(NamedTuple):
    """All that `fix` would do, and what it leaves."""

    project_root: str
    cwd: str
    targets: tuple[str, ...]
    protected_agents: tuple[str, ...]
    """The other agents that the repository uses. No fix harms them either."""
    fixes: tuple[Fix, ...]
    gains: tuple[Gained, ...]
    left: tuple[Left, ...]
    patch: str
    """For `git apply` in the root. Bytes that are not UTF-8 are kept as by `surrogateescape`."""
    applied: bool = False
