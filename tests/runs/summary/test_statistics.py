import itertools
import math
import random

import pytest

from ctxtest.runs.summary import wording
from ctxtest.runs.summary.statistics import (
    _case_totals,
    difference,
    mean,
    newcombe,
    rate,
    ratio,
    runs_for_power,
    wilson,
)


@pytest.mark.parametrize(
    ("k", "n", "interval"),
    [(81, 263, (0.2553, 0.3662)), (15, 148, (0.0624, 0.1605)), (0, 20, (0, 0.1611)), (1, 29, (0.0061, 0.1718))],
)
def test_wilson_gives_the_intervals_of_newcombe_1998(k, n, interval):
    assert wilson(k, n) == pytest.approx(interval, abs=5e-5)


@pytest.mark.parametrize(
    ("first", "second", "interval"),
    [
        ((56, 70), (48, 80), (0.0524, 0.3339)),
        ((9, 10), (3, 10), (0.1705, 0.8090)),
        ((6, 7), (2, 7), (0.0582, 0.8062)),
        ((5, 56), (0, 29), (-0.0381, 0.1926)),
        ((0, 10), (0, 20), (-0.1611, 0.2775)),
        ((0, 10), (0, 10), (-0.2775, 0.2775)),
        ((10, 10), (0, 20), (0.6791, 1)),
    ],
)
def test_a_difference_has_the_interval_of_method_10_in_newcombe_1998(first, second, interval):
    assert newcombe(rate(*first), rate(*second)) == pytest.approx(interval, abs=5e-5)


@pytest.mark.parametrize(
    ("baseline", "variant", "n", "verdict"),
    [(0, 5, 5, "better"), (5, 0, 5, "worse"), (1, 4, 5, "inconclusive"), (0, 4, 4, "inconclusive")],
)
def test_verdicts(baseline, variant, n, verdict):
    change = difference(rate(baseline, n), rate(variant, n))
    assert change.verdict == verdict
    assert (change.runs_to_tell is None) == (verdict != "inconclusive")


def test_few_runs_never_give_a_winner_and_more_are_always_asked_for():
    for n in range(1, 13):
        for first, second in itertools.product(range(n + 1), repeat=2):
            change = difference(rate(first, n), rate(second, n))
            assert change.verdict == "inconclusive" or n >= 5
            assert change.verdict != "inconclusive" or change.runs_to_tell > max(n, 4)


def test_a_tie_is_asked_about_a_gap_that_it_could_have_missed():
    tie = difference(rate(5, 10), rate(5, 10))
    assert (tie.runs_to_tell, tie.gap_to_tell) == (388, 0.1)
    tie = difference(rate(200, 400), rate(200, 400))
    assert (tie.runs_to_tell, tie.gap_to_tell) == (1565, 0.05)


def test_the_bootstrap_stays_within_cases():
    found = ratio({"small": [(10, 12)] * 5, "large": [(1000, 2000)] * 5})
    assert (found.ratio, found.low, found.high) == pytest.approx((2012 / 1010,) * 3)


def test_the_bootstrap_is_seeded_and_near_that_of_all_resamples():
    values = [1.1, 2.3, 4.7, 8.9, 16.2, 32.5]
    found = mean({"a": values})
    _case_totals.cache_clear()
    assert mean({"a": values}) == found
    means = sorted(sum(resample) / 5 for resample in itertools.product(values, repeat=5))
    assert (found.low, found.high) == pytest.approx((means[len(means) // 40], means[-len(means) // 40]), rel=0.1)


@pytest.mark.parametrize("by_case", [{"a": [1, 2, 3, 4]}, {name: [ord(name)] for name in "abcdefgh"}])
def test_runs_that_cannot_show_their_spread_get_no_interval(by_case):
    found = mean(by_case)
    assert found.mean and (found.low, found.high) == (None, None)


def test_there_is_no_ratio_to_zero():
    assert ratio({"a": [(0, 1)] * 5}) == (5, 0, 1, None, None, None)


def test_rounding_hides_no_side_of_a_boundary():
    assert [wording.percent(value) for value in (0, 0.001, 0.999, 1)] == ["0%", "1%", "99%", "100%"]
    assert [wording.points(value) for value in (0, -0.0003, 0.0096, 0.5)] == ["0", "-0.03", "+1", "+50"]


@pytest.mark.slow
def test_statsmodels_agrees():
    from statsmodels.stats import proportion

    for n in (1, 5, 12, 40):
        for k, other in itertools.product(range(n + 1), repeat=2):
            assert wilson(k, n) == pytest.approx(proportion.proportion_confint(k, n, method="wilson"), abs=1e-9)
            expected = proportion.confint_proportions_2indep(k, n, other, n, method="newcomb")
            assert newcombe(rate(k, n), rate(other, n)) == pytest.approx(expected, abs=1e-9)
    for p, q in itertools.permutations((0.05, 0.3, 0.5, 0.6, 0.9), 2):
        assert runs_for_power(p, q) == math.ceil(proportion.samplesize_proportions_2indep_onetail(p - q, q, 0.8))


@pytest.mark.slow
def test_the_interval_of_a_ratio_covers_the_truth():
    draw, covered = random.Random(1).lognormvariate, 0
    for attempt in range(400):
        found = ratio(
            {f"{attempt} {c}": [(c * draw(0, 0.3), 1.2 * c * draw(0, 0.3)) for _ in range(5)] for c in (2, 3, 4)}
        )
        covered += found.low <= 1.2 <= found.high
    assert 0.9 <= covered / 400 <= 0.98
