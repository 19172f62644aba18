"""A moment that is not recorded for an agent gives UNKNOWN, whatever the main conversation gets."""

import pytest

from ctxtest.agents import AGENTS

ASSERTIONS = [
    {"expect": "available", "contains": "Be brief"},
    {"expect": "unavailable", "contains": "Be brief"},
    {"expect": "unavailable", "contains": "Nowhere"},
    {"expect": "budget", "max_bytes": 1},
]


@pytest.mark.parametrize("moment", [{"subagent": "explorer"}, {"compacted": True}], ids=str)
def test_an_unrecorded_moment_is_unknown(workspace, monkeypatch, moment):
    monkeypatch.setitem(AGENTS, "codex", AGENTS["codex"]._replace(knows_subagents=False, knows_compaction=False))
    assertions = [*(each | moment for each in ASSERTIONS), {"expect": "subagent", "name": "explorer"}]
    report = workspace.write({"AGENTS.md": "Be brief."}).contract(*assertions).json("--target=codex")
    assert [trace["status"] for trace in report["traces"]] == ["UNKNOWN"] * 5
