"""`context-test usage`."""

import os
from functools import partial
from typing import Any

import click

from ctxtest.analysis.request import ResolvedRequest, resolve_request
from ctxtest.cli.options import directory_option, home_option, request_from
from ctxtest.cli.output import deliver, output_options
from ctxtest.errors import ContextTestError
from ctxtest.host import Host
from ctxtest.render.json_report import render_json
from ctxtest.render.page import Folding
from ctxtest.runs.agents.session_folders import FINDERS, saved_sessions
from ctxtest.runs.agents.transcript_formats import Found, files_of, search_transcripts
from ctxtest.runs.usage.page import usage_page
from ctxtest.runs.usage.report import usage
from ctxtest.wording import series


@click.command("usage")
@click.argument("places", metavar="[PATH]...", nargs=-1)
@directory_option
@click.option(
    "--target", "targets", multiple=True, metavar="NAME", help="Count only this agent's sessions. Repeatable."
)
@home_option
@output_options("json")
@click.pass_obj
def command(host: Host, /, **options: Any) -> None:
    """Count the sessions that used each skill, subagent and context file.

    PATH is a transcript, or a folder to search. The default is this project's sessions in the agents' own folders.
    No message is quoted. Exit codes: 0, a report; 2, no session was found.
    """
    resolved = resolve_request(request_from(options), host)
    found = _search(host, resolved, options["places"])
    report = usage(resolved, found)
    page = partial(usage_page, report, Folding(options["unfolded"]))
    inputs = files_of(found.transcripts)
    deliver(host, options, page, lambda _: render_json(report, resolved.project), resolved=resolved, inputs=inputs)


def _search(host: Host, resolved: ResolvedRequest, places: tuple[str, ...]) -> Found:
    """Return the transcripts at these paths, or else the project's. Raises ContextTestError if there are none."""
    if places:
        found = search_transcripts([os.path.normpath(host.native(place)) for place in places])
        if not found.transcripts:
            raise ContextTestError(f"no transcript is in {series(places)}. Name a file to see why it is none.")
        return found
    project = resolved.project
    files = saved_sessions(host._replace(machine=project.machine), project.root, resolved.request.targets or FINDERS)
    if not files:
        raise ContextTestError(
            f"no saved session of {project.root} is in the agents' own folders. "
            "Name transcripts or a folder of them. Those of OpenCode must be exported first."
        )
    return search_transcripts(files)
