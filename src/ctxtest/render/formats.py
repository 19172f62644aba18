"""The formats of a check that programs read. Each renderer is imported when it is chosen."""

from collections.abc import Callable

from ctxtest.results.check import Report


def _json(report: Report) -> str:
    from ctxtest.render.json_report import render_json

    return render_json(report)


def _github(report: Report) -> str:
    from ctxtest.render.github import render_github

    return render_github(report)


def _sarif(report: Report) -> str:
    from ctxtest.render.sarif import render_sarif

    return render_sarif(report)


def _junit(report: Report) -> str:
    from ctxtest.render.junit import render_junit

    return render_junit(report)


MACHINE_FORMATS: dict[str, Callable[[Report], str]] = {
    "json": _json,
    "github": _github,
    "sarif": _sarif,
    "junit": _junit,
}


def render(format_name: str, report: Report) -> str:
    """Return the report in one of MACHINE_FORMATS."""
    return MACHINE_FORMATS[format_name](report)
