"""One run folder: its progress while it runs, its report and exports, its single runs and their reviews."""

import html
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from flask import Blueprint, Response, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from ctxtest.app.experiments.desk import Numbers, current_desk, folder_named
from ctxtest.app.state import current_state
from ctxtest.errors import ContextTestError
from ctxtest.render.markdown import paint_markdown
from ctxtest.render.page import Folding
from ctxtest.render.plain import paint_plain
from ctxtest.runs import records
from ctxtest.runs.evaluation.api import EvalRequest
from ctxtest.runs.evaluation.background import Progress
from ctxtest.runs.evaluation.conversation import TURN
from ctxtest.runs.html.excerpts import MAX_FILE_BYTES, Excerpt, read_excerpt
from ctxtest.runs.html.listing import FILE_LABELS
from ctxtest.runs.records import Row, Selection, Slot
from ctxtest.runs.report_formats import render_report
from ctxtest.runs.run_folder import RunData, read_runs, with_baseline
from ctxtest.runs.spec.editing import WHOLE_FORM
from ctxtest.runs.summary.masked_runs import masked_run, masker_for
from ctxtest.runs.summary.page import summary_page
from ctxtest.runs.summary.report import summarize
from ctxtest.runs.summary.reviews import Opinion, add_review, read_reviews

MAX_LIVE_LOG_BYTES = 8_000
MAX_LISTED_ROWS = 1_000
blueprint = Blueprint("results", __name__, url_prefix="/runs/<name>")
_POLICY_IN_PAGE = re.compile(rb'<meta http-equiv="Content-Security-Policy" content="([^"]*)"')
_PAINTERS = {"md": paint_markdown, "txt": paint_plain}
_LIVE_LOGS = {
    records.SETUP_LOG: FILE_LABELS[records.SETUP_LOG],
    TURN: FILE_LABELS[records.STDOUT],
    records.STDERR: FILE_LABELS[records.STDERR],
    records.VALIDATION_LOG: FILE_LABELS[records.VALIDATION_LOG],
}
EXPORTS = {"html": "HTML", "md": "Markdown", "json": "JSON", "csv": "CSV", "txt": "Text"}
"""The formats of `report`, by their files' endings."""


class LiveRun(NamedTuple):
    """A run that is under way, with the ends of its logs by label."""

    slot: Slot
    step: str
    logs: dict[str, Excerpt]


@blueprint.get("")
def run(name: str) -> ResponseReturnValue:
    """Return a run folder's page."""
    return _run_page(name, {}, {})


@blueprint.get("/live")
def live(name: str) -> ResponseReturnValue:
    """Return the part of that page which changes while it runs."""
    return render_template("experiments/live.html", **_live_values(name))


@blueprint.post("/resume")
def resume(name: str) -> ResponseReturnValue:
    """Make the plan that completes the folder, which then waits for a confirmation like any other."""
    numbers = Numbers(request.form)
    if numbers.errors:
        return _run_page(name, numbers.typed, numbers.errors), 422
    resumed = EvalRequest(
        current_state().host,
        selection=Selection(trials=numbers.trials),
        jobs=numbers.jobs,
        budget=numbers.budget,
        lifts_budget=numbers.lifts_budget,
        resume=current_state().host.show(folder_named(name)),
    )
    try:
        current_desk().prepare(resumed)
    except ContextTestError as error:
        return _run_page(name, numbers.typed, {WHOLE_FORM: list(error.messages)}), 409
    return redirect(url_for("experiments.plan"), 303)


@blueprint.get("/report")
def report(name: str) -> ResponseReturnValue:
    """Return the page of `report --format html`, under its own policy."""
    page = _exported(_read(name), "html")
    # The app's policy would block the page's inline style and script, which its own allows by their hashes.
    own_policy = _POLICY_IN_PAGE.findall(page)[0].decode()
    policy = f"{html.unescape(own_policy)}; frame-ancestors 'none'"
    return Response(page, mimetype="text/html", headers={"Content-Security-Policy": policy})


@blueprint.get(f"/report.<any({', '.join(EXPORTS)}):ending>")
def export(name: str, ending: str) -> ResponseReturnValue:
    """Return a report as a download."""
    headers = {"Content-Disposition": f"attachment; filename=report.{ending}"}
    return Response(_exported(_read(name), ending), mimetype="application/octet-stream", headers=headers)


@blueprint.get("/trial")
def trial(name: str) -> ResponseReturnValue:
    """Return one run with its files, and the form for its review."""
    return _trial_page(name, None, {})


@blueprint.post("/trial")
def review(name: str) -> ResponseReturnValue:
    """Store the review of one run."""
    data = _read(name)
    row = _asked_row(data)
    opinion, note = request.form.get("opinion", ""), request.form.get("note", "").replace("\r\n", "\n").strip()
    if opinion not in list(Opinion):
        return _trial_page(name, request.form, {"opinion": ["Choose pass, fail or unsure."]}), 422
    try:
        add_review(data, row, Opinion(opinion), note)
    except ContextTestError as error:
        return _trial_page(name, request.form, {"note": list(error.messages)}), 422
    place: dict[str, Any] = {"case": row.case, "agent": row.agent, "variant": row.variant, "trial": row.trial}
    return redirect(url_for(".trial", name=name, saved=1, **place), 303)


@blueprint.get("/patches")
def patches(name: str) -> ResponseReturnValue:
    """Return the patches of two variants for one case, side by side."""
    data = _read(name)
    manifest = data.manifest
    variants = [variant.name for variant in manifest.variants]
    options = {
        "case": [case.id for case in manifest.cases],
        "agent": [agent.name for agent in manifest.agents],
        "trial": [str(number) for number in range(1, manifest.trials + 1)],
        "left": variants,
        "right": variants,
    }
    chosen = {key: request.args.get(key, "".join(values[:1])) for key, values in options.items()}
    chosen["right"] = request.args.get("right", "".join(variants[1:2] or variants))
    if any(chosen[key] not in values for key, values in options.items()):
        abort(404, "The run folder has no such case, agent, trial or variant.")
    rows = {row.slot: row for row in data.rows}
    sides = []
    for variant in (chosen["left"], chosen["right"]):
        row = rows.get(Slot(chosen["case"], chosen["agent"], variant, int(chosen["trial"])))
        sides.append((variant, row, _excerpt_of(data, row, records.PATCH) if row else None))
    return render_template("experiments/patches.html", name=name, options=options, chosen=chosen, sides=sides)


def _read(name: str) -> RunData:
    """Return a run folder, with the baseline that the query names."""
    data = read_runs([folder_named(name)])
    baseline = request.args.get("baseline")
    return data if baseline is None else with_baseline(data, baseline)


def _exported(data: RunData, ending: str) -> bytes:
    summary = summarize(data)
    if ending in _PAINTERS:
        text = _PAINTERS[ending](summary_page(summary, Folding(unfolded=True)))
    else:
        text = render_report(summary, data, ending)
    return text.encode(errors="backslashreplace")


def _live_values(name: str) -> dict[str, Any]:
    # The progress comes first, so that one that has ended is never shown with rows from before its end.
    progress = current_desk().progress_of(folder_named(name))
    active = list(_live_runs(progress)) if progress else []
    return {"name": name, "progress": progress, "active": active, "data": _read(name)}


def _live_runs(progress: Progress) -> Iterator[LiveRun]:
    for slot, active in progress.active.items():
        logs = {}
        if progress.plan and active.logs:
            for file, label in _LIVE_LOGS.items():
                excerpt = read_excerpt(os.path.join(active.logs, file), MAX_LIVE_LOG_BYTES, progress.plan.masker)
                if excerpt.size:
                    logs[label] = excerpt
        yield LiveRun(slot, active.step, logs)


def _run_page(name: str, typed: Mapping[str, str], errors: Mapping[str, list[str]]) -> str:
    values = _live_values(name)
    data = values["data"]
    summary = summarize(data)
    rows = data.rows if "all" in request.args else data.rows[:MAX_LISTED_ROWS]
    return render_template(
        "experiments/run.html",
        **values,
        evaluation=current_desk().evaluation,
        summary=summary,
        blocks=summary_page(summary, Folding(unfolded=True))[1:],
        rows=rows,
        reviews={each.slot: each for each in summary.reviews},
        exports=EXPORTS,
        typed=typed,
        errors=errors,
    )


def _asked_row(data: RunData) -> Row:
    asked = tuple(request.args.get(key, "") for key in ("case", "agent", "variant", "trial"))
    rows: dict[tuple[str, ...], Row] = {(*row.slot.cell, str(row.trial)): row for row in data.rows}
    return rows.get(asked) or abort(404, "This run has no result.")


def _excerpt_of(data: RunData, row: Row, file: str) -> Excerpt | None:
    path = data.artifact(row, file)
    return read_excerpt(path, MAX_FILE_BYTES, masker_for(data.manifest)) if path else None


def _trial_page(name: str, typed: Mapping[str, str] | None, errors: Mapping[str, list[str]]) -> str:
    stored = _read(name)
    data = masked_run(stored)
    row = _asked_row(data)
    reviews, _ = read_reviews(data._replace(rows=(row,)), masker_for(stored.manifest))
    if typed is None:
        typed = {"opinion": reviews[0].opinion, "note": reviews[0].note} if reviews else {}
    files = {label: _excerpt_of(stored, row, file) for file, label in FILE_LABELS.items()}
    return render_template(
        "experiments/trial.html",
        name=name,
        row=row,
        files={label: excerpt for label, excerpt in files.items() if excerpt and (excerpt.size or excerpt.problem)},
        opinions=list(Opinion),
        typed=typed,
        errors=errors,
    )
