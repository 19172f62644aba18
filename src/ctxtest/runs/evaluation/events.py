"""What an evaluation tells its caller while it runs. The events of a transcript are in `runs/events.py`."""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

from ctxtest.runs.records import Row, Slot


class Opened(NamedTuple):
    """The run folder is ready and locked. This is always the first event."""

    folder: str
    to_go: tuple[Slot, ...]
    done: tuple[Row, ...]
    """The rows of an earlier attempt that will not be run again."""
    spent_usd: float


class Started(NamedTuple):
    """A run has begun."""

    slot: Slot


class LogsOpened(NamedTuple):
    """A run has its workspace. Its logs grow in `folder`, not yet masked, and are gone from there when it ends."""

    slot: Slot
    folder: str


class Step(StrEnum):
    """The parts of a run, in order. One that has nothing to do is left out."""

    SETUP = "setup"
    AGENT = "agent"
    CHECKS = "checks"
    VALIDATION = "validation"


class StepStarted(NamedTuple):
    """A run has reached one of its steps."""

    slot: Slot
    step: Step


class Finished(NamedTuple):
    """A run has ended, and its row is stored. A run that is stopped has no such event."""

    row: Row


EvalEvent = Opened | Started | LogsOpened | StepStarted | Finished
Listener = Callable[[EvalEvent], None]
