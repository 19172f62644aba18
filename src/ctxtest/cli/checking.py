"""The body of `context-test check`. It imports no click, so that a check with no options starts quickly."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from ctxtest.analysis.check import Checked, check_in_detail
from ctxtest.analysis.request import Request, ResolvedRequest, resolve_request
from ctxtest.cli.output import PAGE_FORMATS, deliver, output_file, warn
from ctxtest.graph import SCOPES
from ctxtest.host import Host
from ctxtest.render.check_page import check_page, quiet_page
from ctxtest.render.formats import GITHUB_FORMATS, MAP_FORMAT, render
from ctxtest.render.page import Folding

PLAIN_OPTIONS = {
    "quiet": False,
    "scope": "project",
    "format": "terminal",
    "output": None,
    "unfolded": False,
    "no_color": False,
}
"""The defaults of the options that shape the report. A test holds them equal to those in `cli/check.py`."""


def run_plain_check(host: Host, directory: str) -> int:
    """Print the report of a check with no options, and return its exit code."""
    return run_check(host, Request(directory), PLAIN_OPTIONS)


def run_check(host: Host, request: Request, options: Mapping[str, Any]) -> int:
    """Print the report of a check, and return its exit code."""
    resolved = resolve_request(request, host)
    checked = check_in_detail(resolved, fingerprinted=options["format"] not in PAGE_FORMATS)
    report = checked.report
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
    elif options["format"] == MAP_FORMAT:
        deliver(host, options, page, lambda _: _map_page(resolved, checked, options["scope"]), resolved=resolved)
    else:
        deliver(host, options, page, lambda name: render(name, report, resolved.project), resolved=resolved)
    if options["format"] not in PAGE_FORMATS and output_file(options) is None:
        warn(report.contract_warnings)
    return report.exit_code


def _map_page(resolved: ResolvedRequest, checked: Checked, scope: str) -> str:
    from ctxtest.analysis.context_map import map_context
    from ctxtest.render.html.map_page import render_map

    return render_map(map_context(resolved, checked, SCOPES[scope]))
