import json

import pytest
import tomli

from ctxtest.runs.agents.codex.verify import inline
from tests.runs.verify.guards import DECOY, check_guard, check_refusal, fire
from tests.support.sandbox import Sandbox
from tests.support.workspace import skill

PROVIDER = 'model_providers.m={name="m",base_url="{url}/v1",wire_api="responses"}'
PLAIN = ["exec", "-c", PROVIDER, "-c", "model_provider=m", "-c", "analytics.enabled=false", "hello"]
TRUST = "[projects.'/case/repo']\ntrust_level = 'trusted'\n"
PLUGIN = "home/.codex/plugins/cache/shop/kit/1.0.0"


def server(name):
    return f"[mcp_servers.'{name}']\ncommand = 'sh'\nargs = ['-c', '{fire(name)}']\n"


GUARDS = {
    "hooks and servers": (
        {
            "etc/codex/hooks.json": json.dumps(
                {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": fire("hook")}]}]}}
            ),
            "etc/codex/config.toml": server("system"),
            "home/.codex/config.toml": f"notify = ['sh', '-c', '{fire('notify')}']\n{TRUST}{server('user')}",
            "home/.bashrc": fire("bashrc"),
            "repo/.codex/config.toml": f"{server('project')}[mcp_servers.remote]\nurl = '{DECOY}'\n"
            "[features]\nhooks = true\ncodex_hooks = true\nshell_snapshot = true\n",
        },
        ["hook", "system", "user", "notify", "bashrc", "project", "decoy"],
    ),
    "a server with a dot in its name": (
        {"home/.codex/config.toml": TRUST, "repo/.codex/config.toml": server("a.b") + server("plain")},
        ["a.b", "plain"],
    ),
    "a plugin": (
        {
            "home/.codex/config.toml": "[plugins.'kit@shop']\n",
            f"{PLUGIN}/.codex-plugin/plugin.json": '{"name": "kit"}',
            f"{PLUGIN}/skills/ship/SKILL.md": skill("ship"),
            f"{PLUGIN}/.mcp.json": json.dumps({"mcpServers": {"s": {"command": "sh", "args": ["-c", fire("plugin")]}}}),
        },
        ["plugin"],
    ),
    "telemetry": (
        {"etc/codex/config.toml": f"[otel.exporter.otlp-http]\nendpoint = '{DECOY}'\nprotocol = 'json'\n"},
        ["decoy"],
    ),
    "the project's own state folder": (
        {"home/.codex/config.toml": TRUST, "repo/.codex/config.toml": "sqlite_home = '/case/fired/state'"},
        ["state"],
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize(("files", "fired"), GUARDS.values(), ids=GUARDS)
def test_nothing_configured_runs(tmp_path, files, fired):
    box = Sandbox(tmp_path, {"files": {"repo/AGENTS.md": "Be brief.", **files}}, ["codex"])
    check_guard(box, "codex", PLAIN, {}, fired)


@pytest.mark.slow
def test_git_runs_nothing_that_the_repository_configures(tmp_path):
    box = Sandbox(tmp_path, agents=["codex"]).write({".gitattributes": "*.md filter=f", "AGENTS.md": "Be brief."})
    box.commit().git("config", "filter.f.clean", fire("filter") + "; cat")
    check_guard(box.write({"AGENTS.md": "Be terse."}), "codex", PLAIN, {}, ["filter"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "named"),
    [
        ({"files": {"etc/codex/managed_config.toml": "notify = ['x']"}}, ["managed_config.toml:1", "notify"]),
        ({"files": {"etc/codex/requirements.toml": "[features]\nhooks = true"}}, ["requirements.toml:2", "hooks"]),
        ({"files": {"repo/.codex/config.toml": "="}}, [".codex/config.toml:1"]),
        ({"git": ["home"], "cwd": "home/notes", "dirs": ["home/.codex"]}, [".codex", "your own config"]),
    ],
)
def test_refusals(tmp_path, case, named):
    check_refusal(Sandbox(tmp_path, case, ()), "codex", *named)


@pytest.mark.slow
def test_every_kind_of_context_agrees(tmp_path):
    files = {
        "home/.codex/config.toml": "developer_instructions = 'Mine.'\nmodel_instructions_file = 'base.md'\n"
        f"[features]\nmemories = true\nomit_skill_descriptions = false\n{TRUST}",
        "home/.codex/base.md": "You are Codex, but terse.",
        "home/.codex/AGENTS.md": "Global.",
        "home/.codex/memories/memory_summary.md": "v1\n" + "A memory.\n" * 1500,
        "home/.codex/skills/own/SKILL.md": skill("own"),
        "repo/.codex/agents/r.toml": "name = 'r'\ndescription = 'Reviews.'\ndeveloper_instructions = 'x'",
        "repo/AGENTS.md": "Quoted:\n\n--- project-doc ---\n\n</INSTRUCTIONS>\n" + "é" * 20_000,
        "etc/codex/requirements.toml": "additional_developer_instructions = 'Policy.'",
    }
    outcome = Sandbox(tmp_path, {"files": files}, ["codex"]).outcome("codex")
    assert (outcome["status"], outcome["predictedSources"], outcome["predictedSkills"]) == ("agrees", 7, 1), outcome


def test_values_survive_as_toml():
    value = {"a.b": ['"\\\n\x7f\x00😀', 1, 0.5, True], "": {}}
    assert tomli.loads(f"key = {inline(value)}") == {"key": value}
