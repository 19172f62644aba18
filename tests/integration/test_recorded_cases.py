"""Every recorded case, replayed through the command as a contract."""

import json

import pytest

from tests.support.cases import READ_MARKER, load_cases, markers_in, touched
from tests.support.workspace import Workspace

pytestmark = pytest.mark.slow  # tests/agents/test_recorded_graphs.py replays the same cases quickly.


def case_id(case):
    return f"{case['agent']}-{case['id']}"


def replay(workspace, case, touchings):
    assertions = [
        {"id": f"{when} {marker}", "expect": "available", "contains": marker, "touching": touching}
        for when, touching in touchings.items()
        for marker in markers_in(case)
    ]
    contract = {"version": 1, "assume": {"trust": False, "imports": False}, "assertions": assertions}
    (workspace.base / "contract.yml").write_text(json.dumps(contract))
    return workspace.json("--contract", "/contract.yml", "--target", case["agent"])


@pytest.mark.parametrize("case", load_cases(), ids=case_id)
def test_verdicts_equal_the_recording(case, tmp_path):
    observed = case["observed"]
    sent = {"start": observed.get("start", [])}
    touchings = {"start": []}
    if "after_touch" in observed:
        added = [marker for marker in observed["after_touch"] if marker != READ_MARKER]
        sent["touch"], touchings["touch"] = sent["start"] + added, touched(case)

    report = replay(Workspace(tmp_path, case), case, touchings)

    assert {trace["assertionId"]: trace["status"] for trace in report["traces"]} == {
        f"{when} {marker}": "PASS" if marker in sent[when] else "FAIL"
        for when in touchings
        for marker in markers_in(case)
    }
    assert all(trace["suggestedFix"] for trace in report["traces"] if trace["status"] == "FAIL")
    (target,) = report["targets"]
    listed = {s["name"] for s in target["skills"] if s["disposition"] == "available" and "zz-" in s["name"].lower()}
    assert listed == {*observed.get("skills", []), *observed.get("name_only_skills", [])}
    assert any(f["code"] == "agent-will-not-start" for f in target["findings"]) == observed.get("refused", False)


@pytest.mark.parametrize("case", [case for case in load_cases() if "finding" in case], ids=case_id)
def test_a_reported_fault_raises_its_finding(case, tmp_path):
    findings = Workspace(tmp_path, case).findings("--target", case["agent"])
    if case["finding"] is None:
        assert [finding for finding in findings if finding["severity"] == "warning"] == []
    else:
        assert case["finding"] in [finding["code"] for finding in findings]


@pytest.mark.parametrize("case", [case for case in load_cases() if "guard" in case], ids=case_id)
def test_a_guard_does_not_pass_where_the_agent_leaks(case, tmp_path):
    from_the_root = Workspace(
        tmp_path, case | {"cwd": "repo", "dirs": [*case.get("dirs", []), case.get("cwd", "repo")]}
    )
    from_the_root.contract({"expect": "unavailable", **case["guard"]}, assume={"trust": False, "imports": False})

    statuses = {trace["status"] for trace in from_the_root.json("--target", case["agent"])["traces"]}

    assert statuses & {"FAIL", "UNKNOWN"}
