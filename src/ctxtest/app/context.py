"""The Context page: the live map, the text of a cell, and `why`."""

import json
from typing import NamedTuple

from flask import Blueprint, render_template, request
from flask.blueprints import BlueprintSetupState
from flask.typing import ResponseReturnValue

from ctxtest.agents.kit.adapter import Moment
from ctxtest.analysis.request import TARGET_GROUPS, Request, ResolvedRequest, resolve_request, typed_path
from ctxtest.analysis.show import show
from ctxtest.analysis.why import explain
from ctxtest.app.live_map import Drawing, LiveMaps
from ctxtest.app.state import EXTENSION, current_state
from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.graph import SCOPES
from ctxtest.render.why_page import why_page

blueprint = Blueprint("context", __name__, url_prefix="/context")

_WHY_KINDS = ("text", "file", "skill")


class Controls(NamedTuple):
    """The controls above the map, as they were typed. They are in the query of every request of this page."""

    agents: str
    """One of the groups of `--target`, or empty for the agents that the app was started with."""
    touching: str
    """A path or a pattern on each line."""
    subagent: str
    compacted: bool

    def request(self) -> Request:
        """Return the app's request with these controls set."""
        started_with = current_state().request
        files = tuple(line.strip() for line in self.touching.splitlines() if line.strip())
        return started_with._replace(
            targets=(self.agents,) if self.agents in TARGET_GROUPS else started_with.targets,
            touching=files or None,
            moment=Moment(self.subagent.strip() or None, self.compacted),
        )


@blueprint.record_once
def _keep_maps(setup: BlueprintSetupState) -> None:
    state = setup.app.extensions[EXTENSION]
    state.keep(blueprint.name, LiveMaps(state.host))


@blueprint.get("/")
def index() -> str:
    """Return the whole page."""
    controls = _controls()
    drawing = _drawing(controls)
    touching_errors = _touching_errors(controls) if drawing.errors else ()
    return render_template("context.html", controls=controls, drawing=drawing, touching_errors=touching_errors)


@blueprint.get("/map")
def live() -> ResponseReturnValue:
    """Return the part of the page that follows the files, or nothing if the browser's `version` still holds."""
    drawing = _drawing(_controls())
    if drawing.version == request.args.get("version"):
        return "", 204
    return render_template("context_map.html", drawing=drawing)


@blueprint.get("/text")
def text() -> str:
    """Return what the model gets in one cell, with the personal and managed files that the map leaves out."""
    shown = show(_in_cell(), SCOPES["all"], with_text=True)
    return render_template("context_text.html", context=shown.targets[0])


@blueprint.get("/why")
def why() -> str:
    """Return the answer of `why` for one cell, or for all agents in the app's folder."""
    kind, subject = request.args.get("kind"), request.args.get("subject", "")
    if kind not in _WHY_KINDS or not subject.strip():
        raise ContextTestError("Type a text, the path of a file or the name of a skill.")
    resolved = _in_cell()
    if kind == "file":
        subject = typed_path(resolved.project, current_state().host, resolved.directory, subject.strip())
    _, *blocks = why_page(explain(resolved, kind, subject))
    return render_template("context_why.html", blocks=blocks)


@blueprint.errorhandler(ContextTestError)
def _message(error: ContextTestError) -> ResponseReturnValue:
    """Return an error as a part of the page, to stand where the answer would."""
    return render_template("context_errors.html", messages=error.messages), 422


def _controls() -> Controls:
    query = request.args
    return Controls(query.get("agents", ""), query.get("touching", ""), query.get("subagent", ""), "compacted" in query)


def _drawing(controls: Controls) -> Drawing:
    return current_state().kept(blueprint.name, LiveMaps).current(controls.request())


def _touching_errors(controls: Controls) -> tuple[str, ...]:
    """Return the errors that come of the files read, such as a pattern that matches none."""
    try:
        resolved = resolve_request(controls.request(), current_state().host, with_contract=False)
    except ContextTestError:
        return ()
    try:
        resolved.shared_conditions(resolved.directory)
    except ContextTestError as error:
        return error.messages
    return ()


def _in_cell() -> ResolvedRequest:
    """Return the request for the cell that the query names, or with none for all agents in the app's folder."""
    controls, host = _controls(), current_state().host
    if "folder" not in request.args:
        return resolve_request(controls.request(), host)
    try:
        folder = json.loads(request.args["folder"])  # A query alone cannot hold a name that is not UTF-8.
    except ValueError:
        folder = None
    if folder not in _drawing(controls).folders:
        raise ContextTestError("This folder is not on the map. Choose another cell.")
    resolved = resolve_request(controls.request()._replace(targets=(request.args.get("target", ""),)), host)
    return resolved._replace(directory=paths.normalize(paths.join(resolved.project.root, folder)))
