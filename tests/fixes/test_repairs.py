"""`fix` on files that are misnamed, misplaced or wrongly written."""

import os

import pytest

from tests.support.workspace import skill

SKILL = ".agents/skills/a/SKILL.md"
CLAUDE_SKILL = ".claude/skills/a/SKILL.md"
RULE = ".claude/rules/sql.md"
COPILOT_RULE = ".github/instructions/sql.instructions.md"


def tree(workspace):
    """Each file's text, and each link as `-> target`."""
    found = {}
    for path in workspace.repo.rglob("*"):
        name = str(path.relative_to(workspace.repo))
        if path.is_symlink():
            found[name] = f"-> {os.readlink(path)}"
        elif path.is_file() and not name.startswith(".git/"):
            found[name] = path.read_bytes().decode()
    return found


def fixed(workspace, targets, *options):
    """The tree after `fix`, which a second run does not change."""
    arguments = ("fix", *(f"--target={target}" for target in targets.split()), *options)
    workspace.json(*arguments)
    after = tree(workspace)
    assert workspace.json(*arguments)["fixes"] == []
    assert tree(workspace) == after
    return after


@pytest.mark.parametrize(
    ("target", "before", "after"),
    [
        ("copilot", "name: a\ndescription: Use when: it rains\n", 'name: a\ndescription: "Use when: it rains"\n'),
        ("copilot", "name: a\ndescription: When: x\n  or: y\n# c\n", 'name: a\ndescription: "When: x\n  or: y"\n# c\n'),
        ("copilot", 'name: a\ndescription: "Go" isn\'t: x\n', "name: a\ndescription: '\"Go\" isn''t: x'\n"),
        ("copilot", "name: a\ndescription: 'It's fine'\n", 'name: a\ndescription: "It\'s fine"\n'),
        ("copilot", "description: d\nargument-hint: [file] # c\n", 'description: d\nargument-hint: "[file]" # c\n'),
        ("copilot", "description: d\nmetadata:\n  k: a: b\n", 'description: d\nmetadata:\n  k: "a: b"\n'),
        ("codex", "name: a\ndescription:Does it\n", "name: a\ndescription: Does it\n"),
        ("opencode", "# ours\ndescription: d\n", "name: a\n# ours\ndescription: d\n"),
        ("copilot", "name: a\ndescription: Closes #12 fast\n", 'name: a\ndescription: "Closes #12 fast"\n'),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_frontmatter_is_repaired_in_place(workspace, target, before, after, line_end):
    workspace.write({SKILL: f"---\n{before}---\nSteps: a: b\n".replace("\n", line_end)})
    assert fixed(workspace, target) == {SKILL: f"---\n{after}---\nSteps: a: b\n".replace("\n", line_end)}


@pytest.mark.parametrize(
    ("above", "below"), [("\ufeff", ""), ("\n\n", ""), ("<!-- Copyright us -->\n\n", "<!-- Copyright us -->\n")]
)
def test_the_frontmatter_comes_first(workspace, above, below):
    workspace.write({SKILL: above + skill("a")})
    assert fixed(workspace, "codex") == {SKILL: skill("a", body=f"{below}Steps.")}


def test_a_byte_order_mark_that_does_no_harm_stays(workspace):
    workspace.write({SKILL: "\ufeff" + skill("a", "When: x")})
    assert fixed(workspace, "copilot") == {SKILL: "\ufeff" + skill("a", '"When: x"')}


def test_a_subagent_gets_its_name(workspace):
    workspace.write({".claude/agents/a.md": "---\ndescription: Does a thing.\n---\nSteps.\n"})
    assert fixed(workspace, "claude") == {".claude/agents/a.md": skill("a")}


def test_a_flat_skill_is_moved_and_named(workspace):
    workspace.write({".claude/skills/a.md": "---\ndescription: Does a thing.\n---\nSteps.\n"})
    assert fixed(workspace, "claude opencode") == {CLAUDE_SKILL: skill("a")}


def test_names_in_the_wrong_case_are_renamed(workspace):
    workspace.write({"agents.md": "Be brief.\n", ".claude/skills/a/skill.md": skill("a")})
    after = fixed(workspace, "codex claude")
    assert after == {"AGENTS.md": "Be brief.\n", CLAUDE_SKILL: skill("a"), ".agents/skills": "-> ../.claude/skills"}


@pytest.mark.parametrize(("target", "top"), [("claude", ".claude/skills"), ("gemini", ".gemini/skills")])
def test_a_deep_skill_moves_up_with_its_files(workspace, target, top):
    text = skill("a", body="See [more](more.md).")
    workspace.write({f"{top}/team/a/SKILL.md": text, f"{top}/team/a/more.md": "More.\n"})
    assert fixed(workspace, target) == {f"{top}/a/SKILL.md": text, f"{top}/a/more.md": "More.\n"}


def test_a_skill_with_links_out_of_its_folder_is_linked_or_else_corrected(workspace):
    text = skill("a", body="See [it](../../../../README.md#use).")
    workspace.write({".claude/skills/team/a/SKILL.md": text, "README.md": "Use.\n"})
    assert CLAUDE_SKILL not in fixed(workspace, "claude", "--no-links")
    assert fixed(workspace, "claude")[".claude/skills/a"] == "-> team/a"
    (workspace.repo / ".claude/skills/a").unlink()
    after = fixed(workspace, "claude", "--no-links", "--unsafe")
    assert after[CLAUDE_SKILL] == skill("a", body="See [it](../../../README.md#use).")


def test_a_linked_skill_file_becomes_a_linked_folder(workspace):
    workspace.write({"skills/a/SKILL.md": skill("a")}, links={SKILL: "../../../skills/a/SKILL.md"})
    assert fixed(workspace, "codex") == {"skills/a/SKILL.md": skill("a"), ".agents/skills/a": "-> ../../skills/a"}


def test_a_link_to_a_loose_skill_file_is_turned_round(workspace):
    workspace.write({"docs/a.md": skill("a")}, links={SKILL: "../../../docs/a.md"})
    assert fixed(workspace, "codex") == {SKILL: skill("a"), "docs/a.md": f"-> ../{SKILL}"}


def test_no_rename_replaces_a_file(workspace):
    files = {"AGENT.md": "Be brief.\n", "AGENTS.md": "Use tabs.\n"}
    assert fixed(workspace.write(files), "codex") == files


@pytest.mark.parametrize("files", [{"codex/.codex/AGENTS.md": "Hi.\n"}, {".codex/AGENTS.md": "Hi.\n", ".zshrc": ""}])
def test_a_file_for_the_home_folder_stays(workspace, files):
    assert fixed(workspace.write(files), "codex", "--unsafe") == files


def test_a_cursor_rule_keeps_its_name_and_its_key(workspace):
    workspace.write({f"{RULE}c": "---\nglobs: *.sql\n---\nUse joins.\n", "a.sql": ""})
    after = fixed(workspace, "claude")
    assert after[f"{RULE}c"] == '---\nglobs: *.sql\npaths: "*.sql"\n---\nUse joins.\n'
    assert after[RULE] == "-> sql.mdc"


@pytest.mark.parametrize(
    ("targets", "path", "before", "after"),
    [
        ("claude", RULE, 'globs: "db/*.sql" # c\n', 'globs: "db/*.sql" # c\npaths:\n  - "db/*.sql"\n'),
        (
            "copilot claude",
            RULE,
            "globs: db/*.{sql,x}, db/a*\n",
            'globs: db/*.{sql,x}, db/a*\npaths:\n  - "db/*.{sql,x}"\n  - "db/a*"\n',
        ),
        (
            "copilot",
            COPILOT_RULE,
            "globs:\n- db/*\n- '*.sql'\n",
            "globs:\n- db/*\n- '*.sql'\napplyTo: \"db/*,*.sql\"\n",
        ),
        ("claude", RULE, "paths:\n  - **/*.sql # c\n", 'paths:\n  - "**/*.sql" # c\n'),
        ("claude", RULE, "paths: [**/*.sql, db/*]\n", 'paths: ["**/*.sql", db/*]\n'),
        ("claude", RULE, "paths:\n  - ./db/*.sql # c\n", 'paths:\n  - "db/*.sql" # c\n'),
        ("claude", RULE, "paths: 'db\\*.sql'\n", 'paths: "db/*.sql"\n'),
        ("copilot", COPILOT_RULE, "applyTo: /db/\n", 'applyTo: "db/**"\n'),
    ],
)
def test_a_scope_takes_effect(workspace, targets, path, before, after):
    workspace.write({path: f"---\n{before}---\nUse joins.\n", "db/a.sql": ""})
    assert fixed(workspace, targets)[path] == f"---\n{after}---\nUse joins.\n"
    assert workspace.warnings(*(f"--target={target}" for target in targets.split())) == []


def test_the_import_of_a_scoped_rule_ends_only_if_unsafe(workspace):
    workspace.write({RULE: "---\npaths: db/*\n---\nUse joins.\n", "db/a.sql": "", "CLAUDE.md": f"See @{RULE}\n"})
    assert fixed(workspace, "claude")["CLAUDE.md"] == f"See @{RULE}\n"
    assert fixed(workspace, "claude", "--unsafe")["CLAUDE.md"] == f"See `{RULE}`\n"


@pytest.mark.parametrize(("options", "after"), [((), "-> AGENTS.md"), (("--no-links",), "@AGENTS.md\n")])
def test_a_path_in_place_of_a_link_becomes_a_link_or_an_import(workspace, options, after):
    workspace.write({"AGENTS.md": "Be brief.\n", "CLAUDE.md": "AGENTS.md"})
    assert fixed(workspace, "claude", *options)["CLAUDE.md"] == after


def test_no_import_is_written_into_what_git_has_as_a_link(workspace):
    workspace.write({"AGENTS.md": "Be brief.\n"}, links={"CLAUDE.md": "AGENTS.md"}).commit()
    workspace.git("config", "core.symlinks", "false")
    (workspace.repo / "CLAUDE.md").unlink()
    workspace.git("checkout", "CLAUDE.md")
    assert fixed(workspace, "claude")["CLAUDE.md"] == "AGENTS.md"


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("docs/a b.md", "See @docs/a b.md now\n", "See @docs/a\\ b.md now\n"),
        ("docs/a.md", "See @docs\\a.md\n", "See @docs/a.md\n"),
        ("a.json", "See @a.json, then go.\n", "See @a.json , then go.\n"),
        ("docs/a.md", "Style (@docs/a.md)\n", "Style ( @docs/a.md )\n"),
    ],
)
def test_an_import_is_written_so_that_it_is_seen(workspace, name, before, after):
    workspace.write({name: "Use tabs.\n", "CLAUDE.md": before})
    assert fixed(workspace, "claude")["CLAUDE.md"] == after


def test_a_file_that_only_imports_becomes_a_link_for_an_agent_with_no_imports(workspace):
    workspace.write({"AGENTS.md": "@CLAUDE.md\n", "CLAUDE.md": "Be brief.\n"})
    assert fixed(workspace, "codex claude") == {"AGENTS.md": "-> CLAUDE.md", "CLAUDE.md": "Be brief.\n"}


def test_imported_text_is_copied_in_only_if_unsafe(workspace):
    files = {"AGENTS.md": "Be brief.\n\n@docs/a.md\n", "docs/a.md": "Read [b](b.md).\n", "docs/b.md": "B.\n"}
    assert fixed(workspace.write(files), "codex") == files
    assert fixed(workspace, "codex", "--unsafe") == files | {"AGENTS.md": "Be brief.\n\nRead [b](docs/b.md).\n"}


def test_ignored_text_is_never_copied_in(workspace):
    files = {"AGENTS.md": "Be brief.\n\n@mine.md\n", "mine.md": "My key.\n", ".gitignore": "mine.md\n"}
    assert fixed(workspace.write(files), "codex", "--unsafe") == files


def test_an_indented_field_is_not_made_part_of_a_description(workspace):
    files = {SKILL: skill("a", more="  allowed-tools: Read\n")}
    assert fixed(workspace.write(files), "copilot") == files


def test_no_link_joins_two_names_that_differ_only_in_case(workspace):
    files = {"claude.md": "Be brief.\n", "CLAUDE.md": ""}
    assert fixed(workspace.write(files), "claude") == files


def test_a_flat_skill_with_a_link_moves_for_all_agents_if_unsafe(workspace):
    workspace.write({".claude/skills/a.md": skill("a", body="See [it](../../README.md)."), "README.md": "Use.\n"})
    after = fixed(workspace, "claude codex", "--unsafe")
    assert after[CLAUDE_SKILL] == skill("a", body="See [it](../../../README.md).")
    assert after[".agents/skills"] == "-> ../.claude/skills"


def test_a_cursor_rule_is_imported_through_a_link(workspace):
    workspace.write({"CLAUDE.md": "@.cursor/rules/a.mdc\n", ".cursor/rules/a.mdc": "Use tabs.\n"})
    after = fixed(workspace, "claude")
    assert (after["CLAUDE.md"], after[".claude/a.md"]) == ("@.claude/a.md\n", "-> ../.cursor/rules/a.mdc")


def test_a_rules_import_gets_its_scope_only_if_unsafe(workspace):
    workspace.write({RULE: "---\npaths: db/*\n---\n@../../docs/a.md\n", "db/a.sql": "", "docs/a.md": "Use joins.\n"})
    assert fixed(workspace, "claude")["docs/a.md"] == "Use joins.\n"
    assert fixed(workspace, "claude", "--unsafe")["docs/a.md"] == '---\npaths:\n  - "db/*"\n---\nUse joins.\n'


def test_a_link_follows_a_renamed_file(workspace):
    workspace.write({"agents.md": "Be brief.\n"}, links={"GEMINI.md": "agents.md"})
    assert fixed(workspace, "codex") == {"AGENTS.md": "Be brief.\n", "GEMINI.md": "-> AGENTS.md"}


def test_a_name_that_is_not_utf_8_is_left_out_of_texts(workspace):
    workspace.write({".agents/skills/\udcfd/SKILL.md": "---\ndescription: D.\n---\n", "\udcff/AGENTS.md": "Text."})
    workspace.write({"CLAUDE.md": "Root."}).commit()
    result = workspace.run("fix", "--unsafe", "--no-links", "--target", "all")
    assert "internal error" not in result.stderr
    assert (workspace.repo / ".agents/skills/\udcfd/SKILL.md").read_text() == "---\ndescription: D.\n---\n"
