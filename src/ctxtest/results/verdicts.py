"""The part of a check's result that only a contract brings: verdicts, waivers and what is left out."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from ctxtest.graph import Kind
from ctxtest.results.states import Disposition, Status


class Location(NamedTuple):
    """A file, and a line in it where one is known."""

    path: str
    line: int | None = None


class Evidence(NamedTuple):
    """A source or a skill that a verdict rests on."""

    path: str
    surface: Kind
    disposition: Disposition
    line: int | None = None
    fingerprint: str | None = None


class Trace(NamedTuple):
    """The result of one assertion, for one agent and one start folder."""

    assertion_id: str
    target: str
    cwd: str
    status: Status
    expected: Mapping[str, object]
    """The assertion, as the contract states it."""
    sentences: tuple[str, ...]
    suggested_fix: str | None
    evidence: tuple[Evidence, ...]
    contract_path: str
    line: int
    """Where the assertion stands in its contract."""
    location: Location | None = None
    """The line that is responsible for a result other than PASS."""
    settled_by: tuple[str, ...] = ()
    """The contract keys that would settle an UNKNOWN."""
    personal_files: tuple[str, ...] = ()
    """Files that a fresh clone lacks, where the result would differ without them."""
    inherited_by: str | None = None
    """The contract that runs the assertion, where that extends the one that it is written in."""

    @property
    def explanation(self) -> str:
        """Return the sentences as one text."""
        return " ".join(self.sentences)


class WaiverState(StrEnum):
    """What a waiver does in one run."""

    WAIVED = "waived"
    EXPIRED = "expired"
    UNUSED = "unused"
    """No assertion that it could set aside has its id."""


class ListedWaiver(NamedTuple):
    """An entry of `waive`, and where it is written."""

    id: str
    state: WaiverState
    reason: str
    until: str | None
    contract_path: str
    line: int

    @property
    def is_in_force(self) -> bool:
        """Return whether it sets an assertion aside in this run."""
        return self.state is WaiverState.WAIVED


class LeftOut(NamedTuple):
    """An assertion whose `if_exists` matches no file, and where it is written."""

    id: str
    if_exists: str
    contract_path: str
    line: int
