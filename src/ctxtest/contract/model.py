"""A contract, once it is known to be valid."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ctxtest.contract.patterns import PathPattern
from ctxtest.findings import Code
from ctxtest.graph import Assumption


class FolderPattern(NamedTuple):
    text: str
    line: int


class Assertion(NamedTuple):
    id: str
    expect: str
    line: int
    written: Mapping[str, Any]
    """Its keys and values, in their canonical form."""
    targets: tuple[str, ...] | None
    cwd: tuple[FolderPattern, ...] | None
    touching: tuple[str, ...] | None
    source: PathPattern | None
    ignore: tuple[PathPattern, ...] = ()
    """The `ignore` patterns that it runs under."""


class Allowance(NamedTuple):
    finding: Code
    path: PathPattern | None
    line: int


class Contract(NamedTuple):
    path: str
    folder: str
    """What `cwd: "**"` starts from."""
    task: str | None = None
    targets: tuple[str, ...] | None = None
    assume: tuple[tuple[Assumption, bool], ...] = ()
    strict: bool = False
    cwd: tuple[FolderPattern, ...] | None = None
    touching: tuple[str, ...] | None = None
    ignore: tuple[PathPattern, ...] = ()
    allow: tuple[Allowance, ...] = ()
    assertions: tuple[Assertion, ...] = ()
    warnings: tuple[str, ...] = ()
