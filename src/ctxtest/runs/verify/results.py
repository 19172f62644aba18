"""What `verify` found. `schema/verify.schema.json` describes it."""

from enum import StrEnum
from typing import NamedTuple

from ctxtest.runs.agents.recipe import Role


class Status(StrEnum):
    AGREES = "agrees"
    DISAGREES = "disagrees"
    NOT_INSTALLED = "not-installed"
    REFUSED = "refused"
    WILL_NOT_START = "will-not-start"
    NOT_RECORDED = "not-recorded"
    UNRECOGNISED = "unrecognised"


class Mismatch(StrEnum):
    NOT_SENT = "not-sent"
    NOT_PREDICTED = "not-predicted"
    ORDER = "order"
    CUT = "cut"
    TEXT = "text"


class Difference(NamedTuple):
    kind: Mismatch
    role: Role
    message: str
    """Whole sentences that quote no instruction text."""
    path: str | None = None
    name: str | None = None


class NotCompared(NamedTuple):
    """A file about which a start under `verify` shows nothing."""

    path: str
    reason: str


class Outcome(NamedTuple):
    target: str
    status: Status
    checked_version: str
    version: str | None = None
    reason: str | None = None
    """Why nothing was compared."""
    predicted_sources: int | None = None
    predicted_skills: int | None = None
    differences: tuple[Difference, ...] = ()
    unverified: tuple[str, ...] = ()
    """The hooks and MCP servers, which were kept from running."""
    not_compared: tuple[NotCompared, ...] = ()


class Verification(NamedTuple):
    project_root: str
    cwd: str
    targets: tuple[Outcome, ...]
    exit_code: int


def exit_code(outcomes: tuple[Outcome, ...]) -> int:
    statuses = {outcome.status for outcome in outcomes} - {Status.NOT_INSTALLED}
    if not statuses or statuses - {Status.AGREES, Status.DISAGREES}:
        return 2
    return 1 if Status.DISAGREES in statuses else 0
