"""What the views of the Experiments page share: the eval file, the run folders and the latest evaluation."""

import os
import threading
from collections.abc import Mapping

from flask import abort

from ctxtest.app.state import current_state
from ctxtest.errors import ContextTestError
from ctxtest.runs.evaluation.api import EvalRequest
from ctxtest.runs.evaluation.background import Evaluation, Progress
from ctxtest.runs.records import MANIFEST
from ctxtest.runs.run_folder import DEFAULT_PARENT
from ctxtest.runs.spec.loading import nearest_spec

KEPT_AS = "experiments"
MAX_TRIALS = 10_000
MAX_JOBS = 256


class Desk:
    """Holds the app's one evaluation, so that it goes on when the tab is closed."""

    def __init__(self) -> None:
        self.evaluation: Evaluation | None = None
        self.typed: dict[str, str] = {}
        """The last preflight's numbers, which its form starts from."""
        self.left_out: dict[str, set[str]] = {}
        """The cases, variants and agents that it left out."""
        self._lock = threading.Lock()

    def prepare(self, request: EvalRequest) -> None:
        """Begin the preflight of a request, in place of a plan that waits. Raises ContextTestError."""
        with self._lock:
            if self.evaluation and self.evaluation.progress.is_busy:
                raise ContextTestError("Another experiment is at work in this app. Wait for it, or stop it.")
            self.close()
            self.evaluation = Evaluation(request)

    def progress_of(self, folder: str) -> Progress | None:
        """Return the evaluation's progress, if it is that of this run folder."""
        progress = self.evaluation.progress if self.evaluation else None
        is_its_folder = progress and progress.folder and os.path.basename(progress.folder) == os.path.basename(folder)
        return progress if is_its_folder else None

    def close(self) -> None:
        """End the evaluation and its agents."""
        if self.evaluation:
            self.evaluation.stop()


def current_desk() -> Desk:
    """Return the desk of the app that is answering this request."""
    return current_state().kept(KEPT_AS, Desk)


def start_folder() -> str:
    """Return the folder that the app was started for."""
    state = current_state()
    return os.path.normpath(state.host.native(state.request.directory))


def spec_path() -> str | None:
    """Return the eval file that `eval` would take, or None."""
    return nearest_spec(start_folder())


def run_folders() -> dict[str, str]:
    """Return the path of each run folder by its name, the latest first."""
    parent = os.path.join(start_folder(), DEFAULT_PARENT)
    names = sorted(os.listdir(parent), reverse=True) if os.path.isdir(parent) else []
    return {name: os.path.join(parent, name) for name in names if os.path.isfile(os.path.join(parent, name, MANIFEST))}


def folder_named(name: str) -> str:
    """Return a run folder's path. The name from the request is only a key, and never becomes a path."""
    return run_folders().get(name) or abort(404, "There is no such run folder.")


class Numbers:
    """The trials, jobs and budget of a form. One that is left empty is None."""

    def __init__(self, form: Mapping[str, str]) -> None:
        self.typed = {key: form.get(key, "").strip() for key in ("trials", "jobs", "budget")}
        self.errors: dict[str, list[str]] = {}
        self.trials = self._whole("trials", MAX_TRIALS)
        self.jobs = self._whole("jobs", MAX_JOBS)
        self.lifts_budget = self.typed["budget"] == "none"
        self.budget = None if self.lifts_budget else self._dollars()

    def _whole(self, key: str, most: int) -> int | None:
        text = self.typed[key]
        if text.isdecimal() and len(text) < 10 and 1 <= int(text) <= most:
            return int(text)
        if text:
            self.errors[key] = [f"Give a whole number from 1 to {most:,}."]
        return None

    def _dollars(self) -> float | None:
        text = self.typed["budget"]
        try:
            if 0 < float(text) < float("inf"):
                return float(text)
        except ValueError:
            if not text:
                return None
        self.errors["budget"] = ["Give a number of dollars above 0, or none."]
        return None
