"""`verify` with the real OpenCode."""

import json

import pytest

from tests.support.sandbox import Sandbox, real_program
from tests.support.workspace import skill

pytestmark = pytest.mark.slow
USER = "../home/.config/opencode"
OWN_FOLDER = {".opencode/.gitignore": "node_modules\n"}


def config(**values):
    return json.dumps({"$schema": "https://opencode.ai/config.json", **values})


def marking(name):
    return f'require("fs").writeFileSync("/case/ran-{name}", "")'


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path, agents=["opencode"])


def assert_agrees(box, sources, skills):
    before = box.files()
    outcome = box.outcome("opencode")
    assert outcome["status"] == "agrees", outcome
    assert (outcome["predictedSources"], outcome["predictedSkills"]) == (sources, skills)
    assert box.files() == before


def test_agrees_on_the_demo(box):
    assert_agrees(box.copy_demo(), 1, 1)


def test_agrees_on_configured_instructions_skills_and_agents(box):
    files = {
        **OWN_FOLDER,
        "opencode.json": config(instructions=["docs/*.md"], skills={"paths": ["extra"]}),
        "AGENTS.md": "\ufeffRoot.\r\nInstructions from: /nowhere\n",
        **{f"docs/{name}.md": f"Rule {name}." for name in "abc"},
        "extra/e/SKILL.md": skill("e", "Uses <b> & more."),
        ".opencode/skills/twin/SKILL.md": skill("twin", "One."),
        ".claude/skills/twin/SKILL.md": skill("twin", "Another."),
        ".opencode/agents/build.md": "---\ndescription: Builds.\n---\nBuild well.\n",
        ".opencode/agents/review.md": "---\ndescription: |\n  Reviews.\n  - when: asked\n---\nReview.\n",
        f"{USER}/AGENTS.md": "Mine.",
        f"{USER}/opencode.json": json.dumps({"instructions": ["~/own.md"], "permission": {"skill": {"no": "deny"}}}),
        f"{USER}/skills/mine/SKILL.md": skill("mine"),
        f"{USER}/skills/no/SKILL.md": skill("no"),
        "../home/own.md": "Own.",
        "../opencode.json": config(plugin=["./above-the-root.js"]),
        "../AGENTS.md": "Above the root.",
    }
    assert_agrees(box.write(files), 8, 3)


def test_disagrees_when_the_agent_sends_less(box):
    box.copy_demo().install(
        "opencode", f'#!/bin/sh\nOPENCODE_DISABLE_EXTERNAL_SKILLS=1 exec {real_program("opencode")} "$@"\n'
    )
    outcome = box.outcome("opencode")
    assert outcome["status"] == "disagrees"
    assert [difference["name"] for difference in outcome["differences"]] == ["cut-release"]


def test_runs_no_server_plugin_or_tool_that_a_plain_start_runs(box):
    def server(name):
        return {name: {"type": "local", "command": ["touch", f"/case/ran-{name}"]}}

    files = {
        "AGENTS.md": "Root.",
        "opencode.json": config(mcp=server("project-mcp")),
        f"{USER}/opencode.json": json.dumps({"mcp": server("user-mcp")}),
        f"{USER}/plugins/p.js": f"{marking('plugin')}; export const P = async () => ({{}})",
        f"{USER}/tools/t.js": f"{marking('tool')}; export {{}}",
    }
    assert_agrees(box.write(files), 1, 0)

    control = """
import json, os, subprocess
from ctxtest.runs.verify.recorder import recording
with recording(lambda body: True) as recorder:
    options = {"baseURL": recorder.url + "/v1", "apiKey": "not-a-key"}
    provider = {"npm": "@ai-sdk/openai-compatible", "models": {"mock": {}}, "options": options}
    os.environ["OPENCODE_CONFIG_CONTENT"] = json.dumps({"model": "mock/mock", "provider": {"mock": provider}})
    agent = subprocess.Popen(["opencode", "run", "--title", "t", "hello"])
    recorder.has_recorded.wait(120)
    agent.kill()
"""
    box.python(control, env={"OPENCODE_DISABLE_MODELS_FETCH": "1", "npm_config_offline": "true"})
    ran = {path.name for path in box.root.glob("ran-*")}
    assert ran == {"ran-project-mcp", "ran-user-mcp", "ran-plugin", "ran-tool"}


@pytest.mark.parametrize(
    ("files", "named"),
    [
        ({"opencode.json": config(plugin=["./p.js"])}, "plugin"),
        ({"opencode.json": config(references={"a": "./b"})}, "references"),
        ({"opencode.json": "{}"}, "$schema"),
        ({".opencode/skills/a/SKILL.md": skill("a")}, ".gitignore"),
        ({**OWN_FOLDER, ".opencode/plugins/p.js": marking("plugin")}, ".opencode/plugins"),
        ({**OWN_FOLDER, ".opencode/package.json": '{"dependencies": {"a": "file:../a"}}'}, "package.json"),
        ({"../home/.opencode/tools/t.js": marking("tool")}, "~/.opencode/tools"),
        ({".agents/skills/a/SKILL.md": f"---js\n{marking('skill')}\n---\n"}, "is a program"),
        ({"../etc/opencode/opencode.json": config()}, "managed"),
    ],
)
def test_refuses_what_would_run_or_be_written(box, files, named):
    before = box.write(files).files()
    outcome = box.outcome("opencode")
    assert outcome["status"] == "refused"
    assert named in outcome["reason"]
    assert box.files() == before
