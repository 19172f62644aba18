"""Puts the causes from public bug reports to each agent that has them. Each cause is one finding."""

import json

import pytest

from ctxtest.agents import AGENTS
from tests.agents.test_common_faults import LAYOUTS, faults
from tests.support.workspace import skill

OTHERS = ("codex", "gemini", "opencode", "copilot")
each_agent = pytest.mark.parametrize("agent", OTHERS)
HELPER = "---\nname: helper\ndescription: Helps.\n---\nHelp.\n"


def flattened(fields):
    return f"{'_' * 70}\n\n## {fields}\n\nText.\n"


def own_faults(workspace, agent):
    """Returns the faults except the lack of context that follows from them."""
    return [fault for fault in faults(workspace, agent) if fault[0] != "unread-context"]


def only_message(workspace, agent, code):
    own_faults(workspace, agent)
    (finding,) = workspace.findings(f"--target={agent}", code=code)
    return finding["message"]


@each_agent
def test_eight_flat_skills_are_one_finding(workspace, agent):
    workspace.write({f".agents/skills/s{number}.md": skill(f"s{number}") for number in range(8)})
    workspace.write({".agents/skills/notes.md": "Notes.\n", ".agents/skills/README.md": skill("readme")})
    assert own_faults(workspace, agent) == [("skipped-skill", "warning", ".agents/skills")]
    assert len(workspace.findings(f"--target={agent}", code="skipped-skill")[0]["details"]) == 8


@each_agent
@pytest.mark.parametrize("name", ["SKILLS.md", "x.md", "SKILL.md.txt"])
def test_a_skill_file_with_a_near_name(workspace, agent, name):
    workspace.write({f".agents/skills/x/{name}": skill("x")})
    assert own_faults(workspace, agent) == [("skipped-skill", "warning", f".agents/skills/x/{name}")]


@each_agent
def test_a_flattened_skill_that_a_link_reaches_too(workspace, agent):
    second = AGENTS[agent].skill_folders[-1]
    workspace.write(
        {".agents/skills/x/SKILL.md": flattened("name: x description: X.")},
        links={f"{second}/x": "../../.agents/skills/x"},
    )
    assert "flattened" in only_message(workspace, agent, "skipped-skill")


@pytest.mark.parametrize(
    ("agent", "path", "fields", "code"),
    [
        ("gemini", ".gemini/agents/a.md", "name: a description: A.", "skipped-skill"),
        ("opencode", ".opencode/agents/a.md", "description: A. mode: subagent", "skipped-skill"),
        ("copilot", ".github/agents/a.md", "name: a description: A.", "skipped-skill"),
        ("copilot", ".github/instructions/a.instructions.md", 'applyTo: "db/**"', "rule-always-loads"),
    ],
)
def test_a_flattened_subagent_or_rule(workspace, agent, path, fields, code):
    workspace.write({path: flattened(fields)})
    assert "flattened" in only_message(workspace, agent, code)


@pytest.mark.parametrize(
    ("agent", "text", "key"),
    [
        ("codex", "projectDocMaxBytes = 9", "projectDocMaxBytes"),
        ("codex", "[skills]\nincludeInstructions = false", "skills.includeInstructions"),
        ("gemini", json.dumps({"includeDirectories": ["a"]}), "includeDirectories"),
        ("opencode", json.dumps({"skills": {"path": ["a"]}}), "skills.path"),
        ("copilot", json.dumps({"DisabledSkills": ["a"]}), "DisabledSkills"),
    ],
)
def test_a_near_miss_of_a_context_key(workspace, agent, text, key):
    workspace.write({LAYOUTS[agent].config: text})
    assert f"ignores {key}:" in only_message(workspace, agent, "ignored-setting")


@pytest.mark.parametrize(
    ("agent", "path"),
    [
        ("codex", ".codex/agents/helper.md"),
        ("codex", ".codex/rules/style.md"),
        ("codex", ".codex/instructions.md"),
        ("gemini", ".gemini/agent/helper.md"),
        ("gemini", ".gemini/agents/team/helper.md"),
        ("gemini", ".gemini/rules/style.md"),
        ("opencode", ".opencode/rules/style.md"),
        ("copilot", ".github/helper.agent.md"),
        ("copilot", ".github/instructions/style.instruction.md"),
        ("copilot", ".github/instructions/style.instructions.txt"),
        ("copilot", ".github/instruction/style.instructions.md"),
    ],
)
def test_a_file_that_is_nearly_in_its_place(workspace, agent, path):
    workspace.write({path: HELPER})
    assert own_faults(workspace, agent) == [("misplaced-file", "warning", path)]


@pytest.mark.parametrize(
    ("agent", "path", "text"),
    [
        ("codex", "AGENTS.md", "Read .codex/rules/style.md first.\n"),
        ("gemini", "GEMINI.md", "@./.gemini/rules/style.md\n"),
        ("opencode", "opencode.json", '{"instructions": [".opencode/rules/*.md"]}'),
    ],
)
def test_rules_that_something_leads_to_are_not_misplaced(workspace, agent, path, text):
    workspace.write({path: text, f".{agent}/rules/style.md": "Be brief.\n"})
    assert own_faults(workspace, agent) == []


@pytest.mark.parametrize(("agent", "severity"), [("codex", "warning"), ("gemini", "info"), ("opencode", "info")])
def test_a_skill_for_people_only_that_is_listed(workspace, agent, severity):
    workspace.write({".agents/skills/x/SKILL.md": skill("x", more="disable-model-invocation: true\n")})
    assert own_faults(workspace, agent) == [("ignored-setting", severity, ".agents/skills/x/SKILL.md")]


@each_agent
@pytest.mark.parametrize("is_ignored", [True, False])
def test_a_worktree_lacks_what_git_ignores(workspace, agent, is_ignored):
    main = AGENTS[agent].instruction_file
    workspace.write({".gitignore": f"/{main}\n" if is_ignored else "/other\n"})
    workspace.git("add", ".gitignore")
    workspace.git("-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-qm", "Start")
    workspace.git("worktree", "add", "-q", "w")
    # Git wrote paths of the real disk, and the product sees the case under another.
    workspace.write({"w/.git": "gitdir: ../.git/worktrees/w\n", ".git/worktrees/w/gitdir": "../../../w/.git\n"})
    workspace.write({main: "Be brief.\n"})
    found = workspace.findings("w", f"--target={agent}", code="root-boundary")
    assert [main in finding["message"] for finding in found] == ([True] if is_ignored else [])


def test_gemini_has_no_root_skills_in_a_subfolder(workspace):
    workspace.write({".gemini/skills/x/SKILL.md": skill("x"), "api/GEMINI.md": "Be brief.\n"})
    assert own_faults(workspace, "gemini") == [("root-boundary", "info", ".gemini/skills")]


def test_gemini_subagents_that_wait_for_consent_are_one_finding(workspace):
    workspace.write({f".gemini/agents/{name}.md": HELPER.replace("helper", name) for name in "ab"})
    assert own_faults(workspace, "gemini") == [("needs-trust", "info", ".gemini/agents")]


def test_copilots_overflowing_list_is_one_finding_for_all_start_folders(workspace):
    long = "---\nname: {}\ndescription: " + "Works. " * 140 + "\n---\nSteps.\n"
    workspace.write({f".github/skills/s{number}/SKILL.md": long.format(f"s{number}") for number in range(16)})
    workspace.write({"api/.github/skills/a/SKILL.md": long.format("a")})
    assert own_faults(workspace, "copilot") == [("skill-list-limit", "warning", ".github/skills")]
