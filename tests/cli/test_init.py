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
    "will not start": {".codex/config.toml": "x =", "AGENTS.md": "For the whole team."},
}


@pytest.mark.parametrize("name", REPOSITORIES)
def test_the_starter_passes_as_written(workspace, name):
    assert workspace.write(REPOSITORIES[name]).track().run("init").code == 0
    for report in (workspace.json(), workspace.track().json("--isolated")):
        assert {trace["status"] for trace in report["traces"]} == {"PASS"}
        assert report["contractWarnings"] == []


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
