"""What `verify` found. `schema/verify.schema.json` describes it."""

from enum import StrEnum
from typing import NamedTuple

from ctxtest.runs.agents.recipe import Role


class Status(StrEnum):
    """How the verification of one agent ended."""

    AGREES = "agrees"
    DISAGREES = "disagrees"
    NOT_INSTALLED = "not-installed"
    NOT_VERIFIABLE = "not-verifiable"
    REFUSED = "refused"
    WILL_NOT_START = "will-not-start"
    NOT_RECORDED = "not-recorded"
    UNRECOGNISED = "unrecognised"


class Mismatch(StrEnum):
    """The ways in which a request can depart from the prediction."""

    NOT_SENT = "not-sent"
    NOT_PREDICTED = "not-predicted"
    ORDER = "order"
    CUT = "cut"
    TEXT = "text"


class Difference(NamedTuple):
    """One departure from the prediction."""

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
    """The result for one agent."""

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
    """The result for all targets in one start folder."""

    project_root: str
    cwd: str
    targets: tuple[Outcome, ...]
    exit_code: int


def exit_code(outcomes: tuple[Outcome, ...]) -> int:
    """Return 0 if all installed agents agree, 1 if one disagrees, and 2 if none is installed or one has no result."""
    statuses = {outcome.status for outcome in outcomes} - {Status.NOT_INSTALLED, Status.NOT_VERIFIABLE}
    if not statuses or statuses - {Status.AGREES, Status.DISAGREES}:
        return 2
    return 1 if Status.DISAGREES in statuses else 0
