"""The Fixes page."""

from flask import Blueprint, render_template

from ctxtest.app.state import current_state
from ctxtest.fixes.planning import FixOptions
from ctxtest.fixes.result import plan

blueprint = Blueprint("fixes", __name__, url_prefix="/fixes")


@blueprint.get("/")
def index() -> str:
    """Return the page with the patch that `fix` would apply."""
    state = current_state()
    result, _ = plan(state.resolve(), FixOptions(), state.host.disk)
    return render_template("fixes.html", patch=result.patch)
