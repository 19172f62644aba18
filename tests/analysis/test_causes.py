"""Each kind of loss is named, one cause makes one finding, and `why` looks where people put things by mistake."""

import json

import pytest

from tests.support.workspace import Workspace, skill

CLAUDE = ("--target", "claude")
WORKTREE = {
    "cwd": "wt",
    "files": {
        "wt/.git": "gitdir: {root}/repo/.git/worktrees/w\n",
        "repo/.git/worktrees/w/commondir": "../..\n",
        "repo/.git/worktrees/w/HEAD": "ref: refs/heads/w\n",
        "repo/.git/worktrees/w/gitdir": "{root}/wt/.git\n",
    },
}


def settings(**keys):
    return {".claude/settings.json": json.dumps(keys)}


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({".claude/agents/a.md": "---\nName: a\nDescription: Audits.\n---\n"}, "skipped-skill"),
        ({".claude/skills/a/SKILL.md": skill("a", more="disable_model_invocation: true\n")}, "skipped-skill"),
        ({".claude/skills/a/SKILL.md": skill("a").removeprefix("---\n")}, "skipped-skill"),
        ({".claude/skills/a/SKILL.md": "_____\n\n## name: a description: Does it.\n"}, "skipped-skill"),
        ({".claude/skills/a/a.md": skill("a")}, "skipped-skill"),
        ({".claude/skills/a/SKILL.md.txt": skill("a")}, "skipped-skill"),
        ({".claude/skills/a/skill.md": skill("a"), ".claude/skills/b/skill.md": skill("b")}, "skipped-skill"),
        ({".claude/skills/a.skill": "PK"}, "misplaced-file"),
        ({".claude/agents/a.yaml": "name: a\ndescription: Audits.\n"}, "misplaced-file"),
        ({".claude/rules": "Use tabs.\nAlways.\n"}, "misplaced-file"),
        ({".claude/rules/a.md": "# Built by a script\n---\npaths: [a/**]\n---\nUse tabs.\n"}, "rule-always-loads"),
        (settings(ClaudeMdExcludes=["**/a.md"]), "ignored-setting"),
        (settings(permissions={"claudeMdExcludes": ["**/a.md"]}), "ignored-setting"),
        (settings(agent="lead") | {".claude/agents/lead.md": skill("Team Lead")}, "ignored-setting"),
        ({".claude/skills/a/SKILL.md": skill("a"), "in/.git/HEAD": "x", "in/CLAUDE.md": "Hi.\n"}, "root-boundary"),
    ],
)
def test_a_near_miss_is_one_warning(workspace, files, code):
    assert [found for found, _ in workspace.write(files).warnings(*CLAUDE)] == [code]


def test_a_root_setting_that_changes_nothing_in_a_subfolder_is_no_fault(workspace):
    files = settings(claudeMdExcludes=["**/old/**"]) | {"old/CLAUDE.md": "Old.\n", "api/CLAUDE.md": "New.\n"}
    assert workspace.write(files).warnings(*CLAUDE) == []


@pytest.mark.parametrize(("ignored", "codes"), [("CLAUDE.md\n", ["root-boundary"]), ("", [])])
def test_a_worktree_misses_ignored_files_and_not_those_of_another_branch(tmp_path, ignored, codes):
    workspace = Workspace(tmp_path, WORKTREE).write({"CLAUDE.md": "Use tabs.\n", ".gitignore": ignored})
    assert [code for code, _ in workspace.warnings(*CLAUDE)] == codes


@pytest.mark.parametrize("target", ["claude", "opencode", "copilot"])  # Codex lists no descriptions.
def test_a_comment_that_cuts_a_description_is_named(workspace, target):
    workspace.write({".claude/skills/a/SKILL.md": skill("a", "Post to #ops when asked.")})
    (finding,) = workspace.findings("--target", target, code="skipped-skill")
    assert "comment" in finding["message"]


@pytest.mark.parametrize("target", ["codex", "opencode", "copilot"])
def test_a_banner_above_frontmatter_is_named(workspace, target):
    workspace.write({".agents/skills/a/SKILL.md": "<!-- Built. -->\n" + skill("a")})
    (finding,) = workspace.findings("--target", target, code="skipped-skill")
    assert "very start" in finding["message"]


def test_flat_skill_files_are_one_finding(workspace):
    workspace.write({f".claude/skills/s{number}.md": skill(f"s{number}") for number in range(8)})
    (finding,) = workspace.findings(*CLAUDE, code="skipped-skill")
    assert len(finding["details"]) == 8


def test_imports_that_wait_for_one_approval_are_one_finding(workspace):
    docs = {f"docs/{number}.md": f"Rule {number}.\n" for number in range(6)}
    workspace.write(docs | {"CLAUDE.md": "".join(f"@{name}\n" for name in docs), "api/CLAUDE.md": "Hi.\n"})
    (finding,) = workspace.findings(*CLAUDE, code="external-import-approval")
    assert len(finding["details"]) == 6


def test_a_file_that_is_also_reached_through_a_link_is_one_finding(workspace):
    workspace.write(
        {".agents/skills/a/SKILL.md": "<!-- Built. -->\n" + skill("a")}, {".claude/skills": "../.agents/skills"}
    )
    (finding,) = workspace.findings(code="skipped-skill")
    assert finding["targets"] == ["codex", "claude"]


def test_one_overflowing_list_is_one_finding(workspace):
    for folder in (".claude/skills/s{}/SKILL.md", ".claude/commands/c{}.md"):
        workspace.write({folder.format(number): skill(f"n{number}", "Does work. " * 130) for number in range(40)})
    assert len(workspace.findings(*CLAUDE, code="skill-list-limit")) == 1


@pytest.mark.parametrize(("scope", "is_lost"), [("api/**", False), ("api/**/*.go", True), ("web/**", True)])
def test_a_hidden_file_is_not_lost_if_a_rule_has_its_text_and_scope(workspace, scope, is_lost):
    rule = f'---\npaths: ["{scope}"]\n---\nUse tabs.\n'
    workspace.write({"CLAUDE.md": "Hi.\n", "api/AGENTS.md": "Use tabs.\n", ".claude/rules/api.md": rule})
    assert bool(workspace.findings(*CLAUDE, code="shadowed-instructions")) == is_lost


@pytest.mark.parametrize(("text", "is_lost"), [("Use tabs.", False), ("Use spaces.", True)])
def test_a_misplaced_file_is_not_lost_if_its_text_arrives(workspace, text, is_lost):
    workspace.write({"AGENTS.md": "Hi.\nUse tabs.\n", ".codex/AGENTS.md": text})
    assert bool(workspace.findings("--target", "codex", code="misplaced-file")) == is_lost


@pytest.mark.parametrize(
    ("target", "path", "words"),
    [
        ("codex", "../AGENTS.md", "above the root"),
        ("claude", "../common/CLAUDE.md", "additional directory"),
        ("claude", "../home/.claude/plugins/cache/m/kit/1.0.0/CLAUDE.md", "plugin's folder"),
        ("claude", "../home/.claude/projects/-old-name/memory/MEMORY.md", "memory of another folder"),
    ],
)
def test_why_searches_around_the_project_unless_it_is_isolated(workspace, target, path, words):
    workspace.write(settings(permissions={"additionalDirectories": ["../common"]}) | {path: "Use tabs.\n"}).track()
    question = ("why", "Use tabs", "--target", target)
    assert words in workspace.json(*question)["targets"][0]["explanation"]
    assert "found neither" in workspace.json(*question, "--isolated")["targets"][0]["explanation"]


def test_why_finds_a_skill_in_the_main_checkout(tmp_path):
    workspace = Workspace(tmp_path, WORKTREE).write({".agents/skills/a/SKILL.md": skill("a")})
    assert "main checkout" in workspace.json("why", "--skill", "a", "--target", "codex")["targets"][0]["explanation"]
