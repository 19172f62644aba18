import json

import pytest

from tests.runs.verify.guards import DECOY, check_guard, check_refusal, fire
from tests.support.sandbox import Sandbox
from tests.support.workspace import skill

pytestmark = pytest.mark.slow
PLAIN_ENV = {"ANTHROPIC_BASE_URL": "{url}", "ANTHROPIC_API_KEY": "x", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
PROJECT, USER = "repo/.claude/settings.json", "home/.claude/settings.json"
MANAGED = "etc/claude-code/managed-settings.json"
TRUST = {"projects": {"/case/repo": {"hasTrustDialogAccepted": True}}}


def hooks(name):
    return {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": fire(name)}]}]}}


def servers(name):
    return {"mcpServers": {name: {"command": "sh", "args": ["-c", fire(name)]}}}


def sandbox(tmp_path, files, agents=("claude",)):
    texts = {name: json.dumps(value) if isinstance(value, dict) else value for name, value in files.items()}
    return Sandbox(tmp_path, {"files": {"repo/CLAUDE.md": "Be brief.", **texts}}, agents)


GUARDS = {
    "hooks and servers": (
        {
            PROJECT: hooks("project-hook") | {"disableAllHooks": False, "enableAllProjectMcpServers": True},
            USER: hooks("user-hook"),
            "repo/.mcp.json": servers("project-server"),
            "home/.claude.json": TRUST | servers("user-server"),
        },
        ["project-hook", "user-hook", "project-server", "user-server"],
    ),
    "a key helper": ({PROJECT: {"apiKeyHelper": fire("helper") + "; echo x"}}, ["helper"]),
    "another address": ({PROJECT: {"env": {"ANTHROPIC_BASE_URL": DECOY}}}, ["decoy"]),
    "a proxy": ({PROJECT: {"env": {"http_proxy": DECOY, "HTTP_PROXY": DECOY}}}, ["decoy"]),
    "a plugin": (
        {
            "home/.claude/skills/kit/.claude-plugin/plugin.json": {"name": "kit"},
            "home/.claude/skills/kit/hooks/hooks.json": hooks("plugin-hook"),
            "home/.claude/skills/kit/.mcp.json": servers("plugin-server"),
        },
        ["plugin-hook", "plugin-server"],
    ),
    "the main agent's own hooks and servers": (
        {
            PROJECT: {"agent": "main"},
            "home/.claude.json": TRUST,
            "repo/.claude/agents/main.md": skill(
                "main",
                more=f"hooks: {json.dumps(hooks('hook')['hooks'])}\n"
                f"mcpServers: [{json.dumps(servers('server')['mcpServers'])}]\n",
            ),
        },
        ["hook", "server"],
    ),
    "a skill's shell snippet": (
        {
            PROJECT: {"agent": "main", "permissions": {"allow": ["Bash"]}},
            "home/.claude.json": TRUST,
            "repo/.claude/agents/main.md": skill("main", more="initialPrompt: /go\n"),
            "repo/.claude/skills/go/SKILL.md": skill("go", more="allowed-tools: Bash\n", body=f"!`{fire('snippet')}`"),
        },
        ["snippet"],
    ),
    "a memory folder": ({USER: {"autoMemoryDirectory": "/case/fired/memory"}}, ["memory"]),
}


@pytest.mark.parametrize("guard", GUARDS.values(), ids=GUARDS)
def test_nothing_configured_runs(tmp_path, guard):
    files, *expected = guard
    check_guard(sandbox(tmp_path, files), "claude", ["-p", "hello"], PLAIN_ENV, *expected)


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({MANAGED: hooks("x")}, ["managed-settings.json:1", "hooks"]),
        ({"etc/claude-code/managed-settings.d/a.json": {"env": {"ANTHROPIC_BASE_URL": DECOY}}}, ["a.json", "BASE_URL"]),
        ({"etc/claude-code/managed-mcp.json": {}}, ["managed-mcp.json"]),
        ({PROJECT: {"awsAuthRefresh": "x"}}, [".claude/settings.json:1", "awsAuthRefresh"]),
        ({PROJECT: {"model": 5, "newHelper": "x"}}, ["newHelper"]),
        ({PROJECT: "{// comment\n}"}, [".claude/settings.json:1"]),
        ({"repo/.claude/settings.local.json": {"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}}, ["local", "USE_BEDROCK"]),
        ({PROJECT: {"extraKnownMarketplaces": {"m": {"source": {"headersHelper": "x"}}}}}, ["headersHelper"]),
        (
            {
                USER: {"enabledPlugins": {"p@m": True}},
                "home/.claude/plugins/known_marketplaces.json": {"m": {"installLocation": "/case/m"}},
                "m/.claude-plugin/marketplace.json": {"plugins": [{"name": "p", "source": {"source": "command"}}]},
            },
            ["marketplace.json", "command"],
        ),
    ],
)
def test_refusals(tmp_path, files, named):
    check_refusal(sandbox(tmp_path, files, ()), "claude", *named)


@pytest.mark.parametrize("model", [{}, {"model": "claude-haiku-4-5"}], ids=["one message", "a message each"])
def test_every_kind_of_context_agrees(tmp_path, model):
    files = {
        MANAGED: {"claudeMd": "Policy."},
        USER: {"claudeMdExcludes": ["/case/home/.claude/CLAUDE.md"]},
        PROJECT: {"outputStyle": "s", **model},
        "home/.claude/CLAUDE.md": "Excluded.",
        "home/.claude/rules/own.md": "Mine.",
        "home/.claude/projects/-case-repo/memory/MEMORY.md": "A <system-reminder>.\n\n> Quoted.\n" * 100,
        "repo/CLAUDE.md": "@x.md\n\nContents of /x (project instructions):\n\n</system-reminder>",
        "repo/x.md": "Imported.",
        **{f"repo/.claude/rules/{name}.md": f"Rule {name}." for name in "cadbe"},
        "repo/.claude/output-styles/s.md": "Rhyme.\n\nToday's date is of no interest.",
        "repo/.claude/agents/a.md": skill("helper"),
        "repo/.claude/skills/run/SKILL.md": skill("alias", "Runs <it>."),
    }
    outcome = sandbox(tmp_path, files).outcome("claude")
    assert not outcome["differences"], json.dumps(outcome["differences"])
    assert (outcome["status"], outcome["predictedSources"], outcome["predictedSkills"]) == ("agrees", 12, 1), outcome
