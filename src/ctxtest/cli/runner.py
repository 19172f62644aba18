"""The files through which a step talks to GitHub's runner."""

from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.host import Host, with_slashes
from ctxtest.render.github import render_github
from ctxtest.render.markdown import paint_markdown
from ctxtest.render.page import Page
from ctxtest.results.check import Report

# A step's summary may have 1 MiB. This leaves room for two pages in any script.
_MOST_SUMMARY_CHARACTERS = 120_000


def annotations(host: Host, report: Report) -> str:
    workspace = with_slashes(host.machine.env.get("GITHUB_WORKSPACE", "")).rstrip("/")
    is_below = workspace and report.project_root != workspace and paths.is_inside(report.project_root, workspace)
    return render_github(report, paths.relative(report.project_root, workspace) + "/" if is_below else "")


def add_to_summary(host: Host, page: Page) -> None:
    append_to(host, "GITHUB_STEP_SUMMARY", paint_markdown(page, _MOST_SUMMARY_CHARACTERS) + "\n")


def append_to(host: Host, variable: str, text: str) -> None:
    if path := host.machine.env.get(variable):
        try:
            with open(host.disk.native(path), "a", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            raise ContextTestError(f"cannot write {path}: {error.strerror}. Correct or unset {variable}.") from error
