"""`context-test diff`."""

from typing import Any

import click

from ctxtest.analysis.diff import diff_project
from ctxtest.analysis.request import resolve_request
from ctxtest.cli.options import directory_option, request_from, request_options
from ctxtest.cli.output import deliver, output_options
from ctxtest.host import Host
from ctxtest.render.diff_page import diff_page
from ctxtest.render.json_report import render_json
from ctxtest.render.page import Folding

_MAX_COMMENT_CHARACTERS = 65_000


@click.command("diff")
@click.argument("base", default="HEAD")
@click.argument("head", required=False)
@directory_option
@request_options
@click.option("--strict", is_flag=True, help="A new UNKNOWN or warning exits 1 too.")
@output_options("json")
@click.pass_obj
def command(host: Host, /, **options: Any) -> int:
    """Show how the work tree changes each agent's context against BASE.

    With two commits, as A B, A..B or A...B, both sides and the contract come from Git.
    """
    base, head = options["base"], options["head"]
    is_of_work_tree = head is None and ".." not in base
    resolved = resolve_request(request_from(options), host, with_contract=is_of_work_tree)
    diff = diff_project(resolved, base, head)
    folding = Folding(options["unfolded"])
    most = folding.most(_MAX_COMMENT_CHARACTERS)
    deliver(
        host,
        options,
        lambda: diff_page(diff, folding),
        lambda _: render_json(diff, resolved.project),
        most,
        resolved=resolved,
    )
    return diff.exit_code
