"""The formats of a check that programs read. Each renderer is imported when it is chosen."""

from importlib import import_module

from ctxtest.results.check import Report

MACHINE_FORMATS = {
    "json": ("json_report", "render_json"),
    "github": ("github", "render_github"),
    "sarif": ("sarif", "render_sarif"),
    "junit": ("junit", "render_junit"),
}


def render(format_name: str, report: Report) -> str:
    module, function = MACHINE_FORMATS[format_name]
    return str(getattr(import_module(f"ctxtest.render.{module}"), function)(report))
