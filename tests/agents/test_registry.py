import json

import pytest

from ctxtest.agents import AGENTS
from fixtures.recorder.observe import PACKAGES, behaviour
from tests.conftest import CHECKOUT
from tests.support.cases import FIXTURES, load_cases


@pytest.mark.parametrize("agent", [agent.id for agent in AGENTS.values() if agent.basis == "recorded"])
def test_one_version_is_pinned_recorded_documented_and_reported(workspace, agent):
    version = AGENTS[agent].checked_version
    assert json.loads((FIXTURES / "agents/package.json").read_text())["dependencies"][PACKAGES[agent]] == version
    assert {case["observed"]["version"] for case in load_cases() if case["agent"] == agent} == {version}
    assert all(version in (CHECKOUT / page).read_text() for page in ("README.md", f"docs/agents/{agent}.md"))
    assert workspace.json("--target", agent)["targets"][0]["checkedVersion"] == version


@pytest.mark.parametrize(
    ("file", "start", "has_changed"),
    [
        ("CLAUDE.md", ["A", "B"], False),
        ("CLAUDE.md", ["B", "A"], True),
        ("rules/a.md", ["B", "A"], False),
        ("rules/a.md", ["A"], True),
    ],
)
def test_drift_is_a_change_of_behaviour_not_of_version(file, start, has_changed):
    case = {"files": {file: ""}}
    old, new = behaviour(case, {"version": "1", "start": ["A", "B"]}), behaviour(case, {"version": "2", "start": start})
    assert (old != new) == has_changed
