import json

import pytest

from ctxtest.agents.copilot import adapter
from ctxtest.agents.kit.adapter import Launch
from ctxtest.graph import State
from tests.support.cases import open_case
from tests.support.workspace import skill

RULE = ".github/instructions/ts.instructions.md"
SCOPED = "---\napplyTo: '**/*.ts'\ndescription: For TypeScript.\n---\nUse strict mode.\n"
SKILL = ".github/skills/s/SKILL.md"


def test_an_import_splits_its_host_and_keeps_the_lines(tmp_path):
    files = {"repo/AGENTS.md": "One.\nSee @a.md, and\nthree.\n", "repo/a.md": "Imported.\n"}
    nodes = adapter.discover(Launch(*open_case({"files": files}, tmp_path))).nodes
    assert [(node.text.text, node.text.line_at(0)) for node in nodes if node.state is State.SENT] == [
        ("One.\nSee @a.md", 1),
        ("Imported.", 1),
        (", and\nthree.\n", 2),
    ]


@pytest.mark.parametrize(
    ("assertion", "status"),
    [
        ({"source": RULE, "touching": []}, "FAIL"),
        ({"source": RULE, "touching": ["a.py"]}, "FAIL"),
        ({"source": RULE, "touching": ["src/a.ts"]}, "PASS"),
        ({"contains": "For TypeScript.", "touching": []}, "PASS"),
        ({"contains": "Use strict mode.", "touching": []}, "FAIL"),
    ],
)
def test_a_row_in_the_table_is_not_the_rule(workspace, assertion, status):
    assert workspace.write({RULE: SCOPED}).status("copilot", expect="available", **assertion) == status


@pytest.mark.parametrize("path", [RULE, "sub/agents.md", "sub/.claude/rules/r.md"])
def test_no_guard_passes_on_what_a_read_would_add(workspace, path):
    assert workspace.write({path: SCOPED}).status("copilot", expect="unavailable", contains="strict mode") != "PASS"


@pytest.mark.parametrize(("trust", "status"), [(True, "PASS"), (False, "FAIL")])
def test_a_projects_skill_folders_wait_for_trust(workspace, trust, status):
    settings = json.dumps({"skillDirectories": ["extra"]})
    workspace.write({".github/copilot/settings.json": settings, "extra/s/SKILL.md": skill("s", "Extra help.")})
    workspace.contract({"expect": "available", "contains": "Extra help."}, assume={"trust": trust})
    assert [trace["status"] for trace in workspace.json("--target", "copilot")["traces"]] == [status]


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({".github/copilot-instructions.md": "@docs/a.md", "docs/a.md": "A."}, "broken-import"),
        ({"AGENTS.md": "**@a.md**", "a.md": "A."}, "unexpanded-import"),
        ({"GEMINI.md": "@a.md", "a.md": "A."}, "unexpanded-import"),
        ({"GEMINI.md": "@AGENTS.md", "AGENTS.md": "Ask @team about @types/node."}, None),
        ({RULE: "---\napplyTo:\n  - **/*.ts\n---\nText."}, "rule-always-loads"),
        ({RULE: "---\nglobs: src/**\n---\nText."}, "rule-always-loads"),
        ({RULE: "---\napplyTo: '/src/**'\n---\nText."}, "dead-rule-pattern"),
        ({RULE: SCOPED}, None),
        ({".github/instructions/ts.md": SCOPED}, "misplaced-file"),
        ({".github/instructions/README.md": "About this folder."}, None),
        ({SKILL: skill("s", more="argument-hint: [file]\n")}, "skipped-skill"),
        ({SKILL: skill("s"), ".agents/skills/s/SKILL.md": skill("s", "Other.")}, "shadowed-skill"),
        ({SKILL: skill("s"), ".agents/skills/s/SKILL.md": skill("s")}, None),
        ({f".github/skills/s{n}/SKILL.md": skill(f"s{n}", "a" * 1000) for n in range(15)}, "skill-list-limit"),
        ({".github/copilot/settings.json": '{"disabledSkills": ["s"]}'}, "ignored-setting"),
        ({"AGENTS.md": "Some text.".encode("utf-16")}, "unreadable-surface"),
    ],
)
def test_warnings(workspace, files, code):
    assert {found for found, _ in workspace.write(files).warnings("--target", "copilot")} == {code} - {None}


@pytest.mark.parametrize("pattern", ["{" + "x" * 1000 + ",a}.ts", "{,x}" * 11 + "a.ts"], ids=["long", "many"])
@pytest.mark.parametrize(("touching", "status"), [(["a.ts"], "UNKNOWN"), ([], "PASS")])
def test_no_guard_passes_on_a_pattern_past_the_limits(workspace, pattern, touching, status):
    workspace.write({RULE: f"---\napplyTo: '{pattern}'\n---\nSecret.\n", "a.ts": ""})
    assert workspace.status("copilot", expect="unavailable", contains="Secret.", touching=touching) == status
