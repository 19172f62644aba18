import json
import re

import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from tests.support.workspace import skill

REPOSITORIES = {
    "empty": {},
    "shadowed and cut": {
        "AGENTS.md": "Keep every change small.\n" * 2000,
        "CLAUDE.md": 'Say "no": it\'s # fine, \\ {really}.',
    },
    "trusted config": {
        ".codex/config.toml": 'project_doc_fallback_filenames = ["TEAM.md"]',
        "TEAM.md": "Be kind to all.",
    },
    "odd skills": {f".claude/skills/{name}/SKILL.md": skill("x") for name in ("null", "a b", "1.0")},
    "personal files": {
        "CLAUDE.local.md": "My own three words.",
        ".gitignore": "*.local.md",
        "AGENTS.md": "For the whole team.",
    },
    "will not start": {".codex/config.toml": "x =", "AGENTS.md": "For the whole team.", "CLAUDE.md": "@AGENTS.md"},
    "odd folders": {f"{name}/CLAUDE.md": "@gone.md" for name in ("[id]", "a, b", "{x}", "null", "é")},
    "import that waits below": {"CLAUDE.md": "@AGENTS.md", "AGENTS.md": "For all.", "api/AGENTS.md": "For the API."},
}


@pytest.mark.parametrize("name", REPOSITORIES)
def test_the_starter_passes_as_written(workspace, name):
    assert workspace.write(REPOSITORIES[name]).track().run("init").code == 0
    for report in (workspace.json(), workspace.track().json("--isolated")):
        assert {trace["status"] for trace in report["traces"]} == {"PASS"}
        assert (report["contractWarnings"], report["strict"], report["exitCode"]) == ([], True, 0)


def test_it_passes_where_no_assertion_does(workspace):
    workspace.write({".codex/config.toml": "x ="}).track().run("init")
    report = workspace.json()
    assert (report["traces"], report["summary"]["allowed"], report["exitCode"]) == ([], 1, 0)


def test_it_passes_in_a_clone_that_lacks_some_files(workspace):
    workspace.write({"CLAUDE.md": "@notes.md\nBe kind to all."}).track()
    workspace.write({"notes.md": "Not added yet.", "new/CLAUDE.md": "Nor is this."}).run("init")
    assert [workspace.run().code, workspace.run("--isolated").code] == [0, 0]


@pytest.mark.parametrize(
    ("files", "options", "targets"),
    [
        ({"CLAUDE.md": "Rule."}, [], ["claude"]),
        ({"AGENTS.md": "Rule.", "api/GEMINI.md": "Rule."}, [], ["codex", "gemini"]),
        ({"CLAUDE.md": "Rule."}, ["--target", "codex"], ["codex"]),
        ({}, [], ["codex", "claude"]),
    ],
)
def test_the_targets_are_the_agents_in_use(workspace, files, options, targets):
    workspace.write(files).track().run("init", *options)
    report = workspace.json()
    assert ([each["target"] for each in report["targets"]], report["exitCode"]) == (targets, 0)


@pytest.mark.parametrize(
    "fault",
    [
        {"web/CLAUDE.md": "@gone.md"},
        {"api/deep/CLAUDE.md": "@gone.md"},
        {"web/CLAUDE.md": ""},
        {"web/CLAUDE.md": "A long rule.\n" * 500},
        {"web/.claude/settings.json": '{"claudeMdExcludes": ["**/repo/CLAUDE.md"]}'},
    ],
)
def test_a_new_fault_in_any_folder_fails(workspace, fault):
    workspace.write({"CLAUDE.md": "Be kind to all.", "api/CLAUDE.md": "@gone.md", "web/CLAUDE.md": "Web."})
    workspace.track().run("init")
    report = workspace.json()
    assert (report["summary"]["allowed"], report["exitCode"]) == (1, 0)
    assert workspace.write(fault).run().code == 1


def test_an_editor_can_validate_it_offline(workspace, snapshot):
    (workspace.copy_demo().repo / ".context-tests.yml").unlink()
    workspace.run("init")
    text = (workspace.repo / ".context-tests.yml").read_text()
    snapshot("starter.yml", text)
    schema = json.loads((workspace.repo / re.search(r"\$schema=(\S+)", text)[1]).read_text())
    Draft7Validator(schema).validate(YAML(typ="safe").load(text))


@pytest.mark.parametrize("name", [".context-tests.yml", ".context-tests.yaml"])
def test_it_never_overwrites(workspace, name):
    assert workspace.write({name: "mine: ["}).run("init").code == 2
    assert [(path.name, path.read_text()) for path in workspace.repo.glob(".context*")] == [(name, "mine: [")]


def test_any_skill_that_goes_missing_fails(workspace):
    workspace.write({f".claude/skills/{name}/SKILL.md": skill(name) for name in "abcde"}).track().run("init")
    assert workspace.run().code == 0
    workspace.git("rm", "-qrf", ".claude/skills/e")
    assert workspace.run().code == 1
