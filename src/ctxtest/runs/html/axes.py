"""Linear axes with round ticks."""

from collections.abc import Iterable
from math import ceil, floor, log10
from typing import NamedTuple

_MOST_STEPS = 4
_ROUNDING = 1e-9


class Axis(NamedTuple):
    ticks: tuple[float, ...]

    def place(self, value: float) -> str:
        """As a share of the plot's width, so that the plot stretches and its text does not."""
        return f"{(value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]):.1%}"


def axis_over(values: Iterable[float]) -> Axis:
    ordered = sorted(values)
    low, high = ordered[0], ordered[-1]
    if high - low < _ROUNDING:
        high = low + 1
    rough = (high - low) / _MOST_STEPS
    unit = 10.0 ** floor(log10(rough))
    step = next(unit * times for times in (1, 2, 2.5, 5, 10) if unit * times >= rough * (1 - _ROUNDING))
    first, last = floor(low / step + _ROUNDING), ceil(high / step - _ROUNDING)
    return Axis(tuple(step * index for index in range(first, last + 1)))


def short_number(value: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:g}{suffix}"
    return f"{value:f}".rstrip("0").removesuffix(".")
