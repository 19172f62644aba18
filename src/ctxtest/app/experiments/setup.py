"""The way from no eval file to a running experiment: the starter, the overview, the preflight and the plan."""

import os
import shlex
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from flask import Blueprint, redirect, render_template, request, url_for
from flask.blueprints import BlueprintSetupState
from flask.typing import ResponseReturnValue

from ctxtest.analysis.request import resolve_request
from ctxtest.app.experiments.desk import KEPT_AS, Desk, Numbers, current_desk, run_folders, spec_path, start_folder
from ctxtest.app.state import EXTENSION, current_state
from ctxtest.errors import ContextTestError
from ctxtest.render.page import dotted
from ctxtest.runs.evaluation.api import EvalRequest
from ctxtest.runs.evaluation.background import Phase
from ctxtest.runs.evaluation.output import plan_page
from ctxtest.runs.evaluation.plans import Plan
from ctxtest.runs.evaluation.starter import make_starter
from ctxtest.runs.records import Selection
from ctxtest.runs.run_folder import RunData, read_runs
from ctxtest.runs.spec.editing import SECTIONS, WHOLE_FORM, EvalFile, fields_of
from ctxtest.runs.spec.loading import load_spec
from ctxtest.runs.spec.model import SPEC_NAME, Spec
from ctxtest.runs.summary import wording
from ctxtest.runs.summary.figures import counts
from ctxtest.wording import series

MAX_LISTED_FOLDERS = 20
blueprint = Blueprint("experiments", __name__, url_prefix="/experiments")
Errors = Mapping[str, list[str]]


class PastRun(NamedTuple):
    """A run folder in the list. One that cannot be read has a problem, and no data."""

    name: str
    data: RunData | None
    problem: str | None = None


@blueprint.record_once
def _open_desk(setup: BlueprintSetupState) -> None:
    state, desk = setup.app.extensions[EXTENSION], Desk()
    state.keep(KEPT_AS, desk)
    state.on_exit(desk.close)


@blueprint.context_processor
def _helpers() -> dict[str, Any]:
    return {"wording": wording, "dotted": dotted, "counts_of": lambda run: counts(len(run.manifest.slots), run.rows)}


@blueprint.get("")
def index() -> ResponseReturnValue:
    """Return the overview: the eval file, the form that leads to a plan, and the past runs."""
    return _overview(current_desk().typed, {})


@blueprint.post("/starter")
def starter() -> ResponseReturnValue:
    """Write the eval file that `init --evals` writes."""
    typed = request.form.get("commits", "")
    try:
        _write_starter(typed.split())
    except ContextTestError as error:
        return _overview({"commits": typed}, {"commits" if typed else WHOLE_FORM: list(error.messages)}), 422
    return redirect(url_for(".index"), 303)


@blueprint.post("/preflight")
def preflight() -> ResponseReturnValue:
    """Begin the preflight of what the form selects. It starts no agent."""
    state, desk, numbers = current_state(), current_desk(), Numbers(request.form)
    errors, chosen = dict(numbers.errors), {}
    try:
        for key, names in _names(_load_spec()).items():
            ticked = set(request.form.getlist(key))
            desk.left_out[key] = set(names) - ticked
            chosen[key] = tuple(name for name in names if name in ticked) if desk.left_out[key] else ()
            if names and not ticked.intersection(names):
                errors[key] = [f"Choose at least one {SECTIONS[key].noun}."]
        if not errors:
            selection = Selection(chosen["cases"], (), chosen["variants"], chosen["agents"], numbers.trials)
            directory = state.request.directory
            desk.prepare(EvalRequest(state.host, directory, None, selection, numbers.jobs, budget=numbers.budget))
    except ContextTestError as error:
        errors[WHOLE_FORM] = list(error.messages)
    if errors:
        return _overview(numbers.typed, errors), 422
    desk.typed = numbers.typed
    return redirect(url_for(".plan"), 303)


@blueprint.get("/plan")
def plan() -> ResponseReturnValue:
    """Return the preflight as it stands, and then the plan that waits for a confirmation."""
    evaluation = current_desk().evaluation
    if evaluation is None:
        return redirect(url_for(".index"))
    progress = evaluation.progress
    if progress.folder:
        return redirect(url_for(".results.run", name=os.path.basename(progress.folder)))
    shown: dict[str, Any] = {}
    if progress.plan and progress.phase is Phase.READY:
        shown = {"blocks": plan_page(progress.plan)[1:], "commands": list(_other_commands(progress.plan))}
    return render_template("experiments/plan.html", evaluation=evaluation, progress=progress, **shown)


@blueprint.post("/start")
def start() -> ResponseReturnValue:
    """Start the plan that the form was shown with, and no other."""
    evaluation = current_desk().evaluation
    if evaluation is None or request.form.get("evaluation") != evaluation.id:
        raise ContextTestError("This plan is out of date, so no agent was started. Run the preflight again.")
    evaluation.start()
    return redirect(url_for(".plan"), 303)


@blueprint.post("/stop")
def stop() -> ResponseReturnValue:
    """End the preflight or the agents that the form was shown with, and answer once they are gone."""
    evaluation = current_desk().evaluation
    if evaluation and request.form.get("evaluation") == evaluation.id:
        evaluation.stop()
    return redirect(url_for(".plan"), 303)


def _overview(typed: Mapping[str, str], errors: Errors) -> str:
    desk, path = current_desk(), spec_path()
    names: dict[str, list[str]] = {}
    problems: tuple[str, ...] = ()
    spec, entries = None, None
    shown_path = current_state().host.show(path) if path else None
    if path and shown_path:
        try:
            entries = _entry_texts(EvalFile(path, shown_path))
        except ContextTestError:
            entries = None  # Another tool's file has no forms, and loading says what is wrong with any other.
        try:
            spec = _load_spec()
            names = _names(spec)
        except ContextTestError as error:
            problems = error.messages
    folders = run_folders()
    listed = list(folders) if "all" in request.args else list(folders)[:MAX_LISTED_FOLDERS]
    return render_template(
        "experiments/index.html",
        path=shown_path,
        spec=spec,
        entries=entries,
        problems=problems,
        names=names,
        left_out=desk.left_out,
        typed=typed,
        errors=errors,
        progress=desk.evaluation.progress if desk.evaluation else None,
        past=[_past_run(name, folders[name]) for name in listed],
        unlisted=len(folders) - len(listed),
    )


def _entry_texts(file: EvalFile) -> dict[str, dict[str, dict[str, str]]]:
    """Return the text of each field that has one, by section, entry and key."""
    return {
        key: {
            name: {field.key: text for field, text in fields_of(SECTIONS[key], entry) if text}
            for name, entry in entries.items()
        }
        for key, entries in file.entries().items()
    }


def _load_spec() -> Spec:
    path = spec_path()
    if path is None:
        raise ContextTestError(f"There is no {SPEC_NAME} any more. Write the starter, or restore it.")
    return load_spec(path, current_state().host.show(path))


def _names(spec: Spec) -> dict[str, list[str]]:
    """Return what a run can be limited to."""
    return {
        "cases": [case.id for case in spec.cases],
        "variants": [variant.name for variant in spec.eval.variants],
        "agents": [agent.name for agent in spec.eval.agents],
    }


def _past_run(name: str, folder: str) -> PastRun:
    try:
        return PastRun(name, read_runs([folder]))
    except ContextTestError as error:
        return PastRun(name, None, str(error))


def _write_starter(refs: list[str]) -> None:
    """Write a first eval file, over no file and through no link. Raises ContextTestError."""
    state = current_state()
    resolved = resolve_request(state.request, state.host, with_contract=False)
    text = make_starter(resolved.project.origin, resolved.directory, refs, state.host.machine.env).text
    try:
        with open(os.path.join(start_folder(), SPEC_NAME), "xb") as file:
            file.write(text.encode(errors="replace"))
    except OSError as error:
        raise ContextTestError(f"{SPEC_NAME} cannot be written: {error.strerror}.") from error


def _other_commands(plan: Plan) -> Iterator[tuple[str, str]]:
    """Yield what each command is for, and its masked text, except the agents' first ones, which the plan's page has."""
    mask = plan.masker.text
    for agent in plan.matrix.agents.values():
        if agent.resume:
            yield f"Later turns of {agent.name}", shlex.join(map(mask, agent.resume))
    users: dict[tuple[str, str], list[str]] = {}
    for case in plan.matrix.cases.values():
        for step, lines in (("Setup", case.settings.setup), ("Validate", case.settings.validate)):
            if lines:
                users.setdefault((step, "\n".join(map(mask, lines))), []).append(case.id)
    for (step, text), cases in users.items():
        yield f"{step} of {series(cases)}", text
