import pytest
from hypothesis import given
from hypothesis import strategies as st

from ctxtest.runs.html.plots import axis_over, short_number


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ((0, 1), "0 0.25 0.5 0.75 1"),
        ((0, 55_612), "0 20k 40k 60k"),
        ((0.9, 1.1), "0.9 0.95 1 1.05 1.1"),
        ((0, 0.00004), "0 0.00001 0.00002 0.00003 0.00004"),
        ((0, 0), "0 0.25 0.5 0.75 1"),
    ],
)
def test_ticks_are_round(values, labels):
    assert " ".join(map(short_number, axis_over(values).ticks)) == labels


@given(st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=4))
def test_every_value_lies_on_the_axis(values):
    axis = axis_over([0, *values])
    assert 2 <= len(axis.ticks) <= 6
    assert all(0 <= float(axis.place(value).removesuffix("%")) <= 100 for value in values if abs(value) > 1e-6)
