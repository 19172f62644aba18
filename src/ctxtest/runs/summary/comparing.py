"""A variant against the baseline, over only the case and trial pairs that both finished."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from ctxtest.runs.evaluation.records import Row
from ctxtest.runs.summary import outcomes
from ctxtest.runs.summary.bootstrap import ratio
from ctxtest.runs.summary.model import CheckDifference, Comparison, Difference, Group, Ratio, TriggerDifference
from ctxtest.runs.summary.outcomes import Cases, Usage
from ctxtest.runs.summary.proportions import difference, rate_of

T = TypeVar("T")
Pairs = Sequence[tuple[Row, Row]]
"""The baseline's row, then the variant's."""


def paired(baseline: Sequence[Row], variant: Sequence[Row]) -> Pairs:
    partners = {(row.case, row.trial): row for row in filter(outcomes.is_finished, baseline)}
    finished = filter(outcomes.is_finished, variant)
    return [(partners[row.case, row.trial], row) for row in finished if (row.case, row.trial) in partners]


def compare(cases: Cases, group: Group, baseline: str, pairs: Pairs) -> Comparison:
    rows = [row for pair in pairs for row in pair]
    success = _difference(pairs, partial(outcomes.succeeded, cases))
    checks = tuple(
        CheckDifference(identifier, _difference(pairs, partial(outcomes.check_passed, identifier)))
        for identifier in outcomes.check_ids(cases, rows)
    )
    triggers = tuple(_trigger(cases, skill, pairs) for skill in outcomes.skills(cases, rows))
    case_names = outcomes.usage_cases(cases, group.case)
    measured = [pair for pair in pairs if pair[0].case in case_names]
    tokens, cost_usd, seconds = (_ratio(measured, usage) for usage in outcomes.USAGES)
    names = group.agent, group.variant, baseline, group.case
    return Comparison(*names, success.verdict, len(pairs), success, checks, triggers, tokens, cost_usd, seconds)


def _trigger(cases: Cases, skill: str, pairs: Pairs) -> TriggerDifference:
    recall = _difference(pairs, partial(outcomes.fired, cases, skill, True))
    false_triggers = _difference(pairs, partial(outcomes.fired, cases, skill, False), fewer_is_better=True)
    return TriggerDifference(skill, recall, false_triggers)


def _difference(pairs: Pairs, outcome: Callable[[Row], bool | None], *, fewer_is_better: bool = False) -> Difference:
    known = list(_known(pairs, outcome))
    baseline, variant = rate_of(first for _, first, _ in known), rate_of(second for _, _, second in known)
    return difference(baseline, variant, fewer_is_better=fewer_is_better)


def _ratio(pairs: Pairs, usage: Usage) -> Ratio:
    by_case: dict[str, list[tuple[float, float]]] = {}
    for case, first, second in _known(pairs, usage):
        by_case.setdefault(case, []).append((first, second))
    return ratio(by_case)


def _known(pairs: Pairs, measure: Callable[[Row], T | None]) -> Iterator[tuple[str, T, T]]:
    for baseline, variant in pairs:
        if (first := measure(baseline)) is not None and (second := measure(variant)) is not None:
            yield variant.case, first, second
