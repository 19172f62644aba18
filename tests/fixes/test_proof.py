"""Harm that a candidate could do, and that the proof must see."""

from tests.fixes.test_layouts import fix, links, reasons
from tests.support.workspace import skill


def test_a_skill_is_not_replaced_by_another_of_the_same_name(workspace):
    workspace.write({".gemini/skills/deploy/SKILL.md": skill("deploy", body="Deploy by hand.")})
    workspace.write({".claude/skills/deploy/SKILL.md": skill("deploy", body="Deploy with CI.")})
    workspace.write({".claude/skills/review/SKILL.md": skill("review")})
    fix(workspace, "--target=gemini", "--target=codex")
    parts = workspace.json("show", "--target=gemini")["targets"][0]["parts"]
    (deploy,) = (part["path"] for part in parts if part.get("name") == "deploy" and part["isSent"])
    assert "Deploy by hand." in (workspace.repo / deploy).read_text()


def test_text_that_arrives_twice_gets_no_third_copy(workspace):
    workspace.write({"AGENTS.md": "Be brief.\n", "CLAUDE.md": "@AGENTS.md\n\nUse plan mode.\n"})
    fix(workspace, "--target=gemini", "--target=copilot")
    assert workspace.run("show", "--text", "--target=copilot").stdout.count("Be brief.") <= 2


def test_a_personal_file_hides_no_harm_to_the_rest_of_the_team(workspace):
    workspace.write({"AGENTS.md": "Be brief.\n", "api/AGENTS.md": "Use REST.\n"})
    workspace.write({"CLAUDE.local.md": "Mine.\n", ".gitignore": "CLAUDE.local.md\n/api/CLAUDE.md\n/api/.claude\n"})
    assert "in a fresh clone" in reasons(fix(workspace))
    assert links(workspace) == {}


def test_a_personal_setting_hides_no_harm_to_the_rest_of_the_team(workspace):
    workspace.write({"CLAUDE.md": "Keep it small.\n" * 2300, "api/AGENTS.md": "Use REST.\n"})
    workspace.write({"../home/.codex/config.toml": "project_doc_max_bytes = 99999\n"})
    assert "in a fresh clone" in reasons(fix(workspace))
    assert "AGENTS.md" not in links(workspace)


def test_an_import_never_replaces_text_that_a_start_in_a_plain_subfolder_gets(workspace):
    workspace.write({"CLAUDE.md": "Be brief.\n", "src/main.py": ""})
    fix(workspace, "--no-links")
    assert workspace.status("claude", expect="available", contains="Be brief.", cwd="src") == "PASS"


def leave_out(workspace, path):
    """Hide a tracked file, as a sparse checkout does."""
    workspace.commit().git("update-index", "--skip-worktree", path)
    (workspace.repo / path).unlink()


def test_no_link_takes_the_place_of_a_file_that_is_not_checked_out(workspace):
    leave_out(workspace.write({"CLAUDE.md": "Be brief.\n", "AGENTS.md": "Use REST.\n"}), "AGENTS.md")
    assert "this sparse checkout leaves it out" in reasons(fix(workspace))
    assert links(workspace) == {}


def test_no_link_hides_a_file_that_is_not_checked_out(workspace):
    leave_out(workspace.write({"CLAUDE.md": "Be brief.\n", "api/CLAUDE.md": "Use REST.\n"}), "api/CLAUDE.md")
    workspace.write({"opencode.json": "{}"})
    assert "OpenCode, started in api, would lose api/CLAUDE.md" in reasons(fix(workspace))
    assert "AGENTS.md" not in links(workspace)


def test_a_persons_own_skill_is_not_replaced_either(workspace):
    workspace.write({"../home/.gemini/skills/deploy/SKILL.md": skill("deploy", body="Deploy by hand.")})
    workspace.write({f".claude/skills/{name}/SKILL.md": skill(name) for name in ("deploy", "review")})
    fix(workspace, "--target=gemini")
    assert links(workspace) == {".agents/skills/review": "../../.claude/skills/review"}
