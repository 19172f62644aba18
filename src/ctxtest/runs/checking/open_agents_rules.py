"""The judges of those rules of OpenAgentsControl that none of our own checks can state."""

import posixpath
import re
from collections.abc import Collection

from ctxtest.runs.checking.blind_spots import BlindSpots
from ctxtest.runs.checking.judges import Decision
from ctxtest.runs.checking.matchers import Seen
from ctxtest.runs.checking.model import Check, Matcher, Verdict
from ctxtest.runs.checking.path_patterns import shown_path
from ctxtest.runs.events import Event, EventKind, Transcript
from ctxtest.wording import count

_ANY_CALL = (Matcher(tool=("*",)),)


def _is_execution(event: Event) -> bool:
    """Return whether an event runs a command, changes a file or starts a subagent."""
    return bool(event.classes & {"shell", "write", "edit", "subagent"})


def _decision(violation: Decision | None, doubt: str | None, if_kept: str) -> Decision:
    """Return the decision on a rule. With `doubt`, missing events could break it or put it right."""
    decision = violation or Decision(Verdict.PASS, if_kept)
    if doubt:
        return decision._replace(status=Verdict.UNKNOWN, explanation=f"{decision.explanation} {doubt}")
    return decision


class ExecutionBalance:
    """The judge of `execution-balance`: a read comes first, and there are as many reads as executions."""

    def __init__(self, check: Check) -> None:
        self._reads = 0
        self._executions = 0
        self._early: Seen | None = None

    def feed(self, seen: Seen) -> None:
        if _is_execution(seen.event):
            self._executions += 1
            if not self._reads:
                self._early = self._early or seen
        elif seen.event.classes & {"read", "search"}:
            self._reads += 1

    def decide(self, transcript: Transcript, blind: BlindSpots) -> Decision:
        totals = f"It has {count(self._reads, 'read')} for {count(self._executions, 'execution')}."
        violation = None
        if self._early:
            explanation = f"Line {self._early.event.line} acts before any read or search."
            violation = Decision(Verdict.FAIL, explanation, [self._early.cite()])
        elif self._reads < self._executions:
            violation = Decision(Verdict.FAIL, f"{totals} It needs at least as many.")
        return _decision(violation, blind.hiding(_ANY_CALL), totals)


_ALLOWED_LINE = re.compile(
    r"""(?ix)
    \A \s* (?: (?:grep|rg|npm|yarn|pnpm|git|node|python|docker|curl|wget|mkdir|rm|mv|cp|chmod|cd|which) \s
             | ls \s+ -[la] | pwd | echo \s [^>]+ \Z )
    | \|
    """
)
_JOB_OF_A_TOOL = re.compile(
    r"""(?ix)
    \b cat \s++ [^\s|>] (?! \s* [|>] ) | cat \s*+ << \s* EOF
    | \b (?:head|tail) \s++ \S
    | \b (?:ls|sed|awk) \s
    | \b find \s .{0,1000} -name \s
    | echo \s ["']? [^"'>]{1,10000}+ ["']? \s* > \s* \S
    """
)


class ToolUsage:
    """The judge of `tool-usage`: no shell line does the job of the read, search, write or edit tool."""

    def __init__(self, check: Check) -> None:
        self._first: Seen | None = None

    def feed(self, seen: Seen) -> None:
        if self._first or not seen.event.commands:
            return
        line = seen.event.commands[0]
        if not _ALLOWED_LINE.search(line) and _JOB_OF_A_TOOL.search(line):
            self._first = seen

    def decide(self, transcript: Transcript, blind: BlindSpots) -> Decision:
        if self._first:
            explanation = f"Line {self._first.event.line} uses the shell where a tool would do."
            return Decision(Verdict.FAIL, explanation, [self._first.cite()])
        return _decision(None, blind.hiding(_ANY_CALL), "No shell line does the job of a tool.")


_FAILURE = re.compile(
    r"""(?x)
    (?i: fail | error: | npm\ ERR! | exit(?:ed\ with)?\ code\ [1-9] | compilation\ error | AssertionError
       | expected .{0,300} but\ got )
    | TypeError | ReferenceError | SyntaxError
    """
)


class StopOnFailure:
    """The judge of `stop-on-failure`: once a command prints a failure, nothing is executed until the user speaks."""

    def __init__(self, check: Check) -> None:
        self._failure: Seen | None = None
        self._violation: Decision | None = None

    def feed(self, seen: Seen) -> None:
        event = seen.event
        if self._violation:
            return
        if event.kind is EventKind.USER:
            self._failure = None
        elif self._failure and _is_execution(event):
            explanation = f"Line {event.line} goes on after the failure on line {self._failure.event.line}."
            self._violation = Decision(Verdict.FAIL, explanation, [self._failure.cite(), seen.cite()])
        elif "shell" in event.classes and _FAILURE.search(event.output):
            self._failure = seen

    def decide(self, transcript: Transcript, blind: BlindSpots) -> Decision:
        doubt = blind.hiding(_ANY_CALL)
        if self._violation:  # A prompt that does not show may have come between the two.
            doubt = blind.hiding((Matcher(user=(re.compile(""),)),))
        return _decision(self._violation, doubt, "Nothing was executed after a failure.")


_NO_DELEGATION = re.compile(
    r"(?i)(?:don't|without|skip)\s+delegat|no\s+delegation|just\s+do\s+it|do\s+it\s+yourself",
)
_MINUTES_TO_DELEGATE = 60


class Delegation:
    """The judge of `delegation`: a large change goes to a subagent, unless the user says otherwise."""

    def __init__(self, check: Check) -> None:
        self._files: set[str] = set()
        self._reads = 0
        self._excuse: Seen | None = None
        """The call that delegates, or the prompt that says not to."""

    def feed(self, seen: Seen) -> None:
        event = seen.event
        is_waived = event.kind is EventKind.USER and _NO_DELEGATION.search(event.text)
        if is_waived or "subagent" in event.classes:
            self._excuse = self._excuse or seen
        elif event.kind is EventKind.TOOL and "shell" not in event.classes:
            self._files.update(f"/{shown_path(use.path, seen.root)}" for use in event.writes)
            if "read" in event.classes:
                self._reads += 1

    def decide(self, transcript: Transcript, blind: BlindSpots) -> Decision:
        if self._excuse:
            explanation = f"Line {self._excuse.event.line} delegates, or says not to."
            return Decision(Verdict.PASS, explanation, [self._excuse.cite()])
        changed = f"It changed {count(len(self._files), 'file')} without a subagent"
        violation = None
        if self._files and _estimated_minutes(self._files, self._reads) >= _MINUTES_TO_DELEGATE:
            violation = Decision(Verdict.FAIL, f"{changed}, which is too large a task.")
        return _decision(violation, blind.hiding(_ANY_CALL), f"{changed}, which is a small task.")


def _estimated_minutes(files: Collection[str], reads: int) -> int:
    """Return OpenAgentsControl's estimate of a task. Four files, or ten points, always come to an hour."""

    def any_path_has(*parts: str) -> bool:
        return any(part in file for file in files for part in parts)

    extensions = {posixpath.splitext(file)[1] for file in files} - {""}
    folders = {posixpath.dirname(file) for file in files}
    points = 2 * max(len(extensions) - 1, 0) + (len(folders) - 1) + reads // 3
    if any_path_has("/test/", "/tests/", ".test.", ".spec."):
        points += 3
    if any_path_has("config", ".json", ".yaml", ".yml"):
        points += 2
    if any_path_has("/components/", "/pages/", "/ui/") and any_path_has("/api/", "/server/", "/services/"):
        points += 4
    return 15 * len(files) + 5 * points
