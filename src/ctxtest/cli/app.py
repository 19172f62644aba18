"""`context-test app`."""

import os
import time
import webbrowser
from contextlib import suppress
from threading import Thread
from typing import Any

import click

from ctxtest.analysis.request import resolve_request
from ctxtest.cli.options import directory_option, home_option, request_from, target_option
from ctxtest.host import Host


@click.command("app")
@directory_option
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: 0, which is a free one.")
@click.option("--no-open", is_flag=True, help="Do not open the browser.")
@target_option
@home_option
@click.pass_obj
def command(host: Host, /, **options: Any) -> None:
    """See the context, apply fixes and run experiments in the browser. Ctrl-C ends it."""
    from ctxtest.app.server import serving
    from ctxtest.app.state import AppState
    from ctxtest.runs.processes import unwinding_on_termination

    request = request_from(options)
    # A wrong option is refused here. A wrong contract is shown on the pages, and can be corrected while they run.
    resolve_request(request, host, with_contract=False)
    state = AppState(host, request)
    with suppress(KeyboardInterrupt), unwinding_on_termination(), serving(state, options["port"]) as address:
        click.echo(address)
        click.echo("Whoever has this address can start programs as you. Ctrl-C ends the app.", err=True)
        if os.path.isdir(host.native("app")):
            click.echo("To check the folder named app instead, run: context-test ./app", err=True)
        if not options["no_open"]:
            # Opening a browser that runs in the terminal returns only when it is closed.
            Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        while True:
            time.sleep(1)
