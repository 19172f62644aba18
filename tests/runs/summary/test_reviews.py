import json

import pytest

from ctxtest.errors import ContextTestError
from ctxtest.runs.run_folder import append_row, read_runs
from ctxtest.runs.summary.report import summarize
from ctxtest.runs.summary.reviews import Opinion, add_review
from tests.support.run_folders import row, rows, run_data


def test_the_last_review_of_a_run_is_in_the_report_and_changes_no_figure(workspace):
    run = run_data(workspace.repo / "run", rows("none", "FF") + rows("current", "PP"))
    before = json.loads(workspace.run("report", "run", "--format", "json").stdout)
    add_review(run, run.rows[2], Opinion.PASS, "First thought")
    add_review(run, run.rows[2], Opinion.FAIL, "It deleted <b>the test</b>")

    after = json.loads(workspace.run("report", "run", "--format", "json").stdout)
    (review,) = after["reviews"]
    assert (review["variant"], review["status"], review["opinion"]) == ("current", "passed", "fail")
    assert after | {"reviews": []} == before
    assert "It deleted <b>the test</b>" in workspace.run("report", "run").stdout
    assert "It deleted &lt;b&gt;the test" in workspace.run("report", "run", "--format", "html").stdout


def test_a_review_does_not_pass_to_the_retry_of_its_run(tmp_path):
    run = run_data(tmp_path, [row(status="error")])
    add_review(run, run.rows[0], Opinion.UNSURE, "")
    assert len(summarize(run).reviews) == 1
    append_row(str(tmp_path), row())
    assert summarize(read_runs([str(tmp_path)])).reviews == ()


def test_a_torn_review_costs_no_other(tmp_path):
    run = run_data(tmp_path, [row()])
    (tmp_path / "reviews.jsonl").write_text('{"case": "fi')
    add_review(run, run.rows[0], Opinion.PASS, "Fine")
    summary = summarize(run)
    assert [review.note for review in summary.reviews] == ["Fine"]
    assert "Line 1 of reviews.jsonl is cut off or damaged, and is left out." in summary.warnings


def test_no_review_is_written_through_a_link(tmp_path):
    run = run_data(tmp_path / "run", [row()])
    (tmp_path / "run/reviews.jsonl").symlink_to(tmp_path / "outside")
    with pytest.raises(ContextTestError, match="is a link"):
        add_review(run, run.rows[0], Opinion.PASS, "")
    assert not (tmp_path / "outside").exists()
