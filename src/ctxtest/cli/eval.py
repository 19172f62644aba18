"""`context-test eval`. `--help` imports every command, so the runner is imported where it is used."""

import contextlib
import os
import re
import sys
from typing import TYPE_CHECKING, Any

import click

from ctxtest.cli.output import no_color_option, show_page, warn
from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.host import Host, with_slashes
from ctxtest.render.escaping import visible, without_commands
from ctxtest.render.page import Closing, Folding, Page, Tone
from ctxtest.wording import count, series

if TYPE_CHECKING:
    from ctxtest.runs.evaluation.plans import Prepared
    from ctxtest.runs.evaluation.scheduler import Brake
    from ctxtest.runs.run_folder import Invocation, RunData

Options = dict[str, Any]
_NO_BUDGET = "none"
_FIXED_BY_THE_FOLDER = ("case", "tag", "variant", "agent", "trials", "shard", "output_dir")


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
@click.option("--dry-run", is_flag=True, help="Print the plan and check the commands. Start no agent.")
@click.option(
    "--budget", metavar="USD", callback=_read_budget, help="Start no run once this is spent. --resume keeps it."
)
@click.option("--resume", metavar="RUN", help="Complete this run folder, and retry its errors.")
@click.option("--keep", type=click.Choice(["never", "failed", "always"]), help="Keep workspaces. Default: never.")
@click.option("--output-dir", metavar="DIR", help="Where the run folder goes. Default: .context-evals.")
@no_color_option
@click.pass_obj
def command(host: Host, /, **options: Any) -> int:
    """Run tasks under variants of the context, and compare.

    This starts real agents, with your rights and at your cost. Exit codes: 0, every run is done; 1, a case missed its
    min_pass; 2, the run is incomplete, or could not start.
    """
    from ctxtest.runs.processes import unwinding_on_termination

    try:
        with unwinding_on_termination():
            return _evaluate(host, options)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        raise ContextTestError(f"{place}{error.strerror or error}. Rows that were finished are kept.") from error


def _evaluate(host: Host, options: Options) -> int:
    from ctxtest.runs import run_folder as home
    from ctxtest.runs.evaluation.output import plan_page
    from ctxtest.runs.evaluation.plans import prepare
    from ctxtest.runs.evaluation.scheduler import earlier_run, start_run
    from ctxtest.runs.spec.loading import load_spec

    folder = None if options["resume"] is None else _native(host, options["resume"])
    invocation = _invocation(host, options) if folder is None else _resumed(host, options, folder)
    spec_path = _native(host, paths.join(invocation.directory, invocation.spec))
    spec = load_spec(spec_path, host.show(spec_path))
    with prepare(host, invocation.directory, spec, invocation.selection) as prepared:
        warn(prepared.metadata.warnings)
        if options["dry_run"]:
            rows = earlier_run(prepared, folder).rows if folder else ()
            show_page(host, plan_page(prepared, rows), no_color=options["no_color"])
            return 0
        if folder is None:
            parent = options["output_dir"] or paths.join(invocation.directory, home.DEFAULT_PARENT)
            start_run(prepared, folder := home.new_folder(_native(host, parent), invocation))
        with home.locked(folder):
            return _conclude(host, options, prepared, folder, _execute(host, options, prepared, folder, invocation))


def _invocation(host: Host, options: Options) -> "Invocation":
    from ctxtest.runs.records import Selection
    from ctxtest.runs.run_folder import Invocation
    from ctxtest.runs.spec.loading import nearest_spec

    directory = _absolute(host, options["directory"] or ".")
    if not os.path.isdir(start := host.disk.native(directory)):
        raise ContextTestError(f"{options['directory']} is no folder. Give -C the project's folder.")
    spec = nearest_spec(start) if options["spec"] is None else _native(host, options["spec"])
    if spec is None:
        raise ContextTestError("no .context-evals.yml is in this folder or above it. Write one, or use --spec.")
    selection = Selection(*(options[name] for name in ("case", "tag", "variant", "agent", "trials", "shard")))
    spec = with_slashes(spec).removeprefix(host.disk.base)
    spec = paths.relative(spec, directory) if paths.is_inside(spec, directory) else spec
    return Invocation(directory, spec, selection, options["jobs"], options["keep"] or "never", _budget(options, None))


def _resumed(host: Host, options: Options, folder: str) -> "Invocation":
    from ctxtest.runs.run_folder import read_invocation

    stored = read_invocation(folder)
    fixed = dict(zip(_FIXED_BY_THE_FOLDER, (*stored.selection, os.path.dirname(folder)), strict=True))
    given = {name: options[name] for name in fixed if options[name]}
    given |= {"output_dir": _native(host, options["output_dir"])} if options["output_dir"] else {}
    changed = [name for name, value in given.items() if _comparable(value) != _comparable(fixed[name])]
    if changed:
        flags = series([f"--{name.replace('_', '-')}" for name in changed])
        raise click.UsageError(f"--resume keeps the plan and the place of its folder. Leave out {flags}.")
    return stored._replace(
        directory=_absolute(host, options["directory"] or stored.directory),
        spec=_absolute(host, options["spec"]) if options["spec"] else stored.spec,
        jobs=options["jobs"] or stored.jobs,
        keep=options["keep"] or stored.keep,
        budget=_budget(options, stored.budget),
    )


def _budget(options: Options, stored: float | None) -> float | None:
    """Return the budget that was given, or else the stored one."""
    if options["budget"] == _NO_BUDGET:
        return None
    return options["budget"] or stored


def _comparable(value: object) -> object:
    return set(value) if isinstance(value, list | tuple) else value


def _execute(host: Host, options: Options, prepared: "Prepared", folder: str, invocation: "Invocation") -> "Brake":
    from ctxtest.runs.evaluation.output import showing
    from ctxtest.runs.evaluation.scheduler import Brake, Execution, earlier_run, pending
    from ctxtest.runs.records import RowStatus
    from ctxtest.runs.run_folder import read_invocation, write_invocation

    earlier, env = earlier_run(prepared, folder), host.machine.env
    slots, brake = pending(prepared, earlier.rows), Brake(invocation.budget, earlier.spent_usd)
    if options["resume"] and options["budget"]:
        write_invocation(folder, read_invocation(folder)._replace(budget=invocation.budget))
    done = [row for row in earlier.rows if row.status is not RowStatus.ERROR]
    limit = f", on a budget of ${invocation.budget:,.2f}" if invocation.budget else ""
    _say(f"{count(len(slots), 'run')} to go{limit}, in {host.show(folder)}")
    is_live, color = sys.stderr.isatty() and env.get("TERM") != "dumb", not (options["no_color"] or env.get("NO_COLOR"))
    try:
        with showing(sys.stderr, len(prepared.share), done, earlier.spent_usd, is_live=is_live, color=color) as show:
            Execution(prepared, folder, invocation.keep).run(slots, invocation.jobs, brake, show)
    except (KeyboardInterrupt, SystemExit):
        _say(f"Interrupted. {_how_to_go_on(host, folder)}")
        raise
    return brake


def _conclude(host: Host, options: Options, prepared: "Prepared", folder: str, brake: "Brake") -> int:
    from ctxtest.runs.evaluation.scheduler import pending
    from ctxtest.runs.rates import min_pass_faults
    from ctxtest.runs.run_folder import read_runs

    run = read_runs([folder])
    page = _write_report(run, folder)
    missed = min_pass_faults(run.manifest, run.rows)
    page += (Closing(miss, Tone.BAD) for miss in missed)
    page.append(Closing(f"Run folder: {host.show(folder)}", Tone.PLAIN))
    show_page(host, page, no_color=options["no_color"])
    if left := len(pending(prepared, run.rows)):
        rest = f"{left:,} of {count(len(prepared.share), 'run')} did not finish. {_how_to_go_on(host, folder)}"
        raise ContextTestError(*filter(None, [brake.reason]), rest)
    if brake.is_budget_blind:
        raise ContextTestError("a run reported no cost, so --budget may not have been kept. Every run is done.")
    return int(bool(missed))


def _write_report(run: "RunData", folder: str) -> Page:
    from ctxtest.files.writing import write_atomically
    from ctxtest.render.markdown import paint_markdown
    from ctxtest.runs.records import REPORT
    from ctxtest.runs.summary.page import summary_page
    from ctxtest.runs.summary.report import summarize

    summary = summarize(run)
    markdown = paint_markdown(summary_page(summary, Folding(unfolded=True)))
    write_atomically(os.path.join(folder, REPORT), markdown.encode(errors="backslashreplace"))
    return summary_page(summary, Folding())


def _how_to_go_on(host: Host, folder: str) -> str:
    import shlex

    return f"To go on: context-test eval --resume {shlex.quote(host.show(folder))}"


def _say(message: str) -> None:
    click.echo(without_commands(visible(message)), err=True)


def _absolute(host: Host, typed: str) -> str:
    return paths.normalize(paths.join(host.shell_folder, host.machine.expand_home(with_slashes(typed))))


def _native(host: Host, typed: str) -> str:
    return host.disk.native(_absolute(host, typed))
