"""`init --evals` and `init --from-commit`."""

import re

import pytest

from ctxtest.runs.spec.loading import load_spec


def starter(workspace, *arguments):
    result = workspace.run("init", *arguments)
    assert result.code == 0, result.stderr
    return load_spec(str(workspace.repo / ".context-evals.yml"))


def commit(workspace, message, *files):
    workspace.write(dict.fromkeys(files, message)).track().git("commit", "-qm", message)
    return workspace.git("rev-parse", "HEAD")


@pytest.mark.slow
def test_the_starter_runs_as_it_is_within_a_budget(project):
    starter(project.workspace, "--evals")
    assert not (project.workspace.repo / ".context-tests.yml").exists()
    assert project.eval("--dry-run").stderr == ""
    assert "warning" not in project.eval("--trials", "1", "--budget", "1").stderr
    assert [(row.status, row.cost_usd) for row in project.rows()] == [("passed", 0), ("passed", 0)]


@pytest.mark.slow
def test_installed_agents_are_comments_that_work_once_they_are_uncommented(project, monkeypatch):
    monkeypatch.setattr("ctxtest.runs.evaluation.starter.find_program", lambda name, *_: name in ("codex", "opencode"))
    assert [agent.name for agent in starter(project.workspace, "--evals").eval.agents] == ["stand-in"]
    path = project.workspace.repo / ".context-evals.yml"
    path.write_text(re.sub(r"(?m)^    # (?!These)", "    ", path.read_text()))
    _, codex, opencode = load_spec(str(path)).eval.agents
    assert (codex.command[:2], opencode.env[0][0]) == (("codex", "exec"), "OPENCODE_PERMISSION")


@pytest.mark.slow
def test_a_commit_gives_its_message_its_parent_and_its_tests(project):
    workspace = project.workspace
    parent = workspace.git("rev-parse", "HEAD")
    message = 'Fix #12: "é" {x} 🎉\n\n  - indented\n\tkey: value'
    tests = ["app/[id]/{a,b}.test.ts", "tests/data.json", "x_test.go"]
    first = commit(workspace, f"{message}\n\nSigned-off-by: A <a@example.invalid>", "app.py", "latest.py", *tests)
    commit(workspace, "null\n\n\x1b[31m\u2028", "app.py")
    one, two = starter(workspace, "--from-commit", "HEAD^", "--from-commit", "HEAD", "--from-commit", first).cases
    assert (one.prompts, one.settings.ref, one.solution) == ((message,), parent, first)
    assert [pattern.text for pattern in one.hidden] == [r"app/\[id\]/?a,b?.test.ts", "tests/data.json", "/x_test.go"]
    assert (two.prompts, two.hidden) == (("null\n\n\x1b[31m",), ())
    assert "it has no validate" in project.eval("--dry-run").stderr


@pytest.mark.parametrize(("ref", "message"), [("nowhere", "Git knows no commit nowhere"), ("HEAD", "has no parent")])
def test_a_commit_that_makes_no_case_writes_nothing(project, ref, message):
    result = project.workspace.run("init", "--from-commit", ref)
    assert (result.code, message in result.stderr) == (2, True)
    assert not (project.workspace.repo / ".context-evals.yml").exists()


def test_an_eval_file_is_never_overwritten(project):
    project.workspace.write({".context-evals.yml": "mine"})
    assert project.workspace.run("init", "--evals").code == 2
    assert (project.workspace.repo / ".context-evals.yml").read_text() == "mine"
