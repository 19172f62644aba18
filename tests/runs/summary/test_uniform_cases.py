import io

import pytest

from ctxtest.runs.summary.failing_lines import failing_line, last_lines
from ctxtest.runs.summary.report import summarize
from tests.support.run_folders import rows, run_data


def test_cases_that_always_fail_or_always_pass_are_named_and_ask_for_no_more_runs(tmp_path):
    made = rows("none", "PPP", case="easy") + rows("current", "PPE", case="easy")
    summary = summarize(run_data(tmp_path, made + rows("none", "TTF") + rows("current", "TFF")))
    assert [each[:5] for each in summary.uniform_cases] == [
        ("fix", "failed", 6, "the agent ran out of time", 3),
        ("easy", "passed", 5, None, 0),
    ]
    assert {each.success.runs_to_tell for each in (*summary.comparisons, *summary.case_comparisons)} == {None}


def test_a_tie_with_both_outcomes_still_asks_for_more_runs(tmp_path):
    summary = summarize(run_data(tmp_path, rows("none", "PF") + rows("current", "FP")))
    assert not summary.uniform_cases
    assert summary.comparisons[0].success.runs_to_tell == 388


@pytest.mark.parametrize(
    ("output", "quoted"),
    [
        ("", ""),
        ("a b differ: byte 1\n", ": a b differ: byte 1"),
        ("\x1b[31mFAILED\x1b[0m t.py::a - KeyError\n1 failed in 0.02s\n", ": FAILED t.py::a - KeyError"),
        ("--- FAIL: TestA (0.00s)\nFAIL\nFAIL\tapp\t0.1s\nmake: *** [test] Error 1\n", ": --- FAIL: TestA (0.00s)"),
    ],
)
def test_the_failing_line_is_the_last_complaint_of_the_last_command(output, quoted):
    log = io.BytesIO(f"$ lint\nerror: only a note\n$ check\n{output}[exited with 1]\n".encode())
    assert failing_line(last_lines(log), ["lint", "check"]) == f"`check` exited with 1{quoted}"
