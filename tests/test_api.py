import pytest

import ctxtest
from ctxtest import host
from ctxtest.render.json_report import as_data
from tests.support.docs import code_block


@pytest.fixture(autouse=True)
def demo(workspace, monkeypatch):
    monkeypatch.setattr(host, "current_host", lambda: workspace.host)
    return workspace.copy_demo()


def test_the_public_names():
    assert ctxtest.__all__ == [
        *("ContextTestError", "Finding", "FixPlan", "Graph", "Inspection", "Kind", "Node", "Report", "Scope"),
        *("Severity", "State", "Status", "Trace", "check", "discover", "plan_fixes"),
    ]


def test_the_manuals_example():
    names = {}
    exec(code_block("docs/integrations.md", "import ctxtest"), names)
    assert names["failed"] == ["release-skill"]
    assert names["sent"] == [f"/case/repo/{name}" for name in ("CLAUDE.md", "AGENTS.md", ".claude/rules/sql.md")]


def result_of(printed):
    """Return a command's JSON without the fields that say what made it."""
    return {key: value for key, value in printed.items() if key not in ("schemaVersion", "toolVersion", "commit")}


def test_the_report_is_the_commands(demo):
    assert as_data(ctxtest.check(targets="claude")) == result_of(demo.json("--target", "claude"))


def test_discover_takes_the_answers():
    def sent(**answers):
        return [node.text.text for node in ctxtest.discover("claude", "db", **answers).nodes if node.state == "sent"]

    assert sent() == ["@AGENTS.md"]
    assert sent(imports=True)[1].startswith("# Bookshop")


def test_a_bad_request_raises():
    with pytest.raises(ctxtest.ContextTestError, match="Did you mean codex"):
        ctxtest.discover("codx")


def test_the_plan_is_the_commands_and_nothing_is_written(demo):
    demo.commit()
    plan = ctxtest.plan_fixes()
    assert [edit.path for fix in plan.fixes for edit in fix.edits] == [".claude/skills"]
    assert as_data(plan) == result_of(demo.json("fix", "--diff"))
    assert demo.git("status", "--porcelain") == ""


def test_a_plan_takes_the_commands_options():
    assert ctxtest.plan_fixes(only="duplicate-context").fixes == ()
    assert "link" not in [edit.action for fix in ctxtest.plan_fixes(links=False).fixes for edit in fix.edits]
    with pytest.raises(ctxtest.ContextTestError, match="no fix for 'unread'"):
        ctxtest.plan_fixes(only=["unread"])
