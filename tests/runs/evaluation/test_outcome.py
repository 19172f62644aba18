import pytest
from msgspec.structs import replace

from ctxtest.runs.evaluation.trial import error_row
from ctxtest.runs.rates import min_pass_faults
from ctxtest.runs.records import CaseRecord, Manifest, RowStatus, Slot


def faults(min_pass, statuses, variant="current"):
    """`missing` is a run of the plan that has no row."""
    slots = {Slot("fix", "bot", variant, trial): status for trial, status in enumerate(statuses.split(), 1)}
    case = CaseRecord("fix", (), (), (), "", 1, min_pass, None, None)
    rows = [
        replace(error_row(slot, ""), status=RowStatus(status)) for slot, status in slots.items() if status != "missing"
    ]
    return min_pass_faults(Manifest("", len(slots), (case,), (), (), tuple(slots)), rows)


@pytest.mark.parametrize(
    ("min_pass", "statuses", "is_met"),
    [
        (0.8, "passed passed passed passed failed", True),
        (0.8, "passed passed passed passed unknown", True),
        (0.8, "passed passed passed timeout failed", False),
        (1, "passed unknown unknown unknown unknown", False),
        (1, "passed error", False),
        (0.1, "unknown unknown", False),
    ],
)
def test_only_passed_runs_meet_min_pass(min_pass, statuses, is_met):
    assert len(faults(min_pass, statuses)) == (0 if is_met else 1)


def test_a_part_of_the_plan_and_the_none_variant_are_not_judged():
    assert faults(0.8, "failed missing missing missing missing") == []
    assert faults(1, "failed", variant="none") == []
