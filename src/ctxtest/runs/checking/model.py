"""Checks, once they are known to be valid, and their results."""

import re
from enum import StrEnum
from typing import NamedTuple

from ctxtest.contract.patterns import PathPattern

Expressions = tuple[re.Pattern[str], ...]


class Matcher(NamedTuple):
    """What an event must have to match. All of its keys must hold, each with any one of its values."""

    tool: tuple[str, ...] = ()
    subagent: tuple[str, ...] = ()
    skill: tuple[str, ...] = ()
    read: tuple[PathPattern, ...] = ()
    write: tuple[PathPattern, ...] = ()
    command: Expressions = ()
    input: Expressions = ()
    output: Expressions = ()
    says: Expressions = ()
    reply: Expressions = ()
    user: Expressions = ()
    loaded: Expressions = ()
    failed: bool | None = None
    by: str = "any"
    excludes_shell: bool = False
    """A shell line does not match, whatever it reads or writes."""


AnyOf = tuple[Matcher, ...]


class PatchRules(NamedTuple):
    """What a `patch` check asks of the files that a run changed."""

    changed: tuple[PathPattern, ...] = ()
    """Each must match a changed file."""
    unchanged: tuple[PathPattern, ...] = ()
    files: tuple[str, ...] = ()
    """`in`: the relative paths of the files to search. Empty is the changed files that `changed` matches, or all."""
    contains: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()
    limits: tuple[tuple[str, int], ...] = ()
    """By key, such as `max_files`."""


class Check(NamedTuple):
    """One valid check of a spec. Which fields apply depends on `expect`."""

    id: str
    expect: str
    """used, unused, order, approval, within or patch. OpenAgentsControl files have the other keys of JUDGES."""
    match: AnyOf = ()
    min: int = 1
    max: int | None = None
    excepted: AnyOf = ()
    first: AnyOf = ()
    then: AnyOf = ()
    guarded: AnyOf = ()
    """`for`. Empty is the default: whatever changes something."""
    ask: Expressions = ()
    yes: Expressions = ()
    limits: tuple[tuple[str, float], ...] = ()
    """Of seconds, tokens, cost and reply_chars."""
    when: AnyOf = ()
    when_all: tuple[AnyOf, ...] = ()
    """`when: {all: [...]}`: each of these must match some event."""
    unless: AnyOf = ()
    sets: tuple[tuple[Matcher, ...], ...] = ()
    """For `one-set`: every matcher of some set must match."""
    delegation_is_free: bool = False
    """Starting a subagent needs no approval."""
    yes_is_assumed: bool = False
    """A request to proceed counts as granted."""
    is_inverted: bool = False
    """It is expected to fail."""
    skipped_because: str | None = None
    patch: PatchRules = PatchRules()
    parts: tuple["Check", ...] = ()
    """For `all-of`: checks that must all hold. Each one's id says what it asks."""
    is_parent_only: bool = False
    """The steps of subagents do not count."""
    is_not_enough: bool = False
    """Nothing else is checked, and this says too little: it can fail, but is UNKNOWN where it would pass."""


class Verdict(StrEnum):
    """The result of a check. SKIP means that it was never exercised."""

    PASS = "PASS"
    FAIL = "FAIL"
    UNKNOWN = "UNKNOWN"
    SKIP = "SKIP"


class Citation(NamedTuple):
    """A line of a transcript that a result points to."""

    file: str
    line: int
    summary: str
    """The kind of event, with its tool, paths and skills. Never a message or an output."""


class CheckResult(NamedTuple):
    """The verdict of one check on one transcript, with its reasons."""

    id: str
    expect: str
    status: Verdict
    explanation: str
    evidence: tuple[Citation, ...] = ()
    nearest: tuple[Citation, ...] = ()
    """For a failure: events that come close."""
