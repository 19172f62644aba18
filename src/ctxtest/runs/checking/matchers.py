"""Whether an event matches a matcher (yes, no or maybe), and the count of those that do."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from ctxtest.contract.patterns import PathPattern
from ctxtest.runs.checking.model import AnyOf, Citation, Expressions, Matcher
from ctxtest.runs.checking.path_patterns import Match, match_path, shown_path
from ctxtest.runs.events import MAIN, CallStatus, Event, EventKind, PathUse
from ctxtest.wording import series, shorten

EVENT_KINDS = {
    **dict.fromkeys(("tool", "subagent", "write", "command", "input", "output", "failed"), frozenset({EventKind.TOOL})),
    **dict.fromkeys(("says", "reply"), frozenset({EventKind.MESSAGE})),
    "read": frozenset({EventKind.TOOL, EventKind.CONTEXT}),
    "skill": frozenset({EventKind.TOOL, EventKind.CONTEXT, EventKind.USER}),
    "user": frozenset({EventKind.USER}),
    "loaded": frozenset({EventKind.CONTEXT}),
}
"""The kinds of event that each key can match. A matcher whose keys have none in common could never match."""


class Seen(NamedTuple):
    """An event, with what only the whole transcript knows."""

    event: Event
    position: int
    root: str | None
    is_reply: bool = False
    is_by_subagent: bool = False

    def cite(self) -> Citation:
        return Citation(self.event.file, self.event.line, summarize(self.event, self.root))


def summarize(event: Event, root: str | None) -> str:
    parts = [event.name or event.kind]
    for verb, uses in (("read", event.reads), ("write", event.writes)):
        parts += [f"{verb} {series([shorten(shown_path(use.path, root), 120) for use in uses])}"] if uses else []
    parts += [f"skill {event.skills[0]}"] if event.skills else []
    parts += [f"subagent {event.subagent}"] if event.subagent else []
    parts += [event.status] if event.status is not CallStatus.OK else []
    return " · ".join([*parts, f"in {event.agent}"] if event.agent != MAIN else parts)


def match_any(matchers: AnyOf, seen: Seen, *, successes: bool) -> Match:
    """With `successes`, a read, a write or a skill counts only if it worked."""
    return max((_match(matcher, seen, successes) for matcher in matchers), default=Match.NO)


def _match(matcher: Matcher, seen: Seen, successes: bool) -> Match:
    result = Match.YES
    for part in _parts(matcher, seen, successes and matcher.failed is None):
        if not part:
            return Match.NO
        result = min(result, Match.YES if part is True else Match(part))
    return result


def _parts(matcher: Matcher, seen: Seen, successes: bool) -> Iterator[Match | bool]:
    event = seen.event
    is_call = event.kind is EventKind.TOOL
    if matcher.by != "any":
        yield seen.is_by_subagent == (matcher.by == "subagent")
    if matcher.failed is not None:
        has_failed = event.status is not CallStatus.OK
        yield is_call and (Match.MAYBE if event.status is CallStatus.UNFINISHED else has_failed == matcher.failed)
    if matcher.tool:
        # A shell line that could not be parsed has uses of any file, and no class to go with them.
        possible = [
            name for name, uses in (("read", event.reads), ("write", event.writes)) if any(map(_is_a_guess, uses))
        ]
        is_named = _any_name(matcher.tool, (event.name, *event.classes))
        yield is_call and (is_named or (_any_name(matcher.tool, possible) and Match.MAYBE))
    if matcher.subagent:
        is_unnamed = event.subagent == "" and "*" not in matcher.subagent
        yield event.subagent is not None and (
            Match.MAYBE if is_unnamed else _any_name(matcher.subagent, [event.subagent])
        )
    if matcher.skill:
        yield _any_name(matcher.skill, event.skills) and _skill_worked(matcher.skill, event, successes)
    for patterns, uses in ((matcher.read, event.reads), (matcher.write, event.writes)):
        if patterns:
            yield _any_path(patterns, uses, seen, successes)
    for expressions, applies, texts in (
        (matcher.command, is_call, event.commands),
        (matcher.input, is_call, (event.input,)),
        (matcher.output, is_call, (event.output,)),
        (matcher.says, event.kind is EventKind.MESSAGE or event.is_question, (event.text,)),
        (matcher.reply, seen.is_reply, (event.text,)),
        (matcher.user, event.kind is EventKind.USER, (event.text,)),
        (matcher.loaded, event.kind is EventKind.CONTEXT, (event.text,)),
    ):
        if expressions:
            is_pending = expressions is matcher.output and event.status is CallStatus.UNFINISHED
            yield applies and (Match.MAYBE if is_pending else any(searches(expressions, text) for text in texts))


def searches(expressions: Expressions, text: str) -> bool:
    """Return whether any expression is found in `text`. Both are in NFC, so an accent matches however it is stored."""
    text = unicodedata.normalize("NFC", text)
    return any(expression.search(text) for expression in expressions)


def _any_name(globs: tuple[str, ...], names: Iterable[str]) -> bool:
    return any(fnmatchcase(name.lower(), glob.lower()) for name in names for glob in globs)


def _any_path(patterns: tuple[PathPattern, ...], uses: tuple[PathUse, ...], seen: Seen, successes: bool) -> Match:
    def match(use: PathUse) -> Match:
        ceiling = Match.MAYBE if _is_a_guess(use) else Match.YES
        found = min(match_path(patterns, use, seen.root), _worked(seen.event, use.is_certain, successes), ceiling)
        return min(found, was_opened(seen.event, use)) if found and successes and uses is seen.event.reads else found

    return max(map(match, uses), default=Match.NO)


def _skill_worked(globs: tuple[str, ...], event: Event, successes: bool) -> Match:
    """Where its SKILL.md was read, that read decides, whatever else the line did."""
    files = (use for use in event.reads if use.path.endswith("/SKILL.md"))
    named = [use for use in files if _any_name(globs, [use.path.split("/")[-2]])]
    if not successes:
        return Match.MAYBE if named and all(map(_is_a_guess, named)) else Match.YES
    found = (min(_worked(event, use.is_certain, successes), was_opened(event, use)) for use in named)
    return max(found, default=_worked(event, all(use.is_certain for use in event.reads), successes))


def _is_a_guess(use: PathUse) -> bool:
    return use.is_glob and not use.is_certain


def _worked(event: Event, is_certain: bool, successes: bool) -> Match:
    if not successes:
        return Match.YES
    if event.status is CallStatus.DENIED:
        return Match.NO
    if event.status is CallStatus.UNFINISHED or not is_certain:
        return Match.MAYBE
    return Match.YES if event.status is CallStatus.OK else Match.NO


def without_exceptions(matchers: AnyOf, excepted: AnyOf, seen: Seen) -> Match:
    """One call can touch several files. Excepting one of them must not excuse the others."""
    event = seen.event
    pieces = [event._replace(reads=(use,), writes=()) for use in event.reads]
    pieces += (event._replace(reads=(), writes=(use,)) for use in event.writes)
    candidates = [seen._replace(event=piece) for piece in pieces] if len(pieces) > 1 else [seen]
    if len(event.commands) > 2 and any(matcher.command for matcher in excepted):
        candidates = [
            each._replace(event=each.event._replace(commands=(one,)))
            for each in candidates
            for one in event.commands[1:]
        ]
    if not any(match_any(matchers, each, successes=False) for each in candidates):
        candidates = [seen]  # It matches only as a whole.
    return max(
        min(match_any(matchers, each, successes=False), Match(Match.YES - match_any(excepted, each, successes=False)))
        for each in candidates
    )


def closeness(matchers: AnyOf, seen: Seen) -> int:
    """How near a miss is: 0 for an event of another sort, more the more of a matcher it has."""
    return max((_closeness(matcher, seen) for matcher in matchers), default=0)


def _closeness(matcher: Matcher, seen: Seen) -> int:
    event = seen.event
    is_alike = (
        (matcher.read and event.reads)
        or (matcher.write and event.writes)
        or (matcher.skill and event.skills)
        or (matcher.command and event.commands)
        or (matcher.subagent and event.subagent is not None)
        or ((matcher.says or matcher.reply) and event.kind is EventKind.MESSAGE)
        or (matcher.user and event.kind is EventKind.USER)
        or (matcher.loaded and event.kind is EventKind.CONTEXT)
    )
    if not is_alike:
        return int(event.kind is EventKind.TOOL)
    return 2 + (event.kind is EventKind.TOOL) + 2 * sum(map(bool, _parts(matcher, seen, False)))


_CAUSES = ("No such file or directory", "Is a directory", "Permission denied")
_COMPLAINT = (
    r"(?m)^(?:/\S*/)?(?:cat|head|tail|nl|tac|sed|bash|sh): (?:line \d+: )?(?:cannot open |can't read )?"
    rf"'?(?:\.\.?/)*(.{{1,1000}}?)'?(?: for reading)?: (?:{'|'.join(_CAUSES)})"
)


def was_opened(event: Event, use: PathUse) -> Match:
    """NO where a program complains of this file, and MAYBE where it could mean another of that name."""
    if not event.commands or not any(cause in event.output for cause in _CAUSES):
        return Match.YES
    for name in re.findall(_COMPLAINT, event.output):
        meant = {each.path for each in event.reads if f"/{each.path}".endswith(f"/{name}")}
        if use.path in meant:
            return Match.NO if len(meant) == 1 else Match.MAYBE
    return Match.YES


MAX_CITED = 5
_MAX_NEAR = 3
UNSURE = "The transcript leaves open which file, folder or subagent it was, or whether the call worked."


class Tally:
    def __init__(self, matchers: AnyOf, *, successes: bool, excepted: AnyOf = ()) -> None:
        self.matchers, self._successes, self._excepted = matchers, successes, excepted
        self.sure = self.unsure = 0
        self.cited: list[Citation] = []
        self.doubted: list[Citation] = []
        self._near: list[tuple[int, Citation]] = []

    def feed(self, seen: Seen) -> Match:
        match = match_any(self.matchers, seen, successes=self._successes)
        if match and self._excepted:
            match = without_exceptions(self.matchers, self._excepted, seen)
        if match is Match.YES:
            self.sure += 1
            self.cited += [seen.cite()] if self.sure <= MAX_CITED else []
        elif match is Match.MAYBE:
            self.unsure += 1
            self.doubted += [seen.cite()] if self.unsure <= MAX_CITED else []
        elif self._successes and not self.sure:
            self._consider(seen)
        return match

    def _consider(self, seen: Seen) -> None:
        score = closeness(self.matchers, seen)
        if score and (len(self._near) < _MAX_NEAR or score > self._near[-1][0]):
            self._near = sorted([*self._near, (score, seen.cite())], key=lambda near: -near[0])[:_MAX_NEAR]

    @property
    def nearest(self) -> tuple[Citation, ...]:
        return tuple(citation for _, citation in self._near)
