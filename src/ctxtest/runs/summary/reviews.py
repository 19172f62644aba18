"""What people thought of single runs. Reviews are kept in the run folder, and change no measured figure."""

import json
import os
import threading
import time
from collections.abc import Iterator
from enum import StrEnum

import msgspec

from ctxtest.errors import ContextTestError
from ctxtest.runs.records import REVIEWS, Record, Row, RowStatus, Slot
from ctxtest.runs.run_folder import RunData, append_record
from ctxtest.runs.secrets import Masker

MAX_NOTE_CHARACTERS = 10_000
_WRITING = threading.Lock()


class Opinion(StrEnum):
    """What a reviewer makes of a run."""

    PASS = "pass"
    FAIL = "fail"
    UNSURE = "unsure"


class Review(Record, frozen=True):
    """One review. Of several for a run, the last counts."""

    case: str
    agent: str
    variant: str
    trial: int
    status: RowStatus
    """The measured status of the run that was reviewed. A retry after an error is another run."""
    opinion: Opinion
    note: str
    time: str
    """ISO 8601, UTC."""

    @property
    def slot(self) -> Slot:
        """The run's place in the matrix."""
        return Slot(self.case, self.agent, self.variant, self.trial)


def add_review(run: RunData, row: Row, opinion: Opinion, note: str) -> None:
    """Store a review in the folder that holds the row. Raises ContextTestError."""
    if len(note) > MAX_NOTE_CHARACTERS:
        raise ContextTestError(f"The note has {len(note):,} characters. Shorten it to {MAX_NOTE_CHARACTERS:,}.")
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    review = Review(row.case, row.agent, row.variant, row.trial, row.status, opinion, note, now)
    path = os.path.join(run.homes[row.slot], REVIEWS)
    # A run folder from elsewhere must not choose which file is written.
    if os.path.islink(path):
        raise ContextTestError(f"{REVIEWS} is a link, so nothing was written. Remove it.")
    try:
        with _WRITING:
            append_record(path, review)
    except OSError as error:
        raise ContextTestError(f"{REVIEWS} cannot be written: {error.strerror}.") from error


def read_reviews(run: RunData, masker: Masker) -> tuple[tuple[Review, ...], list[str]]:
    """Return the review that counts for each run, masked and in the order of the plan, and the warnings."""
    warnings: list[str] = []
    latest = {
        (folder, review.slot, review.status): review
        for folder in sorted(set(run.homes.values()))
        for review in _stored(folder, warnings)
    }
    found = (latest.get((run.homes[row.slot], row.slot, row.status)) for row in run.rows)
    return tuple(msgspec.structs.replace(each, note=masker.text(each.note)) for each in found if each), warnings


def _stored(folder: str, warnings: list[str]) -> Iterator[Review]:
    try:
        with open(os.path.join(folder, REVIEWS), "rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    if line.strip():
                        yield msgspec.convert(json.loads(line), Review)
                except (msgspec.ValidationError, ValueError, RecursionError):
                    warnings.append(f"Line {number} of {REVIEWS} is cut off or damaged, and is left out.")
    except FileNotFoundError:
        return
    except OSError as error:
        warnings.append(f"{REVIEWS} cannot be read: {error.strerror}.")
