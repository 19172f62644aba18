"""The command line: the only code that prints, exits, or looks at the real environment."""

import gc
import io
import os
import sys
from collections.abc import Sequence

import click

from ctxtest.cli.commands import context_test
from ctxtest.errors import ContextTestError
from ctxtest.host import Host, current_host
from ctxtest.render.escaping import visible, without_commands

_NO_REPORT = 2
_INTERRUPTED = 130


def main() -> None:
    """Run the command line, and exit."""
    # A run builds one large cache and keeps it to the end. Searching it for cycles, and freeing it, is wasted time.
    gc.set_threshold(200_000, 50, 100)
    for stream in (sys.stdout, sys.stderr):
        # Windows would write a pipe or a file in its old code page, which lacks most characters.
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)


def run(arguments: Sequence[str], host: Host | None = None) -> int:
    """Return the exit code of a command. This is the one place where errors become messages."""
    if sys.stdout is None:
        return _complain("standard output is closed. Send it to a file, or to /dev/null.")
    try:
        code = context_test.main(
            arguments, "context-test", standalone_mode=False, obj=host or current_host(), windows_expand_args=False
        )
        return int(code or 0)
    except ContextTestError as error:
        return _complain(*error.messages)
    except click.ClickException as error:
        return _complain(f"{' '.join(error.format_message().split())} See context-test --help.")
    except (click.Abort, KeyboardInterrupt):
        return _INTERRUPTED
    except Exception as error:
        if os.environ.get("CONTEXT_TEST_DEBUG"):
            raise
        return _complain(f"internal error: {error!r:.300}. Please report it; CONTEXT_TEST_DEBUG=1 shows where it is.")


def _complain(*messages: str) -> int:
    """Print errors, and return the exit code for no report."""
    for message in messages:
        click.echo(without_commands(f"error: {visible(message)}"), err=True)
    return _NO_REPORT
