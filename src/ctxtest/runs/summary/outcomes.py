"""What one row says about each measure. None leaves the row out of that measure."""

from collections.abc import Callable, Iterable, Mapping
from operator import attrgetter

from ctxtest.runs.evaluation.records import CaseRecord, Row, RowStatus

Cases = Mapping[str, CaseRecord]
Usage = Callable[[Row], float | None]
USAGES: tuple[Usage, ...] = (attrgetter("tokens"), attrgetter("cost_usd"), attrgetter("seconds"))
_DECIDED = {"PASS": True, "FAIL": False}


def is_finished(row: Row) -> bool:
    return row.status is not RowStatus.ERROR


def succeeded(cases: Cases, row: Row) -> bool | None:
    """An `unknown` row counts: only a run that passed `validate` can be one, so to drop it would keep just failures."""
    if row.validation is None:
        return False if row.status is RowStatus.TIMEOUT and row.case in cases and cases[row.case].validate else None
    return row.validation == "passed" and row.status is not RowStatus.TIMEOUT


def passed(row: Row) -> bool | None:
    return None if row.status in (RowStatus.UNKNOWN, RowStatus.ERROR) else row.status is RowStatus.PASSED


def usage_cases(cases: Cases, scope: str | None) -> set[str]:
    """Trigger prompts are cheap and run on only some variants, so among tasks they would pull those means down."""
    tasks = {name for name, case in cases.items() if case.trigger_skill is None}
    return (tasks or set(cases)) if scope is None else {scope}


def check_status(identifier: str, row: Row) -> str | None:
    return next((check.status for check in row.checks if check.id == identifier), None)


def check_passed(identifier: str, row: Row) -> bool | None:
    return _DECIDED.get(check_status(identifier, row) or "")


def check_ids(cases: Cases, rows: Iterable[Row]) -> list[str]:
    """Without a trigger's own check, which has rates of its own."""
    ids = (check.id for row in rows for check in row.checks if check.id != _trigger_check(cases.get(row.case)))
    return list(dict.fromkeys(ids))


def skill_of(cases: Cases, row: Row) -> str | None:
    return cases[row.case].trigger_skill if row.case in cases else None


def skills(cases: Cases, rows: Iterable[Row]) -> list[str]:
    return list(dict.fromkeys(skill for row in rows if (skill := skill_of(cases, row)) is not None))


def fired(cases: Cases, skill: str, should: bool, row: Row) -> bool | None:
    """Whether the skill fired, if the row is of a prompt where it should, or of one where it should not."""
    if skill_of(cases, row) != skill or cases[row.case].should_trigger is not should:
        return None
    is_right = check_passed(_trigger_check(cases[row.case]) or "", row)
    return None if is_right is None else is_right == should


def _trigger_check(case: CaseRecord | None) -> str | None:
    if case is None or case.trigger_skill is None:
        return None
    return f"{'used' if case.should_trigger else 'unused'} skill {case.trigger_skill}"
