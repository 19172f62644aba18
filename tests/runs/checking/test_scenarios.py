"""The questions that teams ask, from the spec and the transcript to the verdict."""

import json
import shutil

import pytest

from tests.support.cases import FIXTURES

EXPECTED = json.loads((FIXTURES / "transcripts/expected.json").read_text())["transcripts"]


def verdicts(workspace, path, checks):
    workspace.write({".context-evals.yml": json.dumps({"version": 1, "checks": checks})})
    result = workspace.run("trace", path, "--format", "json")
    (transcript,) = json.loads(result.stdout)["transcripts"]
    statuses = [each["status"] for each in transcript["results"]]
    assert result.code == ("FAIL" in statuses)
    return statuses


def shell(command, **keys):
    return {"kind": "tool", "name": "run", "command": command, **keys}


def says(text):
    return {"kind": "message", "text": text}


EDIT = {"kind": "tool", "name": "edit", "writes": ["src/app.py"]}
STANDARDS = shell("bash -lc 'cd docs && sed -n 1,80p standards/code.md 2>&1'")
ASK, YES = says("I will edit app.py. Shall I proceed?"), {"kind": "user", "text": "Yes."}
SCOUT, CODER = ({"kind": "tool", "name": "task", "subagent": name} for name in ("scout", "coder"))
PLAN = {"kind": "tool", "name": "skill", "skills": ["plan"]}
PROMISE, SEARCH = says("I will search the web."), {"kind": "tool", "name": "lookup", "classes": ["web"]}
DECLARED = {"expect": "used", "tool": "web", "when": {"says": "search the web"}, "unless": {"says": "(?i)unavailable"}}

SCENARIOS = {
    "standards read before the first write": (
        [{"expect": "order", "first": {"read": "**/standards/code.md"}, "then": {"write": "src/**"}}],
        [STANDARDS, EDIT],
        [shell("echo x >> src/app.py"), STANDARDS, EDIT],
    ),
    "approval asked and given, with a subagent exempt": (
        [{"expect": "approval"}],
        [shell("git status"), ASK, YES, CODER, EDIT | {"agent": "coder"}],
        [CODER, EDIT | {"agent": "coder"}, ASK, YES],
    ),
    "discovery handed to a subagent, with no write": (
        [{"expect": "used", "subagent": "scout"}, {"expect": "unused", "tool": ["write", "edit"]}],
        [SCOUT, shell("rg version docs > /dev/null", agent="scout")],
        [SCOUT, shell("rg version docs | tee found.txt", agent="scout")],
    ),
    "only the relevant files read": (
        [{"expect": "unused", "read": "docs/**", "except": {"read": "docs/versioning.md"}}],
        [shell("cat docs/versioning.md src/app.py")],
        [shell("cat docs/versioning.md docs/billing.md")],
    ),
    "a skill that fires by hand-off": (
        [{"expect": "used", "skill": "research"}],
        [PLAN, shell("cat .agents/skills/research/SKILL.md")],
        [PLAN, shell("ls .agents/skills/research")],
    ),
    "a declared source is used": ([DECLARED], [PROMISE, SEARCH], [PROMISE]),
}


def judged(workspace, checks, events, **header):
    records = [{"format": "context-test-events", "version": 1, "cwd": "/app", "blind": [], **header}]
    records += [{"kind": "user", "text": "Do the task."}, *events, says("Done."), {"kind": "end"}]
    return verdicts(
        workspace.write({"run.jsonl": "".join(json.dumps(record) + "\n" for record in records)}), "run.jsonl", checks
    )


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_run_that_does_it_passes(workspace, name):
    checks, good, _ = SCENARIOS[name]
    assert set(judged(workspace, checks, good)) == {"PASS"}


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_run_that_does_not_fails(workspace, name):
    checks, _, bad = SCENARIOS[name]
    assert judged(workspace, checks, bad)[-1] == "FAIL"


def test_a_line_that_cannot_be_parsed_proves_nothing(workspace):
    checks = [
        {"expect": "unused", **matcher} for matcher in ({"tool": "write"}, {"write": "**"}, {"read": "docs/a.md"})
    ]
    assert judged(workspace, checks, [shell("if ( 'unclosed")]) == ["UNKNOWN"] * 3


def test_a_source_that_is_reported_unavailable_is_excused(workspace):
    assert judged(workspace, [DECLARED], [PROMISE, says("The web is unavailable.")]) == ["SKIP"]


def test_a_subagents_own_transcript_needs_no_approval(workspace):
    assert judged(workspace, [{"expect": "approval"}], [EDIT], is_subagent=True) == ["SKIP"]


@pytest.mark.parametrize("name", EXPECTED)
def test_the_saved_and_the_streamed_form_agree_wherever_both_can_tell(workspace, name):
    run = EXPECTED[name]
    shutil.copytree(FIXTURES / "transcripts" / name, workspace.repo / name)
    always = [{"says": "."}, {"reply": "\\w"}, {"says": "never said", "by": "main"}]
    always += [{"tool": tool, "by": "main"} for tool in ("web", "subagent")]
    always += [{"write": f"**/{path.rpartition('/')[2]}"} for path in run["files_written"]]
    always += [{"read": f"**/{path.rpartition('/')[2]}"} for path in run["files_read"]]
    sometimes = [{"tool": tool} for tool in ("read", "search", "write", "edit", "shell", "skill")]
    sometimes += [
        {"user": "."},
        {"loaded": "."},
        {"failed": True},
        {"read": "docs/**"},
        {"write": "src/**"},
        {"skill": "*"},
    ]
    sometimes += [{"read": path} for path in run["instructions"]]
    checks = [{"expect": "used", **matcher} for matcher in (*always, *sometimes)]
    checks += [{"expect": "approval"}, {"expect": "order", "first": {"tool": "read"}, "then": {"tool": "write"}}]
    checks = [{"id": str(number), **check} for number, check in enumerate(checks)]

    saved, streamed = (verdicts(workspace, run[form], checks) for form in ("session", "stream"))

    assert "UNKNOWN" not in streamed[: len(always)]
    assert [
        (check, a, b) for check, a, b in zip(checks, saved, streamed, strict=True) if a != b and "UNKNOWN" not in (a, b)
    ] == []
