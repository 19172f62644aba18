import os
import re

import pytest

from ctxtest.findings import Code
from tests.conftest import CHECKOUT
from tests.support.workspace import skill

LONG = "Keep changes small.\n" * 2000
MANY_SKILLS = {f".claude/skills/s{n}/SKILL.md": skill(f"s{n}", "Long. " * 200) for n in range(25)}

EXAMPLES = [
    (
        "subagent-context",
        "warning",
        ".claude/agents/a.md",
        {".claude/agents/a.md": skill("a", more="skills: [gone]\n")},
        {},
    ),
    ("compaction-limit", "info", ".claude/skills/s/SKILL.md", {".claude/skills/s/SKILL.md": skill("s", body=LONG)}, {}),
    ("damaged-file", "warning", "AGENTS.md", {"AGENTS.md": "<<<<<<< HEAD\nA.\n=======\nB.\n>>>>>>> topic\n"}, {}),
    ("stray-context", "warning", ".claude/rules/r.old.md", {".claude/rules/r.old.md": "R."}, {}),
    ("dead-link", "warning", "AGENTS.md", {"AGENTS.md": "See [the guide](docs/gone.md)."}, {}),
    ("codex-instruction-limit", "warning", "AGENTS.md", {"AGENTS.md": LONG}, {}),
    ("broken-import", "warning", "CLAUDE.md", {"CLAUDE.md": "@gone.md"}, {}),
    ("import-cycle", "info", "a.md", {"CLAUDE.md": "@a.md", "a.md": "@CLAUDE.md"}, {}),
    (
        "conditional-rule",
        "info",
        ".claude/rules/r.md",
        {".claude/rules/r.md": "---\npaths: a.py\n---\nR.", "a.py": ""},
        {},
    ),
    (
        "external-import-approval",
        "warning",
        "CLAUDE.md",
        {"CLAUDE.md": "@a.md", "a.md": "A.", "sub/CLAUDE.md": "S."},
        {},
    ),
    ("unexpanded-import", "warning", "CLAUDE.md", {"CLAUDE.md": "@a.mdx", "a.mdx": "A."}, {}),
    ("shadowed-instructions", "warning", "AGENTS.md", {"AGENTS.md": "A.", "CLAUDE.md": "C."}, {}),
    ("shadowed-instructions", "warning", "AGENTS.md", {"AGENTS.md": "A.", "AGENTS.override.md": ""}, {}),
    ("shadowed-instructions", "info", "AGENTS.md", {"AGENTS.md": "A.", "AGENTS.override.md": "O."}, {}),
    (
        "shadowed-instructions",
        "warning",
        "AGENTS.md",
        {"AGENTS.md": "A.", "AGENTS.override.md": "O.", ".gitignore": "*.override.md"},
        {},
    ),
    ("skipped-skill", "warning", ".agents/skills/s/SKILL.md", {".agents/skills/s/SKILL.md": "No frontmatter."}, {}),
    (
        "shadowed-skill",
        "warning",
        ".claude/commands/s.md",
        {".claude/skills/s/SKILL.md": skill("s"), ".claude/commands/s.md": "Old."},
        {},
    ),
    ("skill-list-limit", "warning", None, MANY_SKILLS, {}),
    ("rule-always-loads", "warning", ".claude/rules/r.md", {".claude/rules/r.md": "---\napplyTo: '*.py'\n---\nR."}, {}),
    (
        "dead-rule-pattern",
        "warning",
        ".claude/rules/r.md",
        {".claude/rules/r.md": "---\npaths: ./a.py\n---\nR.", "a.py": ""},
        {},
    ),
    ("misplaced-file", "warning", "agents.md", {"agents.md": "A."}, {}),
    ("misplaced-file", "warning", ".claude/rules/r.mdc", {".claude/rules/r.mdc": "R."}, {}),
    ("dangling-link", "warning", "AGENTS.md", {}, {"AGENTS.md": "gone.md"}),
    ("dangling-link", "warning", ".claude/skills", {}, {".claude/skills": "../gone"}),
    ("dangling-link", "warning", ".agents/skills/s", {}, {".agents/skills/s": "../../gone"}),
    ("dangling-link", "warning", ".claude", {}, {".claude": "gone"}),
    ("dangling-link", "info", "CLAUDE.md", {".gitignore": "generated/"}, {"CLAUDE.md": "generated/a.md"}),
    ("link-as-text", "warning", "CLAUDE.md", {"CLAUDE.md": "AGENTS.md", "AGENTS.md": "A."}, {}),
    (
        "link-as-text",
        "warning",
        ".claude/skills",
        {".claude/skills": "../.agents/skills", ".agents/skills/s/SKILL.md": skill("s")},
        {},
    ),
    (
        "link-as-text",
        "warning",
        ".claude/skills/s",
        {".claude/skills/s": "../../.agents/skills/s", ".agents/skills/s/SKILL.md": skill("s")},
        {},
    ),
    (
        "link-as-text",
        "warning",
        ".claude/skills/s/SKILL.md",
        {".claude/skills/s/SKILL.md": "../../../s.md", "s.md": skill("s")},
        {},
    ),
    ("root-boundary", "warning", "sub/.git", {"AGENTS.md": "A.", "sub/AGENTS.md": "S.", "sub/.git/x": ""}, {}),
    ("root-boundary", "warning", "sub/.git", {"AGENTS.md": "A.", "sub/main.py": "", "sub/.git/x": ""}, {}),
    ("ignored-setting", "warning", ".claude/settings.json", {".claude/settings.json": '{"claudeMdExcludes": [],}'}, {}),
    ("agent-will-not-start", "warning", ".codex/config.toml", {".codex/config.toml": "x ="}, {}),
    ("needs-trust", "info", ".codex/config.toml", {".codex/config.toml": "project_doc_max_bytes = 9"}, {}),
    ("outside-context", "info", "/case/CLAUDE.md", {"../CLAUDE.md": "Outside."}, {}),
    ("unmatched-pattern", "info", ".context-tests.yml", {".context-tests.yml": "{version: 1, ignore: [gone/**]}"}, {}),
    ("unread-context", "warning", "api/CLAUDE.md", {"AGENTS.md": "A.", "api/CLAUDE.md": "C."}, {}),
    ("duplicate-context", "info", "a.md", {"CLAUDE.md": "Same.\n@a.md", "a.md": "Same."}, {}),
    ("unreadable-surface", "warning", "AGENTS.md", {"AGENTS.md": "Text.".encode("utf-16")}, {}),
]


@pytest.mark.parametrize(("code", "severity", "path", "files", "links"), EXAMPLES, ids=[row[0] for row in EXAMPLES])
def test_each_finding_has_its_place_consequence_and_fix(workspace, code, severity, path, files, links):
    findings = workspace.write(files, links).track().findings(code=code)
    assert {(finding["severity"], path and finding["path"]) for finding in findings} == {(severity, path)}
    assert all(finding["message"].endswith(".") and finding["fix"].endswith(".") for finding in findings)


def test_a_skill_that_we_cannot_read(workspace):
    workspace.write({".agents/skills/s/SKILL.md": skill("s")})
    os.truncate(workspace.repo / ".agents/skills/s/SKILL.md", 17 * 1024 * 1024)
    assert workspace.warnings() == [("unreadable-skill", ".agents/skills/s/SKILL.md")]


def test_every_code_has_an_example_and_an_entry_in_the_manual():
    assert {row[0] for row in EXAMPLES} | {"unreadable-skill"} == set(Code)
    assert re.findall(r"(?m)^## (\S+)$", (CHECKOUT / "docs/findings.md").read_text()) == sorted(Code)


@pytest.mark.parametrize(
    ("files", "links"),
    [
        ({"AGENTS.md": "A.", "CLAUDE.md": "@AGENTS.md"}, {}),
        ({"AGENTS.md": "A.", "sub/AGENTS.md": "S."}, {"CLAUDE.md": "AGENTS.md", "sub/CLAUDE.md": "AGENTS.md"}),
        ({"AGENTS.md": "One.\n", "CLAUDE.md": "One.\nTwo.\n"}, {}),
        ({"AGENTS.md": "# Agents\n\nSee CLAUDE.md.", "CLAUDE.md": "Rules."}, {}),
        ({"AGENTS.md": "Rules.", "api/CLAUDE.md": ""}, {"CLAUDE.md": "AGENTS.md"}),
        ({"CLAUDE.md": "@personal/mine.md", ".gitignore": "personal/"}, {}),
        ({"docs/agents.md": "A page.", "docs/claude.md": "A page."}, {}),
        ({"CLAUDE.md": "@docs/claude.local.md", "docs/claude.local.md": "Imported."}, {}),
    ],
)
def test_nothing_lost_is_no_warning(workspace, files, links):
    assert workspace.write(files, links).track().warnings() == workspace.warnings("--isolated") == []


def test_one_cause_is_one_finding_with_its_folders(workspace):
    workspace.write(
        {"AGENTS.md": "x" * 32_000, "CLAUDE.md": "Own."} | {f"{name}/AGENTS.md": name * 1000 for name in "abc"}
    )
    limit, shadowed, nested = workspace.findings()
    assert (nested["code"], nested["severity"]) == ("unread-context", "info")
    assert (limit["code"], limit["path"], limit["folders"]) == ("codex-instruction-limit", "AGENTS.md", ["a", "b", "c"])
    assert [(detail["path"], detail["line"]) for detail in limit["details"]] == [
        (f"{name}/AGENTS.md", 1) for name in "abc"
    ]
    assert (shadowed["path"], shadowed["folders"]) == ("CLAUDE.md", [".", "a", "b", "c"])


def test_a_fault_that_both_agents_meet_is_one_finding(workspace):
    (finding,) = workspace.write({}, {"AGENTS.md": "gone.md"}).findings()
    assert finding["targets"] == ["codex", "claude"]


def test_findings_come_from_both_answers_and_name_theirs(workspace):
    workspace.write({"AGENTS.md": LONG, ".codex/config.toml": "project_doc_max_bytes = 100000"})
    (finding,) = workspace.findings(code="codex-instruction-limit")
    assert finding["assumption"] == "trust: false"
    assert workspace.contract(assume={"trust": True}).findings() == []


def test_a_real_submodule_is_only_info(workspace):
    workspace.write({"AGENTS.md": "A.", "lib/AGENTS.md": "L."})
    workspace.git("init", "-q", "--template=", folder="lib")
    workspace.git("commit", "-qm", "start", "--allow-empty", folder="lib")
    assert [finding["severity"] for finding in workspace.findings(code="root-boundary")] == ["warning"]
    workspace.track().write({"lib/CLAUDE.md": "@gone.md", "lib/.context-tests.yml": "not ours"})
    assert [(finding["code"], finding["severity"]) for finding in workspace.findings()] == [("root-boundary", "info")]
