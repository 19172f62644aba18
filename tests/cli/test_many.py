"""Several repositories in one run, and a personal set-up as the thing under test."""

import json
import os
from importlib.metadata import version

import pytest

from ctxtest.cli import many
from tests.support.workspace import skill, validator

POLICY = "version: 1\nassertions: [{id: tone, expect: available, contains: Be brief}]\n"
ARGUMENTS = ("../good", "../missing", "../bad", "--contract", "policy.yml")


@pytest.fixture
def three(workspace):
    workspace.write({"policy.yml": POLICY, "../good/AGENTS.md": "Be brief.\n", "../bad/CLAUDE.md": "@docs/gone.md\n"})
    workspace.git("init", "-q", "../good")
    workspace.git("commit", "-qm", "Start", "--allow-empty", folder="../good")
    return workspace


def test_each_repository_has_a_row_and_the_worst_exit_code_wins(three):
    result = three.run(*ARGUMENTS)
    rows = [line.split() for line in result.stdout.splitlines() if line.startswith("../")]
    assert [(row[0], row[-1]) for row in rows] == [("../good", "0"), ("../missing", "2"), ("../bad", "1")]
    assert "FAIL tone · 1 repository" in result.stdout
    assert "broken-import · 1 in 1 repository" in result.stdout
    assert (result.code, three.run("../good", "../bad", "--contract", "policy.yml").code) == (2, 1)


def test_json_has_the_usual_reports_in_order(three):
    good, missing, bad = json.loads(three.run(*ARGUMENTS, "--format=json").stdout)["repositories"]
    validator("report").validate(good)
    assert good == three.json("../good", "--contract", "policy.yml")
    assert (good["toolVersion"], good["commit"]) == (
        version("ctxtest"),
        three.git("rev-parse", "HEAD", folder="../good"),
    )
    assert missing == {
        "projectRoot": "/case/missing",
        "exitCode": 2,
        "error": "../missing does not exist. Name a folder.",
    }
    assert (bad["exitCode"], "commit" in bad) == (1, False)


@pytest.mark.parametrize("format_name", ["json", "markdown"])
@pytest.mark.parametrize("name", ["policy.yml", "../bad/docs/gone.md", "../good/AGENTS.md"])
def test_the_report_harms_no_repository(three, name, format_name):
    path = three.repo / name
    before = path.exists() and path.read_text()
    assert three.run("../good", "../bad", "--contract=policy.yml", "--format", format_name, "--output", name).code == 2
    assert (path.exists() and path.read_text()) == before


def test_a_check_that_is_killed_does_not_stop_the_rest(three, monkeypatch):
    check = many.check_project
    monkeypatch.setattr(many, "check_project", lambda each: os._exit(9) if "good" in each.directory else check(each))
    items = json.loads(three.run(*ARGUMENTS, "--format=json").stdout)["repositories"]
    if "error" not in items[0]:
        pytest.skip("workers do not inherit the stand-in where processes are not forked")
    assert ["killed" in item.get("error", "") for item in items] == [True, False, False]


def test_a_format_for_one_repository_is_refused(three):
    assert "one DIRECTORY" in three.run(*ARGUMENTS, "--format=sarif").stderr


@pytest.mark.parametrize("home", ["dotfiles", "../elsewhere"])
def test_isolated_uses_the_home_that_is_named(workspace, home):
    workspace.write({f"{home}/.claude/CLAUDE.md": "Be brief.\n", "../home/.claude/CLAUDE.md": "Real home.\n"}).track()
    assert workspace.status("claude", "--isolated", "--home", home, expect="available", contains="Be brief") == "PASS"
    assert workspace.status("claude", "--isolated", "--home", home, expect="available", contains="Real home") == "FAIL"


@pytest.mark.parametrize(("scope", "code"), [("project", 0), ("user", 1), ("all", 1)])
def test_strict_objects_to_personal_warnings_within_the_scope(workspace, scope, code):
    workspace.write({"../home/.agents/skills/a/SKILL.md": skill("a").removeprefix("---\n")})
    assert workspace.json("--strict", "--scope", scope)["exitCode"] == code
    assert ("<failure" in workspace.run("--strict", "--scope", scope, "--format=junit").stdout) == bool(code)
