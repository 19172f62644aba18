"""The result of `diff`, as frozen data."""

from enum import StrEnum
from typing import NamedTuple

from ctxtest.findings import Severity
from ctxtest.results.check import Finding, Status, Trace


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
    """How one source or skill differs between the base and the work tree."""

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

    @property
    def is_loss(self) -> bool:
        return self.change in (ChangeType.LOST, ChangeType.CUT)


class Size(NamedTuple):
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
    before: Status | None
    """Absent where the start folder is new."""
    after: Trace


class Diff(NamedTuple):
    project_root: str
    cwd: str
    base: str
    base_commit: str
    strict: bool
    contexts: tuple[ContextChange, ...]
    new_findings: tuple[Finding, ...]
    gone_findings: tuple[Finding, ...]
    verdicts: tuple[VerdictChange, ...]
    contract_warnings: tuple[str, ...]

    @property
    def exit_code(self) -> int:
        statuses = {verdict.after.status for verdict in self.verdicts}
        warned = any(finding.severity is Severity.WARNING and finding.inside_root for finding in self.new_findings)
        doubted = any(each.after.status is Status.UNKNOWN and each.before is not Status.FAIL for each in self.verdicts)
        return int(Status.FAIL in statuses or (self.strict and (warned or doubted)))
