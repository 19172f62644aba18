"""`context-test [check]`."""

import os
from typing import Any

import click

from ctxtest.cli.checking import run_check
from ctxtest.cli.commands import COMMANDS, version_option
from ctxtest.cli.options import directory_option, request_from, request_options, scope_option
from ctxtest.cli.output import PAGE_FORMATS, output_options
from ctxtest.host import Host
from ctxtest.render.formats import GITHUB_FORMATS, MACHINE_FORMATS, MAP_FORMAT
from ctxtest.wording import closest


@click.command("check")
@click.argument("directories", metavar="[DIRECTORY]...", nargs=-1)
@directory_option
@request_options
@click.option("--strict", is_flag=True, help="UNKNOWN, and warnings in the root or the --scope, exit 1 too.")
@click.option("-q", "--quiet", is_flag=True, help="Print only what needs action, or nothing.")
@scope_option(default="project")
@output_options(*MACHINE_FORMATS, *GITHUB_FORMATS, MAP_FORMAT)
@version_option
@click.pass_obj
def command(host: Host, /, **options: Any) -> int:
    """Inspect a folder, compare the agents and check the contract. Several folders get a row each."""
    directories = options["directories"]
    if directories:
        options["directory"] = _named_directory(host, directories[0], options["directory"])
    request = request_from(options)._replace(strict_outside_root=options["scope"] != "project")
    if len(directories) <= 1:
        return run_check(host, request, options)
    if options["format"] not in (*PAGE_FORMATS, "json"):
        raise click.UsageError(f"--format {options['format']} takes one DIRECTORY. Use json, markdown or terminal.")
    from ctxtest.cli.many import run_many

    return run_many(host, [request._replace(directory=each) for each in directories], options)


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
