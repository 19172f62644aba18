import csv
import io
import json
import shutil

import pytest

from ctxtest.render.page import Folding
from ctxtest.render.terminal import paint_terminal
from ctxtest.runs.records import AgentRecord
from ctxtest.runs.summary.page import summary_page
from ctxtest.runs.summary.report import summarize
from tests.support.cases import FIXTURES
from tests.support.docs import code_block
from tests.support.run_folders import case_record, plan, row, rows, run_data, sample, write_run
from tests.support.workspace import validator

FORMATS = ("terminal", "markdown", "json", "csv", "html")
FEW = rows("none", "PF") + rows("current", "PP")


def report_of(workspace, *places):
    result = workspace.run("report", *places, "--format", "json")
    assert result.code == 0, result.stderr
    validator("eval-report").validate(report := json.loads(result.stdout))
    return report


@pytest.mark.parametrize("name", FORMATS[:-1])
def test_shards_give_the_report_of_one_run(workspace, name):
    made, manifest, metadata = sample()
    write_run(workspace.repo / "whole", made, manifest, **metadata)
    for index in range(3):
        write_run(
            workspace.repo / f"all/{index}/run", made[index::3][::-1], manifest, shard=f"{index + 1}/3", **metadata
        )
    whole = workspace.run("report", "whole", "--format", name)
    assert whole.code == 0 and "fix-rounding" in whole.stdout
    for places in (["all"], ["all/2/run", "all/0/run", "all/1", "all/0/run"]):
        assert workspace.run("report", *places, "--format", name) == whole


def test_a_shard_alone_lists_what_is_missing(workspace):
    write_run(workspace.repo / "run", FEW[:3], plan(FEW), shard="1/2")
    report = report_of(workspace, "run")
    assert report["missing"] == [{"case": "fix", "agent": "claude", "variant": "current", "trial": 2}]
    assert "No result yet for 1 of 4 runs" in workspace.run("report", "run", "--format", "csv").stderr


@pytest.mark.parametrize("name", FORMATS)
def test_a_run_with_no_row_yet(workspace, name):
    write_run(workspace.repo / "run", [], plan(FEW))
    result = workspace.run("report", "run", "--format", name, "--output", "out")
    assert (result.code, result.stdout.splitlines()[-1]) == (0, "4 runs: 4 missing")
    assert (workspace.repo / "out").read_text()


def test_a_folder_of_format_version_1_still_opens(workspace):
    shutil.copytree(FIXTURES / "runs/v1", workspace.repo / "run")
    report = report_of(workspace, "run")
    assert list(report["counts"].values()) == [7, 3, 2, 1, 1, 0, 0]
    (pooled,) = report["comparisons"]
    assert (pooled["agent"], pooled["variant"], pooled["verdict"]) == ("claude", "current", "inconclusive")
    assert (pooled["success"]["difference"], pooled["tokens"]["pairs"]) == (pytest.approx(2 / 3), 2)
    assert report["groups"][1]["triggers"][0]["recall"]["k"] == 1
    assert "return a + b" in workspace.run("report", "run", "--format", "html").stdout


def test_csv_has_one_line_a_run_and_text_stays_text(workspace):
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", 'a,"b"\r\n::error::\x1b[2J', "a;=1"]
    write_run(workspace.repo / "run", [row(status="error", case=text, error=text) for text in texts])
    output = workspace.run("report", "run", "--format", "csv").stdout
    assert len(output.splitlines()) == len(texts) + 1 and output.replace("\n", "").isprintable()
    lines = list(csv.DictReader(io.StringIO(output)))
    expected = ["'=1+1", "'+1", "'-1", "'@SUM(A1)", "' =1", "\\t=1", 'a,"b"\\r\\n::error::\\x1b[2J', "a;=1"]
    assert [line["case"] for line in lines] == [line["error"] for line in lines] == expected
    assert {line["tokens"] for line in lines} == {""}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "nowhere does not exist"),
        (["runs/a/results.jsonl"], "is no folder"),
        (["empty"], "empty has no run_manifest.json"),
        (["runs"], "not the shards of one plan: b and a"),
        (["runs/a", "other"], "different inputs or plans"),
        (["runs/a", "--output", "runs/a/results.jsonl"], "which is an input"),
    ],
)
def test_bad_input(workspace, arguments, message):
    for name in "ab":
        write_run(workspace.repo / "runs" / name, FEW)
    write_run(workspace.repo / "other", FEW, plan(FEW, fingerprint="0"))
    result = workspace.write({"empty/notes.txt": ""}).run("report", *arguments)
    assert (result.code, result.stdout) == (2, "")
    assert message in result.stderr


def test_the_terminal_report_fits_80_columns_and_is_the_one_in_the_manual(tmp_path):
    made, manifest, metadata = sample()
    page = summary_page(summarize(run_data(tmp_path, made, manifest, **metadata)), Folding())
    text = paint_terminal(page, 80, color=False)
    assert max(map(len, text.splitlines())) <= 80
    for part in code_block("docs/report.md", "pairs of runs").split("...\n"):
        assert part in text


@pytest.mark.parametrize("name", ["terminal", "markdown", "json", "html"])
def test_errors_that_could_overturn_a_verdict_are_its_reason(workspace, name):
    write_run(workspace.repo / "run", rows("none", "F" * 5 + "P" * 10) + rows("current", "P" * 5 + "E" * 10))
    output = workspace.run("report", "run", "--format", name).stdout
    assert "10 error runs could overturn the verdict" in output and "inconclusive" in output
    assert report_of(workspace, "run")["comparisons"][0]["verdict"] == "inconclusive"


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_names_the_models_and_a_masked_patch(workspace, name):
    write_run(workspace.repo / "run", [row(models=("small", "large"), is_patch_masked=True)])
    result = workspace.run("report", "run", "--format", name)
    assert "small" in result.stdout and "large" in result.stdout
    assert "A secret was masked in the patch" in result.stdout + result.stderr
    if name == "csv":
        (line,) = csv.DictReader(io.StringIO(result.stdout))
        assert (line["models"], line["patch_masked"]) == ("small | large", "1")


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(("letters", "code"), [("PPPPF", 0), ("PPPFF", 1), ("PUUUU", 1), ("PPPEE", 1)])
def test_min_pass_is_judged_for_a_whole_plan_after_the_report_is_written(workspace, name, letters, code):
    made = rows("current", letters)
    manifest = plan(made, case_record("fix", min_pass=0.8))
    write_run(workspace.repo / "all/1", made[:3], manifest, shard="1/2")
    write_run(workspace.repo / "all/2", made[3:], manifest, shard="2/2")
    assert workspace.run("report", "all/2", "--format", name).code == 0
    saved = workspace.run("report", "all", "--format", name, "--output", "out")
    assert (saved.code, "under its min_pass" in saved.stdout) == (code, bool(code))
    printed = workspace.run("report", "all", "--format", name)
    assert printed.code == code and printed.stdout and (workspace.repo / "out").read_text()
    assert ("under its min_pass" in (printed.stdout if name == "terminal" else printed.stderr)) == bool(code)


@pytest.mark.parametrize("name", FORMATS)
def test_a_secret_that_the_folder_holds_stays_out_of_the_report(workspace, name):
    first, second = "hunter-two-first", "hunter-two-second"
    checks = {f"used command {first}": "PASS", f"used command {second}": "FAIL"}
    made = [row(checks=checks), row(trial=2, status="error", error=f"bad key {first}")]
    agent = AgentRecord("claude", ("bot", "--api-key", first, f"--password={second}"), ())
    files = {"stdout.log": f"key: {first}\n", "patch.diff": f"+{second}\n"}
    write_run(workspace.repo / "run", made, plan(made, agents=(agent,)), lambda _: files, warnings=(f"See {first}.",))
    result = workspace.run("report", "run", "--format", name)
    assert result.code == 0 and "bad key" in result.stdout
    assert "hunter" not in result.stdout + result.stderr
    assert ("A secret was masked in the patch" in result.stdout) == (name == "html")
    assert [check["passed"]["k"] for check in report_of(workspace, "run")["groups"][0]["checks"]] == [1, 0]
