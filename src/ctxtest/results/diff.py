"""The result of `diff`, as frozen data."""

from enum import StrEnum
from typing import NamedTuple

from ctxtest.results.check import Finding, has_own_warning
from ctxtest.results.states import Status
from ctxtest.results.verdicts import LeftOut, ListedWaiver, Trace


class ChangeType(StrEnum):
    """What happened to a source or a skill. Reports list changes in this order."""

    LOST = "lost"
    CUT = "cut"
    GAINED = "gained"
    RESTORED = "restored"
    """A size limit takes less of it than before."""
    MOVED = "moved"
    """The same text arrives from another file."""
    CHANGED = "changed"


class Change(NamedTuple):
    """How one source or skill differs between the two sides."""

    change: ChangeType
    kind: str
    """source or skill."""
    item: str
    """A source's path, or a skill's name."""
    conditional: bool
    """It loaded, or now loads, only on a touch, after an approval or by hand."""
    byte_change: int
    lost_bytes: int | None
    cut_line: int | None
    reason: str | None
    fix: str | None
    lines_lost: int | None = None
    """For one that arrives on both sides: how many lines the agent no longer gets from it, blank ones aside."""
    lines_gained: int | None = None

    @property
    def is_loss(self) -> bool:
        """Return whether the agent now gets less of it."""
        return self.change in (ChangeType.LOST, ChangeType.CUT)


class Size(NamedTuple):
    """The bytes that the project sends in one start folder, before and after."""

    cwd: str
    before: int
    after: int


class ContextChange(NamedTuple):
    """What changes for one agent, in all the start folders where it changes alike."""

    target: str
    folders: tuple[str, ...]
    changes: tuple[Change, ...]
    byte_change: int
    sizes: tuple[Size, ...]


class VerdictChange(NamedTuple):
    """An assertion whose verdict differs between the base and the work tree."""

    before: Status | None
    """Absent where the start folder is new."""
    after: Trace


class LooseningType(StrEnum):
    """How a contract was edited."""

    DELETED = "deleted"
    """The whole contract."""
    REMOVED = "removed"
    """An assertion."""
    WAIVED = "waived"
    """An assertion with a new waiver, or with one that lasts longer."""
    CHANGED = "changed"
    RAISED = "raised"
    """A budget."""
    DROPPED = "dropped"
    """A target, or an extended file."""
    ADDED = "added"
    """An entry of `allow`, `ignore` or `generated`."""
    OFF = "off"
    """`strict`."""


class Loosening(NamedTuple):
    """An edit that may let more through a contract. It has the `id` of an assertion, or else a `key`."""

    change: LooseningType
    contract_path: str
    id: str | None
    key: str | None
    message: str
    would_fail: bool
    """Whether the new files fail the base's contract in the part that was edited."""
    results: tuple[Trace, ...]
    """The results that they would fail with."""
    findings: tuple[Finding, ...]
    """The warnings that they would fail with."""


class UsedContract(NamedTuple):
    """A contract that both sides are judged by."""

    path: str
    commit: str | None
    """The commit that it was read from, or None for the disk."""


class Diff(NamedTuple):
    """All that differs for the agents between a commit and the work tree, or between two commits."""

    project_root: str
    cwd: str
    base: str
    base_commit: str
    strict: bool
    loosened: tuple[Loosening, ...]
    contexts: tuple[ContextChange, ...]
    new_findings: tuple[Finding, ...]
    gone_findings: tuple[Finding, ...]
    verdicts: tuple[VerdictChange, ...]
    contract_warnings: tuple[str, ...]
    contracts: tuple[UsedContract, ...]
    head: str | None
    """The second commit as it was named, or None for the work tree."""
    head_commit: str | None
    waivers: tuple[ListedWaiver, ...] = ()
    left_out: tuple[LeftOut, ...] = ()

    @property
    def exit_code(self) -> int:
        """Return 1 if an assertion now fails or, in a strict run, if one fell to UNKNOWN or a warning is new."""
        if any(verdict.after.status is Status.FAIL for verdict in self.verdicts):
            return 1
        doubted = any(each.after.status is Status.UNKNOWN and each.before is not Status.FAIL for each in self.verdicts)
        if self.strict and (doubted or has_own_warning(self.new_findings)):
            return 1
        return 0
