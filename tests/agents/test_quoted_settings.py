"""Guards on the settings and scripts that Claude Code and Codex quote. The recordings are in `*-channels.yml`."""

import pytest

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
