"""`context-test fix`."""

import sys
from typing import Any

import click

from ctxtest.analysis.request import resolve_request
from ctxtest.candidates.providers import PROVIDERS
from ctxtest.cli.options import home_option, request_from, target_option
from ctxtest.cli.output import PAGE_FORMATS, deliver, no_color_option, write_stdout
from ctxtest.files.other_disk import as_on_linux
from ctxtest.findings import Code
from ctxtest.fixes.planning import FixOptions
from ctxtest.fixes.result import plan
from ctxtest.fixes.saving import save_changes
from ctxtest.host import Host
from ctxtest.render.escaping import visible_lines
from ctxtest.render.fix_page import fix_page
from ctxtest.render.json_report import render_json
from ctxtest.render.page import Folding
from ctxtest.render.plain import paint_plain
from ctxtest.results.fix import FixPlan


@click.command("fix")
@click.argument("directory", default=".")
@target_option
@click.option(
    "--only",
    multiple=True,
    type=click.Choice([code.value for code in PROVIDERS]),
    metavar="CODE",
    help="Fix only findings of this code, be they warnings or info. Repeatable.",
)
@click.option("--diff", is_flag=True, help="Write nothing. Print a patch, and exit 1 if there is one.")
@click.option("--unsafe", is_flag=True, help="Also move or edit instruction text.")
@click.option("--no-links", is_flag=True, help="Use imports and settings instead of links.")
@click.option("--exit-non-zero-on-fix", is_flag=True, help="Exit 1 if a file was changed, for hooks.")
@click.option("--contract", "contracts", multiple=True, metavar="PATH", help="Use only this contract. Repeatable.")
@home_option
@click.option("--format", type=click.Choice([*PAGE_FORMATS, "json"], case_sensitive=False), default="terminal")
@click.option("--all", "unfolded", is_flag=True, help="Unfold every list.")
@no_color_option
@click.pass_obj
def command(host: Host, /, **options: Any) -> int:
    """Fix findings for all agents at once. Each edit is proven in memory before anything is written."""
    resolved = resolve_request(request_from(options), host)
    fix_options = FixOptions(tuple(map(Code, options["only"])), options["unsafe"], use_links=not options["no_links"])
    result, changes = plan(resolved, fix_options, host.disk)
    if changes and not options["diff"]:
        save_changes(as_on_linux(resolved.project), changes, host.disk)
        result = result._replace(applied=True)

    folding = Folding(options["unfolded"])
    if options["diff"] and options["format"] == "terminal":
        _print_patch(result, folding)
    else:
        deliver(
            host,
            options | {"output": None},
            lambda: fix_page(result, folding),
            lambda _: render_json(result, resolved.project),
        )
    fails_on_changes = options["diff"] or options["exit_non_zero_on_fix"]
    return 1 if changes and fails_on_changes else 0


def _print_patch(result: FixPlan, folding: Folding) -> None:
    """Print the patch alone on stdout, byte for byte unless that is a terminal, and the report on stderr."""
    if sys.stdout.isatty():
        write_stdout(visible_lines(result.patch))
    else:
        write_stdout(result.patch, errors="surrogateescape")
    click.echo(paint_plain(fix_page(result, folding, with_patch=False)), err=True, nl=False)
