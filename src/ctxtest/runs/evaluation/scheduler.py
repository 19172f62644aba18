"""Keeps some runs going at once, until all are done or there is a reason to stop."""

import os
import threading
from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import partial

from msgspec.structs import replace

from ctxtest.errors import ContextTestError
from ctxtest.runs.evaluation.events import Finished, Listener, LogsOpened, Started, Step, StepStarted
from ctxtest.runs.evaluation.launcher import Launcher, Stopped
from ctxtest.runs.evaluation.plans import Plan
from ctxtest.runs.evaluation.trial import Task, Trial, error_row, mask_workspace
from ctxtest.runs.processes import signals_postponed
from ctxtest.runs.records import Row, RowStatus, Slot
from ctxtest.runs.run_folder import append_row, slot_folder
from ctxtest.runs.workspaces import WorkspaceFactory
from ctxtest.runs.workspaces.folders import remove_folder

MAX_ERRORS_IN_A_ROW = 3
_POLL_SECONDS = 0.1
KEPT_WORKSPACE = "workspace"


class Brake:
    """Says, from the rows so far, why no more runs may start."""

    def __init__(self, budget: float | None, spent: float) -> None:
        self._budget, self._spent, self._errors = budget, spent, 0
        self.reason: str | None = None
        self.is_budget_blind = False
        self._check_budget()

    def note(self, row: Row) -> None:
        """Count a finished run's cost and error, and set `reason` if no more may start."""
        self._spent += row.cost_usd or 0
        self._errors = self._errors + 1 if row.status is RowStatus.ERROR else 0
        if self._errors >= MAX_ERRORS_IN_A_ROW:
            self.reason = self.reason or f"{self._errors} runs in a row ended in an error. The last: {row.error}"
        has_spent = row.status is not RowStatus.ERROR or bool(row.tokens)
        if self._budget is not None and row.cost_usd is None and has_spent:
            self.is_budget_blind = True
            advice = "With --budget none, the run goes on without one."
            self.reason = self.reason or f"a run of {row.agent} reported no cost, so --budget cannot be kept. {advice}"
        self._check_budget()

    def _check_budget(self) -> None:
        if self._budget is not None and round(self._spent, 9) >= self._budget:
            spent = f"${self._spent:,.2f} is spent, and the budget is ${self._budget:,.2f}."
            self.reason = self.reason or f"{spent} It holds until you give another --budget."


class Scheduler:
    """Runs slots of a plan into a run folder, several at once. `on_event` gets one event at a time."""

    def __init__(
        self,
        plan: Plan,
        folder: str,
        factory: WorkspaceFactory,
        brake: Brake,
        on_event: Listener,
        stop: threading.Event,
    ) -> None:
        self._plan = plan
        self._folder = folder
        self._factory = factory
        self._brake = brake
        self._on_event = on_event
        self._stop = stop
        """The caller's, which we only read."""
        self._ending = threading.Event()
        """Ends the programs of every job."""
        self._lock = threading.Lock()
        self._waiting: deque[Slot] = deque()
        self._successors: dict[Slot, Slot] = {}
        """The slot that is likely to start when this one ends."""

    def run(self, slots: Sequence[Slot]) -> None:
        """Run the slots in order. However this ends, every program that it started has ended."""
        jobs = self._plan.invocation.jobs or self._plan.spec.eval.jobs
        self._waiting.extend(slots)
        self._successors = dict(zip(slots, slots[jobs:], strict=False))
        pool = ThreadPoolExecutor(jobs)
        try:
            with signals_postponed():
                workers = {pool.submit(self._work) for _ in range(min(jobs, len(slots)))}
            while workers:
                # The timeout also lets Ctrl-C through on Windows, and when the signal lands on another thread.
                done, workers = wait(workers, timeout=_POLL_SECONDS, return_when=FIRST_EXCEPTION)
                for worker in done:
                    worker.result()
                if self._stop.is_set():
                    self._ending.set()
        finally:
            with signals_postponed():
                self._ending.set()
                pool.shutdown()

    def _work(self) -> None:
        """Run one waiting slot after another, as one of the jobs."""
        while slot := self._take():
            try:
                self._run_one(slot)
            except Stopped:
                return

    def _take(self) -> Slot | None:
        """Return the next slot and announce its start, or None if no more may start."""
        with self._lock:
            if not self._waiting or self._brake.reason or self._is_stopping():
                return None
            slot = self._waiting.popleft()
            self._on_event(Started(slot))
            return slot

    def _is_stopping(self) -> bool:
        return self._stop.is_set() or self._ending.is_set()

    def _announce_step(self, slot: Slot, step: Step) -> None:
        with self._lock:
            self._on_event(StepStarted(slot, step))

    def _record(self, row: Row) -> None:
        """Store and announce a row."""
        with self._lock:
            # Ctrl-C also reaches the Git that makes a workspace, which is no error of that run.
            if self._is_stopping() and row.status is RowStatus.ERROR:
                return
            append_row(self._folder, row)
            self._brake.note(row)
            self._on_event(Finished(row))

    def _run_one(self, slot: Slot) -> None:
        plan, task = self._plan, self._task(slot)
        blank = error_row(slot, slot_folder(slot, plan.manifest))
        files = os.path.join(self._folder, blank.folder)
        remove_folder(files)  # Of an attempt that ended in an error or was cut off.
        try:
            workspace = self._factory.create(task.case.settings.ref, slot.variant)
        except ContextTestError as error:
            self._record(replace(blank, error=plan.masker.message(str(error))))
            return
        try:
            successor = self._successors.get(slot)
            if successor:
                self._factory.create_ahead(self._task(successor).case.settings.ref, successor.variant)
            launcher = Launcher(workspace.cwd, {**plan.machine.env, "PWD": workspace.cwd}, self._ending)
            trial = Trial(task, workspace, launcher, plan.masker, blank, partial(self._announce_step, slot))
            with self._lock:
                self._on_event(LogsOpened(slot, trial.logs))
            row = trial.run(files)
            self._record(row)
            keep = plan.invocation.keep
            if keep == "always" or (keep == "failed" and row.status is not RowStatus.PASSED):
                mask_workspace(workspace.path, plan.masker)
                workspace.keep_at(os.path.join(files, KEPT_WORKSPACE))
        finally:
            workspace.remove()

    def _task(self, slot: Slot) -> Task:
        plan = self._plan
        case = plan.matrix.cases[slot.case]
        prompts = (plan.spec.eval.first_prompt(case), *case.prompts[1:])
        checks = (*plan.spec.checks, *case.checks)
        solution = plan.inputs.solutions.get(case.id)
        return Task(case, plan.matrix.agents[slot.agent], prompts, checks, plan.check_ids, plan.machine, solution)
