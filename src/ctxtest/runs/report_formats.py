"""The formats of an eval's report other than a page, for the command and for the app."""

from ctxtest.runs.run_folder import RunData
from ctxtest.runs.summary.exports import rows_csv, summary_json
from ctxtest.runs.summary.model import Summary


def render_report(summary: Summary, run: RunData, name: str) -> str:
    """Return the report in the format `name`, which is html, csv or json."""
    if name == "html":
        # Jinja is costly, and only this format needs it.
        from ctxtest.runs.html import render_html

        return render_html(summary, run)

    return rows_csv(run) if name == "csv" else summary_json(summary)
