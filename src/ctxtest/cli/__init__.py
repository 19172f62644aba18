"""The command line: the only code that prints, exits, or looks at the real environment."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence

from ctxtest.errors import ContextTestError
from ctxtest.host import Host, current_host

_NO_REPORT = 2
_INTERRUPTED = 130


def main() -> None:
    """Run the command line, and exit."""
    # A run builds one large cache and keeps it to the end. Searching it for cycles, and freeing it, is wasted time.
    gc.set_threshold(200_000, 50, 100)
    if sys.argv[1:2] == ["diff"]:  # It builds two, and throws nothing away.
        gc.disable()
    codes: list[int] = []
    atexit.register(_leave_at_once, codes)  # The first to be registered runs last.
    for stream in (sys.stdout, sys.stderr):
        # Windows would write a pipe or a file in its old code page, which lacks most characters.
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    codes.append(run(sys.argv[1:]))
    sys.exit(codes[0])


def _leave_at_once(codes: list[int]) -> None:
    """End the process with the command's code, if it came to one, before Python takes each module apart."""
    if not codes:
        return
    try:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
    except OSError:  # Python's own exit then reports it.
        return
    os._exit(codes[0])


def run(arguments: Sequence[str], host: Host | None = None) -> int:
    """Return the exit code of a command. This is the one place where errors become messages."""
    if sys.stdout is None:
        return _complain("standard output is closed. Send it to a file, or to /dev/null.")
    try:
        return _run_command(arguments, host or current_host())
    except ContextTestError as error:
        return _complain(*error.messages)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception as error:
        if os.environ.get("CONTEXT_TEST_DEBUG"):
            raise
        return _complain(f"internal error: {error!r:.300}. Please report it; CONTEXT_TEST_DEBUG=1 shows where it is.")


def _run_command(arguments: Sequence[str], host: Host) -> int:
    """Return the exit code of a command. The commonest one needs no parser, whose import takes a fifth of its time."""
    directory = _plain_directory(arguments, host)
    if directory is not None:
        from ctxtest.cli.checking import run_plain_check

        return run_plain_check(host, directory)

    from ctxtest.cli.commands import parse_and_run

    return parse_and_run(arguments, host)


def _plain_directory(arguments: Sequence[str], host: Host) -> str | None:
    """Return the folder of a bare `context-test [DIRECTORY]`, or None for anything that needs parsing."""
    if len(arguments) > 1 or "_CONTEXT_TEST_COMPLETE" in os.environ:  # A shell asks for completions that way.
        return None
    directory = arguments[0] if arguments else "."
    may_be_a_command = directory.startswith("-") or ("." not in directory and "/" not in directory)
    return None if may_be_a_command or not os.path.isdir(host.native(directory)) else directory


def _complain(*messages: str) -> int:
    """Print errors, and return the exit code for no report."""
    from ctxtest.cli.output import write_stderr

    for message in messages:
        write_stderr("error", message)
    return _NO_REPORT
