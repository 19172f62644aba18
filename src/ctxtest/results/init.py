"""The result of `init`, as frozen data."""

from collections.abc import Mapping
from typing import NamedTuple

from ctxtest.results.check import Finding

Written = Mapping[str, str | int | list[str]]
"""The keys of one assertion, as a contract states them."""


class Section(NamedTuple):
    """Assertions of one kind, with the comment that stands above them."""

    comment: str
    assertions: tuple[Written, ...]


class Generated(NamedTuple):
    """The outputs of a project's generator, and the command that runs it."""

    patterns: tuple[str, ...]
    command: str


class Starter(NamedTuple):
    """What a first contract holds."""

    targets: tuple[str, ...]
    sections: tuple[Section, ...]
    findings: tuple[Finding, ...]
    """Today's, on this machine and in a fresh clone. The contract allows the warnings among them."""
    generated: Generated | None = None
