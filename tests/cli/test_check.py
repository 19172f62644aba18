import hashlib
import json
import os
import subprocess
import sys

import pytest

from ctxtest.cli import checking
from tests.support.workspace import skill


@pytest.mark.parametrize(
    ("name", "arguments"), [("demo.txt", ()), ("demo.md", ("--format", "markdown")), ("demo-all.txt", ("--all",))]
)
def test_the_demo_report(workspace, snapshot, name, arguments):
    result = workspace.copy_demo().run(*arguments)
    assert (result.code, result.stderr) == (1, "")
    snapshot(name, result.stdout)


def test_with_no_contract_it_inspects_and_compares(workspace, snapshot):
    workspace.write(
        {"AGENTS.md": "Shared.\n", "CLAUDE.md": "Own. @docs/gone.md\n", ".claude/skills/ship/SKILL.md": skill("ship")}
    )
    result = workspace.track().run()
    assert result.code == 0
    snapshot("no-contract.txt", result.stdout)
    assert [(d["kind"], d["item"], d["presentIn"], d["missingFrom"]) for d in workspace.json()["differences"]] == [
        ("surface", "AGENTS.md", ["codex"], ["claude"]),
        ("surface", "CLAUDE.md", ["claude"], ["codex"]),
        ("skill", "ship", ["claude"], ["codex"]),
    ]


def test_a_file_that_is_sent_in_pieces_is_one_source(workspace):
    output = workspace.write({"GEMINI.md": "Before @a.md after.", "a.md": "A."}).run("--target", "gemini").stdout
    assert output.count("GEMINI.md") == 1
    assert output.splitlines()[3].split() == ["Project", "sources", "sent", "2"]


def test_json_describes_each_surface(workspace):
    workspace.write(
        {"AGENTS.md": "x" * 32_760 + "\n" + "y" * 20, "sub/AGENTS.md": "Lost.", "CLAUDE.md": "@a.md", "a.md": "A."}
    )
    codex = workspace.json("sub")["targets"][0]["surfaces"]
    assert [(s["path"], s["disposition"], s.get("bytes"), s["lostBytes"]) for s in codex] == [
        ("AGENTS.md", "applied", 32_768, 13),
        ("sub/AGENTS.md", "ignored", None, 5),
    ]
    assert codex[0]["cutLine"] == 2
    imported = workspace.json()["targets"][1]["surfaces"][1]
    assert (imported["kind"], imported["importedBy"], imported["order"]) == ("import", "CLAUDE.md", 1)
    assert imported["fingerprint"] == hashlib.sha256(b"A.").hexdigest()[:12]


@pytest.mark.parametrize("format_name", ["terminal", "markdown", "json"])
def test_reports_hold_no_instruction_text(workspace, format_name):
    workspace.write(
        {"AGENTS.md": "PRIVATE wording here", ".claude/skills/s/SKILL.md": skill("s", "PRIVATE", body="PRIVATE")}
    )
    workspace.contract(
        {"expect": "available", "contains": "wording hear"}, {"expect": "unavailable", "contains": "wording"}
    )
    assert "PRIVATE" not in workspace.run("--format", format_name, "--all", "--scope", "all").stdout


def test_scope_chooses_what_people_see_but_not_what_json_holds(workspace):
    workspace.write({"../home/.codex/AGENTS.md": "Mine.", "AGENTS.md": "Ours."})
    default, user = workspace.run().stdout, workspace.run("--scope", "user").stdout
    assert "User and managed: codex 1 source" in default
    assert "~/.codex/AGENTS.md" not in default
    assert "~/.codex/AGENTS.md" in user
    assert " AGENTS.md" not in user
    assert workspace.json("--scope", "user") == workspace.json()


def test_home_and_target_options(workspace):
    workspace.write({"../other/.codex/AGENTS.md": "Other."}).contract(targets=["claude"])
    (target,) = workspace.json("--home", "../other", "--target", "Codex")["targets"]
    assert (target["target"], target["surfaces"][0]["path"]) == ("codex", "~/.codex/AGENTS.md")


def test_a_named_contract_is_looked_for_from_the_shell_and_then_from_the_directory(workspace):
    workspace.write({"sub/c.yml": "{version: 1, task: inner, assertions: []}"})
    assert workspace.json("sub", "--contract", "c.yml")["task"] == "inner"
    workspace.write({"c.yml": "{version: 1, task: outer, assertions: []}"})
    assert workspace.json("sub", "--contract", "c.yml")["task"] == "outer"


def test_hooks_are_named_and_change_a_verdict_only_by_what_their_command_holds(workspace):
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "cat secrets"}]}]}}
    workspace.write({".claude/settings.json": json.dumps(hooks)})
    assert workspace.status("claude", expect="unavailable", contains="password") == "PASS"
    assert workspace.status("claude", expect="unavailable", contains="secret") == "UNKNOWN"
    assert "SessionStart" in workspace.run().stdout


@pytest.mark.parametrize(
    ("name", "agent"),
    [("sub/GEMINI.md", "gemini"), ("opencode.json", "opencode"), (".github/copilot-instructions.md", "copilot")],
)
def test_another_agent_is_mentioned_where_it_has_files(workspace, name, agent):
    assert workspace.json()["notes"] == []
    assert f"--target {agent}" in workspace.write({name: "{}"}).run().stdout
    assert workspace.json("--target", agent)["notes"] == []


def test_a_bad_request_gets_all_its_errors(workspace):
    result = workspace.run("nowhere", "--target", "claud", "--contract", "gone.yml", "--home", "nobody")
    assert (result.code, result.stdout, len(result.stderr.splitlines())) == (2, "", 4)
    assert "Did you mean claude?" in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ("--formt", "json"),
        ("--format", "xml"),
        ("a", "b", "--format", "sarif"),
        ("chek", "b"),
        ("chek",),
        ("--output",),
    ],
)
def test_bad_usage_is_exit_2(workspace, arguments):
    result = workspace.run(*arguments)
    assert (result.code, result.stdout) == (2, "")
    assert "--help" in result.stderr


def test_help_and_version(workspace):
    assert all(option in workspace.run("-h").stdout for option in ("--contract", "--output", "--no-color", "--version"))
    assert workspace.run("-v").stdout.startswith("context-test 0.")


def test_an_internal_error_is_exit_2_with_no_traceback(workspace, monkeypatch):
    monkeypatch.delenv("CONTEXT_TEST_DEBUG")
    monkeypatch.setattr(checking, "check_in_detail", lambda project: 1 / 0)
    result = workspace.run()
    assert (result.code, len(result.stderr.splitlines())) == (2, 1)


def test_output_makes_folders_and_still_prints_the_terminal_report(workspace):
    result = workspace.copy_demo().run("--format", "json", "--output", "../out/deep/report.json")
    assert (result.code, result.stdout) == (1, workspace.run().stdout)
    assert json.loads((workspace.repo / "../out/deep/report.json").read_text()) == workspace.json()


def test_a_failed_write_leaves_the_old_file_and_nothing_else(workspace, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    workspace.write({"out/report.txt": "old"})
    monkeypatch.setattr(os, "fsync", full_disk)
    result = workspace.run("--output", "out/report.txt")
    assert (result.code, result.stdout) == (2, "")
    assert "No space left" in result.stderr
    assert [(path.name, path.read_text()) for path in (workspace.repo / "out").iterdir()] == [("report.txt", "old")]


def test_a_closed_pipe_is_quiet(workspace):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "ctxtest", "--isolated", str(workspace.copy_demo().repo)]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")
