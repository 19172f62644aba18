import os

import pytest

from tests.support.workspace import skill

SCOPED_RULE = "---\npaths: db/*.sql\n---\nNever drop a column.\n"
MANUAL = "disable-model-invocation: true\n"


@pytest.mark.parametrize(
    ("touching", "available", "unavailable"),
    [({}, "UNKNOWN", "UNKNOWN"), ({"touching": []}, "FAIL", "PASS"), ({"touching": ["db/1.sql"]}, "PASS", "FAIL")],
)
def test_the_verdict_table(workspace, touching, available, unavailable):
    workspace.write({".claude/rules/sql.md": SCOPED_RULE, "db/1.sql": ""})
    assert workspace.status("claude", expect="available", contains="drop a column", **touching) == available
    assert workspace.status("claude", expect="unavailable", contains="drop a column", **touching) == unavailable


def test_unknown_names_the_key_that_settles_it(workspace):
    workspace.write({".claude/rules/sql.md": SCOPED_RULE})
    trace = workspace.trace("claude", expect="available", contains="Never drop")
    assert trace["settledBy"] == ["touching"]
    assert ".claude/rules/sql.md:4" in trace["explanation"]


def test_the_touching_option_is_a_default_and_a_missing_file_is_named(workspace):
    workspace.write({".claude/rules/sql.md": SCOPED_RULE})
    trace = workspace.trace("claude", "--touching", "db/new.sql", expect="available", contains="Never drop")
    assert trace["status"] == "PASS"
    assert "db/new.sql counts as a failed read" in trace["explanation"]
    assert (
        workspace.status("claude", "--touching", "db/new.sql", expect="available", contains="Never", touching=[])
        == "FAIL"
    )


@pytest.mark.parametrize(("assume", "status"), [({}, "UNKNOWN"), ({"trust": True}, "PASS"), ({"trust": False}, "FAIL")])
def test_trust_is_an_input(workspace, assume, status):
    workspace.write({".codex/config.toml": 'project_doc_fallback_filenames = ["TEAM.md"]', "TEAM.md": "Be kind."})
    trace = workspace.trace("codex", top={"assume": assume}, expect="available", contains="Be kind")
    assert trace["status"] == status
    assert trace["settledBy"] == ([] if assume else ["assume.trust"])


def test_a_verdict_stands_where_both_answers_agree(workspace):
    workspace.write({".codex/config.toml": "project_doc_max_bytes = 100", "AGENTS.md": "Be kind."})
    assert workspace.status("codex", expect="available", contains="Be kind") == "PASS"


def test_a_recorded_answer_beats_the_assumption(workspace):
    workspace.write({"CLAUDE.md": "@AGENTS.md", "AGENTS.md": "Be kind.", "sub/x": ""})
    assertion = {"expect": "available", "contains": "Be kind", "cwd": "sub"}
    assert workspace.trace("claude", **assertion)["settledBy"] == ["assume.imports"]
    workspace.write(
        {"../home/.claude.json": '{"projects": {"/case/repo": {"hasClaudeMdExternalIncludesApproved": true}}}'}
    )
    assert workspace.status("claude", top={"assume": {"imports": False}}, **assertion) == "PASS"


@pytest.mark.parametrize(
    ("needle", "line"),
    [("caf\u00e9 is open", 3), ("is   open\nlate", 3), ("late", 5), ("Café", None), ("late. Other", None)],
)
def test_contains_is_normalized_case_sensitive_and_within_one_source(workspace, needle, line):
    workspace.write({"AGENTS.md": "# Shop\r\n\r\nThe cafe\u0301  is\r\n\topen\r\nlate.", "sub/AGENTS.md": "Other."})
    trace = workspace.trace("codex", expect="available", contains=needle, cwd="sub")
    assert (trace["status"], [each["line"] for each in trace["evidence"]]) == (
        ("PASS", [line]) if line else ("FAIL", [])
    )


@pytest.mark.parametrize(
    ("target", "files", "place", "cause"),
    [
        ("codex", {"AGENTS.md": "filler\n" * 5000 + "The rule."}, "AGENTS.md:5001", "32,768"),
        ("codex", {"AGENTS.md": "The rule.", "AGENTS.override.md": "Mine."}, "AGENTS.md:1", "AGENTS.override.md"),
        ("codex", {"CLAUDE.md": "\nThe rule."}, "CLAUDE.md:2", "CLAUDE.md"),
        ("codex", {"api/AGENTS.md": "The rule."}, "api/AGENTS.md:1", "start"),
        ("claude", {"CLAUDE.md": "Hi.\n\n<!-- The rule. -->\n"}, "CLAUDE.md:3", "comment"),
        ("claude", {"CLAUDE.md": "---\nx: The rule.\n---\nHi."}, "CLAUDE.md:2", "rontmatter"),
        ("claude", {"CLAUDE.md": "Hi.", "AGENTS.md": "The rule."}, "AGENTS.md:1", "CLAUDE.md"),
        ("claude", {"CLAUDE.md": "Hi.", "docs/rules.md": "\n\nThe rule."}, "docs/rules.md:3", "import"),
        ("claude", {".claude/skills/s/SKILL.md": skill("s", body="The rule.")}, "SKILL.md:5", "when the skill is used"),
        ("codex", {"AGENTS.md": "The rule.".encode("utf-16")}, "AGENTS.md:1", "UTF-16"),
    ],
)
def test_a_failure_says_where_the_text_is_and_why_it_is_lost(workspace, target, files, place, cause):
    trace = workspace.write(files).trace(target, expect="available", contains="The rule.")
    assert trace["status"] == "FAIL"
    assert place in trace["explanation"]
    assert cause in trace["explanation"]
    assert trace["suggestedFix"]


def test_a_typo_gets_the_nearest_match_without_quoting_the_file(workspace):
    workspace.write(
        {"AGENTS.md": "# Rules\n\nNever drop a column, ever.\n", ".agents/skills/deploy/SKILL.md": skill("deploy")}
    )
    explanation = workspace.trace("codex", expect="available", contains="Never drop a colunm")["explanation"]
    assert "nearest match is at AGENTS.md:3" in explanation
    assert "column" not in explanation
    assert "nearest match is deploy" in workspace.trace("codex", expect="skill", name="depoly")["explanation"]


def test_a_skill_of_another_agent_is_found(workspace):
    trace = workspace.write({".agents/skills/ship/SKILL.md": skill("ship")}).trace(
        "claude", expect="skill", name="ship"
    )
    assert trace["status"] == "FAIL"
    assert ".agents/skills/ship/SKILL.md" in trace["explanation"]
    assert ".claude/skills" in trace["suggestedFix"]


def test_a_skill_answers_to_its_alias_and_counts_as_a_source(workspace):
    workspace.write({".claude/skills/ship/SKILL.md": skill("release")})
    assert workspace.status("claude", expect="skill", name="release") == "PASS"
    assert workspace.status("claude", expect="unavailable", name="ship") == "FAIL"
    assert workspace.status("claude", expect="available", source=".claude/skills/**") == "PASS"


@pytest.mark.parametrize(("keys", "status"), [({}, "UNKNOWN"), ({"manual": True}, "PASS"), ({"manual": False}, "FAIL")])
def test_a_manual_skill_is_conditional(workspace, keys, status):
    workspace.write({".claude/skills/ship/SKILL.md": skill("ship", more=MANUAL)})
    assert workspace.status("claude", expect="skill", name="ship", **keys) == status


def test_descriptions_count_where_they_are_listed_and_bodies_only_for_guards(workspace):
    text = skill("ship", "Ships it.", body="The secret.")
    workspace.write({".claude/skills/ship/SKILL.md": text, ".agents/skills/ship/SKILL.md": text})
    assert workspace.status("claude", expect="available", contains="Ships it") == "PASS"
    assert workspace.status("codex", expect="available", contains="Ships it") == "FAIL"
    for target in ("claude", "codex"):
        assert workspace.status(target, expect="available", contains="The secret") == "FAIL"
        assert workspace.status(target, expect="unavailable", contains="The secret", touching=[]) == "UNKNOWN"


def test_a_refusal_fails_guards_too(workspace):
    workspace.write({"../home/.codex/config.toml": "not toml ="})
    trace = workspace.trace("codex", expect="unavailable", contains="anything")
    assert trace["status"] == "FAIL"
    assert "~/.codex/config.toml" in trace["explanation"]


def test_an_unreadable_file_clouds_only_what_it_could_change(workspace):
    workspace.write({"AGENTS.md": "Be kind.", ".agents/skills/big/SKILL.md": skill("big")})
    os.truncate(workspace.repo / ".agents/skills/big/SKILL.md", 17 * 1024 * 1024)
    assert workspace.status("codex", expect="available", contains="Be kind") == "PASS"
    assert workspace.status("codex", expect="unavailable", source="personal/**") == "PASS"
    assert workspace.status("codex", expect="unavailable", contains="secret") == "UNKNOWN"
    assert workspace.status("codex", expect="skill", name="other") == "UNKNOWN"
    assert workspace.json("--target", "codex")["targets"][0]["completeness"] == "partial"


def test_a_file_that_the_agent_skips_is_complete_evidence(workspace):
    workspace.write({".agents/skills/bad/SKILL.md": "No frontmatter. secret"})
    assert workspace.status("codex", expect="unavailable", contains="secret") == "PASS"


@pytest.mark.parametrize(
    ("pattern", "status"),
    [
        ("CLAUDE.md", "FAIL"),
        ("*.md", "FAIL"),
        ("~/.claude/*.md", "PASS"),
        ("**/CLAUDE.md", "PASS"),
        ("../home/**", "PASS"),
    ],
)
def test_source_leaves_the_root_only_when_told_to(workspace, pattern, status):
    workspace.write({"../home/.claude/CLAUDE.md": "Mine."})
    assert workspace.status("claude", expect="available", source=pattern) == status


def test_cwd_gives_a_result_for_each_folder_and_target(workspace):
    workspace.write({"services/a/AGENTS.md": "Rule.", "services/b/main.py": "", "services/a/src/x.py": ""})
    workspace.contract(
        {"expect": "available", "contains": "Rule.", "cwd": "services/*"},
        {"expect": "available", "contains": "Rule.", "cwd": "**", "targets": "codex"},
    )
    assert [(t["assertionId"], t["cwd"], t["target"], t["status"]) for t in workspace.json()["traces"]] == [
        ("a0", "services/a", "codex", "PASS"),
        ("a0", "services/a", "claude", "PASS"),
        ("a0", "services/b", "codex", "FAIL"),
        ("a0", "services/b", "claude", "FAIL"),
        ("a1", ".", "codex", "FAIL"),
        ("a1", "services/a", "codex", "PASS"),
    ]


def test_what_the_agent_leaves_to_chance_is_not_settled_by_touching(workspace):
    workspace.write({".claude/skills/s/SKILL.md": skill("s", "One."), ".agents/skills/s/SKILL.md": skill("s", "Two.")})
    trace = workspace.trace("opencode", expect="available", contains="One.", touching=[])
    assert (trace["status"], trace["settledBy"]) == ("UNKNOWN", [])
    assert "touching" not in trace["suggestedFix"]
