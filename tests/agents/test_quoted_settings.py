"""Guards on the settings and scripts that Claude Code and Codex quote. The recordings are in `*-channels.yml`."""

import pytest

from tests.support.sandbox import Sandbox
from tests.support.workspace import Workspace

RULES = "repo/.codex/rules/a.rules"
CONFIG = "repo/.codex/config.toml"
WORKFLOW = "repo/.claude/workflows/a.js"
TEXT = {"contains": "secret plan"}


@pytest.mark.parametrize(
    ("agent", "path", "content", "guard", "status"),
    [
        ("codex", RULES, 'prefix_rule(["ls"])', {"source": ".codex/rules/**"}, "FAIL"),
        ("codex", RULES, 'prefix_rule(["secret plan"], "forbidden")', TEXT, "PASS"),
        ("codex", RULES, 'word = "secret plan"\nprefix_rule([word])', TEXT, "UNKNOWN"),
        ("codex", CONFIG, '[features.multi_agent_v2]\nusage_hint_text = "secret plan"', TEXT, "UNKNOWN"),
        ("codex", CONFIG, '[sandbox_workspace_write]\nwritable_roots = ["/secret plan"]', TEXT, "UNKNOWN"),
        ("claude", WORKFLOW, r"export const meta = {name: 'a', description: 'secret\u0020plan'}", TEXT, "FAIL"),
        ("claude", WORKFLOW, "export const meta = {name: 'a', description: 'secret ' + 'plan'}", TEXT, "UNKNOWN"),
    ],
)
def test_the_verdict_of_a_guard(tmp_path, agent, path, content, guard, status):
    workspace = Workspace(tmp_path, {"files": {path: content}})
    workspace.contract({"expect": "unavailable", **guard}, assume={"trust": True})

    assert [trace["status"] for trace in workspace.json("--target", agent)["traces"]] == [status]


def test_rules_that_wait_for_trust_are_one_source(tmp_path):
    (target,) = Workspace(tmp_path, {"files": {RULES: 'prefix_rule(["ls"])'}}).json("--target", "codex")["targets"]

    assert [source["path"] for source in target["surfaces"]] == [".codex/rules/a.rules"]


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_verify_agrees_with_the_real_agent(tmp_path, agent):
    files = {
        "repo/AGENTS.md": "Be brief.",
        "repo/.claude/settings.json": '{"language": "French", "attribution": {"commit": "By a bot"}}',
        "home/.claude/workflows/a.js": "export const meta = {name: 'a', description: 'Does it'}",
        "home/.codex/rules/a.rules": 'prefix_rule(["ls"])',
    }
    done = Sandbox(tmp_path, {"files": files}, (agent,)).run("verify", "--target", agent)

    assert done.code == 0, done.stdout
