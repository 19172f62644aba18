"""The result of a check: frozen data, the same for every format and for the Python API.

Paths are relative to the root, with `/`; `~/` is home, and other outside paths are absolute.
"""

from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from ctxtest.findings import Code, Severity
from ctxtest.graph import Basis, Budget, Cause, Kind, Scope
from ctxtest.results.states import Disposition

if TYPE_CHECKING:  # A run with no contract needs none of these.
    from ctxtest.results.verdicts import LeftOut, ListedWaiver, Trace


class Completeness(StrEnum):
    """Whether we could read all that may give an agent context."""

    COMPLETE = "complete"
    PARTIAL = "partial"


class Surface(NamedTuple):
    """A source other than a skill that the agent considered."""

    path: str
    kind: Kind
    scope: Scope
    disposition: Disposition
    reason: str
    cause: Cause
    fix: str | None = None
    name: str | None = None
    order: int | None = None
    bytes: int | None = None
    lost_bytes: int | None = None
    cut_line: int | None = None
    fingerprint: str | None = None
    imported_by: str | None = None


class Skill(NamedTuple):
    """A skill that the agent considered."""

    name: str
    path: str
    scope: Scope
    disposition: Disposition
    reason: str
    cause: Cause
    fix: str | None = None
    aliases: tuple[str, ...] = ()


class Detail(NamedTuple):
    """One of several losses that a finding's cause brings about."""

    path: str
    line: int | None
    message: str
    fix: str
    folders: tuple[str, ...]


class Finding(NamedTuple):
    """A fault that needs no contract to be seen, with all the agents and start folders that it affects."""

    code: Code
    severity: Severity
    message: str
    fix: str
    path: str
    line: int | None
    targets: tuple[str, ...]
    folders: tuple[str, ...]
    """The start folders that it affects."""
    inside_root: bool
    fingerprint: str
    """Unique in its report, and the same from run to run while lines move, sizes change and messages are reworded."""
    assumption: str | None = None
    """The unstated answer that it rests on, such as `trust: false`."""
    details: tuple[Detail, ...] = ()

    @property
    def target(self) -> str | None:
        """Return the agent that it affects, or None unless there is exactly one."""
        return self.targets[0] if len(self.targets) == 1 else None


class Runtime(NamedTuple):
    """A configured hook or MCP server, which may add context that a check cannot see."""

    label: str
    path: str
    line: int | None


class Inspection(NamedTuple):
    """What one agent gets in one start folder."""

    target: str
    checked_version: str
    basis: Basis
    completeness: Completeness
    surfaces: tuple[Surface, ...]
    skills: tuple[Skill, ...]
    findings: tuple[Finding, ...]
    project_bytes: int
    budgets: tuple[Budget, ...]
    configs: tuple[str, ...]
    runtimes: tuple[Runtime, ...]
    notes: tuple[str, ...]
    refusal: str | None


class Difference(NamedTuple):
    """A source or a skill that some of the targets get and others do not."""

    kind: str
    """surface or skill."""
    item: str
    scope: Scope
    present_in: tuple[str, ...]
    missing_from: tuple[str, ...]


class CheckedPlugin(NamedTuple):
    """A plugin of the project, with how much one agent gets from it when it is installed alone."""

    target: str
    name: str
    path: str
    sources: int
    """Instruction files, subagents and all else but skills."""
    skills: int
    """Commands and skills that only a person can invoke count too."""


class Summary(NamedTuple):
    """The counts of verdicts and findings. `allowed` counts the findings that the contract accepts."""

    passed: int
    failed: int
    unknown: int
    warnings: int
    infos: int
    allowed: int
    fixable: int = 0
    """The warnings that `fix` has a candidate for. It may yet fail its proof."""
    waived: int = 0
    left_out: int = 0
    """This and `waived` count assertions, which have no results."""


class Report(NamedTuple):
    """All that one check found."""

    project_root: str
    cwd: str
    task: str | None
    contract_path: str | None
    isolated: bool
    strict: bool
    start_folders: tuple[str, ...]
    targets: tuple[Inspection, ...]
    traces: tuple["Trace", ...]
    differences: tuple[Difference, ...]
    findings: tuple[Finding, ...]
    contract_warnings: tuple[str, ...]
    notes: tuple[str, ...]
    summary: Summary
    contract_paths: tuple[str, ...] | None = None
    """All the contracts that were named, where there are several. `contract_path` is the first."""
    plugins: tuple[CheckedPlugin, ...] | None = None
    notes_to_act_on: tuple[str, ...] = ()
    """Those of `notes` that `--quiet` prints too."""
    strict_outside_root: bool = False
    waivers: tuple["ListedWaiver", ...] = ()
    left_out: tuple["LeftOut", ...] = ()

    @property
    def objections(self) -> tuple[Finding, ...]:
        """Return the warnings that fail this run. There are none unless it is strict."""
        warnings = (finding for finding in self.findings if self.strict and finding.severity is Severity.WARNING)
        return tuple(finding for finding in warnings if finding.inside_root or self.strict_outside_root)

    @property
    def exit_code(self) -> int:
        """Return 1 if an assertion fails or, in a strict run, if one is unknown or the project has a warning."""
        if self.summary.failed:
            return 1
        if self.objections or (self.strict and self.summary.unknown):
            return 1
        return 0


def has_own_warning(findings: tuple[Finding, ...]) -> bool:
    """Return whether a warning concerns the project's own files, which is what `--strict` fails on."""
    return any(finding.severity is Severity.WARNING and finding.inside_root for finding in findings)
