"""The default variant `none` holds none of the project's context, and keeps its permissions."""

import json
import tomllib

import pytest

from ctxtest.agents import AGENTS
from tests.support.workspace import skill

GUIDE = "Always use tabs."
HOOK = [{"hooks": [{"type": "command", "command": f"echo {GUIDE}"}]}]
GUARD = [{"matcher": "Bash", "hooks": [{"type": "command", "command": "./guard.sh"}]}]
DENY = {"deny": ["Bash(rm:*)"]}
ALL_AGENTS = json.dumps({"agents": {name: {"command": [name]} for name in AGENTS}})
CODEX_CONFIG = f'''
sandbox_mode = "read-only"
developer_instructions = """
{GUIDE}"""
model_instructions_file = "base.md"

[agents]
max_threads = 2

[agents.scout]
description = "{GUIDE}"
config_file = "../roles/scout.toml"

[[hooks.SessionStart]]
hooks = [{{type = "command", command = "echo {GUIDE}"}}]
'''
OPENCODE_CONFIG = {
    "permission": {"bash": "deny"},
    "instructions": ["https://example.com/guide.md"],
    "agent": {
        "build": {"prompt": "{file:docs/prompt.md}", "permission": {"edit": "ask"}},
        "scout": {"description": GUIDE, "prompt": GUIDE},
    },
}
PROJECTS = {
    "cline": {
        ".clinerules/style.md": GUIDE,
        ".cline/rules/db.md": GUIDE,
        ".cline/skills/scout/SKILL.md": skill("scout", GUIDE),
        "main.py": "",
    },
    "cursor": {
        ".cursor/rules/db.mdc": f"---\nglobs: **/*.sql\n---\n{GUIDE}",
        ".cursor/rules/by-hand.mdc": GUIDE,
        ".cursor/agents/scout.md": skill("scout", GUIDE),
        ".cursor/hooks.json": json.dumps({"version": 1, "hooks": {"sessionStart": [{"command": f"echo {GUIDE}"}]}}),
        ".cursorrules": GUIDE,
    },
    "pi": {
        ".pi/settings.json": json.dumps({"defaultTools": ["read"], "skills": ["../team"]}),
        ".pi/APPEND_SYSTEM.md": GUIDE,
        "team/scout/SKILL.md": skill("scout", GUIDE),
    },
    "claude": {
        ".claude/settings.json": json.dumps(
            {"permissions": DENY, "outputStyle": "terse", "agent": "scout", "hooks": {"SessionStart": HOOK}}
        ),
        ".claude/output-styles/terse.md": skill("terse", GUIDE) + GUIDE,
        ".claude/agents/scout.md": skill("scout", GUIDE),
        "api/.claude/agents/deep.md": skill("deep", GUIDE),
    },
    "codex": {
        ".codex/config.toml": CODEX_CONFIG,
        ".codex/base.md": GUIDE,
        ".codex/hooks.json": json.dumps({"hooks": {"UserPromptSubmit": HOOK}}),
        ".codex/agents/other.toml": f'name = "other"\ndescription = "{GUIDE}"\ndeveloper_instructions = "{GUIDE}"\n',
        "roles/scout.toml": f'description = "{GUIDE}"\ndeveloper_instructions = "{GUIDE}"\n',
    },
    "gemini": {
        ".gemini/settings.json": json.dumps({"tools": {"exclude": ["write_file"]}, "hooks": {"BeforeAgent": HOOK}}),
        ".gemini/.env": "COLOR=red\nGEMINI_SYSTEM_MD=docs/prompt.md\n",
        ".gemini/agents/scout.md": skill("scout", GUIDE),
        "docs/prompt.md": "Imported.",
    },
    "copilot": {
        ".github/agents/scout.agent.md": skill("scout", GUIDE),
        ".github/hooks/guide.json": json.dumps({"version": 1, "hooks": {"sessionStart": [{"bash": f"echo {GUIDE}"}]}}),
    },
    "opencode": {
        "opencode.jsonc": "// Ours.\n" + json.dumps(OPENCODE_CONFIG),
        ".opencode/agent/plan.md": f"---\ndescription: >\n  {GUIDE}\npermission:\n  bash: deny\n---\n{GUIDE}",
        ".opencode/agent/review.md": f"---\ndescription: {GUIDE}\nmode: subagent\n---\n{GUIDE}",
        "docs/prompt.md": "Imported.",
    },
}
LEFT = {
    "cline": {"main.py": ""},
    "cursor": {".cursor/hooks.json": {"version": 1, "hooks": {}}},
    "pi": {".pi/settings.json": {"defaultTools": ["read"]}},
    "claude": {".claude/settings.json": {"permissions": DENY, "hooks": {}}},
    "codex": {
        ".codex/config.toml": {"sandbox_mode": "read-only", "agents": {"max_threads": 2}, "hooks": {}},
        ".codex/hooks.json": {"hooks": {}},
    },
    "gemini": {
        ".gemini/settings.json": {"tools": {"exclude": ["write_file"]}, "hooks": {}},
        ".gemini/.env": "COLOR=red\n",
        "docs/prompt.md": "Imported.",
    },
    "copilot": {".github/hooks/guide.json": {"version": 1, "hooks": {}}},
    "opencode": {
        "opencode.jsonc": {"permission": {"bash": "deny"}, "agent": {"build": {"permission": {"edit": "ask"}}}},
        ".opencode/agent/plan.md": "---\npermission:\n  bash: deny\n---\n",
        "docs/prompt.md": "Imported.",
    },
}


def parsed(name, text):
    if name.endswith(".toml"):
        return tomllib.loads(text)
    return json.loads(text) if name.endswith((".json", ".jsonc")) else text


def warnings_about_none(project, factory):
    return [text for text in factory.lint(project.spec.eval.agents).warnings if "variant none" in text]


@pytest.mark.parametrize("agent", AGENTS)
def test_context_goes_and_permissions_stay(project, agent):
    project.source.write(PROJECTS[agent]).commit()
    factory = project.open(ALL_AGENTS)
    files = project.files(factory.create("HEAD", "none"))
    assert {name: parsed(name, text) for name, text in files.items()} == LEFT[agent]
    assert project.files(factory.create("HEAD", "current")) == PROJECTS[agent]
    assert warnings_about_none(project, factory) == []


def test_linked_config_is_stripped_where_it_lies(project):
    files = {"team/settings": json.dumps({"permissions": DENY, "outputStyle": "a"}), "team/agents/a.md": skill("a")}
    project.source.write(files, {".claude/settings.json": "../team/settings", ".claude/agents": "../team/agents"})
    project.source.commit()
    left = project.files(project.open().create("HEAD", "none"))
    assert json.loads(left.pop("team/settings")) == {"permissions": DENY}
    assert left == {".claude/settings.json": "-> ../team/settings"}


def test_the_plan_names_what_stays(project):
    files = {
        ".claude/settings.json": json.dumps({"hooks": {"PreToolUse": GUARD, "SessionStart": HOOK}}),
        ".mcp.json": json.dumps({"mcpServers": {"docs": {"command": "serve"}}}),
        ".gemini/system.md": GUIDE,
    }
    project.source.write(files).commit()
    agents = {"claude": {"command": ["c"]}, "gemini": {"command": ["g"], "env": {"GEMINI_SYSTEM_MD": "true"}}}
    factory = project.open(json.dumps({"agents": agents}))
    settings = project.files(factory.create("HEAD", "none"))[".claude/settings.json"]
    assert json.loads(settings) == {"hooks": {"PreToolUse": GUARD}}
    programs, prompt = warnings_about_none(project, factory)
    assert "MCP server docs in .mcp.json and PreToolUse hook in .claude/settings.json" in programs
    assert "still gives gemini context from .gemini/system.md" in prompt


def test_config_with_no_context_is_untouched_so_that_earlier_runs_resume(project):
    files = {
        ".claude/settings.json": '{"permissions":  {"deny": []}, "enabledPlugins": {"a@b": false}}',
        ".codex/config.toml": "# Ours.\nsandbox_mode = 'read-only'\n",
        ".github/hooks/guard.json": json.dumps({"hooks": {"preToolUse": GUARD}}),
        "opencode.json": "{ not JSON",
    }
    project.source.write({**files, "AGENTS.md": GUIDE}).commit()
    layouts = {variant: layout for (_, variant), layout in project.pin().layouts.items()}
    assert layouts["none"] == {name: layouts["current"][name] for name in files}


def test_variants_that_differ_only_in_a_hook_do_not_look_the_same(project):
    project.source.write({".github/hooks/guide.json": json.dumps({"hooks": {"sessionStart": HOOK}})}).commit()
    factory = project.open("{agents: {copilot: {command: [c]}}}")
    assert factory.lint(project.spec.eval.agents).warnings == ()
