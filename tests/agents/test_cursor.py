"""Cursor, by its manual: what it states holds, and what it leaves open is UNKNOWN with no warning."""

import json

import pytest

from tests.support.workspace import skill

TEXT = "Never drop a column."
RULE = ".cursor/rules/db.mdc"


def rule(header, body=TEXT):
    return f"---\n{header}\n---\n{body}\n"


def status(workspace, touching, **more):
    more |= {} if touching is None else {"touching": touching}
    return workspace.status("cursor", expect="available", contains=TEXT, **more)


@pytest.mark.parametrize(
    ("header", "touching", "expected"),
    [
        ("description:\nglobs: \nalwaysApply: true", [], "PASS"),
        ("globs: gone/**\r\nalwaysApply: true # Always.\r", [], "PASS"),
        ("description: Use when: it rains\nglobs: docs/*, **/*.ts\nalwaysApply: false", ["src/a.ts"], "PASS"),
        ("globs: **/*.ts", ["a.ts"], "PASS"),
        ("globs: **/*.ts", ["a.py"], "FAIL"),
        ("globs: **/*.ts", [], "FAIL"),
        ("globs: **/*.ts", None, "UNKNOWN"),
        ("globs: *.ts", ["a.ts"], "PASS"),
        ("globs: *.ts", ["src/a.ts"], "UNKNOWN"),
        ("globs: **/*.{ts,js}", ["src/a.ts"], "UNKNOWN"),
        ('globs: "**/*.ts"', ["src/a.ts"], "UNKNOWN"),
        ('globs: ["gone/**", "**/*.ts"]', ["src/a.ts"], "UNKNOWN"),
        ("globs:\n  - src/**", ["src/a.ts"], "UNKNOWN"),
        ("globs:\n  - src/**", None, "UNKNOWN"),
        ("globs:\n  - src/**", [], "FAIL"),
        ('alwaysApply: "true"', [], "UNKNOWN"),
        ("description: For the database.\nglobs:", [], "UNKNOWN"),
        ("description:\nglobs:\nalwaysApply: false", None, "FAIL"),
    ],
)
def test_a_header(workspace, header, touching, expected):
    workspace.write({RULE: rule(header), "src/a.ts": "", "a.ts": "", "a.py": ""})
    assert workspace.warnings("--target=cursor") == []
    assert status(workspace, touching) == expected


@pytest.mark.parametrize(
    ("path", "content", "at_start", "after_read"),
    [
        ("AGENTS.md", TEXT, "PASS", "PASS"),
        ("CLAUDE.md", TEXT, "PASS", "PASS"),
        (".cursorrules", TEXT, "PASS", "PASS"),
        ("src/AGENTS.md", TEXT, "FAIL", "PASS"),
        ("src/.cursor/rules/a.mdc", rule("alwaysApply: true"), "FAIL", "PASS"),
        ("src/.cursor/rules/a.mdc", rule("globs: src/**"), "FAIL", "UNKNOWN"),
        ("src/CLAUDE.md", TEXT, "FAIL", "UNKNOWN"),
        ("CLAUDE.local.md", TEXT, "UNKNOWN", "UNKNOWN"),
        (".claude/rules/a.md", TEXT, "UNKNOWN", "UNKNOWN"),
        ("../AGENTS.md", TEXT, "UNKNOWN", "UNKNOWN"),
        ("../home/.cursor/rules/a.mdc", rule("alwaysApply: true"), "UNKNOWN", "UNKNOWN"),
        (".cursor/rules/.old/a.mdc", rule("alwaysApply: true"), "FAIL", "FAIL"),
        (".codex/skills/group/a/SKILL.md", skill("other", TEXT), "PASS", "PASS"),
        ("src/.cursor/skills/a/SKILL.md", skill("a", TEXT), "FAIL", "PASS"),
        (".cursor/skills/a/SKILL.md", skill("a", TEXT, more="paths: src/**\n"), "FAIL", "PASS"),
        (".cursor/skills/a/SKILL.md", f"---\ndescription: When: {TEXT}\n---\n", "UNKNOWN", "UNKNOWN"),
        (".cursor/agents/a.md", skill("a", TEXT), "PASS", "PASS"),
    ],
)
def test_a_place(workspace, path, content, at_start, after_read):
    workspace.write({path: content, "src/a.ts": ""})
    assert workspace.warnings("--target=cursor") == []
    assert (status(workspace, []), status(workspace, ["src/a.ts"])) == (at_start, after_read)


@pytest.mark.parametrize(
    ("files", "links"),
    [
        ({"AGENTS.md": "@a.md", "a.md": "@b.md", "b.md": TEXT}, {}),
        ({"a.md": TEXT}, {"AGENTS.md": "a.md"}),
        ({"AGENTS.md": TEXT, ".cursorignore": "*.md\n"}, {}),
        ({"AGENTS.md": "Filler.\n" * 13_000 + TEXT}, {}),
        ({".cursor/commands/go.md": TEXT}, {}),
        ({".cursor/skills/a/SKILL.md": skill("a", TEXT), ".agents/skills/a/SKILL.md": skill("a", "Other.")}, {}),
    ],
)
def test_a_guard_does_not_pass_on_what_is_not_stated(workspace, files, links):
    assert workspace.write(files, links).warnings("--target=cursor") == []
    assert workspace.status("cursor", expect="unavailable", contains=TEXT) == "UNKNOWN"
    assert workspace.status("cursor", expect="unavailable", contains="Something else") == "PASS"


def test_a_doubt_counts_only_where_it_could_change_the_verdict(workspace):
    workspace.write({"AGENTS.md": TEXT}, {"CLAUDE.md": "AGENTS.md"})
    assert status(workspace, []) == "PASS"
    budgets = [workspace.status("cursor", expect="budget", max_bytes=limit) for limit in (10, 30, 40)]
    assert budgets == ["FAIL", "UNKNOWN", "PASS"]
    workspace.contract({"expect": "parity", "of": "instructions"}, targets=["cursor", "codex"])
    assert {trace["status"] for trace in workspace.json()["traces"]} == {"PASS"}
    workspace.write({".claude/rules/a.md": "Use tabs."})
    assert {trace["status"] for trace in workspace.json()["traces"]} == {"UNKNOWN"}


def test_findings(workspace):
    files = {RULE: rule("globs: gone/**"), ".cursor/rules/a.md": TEXT, ".cursor/rules/README.md": "Our rules."}
    workspace.write(files | {".cursor/rules/by-hand.mdc": "Use tabs."})
    assert {(each["code"], each["severity"], each["path"]) for each in workspace.findings("--target=cursor")} == {
        ("dead-rule-pattern", "warning", RULE),
        ("misplaced-file", "warning", ".cursor/rules/a.md"),
        ("conditional-rule", "info", RULE),
        ("conditional-rule", "info", ".cursor/rules/by-hand.mdc"),
    }


def test_reports_tell_documented_from_recorded(workspace):
    workspace.write({RULE: rule("alwaysApply: true")})
    targets = ("--target=codex", "--target=cursor")
    assert [each["basis"] for each in workspace.json(*targets)["targets"]] == ["recorded", "documented"]
    assert "cursor (documented)" in workspace.run(*targets).stdout
    assert "--target cursor" in workspace.run().stdout
    assert workspace.warnings() == []
    verified = workspace.run("verify", "--target=cursor", "--format=json")
    assert (verified.code, json.loads(verified.stdout)["targets"][0]["status"]) == (2, "not-verifiable")


@pytest.mark.parametrize(
    ("header", "main", "severity"),
    [
        ("globs: **/*.sql", "Be brief.", "warning"),
        ("alwaysApply: true", "Be brief.", "warning"),
        ("globs: **/*.sql", f"For SQL, read {RULE}.", "info"),
        ("description: For SQL.", "Be brief.", "info"),
        ("alwaysApply: false", "Be brief.", None),
        ('alwaysApply: "true"', "Be brief.", None),
    ],
)
def test_a_rule_that_claude_code_never_gets(workspace, header, main, severity):
    workspace.write({RULE: rule(header), "CLAUDE.md": main})
    found = workspace.findings("--target=claude", code="unread-context")
    assert [each["severity"] for each in found] == ([severity] if severity else [])


@pytest.mark.parametrize("targets", [["claude"], ["copilot"], ["claude", "copilot"], ["copilot", "claude"]])
@pytest.mark.parametrize(("header", "elsewhere"), [("globs: **/*.sql, db/**", "FAIL"), ("alwaysApply: true", "PASS")])
def test_fix_brings_a_rule_with_its_scope(workspace, targets, header, elsewhere):
    workspace.write({RULE: rule(header), "AGENTS.md": "Be brief.\n", "db/a.txt": "", "a.py": ""}).commit()
    options = [f"--target={target}" for target in targets]
    assert "cursor" not in json.dumps(workspace.json("fix", *options)["gains"]).replace(".cursor/", "")
    assert workspace.warnings(*options) == []
    assert (workspace.repo / RULE).read_text() == rule(header)
    assert len(workspace.git("ls-files", "--others").split()) == 1
    for target in (*targets, "cursor"):
        assert workspace.status(target, expect="available", contains=TEXT, touching=["db/a.txt"]) == "PASS"
    for target in targets:
        assert workspace.status(target, expect="available", contains=TEXT, touching=["a.py"]) == elsewhere


def test_a_rule_that_was_made_a_skill_is_info(workspace):
    workspace.write({RULE: rule("globs: **/*.sql"), ".claude/skills/db/SKILL.md": skill("db") + f"\n{TEXT}\n"})
    assert [each["severity"] for each in workspace.findings("--target=claude", code="unread-context")] == ["info"]


def test_rules_do_not_swell_the_warning_about_a_missing_main_file(workspace):
    workspace.write({RULE: rule("alwaysApply: true"), "CLAUDE.md": "Be brief."})
    found = workspace.findings("--target=codex", code="unread-context")
    assert [(each["severity"], each["path"]) for each in found] == [("warning", "CLAUDE.md"), ("info", RULE)]
