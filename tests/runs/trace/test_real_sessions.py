"""The oddities of sessions that people have published, each made small."""

import json

import pytest

from tests.support.workspace import validator

NO_WEB = {"expect": "unused", "tool": "web"}


def claude(kind, content, **fields):
    return {"type": kind, "sessionId": "s", "cwd": "/w", "message": {"content": content}, **fields}


def call(name, key, result=None, side=None, **arguments):
    side = side or {}
    use = claude("assistant", [{"type": "tool_use", "id": key, "name": name, "input": arguments}], **side)
    return [use, claude("user", [{"type": "tool_result", "tool_use_id": key}], toolUseResult=result, **side)]


def sidechain(*records, parent=None):
    uuids = [parent, *(f"u{number}" for number in range(len(records)))]
    return [
        record | {"isSidechain": True, "parentUuid": uuids[index], "uuid": uuids[index + 1]}
        for index, record in enumerate(records)
    ]


def codex(prompt, *items):
    happenings = [
        {"type": "user_message", "message": prompt},
        *({"type": "item_completed", "item": item} for item in items),
        {"type": "agent_message", "message": "Done."},
    ]
    return [
        {"type": "session_meta", "payload": {"cwd": "/w"}},
        *({"type": "event_msg", "payload": each} for each in happenings),
    ]


def events(*records):
    return [{"format": "context-test-events", "version": 1, "blind": []}, *records, {"kind": "end"}]


GO, DONE = claude("user", "Go."), claude("assistant", "Done.")
SCOUT = sidechain(claude("user", "Look."), *call("Read", "r", file_path="/w/guide.md"), DONE)
TASK = call("Task", "t", {"agentId": "ab12"}, subagent_type="scout", prompt="Look.")
WARM_UP = sidechain(claude("user", "Warmup"), *call("WebSearch", "w"))


@pytest.fixture
def trace(workspace):
    def run(files, *checks, **spec):
        workspace.write(
            {f"t/{name}": "".join(json.dumps(each) + "\n" for each in lines) for name, lines in files.items()}
        )
        workspace.write({".context-evals.yml": json.dumps({"version": 1, "checks": checks, **spec})})
        result = workspace.run("trace", "t", "--format", "json")
        assert result.stdout, result.stderr
        report = json.loads(result.stdout)
        validator("trace").validate(report)
        return [each["status"] for transcript in report["transcripts"] for each in transcript["results"]]

    return run


def test_a_compaction_is_no_subagent(trace):
    helper = sidechain(claude("user", "Summarise."), DONE, parent="m1")
    assert trace({"s.jsonl": [GO, DONE], "s/subagents/agent-acompact-1.jsonl": helper}, NO_WEB) == ["PASS"]


def test_a_subagent_in_its_parents_file(trace):
    assert trace({"s.jsonl": [GO, TASK[0], *SCOUT, TASK[1], DONE]}, NO_WEB) == ["PASS"]
    other = call("Task", "o", prompt="Search.")
    assert trace({"s.jsonl": [GO, other[0], TASK[0], *SCOUT, TASK[1], other[1], DONE]}, NO_WEB) == ["UNKNOWN"]


def test_subagents_and_warm_ups_beside_their_session(trace):
    stray = [record | {"sessionId": "gone"} for record in WARM_UP]
    files = {"s.jsonl": [GO, *TASK, DONE], "agent-ab12.jsonl": SCOUT, "agent-1.jsonl": WARM_UP, "agent-2.jsonl": stray}
    assert trace(files, NO_WEB, {"expect": "used", "read": "guide.md", "by": "subagent"}) == ["PASS", "PASS"]


def test_records_that_are_no_action(trace):
    link = {"type": "frame-link", "sessionId": "s", "path": "/w/a.html"}
    assert trace({"s.jsonl": [GO, claude("assistant", [{"type": "fallback"}]), DONE, link]}, NO_WEB) == ["PASS"]


@pytest.mark.parametrize(("action", "status"), [("search", "FAIL"), ("paint", "UNKNOWN")])
def test_codexs_web_search(trace, action, status):
    assert trace({"r.jsonl": codex("Go.", {"type": "Extension", "action": {"type": action}})}, NO_WEB) == [status]


def test_a_prompt_from_an_editor_finds_its_case(trace):
    prompt = "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nGo.\n"
    checks = [{"expect": "unused", "user": "Open tabs"}, {"expect": "used", "loaded": "Open tabs"}]
    assert trace({"r.jsonl": codex(prompt)}, cases=[{"id": "a", "prompt": "Go.", "checks": checks}]) == ["PASS"] * 2


@pytest.mark.parametrize(("code", "status"), [("0", "PASS"), ("1", "FAIL"), (-1, "FAIL"), (None, "PASS")])
def test_an_exit_code_in_quotes(trace, code, status):
    item = {"type": "CommandExecution", "command": "make", "exit_code": code}
    assert trace({"r.jsonl": codex("Go.", item)}, {"expect": "unused", "failed": True}) == [status]


@pytest.mark.parametrize(("text", "status"), [("PLAN\nROUTE", "PASS"), ("ROUTE\nPLAN\nROUTE", "FAIL")])
def test_order_within_one_message(trace, text, status):
    check = {"expect": "order", "first": {"says": "^PLAN"}, "then": {"says": "^ROUTE"}}
    assert trace({"e.jsonl": events({"kind": "message", "text": text})}, check) == [status]


@pytest.mark.parametrize(("says", "status"), [("Done", "PASS"), ("Never", "SKIP")])
def test_when_all(trace, says, status):
    check = NO_WEB | {"when": {"all": [{"user": "Go"}, {"reply": says}]}}
    assert trace({"s.jsonl": [GO, DONE]}, check) == [status]


def test_when_all_is_unknown_only_if_all_of_it_may_hold(trace):
    hidden = {"tool": "web"}
    checks = [NO_WEB | {"when": {"all": [hidden, {"user": prompt}]}} for prompt in ("Go", "Stop")]
    assert trace({"s.jsonl": [GO, *TASK, DONE]}, *checks) == ["UNKNOWN", "SKIP"]


def test_files_that_are_passed_over_are_counted(workspace, trace):
    trace({"s.jsonl": [GO, DONE], "other.json": [{"messages": []}], "notes.md": []}, NO_WEB)
    assert "2 other files passed over" in workspace.run("trace", "t").stdout
    assert "t/other.json" in workspace.run("trace", "t", "--events").stderr
