"""The way into `eval`: `plan` checks a request at no cost, and `run` carries the plan out. Neither prints."""

import os
import threading
from typing import NamedTuple

from msgspec.structs import replace

from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.files.store import with_slashes
from ctxtest.files.writing import write_atomically
from ctxtest.host import Host
from ctxtest.render.markdown import paint_markdown
from ctxtest.render.page import Folding
from ctxtest.runs import run_folder
from ctxtest.runs.evaluation.events import Listener, Opened
from ctxtest.runs.evaluation.plans import Plan, make_plan, open_factory
from ctxtest.runs.evaluation.scheduler import Brake, Scheduler
from ctxtest.runs.records import REPORT, Invocation, Manifest, RowStatus, Selection, Slot
from ctxtest.runs.run_folder import RunData
from ctxtest.runs.spec.loading import load_spec, nearest_spec
from ctxtest.runs.spec.model import Spec
from ctxtest.runs.summary.model import Summary
from ctxtest.runs.summary.page import summary_page
from ctxtest.runs.summary.report import summarize
from ctxtest.wording import series


class EvalRequest(NamedTuple):
    """What a user asks of `eval`. Paths are as typed. What is None comes from the resumed folder, or is the default."""

    host: Host
    directory: str | None = None
    spec: str | None = None
    selection: Selection = Selection()
    jobs: int | None = None
    keep: str | None = None
    """never, failed or always."""
    budget: float | None = None
    """In dollars, for all the runs of the folder."""
    lifts_budget: bool = False
    """Whether to drop the budget that the resumed folder has stored."""
    resume: str | None = None
    output_dir: str | None = None


class EvalResult(NamedTuple):
    """How an evaluation ended."""

    folder: str
    summary: Summary
    unfinished: tuple[Slot, ...]
    """The slots of this shard that a resume would run."""
    stop_reason: str | None
    """Why no more runs could start, if it was the budget or repeated errors."""
    is_budget_blind: bool
    """A run reported no cost, so the budget may not have been kept."""


class ResumeConflict(ContextTestError):
    """The request would change the plan or the place of the folder that it resumes."""


def plan(request: EvalRequest) -> Plan:
    """Return what the request would run. This starts no agent, and leaves no file. Raises ContextTestError."""
    host = request.host
    if request.resume is None:
        invocation = _new_invocation(request)
        spec = _spec_of(host, invocation)
        if spec.project:
            invocation = _in_named_project(host, invocation, spec.project, spec)
        parent = host.native(request.output_dir or paths.join(invocation.directory, run_folder.DEFAULT_PARENT))
        if spec.output_dir and not request.output_dir:
            parent = spec.output_dir
        return make_plan(host, invocation, spec, os.path.normpath(parent))
    folder = os.path.normpath(host.native(request.resume))
    invocation = _resumed_invocation(request, folder)
    made = make_plan(host, invocation, _spec_of(host, invocation), os.path.dirname(folder))
    return made._replace(resumed=folder, earlier_rows=_read_matching_run(made, folder).rows)


def run(plan: Plan, on_event: Listener, stop: threading.Event) -> EvalResult:
    """Return the result of running the plan into its run folder. Raises ContextTestError and OSError.

    `on_event` gets one event at a time, from any thread. Setting `stop` ends the runs that are under way. They leave no
    row, and the folder can be resumed.
    """
    folder = plan.resumed or _new_folder(plan)
    with run_folder.locked(folder):
        # Another eval may have added rows since the plan was made.
        earlier = _read_matching_run(plan, folder)
        _store_budget(folder, plan.invocation.budget)
        _store_extension(folder, earlier.manifest, plan.manifest)
        slots = plan.pending(earlier.rows)
        done = tuple(row for row in earlier.rows if row.status is not RowStatus.ERROR)
        on_event(Opened(folder, tuple(slots), done, earlier.spent_usd))

        brake = Brake(plan.invocation.budget, earlier.spent_usd)
        with open_factory(plan.inputs) as factory:
            Scheduler(plan, folder, factory, brake, on_event, stop).run(slots)

        stored = run_folder.read_runs([folder])
        summary = summarize(stored)
        markdown = paint_markdown(summary_page(summary, Folding(unfolded=True)))
        write_atomically(os.path.join(folder, REPORT), markdown.encode(errors="backslashreplace"))
    return EvalResult(folder, summary, tuple(plan.pending(stored.rows)), brake.reason, brake.is_budget_blind)


def _spec_of(host: Host, invocation: Invocation) -> Spec:
    spec_path = host.native(_absolute(host, paths.join(invocation.directory, invocation.spec)))
    return load_spec(spec_path, host.show(spec_path))


def _in_named_project(host: Host, invocation: Invocation, project: str, spec: Spec) -> Invocation:
    """Return the invocation moved to the repository that its eval file names."""
    if not os.path.isdir(project):
        raise ContextTestError(f"{spec.name}: repo.path leads to {host.show(project)}, which is no folder. Correct it.")
    directory, spec_path = (with_slashes(path).removeprefix(host.disk.base) for path in (project, spec.path))
    return replace(invocation, directory=directory, spec=paths.relative(spec_path, directory))


def _new_invocation(request: EvalRequest) -> Invocation:
    """Return the request with its eval file found, and its defaults filled in."""
    host = request.host
    directory = _absolute(host, request.directory or ".")
    start = host.disk.native(directory)
    if not os.path.isdir(start):
        raise ContextTestError(f"{request.directory} is no folder. Give -C the project's folder.")
    spec = nearest_spec(start) if request.spec is None else host.native(_absolute(host, request.spec))
    if spec is None:
        raise ContextTestError("no .context-evals.yml is in this folder or above it. Write one, or use --spec.")
    spec = with_slashes(spec).removeprefix(host.disk.base)
    if paths.is_inside(spec, directory):
        spec = paths.relative(spec, directory)
    return Invocation(directory, spec, request.selection, request.jobs, request.keep or "never", request.budget)


def _resumed_invocation(request: EvalRequest, folder: str) -> Invocation:
    """Return the folder's stored options, with those that the request may replace."""
    host = request.host
    stored = run_folder.read_invocation(folder)
    conflicts = _changed_flags(request.selection, stored.selection)
    if request.output_dir and os.path.normpath(host.native(request.output_dir)) != os.path.dirname(folder):
        conflicts.append("--output-dir")
    if conflicts:
        raise ResumeConflict(f"--resume keeps the plan and the place of its folder. Leave out {series(conflicts)}.")
    # The manifest has the trials that count, since an earlier resume may have raised them.
    planned = run_folder.read_manifest(folder).trials
    trials = request.selection.trials or planned
    if trials < planned:
        raise ResumeConflict(f"this run has {planned:,} trials, and --resume can only raise them. Leave out --trials.")
    return Invocation(
        directory=_absolute(host, request.directory or stored.directory),
        spec=_absolute(host, request.spec) if request.spec else stored.spec,
        selection=replace(stored.selection, trials=trials),
        jobs=request.jobs or stored.jobs,
        keep=request.keep or stored.keep,
        budget=None if request.lifts_budget else request.budget or stored.budget,
    )


def _changed_flags(given: Selection, stored: Selection) -> list[str]:
    """Return the flags of the selection that were given, with another value than the stored one."""
    values: dict[str, tuple[object, object]] = {
        "--case": (set(given.cases), set(stored.cases)),
        "--tag": (set(given.tags), set(stored.tags)),
        "--variant": (set(given.variants), set(stored.variants)),
        "--agent": (set(given.agents), set(stored.agents)),
        "--shard": (given.shard, stored.shard),
    }
    return [flag for flag, (new, old) in values.items() if new and new != old]


def _new_folder(plan: Plan) -> str:
    folder = run_folder.new_folder(plan.parent, plan.invocation)
    run_folder.start_folder(folder, plan.manifest, plan.metadata)
    return folder


def _store_budget(folder: str, budget: float | None) -> None:
    """Make a changed budget hold for later resumes too."""
    stored = run_folder.read_invocation(folder)
    if stored.budget != budget:
        run_folder.write_invocation(folder, replace(stored, budget=budget))


def _store_extension(folder: str, stored: Manifest, planned: Manifest) -> None:
    """Add the slots of further trials to the folder's plan, and note how many it began with."""
    if planned.trials > stored.trials:
        first = stored.extended_from or stored.trials
        run_folder.write_manifest(
            folder, replace(stored, trials=planned.trials, slots=planned.slots, extended_from=first)
        )


def _read_matching_run(plan: Plan, folder: str) -> RunData:
    """Return what the folder holds so far. Raises ContextTestError if that came from other inputs."""
    stored = run_folder.read_runs([folder])
    then, now = stored.manifest, plan.manifest
    if run_folder.is_same_experiment(then, now):
        return stored
    moved = {case.commit for case in then.cases} - {case.commit for case in now.cases}
    what = f"the code is no longer that of {min(moved)[:12]}" if moved else "the eval file or the context differs"
    raise ContextTestError(f"the inputs have changed since this run began: {what}. Restore them, or start a new run.")


def _absolute(host: Host, typed: str) -> str:
    """Return a typed path in the form that a run folder stores: absolute, and without `..`."""
    return paths.normalize(host.absolute(typed))
