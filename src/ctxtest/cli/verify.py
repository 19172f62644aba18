"""`context-test verify`."""

from functools import partial
from typing import Any

import click

from ctxtest.analysis.request import resolve_request
from ctxtest.cli.options import directory_option, home_option, request_from, target_option
from ctxtest.cli.output import deliver, output_options
from ctxtest.host import Host
from ctxtest.render.json_report import render_json
from ctxtest.render.page import Folding
from ctxtest.runs.verify.page import verification_page
from ctxtest.runs.verify.verification import verify


def _seconds(context: click.Context, option: click.Parameter, value: float) -> float:
    if not 0 < value <= 86_400:  # click's FloatRange lets nan through.
        raise click.BadParameter("it must be above 0 and at most 86400.")
    return value


@click.command("verify")
@directory_option
@target_option
@home_option
@click.option(
    "--timeout", default=60.0, callback=_seconds, metavar="SECONDS", help="How long each agent may take. Default: 60."
)
@output_options("json")
@click.pass_obj
def command(host: Host, /, **options: Any) -> int:
    """Compare the prediction with what the real agent sends.

    Each installed agent is started against a local recorder, with no key and no model call. Exit codes: 0, they agree;
    1, they do not; 2, no target is installed, or one was refused or could not be recorded.
    """
    resolved = resolve_request(request_from(options), host)
    verification = verify(resolved, options["timeout"])
    folding = Folding(options["unfolded"])
    page = partial(verification_page, verification, folding)
    deliver(host, options, page, lambda _: render_json(verification, resolved.project), resolved=resolved)
    return verification.exit_code
