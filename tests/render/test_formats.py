import json

import pytest
from junitparser import Failure, JUnitXml, Skipped
from sarif_pydantic import Sarif

from ctxtest.findings import Code
from ctxtest.render import sarif


@pytest.fixture
def project(workspace):
    return workspace.copy_demo().write({"CLAUDE.md": "@AGENTS.md\n\n@docs/gone.md\n"}).track()


@pytest.mark.parametrize(("name", "format_name"), [("github.txt", "github"), ("junit.xml", "junit")])
def test_whole_outputs(project, snapshot, name, format_name):
    result = project.run("--format", format_name)
    assert result.code == 1
    snapshot(name, result.stdout)


def test_github_appends_the_step_summary_and_names_files_from_the_workspace(project):
    (project.base / "summary.md").write_text("Earlier.\n")
    output = (
        project.with_env(GITHUB_STEP_SUMMARY="/summary.md", GITHUB_WORKSPACE="/case").run("--format", "github").stdout
    )
    assert "::warning file=repo/CLAUDE.md,line=3," in output
    assert (project.base / "summary.md").read_text() == f"Earlier.\n{project.run('--format', 'markdown').stdout}\n"


def test_a_junit_reader_gets_the_verdicts(project):
    def outcomes(*arguments):
        suites = JUnitXml.fromstring(project.run("--format", "junit", *arguments).stdout.encode())
        return [type(case.result[0]) if case.result else None for suite in suites for case in suite]

    assert outcomes() == [None, None, None, Failure, Skipped]
    assert outcomes("--strict") == [None, None, None, Failure, Skipped, Failure, Failure]


def read_sarif(project):
    text = project.run("--format", "sarif").stdout
    assert Sarif.model_validate_json(text).version == "2.1.0"
    return json.loads(text)["runs"][0]


def test_sarif_has_rules_with_help_and_results_on_the_causing_line(project):
    run = read_sarif(project)
    rules = run["tool"]["driver"]["rules"]
    assert {rule["id"] for rule in rules} == {*Code, "assertion-failed", "assertion-unknown"}
    assert all(rule["help"]["text"] and len(rule["fullDescription"]["text"]) <= 1024 for rule in rules)
    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    assert [
        (
            rules[result["ruleIndex"]]["id"],
            result["level"],
            place["artifactLocation"]["uri"],
            place["region"]["startLine"],
        )
        for result, place in zip(run["results"], places, strict=True)
    ] == [
        ("assertion-failed", "error", ".agents/skills/cut-release/SKILL.md", 1),
        ("assertion-unknown", "warning", ".claude/rules/sql.md", 4),
        ("broken-import", "warning", "CLAUDE.md", 3),
        ("unread-context", "warning", ".agents/skills/cut-release/SKILL.md", 1),
        ("conditional-rule", "note", ".claude/rules/sql.md", 2),
        ("unread-context", "note", ".claude/rules/sql.md", 1),
    ]


def test_fingerprints_survive_moved_lines_and_new_sizes(project):
    def fingerprints(padding):
        project.write(
            {"CLAUDE.md": "\n" * padding + "@AGENTS.md @gone1.md @gone2.md", "AGENTS.md": "Text.\n" * (6000 + padding)}
        )
        return [result["partialFingerprints"]["contextTest/v1"] for result in read_sarif(project)["results"]]

    first = fingerprints(0)
    assert first == fingerprints(500)
    assert len({fingerprint.partition(":")[0] for fingerprint in first}) == len(first)


def test_past_the_limit_the_gravest_results_stay(project, monkeypatch):
    monkeypatch.setattr(sarif, "_MAX_RESULTS", 2)
    run = read_sarif(project)
    assert [result["level"] for result in run["results"]] == ["error", "warning"]
    assert "4 more" in run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]
