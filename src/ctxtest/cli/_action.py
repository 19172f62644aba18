"""The GitHub Action's one step: a single check, told in every form that the runner takes. It is private."""

from typing import Any

import click

from ctxtest.analysis.check import check_project
from ctxtest.analysis.diff import diff_project
from ctxtest.analysis.request import Request, resolve_request
from ctxtest.cli.output import save_report, show_page, warn, write_stdout
from ctxtest.cli.runner import add_to_summary, annotations, append_to
from ctxtest.errors import ContextTestError
from ctxtest.host import Host
from ctxtest.render.check_page import check_page
from ctxtest.render.diff_page import diff_page
from ctxtest.render.formats import render
from ctxtest.render.page import Folding, Heading, Line


@click.command("_action", hidden=True)
@click.option("--directory", default="")
@click.option("--contract", default="")
@click.option("--targets", default="")
@click.option("--strict", type=click.BOOL, default=False)
@click.option("--sarif-file", default="")
@click.option("--base", default="")
@click.pass_obj
def command(host: Host, /, **inputs: Any) -> int:
    targets = tuple(inputs["targets"].replace(",", " ").split())
    request = Request(
        inputs["directory"] or ".", inputs["contract"] or None, targets, isolated=True, strict=inputs["strict"]
    )
    resolved = resolve_request(request, host)
    report = check_project(resolved)
    pages = [check_page(report, "project", Folding())]
    if inputs["base"]:
        try:
            pages.append(diff_page(diff_project(resolved, inputs["base"]), Folding()))
        except ContextTestError as error:  # The check stands without it.
            warn(error.messages)
            pages.append([Heading("No diff against the base"), *map(Line, error.messages)])
    for page in pages:
        show_page(host, page)
        add_to_summary(host, page)
    write_stdout(annotations(host, report), encoding="utf-8")
    if inputs["sarif_file"]:
        save_report(host, inputs["sarif_file"], [render("sarif", report)], resolved)
    summary = report.summary
    counts = {"pass": summary.passed, "fail": summary.failed, "unknown": summary.unknown, "warnings": summary.warnings}
    append_to(host, "GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in counts.items()))
    return report.exit_code
