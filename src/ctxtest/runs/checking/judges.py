"""`used`, `unused`, `order` and `within`. A judge is fed each event once, and then decides."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from ctxtest.runs.checking.blind_spots import BlindSpots
from ctxtest.runs.checking.matchers import UNSURE, Seen, Tally, said_at
from ctxtest.runs.checking.model import Check, Citation, Verdict
from ctxtest.runs.checking.path_patterns import Match
from ctxtest.runs.events import Blind, EventKind, Transcript
from ctxtest.wording import count


class Decision(NamedTuple):
    """A verdict with its explanation and the lines that it cites."""

    status: Verdict
    explanation: str
    evidence: Sequence[Citation] = ()
    nearest: Sequence[Citation] = ()


class Judge(Protocol):
    """What decides one check on one transcript."""

    def feed(self, seen: Seen) -> object:
        """Take in the next event."""

    def decide(self, transcript: Transcript, blind: BlindSpots) -> Decision:
        """Return the decision, after the last event."""


class Used:
    """The judge of `used`: the number of matches is from `min` to `max`."""

    def __init__(self, check: Check) -> None:
        self._least, self._most = check.min, check.max
        self._tally = Tally(check.match, successes=True)

    def feed(self, seen: Seen) -> None:
        self._tally.feed(seen)

    def decide(self, transcript: Transcript, blind: BlindSpots) -> Decision:
        tally, least, most = self._tally, self._least, self._most
        found = f"{count(tally.sure, 'event')} matched" if tally.sure else "No event matched"
        if most is not None and tally.sure > most:
            return Decision(Verdict.FAIL, f"{found}, and at most {most:,} may.", tally.cited)
        hidden, could_be = blind.hiding(tally.matchers), tally.sure + tally.unsure
        if could_be < least and not hidden:
            needed = f", and at least {least:,} must" if least > 1 else ""
            advice = blind.cannot_match(tally.matchers) if not tally.sure else None
            return Decision(Verdict.FAIL, f"{found}{needed}. {advice or ''}".strip(), tally.cited, tally.nearest)
        if tally.unsure and (tally.sure < least or (most is not None and could_be > most)):
            return Decision(Verdict.UNKNOWN, f"{found}, and {tally.unsure:,} more may. {UNSURE}", tally.doubted)
        doubt = hidden or (blind.cannot_match(tally.matchers) if not tally.sure else None)
        if doubt and (tally.sure < least or most is not None):
            return Decision(Verdict.UNKNOWN, f"{found}. {doubt}", tally.cited, tally.nearest)
        return Decision(Verdict.PASS, f"{found}.", tally.cited)


class OneSet:
    """The judge of `mustUseAnyOf` in an OpenAgentsControl file: every matcher of some set matches."""

    def __init__(self, check: Check) -> None:
        self._sets = [[Used(Check(check.id, "used", (matcher,))) for matcher in each] for each in check.sets]

    def feed(self, seen: Seen) -> None:
        for judges in self._sets:
            for judge in judges:
                judge.feed(seen)

    def decide(self, transcript: Transcript, blind: BlindSpots) -> Decision:
        order = (Verdict.FAIL, Verdict.UNKNOWN, Verdict.PASS)
        decided = ([judge.decide(transcript, blind) for judge in judges] for judges in self._sets)
        weakest = (min(decisions, key=lambda each: order.index(each.status)) for decisions in decided)
        best = max(weakest, key=lambda each: order.index(each.status))
        words = {Verdict.PASS: "One of the sets was used in full.", Verdict.FAIL: "None of the sets was used in full."}
        return best._replace(explanation=words.get(best.status, best.explanation))


class Unused:
    """The judge of `unused`: nothing matches, except what `except` allows."""

    def __init__(self, check: Check) -> None:
        self._tally = Tally(check.match, successes=False, excepted=check.excepted)

    def feed(self, seen: Seen) -> None:
        self._tally.feed(seen)

    def decide(self, transcript: Transcript, blind: BlindSpots) -> Decision:
        tally = self._tally
        if tally.sure:
            return Decision(Verdict.FAIL, f"{count(tally.sure, 'event')} matched, and none may.", tally.cited)
        if tally.unsure:
            return Decision(Verdict.UNKNOWN, f"{count(tally.unsure, 'event')} may match. {UNSURE}", tally.doubted)
        doubt = blind.hiding(tally.matchers) or blind.cannot_match(tally.matchers)
        if doubt:
            return Decision(Verdict.UNKNOWN, f"No event matched. {doubt}")
        return Decision(Verdict.PASS, "No event matched.")


class Order:
    """The judge of `order`: every `then` event has an earlier `first` event."""

    def __init__(self, check: Check) -> None:
        self._first, self._then = Tally(check.first, successes=True), Tally(check.then, successes=False)
        self._first_at: int | None = None
        self._early: Seen | None = None
        """The first `then` event with no `first` event, sure or not, before it."""
        self._doubted: Seen | None = None
        """The first event that may be such a one."""

    def feed(self, seen: Seen) -> None:
        # `then` goes first, so that an event is never its own predecessor, except by the order of a message's words.
        match = self._then.feed(seen)
        if match and self._first_at is None and not self._is_said_in_order(seen):
            if match is Match.YES and not self._first.unsure:
                self._early = self._early or seen
            else:
                self._doubted = self._doubted or seen
        if self._first_at is None:
            first_match = self._first.feed(seen)
            if first_match is Match.YES:
                self._first_at = seen.position

    def _is_said_in_order(self, seen: Seen) -> bool:
        """Return whether one message says `first`, and only after that `then`."""
        first, then = said_at(self._first.matchers, seen), said_at(self._then.matchers, seen)
        return first is not None and then is not None and first < then

    def decide(self, transcript: Transcript, blind: BlindSpots) -> Decision:
        first, then = self._first, self._then
        early = self._early
        if early:
            explanation = f"Line {early.event.line} matches `then`, and no event before it matches `first`."
            hidden = blind.hiding(first.matchers, before=early.position)
            status = Verdict.UNKNOWN if hidden else Verdict.FAIL
            return Decision(
                status, f"{explanation} {hidden or ''}".strip(), [early.cite()], first.cited or first.nearest
            )
        doubted = self._doubted
        if doubted:
            explanation = f"Line {doubted.event.line} may come before any event that matches `first`. {UNSURE}"
            return Decision(Verdict.UNKNOWN, explanation, [*first.doubted[:1], doubted.cite()])
        if not then.sure:
            doubt = blind.hiding(then.matchers) or (UNSURE if then.unsure else blind.cannot_match(then.matchers))
            return Decision(
                Verdict.UNKNOWN if doubt else Verdict.SKIP, f"No event matched `then`. {doubt or ''}".strip()
            )
        hidden = blind.hiding(then.matchers, before=self._first_at)
        if hidden:
            return Decision(Verdict.UNKNOWN, f"The events that show are in order. {hidden}", first.cited)
        explanation = f"Line {first.cited[0].line} matches `first`, before {count(then.sure, 'event')} of `then`."
        return Decision(Verdict.PASS, explanation, [*first.cited, *then.cited[:2]])


class Within:
    """The judge of `within`: time, tokens, cost and the reply's length stay within their limits."""

    def __init__(self, check: Check) -> None:
        self._limits = check.limits
        self._reply: tuple[int, Citation] | None = None
        """The length of the latest message, and its place."""
        self._last: Seen | None = None
        self._untimed_dialog: Seen | None = None
        """A call that waited for the user's permission, for a time that the transcript counts as work."""

    def feed(self, seen: Seen) -> None:
        self._last = seen
        if seen.event.is_accepted and not seen.event.waited:
            self._untimed_dialog = self._untimed_dialog or seen
        if seen.event.kind is EventKind.MESSAGE and (not seen.is_by_subagent or seen.is_reply):
            self._reply = len(seen.event.text), seen.cite()

    def decide(self, transcript: Transcript, blind: BlindSpots) -> Decision:
        usage, cut = transcript.usage, blind.has(Blind.ANYTHING)
        reply = self._reply[0] if self._reply and not cut else None
        values = {"seconds": usage.seconds, "tokens": usage.tokens, "cost": usage.cost_usd, "reply_chars": reply}
        known = []
        for name, limit in self._limits:
            value = values[name]
            if value is not None:
                known.append((name, value, limit))
        evidence = [self._last.cite()] if self._last else []
        over = [(name, value, limit) for name, value, limit in known if value > limit]
        dialog = self._untimed_dialog
        if dialog and [name for name, _, _ in over] == ["seconds"]:
            why = f"That includes a wait of unknown length for the user's permission, on line {dialog.event.line}."
            return Decision(Verdict.UNKNOWN, f"{_format_measures(over)} {why}", [dialog.cite()])
        if over:
            return Decision(Verdict.FAIL, _format_measures(over), evidence)
        missing = [name for name, _ in self._limits if values[name] is None]
        if missing:
            return Decision(
                Verdict.UNKNOWN, f"The transcript does not show {' or '.join(missing)}. {cut or ''}".strip()
            )
        doubt = cut or blind.hiding(())
        if doubt:
            return Decision(Verdict.UNKNOWN, f"{_format_measures(known)} {doubt}", evidence)
        return Decision(Verdict.PASS, _format_measures(known), evidence)


def _format_measures(measures: list[tuple[str, float, float]]) -> str:
    """Return a sentence for each measure, with its value and its limit."""
    return " ".join(f"{name} is {round(value, 4):,}, and the limit is {limit:,}." for name, value, limit in measures)
