"""Errors, fallbacks and resumed runs, as fixtures/recorder/endings.py recorded them."""

import json

import pytest

from ctxtest.runs.agents.opencode.subagents import add_subagent_usage
from ctxtest.runs.agents.transcript_formats import open_transcript
from ctxtest.runs.checking.model import Check, Matcher
from ctxtest.runs.checking.running import run_checks
from tests.support.cases import FIXTURES

FOLDER = FIXTURES / "transcripts/endings"
FORMS = ["claude/stream", "claude/saved-1", "codex/stream", "codex/saved-1", "opencode/stream"]
CHECKS = [
    Check("ran", "used", (Matcher(tool=("shell",)),)),
    Check("never ran", "unused", (Matcher(tool=("shell",)),)),
    Check("browsed", "used", (Matcher(tool=("web",)),)),
    Check("never browsed", "unused", (Matcher(tool=("web",)),)),
]
TURN_TOKENS, TURN_COST = 820, 0.0018


def recorded(form, scenario):
    agent, name = form.split("/")
    return [json.loads(line) for line in (FOLDER / f"{agent}-{scenario}/{name}.jsonl").read_text().splitlines()]


@pytest.fixture
def read(tmp_path):
    def read(records):
        (tmp_path / "run.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
        transcript = open_transcript(str(tmp_path / "run.jsonl"))
        list(transcript.events())
        return transcript

    return read


def verdicts(transcript):
    return [result.status for result in run_checks(transcript, CHECKS)]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("scenario", ["rate-limit", "server-error"])
def test_a_service_error_leaves_open_what_a_longer_run_could_change(read, form, scenario):
    transcript = read(recorded(form, scenario))
    assert transcript.service_error.startswith("The model's service ended the run")
    assert ("a rate limit (HTTP 429)" in transcript.service_error) == (scenario == "rate-limit")
    assert verdicts(transcript) == ["PASS", "FAIL", "UNKNOWN", "UNKNOWN"]


@pytest.mark.parametrize(
    ("form", "scenario"),
    [(form, scenario) for form in FORMS for scenario in ("recovered", "overflow")]
    + [(form, scenario) for form in FORMS[:2] for scenario in ("turn-limit", "fallback")],
)
def test_other_endings_are_the_runs_own(read, form, scenario):
    transcript = read(recorded(form, scenario))
    assert (transcript.service_error, verdicts(transcript)) == (None, ["PASS", "FAIL", "FAIL", "PASS"])


@pytest.mark.parametrize("form", FORMS)
def test_a_later_turn_makes_up_for_a_lost_one_only_in_a_saved_session(read, form):
    transcript = read(recorded(form, "rate-limit") + recorded(form, "recovered"))
    assert (transcript.service_error is None) == ("saved" in form)


@pytest.mark.parametrize(("form", "dropped"), [("claude/stream", 2), ("codex/stream", 2)])
def test_a_run_that_was_stopped_while_it_retried(read, form, dropped):
    assert read(recorded(form, "server-error")[:-dropped]).service_error


def test_an_older_claude_code_gives_no_terminal_reason(read):
    *records, result = recorded("claude/stream", "rate-limit")
    del result["terminal_reason"], result["api_error_status"]
    assert read([*records, result]).service_error


@pytest.mark.parametrize(
    ("form", "scenario", "models"),
    [
        ("claude/stream", "fallback", ("claude-opus-4-5", "claude-sonnet-4-5")),
        ("claude/saved-1", "fallback", ("claude-opus-4-5", "claude-sonnet-4-5")),
        ("claude/stream", "rate-limit", ("claude-opus-4-5",)),
        ("codex/saved-1", "recovered", ("gpt-6.3-astra",)),
        ("codex/stream", "recovered", ()),
        ("opencode/stream", "recovered", ()),
    ],
)
def test_the_models_that_answered(read, form, scenario, models):
    assert read(recorded(form, scenario)).models == models


def test_codex_names_the_model_that_it_was_rerouted_to(read):
    notice = {"type": "item.completed", "item": {"type": "error", "message": "model rerouted: big -> small (Capacity)"}}
    records = recorded("codex/stream", "recovered")
    assert read([*records[:2], notice, *records[2:]]).models == ("small",)


def test_a_failed_codex_turn_hides_its_tokens(read):
    whole = recorded("codex/stream", "recovered")
    assert read([*whole, whole[0], *recorded("codex/stream", "overflow")[1:]]).usage.tokens is None


def test_a_wrapper_can_report_a_service_error(read):
    header = {"format": "context-test-events", "version": 1, "blind": []}
    ending = {"kind": "end", "service_error": "A rate limit ended the run.", "models": ["big"]}
    transcript = read([header, {"kind": "tool", "command": "ls"}, ending])
    assert (transcript.service_error, transcript.models) == ("A rate limit ended the run.", ("big",))
    assert verdicts(transcript) == ["PASS", "FAIL", "UNKNOWN", "UNKNOWN"]


def as_release(records, version, totals_are_per_call):
    """Return the records as a release without `model_usage_since_last_result` would have printed them."""
    for record in records:
        if record.get("subtype") == "init":
            record["claude_code_version"] = version
        turn = record.pop("model_usage_since_last_result", None)
        if turn and totals_are_per_call:
            record.update(modelUsage=turn, total_cost_usd=sum(model["costUSD"] for model in turn.values()))
    return records


@pytest.mark.parametrize("scenario", ["resumed", "forked"])
@pytest.mark.parametrize(
    "release", [None, ("2.1.277", False), ("2.1.276", True), ("2.1.276", False)], ids=["new", "277", "old", "one call"]
)
def test_each_turn_of_a_conversation_is_counted_once(read, scenario, release):
    records = recorded("claude/stream", scenario)
    usage = read(as_release(records, *release) if release else records).usage
    assert (usage.tokens, usage.cost_usd) == (2 * TURN_TOKENS, pytest.approx(2 * TURN_COST))


def test_calls_that_share_no_session_are_added(read):
    records = recorded("claude/stream", "turn-limit") + recorded("claude/stream", "recovered")
    assert read(as_release(records, "2.1.277", False)).usage.cost_usd == pytest.approx(1.5 * TURN_COST)


@pytest.mark.parametrize(("length", "usage"), [(None, (2 * TURN_TOKENS, pytest.approx(0.00092))), (50, (None, None))])
def test_an_opencode_subagent_is_priced_from_its_whole_export(read, length, usage):
    exported = (FOLDER / "opencode-subagent/export.json").read_bytes()
    exports = {json.loads(exported)["info"]["id"]: exported[:length]}
    transcript = read(recorded("opencode/stream", "subagent"))
    blindness = transcript.blindness
    add_subagent_usage(transcript.path, exports.get)
    list(transcript.events())
    assert (transcript.usage[:2], transcript.blindness) == (usage, blindness)
