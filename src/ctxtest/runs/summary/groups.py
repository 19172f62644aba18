"""The figures of one agent on one variant."""

from collections import Counter
from collections.abc import Sequence

from ctxtest.runs.records import Row, RowStatus
from ctxtest.runs.summary import outcomes
from ctxtest.runs.summary.model import CheckRate, Counts, Group, Mean, TriggerRate
from ctxtest.runs.summary.outcomes import Cases, Usage
from ctxtest.runs.summary.statistics import mean, rate_of


def counts(planned: int, rows: Sequence[Row]) -> Counts:
    found = Counter(row.status for row in rows)
    return Counts(planned, missing=planned - len(rows), **{status.value: found[status] for status in RowStatus})


def group(cases: Cases, agent: str, variant: str, case: str | None, planned: int, rows: Sequence[Row]) -> Group:
    finished = list(filter(outcomes.is_finished, rows))
    denied = [row.denied for row in finished if row.denied is not None]
    names = outcomes.usage_cases(cases, case)
    measured = [row for row in finished if row.case in names]
    tokens, cost_usd, seconds = (_mean(usage, measured) for usage in outcomes.USAGES)
    return Group(
        agent,
        variant,
        case,
        counts(planned, rows),
        success=rate_of(outcomes.succeeded(cases, row) for row in finished),
        passed=rate_of(map(outcomes.passed, finished)),
        checks=tuple(_check(identifier, finished) for identifier in outcomes.check_ids(cases, finished)),
        triggers=tuple(_trigger(cases, skill, finished) for skill in outcomes.skills(cases, finished)),
        tokens=tokens,
        cost_usd=cost_usd,
        seconds=seconds,
        denied=sum(denied) if denied else None,
        models=tuple(sorted({model for row in finished for model in row.models})),
    )


def _check(identifier: str, rows: Sequence[Row]) -> CheckRate:
    statuses = Counter(outcomes.check_status(identifier, row) for row in rows)
    passed = rate_of(outcomes.check_passed(identifier, row) for row in rows)
    return CheckRate(identifier, passed, statuses["UNKNOWN"], statuses["SKIP"])


def _trigger(cases: Cases, skill: str, rows: Sequence[Row]) -> TriggerRate:
    own = [row for row in rows if outcomes.skill_of(cases, row) == skill]
    recall, false = (rate_of(outcomes.fired(cases, skill, should, row) for row in own) for should in (True, False))
    return TriggerRate(skill, recall, false, len(own) - recall.n - false.n)


def _mean(usage: Usage, rows: Sequence[Row]) -> Mean:
    by_case: dict[str, list[float]] = {}
    for row in rows:
        if (value := usage(row)) is not None:
            by_case.setdefault(row.case, []).append(value)
    return mean(by_case)
