"""Results that a caveat in the manual once excused. The real agents showed each of them to be wrong."""

import json

import pytest

from tests.support.sandbox import Sandbox
from tests.support.workspace import Workspace, skill

CLAUDE_SETTINGS = ".claude/settings.json"
EXCLUDING = {"claudeMdExcludes": ["**/CLAUDE.md"]}
RIGHT_VALUES = {
    "apiKeyHelper": "",
    "disableSkillShellExecution": True,
    "fileSuggestion": {"type": "command", "command": "true"},
}
BLOCKING = json.dumps({"security": {"blockGitExtensions": True}})


def workspace(tmp_path, files, kind=Workspace, **options):
    texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in files.items()}
    return kind(tmp_path, **options).write(texts)


def guard(space, agent):
    return space.status(agent, expect="unavailable", contains="Secret")


@pytest.mark.parametrize(
    ("more", "status"),
    [
        (RIGHT_VALUES | {"verbose": True, "availableModels": [], "aNewKey": 5}, "PASS"),
        ({"apiKeyHelper": 5}, "FAIL"),
        ({"verbose": "true"}, "FAIL"),
        ({"availableModels": "opus"}, "FAIL"),
        ({"worktree": "x"}, "FAIL"),
    ],
)
def test_a_wrong_value_under_another_key_voids_an_exclusion(tmp_path, more, status):
    assert guard(workspace(tmp_path, {"CLAUDE.md": "Secret", CLAUDE_SETTINGS: EXCLUDING | more}), "claude") == status


@pytest.mark.slow
@pytest.mark.parametrize(("more", "sources"), [(RIGHT_VALUES, 0), ({"apiKeyHelper": 5}, 1)])
def test_claude_code_voids_the_same_files(tmp_path, more, sources):
    box = workspace(tmp_path, {"CLAUDE.md": "Secret", CLAUDE_SETTINGS: EXCLUDING | more}, Sandbox, agents=["claude"])
    outcome = box.outcome("claude")
    assert (outcome["status"], outcome["predictedSources"]) == ("agrees", sources)


@pytest.mark.parametrize(("used", "status"), [({"a": 5, "b": 2}, "UNKNOWN"), ({"a": 5}, "PASS"), ({"b": 2}, "FAIL")])
def test_used_skills_that_compete_for_the_listing(tmp_path, used, status):
    files = {
        CLAUDE_SETTINGS: {"env": {"SLASH_COMMAND_TOOL_CHAR_BUDGET": "7500"}},
        ".claude/skills/a/SKILL.md": skill("a", "w" * 1000),
        ".claude/skills/b/SKILL.md": skill("b", "w" * 1000 + " Secret"),
        "../home/.claude.json": {"skillUsage": {name: {"usageCount": count} for name, count in used.items()}},
    }
    assert guard(workspace(tmp_path, files), "claude") == status


@pytest.mark.parametrize(
    ("dependency", "status"),
    [({"name": "q", "version": "^2.0.0"}, "UNKNOWN"), ({"name": "q"}, "PASS"), ("q@^2.0.0", "PASS")],
)
def test_a_plugin_that_needs_a_version_of_another(tmp_path, dependency, status):
    market = {"source": {"source": "directory", "path": "/case/m"}, "installLocation": "/case/m"}
    entries = [{"name": name, "source": f"./{name}"} for name in "pq"]
    files = {
        "../home/.claude/settings.json": {"enabledPlugins": {"p@m": True, "q@m": True}},
        "../home/.claude/plugins/known_marketplaces.json": {"m": market},
        "../m/.claude-plugin/marketplace.json": {"name": "m", "owner": {"name": "o"}, "plugins": entries},
        "../m/p/.claude-plugin/plugin.json": {"name": "p", "dependencies": [dependency]},
        "../m/q/.claude-plugin/plugin.json": {"name": "q", "version": "1.0.0"},
        "../m/p/skills/ship/SKILL.md": skill("ship"),
    }
    assert workspace(tmp_path, files).status("claude", expect="available", name="p:ship") == status


def extension_files(origin, settings):
    folder = "../home/.gemini/extensions/e"
    return {
        "../home/.gemini/settings.json": settings,
        f"{folder}/gemini-extension.json": {"name": "e", "version": "1"},
        f"{folder}/.gemini-extension-install.json": {"type": origin, "source": "file:///case/e.git"},
        f"{folder}/GEMINI.md": "Extended.",
    }


EXTENSIONS = [("git", BLOCKING, False), ("local", BLOCKING, True), ("git", "{}", True)]


@pytest.mark.parametrize(("origin", "settings", "loads"), EXTENSIONS)
def test_a_blocked_extension_is_not_sent(tmp_path, origin, settings, loads):
    space = workspace(tmp_path, extension_files(origin, settings))
    assert space.status("gemini", expect="available", contains="Extended.") == ("PASS" if loads else "FAIL")


@pytest.mark.slow
@pytest.mark.parametrize(("origin", "settings", "loads"), EXTENSIONS)
def test_gemini_cli_blocks_the_same_extensions(tmp_path, origin, settings, loads):
    outcome = workspace(tmp_path, extension_files(origin, settings), Sandbox, agents=["gemini"]).outcome("gemini")
    assert (outcome["status"], outcome["predictedSources"]) == ("agrees", int(loads))


@pytest.mark.parametrize(("path", "status"), [("/case/own.json", "UNKNOWN"), ("/etc/gemini-cli/settings.json", "PASS")])
def test_system_settings_that_root_may_not_own(tmp_path, path, status):
    files = {
        "../" + path.removeprefix("/case").lstrip("/"): {"skills": {"disabled": ["a"]}},
        ".gemini/skills/a/SKILL.md": skill("a", "Secret"),
    }
    assert guard(workspace(tmp_path, files).with_env(GEMINI_CLI_SYSTEM_SETTINGS_PATH=path), "gemini") == status


REFERENCES = {"references": {"docs": {"path": "./docs", "description": "Secret", "hidden": True}, "plain": "./docs"}}


def test_the_description_of_a_reference_is_sent(tmp_path):
    assert guard(workspace(tmp_path, {"opencode.json": REFERENCES}), "opencode") == "FAIL"


def test_a_stronger_reference_replaces_a_weaker_one_whole(tmp_path):
    files = {
        "../home/.config/opencode/opencode.json": REFERENCES,
        "opencode.json": {"references": {"docs": {"path": "."}}},
    }
    assert guard(workspace(tmp_path, files), "opencode") == "PASS"


@pytest.mark.slow
def test_verify_lists_the_users_references_as_not_compared(tmp_path):
    path = ".config/opencode/opencode.json"
    outcome = workspace(tmp_path, {f"../home/{path}": REFERENCES}, Sandbox, agents=["opencode"]).outcome("opencode")
    assert (outcome["status"], [each["path"] for each in outcome["notCompared"]]) == ("agrees", [f"~/{path}"]), outcome
