"""The figures of one agent on one variant, and their comparison with the baseline.

A comparison uses the pairs of runs that both variants finished, and its verdict allows for the others.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from ctxtest.runs.records import Row, RowStatus
from ctxtest.runs.summary import outcomes
from ctxtest.runs.summary.model import (
    CheckDifference,
    CheckRate,
    Comparison,
    Counts,
    Difference,
    Group,
    Mean,
    Ratio,
    TriggerDifference,
    TriggerRate,
    Verdict,
)
from ctxtest.runs.summary.outcomes import Cases, Measure, Usage
from ctxtest.runs.summary.statistics import difference, mean, rate_of, ratio
from ctxtest.wording import count


def counts(planned: int, rows: Sequence[Row]) -> Counts:
    """Return how many of the planned runs have each status."""
    found = Counter(row.status for row in rows)
    return Counts(planned, missing=planned - len(rows), **{status.value: found[status] for status in RowStatus})


def group(cases: Cases, agent: str, variant: str, case: str | None, planned: int, rows: Sequence[Row]) -> Group:
    """Return the figures of one agent on one variant, for one case or for all."""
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


T = TypeVar("T")
Pairs = Sequence[tuple[Row, Row]]
"""The baseline's row, then the variant's."""


def paired(baseline: Sequence[Row], variant: Sequence[Row]) -> Pairs:
    """Return the rows that share a case and a trial, errors included."""
    partners = {(row.case, row.trial): row for row in baseline}
    return [(partners[row.case, row.trial], row) for row in variant if (row.case, row.trial) in partners]


def both_finished(pairs: Pairs) -> Pairs:
    """Return the pairs in which neither run ended in an error."""
    return [pair for pair in pairs if all(map(outcomes.is_finished, pair))]


def compare(cases: Cases, group: Group, baseline: str, pairs: Pairs) -> Comparison:
    """Return how the variant of `group` differs from the baseline, in every measure."""
    finished = both_finished(pairs)
    rows = [row for pair in finished for row in pair]
    success = _difference(pairs, outcomes.success_measure(cases))
    checks_by_case = _checks_by_case(pairs)
    checks = tuple(
        CheckDifference(identifier, _difference(pairs, outcomes.check_measure(identifier, checks_by_case)))
        for identifier in outcomes.check_ids(cases, rows)
    )
    triggers = tuple(_trigger_difference(cases, skill, pairs) for skill in outcomes.skills(cases, rows))
    case_names = outcomes.usage_cases(cases, group.case)
    measured = [pair for pair in finished if pair[0].case in case_names]
    tokens, cost_usd, seconds = (_ratio(measured, usage) for usage in outcomes.USAGES)
    names = group.agent, group.variant, baseline, group.case
    return Comparison(*names, success.verdict, len(finished), success, checks, triggers, tokens, cost_usd, seconds)


def _checks_by_case(pairs: Pairs) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for pair in pairs:
        for row in filter(outcomes.is_finished, pair):
            found.setdefault(row.case, set()).update(check.id for check in row.checks)
    return found


def _trigger_difference(cases: Cases, skill: str, pairs: Pairs) -> TriggerDifference:
    recall = _difference(pairs, outcomes.trigger_measure(cases, skill, should=True))
    false_triggers = _difference(pairs, outcomes.trigger_measure(cases, skill, should=False))
    return TriggerDifference(skill, recall, false_triggers)


def _difference(pairs: Pairs, measure: Measure) -> Difference:
    """Return the observed difference, with a verdict only if it holds however the open runs had come out."""
    known = list(_known(both_finished(pairs), measure.outcome))
    observed = _difference_of([(first, second) for _, first, second in known], measure)
    if known and _is_alike_within_cases(known):
        reason = "Within each case, every run came out alike on both sides."
        return observed._replace(runs_to_tell=None, gap_to_tell=None, reason=reason)
    if observed.verdict is Verdict.INCONCLUSIVE:
        return observed
    is_variant_higher = observed.variant.k > observed.baseline.k
    worst_case, open_rows = [], []
    for baseline, variant in pairs:
        first = _outcome_or(is_variant_higher, baseline, measure)
        second = _outcome_or(not is_variant_higher, variant, measure)
        if first is not None and second is not None:
            worst_case.append((first, second))
            open_rows += [row for row in (baseline, variant) if _outcome(row, measure) is None]
    if _difference_of(worst_case, measure).verdict is observed.verdict:
        return observed
    return observed._replace(verdict=Verdict.INCONCLUSIVE, reason=_reason(open_rows))


def _is_alike_within_cases(known: Sequence[tuple[str, bool, bool]]) -> bool:
    """Return whether no case had both outcomes, so that nothing suggests a gap for more runs to find."""
    seen = {(case, outcome) for case, *both in known for outcome in both}
    return len(seen) == len({case for case, _ in seen})


def _difference_of(known: Sequence[tuple[bool, bool]], measure: Measure) -> Difference:
    baseline = rate_of(first for first, _ in known)
    variant = rate_of(second for _, second in known)
    return difference(baseline, variant, fewer_is_better=measure.fewer_is_better)


def _outcome(row: Row, measure: Measure) -> bool | None:
    return measure.outcome(row) if outcomes.is_finished(row) else None


def _outcome_or(assumed: bool, row: Row, measure: Measure) -> bool | None:
    """Return the row's outcome, or `assumed` if it could have had either."""
    outcome = _outcome(row, measure)
    return assumed if outcome is None and measure.is_open(row) else outcome


def _reason(open_rows: Sequence[Row]) -> str:
    unknown = sum(map(outcomes.is_finished, open_rows))
    errors = len(open_rows) - unknown
    causes = []
    if errors:
        causes.append(count(errors, "error run"))
    if unknown:
        causes.append(count(unknown, "UNKNOWN result"))
    return f"{' and '.join(causes)} could overturn the verdict."


def _ratio(pairs: Pairs, usage: Usage) -> Ratio:
    by_case: dict[str, list[tuple[float, float]]] = {}
    for case, first, second in _known(pairs, usage):
        by_case.setdefault(case, []).append((first, second))
    return ratio(by_case)


def _known(pairs: Pairs, measure: Callable[[Row], T | None]) -> Iterator[tuple[str, T, T]]:
    for baseline, variant in pairs:
        first, second = measure(baseline), measure(variant)
        if first is not None and second is not None:
            yield variant.case, first, second
