"""No contract and no new loss is passed over."""

import json
import shutil

import pytest

import ctxtest
from ctxtest import host

HIDING = {"CLAUDE.md": "Claude.", "AGENTS.md": "Top rule."}
BOTH = [("--contract", "a.yml", "--contract", "b.yml"), ("--contract", "b.yml", "--contract", "a.yml")]


def contract(*assertions, **keys):
    return json.dumps({"version": 1, "assertions": assertions, **keys})


def wants(text, **keys):
    return {"id": text, "expect": "available", "contains": text, **keys}


@pytest.fixture
def two(workspace):
    first, second = contract(wants("Old"), targets=["codex"]), contract(wants("Rule"), targets=["claude"])
    workspace.write({"AGENTS.md": "Old Rule.", "a.yml": first, "b.yml": second}).commit()
    return workspace.write({"AGENTS.md": "Rule."})


@pytest.mark.parametrize("named", BOTH)
def test_every_named_contract_counts_in_every_command(two, named):
    report = two.json(*named)
    assert {(t["contractPath"], t["status"]) for t in report["traces"]} == {("a.yml", "FAIL"), ("b.yml", "PASS")}
    assert sorted(report["contractPaths"]) == ["a.yml", "b.yml"]
    assert two.run("diff", *named).code == 1
    for command in (["show"], ["why", "Rule"]):
        output = two.run(*command, *named).stdout
        assert "codex" in output and "claude" in output


def test_the_api_takes_one_contract_or_several(two, monkeypatch):
    monkeypatch.setattr(host, "current_host", lambda: two.host)
    assert len(ctxtest.check(contract="a.yml").traces) == 1
    assert len(ctxtest.check(contract=["a.yml", "b.yml", "./a.yml"]).traces) == 2
    two.write({"../home/.claude/CLAUDE.md": "Mine."})
    (claude,) = ctxtest.check(home="/case/home", isolated=True, targets=["claude"]).targets
    assert claude.surfaces[0].path == "~/.claude/CLAUDE.md"


@pytest.mark.parametrize("named", BOTH)
def test_one_contract_does_not_loosen_another(workspace, named):
    allow = [{"finding": "shadowed-instructions"}]
    workspace.write(HIDING | {"a.yml": contract(strict=True), "b.yml": contract(allow=allow)})
    assert workspace.run(*named).code == 1
    workspace.write({"a.yml": contract(strict=True, allow=allow), "b.yml": contract()})
    assert workspace.run(*named).code == 0
    guard = {"id": "g", "expect": "unavailable", "contains": "Secret", "cwd": "**", "targets": ["codex"]}
    workspace.write({"api/AGENTS.md": "Secret.", "a.yml": contract(ignore=["api"]), "b.yml": contract(guard)})
    assert workspace.run(*named).code == 1


def test_allowing_the_cause_does_not_accept_what_it_hides(workspace):
    workspace.write(HIDING | {"api/AGENTS.md": "API rule."})
    result = workspace.contract(strict=True, allow=[{"finding": "shadowed-instructions", "path": "CLAUDE.md"}]).run()
    assert result.code == 1
    assert "names the cause" in result.stdout


@pytest.mark.parametrize("folder", ["web", "app/[id]", "{a,b}", "a*", 'it\'s "é" #1', "a\\b"])
def test_the_printed_entries_accept_todays_losses_only(workspace, folder):
    output = workspace.write(HIDING | {f"{folder}/AGENTS.md": "Web rule."}).run("--strict").stdout
    entries = [line for line in output.splitlines() if "- {finding:" in line]
    workspace.write({".context-tests.yml": "\n".join(["version: 1", "strict: true", "allow:", *entries])})
    assert workspace.run().code == 0
    assert workspace.write({"api/AGENTS.md": "API rule."}).run().code == 1


@pytest.mark.parametrize("cwd", ["svc/api", "svc/*", "svc/**"])
def test_diff_fails_the_assertion_whose_folder_is_deleted(workspace, cwd):
    workspace.write({"svc/api/AGENTS.md": "Rule."}).contract(wants("Rule", cwd=cwd), targets=["codex"]).commit()
    shutil.rmtree(workspace.repo / "svc")
    diff = workspace.json("diff")
    assert ("svc/api", "PASS", "FAIL") in [
        (v["after"]["cwd"], v["before"], v["after"]["status"]) for v in diff["verdicts"]
    ]
    assert diff["contexts"] and diff["exitCode"] == 1
    assert workspace.commit().run("diff").code == 2


def test_diff_works_with_a_cwd_that_git_ignores(workspace):
    workspace.write({".gitignore": "mine/", "mine/AGENTS.md": "Rule."}).contract(wants("Rule", cwd="mine")).commit()
    assert workspace.run("diff").code == 0


@pytest.mark.parametrize("folder", [".", "api"])
def test_isolated_runs_a_contract_that_is_not_yet_tracked(workspace, folder):
    workspace.write({"api/AGENTS.md": "Rule."}).track().contract(wants("Missing"), folder=folder)
    result = workspace.run("--isolated")
    assert result.code == 1
    assert "not tracked" in result.stdout


def test_a_strict_contract_that_does_not_govern_is_named(workspace):
    workspace.contract(folder="api", strict=True)
    assert "api/.context-tests.yml is strict" in workspace.run().stdout
    assert "does not govern" not in workspace.run("api").stdout
