"""`context-test report`: the figures of stored run folders, in any format."""

import os
from functools import partial
from typing import Any

import click

from ctxtest.cli.output import deliver, output_file, output_options, warn
from ctxtest.host import Host
from ctxtest.render.page import Folding
from ctxtest.runs.report_formats import render_report
from ctxtest.runs.run_folder import read_runs, run_folders, with_baseline
from ctxtest.runs.summary.page import summary_page
from ctxtest.runs.summary.report import summarize


@click.command("report")
@click.argument("places", metavar="RUN...", nargs=-1, required=True)
@click.option("--baseline", metavar="NAME", help="The variant to compare the others with. Default: the first.")
@output_options("json", "csv", "html")
@click.pass_obj
def command(host: Host, /, **options: Any) -> int:
    """Compare the variants of an eval, from its run folders.

    RUN is a folder that eval wrote, or a folder that holds the shards of one plan. Exit codes: 0, a report, whatever
    its verdicts; 1, a report of a whole plan in which a case missed its min_pass; 2, no trustworthy report.
    """

    folders = run_folders({place: os.path.normpath(host.native(place)) for place in options["places"]})
    run = read_runs(folders)
    if options["baseline"] is not None:
        run = with_baseline(run, options["baseline"])
    summary = summarize(run)
    if options["format"] == "csv" and output_file(options) is None:
        warn(summary.warnings)
    elif output_file(options) is None and options["format"] != "terminal":
        # The report may be on its way to a file, and the log should say why the exit code is 1.
        warn(summary.min_pass_faults)
    page = partial(summary_page, summary, Folding(options["unfolded"]))
    deliver(host, options, page, partial(render_report, summary, run))
    return 1 if summary.min_pass_faults else 0
