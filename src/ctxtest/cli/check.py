"""`context-test [check]`."""

import os
from functools import partial
from typing import Any

import click

from ctxtest.analysis.check import check_project
from ctxtest.analysis.request import resolve_request
from ctxtest.cli.commands import COMMANDS, version_option
from ctxtest.cli.options import directory_option, request_from, request_options, scope_option
from ctxtest.cli.output import PAGE_FORMATS, deliver, output_file, output_options, warn
from ctxtest.host import Host
from ctxtest.render.check_page import check_page, quiet_page
from ctxtest.render.formats import GITHUB_FORMATS, MACHINE_FORMATS, render
from ctxtest.render.page import Folding
from ctxtest.wording import closest


@click.command("check")
@click.argument("named_directory", metavar="[DIRECTORY]", required=False)
@directory_option
@request_options
@click.option("--strict", is_flag=True, help="UNKNOWN, and warnings inside the root, exit 1 too.")
@click.option("-q", "--quiet", is_flag=True, help="Print only what needs action, or nothing.")
@scope_option(default="project")
@output_options(*MACHINE_FORMATS, *GITHUB_FORMATS)
@version_option
@click.pass_obj
def command(host: Host, /, **options: Any) -> int:
    """Inspect a folder, compare the agents and check the contract."""
    if options["named_directory"] is not None:
        options["directory"] = _named_directory(host, options["named_directory"], options["directory"])
    resolved = resolve_request(request_from(options), host)
    report = check_project(resolved)
    folding = Folding(options["unfolded"])
    page = partial(check_page, report, options["scope"], folding)
    if options["quiet"]:
        page = partial(quiet_page, report, folding)
    if options["format"] in GITHUB_FORMATS:
        from ctxtest.cli.github import add_to_summary, render_for_github

        if options["format"] == "github":
            add_to_summary(host, page())
        deliver(
            host, options, page, lambda name: render_for_github(name, host, resolved.project, report), resolved=resolved
        )
    else:
        deliver(host, options, page, lambda name: render(name, report), resolved=resolved)
    if options["format"] not in PAGE_FORMATS and output_file(options) is None:
        warn(report.contract_warnings)
    return report.exit_code


def _named_directory(host: Host, argument: str, option: str) -> str:
    """Return the argument DIRECTORY. Raises a usage error for a misplaced command, or if `-C` is given too."""
    if not os.path.exists(host.native(argument)):
        _suggest_command(argument)
    if option != ".":
        raise click.UsageError("Name the start folder with -C or as DIRECTORY, not both.")
    return argument


def _suggest_command(word: str) -> None:
    """Raise a usage error if `word`, which is no folder, looks like a misspelt command."""
    similar = closest(word, COMMANDS)
    if similar:
        raise click.UsageError(f"{word} is not a folder. For the command {similar}, write that name first.")
