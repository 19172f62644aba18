import pytest

from tests.support.workspace import skill

RULE = "---\npaths: src/**\n---\n" + "A long rule.\n" * 10


@pytest.fixture
def project(workspace):
    files = {
        "CLAUDE.md": "Short.\n",
        ".claude/rules/src.md": RULE,
        ".claude/skills/ship/SKILL.md": skill("ship", "Ships the product to its users."),
        ".claude/agents/review.md": skill("review"),
        "src/a.py": "",
    }
    return workspace.write(files).track()


def claude(project, *arguments):
    return project.run(*arguments, "--target", "claude")


@pytest.mark.parametrize("form", ["terminal", "markdown"])
def test_quiet_prints_nothing_for_a_healthy_repository(project, form):
    project.contract({"id": "short", "expect": "available", "contains": "Short."})
    project.write({".gitignore": "CLAUDE.local.md\n", "CLAUDE.local.md": "Mine."}).track()
    result = claude(project, "--quiet", "--isolated", "--format", form)
    assert (result.code, result.stdout, result.stderr) == (0, "", "")


def test_quiet_prints_only_what_needs_action(project):
    project.write({"CLAUDE.md": "Short.\n@docs/gone.md\n"})
    project.contract(
        {"id": "holds", "expect": "available", "contains": "Short."},
        {"id": "fails", "expect": "available", "contains": "Nowhere."},
        {"id": "open", "expect": "available", "contains": "A long rule."},
    )
    result = claude(project, "-q")
    assert result.code == 1
    for shown in ("FAIL fails", "UNKNOWN open", "broken-import", "1 passed, 1 failed"):
        assert shown in result.stdout
    for hidden in ("PASS holds", "Sources", "conditional-rule", "Size in bytes"):
        assert hidden not in result.stdout
    assert project.json("--quiet") == project.json()


def test_check_takes_its_folder_as_an_option_too(project):
    assert project.json("-C", "src") == project.json("src")
    assert project.json("check", "-C", "src")["cwd"] == "src"
    both = project.run("-C", "src", ".")
    assert (both.code, "not both" in both.stderr) == (2, True)
    assert "write that name first" in project.run("-C", "src", "show").stderr


def test_isolated_names_the_context_that_it_leaves_out(project):
    project.write({".gitignore": "CLAUDE.local.md\nweb/.claude/\nmine/\n", "web/a.js": ""}).track()
    context = ["api/CLAUDE.md", ".claude/skills/new/SKILL.md"]
    ignored = ["CLAUDE.local.md", "web/.claude/rules/a.md", ".claude/skills/mine/SKILL.md"]
    others = ["notes.md", "GEMINI.md", ".claude/skills/ship/run.sh", "node_modules/a/CLAUDE.md"]
    project.write(dict.fromkeys([*context, *ignored, *others], "Text."))
    not_added, private = project.json("--isolated", "--target", "claude")["notes"]
    assert "2 untracked context files: .claude/skills/new/SKILL.md and api/CLAUDE.md." in not_added
    assert private.endswith("ignores: .claude/skills/mine, CLAUDE.local.md and web/.claude/rules.")
    quiet = claude(project, "--isolated", "--quiet").stdout
    assert not_added in quiet
    assert private not in quiet
    assert "api/CLAUDE.md" not in claude(project, "--isolated", "-C", "src").stdout
    assert "leaves out" not in claude(project).stdout


def test_show_gives_shares_and_tokens_and_marks_what_a_read_adds(project):
    arguments = ("show", "--touching", "src/a.py", "--sort", "size", "--target", "claude")
    parts = project.json(*arguments)["targets"][0]["parts"]
    assert [part["bytes"] for part in parts] == sorted((part["bytes"] for part in parts), reverse=True)
    assert sum(part["share"] for part in parts) == pytest.approx(1, abs=0.001)
    assert [part["path"] for part in parts if part["addedByTouching"]] == [".claude/rules/src.md"]
    assert (parts[-1]["path"], parts[-1]["estimatedTokens"]) == ("CLAUDE.md", 2)
    first, second = project.run(*arguments).stdout.splitlines()[3:5]
    assert ".claude/rules/src.md" in first
    assert first.endswith("added by touching")
    assert "skill ship" in second


def test_sorting_by_size_counts_a_file_in_pieces_as_one(workspace):
    workspace.write({"AGENTS.md": "a" * 40 + " @b.md " + "c" * 40, "b.md": "b" * 60})
    lines = workspace.run("show", "--sort", "size", "--target", "copilot").stdout.splitlines()[3:]
    assert [line.split()[1] for line in lines] == ["AGENTS.md", "b.md"]


def test_a_state_has_one_name_in_every_command(project):
    report = claude(project, "--all").stdout
    for line in ("CLAUDE.md · sent", "src.md · conditional", "SKILL.md · listed", "review.md · listed"):
        assert line in report
    assert "conditional .claude/rules/src.md" in claude(project, "show").stdout
    assert "  sent: " in claude(project, "why", "Short.").stdout
    assert "  conditional: " in claude(project, "why", "A long rule.").stdout
    assert "  listed: " in claude(project, "why", "--skill", "ship").stdout
    assert "  not listed: " in claude(project, "why", "--skill", "other").stdout
