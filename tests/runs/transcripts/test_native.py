import json
import re
from pathlib import Path

import pytest

from ctxtest.errors import ContextTestError
from ctxtest.runs.agents.transcript_formats import open_transcript
from ctxtest.runs.events import CLASSES, Blind, EventKind, PathUse, Usage
from ctxtest.runs.transcripts import native
from tests.support.cases import FIXTURES

HEADER = {"format": "context-test-events", "version": 1, "cwd": "/repo", "blind": []}
END = {"kind": "end"}
RECORDINGS = sorted(str(path.relative_to(FIXTURES)) for path in (FIXTURES / "transcripts").rglob("*.jsonl"))


def read(folder, *records):
    (folder / "events.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    transcript = open_transcript(str(folder / "events.jsonl"))
    return transcript, list(transcript.events())


@pytest.mark.parametrize("name", RECORDINGS)
def test_stored_events_come_back_whole(tmp_path, name):
    source = open_transcript(str(FIXTURES / name))
    events = list(source.events())
    records = native.header_record(source), *map(native.event_record, events), native.closing_record(source)
    stored, again = read(tmp_path, *records)
    assert again == events
    for key in ("cwd", "session", "usage", "blindness", "has_reply", "is_subagent", "service_error", "models"):
        assert getattr(stored, key) == getattr(source, key)


def test_the_example_in_the_manual(tmp_path):
    page = (Path(__file__).parents[3] / "docs/transcripts.md").read_text()
    transcript, events = read(tmp_path, *map(json.loads, re.search(r"```jsonl\n(.*?)```", page, re.S)[1].splitlines()))
    assert [(event.reads, event.writes) for event in events if event.kind == "tool"] == [
        ((PathUse("/work/app/docs/style.md"),), ()),
        ((), (PathUse("/work/app/src/add.py"),)),
    ]
    assert (transcript.blindness, transcript.usage) == ([], Usage(5200, 0.02, None))


@pytest.mark.parametrize(
    "record", [{}, {"kind": "deed"}, {"kind": "tool", "write": ["a"]}, {"kind": "tool", "writes": "a"}, {"kind": []}]
)
def test_a_wrong_record_is_a_gap(tmp_path, record):
    transcript, _ = read(tmp_path, HEADER, {"kind": "message", "x_mine": 1}, record, END)
    assert [(each.what, each.position) for each in transcript.blindness] == [(Blind.ANYTHING, 1)]


@pytest.mark.parametrize(
    ("key", "value"), [("status", "secret"), ("time", "secret"), ("tokens", -1), ("reads", [""]), ("is_answer", 1)]
)
def test_a_wrong_value_is_named_by_its_key_and_not_quoted(tmp_path, key, value):
    transcript, _ = read(tmp_path, HEADER, {"kind": "tool", "x_\ud800": 1, key: value}, END)
    assert [each.why for each in transcript.blindness] == [f"Line 2 has a wrong value for `{key}`."]


def test_every_kind_and_class_of_event_is_valid(tmp_path):
    records = [{"kind": kind, "classes": CLASSES} for kind in EventKind]
    transcript, events = read(tmp_path, HEADER, *records, END)
    assert transcript.blindness == []
    assert [(event.kind, event.classes) for event in events] == [(kind, set(CLASSES)) for kind in EventKind]


def test_a_gap_in_a_later_turn_keeps_its_place(tmp_path):
    gap = END | {"blind": [{"what": "anything", "position": 1}]}
    transcript, _ = read(tmp_path, HEADER, {"kind": "message"}, END, HEADER, {"kind": "message"}, gap)
    assert [each.position for each in transcript.blindness] == [2]


def test_no_closing_record_means_cut_off(tmp_path):
    assert [each.what for each in read(tmp_path, HEADER, {"kind": "message"})[0].blindness] == [Blind.ANYTHING]


def test_what_a_wrapper_never_logs_is_not_taken_for_absent(tmp_path):
    transcript, _ = read(tmp_path, {**HEADER, "blind": None}, {"kind": "tool", "subagent": "scout"}, END)
    assert {Blind.PROMPTS, Blind.INSTRUCTIONS, Blind.SUBAGENT_STEPS} < {each.what for each in transcript.blindness}


def test_a_later_version_is_refused(tmp_path):
    with pytest.raises(ContextTestError, match='"version": 1'):
        read(tmp_path, {**HEADER, "version": 2})
