"""Sends a result to stdout and to `--output`. A plain check runs without click, so it is imported late here."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from ctxtest.errors import ContextTestError
from ctxtest.host import Host
from ctxtest.render.escaping import visible, without_commands
from ctxtest.render.page import Page
from ctxtest.render.plain import paint_plain

if TYPE_CHECKING:
    from ctxtest.analysis.request import ResolvedRequest

F = TypeVar("F", bound=Callable[..., Any])
PAGE_FORMATS = ("terminal", "markdown")


def no_color_option(function: F) -> F:
    """Add the option `--no-color`."""
    import click

    return click.option("--no-color", is_flag=True, help="No colour, as with NO_COLOR.")(function)


def combined(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    """Return one decorator that applies all of these, with the options in this order."""

    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def output_options(*machine_formats: str) -> Callable[[F], F]:
    """Return a decorator that adds the options of the output, with these formats beside the human ones."""
    import click

    formats = click.Choice([*PAGE_FORMATS, *machine_formats], case_sensitive=False)
    return combined(
        click.option("--format", type=formats, default="terminal", help="The format of the report."),
        click.option("--output", metavar="PATH", help="Write that format there. The terminal report goes to stdout."),
        click.option("--all", "unfolded", is_flag=True, help="Unfold every list."),
        no_color_option,
    )


def deliver(
    host: Host,
    options: Mapping[str, Any],
    page: Callable[[], Page],
    render: Callable[[str], str],
    most_markdown: int | None = None,
    *,
    resolved: "ResolvedRequest | None" = None,
    inputs: Iterable[str] = (),
) -> None:
    """Print the result, and write it to `--output`. `render` is asked for a format that is not painted from the page.

    `resolved` and `inputs` say what the run read, as for `save_report`.
    """
    name, destination = options["format"], output_file(options)
    if name == "markdown":
        from ctxtest.render.markdown import paint_markdown

        text = paint_markdown(page(), most_markdown)
    elif name != "terminal":
        text = render(name)
    elif destination is not None:
        text = paint_plain(page())
    if destination is not None:
        save_report(host, destination, [text], resolved, inputs)
    if destination is not None or name == "terminal":
        show_page(host, page(), no_color=options["no_color"])
    else:
        write_stdout(text)


def output_file(options: Mapping[str, Any]) -> str | None:
    """Return the file that `--output` names, or None if the report goes to stdout."""
    destination: str | None = options["output"]
    return None if destination == "/dev/stdout" else destination


def save_report(
    host: Host,
    destination: str,
    pieces: Iterable[str],
    resolved: "ResolvedRequest | None" = None,
    inputs: Iterable[str] = (),
) -> None:
    """Write a report, unless that would harm a file. `inputs` are the files not read through `host.disk`."""
    from ctxtest.cli.destination import check_destination

    check_destination(host, destination, resolved, inputs)
    save(host, destination, pieces)


def save(host: Host, destination: str, pieces: Iterable[str]) -> None:
    """Write a file whole or not at all. Raises ContextTestError."""
    from ctxtest.files.writing import write_atomically

    try:
        write_atomically(host.native(destination), (piece.encode() for piece in pieces))
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ContextTestError(f"cannot write {destination}: {cause}. Choose a file that can be written.") from error


def show_page(host: Host, page: Page, *, no_color: bool = False) -> None:
    """Print a page: coloured and wrapped on a terminal, and plain in a pipe."""
    if not sys.stdout.isatty():
        write_stdout(paint_plain(page))
        return
    import shutil

    from ctxtest.render.terminal import paint_terminal

    env = host.machine.env
    color = not (no_color or env.get("NO_COLOR") or env.get("TERM") == "dumb")
    write_stdout(paint_terminal(page, max(shutil.get_terminal_size().columns, 40), color=color))


def write_stdout(text: str, errors: str = "backslashreplace") -> None:
    """Print text, as UTF-8 unless it goes to a terminal. A reader that has closed the pipe is no error."""
    encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
    try:
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode(encoding, errors))
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise ContextTestError(f"cannot write the report: {error.strerror}.") from error


def warn(messages: Iterable[str]) -> None:
    """Print warnings to stderr."""
    for message in messages:
        write_stderr("warning", message)


def write_stderr(label: str, message: str) -> None:
    """Print a message to stderr, after a label such as `error`."""
    import click

    click.echo(without_commands(f"{label}: {visible(message)}"), err=True)
