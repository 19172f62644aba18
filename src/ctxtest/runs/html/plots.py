"""Interval plots and their axes. Each row carries its figures as text too, so a reader can do without the drawing."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from math import ceil, floor, log10
from typing import NamedTuple

from ctxtest.render.page import dotted
from ctxtest.runs.summary import wording
from ctxtest.runs.summary.model import Comparison, Difference, Group, Mean, Rate, Ratio, Summary
from ctxtest.wording import count

_MAX_STEPS = 4
_ROUNDING = 1e-9


class Axis(NamedTuple):
    """The ticks of a linear axis, whose first and last are its ends."""

    ticks: tuple[float, ...]

    def place(self, value: float) -> str:
        """As a share of the plot's width, so that the plot stretches and its text does not."""
        return f"{(value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]):.1%}"


def axis_over(values: Iterable[float]) -> Axis:
    """Return an axis with round ticks that covers the values."""
    ordered = sorted(values)
    low, high = ordered[0], ordered[-1]
    if high - low < _ROUNDING:
        high = low + 1
    rough = (high - low) / _MAX_STEPS
    unit = 10.0 ** floor(log10(rough))
    step = next(unit * times for times in (1, 2, 2.5, 5, 10) if unit * times >= rough * (1 - _ROUNDING))
    first, last = floor(low / step + _ROUNDING), ceil(high / step - _ROUNDING)
    return Axis(tuple(step * index for index in range(first, last + 1)))


def short_number(value: float) -> str:
    """Return a tick's label, such as 1.5k."""
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:g}{suffix}"
    return f"{value:f}".rstrip("0").removesuffix(".")


Formatter = Callable[[float], str]


class PlotRow(NamedTuple):
    """One value with its interval, as numbers and as text."""

    label: str
    figure: str
    detail: str = ""
    value: float | None = None
    low: float | None = None
    high: float | None = None
    verdict: str = ""
    note: str | None = None


class Plot(NamedTuple):
    """Rows on one axis."""

    title: str
    caption: str
    rows: tuple[PlotRow, ...]
    axis: Axis
    format_tick: Formatter
    reference: float | None = None
    """Where no change would be."""


class Measure(NamedTuple):
    """One thing for each variant, and then against the baseline."""

    each: Plot
    against: Plot | None


class AgentPlots(NamedTuple):
    """All the plots of one agent."""

    outcomes: tuple[Measure, ...]
    checks: tuple[Measure, ...]
    """Triggers too."""


class _Usage(NamedTuple):
    title: str
    field: str
    formatter: Formatter
    tick: str


_USAGES = (
    _Usage("Tokens", "tokens", wording.tokens, "{}"),
    _Usage("Cost", "cost_usd", wording.dollars, "${}"),
    _Usage("Time", "seconds", wording.seconds, "{} s"),
)


def agent_plots(summary: Summary, agent: str) -> AgentPlots:
    """Return an agent's plots of success, usage, checks and triggers."""
    groups = [group for group in summary.groups if group.agent == agent]
    comparisons = [each for each in summary.comparisons if each.agent == agent]
    success = _rate_measure(
        "Task success",
        "by validate alone",
        [_rate_row(group.variant, group.success) for group in groups],
        [(each, each.success) for each in comparisons],
    )
    usages = (_usage_measure(usage, groups, comparisons) for usage in _USAGES)
    return AgentPlots((success, *usages), tuple(_check_measures(groups, comparisons)))


def _check_measures(groups: Sequence[Group], comparisons: Sequence[Comparison]) -> Iterator[Measure]:
    rows: dict[tuple[str, str], list[PlotRow]] = defaultdict(list)
    changes: dict[tuple[str, str], list[tuple[Comparison, Difference]]] = defaultdict(list)
    passed, recall, false = "check passed", "fired where it should", "fired where it should not"
    for group in groups:
        for check in group.checks:
            rows[check.id, passed].append(_rate_row(group.variant, check.passed, check.unknown, check.skipped))
        for trigger in group.triggers:
            for side, rate in ((recall, trigger.recall), (false, trigger.false_triggers)):
                rows[trigger.skill, side].append(_rate_row(group.variant, rate))
    for each in comparisons:
        for check_change in each.checks:
            changes[check_change.id, passed].append((each, check_change.passed))
        for trigger_change in each.triggers:
            changes[trigger_change.skill, recall].append((each, trigger_change.recall))
            changes[trigger_change.skill, false].append((each, trigger_change.false_triggers))
    return (_rate_measure(*key, found, changes[key]) for key, found in rows.items())


def _rate_measure(
    title: str, caption: str, rows: Sequence[PlotRow], changes: Sequence[tuple[Comparison, Difference]]
) -> Measure:
    each = _plot(title, caption, rows, (0, 1), "{:.0%}".format)
    gaps = [_gap_row(comparison.variant, change) for comparison, change in changes if change.variant.n]
    if not gaps:
        return Measure(each, None)
    against = _plot(title, f"points against {changes[0][0].baseline}", gaps, (-0.1, 0.1), _points_tick)
    return Measure(each, against._replace(reference=0))


def _usage_measure(usage: _Usage, groups: Sequence[Group], comparisons: Sequence[Comparison]) -> Measure:
    means = [_mean_row(group.variant, getattr(group, usage.field), usage.formatter) for group in groups]
    each = _plot(usage.title, "mean of a run", means, (0,), lambda tick: usage.tick.format(short_number(tick)))
    ratios = [_ratio_row(comparison.variant, getattr(comparison, usage.field)) for comparison in comparisons]
    if all(row.value is None for row in ratios):
        return Measure(each, None)
    against = _plot(usage.title, f"ratio to {comparisons[0].baseline}", ratios, (0.9, 1.1), "{:g}x".format)
    return Measure(each, against._replace(reference=1))


def _plot(title: str, caption: str, rows: Sequence[PlotRow], at_least: Sequence[float], formatter: Formatter) -> Plot:
    values = (value for row in rows for value in (row.value, row.low, row.high) if value is not None)
    return Plot(title, caption, tuple(rows), axis_over((*at_least, *values)), formatter)


def _rate_row(label: str, rate: Rate, unknown: int = 0, skipped: int = 0) -> PlotRow:
    note = dotted(f"{unknown:,} unknown" if unknown else None, f"{skipped:,} skipped" if skipped else None)
    if rate.rate is None:
        return PlotRow(label, "no result", note=note)
    figure = f"{wording.percent(rate.rate)} ({wording.k_of_n(rate)})"
    return PlotRow(label, figure, _range(rate, wording.percent), rate.rate, rate.low, rate.high, note=note)


def _gap_row(label: str, change: Difference) -> PlotRow:
    figure = wording.or_nothing(change.difference, wording.points)
    detail = _range(change, wording.points)
    verdict = change.verdict.value
    return PlotRow(label, figure, detail, change.difference, change.low, change.high, verdict, change.reason)


def _mean_row(label: str, mean: Mean, formatter: Formatter) -> PlotRow:
    if mean.mean is None:
        return PlotRow(label, "not reported")
    return PlotRow(label, formatter(mean.mean), _range(mean, formatter), mean.mean, mean.low, mean.high)


def _ratio_row(label: str, ratio: Ratio) -> PlotRow:
    if ratio.ratio is None:
        return PlotRow(label, "no ratio")
    detail, pairs = _range(ratio, "{:.2f}".format), count(ratio.pairs, "pair")
    return PlotRow(label, f"{ratio.ratio:.2f}x", detail, ratio.ratio, ratio.low, ratio.high, note=pairs)


def _range(interval: Rate | Mean | Difference | Ratio, formatter: Formatter) -> str:
    if interval.low is None or interval.high is None:
        return "no interval"
    return f"{formatter(interval.low)} to {formatter(interval.high)}"


def _points_tick(value: float) -> str:
    return f"{100 * value:+g}" if value else "0"
