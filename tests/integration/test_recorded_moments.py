"""The recordings of subagents, compaction and other triggers, replayed as contracts.

A case whose steps a contract can state holds exactly. For any other, the nearest assertion must not pass wrongly.
"""

import json
from typing import NamedTuple

import pytest

from ctxtest.agents import AGENTS
from tests.support.cases import ROOT, content, load_moment_cases, markers_in
from tests.support.workspace import Workspace

PARENT_STEPS = ("touch", "write", "calls", "invoke", "prompt")
EDIT_THEIR_INSTRUCTIONS = ("claude-compact-rereads",)
"""Compaction there reads other files than those laid out. tests/agents/claude/test_moments.py replays it on those."""


class Question(NamedTuple):
    """One moment of a recording: the keys of an assertion about it, and what the model had then."""

    keys: dict
    sent: list
    skills: list | None
    """None where the recording does not say."""
    is_exact: bool
    """The keys state all the steps that led there."""


def full_paths(case, key):
    return [f"{ROOT}/{name}" for name in case.get(key, [])]


def main_questions(case):
    observed = case["observed"]
    touching = full_paths(case, "touch")
    is_exact = "prompt" not in case
    yield Question({"touching": []}, observed["start"], observed["skills"], is_exact)
    if touching:
        sent = observed["start"] + observed["after_touch"]
        yield Question({"touching": touching}, sent, observed["skills"] + observed["skills_after_touch"], is_exact)
    if "after_compact" in observed and case["id"] not in EDIT_THEIR_INSTRUCTIONS:
        after = observed["after_compact"]
        # What a read added may or may not come back, so only a conversation without one has an exact answer.
        is_exact = not any(key in case for key in (*PARENT_STEPS, "subagent"))
        yield Question({"touching": touching, "compacted": True}, after["settled"], after["skills"], is_exact)


def subagent_questions(case):
    name = case.get("subagent")
    if name is None or "subagent_input" in case:  # No assertion is about such a start.
        return
    seen = case["observed"]["subagent"]
    touching = full_paths(case, "subagent_touch")
    is_exact = not any(key in case for key in PARENT_STEPS)
    start = seen.get("start", [])
    yield Question({"subagent": name, "touching": []}, start, seen.get("skills", []), is_exact)
    # Gemini CLI keeps from a subagent what its parent has loaded, and an assertion's parent has loaded nothing.
    spent = case["observed"].get("after_touch", []) + case["observed"].get("after_write", [])
    if touching and not (case["agent"] == "gemini" and spent):
        yield Question({"subagent": name, "touching": touching}, start + seen.get("after_touch", []), None, is_exact)
    if "after_compact" in seen:
        after = seen["after_compact"]
        keys = {"subagent": name, "touching": touching, "compacted": True}
        yield Question(keys, after["settled"], after["skills"], is_exact and not touching)


def is_known(agent, keys):
    if "subagent" in keys and not agent.knows_subagents:
        return False
    return "compacted" not in keys or agent.knows_compaction


def statuses(workspace, case, assertions):
    contract = {"version": 1, "assume": {"trust": False, "imports": False}, "assertions": assertions}
    (workspace.base / "contract.yml").write_text(json.dumps(contract))
    traces = workspace.json("--contract", "/contract.yml", "--target", case["agent"])["traces"]
    assert all(trace["suggestedFix"] for trace in traces if trace["status"] == "FAIL")
    return {trace["assertionId"]: trace["status"] for trace in traces}


def unstated_markers(case):
    """Return the markers that only running the agent can deliver: those that a hook prints, or a read shows."""
    read = {*case.get("touch", []), *case.get("subagent_touch", [])}
    files = {name: text for name, text in case.get("files", {}).items() if name in read or b'"hooks"' in content(text)}
    return markers_in({"files": files})


def expectations(case, question):
    """Yield each assertion about a moment, and whether the recording bears it out."""
    for marker in markers_in(case):
        yield {"id": marker, "expect": "available", "contains": marker}, marker in question.sent
    if question.skills is not None:
        for name in {*case["observed"]["skills"], *question.skills}:
            yield {"id": name, "expect": "skill", "name": name}, name in question.skills


@pytest.mark.parametrize("case", load_moment_cases(), ids=lambda case: case["id"])
def test_verdicts_agree_with_the_recording(case, tmp_path):
    agent = AGENTS[case["agent"]]
    assertions, allowed = [], {}
    for number, question in enumerate([*main_questions(case), *subagent_questions(case)]):
        for assertion, is_true in expectations(case, question):
            name = f"{number} {assertion['id']}"
            assertions.append(assertion | question.keys | {"id": name})
            if not is_known(agent, question.keys):
                allowed[name] = {"UNKNOWN"}
            elif question.is_exact and assertion["id"] not in unstated_markers(case):
                allowed[name] = {"PASS" if is_true else "FAIL"}
            else:
                allowed[name] = {"PASS", "FAIL", "UNKNOWN"} if is_true else {"FAIL", "UNKNOWN"}
    if agent.knows_subagents and any(subagent_questions(case)):
        assertions.append({"id": "starts", "expect": "subagent", "name": case["subagent"]})
        is_usable = not case["observed"]["subagent"].get("refused") and not case.get("unlisted")
        allowed["starts"] = {"PASS" if is_usable else "FAIL"}

    found = statuses(Workspace(tmp_path, case), case, assertions)

    assert found.keys() == allowed.keys()
    assert {name: status for name, status in found.items() if status not in allowed[name]} == {}
