"""Dispatch. Each command is a module of this package with a `command`, imported only when it is used."""

from importlib import import_module
from typing import cast

import click

COMMANDS = ("check", "why", "show", "diff", "init", "verify", "trace", "eval", "report", "_action")
_OWN_OPTIONS = ("-h", "--help", "-v", "--version")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return cast(click.Command, import_module(f"ctxtest.cli.{cmd_name}").command) if cmd_name in COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_dispatched = bool(args) and args[0] in (*COMMANDS, *_OWN_OPTIONS)
        return super().parse_args(
            ctx, args if is_dispatched or (ctx.resilient_parsing and not args) else ["check", *args]
        )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_commands(ctx, formatter)
        check = self.get_command(ctx, "check")
        assert check is not None
        check.format_options(ctx, formatter)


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
