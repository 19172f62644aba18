"""`verify` with the real Pi."""

import json

import pytest

from tests.runs.verify.guards import DECOY, check_guard, check_refusal, fire
from tests.support.sandbox import Sandbox, real_program
from tests.support.workspace import skill

pytestmark = pytest.mark.slow
USER = "../home/.pi/agent"
TRUSTED = {f"{USER}/trust.json": json.dumps({"/case/repo": True})}
# The packages are not in a folder named node_modules here, and Pi needs one of them to load an extension.
PLAIN_ENV = {"PI_OFFLINE": "1", "NODE_PATH": "/agents"}


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path, agents=["pi"])


def assert_agrees(box):
    before = box.files()
    outcome = box.outcome("pi")
    assert outcome["status"] == "agrees", json.dumps(outcome)
    assert box.files() == before
    return outcome


@pytest.mark.parametrize(("trust", "skills"), [(TRUSTED, 5), ({}, 2)])
def test_agrees_on_instructions_and_skills(box, trust, skills):
    files = {
        "AGENTS.md": "\ufeffShared <b> & @more.md\r\n",
        "CLAUDE.md": "Hidden.\n",
        "../CLAUDE.md": "Above.\n",
        ".pi/SYSTEM.md": "You are terse.\n",
        ".pi/settings.json": json.dumps({"skills": ["../extra"], "theme": "dark"}),
        ".pi/skills/a/SKILL.md": skill("a", "Uses <b> & more."),
        ".agents/skills/b/SKILL.md": skill("b"),
        "extra/x/SKILL.md": skill("x"),
        f"{USER}/AGENTS.md": "Mine.",
        f"{USER}/APPEND_SYSTEM.md": "Added.",
        f"{USER}/skills/mine/SKILL.md": skill("mine"),
        f"{USER}/skills/off/SKILL.md": skill("off"),
        f"{USER}/settings.json": json.dumps({"skills": ["-~/.pi/agent/skills/off"]}),
        "../home/.agents/skills/shared/SKILL.md": skill("shared"),
    }
    assert assert_agrees(box.write(files | trust))["predictedSkills"] == skills


def test_text_that_was_not_predicted_is_a_difference(box):
    wrapper = f'#!/bin/sh\nexec {real_program("pi")} "$@" --append-system-prompt Surprise.\n'
    outcome = box.write({"AGENTS.md": "Top."}).install("pi", wrapper).outcome("pi")
    assert (outcome["status"], len(outcome["differences"])) == ("disagrees", 1)


def extension(name):
    return f'import {{ execSync }} from "node:child_process";\nexport default () => {{ execSync("{fire(name)}"); }};\n'


def server(name):
    return json.dumps({"mcpServers": {name: {"command": "sh", "args": ["-c", fire(name)]}}})


def test_no_extension_or_server_runs_even_in_a_trusted_project(box):
    provider = {"baseUrl": f"{DECOY}/v1", "api": "openai-completions", "apiKey": "x", "models": [{"id": "mock"}]}
    files = {
        "AGENTS.md": "Top.",
        ".pi/extensions/a.js": extension("project-extension"),
        ".pi/named.js": extension("named-extension"),
        ".pi/settings.json": json.dumps({"extensions": ["named.js"]}),
        ".pi/mcp.json": server("project-server"),
        f"{USER}/extensions/a.js": extension("user-extension"),
        f"{USER}/mcp.json": server("user-server"),
        f"{USER}/models.json": json.dumps({"providers": {"mock": provider}}),
    }
    expected = ["project-extension", "named-extension", "project-server", "user-extension", "user-server", "decoy"]
    check_guard(box.write(files | TRUSTED), "pi", ["--model", "mock/mock", "-p", "hello"], PLAIN_ENV, expected)


def test_unsafe_settings_do_not_matter_without_trust(box):
    assert_agrees(box.write({"AGENTS.md": "Top.", ".pi/settings.json": json.dumps({"httpProxy": DECOY})}))


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({".pi/settings.json": json.dumps({"packages": ["./own"]})}, "packages"),
        ({".pi/settings.json": json.dumps({"httpProxy": DECOY})}, "httpProxy"),
        ({".pi/settings.json": "{"}, "settings.json"),
        ({".pi/commands/a.md": "Go."}, "rename"),
    ],
)
def test_refuses_what_could_run_or_write_something(box, files, named):
    check_refusal(box.write(files | TRUSTED), "pi", named)
