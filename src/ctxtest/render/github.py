"""GitHub Actions annotations. Info findings stay in the step summary: they would sit on every pull request."""

from ctxtest.render.check_page import closing
from ctxtest.render.escaping import visible, without_commands
from ctxtest.render.remarks import is_inside_root, remarks
from ctxtest.results.check import Location, Report
from ctxtest.wording import shorten

_MAX_ANNOTATIONS = 50  # GitHub shows no more for a job.


def render_github(report: Report, root_in_workspace: str = "") -> str:
    """Return the annotations of a report. `root_in_workspace` is put before each path, and ends with `/`."""
    shown = [remark for remark in remarks(report) if remark.level != "note"]
    lines = [_command(each.level, each.title, each.lines, each.location, root_in_workspace) for each in shown]
    for remark in (remark for remark in shown if remark.level == "warning"):
        losses = (
            each for each in remark.related if each[0].path != report.contract_path and each[0] != remark.location
        )
        lines += (_command("warning", remark.title, (text,), place, root_in_workspace) for place, text in losses)
    if len(lines) > _MAX_ANNOTATIONS:
        lines[_MAX_ANNOTATIONS:] = [f"... and {len(lines) - _MAX_ANNOTATIONS:,} more (see the step summary)"]
    return "".join(f"{line}\n" for line in (*lines, closing(report).text))


def _command(level: str, title: str, lines: tuple[str, ...], place: Location, prefix: str) -> str:
    """Return one workflow command."""
    properties = {"title": visible(shorten(title, 200))}
    if is_inside_root(place.path) and place.path != ".":
        properties = {"file": visible(prefix + place.path), "line": str(place.line or 1), **properties}
    else:
        lines = (place.path, *lines)
    settings = ",".join(
        f"{key}={_data(value).replace(':', '%3A').replace(',', '%2C')}" for key, value in properties.items()
    )
    return f"::{level} {settings}::{'%0A'.join(_data(visible(line)) for line in lines)}"


def _data(text: str) -> str:
    """Return text escaped for a workflow command."""
    return without_commands(text).replace("%", "%25")
