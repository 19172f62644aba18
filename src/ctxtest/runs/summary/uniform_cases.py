"""The cases in which every run failed, or every run passed. More runs of such a case would tell nothing."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ctxtest.runs.records import VALIDATION_LOG, CaseRecord, Row, RowStatus
from ctxtest.runs.run_folder import RunData
from ctxtest.runs.secrets import Masker
from ctxtest.runs.summary import outcomes
from ctxtest.runs.summary.failing_lines import failing_line, last_lines
from ctxtest.runs.summary.model import UniformCase
from ctxtest.wording import shorten

# Times, addresses and the workspace's folder differ between runs that fail for one reason.
_INCIDENTAL = re.compile(r"tmp\w{8}|0x[0-9a-f]+|\d+\.\d+|\d+ ?ms")


def uniform_cases(run: RunData, masker: Masker) -> Iterator[UniformCase]:
    """Yield each case whose finished runs, two or more, all came out alike. Those that failed come first."""
    finished: dict[str, list[Row]] = defaultdict(list)
    for row in filter(outcomes.is_finished, run.rows):
        finished[row.case].append(row)
    cases = [case for case in run.manifest.cases if len(finished[case.id]) > 1]
    for case in cases:
        if all(outcomes.passed(row) is False for row in finished[case.id]):
            yield _all_failed(run, case, finished[case.id], masker)
    for case in cases:
        rows = finished[case.id]
        # That a trigger always does as it should is the aim, and its recall says so.
        if case.trigger_skill is None and all(map(outcomes.passed, rows)):
            message = f"Every run of {case.id} passed ({len(rows):,} of {len(rows):,})."
            if len({row.variant for row in rows}) > 1:
                message += " It does not tell the variants apart: use a harder task or a stricter validate."
            yield UniformCase(case.id, "passed", len(rows), None, 0, message)


def _all_failed(run: RunData, case: CaseRecord, rows: Sequence[Row], masker: Masker) -> UniformCase:
    alike: dict[str, list[str]] = defaultdict(list)
    for row in rows:
        line = _why_it_failed(run, case, row, masker)
        if line:
            alike[_INCIDENTAL.sub("", line)].append(line)
    commonest: list[str] = max(alike.values(), key=len, default=[])
    line = commonest[0] if commonest else None
    message = f"Every run of {case.id} failed ({len(rows):,} of {len(rows):,}). Check the case and the agent."
    if line:
        message += f" The commonest failing line, in {len(commonest):,}: {line}"
    return UniformCase(case.id, "failed", len(rows), line, len(commonest), message)


def _why_it_failed(run: RunData, case: CaseRecord, row: Row, masker: Masker) -> str | None:
    if row.status is RowStatus.TIMEOUT:
        return "the agent ran out of time"
    if row.validation != "failed":
        failed = (check for check in row.checks if check.status == "FAIL")
        return next((f"check {check.id}: {shorten(check.explanation, 300)}" for check in failed), None)
    path = run.artifact(row, VALIDATION_LOG)
    if path is None:
        return None
    try:
        with open(path, "rb") as log:
            text = masker.text("\n".join(last_lines(log)))
    except OSError:
        return None
    return failing_line(text.splitlines(), case.validate)
