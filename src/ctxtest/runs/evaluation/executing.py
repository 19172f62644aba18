"""Fills a run folder."""

import os
import threading
from collections.abc import Sequence

from ctxtest.errors import ContextTestError
from ctxtest.runs.evaluation.artifacts import mask_workspace
from ctxtest.runs.evaluation.launcher import Launcher
from ctxtest.runs.evaluation.preparing import Prepared
from ctxtest.runs.evaluation.scheduling import Brake, Recorder, run_all
from ctxtest.runs.evaluation.trial import Task, Trial, error_row
from ctxtest.runs.records import Row, RowStatus, Slot
from ctxtest.runs.run_folder import RunData, append_row, read_runs, slot_folder, start_folder
from ctxtest.runs.workspaces.folders import remove_folder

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
            workspace = prepared.workshop.create(task.case.settings.ref, slot.variant)
        except ContextTestError as error:
            record(blank._replace(error=prepared.masker.message(str(error))))
            return
        try:
            if successor := self._successors.get(slot):
                prepared.workshop.create_ahead(self._task(successor).case.settings.ref, successor.variant)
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
