"""GitHub Actions: the action's one step, which is private, and the files through which a step talks to the runner."""

import contextlib
from typing import Any

import click

from ctxtest.analysis.check import check_project
from ctxtest.analysis.diff import diff_project
from ctxtest.analysis.request import Request, resolve_request
from ctxtest.cli.output import save_report, show_page, warn, write_stdout
from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.files.git import GitError
from ctxtest.files.project import Project
from ctxtest.files.store import with_slashes
from ctxtest.host import Host
from ctxtest.render.check_page import check_page
from ctxtest.render.diff_page import diff_page
from ctxtest.render.github import render_github
from ctxtest.render.markdown import paint_markdown
from ctxtest.render.page import Folding, Heading, Line, Page
from ctxtest.render.sarif import render_sarif
from ctxtest.results.check import Report

# A step's summary may have 1 MiB. This leaves room for two pages in any script.
_MAX_SUMMARY_CHARACTERS = 120_000


def path_prefix(host: Host, project: Project) -> str:
    """Return what GitHub needs before a path from the root: the way there from the workspace, with a closing `/`.

    It is empty outside a runner, and where the root is the workflow's own repository, checked out into a subfolder.
    """
    env = host.machine.env
    workspace = with_slashes(env.get("GITHUB_WORKSPACE", "")).rstrip("/")
    if not workspace or project.root == workspace or not paths.is_inside(project.root, workspace):
        return ""
    git = project.origin.git
    with contextlib.suppress(GitError):
        if git and env.get("GITHUB_SHA") and git.commit_of(env["GITHUB_SHA"]):
            return ""
    return paths.relative(project.root, workspace) + "/"


def render_for_github(name: str, host: Host, project: Project, report: Report) -> str:
    """Return the report in the format `github` or `sarif`, with paths as GitHub resolves them."""
    renderer = render_sarif if name == "sarif" else render_github
    return renderer(report, path_prefix(host, project))


def add_to_summary(host: Host, page: Page) -> None:
    """Add a page to the step's summary."""
    append_to(host, "GITHUB_STEP_SUMMARY", paint_markdown(page, _MAX_SUMMARY_CHARACTERS) + "\n")


def append_to(host: Host, variable: str, text: str) -> None:
    """Add text to the file that a variable of the runner names, if it is set."""
    if path := host.machine.env.get(variable):
        try:
            with open(host.disk.native(path), "a", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise ContextTestError(f"cannot write {path}: {error.strerror}. Correct or unset {variable}.") from error


@click.command("_action", hidden=True)
@click.option("--directory", default="")
@click.option("--contract", default="")
@click.option("--targets", default="")
@click.option("--strict", type=click.BOOL, default=False)
@click.option("--sarif-file", default="")
@click.option("--base", default="")
@click.pass_obj
def command(host: Host, /, **inputs: Any) -> int:
    """Run one check, and tell it in every form that the runner takes."""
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
    write_stdout(render_for_github("github", host, resolved.project, report))
    if inputs["sarif_file"]:
        save_report(host, inputs["sarif_file"], [render_for_github("sarif", host, resolved.project, report)], resolved)
    summary = report.summary
    counts = {"pass": summary.passed, "fail": summary.failed, "unknown": summary.unknown, "warnings": summary.warnings}
    append_to(host, "GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in counts.items()))
    return report.exit_code
