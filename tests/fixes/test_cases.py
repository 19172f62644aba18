"""The faulty trees of fixtures/fixes.yml: what the agents get after `fix`, as predicted and as really sent."""

import os
import shutil

import pytest
from ruamel.yaml import YAML

import ctxtest
from ctxtest import host
from fixtures.recorder import observe
from tests.conftest import CHECKOUT
from tests.support.cases import FIXTURES, MARKER, ROOT, content, touched
from tests.support.workspace import Workspace

CASES = YAML(typ="safe", pure=True).load(FIXTURES / "fixes.yml")
AGENTS = CHECKOUT / ".tools/agents/node_modules"
# Gemini CLI does not start in an untrusted folder.
ENV = {"GEMINI_CLI_TRUST_WORKSPACE": "true"}
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])


def fix(workspace, case):
    targets = [f"--target={target}" for target in case["targets"]]
    return workspace.json("fix", *targets, *(["--unsafe"] if case.get("unsafe") else []))


def predicted(row):
    """Return the markers and the skills that we expect the row's agent to get in a headless run."""
    graph = ctxtest.discover(row["agent"], f"{ROOT}/{row.get('cwd', 'repo')}", touching=touched(row))
    sent = [node for node in graph.nodes if node.state is ctxtest.State.SENT]
    markers = [marker for node in sent for marker in MARKER.findall(node.text.text)]
    return markers, [node.name for node in sent if node.kind is ctxtest.Kind.SKILL]


def observed(row, workspace, root):
    """Return the markers and the skills that the real agent sends. It runs in a copy, since it writes to its home."""
    shutil.copytree(workspace.repo.parent, root, symlinks=True)
    observe.lay_out({}, root)
    seen = observe.summarize(row, observe.run(row | {"env": ENV}, root))
    return seen["start"] + seen.get("after_touch", []), seen["skills"]


def faults(row, markers, skills):
    return [
        *(f"{marker} is sent {markers.count(marker)}x" for marker in row.get("sent", []) if markers.count(marker) != 1),
        *(f"{name} is not listed" for name in row.get("skills", []) if name not in skills),
        *(f"{name} is sent" for name in row.get("unsent", []) if name in markers + skills),
    ]


@each_case
def test_the_prediction_fails_before_and_holds_after(case, tmp_path, monkeypatch):
    workspace = Workspace(tmp_path, case).with_env(**ENV)
    monkeypatch.setattr(host, "current_host", lambda: workspace.host)
    assert any(faults(row, *predicted(row)) for row in case["after"])

    fix(workspace, case)

    for row in case["after"]:
        assert faults(row, *predicted(row)) == [], row
    for name in case.get("unchanged", []):
        assert (workspace.repo.parent / name).read_bytes() == content(case["files"][name])
    assert fix(workspace, case)["fixes"] == []


@pytest.mark.slow
@pytest.mark.skipif(not (os.path.isdir(AGENTS) and shutil.which("bwrap")), reason="needs bubblewrap and make agents")
@each_case
def test_the_real_agents_get_it_after(case, tmp_path, monkeypatch):
    monkeypatch.setattr(observe, "AGENTS", AGENTS.resolve())
    workspace = Workspace(tmp_path / "machine", case)
    fix(workspace, case)
    for number, row in enumerate(case["after"]):
        assert faults(row, *observed(row, workspace, tmp_path / f"run-{number}")) == [], row
