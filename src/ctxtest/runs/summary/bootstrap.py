"""Means, and ratios of means, with a seeded bootstrap within cases."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import fsum
from random import Random

from ctxtest.runs.summary.model import Mean, Ratio
from ctxtest.runs.summary.proportions import FEWEST_RUNS

RESAMPLES = 2000
Interval = tuple[float, float] | tuple[None, None]


def mean(by_case: Mapping[str, Sequence[float]]) -> Mean:
    values = [value for each in by_case.values() for value in each]
    if not values:
        return Mean(0, None, None, None)
    means = [total.real / len(values) for total in _totals(by_case)]
    return Mean(len(values), fsum(values) / len(values), *_middle(means))


def ratio(by_case: Mapping[str, Sequence[tuple[float, float]]]) -> Ratio:
    """Each pair is the baseline's value, then the variant's."""
    pairs = [pair for each in by_case.values() for pair in each]
    if not pairs:
        return Ratio(0, None, None, None, None, None)
    baseline, variant = (fsum(side) / len(pairs) for side in zip(*pairs, strict=True))
    # As a complex number, a pair is drawn and summed as one value.
    totals = _totals({case: [complex(*pair) for pair in each] for case, each in by_case.items()})
    ratios = [total.imag / total.real for total in totals] if all(total.real for total in totals) else []
    return Ratio(len(pairs), baseline, variant, variant / baseline if baseline else None, *_middle(ratios))


def _totals(by_case: Mapping[str, Sequence[complex]]) -> list[complex]:
    """The sum of each resample. There is none where the runs cannot show their spread, as with one trial a case."""
    sizes = [len(values) for values in by_case.values()]
    if sum(sizes) < FEWEST_RUNS or 2 * sizes.count(1) > sum(sizes):
        return []
    columns = [_case_totals(case, tuple(values)) for case, values in by_case.items() if values]
    return list(map(sum, zip(*columns, strict=True)))


@lru_cache(maxsize=256)
def _case_totals(case: str, values: tuple[complex, ...]) -> list[complex]:
    # Drawing n of n understates the variance by (n - 1) / n, a fifth at 5 trials. Drawing n - 1 does not.
    draws = max(len(values) - 1, 1)
    drawn = Random(case.encode(errors="surrogatepass")).choices(values, k=draws * RESAMPLES)
    scale = len(values) / draws
    return [sum(resample) * scale for resample in zip(*[iter(drawn)] * draws, strict=True)]


def _middle(estimates: list[float]) -> Interval:
    if not estimates:
        return None, None
    ordered, tail = sorted(estimates), len(estimates) // 40
    return ordered[tail], ordered[-1 - tail]
