"""Keeps some runs going at once, until all are done or there is a reason to stop."""

import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from ctxtest.errors import ContextTestError
from ctxtest.runs.evaluation.launcher import Launcher, Stopped
from ctxtest.runs.evaluation.plans import Prepared
from ctxtest.runs.evaluation.trial import Task, Trial, error_row, mask_workspace
from ctxtest.runs.processes import signals_postponed
from ctxtest.runs.records import Row, RowStatus, Slot
from ctxtest.runs.run_folder import RunData, append_row, read_runs, slot_folder, start_folder
from ctxtest.runs.workspaces.folders import remove_folder

MAX_ERRORS_IN_A_ROW = 3
Recorder = Callable[[Row], None]


class Brake:
    """Says, from the rows so far, why no more runs may start."""

    def __init__(self, budget: float | None, spent: float) -> None:
        self._budget, self._spent, self._errors = budget, spent, 0
        self.reason: str | None = None
        self.is_budget_blind = False
        self._mind_budget()

    def note(self, row: Row) -> None:
        self._spent += row.cost_usd or 0
        self._errors = self._errors + 1 if row.status is RowStatus.ERROR else 0
        if self._errors >= MAX_ERRORS_IN_A_ROW:
            self.reason = self.reason or f"{self._errors} runs in a row ended in an error. The last: {row.error}"
        has_spent = row.status is not RowStatus.ERROR or bool(row.tokens)
        if self._budget is not None and row.cost_usd is None and has_spent:
            self.is_budget_blind = True
            advice = "With --budget none, the run goes on without one."
            self.reason = self.reason or f"a run of {row.agent} reported no cost, so --budget cannot be kept. {advice}"
        self._mind_budget()

    def _mind_budget(self) -> None:
        if self._budget is not None and round(self._spent, 9) >= self._budget:
            spent = f"${self._spent:,.2f} is spent, and the budget is ${self._budget:,.2f}."
            self.reason = self.reason or f"{spent} It holds until you give another --budget."


def run_all(
    slots: Sequence[Slot],
    jobs: int,
    brake: Brake,
    run: Callable[[Slot, threading.Event, Recorder], None],
    save: Recorder,
) -> None:
    """`save` gets one row at a time. However this ends, every program that it started has ended."""
    waiting, stop, lock = deque(slots), threading.Event(), threading.Lock()

    def record(row: Row) -> None:
        with lock:
            # Ctrl-C also reaches the Git that makes a workspace, which is no error of that run.
            if not (stop.is_set() and row.status is RowStatus.ERROR):
                save(row)
                brake.note(row)

    def take() -> Slot | None:
        with lock:
            return waiting.popleft() if waiting and not brake.reason and not stop.is_set() else None

    def work() -> None:
        while slot := take():
            try:
                run(slot, stop, record)
            except Stopped:
                return

    pool = ThreadPoolExecutor(jobs)
    try:
        with signals_postponed():
            workers = {pool.submit(work) for _ in range(min(jobs, len(slots)))}
        while workers:
            # The timeout lets Ctrl-C through on Windows, and when the signal lands on another thread.
            done, workers = wait(workers, timeout=0.2, return_when=FIRST_EXCEPTION)
            for worker in done:
                worker.result()
    finally:
        with signals_postponed():
            stop.set()
            pool.shutdown()


KEPT_WORKSPACE = "workspace"


def start_run(prepared: Prepared, folder: str) -> None:
    start_folder(folder, prepared.manifest, prepared.metadata)


def earlier_run(prepared: Prepared, folder: str) -> RunData:
    """What the folder holds so far. Raises ContextTestError if that came from other inputs."""
    run, now = read_runs([folder]), prepared.manifest
    if (run.manifest.fingerprint, run.manifest.slots) == (now.fingerprint, now.slots):
        return run
    moved = {case.commit for case in run.manifest.cases} - {case.commit for case in now.cases}
    what = f"the code is no longer that of {min(moved)[:12]}" if moved else "the eval file or the context differs"
    raise ContextTestError(f"the inputs have changed since this run began: {what}. Restore them, or start a new run.")


def pending(prepared: Prepared, rows: Sequence[Row]) -> list[Slot]:
    done = {row.slot for row in rows if row.status is not RowStatus.ERROR}
    return [slot for slot in prepared.share if slot not in done]


class Execution:
    def __init__(self, prepared: Prepared, folder: str, keep: str) -> None:
        self._prepared, self._folder, self._keep = prepared, folder, keep
        self._successors: dict[Slot, Slot] = {}
        """The slot that is likely to start when this one ends."""

    def run(self, slots: Sequence[Slot], jobs: int | None, brake: Brake, show: Recorder) -> None:
        def save(row: Row) -> None:
            append_row(self._folder, row)
            show(row)

        jobs = jobs or self._prepared.spec.eval.jobs
        self._successors = dict(zip(slots, slots[jobs:], strict=False))
        run_all(slots, jobs, brake, self._run_one, save)

    def _run_one(self, slot: Slot, stop: threading.Event, record: Recorder) -> None:
        prepared, task = self._prepared, self._task(slot)
        blank = error_row(slot, slot_folder(slot, prepared.manifest))
        remove_folder(files := os.path.join(self._folder, blank.folder))  # Of an attempt that erred or was cut off.
        try:
            workspace = prepared.factory.create(task.case.settings.ref, slot.variant)
        except ContextTestError as error:
            record(blank._replace(error=prepared.masker.message(str(error))))
            return
        try:
            if successor := self._successors.get(slot):
                prepared.factory.create_ahead(self._task(successor).case.settings.ref, successor.variant)
            launcher = Launcher(workspace.cwd, {**prepared.machine.env, "PWD": workspace.cwd}, stop)
            record(row := Trial(task, workspace, launcher, prepared.masker, blank).run(files))
            if self._keep == "always" or (self._keep == "failed" and row.status is not RowStatus.PASSED):
                mask_workspace(workspace.path, prepared.masker)
                workspace.keep_at(os.path.join(files, KEPT_WORKSPACE))
        finally:
            workspace.remove()

    def _task(self, slot: Slot) -> Task:
        spec, matrix = self._prepared.spec, self._prepared.matrix
        case = matrix.cases[slot.case]
        prompts = (spec.eval.first_prompt(case), *case.prompts[1:])
        checks = (*spec.checks, *case.checks)
        return Task(case, matrix.agents[slot.agent], prompts, checks, self._prepared.check_ids, self._prepared.machine)
