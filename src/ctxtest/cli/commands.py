"""The table of commands. Each is a module of this package with a `command`, imported only when it is used."""

from collections.abc import Sequence
from importlib import import_module

import click

from ctxtest.errors import ContextTestError
from ctxtest.host import Host

COMMANDS = {
    "check": "Inspect a folder, compare the agents and check the contract.",
    "fix": "Fix findings for all agents at once, proven before a byte is written.",
    "why": "Explain why a text, a file or a skill arrives or does not.",
    "show": "Show the load order as a tree, with sizes.",
    "diff": "Show how the work tree changes each agent's context.",
    "init": "Write a starter contract.",
    "verify": "Compare the prediction with the installed agent.",
    "usage": "Count the sessions that used each skill, subagent and file.",
    "trace": "Check what an agent did, from its transcripts.",
    "eval": "Run tasks under several variants of the context.",
    "report": "Compare the variants of an eval run.",
    "app": "See the context, apply fixes and run experiments in the browser.",
}
"""Each command with its line in `--help`, which can then be printed without importing them all."""
_MODULES = {name: name for name in COMMANDS} | {"_action": "github"}
_OWN_OPTIONS = ("-h", "--help", "-v", "--version")


def load_command(name: str) -> click.Command:
    """Return the command of this name, importing its module."""
    command = import_module(f"ctxtest.cli.{_MODULES[name]}").command
    assert isinstance(command, click.Command)
    return command


class _Commands(click.Group):
    """A group whose default command is `check`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return load_command(cmd_name) if cmd_name in _MODULES else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        names_a_command = bool(args) and args[0] in (*_MODULES, *_OWN_OPTIONS)
        is_completing_a_command = ctx.resilient_parsing and not args
        if not names_a_command and not is_completing_a_command:
            args = ["check", *args]
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))
        load_command("check").format_options(ctx, formatter)


version_option = click.version_option(None, "-v", "--version", package_name="ctxtest", message="%(prog)s %(version)s")


@click.group(
    cls=_Commands,
    options_metavar="",
    subcommand_metavar="[COMMAND] [OPTIONS] [DIRECTORY]",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@version_option
def context_test() -> None:
    """Test which instructions and skills coding agents really load.

    With no command it runs check, whose options are below. Exit codes: 0, nothing failed; 1, an assertion failed;
    2, no trustworthy report.
    """


def parse_and_run(arguments: Sequence[str], host: Host) -> int:
    """Return the exit code of the command that the arguments name. Raises ContextTestError for wrong usage."""
    try:
        code = context_test.main(arguments, "context-test", standalone_mode=False, obj=host, windows_expand_args=False)
    except click.ClickException as error:
        raise ContextTestError(f"{' '.join(error.format_message().split())} See context-test --help.") from error
    except click.Abort as error:
        raise KeyboardInterrupt from error
    return int(code or 0)
