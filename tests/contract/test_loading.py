import json

import pytest
from jsonschema import Draft7Validator
from ruamel.yaml import YAML

from ctxtest.agents import AGENTS
from ctxtest.contract.entries import Expect
from ctxtest.findings import Code
from ctxtest.resources import schema_text
from tests.support.cases import FIXTURES

HEAD = "version: 1\nassertions:\n"
CLEAN = """version: 1
targets: [claude]
assume: {trust: true}
assertions:
  - {id: tone, expect: available, contains: "café — open"}
  - id: guide
    expect: available
    source: docs/guide.md
    cwd: .
    touching: [docs/guide.md]
"""
SAVED_FORMS = {
    "bom": CLEAN.encode("utf-8-sig"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16-be": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "ctrl-z": CLEAN + "\x1a",
    "decomposed": CLEAN.replace("é", "e\u0301"),
    "backslashes": CLEAN.replace("docs/", "docs\\"),
    "dot-slash": CLEAN.replace("docs/", "./docs/"),
    "case": CLEAN.replace("available", "Available").replace("claude", "Claude").replace("true", "True"),
    "yes": CLEAN.replace("true", "yes"),
    "quoted-version": CLEAN.replace("version: 1", 'version: "1"'),
    "no-lists": CLEAN.replace("[claude]", "claude").replace("[docs/guide.md]", "docs/guide.md"),
    "document-markers": f"---\n{CLEAN}---\n",
    "merge-key": CLEAN.replace("    expect: available\n", "    <<: {expect: available}\n"),
    "json": json.dumps(YAML(typ="safe").load(CLEAN)),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_contract_reads_the_same_however_it_was_saved(workspace, form):
    workspace.write(
        {"CLAUDE.md": "café — open @docs/guide.md", "docs/guide.md": "Guide.", ".context-tests.yml": SAVED_FORMS[form]}
    )
    report = workspace.json()
    assert [(t["assertionId"], t["target"], t["status"]) for t in report["traces"]] == [
        ("tone", "claude", "PASS"),
        ("guide", "claude", "PASS"),
    ]
    assert report["contractWarnings"] == []


@pytest.mark.parametrize("text", ["1.50", "0x1F", "true", "2026-01-01", "007"])
def test_unquoted_text_keeps_its_spelling(workspace, text):
    workspace.write(
        {"AGENTS.md": text, ".context-tests.yml": f"{HEAD}- {{id: 1, expect: available, contains: {text}}}"}
    )
    assert {(t["status"], t["expected"]["contains"]) for t in workspace.json()["traces"]} == {("PASS", text)}


@pytest.mark.parametrize(
    ("value", "quoted"),
    [
        ("see #12", "'see #12'"),
        ("it's  #12 here # why", "'it''s  #12 here'"),
        ("see\n    #12 here", "'see #12 here'"),
        ("!!str see #12", "'see #12'"),
        ("“see”", "'see'"),
        ("&amp see", "'&amp see'"),
    ],
)
def test_text_that_yaml_would_change_is_refused_with_its_quoted_form(workspace, value, quoted):
    guard = f"{HEAD}- id: a\n  expect: unavailable\n  contains: "
    result = workspace.write(
        {".context-tests.yml": guard + value, "AGENTS.md": "it's #12 here, &amp see #12 here"}
    ).run()
    assert result.code == 2
    assert result.stderr.startswith("error: .context-tests.yml:5: ")
    assert f"Write {quoted}," in result.stderr
    assert workspace.write({".context-tests.yml": guard + quoted}).run().code == 1


@pytest.mark.parametrize(
    "value", ["see # why", "see  ## why", "'see' #note", "see\n  #1 note", "&a see\n  description: *a"]
)
def test_real_comments_and_anchors_stay(workspace, value):
    contract = f"{HEAD}- id: a #note\n  cwd: . #note\n  expect: available #note\n  contains: {value}\n"
    report = workspace.write({".context-tests.yml": contract, "AGENTS.md": "see"}).json()
    assert {(t["status"], t["expected"]["contains"]) for t in report["traces"]} == {("PASS", "see")}
    assert report["contractWarnings"] == []


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("秘密の鍵", "shift_jis"),
        ("秘密の鍵", "iso2022_jp"),
        ("секрет", "cp1251"),
        ("café", "cp1252"),
        ("café", "utf-16-be"),
        ("café", "utf-32"),
    ],
)
def test_a_contract_in_another_encoding_is_refused(workspace, text, encoding):
    contract = f"{HEAD}- id: a\n  expect: unavailable\n  contains: {text}\n"
    result = workspace.write({".context-tests.yml": contract.encode(encoding), "AGENTS.md": text}).run()
    assert (result.code, result.stdout) == (2, "")
    assert result.stderr.startswith("error: .context-tests.yml:")
    assert "the file as UTF-8" in result.stderr


def test_all_errors_come_at_once(workspace, snapshot):
    lines = [
        "version: 2",
        "target: [codex]",
        "assume: {trust: maybe}",
        "assertions:",
        "  - {id: a, expect: availble, contains: x}",
        "  - {id: a, expect: skill, contains: x}",
        "  - {id: b, expect: available, contains: one, two}",
        "  - {id: c, expect: unavailable, contains: x, source: y, targets: [cloud]}",
        "  - {id: d, expect: unavailable, source: '[x'}",
        "  - {id: e, expect: budget, max_bytes: -1}",
        "  - {id: f, expect: available, contains: ' '}",
        "  - just words",
        "  - {id: g, expect: skill, name: x, cwd: nowhere}",
    ]
    result = workspace.write({".context-tests.yml": "\n".join(lines)}).run()
    assert (result.code, result.stdout) == (2, "")
    snapshot("contract-errors.txt", result.stderr)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30))


@pytest.mark.parametrize(
    ("text", "line", "advice"),
    [
        ("", 1, "key: value"),
        ("version: 1", 1, "assertions: []"),
        (HEAD + "\t- id: a", 3, "not tabs"),
        (HEAD + "- id: a\n  source: **/x", 4, "single quotes"),
        (HEAD + "- id: a\n  contains: Note: this", 4, "single quotes"),
        (HEAD + "- id: a\n  expect: available\n  contains: # Title", 5, "needs quotes"),
        (HEAD + '- id: a\n  source: "docs\\guide.md"', 4, "backslash"),
        (HEAD + '- id: a\n  expect: unavailable\n  source: "docs\\notes.md"', 5, "write /"),
        (HEAD + "- id: a\n  expect: available\n  contains: !important x", 5, "tag"),
        (HEAD + "- id: a\n  expect: skill\n  name: x\n  id: b", 6, "already set on line 3"),
        (HEAD + "<<<<<<< HEAD\n- id: a\n=======\n", 3, "merge conflict"),
        (HEAD + "- id: a\n  expect: available\n  contains: !!important x", 5, "tag"),
        (HEAD + "- id: a\n  expect: unavailable\n  source: “personal/**”", 5, "curly"),
        (HEAD + "- id: a\x07", 3, "U+0007"),
        (HEAD + "---\nversion: 1", 4, "second YAML document"),
        (HEAD + "- {id: a, expect: skill, name: x, cwd: servces}", 3, "Did you mean services?"),
        (HEAD + "- {id: a, expect: skill, name: x, cwd: ..}", 3, "matches no folder"),
        (HEAD + f"- {{id: a, expect: available, source: '{'{a,b}' * 11}'}}", 3, "1,000 brace expansions"),
        (HEAD + f"- {{id: a, expect: available, source: {'a' * 1001}}}", 3, "1,000 characters"),
        ("[" * 100_000, 1, "50 levels"),
        ("&a [*a]", 1, "alias"),
        (BOMB, 10, "100,000 nodes"),
        ("#" * (2 * 1024 * 1024 + 1), 1, "2 MiB"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_contract_names_the_line_and_the_cure(workspace, text, line, advice):
    result = workspace.write({".context-tests.yml": text, "services/x": ""}).run()
    assert (result.code, result.stdout) == (2, "")
    assert any(
        f".context-tests.yml:{line}: " in message and advice in message for message in result.stderr.splitlines()
    )


def test_two_contracts_in_one_folder_are_an_error(workspace):
    result = workspace.write({".context-tests.yml": HEAD, ".context-tests.yaml": HEAD}).run()
    assert result.code == 2
    assert "Keep one" in result.stderr


def test_the_nearest_contract_is_judged_from_the_inspected_folder(workspace):
    workspace.write({"sub/AGENTS.md": "Rule."}).contract({"expect": "available", "contains": "Rule."}, targets="codex")
    assert [(t["cwd"], t["status"]) for t in workspace.json("sub")["traces"]] == [("sub", "PASS")]


def test_the_schema_names_what_the_code_knows():
    schema = json.loads(schema_text("contract"))
    assert schema["definitions"]["agent"]["enum"] == list(AGENTS)
    assert schema["definitions"]["assertion"]["properties"]["expect"]["enum"] == list(Expect)
    assert schema["properties"]["allow"]["items"]["properties"]["finding"]["enum"] == sorted(Code)


def test_an_editors_validator_agrees():
    schema = json.loads(schema_text("contract"))
    Draft7Validator.check_schema(schema)
    editor, yaml = Draft7Validator(schema), YAML(typ="safe")
    assert all(
        editor.is_valid(yaml.load(text))
        for text in (CLEAN, SAVED_FORMS["no-lists"], FIXTURES / "demo/.context-tests.yml")
    )
    assert not editor.is_valid(yaml.load(CLEAN.replace("source", "sorce")))
