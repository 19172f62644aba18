"""Guards look from the start folders, and behind the links, that no context file points to."""

import json

import pytest

from ctxtest.agents.opencode import instructions
from tests.support.workspace import Workspace, skill


def failing_folders(workspace, target):
    workspace.contract({"expect": "unavailable", "contains": "SECRET", "cwd": "**"})
    return {trace["cwd"] for trace in workspace.json("--target", target)["traces"] if trace["status"] == "FAIL"}


@pytest.mark.parametrize("entry", ["docs/p.md", "./docs/**/*.md", "d*/p.md", "{docs,notes}/p.md"])
@pytest.mark.parametrize("ignored", ["", "svc/\n"])
def test_a_guard_starts_where_a_relative_entry_matches(tmp_path, entry, ignored):
    files = {"opencode.json": json.dumps({"instructions": [entry]}), "svc/docs/p.md": "SECRET", ".gitignore": ignored}
    assert "svc" in failing_folders(Workspace(tmp_path).write(files), "opencode")


def test_a_guard_starts_where_an_entry_leads_up_to_a_file(tmp_path):
    files = {"opencode.json": '{"instructions": ["../p.md"]}', "svc/p.md": "SECRET", "svc/src/a.ts": ""}
    assert failing_folders(Workspace(tmp_path).write(files), "opencode") == {"svc/src"}


@pytest.mark.parametrize(
    ("target", "settings"),
    [
        ("opencode", {"opencode.json": '{"skills": {"paths": ["own"]}}'}),
        ("opencode", {".opencode/opencode.json": '{"skills": {"paths": ["own"]}}'}),
        ("copilot", {"../home/.copilot/settings.json": '{"skillDirectories": ["own"]}'}),
    ],
)
def test_a_guard_starts_where_a_relative_skills_folder_is(tmp_path, target, settings):
    workspace = Workspace(tmp_path).write(settings | {"svc/own/a/SKILL.md": skill("a", "SECRET")})
    assert failing_folders(workspace, target) == {"svc"}


def test_a_guard_starts_where_variables_choose_another_prompt(tmp_path):
    workspace = Workspace(tmp_path).write({"svc/.env": "GEMINI_SYSTEM_MD=p.md\n", "svc/p.md": "SECRET"})
    assert failing_folders(workspace, "gemini") == {"svc"}


@pytest.mark.parametrize(
    "links",
    [{"notes": "../home/notes"}, {"ignored/notes": "../../home/notes"}, {"a": "../home/a", "../home/a/b": "../notes"}],
)
def test_a_guard_looks_behind_links_only_for_an_agent_that_does(tmp_path, links):
    files = {"../home/notes/job/AGENTS.md": "SECRET", ".gitignore": "ignored/\n"}
    workspace = Workspace(tmp_path).write(files, links)
    assert workspace.status("opencode", expect="unavailable", contains="SECRET") == "UNKNOWN"
    assert workspace.status("opencode", expect="unavailable", contains="OTHER") == "PASS"
    assert workspace.status("copilot", expect="unavailable", contains="SECRET") == "PASS"


def test_a_glob_outside_git_stops_above_the_project(tmp_path, monkeypatch):
    monkeypatch.setattr(instructions, "MAX_STEPS_ABOVE_PROJECT", 20)
    files = {"opencode.json": '{"instructions": ["**/rules.md"]}', "a/rules.md": "OURS"}
    workspace = Workspace(tmp_path, {"git": []}).write(files | {f"../other/{number}/x": "" for number in range(30)})

    guard = workspace.trace("opencode", expect="unavailable", contains="SECRET")

    assert guard["status"] == "UNKNOWN"
    assert "git init" in guard["suggestedFix"]
    assert workspace.status("opencode", expect="available", contains="OURS") == "PASS"
