"""Takes one evaluation through its preflight and its runs on a thread of its own, for a caller that watches."""

import os
import threading
from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import Any, NamedTuple

from msgspec.structs import replace

from ctxtest.errors import ContextTestError
from ctxtest.runs.evaluation import api
from ctxtest.runs.evaluation.events import EvalEvent, Finished, LogsOpened, Opened, Started, StepStarted
from ctxtest.runs.evaluation.launcher import Stopped
from ctxtest.runs.evaluation.plans import Plan
from ctxtest.runs.evaluation.preflight import preflight
from ctxtest.runs.records import Metadata, Slot


class Phase(StrEnum):
    """How far an evaluation is."""

    PREFLIGHT = "preflight"
    READY = "ready"
    """The plan waits for a confirmation."""
    RUNNING = "running"
    ENDED = "ended"


class ActiveRun(NamedTuple):
    """A run that is under way."""

    step: str = "workspace"
    logs: str | None = None
    """The folder where its logs grow, which are not yet masked."""


class Progress(NamedTuple):
    """An evaluation at one moment. Finished rows are in its run folder."""

    phase: Phase = Phase.PREFLIGHT
    trying: str | None = None
    """The cases that the preflight is at."""
    plan: Plan | None = None
    folder: str | None = None
    active: Mapping[Slot, ActiveRun] = {}
    problems: tuple[str, ...] = ()
    """Why it ended early."""
    is_stop_asked: bool = False

    @property
    def is_busy(self) -> bool:
        return self.phase in (Phase.PREFLIGHT, Phase.RUNNING)


class Evaluation:
    """One request. Its preflight begins at once, and no agent starts until `start` is called."""

    def __init__(self, request: api.EvalRequest) -> None:
        self.id = os.urandom(8).hex()
        self.progress = Progress()
        """It is replaced, never changed, so a reader needs no lock."""
        self._request = request
        self._lock = threading.RLock()
        self._stop = threading.Event()
        self._thread = self._in_background(self._prepare)

    def start(self) -> None:
        """Begin the plan's runs, unless it is not ready or has begun."""
        with self._lock:
            plan = self.progress.plan
            if plan and self.progress.phase is Phase.READY:
                self._update(phase=Phase.RUNNING)
                self._thread = self._in_background(lambda: self._run(plan))

    def stop(self) -> None:
        """End the programs that are running, and return once they are gone. Every finished row is kept."""
        with self._lock:
            if self.progress.phase is Phase.READY:
                self._update(phase=Phase.ENDED)
            self._update(is_stop_asked=True)
            self._stop.set()
        self._thread.join()

    def _in_background(self, work: Callable[[], None]) -> threading.Thread:
        thread = threading.Thread(target=self._ending_on_error, args=(work,), daemon=True)
        thread.start()
        return thread

    def _ending_on_error(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Stopped:
            self._end()
        except ContextTestError as error:
            self._end(*error.messages)
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            self._end(f"{place}{error.strerror or error}. Rows that were finished are kept.")
        except Exception as error:
            self._end(f"context-test failed with {type(error).__name__}. Its terminal has the details.")
            raise

    def _prepare(self) -> None:
        plan = preflight(api.plan(self._request), lambda cases: self._update(trying=cases), stop=self._stop)
        with self._lock:
            self._update(phase=Phase.ENDED if self._stop.is_set() else Phase.READY, plan=plan)

    def _run(self, plan: Plan) -> None:
        current = api.plan(self._request)
        if (current.manifest, current.spec.eval) != (plan.manifest, plan.spec.eval):
            raise ContextTestError(
                "The inputs have changed since the preflight, so no agent was started. Run it again."
            )
        if self._stop.is_set():
            raise Stopped
        result = api.run(plan._replace(metadata=_started_as(plan, current)), self._note, self._stop)
        if result.stop_reason and result.unfinished:
            self._end(result.stop_reason)
        elif result.is_budget_blind:
            self._end("A run reported no cost, so the budget may not have been kept.")
        else:
            self._end()

    def _note(self, event: EvalEvent) -> None:
        active = dict(self.progress.active)
        if isinstance(event, Opened):
            self._update(folder=event.folder)
        elif isinstance(event, Started):
            active[event.slot] = ActiveRun()
        elif isinstance(event, LogsOpened):
            active[event.slot] = active[event.slot]._replace(logs=event.folder)
        elif isinstance(event, StepStarted):
            active[event.slot] = active[event.slot]._replace(step=event.step)
        elif isinstance(event, Finished):
            del active[event.row.slot]
        self._update(active=active)

    def _end(self, *problems: str) -> None:
        self._update(phase=Phase.ENDED, active={}, problems=problems)

    def _update(self, **changes: Any) -> None:
        with self._lock:
            self.progress = self.progress._replace(**changes)


def _started_as(plan: Plan, current: Plan) -> Metadata:
    """Return the plan's metadata with the time of the confirmation, which may come long after the preflight."""
    return replace(plan.metadata, started=current.metadata.started)
