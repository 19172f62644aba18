import pytest

from tests.support.workspace import skill


@pytest.mark.parametrize(
    ("limit", "status"),
    [
        ({"max_bytes": 101}, "PASS"),
        ({"max_bytes": 100}, "FAIL"),
        ({"max_tokens": 26}, "PASS"),
        ({"max_tokens": 25}, "FAIL"),
    ],
)
def test_budget_counts_the_projects_share(workspace, limit, status):
    workspace.write({"AGENTS.md": "é" * 50 + "x", "../home/.codex/AGENTS.md": "y" * 500})
    trace = workspace.trace("codex", expect="budget", **limit)
    assert trace["status"] == status
    assert ("estimate" in trace["explanation"]) == ("max_tokens" in limit)


def test_budget_counts_what_the_stated_reads_add(workspace):
    workspace.write({"CLAUDE.md": "x" * 50, "api/CLAUDE.md": "y" * 70, "api/main.py": ""})
    assert workspace.status("claude", expect="budget", max_bytes=100) == "PASS"
    trace = workspace.trace("claude", expect="budget", max_bytes=100, touching=["api/main.py"])
    assert (trace["status"], trace["suggestedFix"][:12]) == ("FAIL", "Cut 20 bytes")
    assert "api/CLAUDE.md (70)" in trace["explanation"]


SHARED = {"AGENTS.md": "One.\n\n<!-- note -->\n\nTwo.\n"}


@pytest.mark.parametrize(
    ("files", "links", "status"),
    [
        (SHARED, {}, "PASS"),
        (SHARED | {"CLAUDE.md": "@AGENTS.md\n"}, {}, "PASS"),
        (SHARED, {"CLAUDE.md": "AGENTS.md"}, "PASS"),
        ({"AGENTS.md": "One.\nTwo.\n", "CLAUDE.md": "One.\r\n\r\nTwo."}, {}, "PASS"),
        (SHARED | {"CLAUDE.md": "@AGENTS.md\nThree.\n"}, {}, "FAIL"),
        ({"AGENTS.md": "Do:\ntest\nNever:\npush", "CLAUDE.md": "Do:\npush\nNever:\ntest"}, {}, "FAIL"),
        (SHARED | {"CLAUDE.md": "Other."}, {}, "FAIL"),
        ({"AGENTS.md": "@more.md", "more.md": "More."}, {}, "FAIL"),
        ({"AGENTS.md": "filler\n" * 5000 + "Tail."}, {}, "FAIL"),
    ],
)
def test_parity_of_instructions_agrees_with_the_differences(workspace, files, links, status):
    report = workspace.write(files, links).contract({"expect": "parity", "of": "instructions"}).json()
    assert [trace["status"] for trace in report["traces"]] == [status, status]
    assert bool(report["differences"]) == (status == "FAIL")


def test_parity_of_skills_leaves_out_personal_ones(workspace):
    workspace.write({".agents/skills/a/SKILL.md": skill("a"), "../home/.claude/skills/b/SKILL.md": skill("b")})
    workspace.contract({"expect": "parity", "of": "skills"})
    assert {(t["status"], t["explanation"][:15]) for t in workspace.json()["traces"]} == {("FAIL", "claude lacks a.")}
    workspace.write({}, {".claude/skills": "../.agents/skills"})
    assert {trace["status"] for trace in workspace.json()["traces"]} == {"PASS"}


def test_parity_of_one_agent_is_no_pass(workspace):
    assert workspace.status("codex", expect="parity", of="skills") == "UNKNOWN"
