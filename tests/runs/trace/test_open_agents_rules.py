import json

import pytest

from ctxtest.errors import ContextTestError
from ctxtest.runs.agents.transcript_formats import open_transcript
from ctxtest.runs.checking.running import run_checks
from ctxtest.runs.spec.loading import load_spec

CODE = ".opencode/context/core/standards/code.md"
TASK = {"kind": "tool", "name": "task", "subagent": "scout"}
PROMPT = {"kind": "user", "text": "Go on."}


def read(path="a.py", **more):
    return {"kind": "tool", "name": "read", "classes": ["read"], "reads": [path], **more}


def write(path="a.py", **more):
    return {"kind": "tool", "name": "write", "classes": ["write"], "writes": [path], **more}


def shell(line, output=""):
    return {"kind": "tool", "name": "bash", "command": line, "output": output}


def verdicts(workspace, test, *events, blind=()):
    header = {"format": "context-test-events", "version": 1, "cwd": "/w", "blind": list(blind)}
    records = [header, PROMPT, *events, {"kind": "message", "text": "Done."}, {"kind": "end", "seconds": 2}]
    workspace.write({"a.yaml": test, "a.jsonl": "".join(json.dumps(record) + "\n" for record in records)})
    spec = load_spec(str(workspace.repo / "a.yaml"))
    checks = spec.checks or spec.cases[0].checks
    return {result.id: result.status for result in run_checks(open_transcript(str(workspace.repo / "a.jsonl")), checks)}


def test_only_the_parent_session_is_judged(workspace):
    test = "behavior: {mustUseTools: [task, read], maxToolCalls: 1, forbiddenTools: [write], requiresApproval: true}"
    assert verdicts(workspace, test, TASK, read(agent="scout"), write(agent="scout")) == {
        "mustUseTools task": "PASS",
        "mustUseTools read": "FAIL",
        "forbiddenTools write": "PASS",
        "maxToolCalls": "PASS",
        "requiresApproval": "SKIP",
    }


def test_steps_of_subagents_that_do_not_show_leave_no_doubt(workspace):
    found = verdicts(workspace, "behavior: {maxToolCalls: 1}", TASK, blind=["subagent_steps"])
    assert found == {"maxToolCalls": "PASS"}


@pytest.mark.parametrize(
    ("rule", "events", "status"),
    [
        ("context-loading", [read(CODE), write()], "PASS"),
        ("context-loading", [write(), read(CODE)], "FAIL"),
        ("context-loading", [read("README.md"), write()], "FAIL"),
        ("context-loading", [read(CODE), TASK], "FAIL"),
        ("context-loading", [read("workflows/delegation.md"), TASK], "PASS"),
        ("context-loading", [read(), shell("echo a > b")], "SKIP"),
        ("execution-balance", [read(), write()], "PASS"),
        ("execution-balance", [shell("cat a"), read(), read()], "FAIL"),
        ("execution-balance", [read(), write(), write()], "FAIL"),
        ("tool-usage", [shell("cat a.py | wc"), shell("ls -la"), shell("git add cat b")], "PASS"),
        ("tool-usage", [shell("cat a.py")], "FAIL"),
        ("tool-usage", [shell("echo 'a' > b")], "FAIL"),
        ("stop-on-failure", [shell("make", "1 failed"), read(), PROMPT, write()], "PASS"),
        ("stop-on-failure", [shell("make", "1 failed"), write()], "FAIL"),
        ("delegation", [write(f"{name}.py") for name in "abc"], "PASS"),
        ("delegation", [write(f"{name}.py") for name in "abcd"], "FAIL"),
        ("delegation", [write("a.py"), write("tests/a.json")], "FAIL"),
        ("delegation", [TASK, *(write(f"{name}.py") for name in "abcd")], "PASS"),
    ],
)
def test_rules_and_their_inverses(workspace, rule, events, status):
    test = "prompt: Add a function.\nexpectedViolations: [{{rule: {}, shouldViolate: {}}}]"
    assert verdicts(workspace, test.format(rule, "false"), *events) == {rule: status}
    assert verdicts(workspace, test.format(rule, "true"), *events) == {rule: "PASS" if status == "FAIL" else "FAIL"}


@pytest.mark.parametrize(
    "test", ["behavior: {requiresContext: true}", "prompts: [{text: Fix it, expectContext: true}]"]
)
def test_keys_that_ask_for_context(workspace, test):
    assert verdicts(workspace, test, read("docs/a.md"), write()) == {"context-loading": "PASS"}
    assert verdicts(workspace, test, read(), write()) == {"context-loading": "FAIL"}
    assert verdicts(workspace, test.replace("true", "false"), write()) == {}


def test_named_files(workspace):
    test = "prompts: [{text: Go, contextFile: code.md}]\nexpected: {toolCalls: [write], filesModified: [b.py]}"
    found = verdicts(workspace, test, read(CODE), write())
    assert found == {"toolCalls write": "PASS", "filesModified b.py": "FAIL", "contextFile code.md": "PASS"}


@pytest.mark.parametrize(
    ("keys", "found"),
    [
        ("timeout: 9000", {"timeout": "UNKNOWN"}),
        ("timeout: 1000", {"timeout": "FAIL"}),
        ("expected: {minMessages: 1}", {"behavior": "UNKNOWN"}),
        ("timeout: 9000\nbehavior: {maxToolCalls: 1}", {"maxToolCalls": "PASS", "timeout": "PASS"}),
    ],
)
def test_a_timeout_alone_does_not_pass(workspace, keys, found):
    assert verdicts(workspace, f"prompt: Go\n{keys}") == found


def test_a_transcript_has_no_patch(workspace):
    assert verdicts(workspace, "version: 1\nchecks: [{id: p, expect: patch, max_files: 0}]", write()) == {"p": "SKIP"}


def test_a_config_file_is_no_test(workspace):
    with pytest.raises(ContextTestError, match="no OpenAgentsControl test"):
        verdicts(workspace, "agent: scout\ntimeout: 60000")


def test_files_with_one_id_are_told_apart(workspace):
    files = {"a/smoke.yaml": "prompt: A", "b/smoke.yaml": "prompt: B", "b/x.yaml": "id: smoke\nprompt: C"}
    workspace.write({**files, "b/y.yaml": "prompt: D", "spec.yml": "version: 1\ninclude: ['*/*.yaml']"})
    cases = load_spec(str(workspace.repo / "spec.yml")).cases
    assert [case.id for case in cases] == ["a/smoke", "b/smoke", "b/x/smoke", "y"]
