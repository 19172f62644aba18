"""`context-test eval`: its flags, signals, progress and exit code. `runs/evaluation/api.py` does the work."""

import contextlib
import re
import shlex
import sys
import threading
from typing import Any

import click

from ctxtest.cli.output import no_color_option, show_page, warn
from ctxtest.errors import ContextTestError
from ctxtest.host import Host
from ctxtest.render.escaping import visible, without_commands
from ctxtest.render.page import Closing, Folding, Tone
from ctxtest.runs.evaluation import api
from ctxtest.runs.evaluation.events import EvalEvent, Finished, Opened
from ctxtest.runs.evaluation.output import plan_page, showing
from ctxtest.runs.evaluation.plans import Plan
from ctxtest.runs.evaluation.preflight import preflight
from ctxtest.runs.processes import unwinding_on_termination
from ctxtest.runs.records import Selection
from ctxtest.runs.summary.page import summary_page
from ctxtest.wording import count

_NO_BUDGET = "none"


def _read_shard(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    if text is None:
        return None
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter("write I/N with I from 1 to N, such as 2/4.")
    return f"{int(match[1])}/{int(match[2])}"


def _read_budget(_: click.Context, __: click.Parameter, text: str | None) -> float | str | None:
    if text is None or text == _NO_BUDGET:
        return text
    with contextlib.suppress(ValueError):
        if 0 < float(text) < float("inf"):
            return float(text)
    raise click.BadParameter(f"give a number of dollars above 0, or {_NO_BUDGET}.")


@click.command("eval")
@click.option("-C", "directory", metavar="DIRECTORY", help="The start folder.")
@click.option("--spec", metavar="FILE", help="The eval file. Default: the nearest .context-evals.yml.")
@click.option("--case", multiple=True, metavar="ID", help="Only this case. Repeatable.")
@click.option("--tag", multiple=True, metavar="TAG", help="Only cases with this tag. Repeatable.")
@click.option("--variant", multiple=True, metavar="NAME", help="Only this variant. Repeatable.")
@click.option("--agent", multiple=True, metavar="NAME", help="Only this agent. Repeatable.")
@click.option("--trials", type=click.IntRange(1, 10_000), metavar="N", help="Runs of each. Default: the file's, or 5.")
@click.option("--jobs", type=click.IntRange(min=1), metavar="N", help="Runs at once. Default: the file's, or 1.")
@click.option("--shard", metavar="I/N", callback=_read_shard, help="Run the Ith of N parts of the matrix.")
@click.option("--dry-run", is_flag=True, help="Print the plan, check the commands and try solutions. Start no agent.")
@click.option(
    "--budget", metavar="USD", callback=_read_budget, help="Start no run once this is spent. --resume keeps it."
)
@click.option("--resume", metavar="RUN", help="Complete this run folder, and retry errors. --trials extends it.")
@click.option("--keep", type=click.Choice(["never", "failed", "always"]), help="Keep workspaces. Default: never.")
@click.option("--output-dir", metavar="DIR", help="Where the run folder goes. Default: .context-evals.")
@no_color_option
@click.pass_obj
def command(host: Host, /, **options: Any) -> int:
    """Run tasks under variants of the context, and compare.

    This starts real agents, with your rights and at your cost. Exit codes: 0, every run is done; 1, a case missed its
    min_pass; 2, the run is incomplete, or could not start.
    """
    no_color = options["no_color"]
    try:
        with unwinding_on_termination():
            plan = api.plan(_request(host, options))
            plan = preflight(plan, _announce_try, is_dry_run=options["dry_run"])
            warn(plan.metadata.warnings)
            if options["dry_run"]:
                show_page(host, plan_page(plan), no_color=no_color)
                return 0
            result = _run_with_progress(host, plan, no_color)
            return _conclude(host, plan, result, no_color)
    except api.ResumeConflict as error:
        raise click.UsageError(str(error)) from error
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        raise ContextTestError(f"{place}{error.strerror or error}. Rows that were finished are kept.") from error


def _request(host: Host, options: dict[str, Any]) -> api.EvalRequest:
    lifts_budget = options["budget"] == _NO_BUDGET
    return api.EvalRequest(
        host,
        directory=options["directory"],
        spec=options["spec"],
        selection=Selection(
            cases=options["case"],
            tags=options["tag"],
            variants=options["variant"],
            agents=options["agent"],
            trials=options["trials"],
            shard=options["shard"],
        ),
        jobs=options["jobs"],
        keep=options["keep"],
        budget=None if lifts_budget else options["budget"],
        lifts_budget=lifts_budget,
        resume=options["resume"],
        output_dir=options["output_dir"],
    )


class _Progress(contextlib.ExitStack):
    """Shows the events of an evaluation on stderr. Leaving it takes the bar down."""

    def __init__(self, host: Host, plan: Plan, no_color: bool) -> None:
        super().__init__()
        self._host = host
        self._plan = plan
        self._no_color = no_color
        self.folder: str | None = None

    def on_event(self, event: EvalEvent) -> None:
        """Show the opening of the run folder, and each finished run."""
        if isinstance(event, Opened):
            self._open(event)
        elif isinstance(event, Finished):
            self._show_row(event.row)

    def _open(self, event: Opened) -> None:
        self.folder = event.folder
        budget = self._plan.invocation.budget
        limit = f", on a budget of ${budget:,.2f}" if budget else ""
        _say(f"{count(len(event.to_go), 'run')} to go{limit}, in {self._host.show(event.folder)}")
        env = self._host.machine.env
        is_live = sys.stderr.isatty() and env.get("TERM") != "dumb"
        color = not (self._no_color or env.get("NO_COLOR"))
        display = showing(sys.stderr, len(self._plan.share), event.done, event.spent_usd, is_live=is_live, color=color)
        self._show_row = self.enter_context(display)


def _run_with_progress(host: Host, plan: Plan, no_color: bool) -> api.EvalResult:
    """Return the plan's result. A signal ends the runs by its exception, so `stop` is never set here."""
    progress = _Progress(host, plan, no_color)
    try:
        with progress:
            return api.run(plan, progress.on_event, stop=threading.Event())
    except (KeyboardInterrupt, SystemExit):
        if progress.folder:
            _say(f"Interrupted. {_how_to_go_on(host, progress.folder)}")
        raise


def _conclude(host: Host, plan: Plan, result: api.EvalResult, no_color: bool) -> int:
    """Return the exit code, after printing the summary. Raises ContextTestError if the run is incomplete."""
    missed = result.summary.min_pass_faults
    page = summary_page(result.summary, Folding())
    page += [Closing(miss, Tone.BAD) for miss in missed]
    page.append(Closing(f"Run folder: {host.show(result.folder)}", Tone.PLAIN))
    show_page(host, page, no_color=no_color)
    if result.unfinished:
        reasons = [result.stop_reason] if result.stop_reason else []
        left = f"{len(result.unfinished):,} of {count(len(plan.share), 'run')} did not finish."
        raise ContextTestError(*reasons, f"{left} {_how_to_go_on(host, result.folder)}")
    if result.is_budget_blind:
        raise ContextTestError("a run reported no cost, so --budget may not have been kept. Every run is done.")
    return 1 if missed else 0


def _how_to_go_on(host: Host, folder: str) -> str:
    return f"To go on: context-test eval --resume {shlex.quote(host.show(folder))}"


def _announce_try(cases: str) -> None:
    _say(f"Trying the validate of {cases}, with no agent")


def _say(message: str) -> None:
    click.echo(without_commands(visible(message)), err=True)
