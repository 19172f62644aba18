"""The summary as JSON, and the rows as CSV."""

import csv
import io
from typing import Any

from msgspec.structs import asdict, astuple

from ctxtest.render.escaping import json_text, visible, without_commands
from ctxtest.render.json_report import SCHEMA_VERSION
from ctxtest.runs.records import Record, Row
from ctxtest.runs.run_folder import RunData
from ctxtest.runs.summary.masked_runs import masked_run
from ctxtest.runs.summary.model import Summary

_VERDICTS = ("PASS", "FAIL", "UNKNOWN", "SKIP")
_COLUMNS = (
    *("case", "variant", "agent", "trial", "status", "validation"),
    *(f"checks_{verdict.lower()}" for verdict in _VERDICTS),
    *("failed_checks", "seconds", "tokens", "cost_usd", "tool_calls", "denied"),
    *("files_changed", "lines_added", "lines_removed", "folder", "error", "models", "patch_masked"),
)


def summary_json(summary: Summary) -> str:
    """Return the summary as JSON."""
    return json_text({"schemaVersion": SCHEMA_VERSION, **_data(summary)})


def _data(value: Any) -> Any:
    """Unlike in the other reports, None is kept: a figure that nobody reported is null."""
    if isinstance(value, Record):
        return _object(asdict(value))
    if hasattr(value, "_asdict"):
        return _object(value._asdict())
    return [_data(item) for item in value] if isinstance(value, tuple) else value


def rows_csv(run: RunData) -> str:
    """Return a header, and one line for each run."""
    rows = masked_run(run).rows
    output = io.StringIO()
    # All text is quoted, since some spreadsheets also split at a semicolon.
    writer = csv.writer(output, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    output.write(",".join(_COLUMNS) + "\n")
    writer.writerows([_inert(cell) if isinstance(cell, str) else cell for cell in _cells(row)] for row in rows)
    return without_commands(output.getvalue())


def _cells(row: Row) -> tuple[object, ...]:
    statuses = [check.status for check in row.checks]
    failed = " | ".join(check.id for check in row.checks if check.status == "FAIL")
    return (
        *(row.case, row.variant, row.agent, row.trial, row.status.value, row.validation),
        *map(statuses.count, _VERDICTS),
        *(failed, row.seconds, row.tokens, row.cost_usd, row.tool_calls, row.denied),
        *(astuple(row.diff) if row.diff else (None, None, None)),
        *(row.folder, row.error, " | ".join(row.models), int(row.is_patch_masked)),
    )


def _inert(text: str) -> str:
    """A spreadsheet runs a cell that starts with one of these signs, or with its full-width form."""
    text = visible(text)
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20")) else text


def _object(fields: dict[str, Any]) -> dict[str, Any]:
    """Return a record's fields under their names in camelCase."""
    return {name[0] + name.title().replace("_", "")[1:]: _data(item) for name, item in fields.items()}
