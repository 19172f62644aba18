import json
import sys
import tracemalloc

import pytest

from ctxtest.runs.agents.transcript_formats import open_transcript
from ctxtest.runs.records import DiffStat
from ctxtest.runs.run_folder import read_runs
from tests.runs.evaluation.project import STAND_IN
from tests.support.workspace import skill

AWKWARD = """it's "{workspace}" {prompt} {x} $(touch ran) `id` \\n é\n"""


def verdicts(row):
    return {check.id: check.status for check in row.checks}


def check(name, expect, **matcher):
    return {"id": name, "expect": expect, **matcher}


def test_a_row_has_usage_and_the_patch_leaves_out_the_set_up(project):
    validate = [
        'grep -q +done "$CONTEXT_TEST_PATCH"',
        'grep -q Write "$CONTEXT_TEST_TRANSCRIPT" "$CONTEXT_TEST_EVENTS"',
    ]
    project.spec({"id": "../a b", "prompt": "solve crash"}, setup=["echo x > built"], validate=validate).eval()
    row = project.row()
    assert (row.status, row.validation, row.tokens, row.cost_usd) == ("passed", "passed", 100, 0.25)
    assert (row.tool_calls, row.denied, row.diff) == (1, 0, DiffStat(1, 1, 0))
    assert row.folder.startswith("cases/a-b_") and project.file("prompt.txt").read_text() == "solve crash"


def test_a_failed_set_up_is_an_error_and_starts_no_agent(project):
    project.spec("solve", setup=["echo broken; exit 4", "echo later"]).eval(code=2)
    assert "exited with 4" in project.row().error and not project.notes("launches")
    assert "later" not in project.file("setup.log").read_text()


@pytest.mark.parametrize(
    "command", [["cat"], ["printf", "%s", "{prompt}"], ["cat", "{prompt_file}", "-"]], ids=["stdin", "argument", "file"]
)
def test_a_prompt_arrives_as_written(project, command):
    project.spec({"prompt": AWKWARD, "checks": [check("any", "unused", tool="*")]}, command=command).eval()
    assert project.file("stdout.log").read_text() == AWKWARD
    assert (project.row().status, project.row().tokens, project.row().diff.files) == ("unknown", None, 0)


@pytest.mark.slow
def test_a_huge_prompt_that_is_not_read_is_no_fault(project):
    project.spec("x" * 300_000, command=["true"]).eval()
    assert project.row().status == "passed"


@pytest.mark.slow
def test_a_flood_stays_out_of_memory(project):
    project.spec("x", command=["sh", "-c", "head -c 150000000 /dev/zero | tr '\\0' x"])
    tracemalloc.start()
    project.eval()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert project.file("stdout.log").stat().st_size == 150_000_000 and peak < 75_000_000
    project.file("stdout.log").unlink()


def test_the_agent_sees_neither_the_project_nor_the_variant(project):
    repo = str(project.workspace.repo)
    project.workspace.with_env(PWD=repo, OLDPWD=f"{repo}/src", GITHUB_WORKSPACE=repo, GIT_AUTHOR_NAME="telltale")
    look = 'env; pwd; echo "$0"; ls -l /proc/$$/fd; git log'
    project.spec("x", command=["sh", "-c", look, "{output_dir}"], variants={"telltale": {}}).eval()
    seen = project.file("stdout.log").read_text()
    assert "PWD=" in seen and repo not in seen and "telltale" not in seen


def test_a_conversation_has_its_prompts_in_place_and_counts_usage_once(project):
    case = {
        "prompt": ["look", "solve"],
        "checks": [check("asked", "order", first={"user": "solve"}, then={"write": "done"})],
    }
    project.spec(case, prompt_template="{case}: {prompt}").eval()
    assert (project.row().status, project.row().tokens, project.row().cost_usd) == ("passed", 200, 0.5)
    events = [event for event in open_transcript(str(project.file("events.jsonl"))).events() if event.kind != "context"]
    assert [event.text or event.name for event in events] == [
        "c0: look",
        "Turn 1 is over.",
        "solve",
        "Write",
        "Turn 2 is over.",
    ]
    assert events[0].time < events[2].time


@pytest.mark.slow
def test_a_later_turn_with_no_reply_is_an_error_that_still_cost_money(project):
    (project.record / "out-of-quota").touch()
    project.spec({"prompt": ["look", "solve"]}).eval(code=2)
    assert (project.row().status, project.row().cost_usd) == ("error", 0.25)


@pytest.mark.parametrize("mode", ["w", "a"])
def test_a_written_transcript_may_hold_one_turn_or_all(project, mode):
    header, end = json.dumps({"format": "context-test-events", "version": 1}), json.dumps({"kind": "end", "tokens": 7})
    message = "json.dumps(dict(kind='message', text=sys.stdin.read()))"
    code = f"import json, sys; print({header!r}, {message}, {end!r}, sep='\\n', file=open(sys.argv[1], {mode!r}))"
    command = [sys.executable, "-I", "-S", "-c", code, "{output_dir}/transcript.jsonl"]
    project.spec({"prompt": ["a", "b"]}, agent={"command": command, "resume": command}).eval()
    assert project.row().tokens == 14
    assert [event.text for event in open_transcript(str(project.file("events.jsonl"))).events()] == ["a", "a", "b", "b"]


def test_the_linter_settles_what_a_stream_hides(project):
    project.workspace.write(
        {"src/CLAUDE.md": "Nested.", "docs/a.md": "A.", ".claude/skills/ship/SKILL.md": skill("ship")}
    )
    checks = [
        check("sent", "used", read="/CLAUDE.md"),
        check("read", "used", read="docs/a.md"),
        check("not-read", "unused", read="docs/a.md"),
        check("nested", "unused", read="src/CLAUDE.md"),
        check("skill", "unused", skill="ship"),
        check("body", "unused", read="**/SKILL.md"),
        check("prompt", "unused", user="absent"),
    ]
    project.workspace.commit()
    project.spec("see /usr/bin", "/ship @docs/a.md", "delegate", top={"checks": checks}, variants=None)
    project.eval("--jobs", "2")
    without, plain, _, named, _, delegated = map(verdicts, project.rows())
    assert plain == dict.fromkeys(plain, "PASS") | {"read": "FAIL", "nested": "UNKNOWN"}
    assert without == plain | {"sent": "FAIL", "nested": "PASS"}
    assert named == plain | dict.fromkeys(("read", "not-read", "skill", "body"), "UNKNOWN")
    assert delegated["skill"] == "UNKNOWN"


@pytest.mark.parametrize(
    ("section", "verdict"), [({"setup": ["rm CLAUDE.md"]}, "FAIL"), ({"command": [*STAND_IN, "--bare"]}, "UNKNOWN")]
)
def test_a_file_counts_as_loaded_only_if_this_very_run_would_load_it(project, section, verdict):
    project.spec({"prompt": "x", "checks": [check("sent", "used", read="CLAUDE.md")]}, **section).eval()
    assert verdicts(project.row()) == {"sent": verdict}


def test_a_row_names_its_models(project):
    project.spec("solve").eval()
    assert project.row().models == ("m",)


@pytest.mark.parametrize(
    ("prompt", "launches", "cost"),
    [("overload", 1, 0.25), (["overload", "solve"], 1, 0.25), (["look", "overload"], 2, 0.5)],
    ids=["only turn", "first turn", "last turn"],
)
def test_a_service_error_with_exit_0_is_an_error_that_costs_money_and_is_retried(project, prompt, launches, cost):
    project.spec({"prompt": prompt, "checks": [check("calm", "unused", tool="Bash")]}).eval(code=2)
    assert (project.row().status, project.row().cost_usd, project.row().checks) == ("error", cost, ())
    assert len(project.notes("launches")) == launches
    (project.record / "go-on").touch()
    project.resume()
    assert project.row().status == "passed"
    assert read_runs([str(project.folder)]).spent_usd == cost + project.row().cost_usd
