"""The formats of a check that programs read. Each renderer is imported when it is chosen."""

from collections.abc import Callable

from ctxtest.files.project import Project
from ctxtest.results.check import Report


def _json(report: Report, project: Project) -> str:
    from ctxtest.render.json_report import render_json

    return render_json(report, project)


def _junit(report: Report, project: Project) -> str:
    from ctxtest.render.junit import render_junit

    return render_junit(report)


MACHINE_FORMATS: dict[str, Callable[[Report, Project], str]] = {
    "json": _json,
    "junit": _junit,
}
GITHUB_FORMATS = ("github", "sarif")
"""Their paths depend on the runner, so `cli/github.py` renders them."""
MAP_FORMAT = "html"
"""The map needs more than the report, so `cli/checking.py` renders it."""


def render(format_name: str, report: Report, project: Project) -> str:
    """Return the report in one of MACHINE_FORMATS."""
    return MACHINE_FORMATS[format_name](report, project)
