"""`context-test why`."""

from typing import Any

import click

from ctxtest.analysis.request import resolve_request, typed_path
from ctxtest.analysis.why import explain
from ctxtest.cli.options import directory_option, moment_options, request_from, request_options
from ctxtest.cli.output import deliver, output_options
from ctxtest.host import Host
from ctxtest.render.json_report import render_json
from ctxtest.render.why_page import why_page


@click.command("why")
@click.argument("text", required=False)
@click.option("--file", metavar="PATH", help="Ask about a file instead.")
@click.option("--skill", metavar="NAME", help="Ask about a skill instead.")
@directory_option
@request_options
@moment_options
@output_options("json")
@click.pass_obj
def command(host: Host, /, **options: Any) -> None:
    """Explain why a text, a file or a skill arrives or does not."""
    asked = [(kind, options[kind]) for kind in ("text", "file", "skill") if options[kind] is not None]
    if len(asked) != 1 or not asked[0][1].strip():
        raise click.UsageError("why takes exactly one of TEXT, --file PATH and --skill NAME.")
    kind, subject = asked[0]
    resolved = resolve_request(request_from(options), host)
    if kind == "file":
        subject = typed_path(resolved.project, host, resolved.directory, subject)
    why = explain(resolved, kind, subject)
    deliver(host, options, lambda: why_page(why), lambda _: render_json(why, resolved.project), resolved=resolved)
