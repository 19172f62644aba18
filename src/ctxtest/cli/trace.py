"""`context-test trace`: checks on transcripts, or their timeline."""

import os
from functools import partial
from itertools import chain
from typing import Any

import click

from ctxtest.cli.output import deliver, output_file, output_options, save_report, warn, write_stdout
from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.host import Host
from ctxtest.render.json_report import render_json
from ctxtest.render.page import Folding
from ctxtest.runs.agents.transcript_formats import Found, files_of, search_transcripts
from ctxtest.runs.spec.loading import load_spec, nearest_spec
from ctxtest.runs.spec.model import Spec
from ctxtest.runs.trace.output import trace_junit, trace_page
from ctxtest.runs.trace.report import View, trace
from ctxtest.runs.trace.timeline import Timeline
from ctxtest.wording import count, series


@click.command("trace")
@click.argument("places", metavar="PATH...", nargs=-1, required=True)
@click.option("--spec", metavar="FILE", help="The checks. Default: the nearest .context-evals.yml.")
@click.option("--case", metavar="ID", help="Apply this case to every transcript, whatever its prompt.")
@click.option("--root", metavar="DIR", help="What paths are relative to. Default: the run's first working folder.")
@click.option("--events", is_flag=True, help="Print the timeline instead. It needs no spec.")
@click.option("--text", is_flag=True, help="With --events, quote messages, arguments and output.")
@click.option("--strict", is_flag=True, help="UNKNOWN exits 1 too.")
@output_options("json", "junit")
@click.pass_obj
def command(host: Host, /, **options: Any) -> int:
    """Check in transcripts whether the agent used its context.

    PATH is a transcript, or a folder to search. Exit codes: 0, nothing failed; 1, a top-level check failed, or a case
    missed its min_pass; 2, no check applied, or no trustworthy report.
    """
    _refuse_conflicts(options)
    root = options["root"] and paths.normalize(host.absolute(options["root"].replace("\\", "/")))
    view = View(root, host.show)
    if options["events"]:
        return _print_events(host, options, view)
    return _check(host, options, view)


def _refuse_conflicts(options: dict[str, Any]) -> None:
    """Raise a usage error for options that cannot go together, and warn of those that have no effect."""
    if options["text"] and not options["events"]:
        raise click.UsageError("--text goes only with --events.")
    if options["events"] and options["format"] == "junit":
        raise click.UsageError("--events has no JUnit form. Use terminal, markdown or json.")
    unused = [f"--{name}" for name in ("spec", "case", "strict") if options[name]]
    if options["events"] and unused:
        warn([f"--events checks nothing, so it does not use {series(unused)}."])


def _check(host: Host, options: dict[str, Any], view: View) -> int:
    """Print the report of the spec's checks, and return the exit code."""
    spec = _spec(host, options["spec"])
    warn(spec.warnings)
    transcripts, passed_over = _search(host, options)
    report = trace(spec, transcripts, view, case_id=options["case"], strict=options["strict"])
    report = report._replace(passed_over=len(passed_over))
    render = trace_junit if options["format"] == "junit" else render_json
    page = partial(trace_page, report, Folding(options["unfolded"]))
    deliver(host, options, page, lambda _: render(report), inputs=chain(spec.files, files_of(transcripts)))
    return report.exit_code


def _print_events(host: Host, options: dict[str, Any], view: View) -> int:
    """Print the timeline, and return the exit code."""
    transcripts, passed_over = _search(host, options)
    if passed_over:
        names = series([host.show(path) for path in passed_over])
        warn([f"passed over {count(len(passed_over), 'file')} with no transcript: {names}."])
    timeline = Timeline(transcripts, view, options["text"], Folding(options["unfolded"]))
    name, destination = options["format"], output_file(options)
    if destination is not None:
        save_report(host, destination, timeline.pieces(name), inputs=files_of(transcripts))
        name = "terminal"
    for piece in timeline.pieces(name):
        write_stdout(piece)
    return 0


def _spec(host: Host, typed: str | None) -> Spec:
    """Return the spec that `--spec` names, or else the nearest one."""
    path = nearest_spec(host.disk.native(host.shell_folder)) if typed is None else os.path.normpath(host.native(typed))
    if path is None:
        raise ContextTestError(
            "no .context-evals.yml is in this folder or above it. Write one, name one with --spec, or use --events."
        )
    return load_spec(path, host.show(path))


def _search(host: Host, options: dict[str, Any]) -> Found:
    """Return the transcripts at the paths that were given. Raises ContextTestError if there are none."""
    found = search_transcripts([os.path.normpath(host.native(place)) for place in options["places"]])
    if not found.transcripts:
        raise ContextTestError(f"no transcript is in {series(options['places'])}. Name a file to see why it is none.")
    return found
