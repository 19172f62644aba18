"""Intervals and verdicts for k of n."""

from collections.abc import Iterable
from math import ceil, hypot, sqrt

from ctxtest.runs.summary.model import Difference, Rate, Verdict

FEWEST_RUNS = 5
_Z_95 = 1.959963984540054
_Z_POWER_80 = 0.8416212335729143
_GAP_FOR_A_TIE = 0.1


def rate_of(outcomes: Iterable[bool | None]) -> Rate:
    known = [outcome for outcome in outcomes if outcome is not None]
    return rate(sum(known), len(known))


def rate(k: int, n: int) -> Rate:
    return Rate(k, n, k / n, *wilson(k, n)) if n else Rate(0, 0, None, None, None)


def wilson(k: int, n: int) -> tuple[float, float]:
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
    if baseline.rate is None or variant.rate is None:
        return Difference(baseline, variant, None, None, None, Verdict.INCONCLUSIVE, None, None)
    gap, (low, high) = variant.rate - baseline.rate, newcombe(variant, baseline)
    runs = min(baseline.n, variant.n)
    if runs >= FEWEST_RUNS and (low > 0 or high < 0):
        verdict = Verdict.BETTER if (low > 0) != fewer_is_better else Verdict.WORSE
        return Difference(baseline, variant, gap, low, high, verdict, None, None)
    sought = gap or _gap_for_a_tie(baseline.rate, runs)
    other = variant.rate if gap else baseline.rate + sought
    needed = max(runs_for_power(baseline.rate, other), FEWEST_RUNS, runs + 1)
    return Difference(baseline, variant, gap, low, high, Verdict.INCONCLUSIVE, needed, abs(sought))


def _gap_for_a_tie(p: float, runs: int) -> float:
    """No number of runs shows a gap of 0, so a tie is asked about a small one that these runs could have missed."""
    gap = _GAP_FOR_A_TIE if p <= 0.5 else -_GAP_FOR_A_TIE
    while runs_for_power(p, p + gap) <= runs:
        gap /= 2
    return gap
