"""The smallest transcripts that a person would write for a test."""

import json

import pytest

from ctxtest.runs.agents.transcript_formats import open_transcript
from ctxtest.runs.events import Blind


@pytest.fixture
def read(tmp_path):
    def write_and_read(*records):
        (tmp_path / "run.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
        transcript = open_transcript(str(tmp_path / "run.jsonl"))
        return list(transcript.events()), {each.what for each in transcript.blindness}

    return write_and_read


def claude(kind, content, **fields):
    return {"type": kind, "message": {"content": content}, **fields}


def response(kind, **fields):
    return {"type": "response_item", "payload": {"type": kind, **fields}}


META = {"type": "session_meta", "payload": {"cwd": "/r"}}
PROMPT = response("message", role="user", content=[{"text": "Go."}])
CALL = response("function_call", name="exec_command", call_id="c", arguments='{"cmd": "cat a"}')
REPLY = response("message", role="assistant", content=[{"text": "Done."}])


def test_only_a_session_that_names_a_release_can_be_from_an_older_one(read):
    reply = claude("assistant", "Done.", sessionId="s")
    assert read(claude("user", "Go.", sessionId="s"), reply)[1] == set()
    assert Blind.INSTRUCTION_PATHS in read(claude("user", "Go.", sessionId="s", version="1.0.0"), reply)[1]


def test_a_stream_whose_reply_is_only_in_its_result(read):
    events, _ = read(
        {"type": "system", "subtype": "init", "session_id": "s"},
        claude("assistant", [{"type": "tool_use", "id": "c", "name": "Glob"}]),
        claude("user", [{"type": "tool_result", "tool_use_id": "c"}]),
        {"type": "result", "result": "Done."},
    )
    assert [(event.kind, event.text) for event in events] == [("tool", ""), ("message", "Done.")]


def test_a_rollout_of_responses_alone(read):
    events, blind = read(META, PROMPT, REPLY)
    assert [(event.kind, event.text) for event in events] == [("user", "Go."), ("message", "Done.")]
    assert Blind.ANYTHING not in blind


def test_a_rollout_with_no_turn_markers_is_cut_off_if_it_ends_in_a_call(read):
    assert Blind.ANYTHING in read(META, PROMPT, REPLY, CALL)[1]


@pytest.mark.parametrize(
    ("output", "status"), [("Text.", "unfinished"), ("Exit code: 1", "error"), ("exec_command failed: x", "error")]
)
def test_an_output_with_no_exit_code_is_no_failure(read, output, status):
    events, _ = read(META, CALL, response("function_call_output", call_id="c", output=output), REPLY)
    assert events[0].status == status
