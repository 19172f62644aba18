"""The options that the linter's commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from ctxtest.agents import AGENTS, DEFAULT_TARGETS
from ctxtest.agents.kit.adapter import Moment
from ctxtest.analysis.request import Request
from ctxtest.cli.output import combined
from ctxtest.graph import SCOPES

F = TypeVar("F", bound=Callable[..., Any])
Options = dict[str, Any]


directory_option = click.option("-C", "directory", default=".", metavar="DIRECTORY", help="The start folder.")
target_option = click.option(
    "--target",
    "targets",
    multiple=True,
    metavar="NAME",
    help=(
        f"An agent: {', '.join(AGENTS)}. Or auto for those that the repository uses, or all. Repeatable. "
        f"Default: the contract's, or {' and '.join(DEFAULT_TARGETS)}."
    ),
)
home_option = click.option("--home", metavar="PATH", help="Use this as the home folder.")
isolated_option = click.option("--isolated", is_flag=True, help="See only what a fresh clone on a clean machine has.")


def scope_option(default: str) -> Callable[[F], F]:
    """Return the option `--scope`."""
    scopes = click.Choice(list(SCOPES), case_sensitive=False)
    return click.option("--scope", type=scopes, default=default, help=f"Whose context to detail. Default: {default}.")


def request_options(function: F) -> F:
    """Add the options that say what to inspect, and on which machine."""
    return combined(
        click.option(
            "--contract", "contracts", multiple=True, metavar="PATH", help="Use only this contract. Repeatable."
        ),
        target_option,
        click.option(
            "--touching", multiple=True, metavar="PATH", help="A file that the agent reads, or a glob. Repeatable."
        ),
        isolated_option,
        home_option,
    )(function)


def moment_options(function: F) -> F:
    """Add the options that ask about a subagent, or about the time after compaction."""
    return combined(
        click.option("--subagent", metavar="NAME", help="Ask about this subagent. --touching is then what it reads."),
        click.option("--compacted", is_flag=True, help="Ask what is left once the conversation is compacted."),
    )(function)


def request_from(options: Options) -> Request:
    """Return the request that a command's options make."""
    contracts = options.get("contracts", ())
    return Request(
        directory=options["directory"],
        contract=contracts[0] if contracts else None,
        more_contracts=contracts[1:],
        targets=options["targets"],
        touching=options.get("touching") or None,
        home=options.get("home"),
        isolated=options.get("isolated", False),
        strict=options.get("strict", False),
        moment=Moment(options.get("subagent"), options.get("compacted", False)),
    )
