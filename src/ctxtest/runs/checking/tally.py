"""Counts the matches of a stream of events, and keeps a few to cite."""

from ctxtest.runs.checking.matching import Seen, closeness, match_any, without_exceptions
from ctxtest.runs.checking.model import AnyOf, Citation
from ctxtest.runs.checking.path_patterns import Match

MOST_CITED = 5
_MOST_NEAR = 3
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
            self.cited += [seen.cite()] if self.sure <= MOST_CITED else []
        elif match is Match.MAYBE:
            self.unsure += 1
            self.doubted += [seen.cite()] if self.unsure <= MOST_CITED else []
        elif self._successes and not self.sure:
            self._consider(seen)
        return match

    def _consider(self, seen: Seen) -> None:
        score = closeness(self.matchers, seen)
        if score and (len(self._near) < _MOST_NEAR or score > self._near[-1][0]):
            self._near = sorted([*self._near, (score, seen.cite())], key=lambda near: -near[0])[:_MOST_NEAR]

    @property
    def nearest(self) -> tuple[Citation, ...]:
        return tuple(citation for _, citation in self._near)
