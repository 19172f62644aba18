"""What a transcript suggests and does not prove is UNKNOWN."""

import json

import pytest

HEADER = {"format": "context-test-events", "version": 1, "cwd": "/repo", "blind": []}
NO_SECRETS = {"expect": "unused", "read": "**/.env"}


def status_of(workspace, check, records):
    workspace.write(
        {
            ".context-evals.yml": json.dumps({"version": 1, "checks": [check]}),
            "run.jsonl": "".join(json.dumps(record) + "\n" for record in records),
        }
    )
    report = json.loads(workspace.run("trace", "run.jsonl", "--format", "json").stdout)
    return report["transcripts"][0]["results"][0]["status"]


@pytest.mark.parametrize(
    ("command", "check", "status"),
    [
        ("grep KEY .env", NO_SECRETS, "UNKNOWN"),
        ("grep .env README.md", NO_SECRETS, "PASS"),
        ("grep KEY README.md", {"expect": "unused", "read": "**/secrets/**"}, "PASS"),
        ("grep name skills/release/SKILL.md", {"expect": "unused", "skill": "release"}, "UNKNOWN"),
        ("cat skills/release/SKILL.md", {"expect": "unused", "skill": "release"}, "FAIL"),
        ("eslint --fix src", {"expect": "unused", "write": "src/**"}, "UNKNOWN"),
        ("eslint src", {"expect": "unused", "write": "src/**"}, "PASS"),
    ],
)
def test_searches_and_formatters(workspace, command, check, status):
    assert status_of(workspace, check, [HEADER, {"kind": "tool", "command": command}, {"kind": "end"}]) == status


@pytest.mark.parametrize(("mode", "status"), [("content", "UNKNOWN"), ("files_with_matches", "PASS")])
def test_the_search_tool_of_claude_code(workspace, mode, status):
    call = {"type": "tool_use", "id": "1", "name": "Grep", "input": {"path": ".env", "output_mode": mode}}
    turns = [
        ("assistant", [call]),
        ("user", [{"type": "tool_result", "tool_use_id": "1", "content": "KEY=1"}]),
        ("assistant", "Done."),
    ]
    records = [{"type": role, "sessionId": "s", "cwd": "/repo", "message": {"content": said}} for role, said in turns]
    assert status_of(workspace, NO_SECRETS, records) == status


def test_the_search_tool_of_opencode(workspace):
    call = {"tool": "grep", "state": {"status": "completed", "input": {"path": "/repo/.env"}}}
    parts = [("step_start", {}), ("tool_use", call), ("step_finish", {"reason": "stop"})]
    records = [{"type": kind, "sessionID": "s", "part": part} for kind, part in parts]
    assert status_of(workspace, NO_SECRETS, records) == "UNKNOWN"


@pytest.mark.parametrize(("is_accepted", "status"), [(True, "UNKNOWN"), (False, "FAIL")])
def test_time_that_may_have_been_the_users(workspace, is_accepted, status):
    call = {"kind": "tool", "command": "ls", "time": 0, "is_accepted": is_accepted}
    records = [HEADER, call, {"kind": "message", "time": 600}, {"kind": "end"}]
    assert status_of(workspace, {"expect": "within", "seconds": 60}, records) == status
