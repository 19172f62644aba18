"""The Fixes page: choose among the proven fixes, confirm their patch, and apply it."""

from hashlib import sha256
from threading import Lock
from typing import NamedTuple
from urllib.parse import quote, unquote

from flask import Blueprint, render_template, request
from flask.blueprints import BlueprintSetupState
from flask.typing import ResponseReturnValue

from ctxtest.app.state import EXTENSION, current_state
from ctxtest.errors import ContextTestError
from ctxtest.files.other_disk import as_on_linux
from ctxtest.fixes.planning import FixOptions
from ctxtest.fixes.result import plan, plan_with_patches
from ctxtest.fixes.saving import save_changes
from ctxtest.render.fix_page import fix_page
from ctxtest.render.page import Folding
from ctxtest.results.fix import Fix, FixPlan

blueprint = Blueprint("fixes", __name__, url_prefix="/fixes")

_saving = Lock()
"""Two tabs must not write at once, and the app must not end halfway through."""


class Offer(NamedTuple):
    """A fix as the page lists it."""

    fix: Fix
    patch: str
    value: str
    """What the form sends to choose it."""
    is_chosen: bool


@blueprint.record_once
def _finish_saving_on_exit(setup: BlueprintSetupState) -> None:
    def wait() -> None:
        with _saving:
            pass

    setup.app.extensions[EXTENSION].on_exit(wait)


@blueprint.get("/")
def index() -> str:
    """Return the list of fixes, all of them chosen."""
    return _list(chosen=None)


@blueprint.post("/choose")
def choose() -> str:
    """Return the list of fixes with the choice as it was, for whoever goes back from the confirmation."""
    return _list(_chosen_titles())


@blueprint.post("/review")
def review() -> ResponseReturnValue:
    """Return the confirmation. The chosen fixes are proven again, since one may be safe only with another."""
    state, chosen = current_state(), _chosen_titles()
    if not chosen:
        return _list(chosen, error="Choose at least one fix."), 422
    result, _ = plan(state.resolve(), _options(chosen), state.host.disk)
    return _confirmation(result, chosen)


@blueprint.post("/apply")
def apply() -> ResponseReturnValue:
    """Apply the chosen fixes if their patch is still the confirmed one, and return what was done."""
    state, chosen = current_state(), _chosen_titles()
    with _saving:
        resolved = state.resolve()
        result, changes = plan(resolved, _options(chosen), state.host.disk)
        if not changes or _digest(result) != request.form.get("confirmed"):
            error = "The files have changed since you saw the patch, so nothing was written."
            return _confirmation(result, chosen, error), 409
        try:
            save_changes(as_on_linux(resolved.project), changes, state.host.disk)
        except ContextTestError as failure:
            return _confirmation(result, chosen, str(failure)), 409
    # What is left is in the list of fixes, which also knows the fixes that were not chosen.
    done = fix_page(result._replace(applied=True, left=()), Folding(unfolded=True))
    return render_template("fixes_done.html", blocks=done[1:-1], plan=result, switches=_switches())


def _switches() -> dict[str, str]:
    """Return the options that are on, as links and forms pass them along."""
    return {name: "on" for name in ("unsafe", "no_links") if name in request.values}


def _options(chosen: frozenset[str] | None) -> FixOptions:
    switches = _switches()
    return FixOptions(unsafe="unsafe" in switches, use_links="no_links" not in switches, chosen=chosen)


def _value(title: str) -> str:
    """Return a title in a form that survives a browser, whatever the names in it hold."""
    return quote(title, errors="surrogateescape")


def _chosen_titles() -> frozenset[str]:
    return frozenset(unquote(value, errors="surrogateescape") for value in request.form.getlist("fix"))


def _digest(result: FixPlan) -> str:
    return sha256(result.patch.encode(errors="surrogateescape")).hexdigest()


def _list(chosen: frozenset[str] | None, error: str | None = None) -> str:
    """Return the list of all fixes, with those of `chosen` ticked, or all for None."""
    state = current_state()
    result, patches = plan_with_patches(state.resolve(), _options(None), state.host.disk)
    offers = [
        Offer(fix, patch, _value(fix.title), is_chosen=chosen is None or fix.title in chosen)
        for fix, patch in zip(result.fixes, patches, strict=True)
    ]
    return render_template("fixes.html", plan=result, offers=offers, switches=_switches(), error=error)


def _confirmation(result: FixPlan, chosen: frozenset[str], error: str | None = None) -> str:
    return render_template(
        "fixes_review.html",
        plan=result,
        digest=_digest(result),
        values=sorted(map(_value, chosen)),
        left_out=sorted(chosen - {fix.title for fix in result.fixes}),
        switches=_switches(),
        error=error,
    )
