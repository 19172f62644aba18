import json
import threading

import pytest

from ctxtest.errors import ContextTestError
from ctxtest.runs.evaluation.launcher import filled, mentions
from ctxtest.runs.spec.loading import load_spec
from tests.runs.evaluation.project import STAND_IN
from tests.support.workspace import skill

CONFIG = """\
repo: {path: .., base_ref: HEAD}
agent:
  name: bot
  command: cat AGENTS.md CLAUDE.md > app.py; printf '%s|' "{prompt}" {task_id} '{variant}' > "$RECORD/{variant}"
  timeout_minutes: 2
  network: disabled
variants:
  baseline: {description: Old, overlays: [{source: ./old.md, target: AGENTS.md}]}
  better: {overlays: [{source: new.md, target: AGENTS.md}]}
evaluation: {commands: [test -s app.py], timeout_seconds: 30}
output_dir: out
"""
TASKS = """\
tasks:
  - id: greet
    prompt: Say "$(touch ran)" isn't it
    category: runtime
    expected_outcome:
      files: [{path: app.py, must_change: true, expected_snippets: [Hello], forbidden_snippets: [Uncommitted]}]
      forbidden_paths: [ran]
    hard_evaluation:
      max_changed_files: 1
      command_checks: [{label: greets, command: cat app.py, expected: Hello}]
    soft_evaluation: {rubric: []}
"""
FILES = {"e/context-eval.yaml": CONFIG, "e/tasks.yaml": TASKS, "e/old.md": "Bye\n", "e/new.md": "Hello\n"}
QUERIES = json.dumps(
    [{"query": "Ship it \U0001f680", "should_trigger": True, "note": ""}, {"query": "Rest", "should_trigger": False}],
    indent="\t",
)
SKILL = {".claude/skills/release/SKILL.md": skill("release")}


def load(workspace, name, files):
    return load_spec(str(workspace.write(files).repo / name), name)


def test_context_evals_two_files(workspace):
    spec = load(workspace, "e/context-eval.yaml", FILES)
    (case,) = spec.cases
    assert (case.id, case.tags, case.settings.timeout, len(case.settings.validate)) == ("greet", ("runtime",), 120, 2)
    assert [check.id for check in case.checks] == [
        "forbidden_paths ran",
        "max_changed_files",
        "required_paths app.py",
        "expected_snippets app.py",
        "forbidden_snippets app.py",
    ]
    assert spec.project == str(workspace.repo)
    assert spec.warnings == (
        "e/context-eval.yaml:6: not acted on: agent.network.",
        "e/tasks.yaml:11: not acted on: tasks[].soft_evaluation.",
    )


def test_a_plain_command_needs_no_shell_and_a_template_is_filled(workspace):
    config = "repo: {path: .}\nvariants: {a: {}}\nagents: {x: {command: 'bot -p \"{prompt}\"', prompt_template: t.md}}"
    spec = load(workspace, "c.yaml", {"c.yaml": config, "tasks.yaml": TASKS, "t.md": "{{{task_id}}} {task_prompt}"})
    assert spec.eval.agents[0].command == ("bot", "-p", "{prompt}")
    assert spec.cases[0].prompts == ('{greet} Say "$(touch ran)" isn\'t it',)


def test_included_files_join_the_specs_own_cases(workspace):
    own = "version: 1\ninclude: [e/tasks.yaml, '.claude/**/*.json']\neval: {validate: make}"
    spec = load(workspace, "s.yml", {**FILES, **SKILL, ".claude/skills/release/evals/q.json": QUERIES, "s.yml": own})
    assert [(case.id, case.settings.validate[:1]) for case in spec.cases] == [
        ("greet", ("make",)),
        ("release-query-1", ()),
        ("release-query-2", ()),
    ]
    assert spec.eval.trials == 5


@pytest.mark.parametrize("name", [".claude/skills/release/q.json", ".claude/skills/release-workspace/a/q.json"])
def test_a_trigger_list_is_about_the_skill_around_it(workspace, name):
    spec = load(workspace, name, {**SKILL, name: QUERIES})
    assert [(*case.prompts, *case.trigger) for case in spec.cases] == [
        ("Ship it \U0001f680", "release", True),
        ("Rest", "release", False),
    ]
    assert (spec.eval.trials, spec.cases[0].settings.min_pass) == (3, 0.5)
    assert spec.warnings == (f"{name}:1: not acted on: note.",)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"q.json": QUERIES}, "Name its skill"),
        ({"q.json": '[{"query": "Go", "should_trigger": "no"}]'}, r"got `str` - at `\$\[0\].should_trigger`"),
        ({"q.json": QUERIES[:-1]}, "no list of query"),
        ({"s.yml": "version: 1\ntriggers: {a: {from: gone.json}}"}, "gone.json: the spec cannot be read"),
        ({"c.yaml": CONFIG}, "tasks.yaml: the spec cannot be read"),
        ({"c.yaml": CONFIG.replace("{task_id}", "{task}")}, "c.yaml:4: command has the unknown placeholder {task}"),
        ({"c.yaml": CONFIG.replace("target: AGENTS.md", "target: ../a")}, "inside the project"),
        ({"t.yaml": TASKS + "  - {id: greet, prompt: Again}"}, "already used"),
        ({"t.yaml": "tasks: [{id: a}]"}, "lacks the key prompt"),
    ],
)
def test_bad_files(workspace, files, message):
    with pytest.raises(ContextTestError, match=message):
        load(workspace, next(iter(files)), files)


def test_a_shell_variable_called_model_is_no_placeholder():
    assert filled(["${model} {model} ${case}"], {"model": "m", "case": "c"}) == ["${model} m $c"]
    assert not mentions(["${model}"], "model")


@pytest.mark.slow
def test_eval_runs_context_evals_files_from_their_own_folder(project):
    project.workspace.write({**FILES, "CLAUDE.md": "Uncommitted\n"})
    project.eval("-C", "e", "--spec", "e/context-eval.yaml", "--trials", "1")
    (project.folder,) = project.workspace.repo.glob("e/out/*/")
    rows = {row.variant: row for row in project.rows()}
    assert (rows["better"].status, rows["baseline"].validation) == ("passed", "failed")
    assert [check.id for check in rows["baseline"].checks if check.status != "PASS"] == ["expected_snippets app.py"]
    assert (project.record / "better").read_text() == 'Say "$(touch ran)" isn\'t it|greet|better|'
    project.resume()
    assert len(project.rows()) == 2


@pytest.mark.slow
def test_eval_runs_each_query_three_times(project):
    project.workspace.write({**SKILL, "q.json": json.dumps([{"query": "Rest", "should_trigger": False}])})
    project.spec(top={"triggers": {"release": {"from": "q.json"}}}, trials=None).eval()
    assert [(row.case, row.status) for row in project.rows()] == [("release-query-1", "passed")] * 3


@pytest.mark.slow
def test_eval_gives_a_tests_model_to_the_command_and_waits_between_its_prompts(project, monkeypatch):
    test = "model: small\nprompts: [{text: One}, {text: Two, delayMs: 7}]\nbehavior: {maxToolCalls: 0}"
    project.workspace.write({"a.yaml": test})
    assert "not acted on: the model of a" in project.spec(top={"include": "a.yaml"}).eval("--dry-run").stderr
    command = ["sh", "-c", 'echo {model} >> "$RECORD/models"; exec "$@"', "sh", *STAND_IN]
    project.spec(top={"include": "a.yaml"}, agent={"command": command, "resume": [*command, "{session}"]})
    waits, wait = [], threading.Event.wait
    monkeypatch.setattr(
        threading.Event, "wait", lambda event, timeout=None: waits.append(timeout) or wait(event, timeout)
    )
    project.eval()
    assert project.notes("models") == ["small", "small"]
    assert 0.007 in waits
