"""Layouts that load differently from a temporary config folder, or arrive in an unusual place. None is a difference."""

import json
import os

import pytest

from ctxtest.runs.agents.claude import verify as claude
from ctxtest.runs.agents.gemini import verify as gemini
from ctxtest.runs.agents.recipe import Stage
from ctxtest.runs.verify.comparison import compare, not_compared
from ctxtest.runs.verify.verification import predict
from tests.support.cases import open_case
from tests.support.sandbox import Sandbox, real_program
from tests.support.workspace import skill

BELOW_HOME = {
    "cwd": "home/work",
    "git": ["home/work"],
    "files": {"home/.claude/AGENTS.md": "Mine.", "home/work/AGENTS.md": "Ours."},
}


def linked_case(folder="repo"):
    return {
        "cwd": folder,
        "git": [folder],
        "files": {"home/.claude/CLAUDE.md": "Mine.", f"{folder}/AGENTS.md": "Ours."},
        "symlinks": {f"{folder}/CLAUDE.md": "../home/.claude/CLAUDE.md"},
    }


def main_agent_case(frontmatter, files):
    agent = {
        "repo/.claude/settings.json": '{"agent": "main"}',
        "repo/.claude/agents/main.md": skill("main", more=frontmatter),
        "repo/CLAUDE.md": "Ours.",
    }
    return {"files": agent | files}


def absolute_import_case(import_format):
    files = {
        "home/.gemini/settings.json": json.dumps({"context": {"importFormat": import_format}}),
        "home/.gemini/GEMINI.md": "Mine. @/case/home/.gemini/a.md and @/case/home/outside.md too.",
        "home/.gemini/a.md": "First. @/case/home/.gemini/deep/b.md",
        "home/.gemini/deep/b.md": "Second.",
        "home/outside.md": "Kept out.",
    }
    return {"files": files}


def stage_for(agent, case, tmp_path):
    project, cwd = open_case(case, tmp_path)
    return Stage(project, cwd, predict(project, cwd, agent), str(tmp_path / "stage"), "", "hello 1", {})


def claude_differences(stage, files, system="You are Claude Code", messages=()):
    listed = "".join(f"\n\nContents of {path} (project instructions):\n\n{text}" for path, text in files.items())
    texts = [f"Codebase and user instructions are shown below.{listed}", *messages, stage.prompt]
    request = {"system": system, "messages": [{"content": text} for text in texts]}
    found = compare(stage, claude.expect(stage), claude.extract(stage, request))
    return [(difference.kind, difference.path) for difference in found if difference.role != "subagent"]


def test_agents_md_in_the_config_folder_is_listed_and_the_rest_compared(tmp_path):
    stage = stage_for("claude", BELOW_HOME, tmp_path)
    assert claude_differences(stage, {"/case/home/work/AGENTS.md": "Ours."}) == []
    assert claude_differences(stage, {"/case/home/work/AGENTS.md": "Other."}) == [("text", "AGENTS.md")]
    assert [each.path for each in not_compared(stage, claude.expect(stage))] == ["~/.claude/AGENTS.md"]


def test_a_link_to_the_users_file_is_kept_from_hiding_agents_md(tmp_path):
    stage = stage_for("claude", linked_case(), tmp_path)
    with open(claude.prepare(stage).arguments[-1]) as overrides:
        assert json.load(overrides)["claudeMdExcludes"] == ["/case/repo/CLAUDE.md"]
    assert claude_differences(stage, {"/case/home/.claude/CLAUDE.md": "Mine."}) == [("not-sent", "AGENTS.md")]


@pytest.mark.parametrize(
    ("memory", "expected"), [("Noted.", []), ("Other.", [("text", ".claude/agent-memory/main/MEMORY.md")])]
)
def test_the_main_agents_memory_is_compared(tmp_path, memory, expected):
    case = main_agent_case("memory: project\n", {"repo/.claude/agent-memory/main/MEMORY.md": "Noted."})
    system = (
        "Steps.\n\n# Persistent Agent Memory\n\nYou have a persistent, file-based memory system at "
        f"`/case/repo/.claude/agent-memory/main/`. Use it.\n\n## MEMORY.md\n\n{memory}"
    )
    stage = stage_for("claude", case, tmp_path)
    assert claude_differences(stage, {"/case/repo/CLAUDE.md": "Ours."}, system) == expected


@pytest.mark.parametrize(("more", "expected"), [([], []), (["Surprise."], [("not-predicted", None)])])
def test_only_what_a_first_prompt_expands_to_is_left_out(tmp_path, more, expected):
    stage = stage_for("claude", main_agent_case("initialPrompt: /go\n", {}), tmp_path)
    messages = ["<command-message>go</command-message>", "Its body.", *more]
    assert claude_differences(stage, {"/case/repo/CLAUDE.md": "Ours."}, "Steps.", messages) == expected


def test_an_absolute_import_is_pointed_at_its_copy(tmp_path, monkeypatch):
    stage = stage_for("gemini", absolute_import_case("tree"), tmp_path)
    # The stage copies from the real disk, where the case does not lie at /case.
    monkeypatch.setattr(stage, "copy", lambda *_: None)
    gemini.prepare(stage)
    home = tmp_path / "stage/home/.gemini"
    assert not os.path.islink(home / "GEMINI.md")
    assert (home / "GEMINI.md").read_text() == f"Mine. @{home}/a.md and @/case/home/outside.md too."


LONG_MEMORY = "A <system-reminder>.\n\n> Quoted.\n" * 100
APPROVED = json.dumps({"projects": {"/case/home/work": {"hasClaudeMdExternalIncludesApproved": True}}})
WITH_IMPORT = {"home/.claude/AGENTS.md": "Mine. @a.md", "home/.claude/a.md": "More.", "home/.claude.json": APPROVED}
MAIN = ".claude/agents/main.md"
REAL = {
    "below home": ("claude", BELOW_HOME, 1, ["~/.claude/AGENTS.md"]),
    "below home, with an import": (
        "claude",
        BELOW_HOME | {"files": BELOW_HOME["files"] | WITH_IMPORT},
        1,
        ["~/.claude/AGENTS.md", "~/.claude/a.md"],
    ),
    "a link": ("claude", linked_case(), 2, ["CLAUDE.md"]),
    "a link in an odd folder": ("claude", linked_case("app [v2] (old)"), 2, ["CLAUDE.md"]),
    "project memory": (
        "claude",
        main_agent_case(
            "memory: project\ninitialPrompt: Begin.\n", {"repo/.claude/agent-memory/main/MEMORY.md": LONG_MEMORY}
        ),
        5,
        [],
    ),
    "user memory": (
        "claude",
        main_agent_case("memory: user\n", {"home/.claude/agent-memory/main/MEMORY.md": "Noted."}),
        4,
        [],
    ),
    "no memory yet": ("claude", main_agent_case("memory: local\n", {}), 3, []),
    "a command first": (
        "claude",
        main_agent_case("initialPrompt: /go\n", {"repo/.claude/commands/go.md": "Go. See @a.md", "repo/a.md": "A."}),
        3,
        [MAIN],
    ),
    "a file first": ("claude", main_agent_case("initialPrompt: See @a.md\n", {"repo/a.md": "A."}), 3, [MAIN]),
    "absolute imports, tree": ("gemini", absolute_import_case("tree"), 4, []),
    "absolute imports, flat": ("gemini", absolute_import_case("flat"), 3, []),
}


@pytest.mark.slow
@pytest.mark.parametrize(("agent", "case", "sources", "left_out"), REAL.values(), ids=REAL)
def test_the_real_agent_agrees(tmp_path, agent, case, sources, left_out):
    box = Sandbox(tmp_path, case, [agent])
    before = box.files()
    outcome = box.outcome(agent)
    assert (outcome["status"], outcome["predictedSources"]) == ("agrees", sources), json.dumps(outcome)
    assert [each["path"] for each in outcome["notCompared"]] == left_out
    assert box.files() == before


@pytest.mark.slow
def test_the_page_lists_what_was_not_compared_beside_a_true_difference(tmp_path):
    box = Sandbox(tmp_path, BELOW_HOME, ["claude"])
    box.install("claude", f'#!/bin/sh\nCLAUDE_CODE_DISABLE_CLAUDE_MDS=1 exec {real_program("claude")} "$@"\n')
    result = box.run("verify", "--target", "claude")
    assert result.code == 1
    assert "NOT SENT AGENTS.md" in result.stdout
    assert "NOT COMPARED ~/.claude/AGENTS.md" in result.stdout
