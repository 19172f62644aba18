import json

import pytest

from ctxtest.errors import ContextTestError
from ctxtest.runs.agents.transcript_formats import find_transcripts, open_transcript
from ctxtest.runs.events import Event, EventKind
from ctxtest.runs.transcripts import reader, records
from ctxtest.runs.transcripts.reader import MAX_GAPS
from ctxtest.runs.transcripts.records import resolve
from tests.support.cases import FIXTURES

STREAM = (FIXTURES / "transcripts/claude/files/stream.jsonl").read_text()


def read(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    transcript = open_transcript(str(path))
    events = list(transcript.events())
    return events, [(each.why, each.position) for each in transcript.blindness if each.position is not None]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_files_from_windows(tmp_path, encoding):
    assert read(tmp_path / "a", STREAM.replace("\n", "\r\n"), encoding) == read(tmp_path / "a", STREAM)


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("{oops", "is not JSON"),
        ("[" * 9000, "is not JSON"),
        ("[]", "is not a JSON object"),
        ("x" * 30_000, "is longer"),
    ],
    ids=["broken", "deep", "list", "long"],
)
def test_a_bad_line_is_a_gap_at_its_place(tmp_path, monkeypatch, line, why):
    monkeypatch.setattr(records, "MAX_LINE_CHARACTERS", 10_000)
    lines = STREAM.splitlines()
    events, [(reason, position)] = read(tmp_path / "a", "\n".join([*lines[:4], line, *lines[4:]]))
    assert (reason.startswith(f"Line 5 {why}"), position, len(events)) == (True, 1, 8)


def test_many_gaps_keep_the_first_and_the_last(tmp_path):
    _, gaps = read(tmp_path / "a", "banner\n" * 100 + STREAM + '{"type')
    assert (len(gaps), gaps[0][1], gaps[-1][1]) == (MAX_GAPS, 0, 8)
    assert gaps[-1][0].endswith("is cut off.")


@pytest.mark.parametrize("text", ["", "# Notes\n", json.dumps({"type": "user", "message": "hi"})])
def test_another_file_is_refused_when_named_and_passed_over_in_a_folder(tmp_path, text):
    (tmp_path / "a.jsonl").write_text(text)
    assert find_transcripts([str(tmp_path)]) == []
    with pytest.raises(ContextTestError, match="not a transcript"):
        find_transcripts([str(tmp_path / "a.jsonl")])


@pytest.mark.parametrize(("size", "most"), [(0, reader.MAX_ITEMS), (reader.MAX_CHARACTERS // 4, 4)])
def test_calls_without_results_do_not_pile_up(size, most):
    held, released = reader.Backlog(), []
    for line in range(most + 3):
        held.add(Event("a", line, EventKind.TOOL, input="x" * size), str(line))
        released += held.release()
    assert [event.line for event in released] == [0, 1, 2]


def test_a_transcript_past_the_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "MAX_FILE_BYTES", 1000)
    (tmp_path / "build.log").write_text("No transcript.\n" * 1000)
    assert find_transcripts([str(tmp_path)]) == []
    (tmp_path / "a.jsonl").write_text(STREAM)
    with pytest.raises(ContextTestError, match=r"a\.jsonl is larger than"):
        find_transcripts([str(tmp_path)])


@pytest.mark.parametrize(
    ("names", "found"),
    [
        ("prompt.txt events.jsonl transcript.jsonl stdout.log", ["events.jsonl"]),
        ("prompt.txt transcript.jsonl stdout.log", ["transcript.jsonl"]),
        ("prompt.txt stdout.log", ["stdout.log"]),
        ("events.jsonl stdout.log", ["events.jsonl", "stdout.log"]),
    ],
)
def test_a_run_that_eval_stored_is_found_once(tmp_path, names, found):
    for name in names.split():
        (tmp_path / name).write_text("Fix it." if name == "prompt.txt" else STREAM)
    assert [each.path for each in find_transcripts([str(tmp_path)])] == [str(tmp_path / name) for name in found]


def test_windows_paths():
    assert resolve("src\\..\\a.md", resolve("c:\\work")) == "C:/work/a.md"
