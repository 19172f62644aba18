"""What one row says about each measure. None leaves the row out of that measure."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from operator import attrgetter
from typing import NamedTuple

from ctxtest.runs.records import CaseRecord, CheckRecord, Row, RowStatus

Cases = Mapping[str, CaseRecord]
Usage = Callable[[Row], float | None]
USAGES: tuple[Usage, ...] = (attrgetter("tokens"), attrgetter("cost_usd"), attrgetter("seconds"))
_DECIDED = {"PASS": True, "FAIL": False}


class Measure(NamedTuple):
    """A yes-or-no question about a run, on which variants are compared."""

    outcome: Callable[[Row], bool | None]
    is_open: Callable[[Row], bool]
    """Whether a run with no outcome could have had either: it ended in an error, or its check is UNKNOWN."""
    fewer_is_better: bool = False


def is_finished(row: Row) -> bool:
    """Return whether the run ended without an error."""
    return row.status is not RowStatus.ERROR


def succeeded(cases: Cases, row: Row) -> bool | None:
    """Return whether the run passed `validate`, or None if it had none.

    An `unknown` row counts: only a run that passed `validate` can be one, so to drop it would keep just failures.
    """
    if row.validation is None:
        return False if row.status is RowStatus.TIMEOUT and row.case in cases and cases[row.case].validate else None
    return row.validation == "passed" and row.status is not RowStatus.TIMEOUT


def passed(row: Row) -> bool | None:
    """Return whether `validate` and all checks passed, or None if that is not known."""
    return None if row.status in (RowStatus.UNKNOWN, RowStatus.ERROR) else row.status is RowStatus.PASSED


def usage_cases(cases: Cases, scope: str | None) -> set[str]:
    """Return the cases whose tokens, cost and time count.

    Trigger prompts are cheap and run on only some variants, so among tasks they would pull those means down.
    """
    tasks = {name for name, case in cases.items() if case.trigger_skill is None}
    return (tasks or set(cases)) if scope is None else {scope}


def check_status(identifier: str, row: Row) -> str | None:
    """Return a check's verdict in this run, or None if it has no such check."""
    return next((check.status for check in row.checks if check.id == identifier), None)


def check_passed(identifier: str, row: Row) -> bool | None:
    """Return whether a check passed, or None unless it passed or failed."""
    return _DECIDED.get(check_status(identifier, row) or "")


def check_ids(cases: Cases, rows: Iterable[Row]) -> list[str]:
    """Return the ids of the rows' checks, except a trigger's own, which has rates of its own."""
    ids = (check.id for row in rows for check in row.checks if check is not _trigger_check(cases, row))
    return list(dict.fromkeys(ids))


def skill_of(cases: Cases, row: Row) -> str | None:
    """Return the skill that the row's trigger case is about, or None for a task."""
    return cases[row.case].trigger_skill if row.case in cases else None


def skills(cases: Cases, rows: Iterable[Row]) -> list[str]:
    """Return the skills of the rows' trigger cases, each once."""
    return list(dict.fromkeys(skill for row in rows if (skill := skill_of(cases, row)) is not None))


def fired(cases: Cases, skill: str, should: bool, row: Row) -> bool | None:
    """Whether the skill fired, if the row is of a prompt where it should, or of one where it should not."""
    if skill_of(cases, row) != skill or cases[row.case].should_trigger is not should:
        return None
    check = _trigger_check(cases, row)
    is_right = _DECIDED.get(check.status) if check else None
    return None if is_right is None else is_right == should


def success_measure(cases: Cases) -> Measure:
    """Return the measure of task success."""

    def is_open(row: Row) -> bool:
        return not is_finished(row) and row.case in cases and bool(cases[row.case].validate)

    return Measure(partial(succeeded, cases), is_open)


def check_measure(identifier: str, checks_by_case: Mapping[str, set[str]]) -> Measure:
    """Return the measure of one check. `checks_by_case` has the check ids of each case with a finished run."""

    def is_open(row: Row) -> bool:
        if is_finished(row):
            return check_status(identifier, row) == "UNKNOWN"
        # Only a finished run lists its checks, so a case that has none may have this one.
        return row.case not in checks_by_case or identifier in checks_by_case[row.case]

    return Measure(partial(check_passed, identifier), is_open)


def trigger_measure(cases: Cases, skill: str, *, should: bool) -> Measure:
    """Return the measure of how often a skill fired where it should, or where it should not."""

    def is_open(row: Row) -> bool:
        return skill_of(cases, row) == skill and cases[row.case].should_trigger is should

    return Measure(partial(fired, cases, skill, should), is_open, fewer_is_better=not should)


def _trigger_check(cases: Cases, row: Row) -> CheckRecord | None:
    """Return a trigger case's own check. It is the last of the row, after those that the eval file gives every case."""
    if skill_of(cases, row) is None or not row.checks:
        return None
    return row.checks[-1]
