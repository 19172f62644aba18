"""OpenCode's output, as fixtures/recorder/opencode_transcripts.py recorded it."""

import pytest

from ctxtest.runs.agents.opencode.transcript import OpenCodeRun
from ctxtest.runs.events import Blind
from tests.support.cases import FIXTURES


def read(name):
    transcript = OpenCodeRun(str(FIXTURES / "transcripts/opencode" / name / "stream.jsonl"))
    events = list(transcript.events())
    gaps = [each.why for each in transcript.blindness if each.what is Blind.ANYTHING]
    assert gaps == ([transcript.service_error] if name == "signed-out" else [])
    return transcript, events


def files(event):
    return [use.path for use in event.reads + event.writes]


def test_reads_searches_and_writes_in_the_order_in_which_they_began():
    transcript, events = read("files")
    assert [(event.name or event.text, sorted(event.classes), files(event)) for event in events] == [
        ("I will look at the code.", [], []),
        ("glob", ["search"], []),
        ("grep", ["search"], []),
        ("read", ["read"], ["/case/repo/src/app.py"]),
        ("instructions", [], ["/case/repo/src/AGENTS.md"]),
        ("read", ["search"], []),
        ("bash", ["read", "shell"], ["README.md"]),
        ("bash", ["read", "shell"], ["src/app.py"]),
        ("edit", ["edit", "write"], ["/case/repo/src/app.py"]),
        ("write", ["write"], ["/case/repo/NOTES.md"]),
        ("The bug is fixed.", [], []),
    ]
    assert {event.status for event in events} == {"ok"}
    assert events[4].text.strip() == "Use type hints."
    assert transcript.usage[:2] == (8 * 410, pytest.approx(8 * 0.00023))


def test_failed_and_denied_calls():
    assert [(event.name, event.status, files(event)) for event in read("errors")[1]] == [
        ("read", "error", ["/case/repo/missing.txt"]),
        ("bash", "error", ["missing.txt"]),
        ("read", "denied", ["/case/repo/secret.txt"]),
        ("bash", "denied", []),
        ("nope", "error", []),
        ("skill", "error", []),
        ("bash", "denied", ["old.txt"]),
    ]


def test_a_skill():
    call = read("skill")[1][0]
    assert (call.skills, call.status) == (("release",), "ok")


def test_a_patch():
    assert files(read("patch")[1][0]) == [f"/case/repo/{name}" for name in ("src/app.py", "NOTES.md", "old.txt")]


def test_a_subagent_hides_its_steps_and_its_usage():
    transcript, events = read("subagent")
    assert events[0].subagent == "reviewer"
    assert Blind.SUBAGENT_STEPS in {each.what for each in transcript.blindness}
    assert transcript.usage[:2] == (None, None)


def test_a_refused_request_is_no_reply():
    transcript, events = read("signed-out")
    assert (events, transcript.has_reply) == ([], False)
