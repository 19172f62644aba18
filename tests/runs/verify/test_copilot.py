"""`verify` with the real Copilot CLI."""

import json

import pytest

from tests.runs.verify.guards import check_guard, check_refusal, fire
from tests.support.sandbox import Sandbox, real_program
from tests.support.workspace import skill

pytestmark = pytest.mark.slow
USER = "../home/.copilot"
TRUSTED = {f"{USER}/config.json": json.dumps({"trustedFolders": ["/case/repo"]})}
PLAIN_ENV = {
    "COPILOT_PROVIDER_BASE_URL": "{url}/v1",
    "COPILOT_MODEL": "mock",
    "COPILOT_OFFLINE": "true",
    "SSL_CERT_DIR": "/usr/share/ca-certificates/mozilla",
}


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path, agents=["copilot"])


def assert_agrees(box):
    before = box.files()
    outcome = box.outcome("copilot")
    assert outcome["status"] == "agrees", json.dumps(outcome)
    assert box.files() == before
    return outcome


def test_agrees_on_the_demo(box):
    assert assert_agrees(box.copy_demo())["predictedSources"] > 0


def test_agrees_on_modular_files_imports_and_skills(tmp_path):
    files = {
        ".github/copilot-instructions.md": "\ufeffSee @../docs/a.md, then go on.\r\n",
        "docs/a.md": "Imported <b> & @b.md\n",
        "docs/b.md": "Deep. @a.md again.\n",
        "AGENTS.md": "Shared.\n",
        "CLAUDE.md": "@AGENTS.md\n",
        ".github/instructions/all.instructions.md": "---\napplyTo: '**'\n---\nAlways.\n",
        ".github/instructions/ts.instructions.md": "---\napplyTo: '*.ts'\ndescription: A | B\n---\nScoped.\n",
        "app/.claude/rules/r.md": "---\npaths: ['app/**']\n---\nScoped too.\n",
        ".github/skills/a/SKILL.md": skill("a", "Uses <b> & more."),
        ".claude/commands/c.md": "Runs a thing.\n",
        ".github/agents/helper.agent.md": "---\ndescription: Helps.\n---\nBody.\n",
        ".github/copilot/settings.json": json.dumps({"skillDirectories": ["extra"]}),
        "extra/x/SKILL.md": skill("x"),
        f"{USER}/copilot-instructions.md": "Mine. @notes/own.md",
        f"{USER}/notes/own.md": "Own.",
        f"{USER}/instructions/py.instructions.md": "---\napplyTo: '*.py'\ndescription: Python.\n---\nMine too.\n",
        f"{USER}/skills/mine/SKILL.md": skill("mine"),
        f"{USER}/skills/off/SKILL.md": skill("off"),
        f"{USER}/settings.json": json.dumps({"disabledSkills": ["off"]}),
        "../home/.agents/skills/shared/SKILL.md": skill("shared"),
    }
    box = Sandbox(tmp_path, {"cwd": "repo/app"}, agents=["copilot"])
    assert assert_agrees(box.write(files | TRUSTED))["predictedSkills"] == 5


def test_agrees_on_a_list_of_skills_past_its_budget(box):
    box.write({f".github/skills/s{n:02}/SKILL.md": skill(f"s{n:02}", "a & b " * 90 + "c") for n in range(20)})
    assert assert_agrees(box)["predictedSkills"] == 20


def test_text_that_was_not_predicted_is_a_difference(box):
    box.write({"AGENTS.md": "Top.", "../extra/a.instructions.md": "Surprise."})
    wrapper = f'#!/bin/sh\nCOPILOT_CUSTOM_INSTRUCTIONS_DIRS=/case/extra exec {real_program("copilot")} "$@"\n'
    outcome = box.install("copilot", wrapper).outcome("copilot")
    assert (outcome["status"], len(outcome["differences"])) == ("disagrees", 1)


def hooks(name):
    return json.dumps({"version": 1, "hooks": {"sessionStart": [{"type": "command", "bash": fire(name)}]}})


def server(name):
    return json.dumps({"mcpServers": {name: {"command": "sh", "args": ["-c", fire(name)], "tools": ["*"]}}})


def test_no_hook_or_server_runs_even_in_a_trusted_project(box):
    files = {
        "AGENTS.md": "Top.",
        ".github/hooks/h.json": hooks("project-hook"),
        ".mcp.json": server("project-server"),
        f"{USER}/hooks/h.json": hooks("user-hook"),
        f"{USER}/mcp-config.json": server("user-server"),
    }
    expected = ["project-hook", "project-server", "user-hook", "user-server"]
    check_guard(box.write(files | TRUSTED), "copilot", ["-p", "hello"], PLAIN_ENV, expected)


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"../etc/github-copilot/managed-settings.json": "{}"}, "github-copilot"),
        ({f"{USER}/copilot-instructions.md": "@mcp-config.json", f"{USER}/mcp-config.json": "{}"}, "mcp-config.json"),
    ],
)
def test_refuses_what_could_bring_config_along(box, files, named):
    check_refusal(box.write(files), "copilot", named)
