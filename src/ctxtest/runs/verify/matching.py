"""Pairs each predicted piece with what was sent for it."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ctxtest.runs.agents.recipe import Piece

Position = tuple[int, int]
"""Which sent piece, and where in its text."""
_CLAIMED = "\udfff"
"""Overwrites what is accounted for. No decoded text holds a lone surrogate."""
_LEAST_OPENING = 20


class Match(NamedTuple):
    text: str | None
    position: Position


class Matching(NamedTuple):
    matches: dict[int, Match]
    """By the index of the predicted piece."""
    extra: list[Piece]


def match(predicted: Sequence[Piece], sent: Sequence[Piece], real_path: Callable[[str], str]) -> Matching:
    """Both hold the pieces of one role."""
    matches: dict[int, Match] = {}
    extra = []
    places = [real_path(piece.path) for piece in predicted]
    for at, piece in enumerate(sent):
        if piece.name:
            fitting = [index for index, other in enumerate(predicted) if other.name == piece.name]
        elif piece.path:
            real = real_path(piece.path)
            fitting = [index for index, place in enumerate(places) if place == real]
        else:
            continue
        if (index := next((index for index in fitting if index not in matches), None)) is None:
            extra.append(piece)
        else:
            matches[index] = Match(piece.text, (at, 0))
    pool = _Pool(sent)
    for take in (pool.take_whole, pool.take_opening):
        for index, piece in enumerate(predicted):
            if index not in matches and (text := (piece.text or "").strip()) and (found := take(text)):
                matches[index] = found
    for index, piece in enumerate(predicted):
        if index in matches and piece.node and piece.node.lost_bytes:
            matches[index] = pool.extend(matches[index])
    return Matching(matches, [*extra, *pool.rest()])


def shared_opening(one: str, other: str) -> str:
    differing = (at for at, (left, right) in enumerate(zip(one, other, strict=False)) if left != right)
    return one[: next(differing, len(other))]


class _Pool:
    """The sent text that has no name or path."""

    def __init__(self, sent: Sequence[Piece]) -> None:
        self._sent = sent
        self._texts = {at: piece.text or "" for at, piece in enumerate(sent) if not (piece.name or piece.path)}

    def take_whole(self, text: str) -> Match | None:
        position = next(self._occurrences(text), None)
        return position and self._claim(position, len(text))

    def take_opening(self, text: str) -> Match | None:
        """As much of the start of `text` as was sent."""
        lengths = {
            (at, start): len(shared_opening(text, self._texts[at][start:]))
            for at, start in self._occurrences(text[:_LEAST_OPENING])
        }
        return self._claim(*max(lengths.items(), key=lambda item: item[1])) if lengths else None

    def extend(self, found: Match) -> Match:
        """What runs on from a text that was predicted to be cut belongs to it."""
        (at, start), text = found.position, found.text or ""
        if at not in self._texts:
            return found
        more = self._claim((at, end := start + len(text)), len(self._texts[at][end:].partition(_CLAIMED)[0]))
        return found._replace(text=text + (more.text or ""))

    def rest(self) -> Iterator[Piece]:
        for at, text in self._texts.items():
            yield from (self._sent[at]._replace(text=part) for part in text.split(_CLAIMED) if part.strip())

    def _occurrences(self, text: str) -> Iterator[Position]:
        for at, whole in self._texts.items():
            start = -1
            while (start := whole.find(text, start + 1)) >= 0:
                yield at, start

    def _claim(self, position: Position, length: int) -> Match:
        at, start = position
        whole = self._texts[at]
        self._texts[at] = whole[:start] + _CLAIMED * length + whole[start + length :]
        return Match(whole[start : start + length], position)
