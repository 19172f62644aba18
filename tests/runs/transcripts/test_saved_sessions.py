"""The sessions of Gemini CLI, Copilot CLI and OpenCode, as fixtures/recorder/saved_sessions.py recorded them."""

import json
import shutil

import pytest

from ctxtest.errors import ContextTestError
from ctxtest.runs.agents.transcript_formats import find_transcripts, open_transcript
from ctxtest.runs.events import Blind
from ctxtest.runs.transcripts import documents
from tests.support.cases import FIXTURES

RECORDED = FIXTURES / "transcripts"
AGENTS = ["gemini", "copilot", "opencode"]


def read(path):
    (transcript,) = find_transcripts([str(path)])
    return transcript, list(transcript.events())


def gaps(transcript):
    return [each.why for each in transcript.blindness if each.what in (Blind.ANYTHING, Blind.SUBAGENT_STEPS)]


def uses(events, kind="tool"):
    return [
        (event.agent, verb, use.path.removeprefix("/case/repo/"), event.status)
        for event in events
        for verb, used in (("read", event.reads), ("write", event.writes))
        for use in used
        if event.kind == kind
    ]


USES = [
    ("main", "read", "src/app.py", "ok"),
    ("main", "read", "missing.txt", "error"),
    ("main", "read", "README.md", "ok"),
    ("main", "read", "src/missing.txt", "error"),
    ("main", "write", "src/app.py", "ok"),
    ("main", "write", "NOTES.md", "ok"),
    ("reviewer", "read", "old.txt", "ok"),
]


@pytest.mark.parametrize(("agent", "requests"), [("gemini", 11), ("copilot", 12), ("opencode", 11)])
def test_a_whole_session_with_its_subagent(agent, requests):
    transcript, events = read(RECORDED / agent / "whole/saved")
    assert (transcript.cwd, gaps(transcript), transcript.usage.tokens) == ("/case/repo", [], requests * 410)
    assert uses(events) == USES
    assert [event.text for event in events if event.kind == "user"] == ["Fix the bug in add."]
    assert [event.skills for event in events if event.skills] == [("release",)]
    assert [event.subagent for event in events if event.subagent] == ["reviewer"]
    assert (events[-1].agent, events[-1].text) == ("main", "The bug is fixed.")
    nested = "src/GEMINI.md" if agent == "gemini" else "src/AGENTS.md"
    assert ("main", "read", nested, "ok") in uses(events, "context")


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize("form", ["saved", "stream.jsonl"])
def test_a_run_that_the_service_ended_is_not_whole(agent, form):
    transcript, events = read(RECORDED / agent / "refused" / form)
    assert uses(events) == USES[:1]
    assert gaps(transcript)
    # Gemini CLI saves nothing of the error.
    assert bool(transcript.service_error) == ((agent, form) != ("gemini", "saved"))


def test_copilots_output_shows_the_same_calls():
    transcript, events = read(RECORDED / "copilot/whole/stream.jsonl")
    assert (uses(events), gaps(transcript)) == (USES, [])
    assert [event.status for event in events if event.commands[:1] == ("git push",)] == ["denied"]


def test_geminis_output_leaves_open_whether_a_command_worked():
    transcript, events = read(RECORDED / "gemini/whole/stream.jsonl")
    assert [status for *_, status in uses(events)] == ["ok", "error", "unfinished", "unfinished", "ok", "ok"]
    assert {Blind.OUTPUTS, Blind.SUBAGENT_STEPS} <= {each.what for each in transcript.blindness}
    assert (events[-1].text, transcript.usage.tokens) == ("The bug is fixed.", 11 * 410)


@pytest.mark.parametrize("agent", ["gemini", "opencode"])
def test_a_subagent_that_was_left_behind_is_missed(tmp_path, agent):
    whole, _ = read(RECORDED / agent / "whole/saved")
    transcript, _ = read(shutil.copy(whole.path, tmp_path))
    assert Blind.SUBAGENT_STEPS in {each.what for each in transcript.blindness}
    assert transcript.usage.tokens is None


@pytest.mark.parametrize("agent", AGENTS)
def test_a_session_that_is_cut_off_is_read_as_far_as_it_goes(tmp_path, agent):
    whole, _ = read(RECORDED / agent / "whole/saved")
    with open(whole.path) as file:
        text = file.read()
    (tmp_path / "cut.json").write_text(text[: len(text) // 2])
    transcript, events = read(tmp_path)
    assert uses(events)[:2] == USES[:2]
    assert gaps(transcript)


@pytest.mark.parametrize("indent", [None, 2])
def test_geminis_older_form(tmp_path, monkeypatch, indent):
    whole, _ = read(RECORDED / "gemini/whole/saved")
    header, *rest = (record for _, record in whole.records())
    messages = list({record["id"]: record for record in rest if "id" in record}.values())[1:]
    (tmp_path / "chat.json").write_text(json.dumps(header | {"messages": messages}, indent=indent))
    transcript, events = read(tmp_path)
    assert (transcript.cwd, uses(events)) == ("/case/repo", USES[:-1])
    assert events[0].line == (8 if indent else 1)
    assert Blind.INSTRUCTION_PATHS in {each.what for each in transcript.blindness}
    monkeypatch.setattr(documents, "MAX_DOCUMENT_BYTES", 100)
    with pytest.raises(ContextTestError, match="the limit for one JSON document"):
        list(open_transcript(transcript.path).events())


@pytest.mark.parametrize(
    "record",
    [
        {"type": "text", "sessionID": "ses_1", "messageID": "msg_1", "text": "A part that OpenCode stored."},
        {"type": "gemini", "apiKey": "dummy"},
        {"sessionId": "s", "startTime": 1},
        {"model": "m", "messages": [{"role": "user", "content": "A request."}]},
    ],
)
def test_a_file_that_only_looks_like_a_session_is_passed_over(tmp_path, record):
    (tmp_path / "a.json").write_text(json.dumps(record))
    assert find_transcripts([str(tmp_path)]) == []
