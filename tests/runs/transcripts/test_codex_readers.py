"""Codex's rollouts and streams, against what the real program wrote."""

import json
import shutil

import pytest

from ctxtest.runs.agents.codex.rollout import CodexRollout
from ctxtest.runs.agents.codex.stream import CodexStream
from ctxtest.runs.agents.opencode.transcript import OpenCodeRun
from ctxtest.runs.events import MAIN, Blind
from tests.support.cases import FIXTURES

FOLDER = FIXTURES / "transcripts"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())["transcripts"]
RUNS = {name: run for name, run in EXPECTED.items() if run["agent"] == "codex"}
each_run = pytest.mark.parametrize("run", RUNS.values(), ids=RUNS)


def read(path, reader=CodexRollout):
    transcript = reader(str(path))
    return transcript, list(transcript.events())


def of_kind(events, kind):
    return [event for event in events if event.kind == kind]


def blind_to(transcript):
    return {each.what for each in transcript.blindness}


def assert_did(events, expected):
    done = [event for event in events if event.status == "ok"]
    assert [event.text for event in of_kind(events, "message")] == expected["assistant_text"]
    assert [{"name": call.name, "outcome": call.status} for call in of_kind(events, "tool")] == expected["tools"]
    assert sorted(use.path for event in done for use in event.reads) == sorted(expected["files_read"])
    assert sorted(use.path for event in done for use in event.writes) == sorted(expected["files_written"])
    assert [name for event in done for name in event.skills] == [each["name"] for each in expected["skills_invoked"]]
    assert any("Run the tests before you commit." in event.text for event in of_kind(events, "context"))


@each_run
def test_a_rollout_gives_the_expected_events(run):
    transcript, events = read(FOLDER / run["session"])
    main = [event for event in events if event.agent == MAIN]
    assert_did(main, run)
    assert [event.text for event in of_kind(events, "user")] == run["prompts"]
    assert sorted(event.commands[0] for event in main if event.commands) == sorted(run.get("commands", []))
    assert [event.text for event in main if event.is_question and event.status == "ok"] == [
        each["question"] for each in run.get("questions", [])
    ]
    assert [event.subagent for event in main if event.subagent] == [child["type"] for child in run["subagents"]]
    for child in run["subagents"]:
        own = [event for event in events if event.agent == child["type"]]
        assert_did(own, child)
        assert any(event.text.endswith(child["prompts"][0]) for event in of_kind(own, "context"))
    assert transcript.child_paths() == [str(FOLDER / child["session"]) for child in run["subagents"]]
    two_replies = 820
    own_tokens = run["usage"]["input_tokens"] + run["usage"]["output_tokens"]
    assert transcript.usage.tokens == own_tokens + two_replies * len(run["subagents"])
    assert (transcript.cwd, blind_to(transcript)) == ("/case/repo", {Blind.AGENTS_MD})


@each_run
def test_a_stream_gives_what_it_can_show(run):
    transcript, events = read(FOLDER / run["stream"], CodexStream)
    shown = [tool for tool in run["tools"] if not tool["name"].startswith("request_user_input")]
    if "calls_without_item" in run:  # And a stream calls a declined patch failed.
        shown = [{"name": "exec_command", "outcome": "error"}, {"name": "apply_patch", "outcome": "error"}]
    assert [{"name": call.name, "outcome": call.status} for call in of_kind(events, "tool")] == shown
    assert [event.text for event in of_kind(events, "message")][len(run.get("questions", [])) :] == run[
        "assistant_text"
    ]
    reads = [use.path for event in events if event.status == "ok" for use in event.reads]
    assert len(reads) == len(run["files_read"])
    assert all(any(path.endswith(each) for each in reads) for path in run["files_read"])
    assert {use.path for event in events if event.status == "ok" for use in event.writes} == set(run["files_written"])
    tokens = None if run["subagents"] else run["usage"]["input_tokens"] + run["usage"]["output_tokens"]
    assert transcript.usage.tokens == tokens
    assert (Blind.SUBAGENT_STEPS in blind_to(transcript)) == bool(run["subagents"])
    assert Blind.ANYTHING not in blind_to(transcript)


def test_a_subagent_whose_file_is_missing_is_a_blind_spot(tmp_path):
    transcript, _ = read(shutil.copy(FOLDER / RUNS["codex/subagent"]["session"], tmp_path))
    assert Blind.SUBAGENT_STEPS in blind_to(transcript)
    assert transcript.usage.tokens is None


def test_a_forked_subagent_alone_did_not_do_what_it_inherited():
    (child,) = RUNS["codex/forked-subagent"]["subagents"]
    transcript, events = read(FOLDER / child["session"])
    assert transcript.is_subagent
    assert_did(events, child)


SAMPLES = [
    (FOLDER / RUNS["codex/errors"]["session"], CodexRollout),
    (FOLDER / RUNS["codex/errors"]["stream"], CodexStream),
    (FOLDER / "opencode/files/stream.jsonl", OpenCodeRun),
]


@pytest.mark.parametrize(("path", "reader"), SAMPLES)
def test_a_cut_after_any_line_is_noticed(path, reader, tmp_path):
    lines = path.read_text().splitlines(keepends=True)
    for count in range(1, len(lines)):
        (tmp_path / "cut").write_text("".join(lines[:count]))
        assert Blind.ANYTHING in blind_to(read(tmp_path / "cut", reader)[0]), count


def spoiled(value, wrong):
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield from ({**value, key: each} for each in (wrong, *spoiled(inner, wrong)))


@pytest.mark.parametrize("wrong", [None, 7, [[]], {"a": []}])
@pytest.mark.parametrize(("path", "reader"), SAMPLES)
def test_fields_of_the_wrong_type_do_not_stop_the_reading(path, reader, wrong, tmp_path):
    records = [json.loads(line) for line in path.read_text().splitlines()]
    broken = [each for record in records for each in spoiled(record, wrong)]
    (tmp_path / "odd").write_text("\n".join(map(json.dumps, broken + records)))
    assert read(tmp_path / "odd", reader)[1][-1].text == read(path, reader)[1][-1].text


def rollout(tmp_path, *payloads, mode="paginated"):
    records = [{"type": "session_meta", "payload": {"cwd": "/r", "history_mode": mode}}]
    for payload in (*payloads, {"type": "task_complete"}):
        is_response = payload["type"].endswith(("_call", "_output")) or payload["type"] == "message"
        records.append({"type": "response_item" if is_response else "event_msg", "payload": payload})
    (tmp_path / "rollout").write_text("\n".join(map(json.dumps, records)))
    return read(tmp_path / "rollout")


def script(text):
    return {"type": "custom_tool_call", "name": "exec", "call_id": "c", "input": text}


def output(text):
    return {"type": "function_call_output", "call_id": "c", "output": text}


def ran(line):
    item = {"type": "CommandExecution", "id": "exec-1", "command": ["bash", "-lc", line], "status": "completed"}
    return {"type": "item_completed", "item": item}


def outcomes(events):
    return [(event.commands[0], event.status) for event in of_kind(events, "tool")]


def test_a_blocked_command_keeps_its_place_in_the_script(tmp_path):
    text = "".join(f"await tools.exec_command({{cmd: '{line}'}});" for line in ("ls", "touch a", "cat b"))
    blocked = output("Script completed\ntouch: Read-only file system")
    _, events = rollout(tmp_path, script(text + "// tools.nope()"), ran("ls"), ran("cat b"), blocked)
    assert outcomes(events) == [("ls", "ok"), ("touch a", "denied"), ("cat b", "ok")]


def test_commands_that_a_script_computes_come_from_their_items(tmp_path):
    text = "for (const f of files) await tools.exec_command({cmd: `cat ${f}`});"
    _, events = rollout(tmp_path, script(text), ran("cat a"), ran("cat b"), output("Script completed"))
    assert outcomes(events) == [("cat a", "ok"), ("cat b", "ok")]


def test_a_command_that_outlasts_its_script_is_one_event(tmp_path):
    text = 'const cmd = "make"; await tools.exec_command({cmd});'
    _, events = rollout(tmp_path, script(text), output("Script completed"), ran("make"))
    assert outcomes(events) == [("make", "ok")]


@pytest.mark.parametrize(
    "payloads",
    [
        [script("if (x) await tools.exec_command({cmd: 'rm a'})"), output("Script completed")],
        [{"type": "item_completed", "item": {"type": "Teleport"}}],
    ],
)
def test_what_may_have_been_an_action_is_a_gap(tmp_path, payloads):
    transcript, events = rollout(tmp_path, *payloads)
    assert (events, Blind.ANYTHING in blind_to(transcript)) == ([], True)


def test_an_older_rollout(tmp_path):
    transcript, events = rollout(
        tmp_path,
        {"type": "message", "role": "user", "content": [{"text": "<user_instructions>Be brief."}]},
        {"type": "message", "role": "user", "content": [{"text": "Go."}]},
        {"type": "user_message", "message": "Go."},
        {"type": "local_shell_call", "call_id": "c", "action": {"command": ["cat", "a"]}},
        output('{"output": "", "metadata": {"exit_code": 1}}'),
        {"type": "function_call", "name": "shell", "call_id": "c", "arguments": '{"command": ["cat", "b"]}'},
        {"type": "exec_command_end", "call_id": "c", "command": ["cat", "b"], "exit_code": 0},
        output("B."),
        {"type": "agent_message", "message": "Done."},
        mode=None,
    )
    assert [event.kind for event in events] == ["context", "user", "tool", "tool", "message"]
    assert outcomes(events) == [("cat a", "error"), ("cat b", "ok")]
    assert blind_to(transcript) == {Blind.AGENTS_MD}
