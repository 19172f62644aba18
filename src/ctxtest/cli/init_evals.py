"""`context-test init --evals`. It is apart from `init.py`, so that a plain `init` imports nothing of `runs/`."""

from collections.abc import Sequence

from ctxtest.analysis.request import ResolvedRequest
from ctxtest.cli.destination import refuse_links_out
from ctxtest.cli.output import save
from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.host import Host
from ctxtest.render.page import Line, Page, Title
from ctxtest.runs.evaluation.starter import make_starter
from ctxtest.runs.spec.model import SPEC_NAME
from ctxtest.wording import count, series


def write_eval_starter(host: Host, resolved: ResolvedRequest, typed_directory: str, refs: Sequence[str]) -> Page:
    """Return what to tell the user, after writing a first eval file. Raises ContextTestError."""
    project, path = resolved.project.origin, paths.join(resolved.directory, SPEC_NAME)
    shown = project.display_path(path)
    if project.tree.is_present(path):
        raise ContextTestError(f"{shown} already exists. Edit it, or remove it to start again.")
    refuse_links_out(host, paths.join(typed_directory, SPEC_NAME), project.root)
    text, cases, agents = make_starter(project, resolved.directory, refs, host.machine.env)
    save(host, path, [text])

    page: Page = [Title("context-test init", f"wrote {shown}")]
    page += [Line(f"The case {case.id} hides {count(len(case.tests), 'test file')}.") for case in cases]
    if cases:
        page.append(
            Line("Give each case its validate, and check that its prompt asks for the change without giving it.")
        )
    page.append(Line("Run context-test eval --dry-run, then context-test eval. The stand-in agent costs nothing."))
    if agents:
        page.append(Line(f"For a real result, use {series(agents, len(agents), 'or')}: see the comments in the file."))
    else:
        page.append(Line("No agent with a known command is on the PATH. For a real result, add one under eval.agents."))
    return page
