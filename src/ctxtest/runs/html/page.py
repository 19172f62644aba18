"""Fills the templates of the report of a run."""

from collections.abc import Iterable
from contextlib import suppress
from shlex import join

from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.render.html.pages import environment, offline_page
from ctxtest.runs.html import excerpts
from ctxtest.runs.html.context_changes import variant_contexts
from ctxtest.runs.html.listing import list_runs, matrix_cells
from ctxtest.runs.html.plots import agent_plots
from ctxtest.runs.records import RowStatus
from ctxtest.runs.run_folder import RunData, read_invocation
from ctxtest.runs.summary import wording
from ctxtest.runs.summary.masked_runs import masked_run, masker_for
from ctxtest.runs.summary.model import Summary

_PACKAGE = "ctxtest.runs.html"


def render_html(summary: Summary, run: RunData) -> str:
    """Return the report as one offline page."""
    masker = masker_for(run.manifest)
    run = masked_run(run)
    manifest, listing = run.manifest, list_runs(run, masker)
    templates = environment(_PACKAGE)
    templates.globals.update(wording=wording, shell_line=join)
    return offline_page(
        templates,
        "report.html",
        styles=["report.css"],
        scripts=["report.js"],
        summary=summary,
        manifest=manifest,
        versions=sorted({each.tool_version for each in run.metadata}),
        project=_project_name(run),
        started=min(each.started for each in run.metadata),
        commits=list(dict.fromkeys(case.commit[:12] for case in manifest.cases)),
        contexts=variant_contexts(run),
        plots={agent: agent_plots(summary, agent) for agent in summary.agents},
        listing=listing,
        cells=matrix_cells(summary, run, listing),
        cases={case.id: case for case in manifest.cases},
        positions={
            "agent": _positions(agent.name for agent in manifest.agents),
            "variant": _positions(variant.name for variant in manifest.variants),
            "case": _positions(case.id for case in manifest.cases),
            "tag": _positions(sorted({tag for case in manifest.cases for tag in case.tags})),
        },
        statuses={status.value: status.value for status in RowStatus},
        max_total_bytes=excerpts.MAX_TOTAL_BYTES,
    )


def _project_name(run: RunData) -> str | None:
    """Return the project's name, or for a run folder that stores none, that of the folder where eval started."""
    names = sorted(each.project for each in run.metadata if each.project)
    if names:
        return names[0]
    for folder in sorted(set(run.homes.values())):
        with suppress(ContextTestError):
            return paths.name_of(read_invocation(folder).directory)
    return None


def _positions(names: Iterable[str]) -> dict[str, int]:
    return {name: position for position, name in enumerate(names)}
