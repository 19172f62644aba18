"""Runs any number of checks over a transcript in one pass."""

from collections.abc import Callable, Iterator, Sequence

from ctxtest.runs.checking.approval import Approval
from ctxtest.runs.checking.blind_spots import BlindSpots
from ctxtest.runs.checking.judges import Decision, Judge, OneSet, Order, Unused, Used, Within
from ctxtest.runs.checking.matchers import UNSURE, Seen, Tally
from ctxtest.runs.checking.model import Check, CheckResult, Matcher, Verdict
from ctxtest.runs.checking.open_agents_rules import Delegation, ExecutionBalance, StopOnFailure, ToolUsage
from ctxtest.runs.events import MAIN, Blind, Event, EventKind, Transcript


class AllOf:
    """The judge of a check that is made of others. The worst of their results is its own."""

    def __init__(self, check: Check) -> None:
        self._parts = [_Running(part) for part in check.parts]

    def feed(self, seen: Seen) -> None:
        for part in self._parts:
            part.feed(seen)

    def decide(self, transcript: Transcript, blind: BlindSpots) -> Decision:
        order = (Verdict.FAIL, Verdict.UNKNOWN, Verdict.PASS, Verdict.SKIP)
        results = (part.result(transcript, blind) for part in self._parts)
        worst = min(results, key=lambda result: order.index(result.status))
        return Decision(worst.status, f"{worst.id}: {worst.explanation}", worst.evidence, worst.nearest)


class NoPatch:
    """The judge of `patch` on a transcript, which holds none."""

    def __init__(self, check: Check) -> None:
        pass

    def feed(self, seen: Seen) -> None:
        pass

    def decide(self, transcript: Transcript, blind: BlindSpots) -> Decision:
        return Decision(Verdict.SKIP, "A transcript holds no patch. Only eval checks this.")


JUDGES: dict[str, Callable[[Check], Judge]] = {
    "used": Used,
    "unused": Unused,
    "order": Order,
    "approval": Approval,
    "within": Within,
    "patch": NoPatch,
    "one-set": OneSet,
    "all-of": AllOf,
    "execution-balance": ExecutionBalance,
    "tool-usage": ToolUsage,
    "stop-on-failure": StopOnFailure,
    "delegation": Delegation,
}
_INVERSE = {Verdict.PASS: Verdict.FAIL, Verdict.FAIL: Verdict.PASS, Verdict.SKIP: Verdict.FAIL}


def run_checks(transcript: Transcript, checks: Sequence[Check], root: str | None = None) -> list[CheckResult]:
    """Return the result of each check on a transcript.

    `root` is what paths are relative to. The default is the transcript's first working folder.
    """
    running = [_Running(check) for check in checks]
    needs_reply = any(matcher.reply for check in checks for matcher in _matchers(check))
    reply_at = _reply_position(transcript) if needs_reply else None
    tools: set[str] = set()
    for position, event in enumerate(transcript.events()):
        is_by_subagent = transcript.is_subagent or event.agent != MAIN
        seen = Seen(event, position, root or transcript.cwd, position == reply_at, is_by_subagent)
        if event.kind is EventKind.TOOL:
            tools.add(event.name.lower())
        is_own = transcript.is_subagent or event.agent == MAIN
        for check, each in zip(checks, running, strict=True):
            if is_own or not check.is_parent_only:
                each.feed(seen)
    blind = BlindSpots(transcript, root or transcript.cwd, tools)
    return [each.result(transcript, blind) for each in running]


def _is_own_message(transcript: Transcript, event: Event) -> bool:
    """Return whether an event is a message of the agent whose transcript this is."""
    return event.kind is EventKind.MESSAGE and (transcript.is_subagent or event.agent == MAIN)


def _reply_position(transcript: Transcript) -> int | None:
    """Return the position of the agent's last message, or None if it has none or a later one may be missing.

    Only the end of a transcript tells which message is the last, so this takes a pass of its own.
    """
    last = None
    for position, event in enumerate(transcript.events()):
        if _is_own_message(transcript, event):
            last = position
    if last is None:
        return None
    gaps = (each.position for each in transcript.blindness if each.what is Blind.ANYTHING)
    if any(gap is not None and gap > last for gap in gaps):
        return None
    return last


def _matchers(check: Check) -> Iterator[Matcher]:
    """Yield the matchers of a check and of its conditions."""
    for matchers in (check.match, check.excepted, check.first, check.then, check.guarded, check.when, check.unless):
        yield from matchers
    for matchers in check.when_all:
        yield from matchers


class _Running:
    """One check while the events go by: its judge, and its `when` and `unless`."""

    def __init__(self, check: Check) -> None:
        self._check, self._judge = check, JUDGES[check.expect](check)
        self._when = [Tally(each, successes=True) for each in (check.when, *check.when_all) if each]
        self._unless = Tally(check.unless, successes=True) if check.unless else None

    def feed(self, seen: Seen) -> None:
        self._judge.feed(seen)
        for condition in (*self._when, self._unless):
            if condition and not condition.sure:
                condition.feed(seen)

    def result(self, transcript: Transcript, blind: BlindSpots) -> CheckResult:
        """Return the check's result, after the last event."""
        check = self._check
        if check.is_parent_only:
            blind = blind.of_parent()
        status, explanation, evidence, nearest = self._decide(transcript, blind)
        if check.is_not_enough and status is Verdict.PASS:
            status = Verdict.UNKNOWN
            explanation = f"{explanation} Nothing that the agent did is checked. Add a check under behavior.".strip()
        nearest = [each for each in nearest if each not in evidence and status in (Verdict.FAIL, Verdict.UNKNOWN)]
        return CheckResult(check.id, check.expect, status, explanation, tuple(evidence), tuple(nearest))

    def _decide(self, transcript: Transcript, blind: BlindSpots) -> Decision:
        when, unless = self._when, self._unless
        if self._check.skipped_because:
            return Decision(Verdict.SKIP, self._check.skipped_because)
        if unless and unless.sure:
            return Decision(Verdict.SKIP, f"Line {unless.cited[0].line} matches `unless`.", unless.cited)
        doubts = [_doubt(each, blind) or blind.cannot_match(each.matchers) for each in when if not each.sure]
        if doubts:
            unmet = "No event matched `when`." if len(when) == 1 else "Not all of `when` matched."
            return Decision(Verdict.UNKNOWN, f"{unmet} {doubts[0]}") if all(doubts) else Decision(Verdict.SKIP, unmet)
        decision = self._judge.decide(transcript, blind)
        has_parents_approval = transcript.is_subagent and self._check.expect == "approval"
        if self._check.is_inverted and not has_parents_approval:
            status = _INVERSE.get(decision.status, decision.status)
            decision = decision._replace(status=status, explanation=f"A violation is expected. {decision.explanation}")
        doubt = _doubt(unless, blind) if unless else None
        if decision.status is Verdict.FAIL and doubt:
            explanation = f"{decision.explanation} But `unless` may hold. {doubt}"
            return decision._replace(status=Verdict.UNKNOWN, explanation=explanation)
        return decision._replace(evidence=[*(cited for each in when for cited in each.cited), *decision.evidence])


def _doubt(condition: Tally, blind: BlindSpots) -> str | None:
    """Return why a condition that did not surely match may hold all the same, or None."""
    return UNSURE if condition.unsure else blind.hiding(condition.matchers)
