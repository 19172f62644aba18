import json
import shutil
import subprocess
import sys

import jsonschema_rs
import pytest
from junitparser import JUnitXml

from ctxtest.resources import schema_text
from ctxtest.runs.events import Event, EventKind
from ctxtest.runs.spec.model import Case, Spec
from ctxtest.runs.trace.report import Assigner
from tests.support.cases import FIXTURES
from tests.support.workspace import validator

CLAUDE = FIXTURES / "transcripts/claude"
FIX = "Fix the bug in add."
WRITES = {"id": "writes", "expect": "used", "write": "src/app.py"}


def session(name):
    return next((CLAUDE / name).glob("*-*.jsonl")).read_text()


@pytest.fixture
def runs(workspace):
    """Two runs of one prompt, of which only `good` writes src/app.py, and one in which a skill fires."""
    good = session("files")
    files = {"good": good, "bad": good.replace("app.py", "other.py"), "release": session("skills")}
    return workspace.write({f"runs/{name}.jsonl": text for name, text in files.items()} | {"runs/notes.txt": "Notes"})


def with_spec(workspace, **keys):
    return workspace.write({".context-evals.yml": json.dumps({"version": 1, **keys})})


def report_of(workspace, *arguments):
    result = workspace.run("trace", *arguments, "--format", "json")
    assert result.code in (0, 1), result.stderr
    report = json.loads(result.stdout)
    validator("trace").validate(report)
    assert report["exitCode"] == result.code
    return report


def test_a_top_level_check_applies_to_every_transcript(runs):
    report = report_of(with_spec(runs, checks=[WRITES]), "runs")
    assert (report["summary"], report["exitCode"]) == ({"pass": 1, "fail": 2, "unknown": 0, "skip": 0}, 1)
    assert report["checks"] == [{"id": "writes", "counts": report["summary"], "rate": 1 / 3}]
    assert report["unmatchedTranscripts"] == []
    (citation,) = report["transcripts"][1]["results"][0]["evidence"]
    assert (citation["file"], citation["line"]) == ("runs/good.jsonl", 53)


@pytest.mark.parametrize(("keys", "code"), [({}, 1), ({"min_pass": 0.51}, 1), ({"min_pass": 0.5}, 0)])
def test_min_pass(runs, keys, code):
    with_spec(runs, cases=[{"id": "fix", "prompt": FIX, "checks": [WRITES], **keys}])
    report = report_of(runs, "runs")
    assert (report["exitCode"], report["cases"][0]["rate"]) == (code, 0.5)
    junit = JUnitXml.fromstring(runs.run("trace", "runs", "--format", "junit").stdout.encode())
    assert (junit.tests, junit.failures) == (3, code)


def test_prompts_match_whatever_their_whitespace_and_the_rest_is_listed(runs):
    cases = [{"id": "fix", "prompt": "Fix the\n bug in add.\n", "checks": [WRITES]}, {"id": "idle", "prompt": "Fix"}]
    report = report_of(with_spec(runs, cases=cases), "runs")
    assert [each["path"] for each in report["transcripts"]] == ["runs/bad.jsonl", "runs/good.jsonl"]
    assert [each["path"] for each in report["unmatchedTranscripts"]] == ["runs/release.jsonl"]
    assert report["unmatchedCases"] == ["idle"]


def test_a_prompt_is_known_inside_the_template(runs):
    cases = [{"id": "add", "prompt": "Fix the bug", "checks": [WRITES]}]
    with_spec(runs, cases=cases, eval={"prompt_template": "{prompt} in {case}."})
    assert report_of(runs, "runs/good.jsonl")["cases"][0]["status"] == "PASS"


@pytest.mark.parametrize(("kind", "matched"), [(EventKind.USER, 1), (EventKind.MESSAGE, 0)])
def test_finding_the_case_reads_no_further_than_it_must(kind, matched):
    class Endless:
        def events(self):
            yield Event("a", 1, EventKind.CONTEXT)
            yield Event("a", 2, kind, text="Go")
            pytest.fail("it read on")

    assert len(Assigner(Spec("", "", cases=(Case("a", ("Go",)),)), None).assign(Endless()).cases) == matched


def test_a_stream_needs_its_case_named(workspace):
    shutil.copy(CLAUDE / "files/stream.jsonl", workspace.repo)
    with_spec(workspace, cases=[{"id": "fix", "prompt": FIX, "checks": [WRITES]}])
    result = workspace.run("trace", "stream.jsonl")
    assert result.code == 2
    assert "no check applied" in result.stderr
    assert "Name its case with --case" in result.stderr
    assert report_of(workspace, "stream.jsonl", "--case", "fix")["summary"]["pass"] == 1


def test_triggers(runs):
    triggers = {"release": {"should": ["Cut release 1.2.", FIX]}, "deploy": {"should_not": ["Cut release 1.2.", FIX]}}
    release, deploy = report_of(with_spec(runs, triggers=triggers), "runs")["triggers"]
    assert (release["recall"], release["missed"], "falseTriggerRate" in release) == (1 / 3, [FIX], False)
    assert (deploy["falseTriggerRate"], deploy["falselyTriggered"]) == (1 / 3, ["Cut release 1.2."])
    assert f"SKILL release · recall 1 of 3 (33.3%)\n    MISSED {FIX}\n" in runs.run("trace", "runs").stdout


def test_an_unknown_run_keeps_a_case_from_passing_and_fails_only_when_strict(runs):
    runs.write({"runs/bad.jsonl": "\n".join(session("files").split("\n")[:37])[:-20]})
    with_spec(runs, cases=[{"id": "fix", "prompt": FIX, "checks": [WRITES]}])
    report = report_of(runs, "runs")
    assert (report["cases"][0]["status"], report["cases"][0]["rate"], report["exitCode"]) == ("UNKNOWN", 1, 0)
    assert runs.run("trace", "runs", "--strict").code == 1


def test_skip_exits_0(runs):
    report = report_of(with_spec(runs, checks=[WRITES | {"when": {"says": "never said"}}]), "runs", "--strict")
    assert (report["summary"]["skip"], report["exitCode"]) == (3, 0)


def test_root_and_the_nearest_spec(runs):
    with_spec(runs, checks=[{"expect": "used", "write": "/app.py"}])
    runs.host = runs.host._replace(shell_folder="/case/repo/runs")
    assert runs.run("trace", "good.jsonl").code == 1
    assert runs.run("trace", "good.jsonl", "--root", "../src/").code == 0


def test_an_open_agents_file_applies_to_every_transcript(runs):
    runs.write({"a.yaml": "retries: 2\nbehavior: {mustUseTools: [bash, glob], expectedContextFiles: [app.py]}"})
    statuses = [[r["status"] for r in t["results"]] for t in report_of(runs, "runs", "--spec", "a.yaml")["transcripts"]]
    assert statuses == [["PASS", "PASS", "FAIL"], ["PASS"] * 3, ["FAIL"] * 3]
    assert runs.run("trace", "runs", "--spec", "a.yaml").stderr == "warning: a.yaml:1: not acted on: retries.\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["runs/notes.txt"], "not a transcript"),
        (["docs"], "no transcript is in docs"),
        (["runs", "--case", "fxi"], "Did you mean fix?"),
        (["runs", "--case", "idle"], "the case idle has no checks"),
        (["runs", "--spec", "gone.yml"], "gone.yml: the spec cannot be read"),
        (["runs", "--text"], "only with --events"),
        (["runs", "--events", "--format", "junit"], "no JUnit form"),
        (["runs", "--events", "--output", "runs/good.jsonl"], "would overwrite"),
        (["runs", "--output", ".context-evals.yml"], "would overwrite"),
    ],
)
def test_exit_2(runs, arguments, message):
    with_spec(runs, cases=[{"id": "fix", "prompt": FIX, "checks": [WRITES]}, {"id": "idle", "prompt": "Rest"}])
    result = runs.write({"docs/a.md": "Text"}).run("trace", *arguments)
    assert (result.code, result.stdout) == (2, "")
    assert message in result.stderr


def test_no_spec(runs):
    result = runs.run("trace", "runs")
    assert (result.code, "no .context-evals.yml" in result.stderr) == (2, True)


@pytest.mark.parametrize("name", ["terminal", "markdown", "json", "junit"])
def test_a_report_cites_lines_and_quotes_nothing(runs, name):
    with_spec(runs, checks=[{"id": "a", "expect": "unused", "says": "."}, {"expect": "unused", "output": "."}])
    text = runs.run("trace", "runs", "--format", name).stdout
    assert "runs/good.jsonl:24" in text or '"line": 24' in text
    assert not any(quote in text for quote in (FIX, "The bug is fixed", "return a - b"))


@pytest.mark.parametrize("name", ["terminal", "markdown", "json"])
def test_the_timeline_quotes_only_when_asked(runs, name):
    arguments = ("trace", "runs", "--events", "--format", name)
    bare, quoting = runs.run(*arguments).stdout, runs.run(*arguments, "--text").stdout
    assert "src/app.py" in bare
    for quote in (FIX, "The bug is fixed", "return a - b", "cat README.md"):
        assert (quote in bare, quote in quoting) == (False, True)


def test_the_timeline_as_json_in_a_file(runs):
    shutil.copy(CLAUDE / "files/stream.jsonl", runs.repo / "runs")
    result = runs.run("trace", "runs", "--events", "--text", "--format", "json", "--output", "out/events.json")
    timeline = json.loads((runs.repo / "out/events.json").read_text())
    definitions = json.loads(schema_text("trace"))["definitions"]
    jsonschema_rs.validate(definitions["timeline"] | {"definitions": definitions}, timeline)
    _, good, _, stream = timeline["transcripts"]
    assert [event["writes"] for event in good["events"] if event["writes"]] == [["src/app.py"], ["NOTES.md"]]
    assert "prompts" in [each["what"] for each in stream["notShown"]]
    assert "Not shown: prompts." in result.stdout


def test_the_linter_imports_nothing_from_runs(workspace):
    script = (
        "import sys; from ctxtest.cli import run; code = run(['check', '--isolated']);"
        "print(code, [name for name in sys.modules if name.startswith('ctxtest.runs')])"
    )
    workspace.write({"AGENTS.md": "Be brief.", ".context-evals.yml": "broken: ["})
    workspace.contract({"expect": "available", "contains": "Be brief", "targets": "codex"}).track()
    done = subprocess.run([sys.executable, "-c", script], cwd=workspace.repo, capture_output=True, text=True)
    assert done.stdout.splitlines()[-1] == "0 []"
