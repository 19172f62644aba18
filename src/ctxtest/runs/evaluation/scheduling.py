"""Keeps some runs going at once, until all are done or there is a reason to stop."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from ctxtest.runs.evaluation.launcher import Stopped
from ctxtest.runs.processes import signals_postponed
from ctxtest.runs.records import Row, RowStatus, Slot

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
