"""Words every way in which what was sent departs from the prediction."""

import os
from collections.abc import Iterator, Sequence

from ctxtest.runs.agents.recipe import Piece, Role, Stage
from ctxtest.runs.verify.matching import Match, match, shared_opening
from ctxtest.runs.verify.results import Difference, Mismatch, NotCompared
from ctxtest.wording import count


def compare(stage: Stage, predicted: Sequence[Piece], sent: Sequence[Piece]) -> tuple[Difference, ...]:
    return tuple(
        difference
        for role in Role
        for difference in _within_role(stage, *([p for p in side if p.role is role] for side in (predicted, sent)))
    )


def not_compared(stage: Stage, predicted: Sequence[Piece]) -> tuple[NotCompared, ...]:
    """Return the files that `compare` leaves out, each once."""
    entries = (
        NotCompared(stage.project.display_path(piece.path), piece.not_compared)
        for piece in predicted
        if piece.not_compared
    )
    return tuple(dict.fromkeys(entries))


def _within_role(stage: Stage, predicted: list[Piece], sent: list[Piece]) -> Iterator[Difference]:
    matches, extra = match(predicted, sent, lambda path: os.path.realpath(stage.original(path)))
    for index, piece in enumerate(predicted):
        if piece.not_compared:
            matches.pop(index, None)
        elif index not in matches:
            if piece.name or piece.text is None or piece.text.strip():
                yield _difference(stage, Mismatch.NOT_SENT, piece, "Predicted, but not sent.")
        elif change := _change(piece, matches[index].text):
            yield _difference(stage, change[0], piece, change[1])
    for piece in extra:
        size = f" ({_size(piece.text.strip())})" if piece.text and not piece.name else ""
        yield _difference(stage, Mismatch.NOT_PREDICTED, piece, f"Sent{size}, but not predicted.")
    for early, late in _out_of_order(predicted, matches):
        other = late.name or stage.project.display_path(late.path)
        yield _difference(stage, Mismatch.ORDER, early, f"Sent before {other}, but predicted after it.")


def _change(piece: Piece, sent: str | None) -> tuple[Mismatch, str] | None:
    if piece.text is None or sent is None or (expected := piece.text.strip()) == (sent := sent.strip()):
        return None
    sizes = f"Predicted {_size(expected)}, sent {_size(sent)}."
    shared = shared_opening(expected, sent)
    if shared in (expected, sent):
        return Mismatch.CUT, f"Ends {'earlier' if shared == sent else 'later'} than predicted. {sizes}"
    return Mismatch.TEXT, f"Differs after {_size(shared)}. {sizes}"


def _out_of_order(predicted: list[Piece], matches: dict[int, Match]) -> Iterator[tuple[Piece, Piece]]:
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
