"""Pairs each predicted piece with what was sent for it, and words every way in which the two differ."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ctxtest.runs.agents.recipe import Piece, Role, Stage
from ctxtest.runs.verify.results import Difference, Mismatch, NotCompared
from ctxtest.wording import count

Position = tuple[int, int]
"""Which sent piece, and where in its text."""
_CLAIMED = "\udfff"
"""Overwrites what is accounted for. No decoded text holds a lone surrogate."""
_MIN_OPENING = 20
"""How many characters two texts must start with to count as the same text, changed."""


class Match(NamedTuple):
    """What was sent for a predicted piece, and where."""

    text: str | None
    position: Position


def compare(stage: Stage, predicted: Sequence[Piece], sent: Sequence[Piece]) -> tuple[Difference, ...]:
    """Return each way in which what was sent departs from the prediction."""
    differences: list[Difference] = []
    for role in Role:
        predicted_in_role = [piece for piece in predicted if piece.role is role]
        sent_in_role = [piece for piece in sent if piece.role is role]
        differences += _within_role(stage, predicted_in_role, sent_in_role)
    return tuple(differences)


def not_compared(stage: Stage, predicted: Sequence[Piece]) -> tuple[NotCompared, ...]:
    """Return the files that `compare` leaves out, each once."""
    entries = (
        NotCompared(stage.project.display_path(piece.path), piece.not_compared)
        for piece in predicted
        if piece.not_compared
    )
    return tuple(dict.fromkeys(entries))


def _within_role(stage: Stage, predicted: list[Piece], sent: list[Piece]) -> Iterator[Difference]:
    matches, extra = _match_labelled(stage, predicted, sent)
    extra += _match_by_text(predicted, sent, matches)
    for index, piece in enumerate(predicted):
        if piece.not_compared:
            matches.pop(index, None)
        elif index in matches:
            yield from _text_difference(stage, piece, matches[index].text)
        elif piece.name or piece.text is None or piece.text.strip():
            yield _difference(stage, Mismatch.NOT_SENT, piece, "Predicted, but not sent.")
    for piece in extra:
        size = f" ({_size(piece.text.strip())})" if piece.text and not piece.name else ""
        yield _difference(stage, Mismatch.NOT_PREDICTED, piece, f"Sent{size}, but not predicted.")
    for early, late in _out_of_order(predicted, matches):
        other = late.name or stage.project.display_path(late.path)
        yield _difference(stage, Mismatch.ORDER, early, f"Sent before {other}, but predicted after it.")


def _match_labelled(stage: Stage, predicted: list[Piece], sent: list[Piece]) -> tuple[dict[int, Match], list[Piece]]:
    """Return the matches by name or path, keyed by index in `predicted`, and the labelled pieces that have none."""
    matches: dict[int, Match] = {}
    extra = []
    real_paths = [os.path.realpath(stage.original(piece.path)) for piece in predicted]
    for sent_index, piece in enumerate(sent):
        if piece.name:
            fitting = [index for index, other in enumerate(predicted) if other.name == piece.name]
        elif piece.path:
            real = os.path.realpath(stage.original(piece.path))
            fitting = [index for index, other_path in enumerate(real_paths) if other_path == real]
        else:
            continue
        free = [index for index in fitting if index not in matches]
        if free:
            matches[free[0]] = Match(piece.text, (sent_index, 0))
        else:
            extra.append(piece)
    return matches, extra


def _match_by_text(predicted: list[Piece], sent: list[Piece], matches: dict[int, Match]) -> list[Piece]:
    """Add to `matches` what is found in the sent text that has no label, and return the rest of that text."""
    pool = _Pool(sent)
    for take in (pool.take_whole, pool.take_opening):
        for index, piece in enumerate(predicted):
            text = (piece.text or "").strip()
            if index in matches or not text:
                continue
            found = take(text)
            if found:
                matches[index] = found
    for index, piece in enumerate(predicted):
        if index in matches and piece.node and piece.node.lost_bytes:
            matches[index] = pool.extend(matches[index])
    return list(pool.rest())


def _text_difference(stage: Stage, piece: Piece, sent: str | None) -> Iterator[Difference]:
    if piece.text is None or sent is None:
        return
    expected, sent = piece.text.strip(), sent.strip()
    if expected == sent:
        return
    sizes = f"Predicted {_size(expected)}, sent {_size(sent)}."
    shared = _shared_opening(expected, sent)
    if shared == sent:
        yield _difference(stage, Mismatch.CUT, piece, f"Ends earlier than predicted. {sizes}")
    elif shared == expected:
        yield _difference(stage, Mismatch.CUT, piece, f"Ends later than predicted. {sizes}")
    else:
        yield _difference(stage, Mismatch.TEXT, piece, f"Differs after {_size(shared)}. {sizes}")


def _out_of_order(predicted: list[Piece], matches: dict[int, Match]) -> Iterator[tuple[Piece, Piece]]:
    """Yield each piece that came too early, with the first piece that it overtook."""
    arrived = sorted(matches, key=lambda index: matches[index].position)
    for at, index in enumerate(arrived):
        group = predicted[index].shuffled
        overtaken = (other for other in arrived[at + 1 :] if other < index)
        late = next((other for other in overtaken if not group or predicted[other].shuffled != group), None)
        if late is not None:
            yield predicted[index], predicted[late]


def _difference(stage: Stage, kind: Mismatch, piece: Piece, message: str) -> Difference:
    path = stage.project.display_path(stage.original(piece.path)) if piece.path else None
    return Difference(kind, piece.role, message, path, piece.name or None)


def _size(text: str) -> str:
    return count(len(text.encode(errors="replace")), "byte")


def _shared_opening(one: str, other: str) -> str:
    for index, (left, right) in enumerate(zip(one, other, strict=False)):
        if left != right:
            return one[:index]
    return one[: len(other)]


class _Pool:
    """The sent text that has no name or path. Each part of it can be taken once."""

    def __init__(self, sent: Sequence[Piece]) -> None:
        self._sent = sent
        self._texts = {index: piece.text or "" for index, piece in enumerate(sent) if not (piece.name or piece.path)}

    def take_whole(self, text: str) -> Match | None:
        """Return the first occurrence of `text`, or None."""
        position = next(self._occurrences(text), None)
        return self._claim(position, len(text)) if position else None

    def take_opening(self, text: str) -> Match | None:
        """Return as much of the start of `text` as was sent, or None."""
        lengths = {
            (index, start): len(_shared_opening(text, self._texts[index][start:]))
            for index, start in self._occurrences(text[:_MIN_OPENING])
        }
        if not lengths:
            return None
        longest = max(lengths, key=lambda position: lengths[position])
        return self._claim(longest, lengths[longest])

    def extend(self, found: Match) -> Match:
        """Return `found` with the text that runs on from it, for a piece that was predicted to be cut."""
        index, start = found.position
        if index not in self._texts:
            return found
        text = found.text or ""
        end = start + len(text)
        more = self._texts[index][end:].partition(_CLAIMED)[0]
        self._claim((index, end), len(more))
        return found._replace(text=text + more)

    def rest(self) -> Iterator[Piece]:
        """Yield each stretch of text that nothing has taken."""
        for index, text in self._texts.items():
            for part in text.split(_CLAIMED):
                if part.strip():
                    yield self._sent[index]._replace(text=part)

    def _occurrences(self, text: str) -> Iterator[Position]:
        for index, whole in self._texts.items():
            start = whole.find(text)
            while start >= 0:
                yield index, start
                start = whole.find(text, start + 1)

    def _claim(self, position: Position, length: int) -> Match:
        index, start = position
        whole = self._texts[index]
        self._texts[index] = whole[:start] + _CLAIMED * length + whole[start + length :]
        return Match(whole[start : start + length], position)
