"""The map of a check, as frozen data: a cell for each start folder and agent. It holds no instruction text."""

from typing import NamedTuple

from ctxtest.graph import Budget, Cause, Kind
from ctxtest.results.check import Finding, Report
from ctxtest.results.states import Disposition
from ctxtest.results.verdicts import Trace


class Source(NamedTuple):
    """A file or a skill that an agent considered. It is equal in all cells where the agent treats it alike."""

    path: str
    kind: Kind
    name: str
    disposition: Disposition
    cause: Cause
    reason: str
    depth: int
    """How many imports lead to it."""
    is_sent: bool
    sent_bytes: int
    lost_bytes: int
    cut_line: int | None


class Symptom(NamedTuple):
    """One problem of a finding, in the words that hold for one cell."""

    path: str
    line: int | None
    message: str
    subject: str


class CellFinding(NamedTuple):
    """A finding of the report, with the part of it that one agent meets in one start folder."""

    finding: Finding
    symptoms: tuple[Symptom, ...]


class Cell(NamedTuple):
    """What one agent gets in one start folder."""

    folder: str
    target: str
    sources: tuple[Source, ...]
    """Those that are sent come in load order."""
    budgets: tuple[Budget, ...]
    refusal: str | None
    gaps: tuple[str, ...]
    """Why the agent may get more or less than `sources` says."""
    findings: tuple[CellFinding, ...]
    traces: tuple[Trace, ...]
    is_swept: bool
    """False where only an assertion or another agent's file leads here, so that `findings` may be incomplete."""

    @property
    def sent_bytes(self) -> int:
        """Return the size of all that is sent at the start."""
        return sum(source.sent_bytes for source in self.sources)

    @property
    def lost_bytes(self) -> int:
        """Return how much size limits take from the sources other than skills."""
        return sum(source.lost_bytes for source in self.sources if source.kind is not Kind.SKILL)


class Row(NamedTuple):
    """One start folder, with a cell for each of the map's targets."""

    folder: str
    cells: tuple[Cell, ...]


class ContextMap(NamedTuple):
    """A check, laid out by start folder and agent."""

    report: Report
    targets: tuple[str, ...]
    rows: tuple[Row, ...]
    """The inspected folder comes first, and a folder before those below it."""
