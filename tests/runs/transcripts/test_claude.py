import copy
import json
import shutil
from pathlib import Path

import pytest

from ctxtest.runs.agents.transcript_formats import find_transcripts, open_transcript
from ctxtest.runs.events import MAIN, Blind, PathUse
from tests.support.cases import FIXTURES

FOLDER = FIXTURES / "transcripts"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())["transcripts"]
RUNS = {name[7:]: run for name, run in EXPECTED.items() if name.startswith("claude/")}
FORMS = ("session", "stream")
STREAM_BLINDNESS = {Blind.PROMPTS, Blind.INSTRUCTIONS, Blind.INSTRUCTION_PATHS, Blind.USER_SKILLS}
every_run = pytest.mark.parametrize("name", RUNS)
both_forms = pytest.mark.parametrize("form", FORMS)


def read(path):
    transcript = open_transcript(str(path))
    return transcript, list(transcript.events())


def recorded(name, form):
    return [json.loads(line) for line in (FOLDER / RUNS[name][form]).read_text().splitlines()]


@pytest.fixture
def replay(tmp_path):
    def write_and_read(records):
        (tmp_path / "run.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
        return read(tmp_path / "run.jsonl")

    return write_and_read


def hidden(transcript):
    return {each.what for each in transcript.blindness} - STREAM_BLINDNESS


def assert_thread(events, expected, form):
    calls = [event for event in events if event.kind == "tool"]
    worked = [call for call in calls if call.status == "ok"]
    assert [{"name": call.name, "outcome": call.status} for call in calls] == expected["tools"]
    assert [event.text for event in events if event.kind == "message"] == expected["assistant_text"]
    assert [use.path for call in worked for use in call.reads] == expected["files_read"]
    assert [use.path for call in worked for use in call.writes] == expected["files_written"]
    skills = [each["name"] for each in expected["skills_invoked"] if form == "session" or each["how"] == "tool"]
    assert [event.skills[0] for event in events if event.skills and event.status == "ok"] == skills
    if "commands" in expected:
        assert [call.commands[0] for call in calls if call.commands] == expected["commands"]
    if form == "session":
        prompts = [event for event in events if (event.kind == "user" and not event.is_answer) or event.name == "task"]
        assert [event.text for event in prompts] == expected["prompts"]
        loaded = [event.reads[0].path for event in events if event.name in ("instructions", "nested_memory")]
        assert list(dict.fromkeys(loaded)) == expected["instructions"]
        assert [event.reads[0].path for event in events if event.name == "file"] == expected.get("files_attached", [])


@every_run
@both_forms
def test_a_recording_gives_the_expected_events(name, form):
    expected = RUNS[name]
    transcript, events = read(FOLDER / expected[form])
    assert (transcript.format, transcript.cwd, transcript.has_reply) == (f"claude-{form}", "/case/repo", True)
    assert transcript.session == Path(expected["session"]).stem
    assert {each.what for each in transcript.blindness} == (STREAM_BLINDNESS if form == "stream" else set())
    assert_thread([event for event in events if event.agent == MAIN], expected, form)
    assert [each.subagent for each in events if each.subagent is not None] == [s["type"] for s in expected["subagents"]]
    for subagent in expected["subagents"]:
        assert_thread([event for event in events if event.agent == subagent["type"]], subagent, form)
    refused = [event.skills[0] for event in events if event.skills and event.status != "ok"]
    assert refused == expected.get("skills_refused", [])
    talk = [event.text for event in events if event.is_question or event.is_answer]
    assert talk == [text for each in expected.get("questions", []) for text in (each["question"], each["answer"])]


@every_run
def test_both_forms_agree_on_the_order_of_calls_and_on_usage(name):
    (session, saved), (stream, streamed) = (read(FOLDER / RUNS[name][form]) for form in FORMS)
    saved, streamed = ([(e.agent, e.name, e.skills) for e in each if e.kind == "tool"] for each in (saved, streamed))
    assert saved == streamed
    assert session.usage[:2] == stream.usage[:2]
    assert session.usage.tokens >= sum(RUNS[name]["usage"].values())
    assert min(session.usage.cost_usd, session.usage.seconds, stream.usage.seconds) > 0


def test_tokens_are_counted_once_a_reply_where_there_are_no_totals(replay):
    transcript, _ = replay(record for record in recorded("files", "session") if record["type"] != "cost-state")
    assert transcript.usage[:2] == (sum(RUNS["files"]["usage"].values()), None)


def test_hooks_and_listings_are_context():
    _, events = read(FOLDER / RUNS["skills"]["session"])
    assert set(RUNS["skills"]["hook_context"]) == {event.text for event in events if event.name.startswith("hook_")}
    assert "- release: " in next(event.text for event in events if event.name == "skill_listing")


@both_forms
@pytest.mark.parametrize("name", ["files", "errors"])
def test_a_run_that_is_cut_between_lines_says_so(replay, name, form):
    records = recorded(name, form)
    talk = [number for number, record in enumerate(records) if record["type"] in ("assistant", "user")]
    for end in talk[1:]:
        assert Blind.ANYTHING in hidden(replay(records[:end])[0]), end
    assert Blind.ANYTHING in hidden(replay(records[talk[1] :])[0])


@both_forms
def test_only_an_unknown_record_that_could_hold_an_action_is_a_gap(replay, form):
    records = recorded("files", form)
    assert not hidden(replay([*records, {"type": "title", "title": "A fix"}])[0])
    assert hidden(replay([*records, {"type": "deed", "call": {"name": "Write"}}])[0]) == {Blind.ANYTHING}


@both_forms
def test_fields_of_the_wrong_type_do_no_harm(replay, form):
    def spoilt(value):
        yield from (None, 7, "x", [[]], {"a": {}})
        for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
            for each in spoilt(value[key]):
                changed = copy.copy(value)
                changed[key] = each
                yield changed

    def small(record):
        return record["type"] in ("user", "assistant", "result", "cost-state")

    records = recorded("question-compact", form)
    variants = [each for record in records if small(record) for each in spoilt(record)]
    transcript, events = replay(records + variants)
    assert events[:3] == replay(records)[1][:3]
    assert Blind.ANYTHING in hidden(transcript)


def test_missing_and_cut_subagent_files_hide_only_their_steps(tmp_path):
    folder = shutil.copytree(FOLDER / "claude/subagents", tmp_path / "run")
    session, child = next(folder.glob("0*.jsonl")), next(folder.rglob("agent-*.jsonl"))
    child.write_text("".join(child.read_text().splitlines(keepends=True)[:-1]))
    assert hidden(read(session)[0]) == {Blind.SUBAGENT_STEPS}
    child.unlink()
    assert hidden(read(session)[0]) == {Blind.SUBAGENT_STEPS}


def test_children_join_their_parent_or_stand_alone():
    assert len(find_transcripts([str(FOLDER / "claude")])) == 2 * len(RUNS)
    (alone,) = find_transcripts([str((FOLDER / RUNS["forked-skill"]["session"]).with_suffix(""))])
    assert alone.is_subagent
    assert [event.skills for event in alone.events() if event.skills] == [("audit",)]


@both_forms
def test_a_skill_answers_to_its_alias_its_bare_name_and_its_folder(replay, form):
    text = json.dumps(recorded("skills", form)).replace('"skill": "release"', '"skill": "/ship"')
    _, events = replay(json.loads(text.replace('"commandName": "release"', '"commandName": "kit:cut"')))
    assert set(next(event.skills for event in events if event.skills)) == {"kit:cut", "cut", "ship", "release"}


@both_forms
def test_only_a_dialog_counts_as_accepted(form):
    _, asked = read(FOLDER / RUNS["question-compact"][form])
    assert [event.name for event in asked if event.is_accepted] == ["AskUserQuestion"]
    assert [event.name for event in asked if event.waited and event.kind == "tool"] == ["AskUserQuestion", "Write"]
    assert not any(event.is_accepted for event in read(FOLDER / RUNS["files"][form])[1])


@both_forms
def test_the_time_between_turns_is_not_work(replay, form):
    records = recorded("skills", form)
    turn = next(number for number, record in enumerate(records) if record["type"] in ("result", "cost-state")) + 1
    later = json.loads(json.dumps(records[turn:]).replace("T02:", "T05:"))
    assert replay(records[:turn] + later)[0].usage.seconds == pytest.approx(replay(records)[0].usage.seconds, abs=0.01)


@pytest.mark.parametrize(("move", "path"), [("cd src && ls", "/repo/src/a"), ('cd "$X"', "a"), ("ls", "/repo/a")])
def test_a_stream_follows_cd_or_forgets_the_folder(replay, move, path):
    records = [{"type": "system", "subtype": "init", "session_id": "s", "cwd": "/repo"}]
    for command in (move, "cat a"):
        call = {"type": "tool_use", "id": command, "name": "Bash", "input": {"command": command}}
        records.append({"type": "assistant", "message": {"content": [call]}})
        records.append({"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": command}]}})
    assert replay(records)[1][-1].reads == (PathUse(path),)


def test_text_that_the_program_made_up_is_no_reply(replay):
    message = {"model": "<synthetic>", "content": [{"type": "text", "text": "Please run /login"}]}
    transcript, events = replay([recorded("files", "stream")[0], {"type": "assistant", "message": message}])
    assert (events, transcript.has_reply) == ([], False)


@pytest.mark.parametrize(("name", "tokens"), [("files", 2580), ("subagents", None), ("question-compact", None)])
def test_without_totals_by_model_a_streams_usage_counts_where_it_is_whole(tmp_path, name, tokens):
    records = map(json.loads, (FOLDER / RUNS[name]["stream"]).read_text().splitlines())
    no_totals = {"modelUsage": {}, "model_usage_since_last_result": {}}
    (tmp_path / "old.jsonl").write_text("".join(json.dumps(record | no_totals) + "\n" for record in records))
    assert read(tmp_path / "old.jsonl")[0].usage.tokens == tokens
