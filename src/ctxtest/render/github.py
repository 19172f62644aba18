"""GitHub Actions annotations. Info findings stay in the step summary: they would sit on every pull request."""

from ctxtest.render.check_page import closing
from ctxtest.render.escaping import visible, without_commands
from ctxtest.render.remarks import is_inside_root, remarks
from ctxtest.render.set_aside import set_aside_notices
from ctxtest.results.check import Report
from ctxtest.results.verdicts import Location
from ctxtest.wording import count, series, shorten

_MAX_OF_A_LEVEL = 10  # GitHub shows no more errors, and no more warnings, for one step.


def render_github(report: Report, prefix: str = "") -> str:
    """Return the annotations of a report, the gravest first. `prefix` is put before each path."""
    errors, warnings, further_files = [], [], []
    contract_paths = {report.contract_path, *(trace.contract_path for trace in report.traces if trace.inherited_by)}
    for remark in remarks(report):
        command = _command(remark.level, remark.title, remark.lines, remark.location, prefix)
        if remark.level == "error":
            errors.append(command)
        elif remark.level == "warning":
            warnings.append(command)
            for place, text in remark.related:
                if place.path not in contract_paths and place != remark.location:
                    further_files.append(_command("warning", remark.title, (text,), place, prefix))
    lines = [*errors[:_MAX_OF_A_LEVEL], *[*warnings, *further_files][:_MAX_OF_A_LEVEL]]
    left_out = [
        count(len(commands) - _MAX_OF_A_LEVEL, f"more {level}")
        for level, commands in (("error", errors), ("warning", warnings))
        if len(commands) > _MAX_OF_A_LEVEL
    ]
    if left_out:
        lines.append(f"::notice title=context-test::{series(left_out)}: see the step summary.")
    if notices := set_aside_notices(report):
        text = "%0A".join(_data(visible(notice)) for notice in notices)
        lines.append(f"::notice title=Waived or left out::{text}")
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
