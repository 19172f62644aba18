"""Intervals and verdicts for k of n, and a seeded bootstrap within cases for means and their ratios."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from math import ceil, fsum, hypot, sqrt
from random import Random

from ctxtest.runs.summary.model import Difference, Mean, Rate, Ratio, Verdict

MIN_RUNS = 5
_Z_95 = 1.959963984540054
_Z_POWER_80 = 0.8416212335729143
_GAP_FOR_A_TIE = 0.1


def rate_of(outcomes: Iterable[bool | None]) -> Rate:
    """Return the share of the known outcomes that are true."""
    known = [outcome for outcome in outcomes if outcome is not None]
    return rate(sum(known), len(known))


def rate(k: int, n: int) -> Rate:
    """Return k of n with its interval."""
    return Rate(k, n, k / n, *wilson(k, n)) if n else Rate(0, 0, None, None, None)


def wilson(k: int, n: int) -> tuple[float, float]:
    """Return Wilson's 95% score interval for k of n."""
    centre, scale = k + _Z_95**2 / 2, n + _Z_95**2
    margin = _Z_95 * sqrt(k * (n - k) / n + _Z_95**2 / 4)
    return (centre - margin) / scale if k else 0.0, (centre + margin) / scale if k < n else 1.0


def newcombe(first: Rate, second: Rate) -> tuple[float, float]:
    """For the first less the second: method 10 of Newcombe (1998), for independent proportions."""
    p, q = first.k / first.n, second.k / second.n
    (p_low, p_high), (q_low, q_high) = wilson(first.k, first.n), wilson(second.k, second.n)
    return p - q - hypot(p - p_low, q_high - q), p - q + hypot(p_high - p, q - q_low)


def runs_for_power(p: float, q: float) -> int:
    """The runs a side at which a two-sided 5% test tells `p` from `q` four times in five."""
    pooled = (p + q) / 2
    spread = _Z_95 * sqrt(2 * pooled * (1 - pooled)) + _Z_POWER_80 * sqrt(p * (1 - p) + q * (1 - q))
    return ceil((spread / (p - q)) ** 2)


def difference(baseline: Rate, variant: Rate, *, fewer_is_better: bool = False) -> Difference:
    """Return the variant's rate minus the baseline's, with its verdict."""
    if baseline.rate is None or variant.rate is None:
        return Difference(baseline, variant, None, None, None, Verdict.INCONCLUSIVE, None, None)
    gap, (low, high) = variant.rate - baseline.rate, newcombe(variant, baseline)
    runs = min(baseline.n, variant.n)
    if runs >= MIN_RUNS and (low > 0 or high < 0):
        verdict = Verdict.BETTER if (low > 0) != fewer_is_better else Verdict.WORSE
        return Difference(baseline, variant, gap, low, high, verdict, None, None)
    sought = gap or _gap_for_a_tie(baseline.rate, runs)
    other = variant.rate if gap else baseline.rate + sought
    needed = max(runs_for_power(baseline.rate, other), MIN_RUNS, runs + 1)
    return Difference(baseline, variant, gap, low, high, Verdict.INCONCLUSIVE, needed, abs(sought))


def _gap_for_a_tie(p: float, runs: int) -> float:
    """No number of runs shows a gap of 0, so a tie is asked about a small one that these runs could have missed."""
    gap = _GAP_FOR_A_TIE if p <= 0.5 else -_GAP_FOR_A_TIE
    while runs_for_power(p, p + gap) <= runs:
        gap /= 2
    return gap


RESAMPLES = 2000
Interval = tuple[float, float] | tuple[None, None]


def mean(by_case: Mapping[str, Sequence[float]]) -> Mean:
    """Return the mean of all values, with its interval."""
    values = [value for each in by_case.values() for value in each]
    if not values:
        return Mean(0, None, None, None)
    means = [total / len(values) for total in _totals(by_case)]
    return Mean(len(values), fsum(values) / len(values), *_middle(means))


def ratio(by_case: Mapping[str, Sequence[tuple[float, float]]]) -> Ratio:
    """Return the ratio of two means, with its interval. Each pair is the baseline's value, then the variant's."""
    pairs = [pair for each in by_case.values() for pair in each]
    if not pairs:
        return Ratio(0, None, None, None, None, None)
    baseline, variant = (fsum(side) / len(pairs) for side in zip(*pairs, strict=True))
    # A case's draws depend only on its name and size, so both sides resample the same pairs.
    baseline_totals = _totals({case: [first for first, _ in each] for case, each in by_case.items()})
    variant_totals = _totals({case: [second for _, second in each] for case, each in by_case.items()})
    ratios = []
    if all(baseline_totals):
        ratios = [above / below for above, below in zip(variant_totals, baseline_totals, strict=True)]
    return Ratio(len(pairs), baseline, variant, variant / baseline if baseline else None, *_middle(ratios))


def _totals(by_case: Mapping[str, Sequence[float]]) -> list[float]:
    """The sum of each resample. There is none where the runs cannot show their spread, as with one trial a case."""
    sizes = [len(values) for values in by_case.values()]
    if sum(sizes) < MIN_RUNS or 2 * sizes.count(1) > sum(sizes):
        return []
    columns = [_case_totals(case, tuple(values)) for case, values in by_case.items() if values]
    return list(map(sum, zip(*columns, strict=True)))


@lru_cache(maxsize=256)
def _case_totals(case: str, values: tuple[float, ...]) -> list[float]:
    # Drawing n of n understates the variance by (n - 1) / n, a fifth at 5 trials. Drawing n - 1 does not.
    draws = max(len(values) - 1, 1)
    drawn = Random(case.encode(errors="surrogatepass")).choices(values, k=draws * RESAMPLES)
    scale = len(values) / draws
    return [sum(drawn[start : start + draws]) * scale for start in range(0, len(drawn), draws)]


def _middle(estimates: list[float]) -> Interval:
    if not estimates:
        return None, None
    ordered, tail = sorted(estimates), len(estimates) // 40
    return ordered[tail], ordered[-1 - tail]
