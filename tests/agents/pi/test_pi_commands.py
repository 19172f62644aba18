"""What the commands say of Pi, beyond what the recordings hold."""

import json

import pytest

from tests.support.workspace import skill

TRUSTED = {"assume": {"trust": True}}


def test_a_projects_skill_is_unknown_until_trust_is_stated(workspace):
    workspace.write({"AGENTS.md": "Be brief.", ".agents/skills/a/SKILL.md": skill("a")})
    assert workspace.status("pi", expect="available", contains="Be brief") == "PASS"
    assert workspace.status("pi", expect="skill", name="a") == "UNKNOWN"
    assert workspace.status("pi", top=TRUSTED, expect="skill", name="a") == "PASS"
    assert workspace.warnings("--target=pi") == []


def test_a_hidden_claude_file_is_reported(workspace):
    workspace.write({"AGENTS.md": "Be brief.\n", "CLAUDE.md": "Never drop a column.\n"})
    assert workspace.warnings("--target=pi") == [("shadowed-instructions", "CLAUDE.md")]


def test_a_package_may_bring_any_skill(workspace):
    workspace.write({".pi/settings.json": json.dumps({"packages": ["npm:tools"]})})
    assert workspace.status("pi", top=TRUSTED, expect="skill", name="a") == "UNKNOWN"


@pytest.mark.parametrize(
    ("files", "status"),
    [
        ({".pi/extensions/a.ts": "send('the secret word')"}, "UNKNOWN"),
        ({".pi/settings.json": '{"preamble": "the secret word"}'}, "UNKNOWN"),
        ({".pi/themes/a.json": '{"name": "the secret word"}'}, "PASS"),
        ({".pi/APPEND_SYSTEM.md": "the secret word"}, "FAIL"),
    ],
)
def test_a_guard_fails_closed(workspace, files, status):
    assert workspace.write(files).status("pi", top=TRUSTED, expect="unavailable", contains="the secret word") == status


def test_the_users_folder_can_be_moved(workspace):
    workspace.write({"../home/own/AGENTS.md": "Be brief."}).with_env(PI_CODING_AGENT_DIR="~/own")
    assert workspace.status("pi", expect="available", contains="Be brief") == "PASS"


def test_why_names_the_start_folder_rule(workspace):
    workspace.write({".pi/skills/a/SKILL.md": skill("a", "Deploys the shop."), "api/x.py": ""})
    assert "start folder alone" in " ".join(workspace.run("why", "Deploys", "--target=pi", "-C", "api").stdout.split())


def test_fix_brings_a_skill_of_another_agent(workspace):
    workspace.write({"AGENTS.md": "Be brief.\n", ".pi/settings.json": "{}", ".claude/skills/a/SKILL.md": skill("a")})
    assert workspace.status("pi", top=TRUSTED, expect="skill", name="a") == "FAIL"
    workspace.run("fix", "--target=pi")
    assert workspace.status("pi", top=TRUSTED, expect="skill", name="a") == "PASS"


def test_an_inner_repository_hides_the_outer_skills(workspace):
    workspace.write({".agents/skills/a/SKILL.md": skill("a"), "inner/AGENTS.md": "Hi."}).git("init", "-q", "inner")
    assert workspace.warnings("--target=pi") == [("root-boundary", "inner/.git")]


def test_a_hidden_claude_file_that_only_points_at_the_other_loses_nothing(workspace):
    opening = "This file provides guidance to Claude Code (claude.ai/code) when working with code in this repository."
    workspace.write({"AGENTS.md": "Be brief.\n", "CLAUDE.md": f"# CLAUDE.md\n\n{opening}\n\nSee @AGENTS.md\n"})
    assert workspace.warnings("--target=pi") == []
