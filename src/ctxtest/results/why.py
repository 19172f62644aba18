"""The result of `why`, as frozen data."""

from typing import NamedTuple

from ctxtest.results.states import Status


class Step(NamedTuple):
    """A file, a setting or an import on the way to the subject."""

    path: str
    line: int | None
    reason: str


class Explanation(NamedTuple):
    """Whether and why the subject reaches one agent."""

    target: str
    status: Status
    """PASS: it arrives. FAIL: it does not."""
    explanation: str
    fix: str | None
    chain: tuple[Step, ...]
    """From the file that the agent finds by itself to the one that holds the subject."""
    losses: tuple[Step, ...]
    """Other places that have the subject, or parts of the file, that do not arrive."""
    state: str
    """The status in the glossary's words, such as `sent` or `not listed`."""


class Why(NamedTuple):
    """The explanations of one text, file or skill, for each target."""

    project_root: str
    cwd: str
    kind: str
    subject: str
    targets: tuple[Explanation, ...]
    nearest_match: Step | None
    subagent: str | None = None
    compacted: bool = False
    """The moment that was asked about."""
