"""Figures as people read them."""

from collections.abc import Callable

from ctxtest.runs.summary.model import Comparison, Counts, Difference, Rate, Ratio, Verdict
from ctxtest.runs.summary.statistics import MIN_RUNS

NOTHING = "-"
TASK_SUCCESS = "task success"


def percent(value: float) -> str:
    """Only all is 100%, and only none is 0%."""
    return f"{min(max(value, 0.01), 0.99) if 0 < value < 1 else value:.0%}"


def points(value: float) -> str:
    """An end of an interval that is just off 0 decides a verdict, so it never reads as 0."""
    if abs(value) < 1e-12:
        return "0"
    return f"{100 * value:+.0f}" if abs(value) >= 0.0095 else f"{100 * value:+.1g}"


def tokens(value: float) -> str:
    """Return a number of tokens, rounded."""
    return f"{value:,.0f}"


def dollars(value: float) -> str:
    """Return a cost, with more decimals the smaller it is."""
    if value >= 1 or not value:
        return f"${value:,.2f}"
    return f"${value:.3f}" if value >= 0.01 else f"${value:.5f}"


def seconds(value: float) -> str:
    """Return a duration with its unit."""
    return f"{value:,.0f} s" if value >= 100 else f"{value:.1f} s"


def or_nothing(value: float | None, formatter: Callable[[float], str]) -> str:
    """Return the formatted value, or a dash for None."""
    return NOTHING if value is None else formatter(value)


def k_of_n(rate: Rate) -> str:
    """Return a rate as `3/5`."""
    return f"{rate.k:,}/{rate.n:,}" if rate.n else NOTHING


def rate_text(rate: Rate) -> str:
    """Return a rate and its interval in percent."""
    if rate.rate is None or rate.low is None or rate.high is None:
        return NOTHING
    return f"{percent(rate.rate)} ({percent(rate.low)} to {percent(rate.high)})"


def gap_text(change: Difference) -> str:
    """Return a difference and its interval in points."""
    if change.difference is None or change.low is None or change.high is None:
        return NOTHING
    return f"{points(change.difference)} points ({points(change.low)} to {points(change.high)})"


def named_changes(comparison: Comparison) -> list[tuple[str, Difference]]:
    """Return task success, the checks and the triggers that have pairs, by name. Those with a verdict come first."""
    changes = [(TASK_SUCCESS, comparison.success)]
    changes += [(f"check {check.id}", check.passed) for check in comparison.checks]
    for trigger in comparison.triggers:
        changes.append((f"{trigger.skill} recall", trigger.recall))
        changes.append((f"{trigger.skill} false triggers", trigger.false_triggers))
    measured = [(name, change) for name, change in changes if change.variant.n]
    return sorted(measured, key=lambda each: each[1].verdict is Verdict.INCONCLUSIVE)


def runs_to_tell_text(change: Difference) -> str | None:
    """Return how many runs would settle an inconclusive verdict, or None."""
    if change.runs_to_tell is None or change.gap_to_tell is None:
        return None
    few = f"Under {MIN_RUNS} runs a side. " if change.variant.n < MIN_RUNS else ""
    gap = points(change.gap_to_tell).removeprefix("+")
    return f"{few}A {gap}-point gap takes about {change.runs_to_tell:,} runs a side to tell."


def ratio_text(ratio: Ratio) -> str:
    """Return a ratio and its interval."""
    if ratio.ratio is None:
        return NOTHING
    interval = "no interval" if ratio.low is None or ratio.high is None else f"{ratio.low:.2f} to {ratio.high:.2f}"
    return f"{ratio.ratio:.2f}x ({interval})"


def counts_text(counts: Counts) -> str:
    """Return the statuses that occur, each with its number of runs."""
    return ", ".join(f"{number:,} {name}" for name, number in counts._asdict().items() if number and name != "planned")
