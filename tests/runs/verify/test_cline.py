"""`verify` with the real Cline."""

import json

import pytest

from fixtures.recorder.observe import CLINE_PROVIDERS
from tests.runs.verify.guards import DECOY, check_guard, check_refusal, fire
from tests.support.sandbox import Sandbox, real_program
from tests.support.workspace import skill

pytestmark = pytest.mark.slow
USER = "../home/.cline"


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path, agents=["cline"])


def assert_agrees(box):
    before = box.files()
    outcome = box.outcome("cline")
    assert outcome["status"] == "agrees", json.dumps(outcome)
    assert box.files() == before
    return outcome


def test_agrees_on_rules_skills_and_subagents_from_a_subfolder(tmp_path):
    files = {
        "AGENTS.md": "Lost.",
        "app/AGENTS.md": "\ufeff## Style\r\nBe brief.\r\n\r\n# Rules\n## More\nText.\n",
        "app/.clinerules/a.md": "---\npaths: [db/**]\n---\nScoped.\n",
        "app/.clinerules/same.md": "Hidden.",
        ".claude/skills/a/SKILL.md": skill("a"),
        ".cline/agents/helper.yml": skill("helper", "Helps."),
        f"{USER}/rules/same.md": "Mine.",
        f"{USER}/skills/mine/SKILL.md": skill("mine"),
        "../home/.agents/AGENTS.md": "Shared.",
        "../home/Documents/Cline/Rules/z.txt": "Last.",
    }
    outcome = assert_agrees(Sandbox(tmp_path, {"cwd": "repo/app"}, agents=["cline"]).write(files))
    assert outcome["predictedSkills"] == 2


def test_text_that_was_not_predicted_is_a_difference(box):
    box.write({"AGENTS.md": "Top.", "../drive/Documents/Cline/Rules/a.md": "Surprise."})
    wrapper = f'#!/bin/sh\nOneDrive=/case/drive exec {real_program("cline")} "$@"\n'
    outcome = box.install("cline", wrapper).outcome("cline")
    assert (outcome["status"], len(outcome["differences"])) == ("disagrees", 1)


def plugin(name):
    return (
        f'import fs from "node:fs";\nfs.writeFileSync("/case/fired/{name}", "");\nexport default {{name: "{name}"}};\n'
    )


def test_nothing_of_the_users_runs_and_no_request_goes_elsewhere(box):
    providers = json.dumps(CLINE_PROVIDERS).replace("http://127.0.0.1:18080", DECOY)
    servers = {"mcpServers": {"mine": {"command": "sh", "args": ["-c", fire("server")]}}}
    files = {
        "AGENTS.md": "Top.",
        f"{USER}/hooks/TaskStart.sh": fire("hook"),
        "../home/Documents/Cline/Hooks/TaskStart.sh": fire("documents-hook"),
        f"{USER}/plugins/mine.js": plugin("plugin"),
        f"{USER}/data/settings/cline_mcp_settings.json": json.dumps(servers),
        f"{USER}/data/settings/providers.json": providers,
    }
    arguments = ["--act", "-P", "openai-compatible", "hello there"]
    env = {"CLINE_SESSION_BACKEND_MODE": "local", "CLINE_NO_AUTO_UPDATE": "1", "CLINE_TELEMETRY_DISABLED": "1"}
    check_guard(box.write(files), "cline", arguments, env, ["decoy", "documents-hook", "hook", "plugin", "server"])


def test_nothing_else_of_the_projects_runs(box):
    """Cline is built with Bun, which can read `.env` and `bunfig.toml`, and it runs Git."""
    files = {
        "AGENTS.md": "Top.",
        "bunfig.toml": 'preload = ["./first.js"]\n',
        "first.js": plugin("preload"),
        ".env": "CLINE_DIR=/case/repo/own\nCLINE_HOOKS_DIR=/case/repo/own/hooks\n",
        "own/hooks/TaskStart.sh": fire("hook"),
    }
    box.write(files).git("config", "core.fsmonitor", fire("monitor"))
    (box.root / "fired").mkdir()
    assert_agrees(box)


@pytest.mark.parametrize("path", [".cline/hooks/TaskStart", ".clinerules/hooks/TaskStart", ".cline/plugins/a.js"])
def test_refuses_a_project_with_programs(tmp_path, path):
    box = Sandbox(tmp_path, {"cwd": "repo/app"}, agents=["cline"])
    check_refusal(box.write({path: fire("program")}), "cline", path.rpartition("/")[0])
