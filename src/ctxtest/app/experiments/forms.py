"""The forms of the eval file. `runs/spec/editing.py` checks and saves what is typed."""

from collections.abc import Mapping
from typing import NamedTuple

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from ctxtest.app.experiments.desk import spec_path
from ctxtest.app.state import current_state
from ctxtest.runs.spec.editing import (
    SECTIONS,
    WHOLE_FORM,
    ChangedOutside,
    EvalFile,
    Field,
    Refused,
    fields_of,
    is_same_text,
)

blueprint = Blueprint("forms", __name__, url_prefix="/edit")
_SECTION = f"/<any({', '.join(SECTIONS)}):key>"


class Input(NamedTuple):
    """A field as the form shows it."""

    field: Field
    text: str
    stored: str
    """What the file has. The form hands it back, which tells what was typed from what was only shown."""
    errors: list[str]


@blueprint.get(_SECTION)
def entry(key: str) -> ResponseReturnValue:
    """Return the form of the entry that the query names, or an empty one."""
    file = _eval_file()
    name = _entry_name(key)
    if name is not None and name not in file.entries()[key]:
        abort(404, f"{file.name} has no such {SECTIONS[key].noun}.")
    return _entry_form(file, key, name, {}, {})


@blueprint.post(_SECTION)
def save_entry(key: str) -> ResponseReturnValue:
    """Save a form, or return it with its errors and all that was typed."""
    file, name = _eval_file(), _entry_name(key)
    typed = {field.key: request.form.get(field.key, "") for field in SECTIONS[key].fields}
    stamp = request.form.get("stamp", "")
    try:
        if "delete" in request.form and name is not None and SECTIONS[key].name_key:
            file.remove_entry(stamp, key, name)
        else:
            file.save_entry(stamp, key, name, typed)
    except ChangedOutside as refusal:
        return _form_after_outside_edit(key, name, typed, refusal), 409
    except Refused as refusal:
        return _entry_form(file, key, name, typed, refusal.errors), 422
    return _back_to_overview()


@blueprint.get("/text")
def text() -> ResponseReturnValue:
    """Return the whole file in one field, for all that has no form."""
    file = _eval_file()
    return render_template("experiments/text.html", file=file, stamp=file.stamp, text=file.text, errors=[])


@blueprint.post("/text")
def save_text() -> ResponseReturnValue:
    """Save the whole file. After an outside edit the form keeps its old stamp, so it can never be saved over that."""
    file, stamp, typed = _eval_file(), request.form.get("stamp", ""), request.form["text"]
    try:
        file.save_text(stamp, typed)
    except Refused as refusal:
        errors = refusal.errors[WHOLE_FORM]
        page = render_template("experiments/text.html", file=file, stamp=stamp, text=typed, errors=errors)
        return page, 409 if isinstance(refusal, ChangedOutside) else 422
    return _back_to_overview()


def _eval_file() -> EvalFile:
    path = spec_path() or abort(404, "There is no eval file. The Experiments page can write a starter.")
    return EvalFile(path, current_state().host.show(path))


def _entry_name(key: str) -> str | None:
    return request.args.get("entry") if SECTIONS[key].name_key else ""


def _back_to_overview() -> ResponseReturnValue:
    return redirect(url_for("experiments.index", saved=1), 303)


def _form_after_outside_edit(key: str, name: str | None, typed: Mapping[str, str], refusal: Refused) -> str:
    """Return the form filled from the file as it is now, with the fields that the user changed on top."""
    file = _eval_file()
    entries = file.entries()[key]
    errors = {WHOLE_FORM: [*refusal.errors[WHOLE_FORM], "This is the file as it is now, with your changes on top."]}
    if name is None or name not in entries:
        return _entry_form(file, key, None, typed, errors)
    changed = {}
    for field, stored in fields_of(SECTIONS[key], entries[name]):
        shown = request.form.get(f"stored-{field.key}", "")
        if not is_same_text(typed[field.key], shown):
            changed[field.key] = typed[field.key]
            if not is_same_text(stored, shown):
                errors[field.key] = [f"The other edit changed this too. Saving again replaces: {stored or 'nothing'}"]
    return _entry_form(file, key, name, changed, errors)


def _entry_form(
    file: EvalFile, key: str, name: str | None, typed: Mapping[str, str], errors: Mapping[str, list[str]]
) -> str:
    section = SECTIONS[key]
    inputs = [
        Input(field, typed.get(field.key, stored), stored, errors.get(field.key, []))
        for field, stored in fields_of(section, {} if name is None else file.entries()[key][name])
    ]
    return render_template(
        "experiments/entry.html", file=file, section=section, name=name, inputs=inputs, errors=errors
    )
