"""Going on from a result: more trials, another baseline, and a second run of one plan."""

import json

import pytest

from tests.support.run_folders import plan, rows, write_run
from tests.support.workspace import validator


def report(workspace, *arguments):
    result = workspace.run("report", *arguments, "--format", "json")
    assert result.code == 0, result.stderr
    validator("eval-report").validate(found := json.loads(result.stdout))
    return found


@pytest.mark.slow
def test_a_resume_raises_the_trials_and_keeps_what_is_done(project):
    project.spec("solve").eval()
    first = project.row()
    project.resume("--trials", "5", "--dry-run")
    assert report(project.workspace, project.name(project.folder))["extendedFrom"] is None
    project.resume("--trials", "2")
    project.resume("--trials", "4", "--budget", "0.75", code=2)
    assert "extended from 1 to 4 trials" in project.resume("--budget", "none").stdout
    assert [row.trial for row in project.rows()] == [1, 2, 3, 4]
    assert (project.rows()[0], len(project.notes("launches"))) == (first, 4)
    found = report(project.workspace, project.name(project.folder))
    assert (found["trials"], found["extendedFrom"], found["missing"]) == (4, 1, [])
    assert "can only raise" in project.resume("--trials", "3", code=2).stderr


@pytest.mark.slow
def test_shards_merge_once_each_is_extended(project):
    project.spec("solve", trials=2)
    for shard in ("1/2", "2/2"):
        project.eval("--shard", shard)
    first, second = map(project.name, project.folders())
    project.eval("--resume", first, "--trials", "3")
    assert "give each eval --resume RUN --trials 3" in project.workspace.run("report", ".context-evals").stderr
    project.eval("--resume", second, "--trials", "3")
    assert report(project.workspace, ".context-evals")["counts"]["passed"] == len(project.notes("launches")) == 3


def test_the_baseline_can_be_chosen(workspace):
    write_run(workspace.repo / "run", rows("none", "FFFFF") + rows("current", "PPPPP") + rows("short", "PPPPF"))
    found = report(workspace, "run", "--baseline", "current")["comparisons"]
    assert [(each["variant"], each["baseline"], each["verdict"]) for each in found] == [
        ("none", "current", "worse"),
        ("short", "current", "inconclusive"),
    ]
    unknown = workspace.run("report", "run", "--baseline", "long")
    assert unknown.code == 2 and "Choose none, current or short" in unknown.stderr


@pytest.mark.parametrize("second", ["FF", "F", "EF"])
def test_two_runs_of_one_plan_are_refused(workspace, second):
    made = rows("current", "PP")
    write_run(workspace.repo / "a", made)
    write_run(workspace.repo / "b", rows("current", second), plan(made))
    result = workspace.run("report", "a", "b")
    assert (result.code, result.stdout) == (2, "")
    assert "two runs of one plan" in result.stderr


@pytest.mark.parametrize("name", ["a", "z"])
def test_a_run_that_only_has_errors_gives_way_to_its_repeat(workspace, name):
    write_run(workspace.repo / name, rows("current", "EE"))
    write_run(workspace.repo / "m", rows("current", "PF"))
    found = report(workspace, name, "m")
    assert (found["counts"]["passed"], found["counts"]["failed"], found["warnings"]) == (1, 1, [])
