"""The entries of a valid contract's lists: its assertions, and what it allows, waives and extends."""

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from ctxtest.agents.kit.adapter import MAIN_CONVERSATION, Moment
from ctxtest.contract.patterns import PathPattern
from ctxtest.findings import Code
from ctxtest.formats.regex import Regex


class FolderPattern(NamedTuple):
    """One entry of `cwd`: a folder or a glob, and its line in the contract."""

    text: str
    line: int
    contract_path: str = ""


class Extension(NamedTuple):
    """One entry of `extends`: the path of another contract as it is written, and its line."""

    text: str
    line: int


class Expect(StrEnum):
    """The kinds of assertion."""

    AVAILABLE = "available"
    UNAVAILABLE = "unavailable"
    SKILL = "skill"
    SUBAGENT = "subagent"
    BUDGET = "budget"
    PARITY = "parity"


class Compared(StrEnum):
    """What a parity assertion compares."""

    INSTRUCTIONS = "instructions"
    SKILLS = "skills"


class Assertion(NamedTuple):
    """One thing that a contract expects. A field is None where its key is not written."""

    id: str
    expect: Expect
    line: int = 0
    contract_path: str = ""
    """The file that it is written in, which may be one that the running contract extends."""
    if_exists: PathPattern | None = None
    targets: tuple[str, ...] | None = None
    cwd: tuple[FolderPattern, ...] | None = None
    touching: tuple[str, ...] | None = None
    moment: Moment = MAIN_CONVERSATION
    """The keys `subagent` and `compacted`."""
    source: PathPattern | None = None
    contains: str | None = None
    matches: Regex | None = None
    name: str | None = None
    texts: tuple[str, ...] = ()
    """A `contains` of several items. `contains` itself is then None."""
    names: tuple[str, ...] = ()
    """A `name` of several items. `name` itself is then None."""
    every: bool = False
    whole: bool = False
    once: bool = False
    manual: bool | None = None
    """Whether a skill that only a person can invoke counts as sent."""
    of: Compared | None = None
    max_bytes: int | None = None
    max_tokens: int | None = None
    ignore: tuple[PathPattern, ...] = ()
    """The `ignore` patterns that it runs under."""
    written: Mapping[str, object] = {}
    """Its keys and values in their canonical form, only for a report to repeat."""

    @property
    def is_guard(self) -> bool:
        """Return whether it says that something must not reach the agent."""
        return self.expect is Expect.UNAVAILABLE

    @property
    def has_demands(self) -> bool:
        """Return whether it asks for more than that its subject is sent."""
        return self.every or self.whole or self.once

    def items(self) -> list["Assertion"]:
        """Return one assertion for each item of its list, or itself if it has no list. Only these can be judged."""
        if self.texts:
            return [self._replace(contains=text, texts=()) for text in self.texts]
        if self.names:
            return [self._replace(name=name, names=()) for name in self.names]
        return [self]


class Allowance(NamedTuple):
    """One entry of `allow`: a finding that is accepted, in all files or in those that `path` matches."""

    finding: Code
    path: PathPattern | None
    line: int
    contract_path: str = ""
    until: str | None = None
    """The last day on which it counts, as YYYY-MM-DD."""


class Waiver(NamedTuple):
    """One entry of `waive`: an assertion that is set aside."""

    id: str
    reason: str
    until: str | None
    """The last day on which it counts, as YYYY-MM-DD."""
    has_expired: bool
    contract_path: str
    line: int
    is_borrowed: bool = False
    """It comes from the repository's own contract, and is lent to one that `--contract` names."""
