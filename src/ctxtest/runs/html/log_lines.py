"""A log's excerpt as numbered lines, with those marked at which its run failed."""

from collections.abc import Sequence
from typing import NamedTuple

from ctxtest.runs.html.excerpts import Excerpt, Piece
from ctxtest.runs.records import SETUP_LOG, STDERR, STDOUT, TRANSCRIPT, VALIDATION_LOG, Row, RowStatus
from ctxtest.runs.summary.failing_lines import failing_index


class LogLine(NamedTuple):
    """One line, with its line end and its number in the file."""

    number: int
    text: str


class Log(NamedTuple):
    """The lines on either side of what is left out."""

    head: list[LogLine]
    tail: list[LogLine]
    failing: frozenset[int]
    """The numbers of the lines that show why the run did not pass."""


def numbered_log(name: str, excerpt: Excerpt, row: Row, validate: Sequence[str]) -> Log:
    """Return the excerpt of one of a run's files as lines. `validate` holds the commands of its case."""
    head, tail = _numbered(excerpt.head, 1), _numbered(excerpt.tail, excerpt.tail_line)
    lines = [*head, *tail]
    failed = (check for check in row.checks if check.status == "FAIL")
    cited = {quote.line for check in failed for quote in check.events if quote.file == name and not quote.is_near}
    failing = cited & {line.number for line in lines}
    if lines and row.status is RowStatus.TIMEOUT and name in (STDOUT, TRANSCRIPT):
        failing.add(lines[-1].number)
    has_failed_validation = name == VALIDATION_LOG and row.validation == "failed"
    if lines and (has_failed_validation or (row.status is RowStatus.ERROR and name in (SETUP_LOG, STDERR))):
        index = failing_index([line.text.rstrip() for line in lines], validate)
        failing.add(lines[index].number)
    return Log(head, tail, frozenset(failing))


def _numbered(pieces: Sequence[Piece], first: int) -> list[LogLine]:
    *ended, last = "".join(piece.text for piece in pieces).split("\n")
    texts = [f"{text}\n" for text in ended] + ([last] if last else [])
    return [LogLine(number, text) for number, text in enumerate(texts, first)]
