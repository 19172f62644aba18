"""`context-test init`."""

from typing import Any

import click

from ctxtest.analysis.init import plan_starter
from ctxtest.analysis.request import resolve_request
from ctxtest.cli.destination import refuse_links_out
from ctxtest.cli.options import directory_option, home_option, isolated_option, request_from, target_option
from ctxtest.cli.output import no_color_option, save, show_page
from ctxtest.contract.locating import CONTRACT_NAMES
from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.host import Host
from ctxtest.render.allowances import allow_entries
from ctxtest.render.page import Line, Title
from ctxtest.render.starter import SCHEMA_FILE, render_starter
from ctxtest.resources import schema_text
from ctxtest.wording import count, series


@click.command("init")
@directory_option
@target_option
@isolated_option
@home_option
@click.option("--evals", is_flag=True, help="Write a starter .context-evals.yml instead, with a free stand-in agent.")
@click.option(
    "--from-commit",
    "refs",
    multiple=True,
    metavar="REF",
    help="Make a case of this commit. Implies --evals. Repeatable.",
)
@no_color_option
@click.pass_obj
def command(host: Host, /, **options: Any) -> None:
    """Write a starter contract, or a starter eval file."""
    resolved = resolve_request(request_from(options), host, with_contract=False)
    if options["evals"] or options["refs"]:
        from ctxtest.cli.init_evals import write_eval_starter

        page = write_eval_starter(host, resolved, options["directory"], options["refs"])
        show_page(host, page, no_color=options["no_color"])
        return
    project, tree = resolved.project, resolved.project.origin.tree
    contract, other, schema = (paths.join(resolved.directory, name) for name in (*CONTRACT_NAMES, SCHEMA_FILE))
    for path in (contract, other):
        if tree.is_present(path):
            shown = project.display_path(path)
            raise ContextTestError(f"{shown} already exists. Edit it, or remove it to start again.")
    refuse_links_out(host, paths.join(options["directory"], CONTRACT_NAMES[0]), project.root)
    starter = plan_starter(resolved)
    save(host, contract, [render_starter(starter)])
    if not tree.is_present(schema):
        save(host, schema, [schema_text("contract")])
    assertions = count(sum(len(section.assertions) for section in starter.sections), "assertion")
    summary = f"It is strict, and has {assertions} for {series(starter.targets, len(starter.targets))}."
    allowed = allow_entries(starter.findings)
    if allowed:
        summary += f" It lists {count(len(allowed), 'warning')} of today under allow."
    advice = f"Commit it with {SCHEMA_FILE}, which editors check it against. Then run context-test."
    if starter.generated:
        advice += f" It never runs a generator, so run {starter.generated.command} first, in CI too."
    show_page(
        host,
        [Title("context-test init", f"wrote {project.display_path(contract)}"), Line(summary), Line(advice)],
        no_color=options["no_color"],
    )
