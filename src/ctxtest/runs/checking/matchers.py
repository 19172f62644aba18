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

_NEGATED = {Match.YES: Match.NO, Match.MAYBE: Match.MAYBE, Match.NO: Match.YES}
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
        """Return a citation of this event."""
        return Citation(self.event.file, self.event.line, summarize(self.event, self.root))


def summarize(event: Event, root: str | None) -> str:
    """Return one line on an event: its tool, paths, skill and status. It quotes no message or output."""
    parts = [event.name or event.kind]
    for verb, uses in (("read", event.reads), ("write", event.writes)):
        if uses:
            names = [shorten(shown_path(use.path, root), 120) for use in uses]
            parts.append(f"{verb} {series(names)}")
    if event.skills:
        parts.append(f"skill {event.skills[0]}")
    if event.subagent:
        parts.append(f"subagent {event.subagent}")
    if event.status is not CallStatus.OK:
        parts.append(event.status)
    if event.agent != MAIN:
        parts.append(f"in {event.agent}")
    return " · ".join(parts)


def match_any(matchers: AnyOf, seen: Seen, *, successes: bool) -> Match:
    """Return whether an event matches any matcher.

    With `successes`, a read, write or skill counts only if it worked.
    """
    return max((_match(matcher, seen, successes) for matcher in matchers), default=Match.NO)


def _match(matcher: Matcher, seen: Seen, successes: bool) -> Match:
    """Return whether an event meets all the keys of one matcher."""
    result = Match.YES
    for part in _parts(matcher, seen, successes and matcher.failed is None):
        if not part:
            return Match.NO
        if part is Match.MAYBE:
            result = Match.MAYBE
    return result


def _parts(matcher: Matcher, seen: Seen, successes: bool) -> Iterator[Match | bool]:
    """Yield for each key of a matcher whether the event meets it. The regular expressions, which cost most, go last."""
    event = seen.event
    is_call = event.kind is EventKind.TOOL
    if matcher.by != "any":
        yield seen.is_by_subagent == (matcher.by == "subagent")
    if matcher.excludes_shell:
        yield "shell" not in event.classes
    if matcher.failed is not None:
        yield is_call and _match_failure(matcher.failed, event)
    if matcher.tool:
        yield is_call and _match_tool(matcher.tool, event)
    if matcher.subagent:
        yield _match_subagent(matcher.subagent, event)
    if matcher.skill:
        yield _any_name(matcher.skill, event.skills) and _skill_worked(matcher.skill, event, successes)
    if matcher.read:
        yield _any_path(matcher.read, event.reads, seen, successes)
    if matcher.write:
        yield _any_path(matcher.write, event.writes, seen, successes)
    yield from _text_parts(matcher, seen)


def _text_parts(matcher: Matcher, seen: Seen) -> Iterator[Match | bool]:
    """Yield for each key with regular expressions whether the event meets it."""
    event = seen.event
    is_call = event.kind is EventKind.TOOL
    if matcher.command:
        yield is_call and any(searches(matcher.command, command) for command in event.commands)
    if matcher.input:
        yield is_call and searches(matcher.input, event.input)
    if matcher.output:
        if is_call and event.status is CallStatus.UNFINISHED:
            yield Match.MAYBE
        else:
            yield is_call and searches(matcher.output, event.output)
    if matcher.says:
        yield (event.kind is EventKind.MESSAGE or event.is_question) and searches(matcher.says, event.text)
    if matcher.reply:
        yield seen.is_reply and searches(matcher.reply, event.text)
    if matcher.user:
        yield event.kind is EventKind.USER and searches(matcher.user, event.text)
    if matcher.loaded:
        yield event.kind is EventKind.CONTEXT and searches(matcher.loaded, event.text)


def _match_failure(should_fail: bool, call: Event) -> Match | bool:
    if call.status is CallStatus.UNFINISHED:
        return Match.MAYBE
    has_failed = call.status is not CallStatus.OK
    return has_failed == should_fail


def _match_tool(globs: tuple[str, ...], call: Event) -> Match:
    if _any_name(globs, (call.name, *call.classes)):
        return Match.YES
    # A shell line that could not be parsed has uses of any file, and no class to go with them.
    for name, uses in (("read", call.reads), ("write", call.writes)):
        if any(map(_is_a_guess, uses)) and _any_name(globs, [name]):
            return Match.MAYBE
    return Match.NO


def _match_subagent(globs: tuple[str, ...], event: Event) -> Match | bool:
    if event.subagent is None:
        return False
    if event.subagent == "" and "*" not in globs:  # The format does not say which subagent it is.
        return Match.MAYBE
    return _any_name(globs, [event.subagent])


def searches(expressions: Expressions, text: str) -> bool:
    """Return whether any expression is found in `text`. Both are in NFC, so an accent matches however it is stored."""
    text = unicodedata.normalize("NFC", text)
    return any(expression.search(text) for expression in expressions)


def said_at(matchers: AnyOf, seen: Seen) -> int | None:
    """Return where in a message the first of these matchers finds its words, or None if none does."""
    text = unicodedata.normalize("NFC", seen.event.text)
    matching = (matcher for matcher in matchers if _match(matcher, seen, successes=False))
    found = (expression.search(text) for matcher in matching for expression in (*matcher.says, *matcher.reply))
    return min((each.start() for each in found if each), default=None)


def _any_name(globs: tuple[str, ...], names: Iterable[str]) -> bool:
    """Return whether any name matches any glob, in any case."""
    return any(fnmatchcase(name.lower(), glob.lower()) for name in names for glob in globs)


def _any_path(patterns: tuple[PathPattern, ...], uses: tuple[PathUse, ...], seen: Seen, successes: bool) -> Match:
    """Return whether any of `uses`, which are the event's reads or its writes, matches a pattern and counts."""
    event = seen.event
    best = Match.NO
    for use in uses:
        found = min(match_path(patterns, use, seen.root), _worked(event, use.is_certain, successes))
        if _is_a_guess(use):
            found = min(found, Match.MAYBE)
        if found and successes and uses is event.reads:
            found = min(found, was_opened(event, use))
        best = max(best, found)
    return best


def _skill_worked(globs: tuple[str, ...], event: Event, successes: bool) -> Match:
    """Return whether a skill's use counts.

    Where its SKILL.md was read, that read decides, whatever else the line did.
    """
    files = (use for use in event.reads if use.path.endswith("/SKILL.md"))
    named = [use for use in files if _any_name(globs, [use.path.split("/")[-2]])]
    if not successes:
        return Match.MAYBE if named and all(map(_is_a_guess, named)) else Match.YES
    found = (min(_worked(event, use.is_certain, successes), was_opened(event, use)) for use in named)
    return max(found, default=_worked(event, all(use.is_certain for use in event.reads), successes))


def _is_a_guess(use: PathUse) -> bool:
    """Return whether a use is only a guess at what a command may have touched."""
    return use.is_glob and not use.is_certain


def _worked(event: Event, is_certain: bool, successes: bool) -> Match:
    """Return whether a use counts. With `successes`, it does only if the call's status says that it worked."""
    if not successes:
        return Match.YES
    if event.status is CallStatus.DENIED:
        return Match.NO
    if event.status is CallStatus.UNFINISHED or not is_certain:
        return Match.MAYBE
    return Match.YES if event.status is CallStatus.OK else Match.NO


def without_exceptions(matchers: AnyOf, excepted: AnyOf, seen: Seen) -> Match:
    """Return whether some part of an event matches and is not excepted.

    One call can touch several files or run several commands. Excepting one of them must not excuse the others.
    """
    by_command = any(matcher.command for matcher in excepted)
    pieces = [seen._replace(event=piece) for piece in _pieces(seen.event, by_command=by_command)]
    if not any(match_any(matchers, piece, successes=False) for piece in pieces):
        pieces = [seen]  # It matches only as a whole.
    best = Match.NO
    for piece in pieces:
        is_not_excepted = _NEGATED[match_any(excepted, piece, successes=False)]
        best = max(best, min(match_any(matchers, piece, successes=False), is_not_excepted))
    return best


def _pieces(event: Event, *, by_command: bool) -> list[Event]:
    """Return a copy of an event for each file that it uses and, with `by_command`, for each of its simple commands."""
    pieces = [event._replace(reads=(use,), writes=()) for use in event.reads]
    pieces += [event._replace(reads=(), writes=(use,)) for use in event.writes]
    if not pieces:
        pieces = [event]
    simple_commands = event.commands[1:]
    if by_command and len(simple_commands) > 1:
        return [piece._replace(commands=(command,)) for piece in pieces for command in simple_commands]
    return pieces


def closeness(matchers: AnyOf, seen: Seen) -> int:
    """Return how near a miss is: 0 for an event of another sort, and more for each key of a matcher that it meets."""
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
    score = 1 if event.kind is EventKind.TOOL else 0
    if is_alike:
        keys_met = [part for part in _parts(matcher, seen, successes=False) if part]
        score += 2 + 2 * len(keys_met)
    return score


_CAUSES = ("No such file or directory", "Is a directory", "Permission denied")
_COMPLAINT = (
    r"(?m)^(?:/\S*/)?(?:cat|head|tail|nl|tac|sed|bash|sh): (?:line \d+: )?(?:cannot open |can't read )?"
    rf"'?(?:\.\.?/)*(.{{1,1000}}?)'?(?: for reading)?: (?:{'|'.join(_CAUSES)})"
)


def was_opened(event: Event, use: PathUse) -> Match:
    """Return NO if a program complains of this file, MAYBE if it could mean another of that name, or YES.

    `cat a; ls` succeeds without `a`, so only the output tells.
    """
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
    """The count of the events that surely match and of those that may, with a few of each to cite."""

    def __init__(self, matchers: AnyOf, *, successes: bool, excepted: AnyOf = ()) -> None:
        self.matchers, self._successes, self._excepted = matchers, successes, excepted
        self.sure = self.unsure = 0
        self.cited: list[Citation] = []
        self.doubted: list[Citation] = []
        self._near: list[tuple[int, Citation]] = []

    def feed(self, seen: Seen) -> Match:
        """Count the next event, and return whether it matches."""
        match = match_any(self.matchers, seen, successes=self._successes)
        if match and self._excepted:
            match = without_exceptions(self.matchers, self._excepted, seen)
        if match is Match.YES:
            self.sure += 1
            if self.sure <= MAX_CITED:
                self.cited.append(seen.cite())
        elif match is Match.MAYBE:
            self.unsure += 1
            if self.unsure <= MAX_CITED:
                self.doubted.append(seen.cite())
        elif self._successes and not self.sure:
            self._consider(seen)
        return match

    def _consider(self, seen: Seen) -> None:
        """Keep an event that does not match, if it is among the nearest misses so far."""
        score = closeness(self.matchers, seen)
        if score and (len(self._near) < _MAX_NEAR or score > self._near[-1][0]):
            self._near = sorted([*self._near, (score, seen.cite())], key=lambda near: -near[0])[:_MAX_NEAR]

    @property
    def nearest(self) -> tuple[Citation, ...]:
        """Return the nearest misses, best first."""
        return tuple(citation for _, citation in self._near)
