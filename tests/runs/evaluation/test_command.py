import json
import re

import pytest

from ctxtest.runs.run_folder import locked
from ctxtest.runs.spec.loading import load_spec
from tests.conftest import CHECKOUT
from tests.runs.evaluation.project import STAND_IN
from tests.support.workspace import skill

DONE = ["test -f done"]


def report_of(project, *folders):
    result = project.workspace.run("report", *map(project.name, folders), "--format", "json")
    assert result.code == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    ("prompt", "verdict"), [("obey", "better"), pytest.param("solve", "inconclusive", marks=pytest.mark.slow)]
)
def test_only_a_planted_effect_is_better(project, prompt, verdict):
    project.spec(prompt, validate=DONE, variants=None, trials=5, jobs=2, min_pass=1)
    before = project.workspace.git("status", "--porcelain", "--branch")
    result = project.eval()
    (comparison,) = report_of(project, project.folder)["comparisons"]
    assert (comparison["agent"], comparison["variant"], comparison["verdict"]) == ("bot", "current", verdict)
    assert verdict in result.stdout and verdict in (project.folder / "report.md").read_text()
    assert re.search(rf"\[10/10\] .* {5 if prompt == 'obey' else 10} passed · \$2.50", result.stderr)
    assert project.workspace.git("status", "--porcelain", "--branch") == before
    assert not list(project.temporary.iterdir())


@pytest.mark.slow
def test_three_shards_merge_into_the_report_of_one_run(project):
    project.spec("obey", "solve", validate=DONE, variants=None, trials=4, jobs=2).eval()
    whole = project.folder
    for index in (1, 2, 3):
        project.eval("--shard", f"{index}/3")
    assert len(project.notes("launches")) == 32
    for results in (folder / "results.jsonl" for folder in project.folders()):
        results.write_text(re.sub(r'"seconds": [\d.]+', '"seconds": 1', results.read_text()))
    merged, single = report_of(project, *sorted(project.folders() - {whole})), report_of(project, whole)
    assert merged["comparisons"] and merged == single


@pytest.mark.slow
def test_a_missed_min_pass_exits_1_but_a_shard_does_not_judge_it(project):
    project.spec("solve", "idle", validate=DONE, min_pass=0.5)
    assert "c1 with bot on current passed 0 of 1" in project.eval(code=1).stdout
    project.eval("--shard", "2/2", "--keep", "failed")
    assert project.file("workspace/app.py").is_file()
    project.eval("--shard", "3/3")
    assert project.rows() == ()


def test_min_pass_is_not_met_when_every_run_is_unknown(project):
    case = {"prompt": "x", "checks": [{"expect": "unused", "tool": "*"}]}
    result = project.spec(case, command=["true"], min_pass=1).eval(code=1)
    assert "passed 0 of 1" in result.stdout


@pytest.mark.slow
def test_the_budget_stops_launches_and_resume_completes_the_matrix(project):
    project.spec("solve", trials=9)
    assert "$0.50 is spent" in project.eval("--budget", "0.5", "--trials", "3", code=2).stderr
    project.resume("--budget", "0.5", code=2)
    assert len(project.notes("launches")) == 2
    with locked(str(project.folder)):
        assert "another eval" in project.resume(code=2).stderr
    assert "Leave out --trials" in project.resume("--trials", "2", code=2).stderr
    project.workspace.write({"CLAUDE.md": "Changed.\n"})
    assert "inputs have changed" in project.resume(code=2).stderr
    project.workspace.write({"CLAUDE.md": "Be done.\n"})
    project.resume("--budget", "none")
    assert [row.trial for row in project.rows()] == [1, 2, 3] and len(project.notes("launches")) == 3


def test_a_budget_holds_until_another_is_given(project):
    project.spec("solve", trials=4).eval("--budget", "0.25", code=2)
    assert "the budget is $0.25" in project.resume(code=2).stderr
    project.resume("--budget", "9", "--dry-run")
    project.resume(code=2)
    assert len(project.notes("launches")) == 1
    project.resume("--budget", "0.5", code=2)
    assert "the budget is $0.50" in project.resume(code=2).stderr
    assert len(project.notes("launches")) == 2


def test_a_plan_past_the_limit_is_refused(project):
    result = project.spec(*["x"] * 11).eval("--trials", "10000", "--dry-run", code=2)
    assert "are 110,000 runs, and a plan holds at most 100,000" in result.stderr


@pytest.mark.parametrize("trials", [1, 2])
def test_a_budget_cannot_be_kept_without_a_cost(project, trials):
    assert "no cost" in project.spec("x", command=["true"], trials=trials).eval("--budget", "9", code=2).stderr
    assert len(project.rows()) == 1


@pytest.mark.slow
def test_three_errors_in_a_row_stop_the_run_and_resume_retries_them(project):
    (project.record / "signed-out").touch()
    assert "Please sign in." in project.spec("solve", trials=4).eval(code=2).stderr
    assert [row.status for row in project.rows()] == ["error"] * 3
    (project.record / "signed-out").unlink()
    project.resume("--jobs", "2")
    assert [row.status for row in project.rows()] == ["passed"] * 4
    assert project.file("stderr.log", project.rows()[0]).read_text() == ""


@pytest.mark.parametrize(
    ("spec", "arguments", "message"),
    [
        ({"command": ["no-such-agent"]}, (), "no-such-agent is not found"),
        ({"command": ["no-such-agent"]}, ("--dry-run",), "no-such-agent is not found"),
        ({"command": ["./app.py"]}, (), "no program in the workspace"),
        ({"agent": {"command": STAND_IN, "resume": ["no-such-agent"]}}, (), "no-such-agent is not found"),
        ({"command": STAND_IN}, ("--case", "c1"), "has no resume"),
        ({"command": ["true", "{session}"]}, (), "no session has begun"),
        ({"command": ["true", "{agent}"]}, (), "no agent is named by c0"),
        ({"trials": "many"}, (), ".context-evals.yml:1"),
        ({"agents": None}, (), "has no agent"),
        ({}, ("--variant", "curent"), "Did you mean current?"),
        ({}, ("--shard", "3/2"), "from 1 to N"),
        ({}, ("--budget", "nan"), "above 0"),
        ({}, ("--resume", "."), "Name a folder that eval wrote"),
    ],
)
def test_a_fault_is_exit_2_before_the_first_run(project, spec, arguments, message):
    project.spec("solve", {"prompt": ["a", "b"]}, **spec)
    assert (
        message
        in project.eval(*["--case", "c0"] * ("command" in spec and "c1" not in arguments), *arguments, code=2).stderr
    )
    assert not project.folders() and not project.notes("launches")


def test_a_dry_run_plans_triggers_only_where_the_skill_is(project):
    project.workspace.write({".claude/skills/ship/SKILL.md": skill("ship")})
    triggers = {"ship": {"should": ["ship it"]}, "shpi": {"should": ["ship that"]}}
    result = project.spec("solve", variants=None, trials=2, top={"triggers": triggers}).eval("--dry-run")
    assert re.search(r"c0 +2 +2\nship-should-1 +0 +2\n", result.stdout) and "6 runs" in result.stdout
    assert "The skill shpi is not in none or current" in result.stderr
    assert not project.folders() and not project.notes("launches")


def test_the_manual_has_valid_examples_and_every_option(tmp_path):
    from ctxtest.cli.eval import command

    manual = (CHECKOUT / "docs/eval.md").read_text()
    specs = []
    for block in re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL):
        (tmp_path / "spec.yml").write_text(block if "version:" in block else f"version: 1\n{block}")
        specs.append(load_spec(str(tmp_path / "spec.yml")))
    resumable = {agent.name for spec in specs for agent in spec.eval.agents if "{session}" in agent.resume}
    assert resumable == {"claude", "codex", "opencode"}
    assert [option.opts[0] for option in command.params if f"`{option.opts[0]}" not in manual] == ["--no-color"]
