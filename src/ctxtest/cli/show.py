"""`context-test show`."""

from functools import partial
from typing import Any

import click

from ctxtest.analysis.request import resolve_request
from ctxtest.analysis.show import show
from ctxtest.cli.options import directory_option, moment_options, request_from, request_options, scope_option
from ctxtest.cli.output import deliver, output_options
from ctxtest.graph import SCOPES
from ctxtest.host import Host
from ctxtest.render.json_report import render_json
from ctxtest.render.page import Folding
from ctxtest.render.show_page import show_page


@click.command("show")
@click.option("--text", is_flag=True, help="Print what the model gets.")
@click.option(
    "--sort",
    type=click.Choice(["order", "size"], case_sensitive=False),
    default="order",
    help="In load order (the default), or largest first.",
)
@directory_option
@request_options
@moment_options
@scope_option(default="all")
@output_options("json")
@click.pass_obj
def command(host: Host, /, **options: Any) -> None:
    """Show the load order as a tree, with sizes."""
    resolved = resolve_request(request_from(options), host)
    with_text = options["text"]
    by_size = options["sort"] == "size"
    shown = show(resolved, SCOPES[options["scope"]], with_text=with_text, by_size=by_size)
    folding = Folding(options["unfolded"])
    page = partial(show_page, shown, folding, with_text=with_text, by_size=by_size)
    deliver(host, options, page, lambda _: render_json(shown, resolved.project), resolved=resolved)
