import shutil

import pytest

from tests.support.workspace import skill


def changes(diff):
    return [
        (c["target"], c["folders"], [(each["change"], each["item"]) for each in c["changes"]]) for c in diff["contexts"]
    ]


@pytest.fixture
def project(workspace):
    workspace.write(
        {"AGENTS.md": "Root rule.\n" * 2700, "api/AGENTS.md": "API rule.\n" * 100 + "Never drop a column.\n"}
    )
    workspace.write({"web/AGENTS.md": "Web rule.\n", "docs/AGENTS.md": "Docs rule.\n"})
    return workspace.contract(
        {"id": "columns", "expect": "available", "contains": "Never drop a column", "cwd": "api"}
    ).commit()


def test_no_change(project):
    result = project.run("diff")
    assert (result.code, result.stdout.splitlines()[-1]) == (0, "No change in context.")


def test_a_longer_root_file_pushes_a_service_past_the_limit(project):
    project.write({"AGENTS.md": "Root rule.\n" * 2900})
    diff = project.json("diff", "--target", "codex")
    assert changes(diff) == [
        ("codex", ["api"], [("cut", "api/AGENTS.md"), ("changed", "AGENTS.md")]),
        ("codex", [".", "docs", "web"], [("changed", "AGENTS.md")]),
    ]
    assert diff["contexts"][1]["byteChange"] == 2200
    assert [finding["code"] for finding in diff["newFindings"]] == ["codex-instruction-limit"]
    assert [(v["before"], v["after"]["status"]) for v in diff["verdicts"]] == [("PASS", "FAIL")]
    assert diff["exitCode"] == 1


@pytest.mark.parametrize(("name", "format_name"), [("diff.txt", "terminal"), ("diff.md", "markdown")])
def test_a_new_claude_md_hides_every_agents_md(project, snapshot, name, format_name):
    result = project.write({"CLAUDE.md": "Use tabs.\n"}).run("diff", "--format", format_name)
    assert result.code == 1
    snapshot(name, result.stdout.replace(project.git("rev-parse", "HEAD")[:12], "COMMIT"))


def test_a_failure_that_was_there_before_is_not_new_and_a_mend_is_told(project):
    project.write({"CLAUDE.md": "Use tabs.\n"}).commit().write({"CLAUDE.md": "\n\nUse spaces.\n"})
    diff = project.json("diff")
    assert (diff["exitCode"], diff["verdicts"], diff["newFindings"], diff["goneFindings"]) == (0, [], [], [])
    assert project.json("diff", "HEAD~1")["exitCode"] == 1
    (project.repo / "CLAUDE.md").unlink()
    diff = project.json("diff")
    assert [(v["before"], v["after"]["status"]) for v in diff["verdicts"]] == [("FAIL", "PASS")]
    assert [finding["code"] for finding in diff["goneFindings"]] == ["shadowed-instructions"]


def test_skills_and_renames(workspace):
    workspace.write(
        {"AGENTS.md": "Rule.", ".claude/skills/a/SKILL.md": skill("a"), ".claude/skills/b/SKILL.md": skill("b")}
    ).commit()
    (workspace.repo / "AGENTS.md").rename(workspace.repo / "CLAUDE.md")
    shutil.rmtree(workspace.repo / ".claude/skills/a")
    workspace.write({".claude/skills/b/SKILL.md": skill("b", body="New."), ".claude/skills/c/SKILL.md": skill("c")})
    assert changes(workspace.json("diff")) == [
        ("codex", ["."], [("lost", "AGENTS.md")]),
        (
            "claude",
            ["."],
            [("lost", "a"), ("gained", "CLAUDE.md"), ("gained", "c"), ("moved", "AGENTS.md"), ("changed", "b")],
        ),
    ]


def test_a_failure_in_a_new_folder_is_new(workspace):
    workspace.write({"services/a/AGENTS.md": "Rule."}).contract(
        {"expect": "available", "contains": "Rule.", "cwd": "services/*"}
    )
    diff = workspace.commit().write({"services/b/main.py": ""}).json("diff", "--target", "codex")
    assert [(v.get("before"), v["after"]["cwd"]) for v in diff["verdicts"]] == [(None, "services/b")]
    assert diff["exitCode"] == 1


def test_ignored_and_personal_files_are_no_change(project):
    project.write({".git/info/exclude": "*.local.md", "CLAUDE.local.md": "Mine.", "../home/.codex/AGENTS.md": "Mine."})
    assert project.json("diff")["contexts"] == []
    assert project.write({"CLAUDE.md": "Untracked."}).json("diff", "--isolated")["contexts"] == []


def test_line_ends_that_git_converts_are_no_change(project):
    project.git("config", "core.autocrlf", "true")
    (project.repo / "api/AGENTS.md").unlink()
    project.git("checkout", "api/AGENTS.md")
    assert b"\r\n" in (project.repo / "api/AGENTS.md").read_bytes()
    assert project.json("diff")["contexts"] == []


def test_nothing_is_written_and_no_filter_runs(project):
    project.write({".gitattributes": "*.md filter=spy diff=spy"}).commit().write({"AGENTS.md": "New."})
    for key in ("filter.spy.smudge", "filter.spy.clean", "diff.spy.textconv", "core.fsmonitor"):
        project.git("config", key, f"touch {project.base}/ran; cat")

    def state():
        return {path: path.stat().st_mtime_ns for path in project.base.rglob("*")}

    before = state()
    assert project.json("diff")["contexts"]
    assert state() == before


@pytest.mark.parametrize(
    ("base", "cure"),
    [
        ("nope", "git fetch origin nope"),
        ("origin/x", "git fetch origin x:refs/remotes/origin/x"),
        ("HEAD:AGENTS.md", "git branch"),
    ],
)
def test_an_unknown_ref_is_exit_2_with_the_cure(project, base, cure):
    result = project.run("diff", base)
    assert (result.code, result.stdout) == (2, "")
    assert cure in result.stderr


def test_a_shallow_clone_is_told_to_fetch(project):
    project.commit().git("clone", "-q", "--depth=1", f"file://{project.repo}", "../shallow")
    result = project.run("diff", "HEAD~1", "-C", "../shallow")
    assert result.code == 2
    assert "git fetch --unshallow" in result.stderr


def test_no_commit_and_no_repository(workspace):
    assert "git commit" in workspace.run("diff").stderr
    assert "git init" in workspace.run("diff", "-C", "../home").stderr


def test_a_huge_change_still_fits_in_a_comment(workspace):
    name = "long-name-" * 20
    workspace.write(
        {f"{name}{n}/.claude/rules/{name}{k}.md": f"Rule {k}." for n in range(45) for k in range(8)}
    ).commit()
    workspace.git("rm", "-qr", ".")
    text = workspace.run("diff", "--format", "markdown").stdout
    assert 20_000 < len(text) < 65_536
    assert text.splitlines()[-1].startswith("**45 start folders changed")


def test_a_loss_that_shows_only_from_above_and_a_new_scope(workspace):
    workspace.write({"sub/CLAUDE.md": "Sub.", ".claude/rules/r.md": "---\npaths: db/**\n---\nRule."}).commit()
    workspace.write(
        {
            ".claude/settings.json": '{"claudeMdExcludes": ["**/sub/CLAUDE.md"]}',
            ".claude/rules/r.md": "---\npaths: src/**\n---\nRule.",
        }
    )
    assert changes(workspace.json("diff"))[0] == (
        "claude",
        ["."],
        [("changed", ".claude/rules/r.md"), ("lost", "sub/CLAUDE.md")],
    )


@pytest.mark.parametrize("rule", ["Rule.", "Never drop a column."])
def test_text_that_moves_behind_an_import_is_lost_where_the_import_waits(workspace, rule):
    workspace.write({"CLAUDE.md": rule, "api/CLAUDE.md": "API."}).commit()
    workspace.write({"CLAUDE.md": "@AGENTS.md", "AGENTS.md": rule})
    diff = workspace.json("diff", "--target", "claude")
    assert changes(diff) == [
        ("claude", ["api"], [("lost", "CLAUDE.md")]),
        ("claude", ["."], [("gained", "AGENTS.md"), ("changed", "CLAUDE.md")]),
    ]
    assert "now in AGENTS.md" in diff["contexts"][0]["changes"][0]["reason"]


@pytest.mark.parametrize(("scoped", "change"), [("Never drop a column.", "lost"), ("## SQL\nUse joins.", "changed")])
def test_a_rule_that_moves_into_a_scope_is_lost_but_a_shared_heading_is_not(workspace, scoped, change):
    workspace.write({"CLAUDE.md": "Be kind.\n## SQL\nNever drop a column."}).commit()
    workspace.write({"CLAUDE.md": "Be kind.\nBe brief.", ".claude/rules/db.md": f"---\npaths: db/**\n---\n{scoped}"})
    (context,) = workspace.json("diff", "--target", "claude")["contexts"]
    (own,) = [each for each in context["changes"] if each["item"] == "CLAUDE.md"]
    assert (own["change"], own["linesLost"], own["linesGained"]) == (change, 2, 1)


def test_a_file_that_is_still_cut_says_by_how_much(workspace):
    workspace.write({"AGENTS.md": "x" * 34_768}).commit().write({"AGENTS.md": "x" * 33_768})
    assert "restored AGENTS.md · still cut by 1,000 bytes" in workspace.run("diff", "--target", "codex").stdout


@pytest.fixture
def branches(workspace):
    """`left` adds a folder, `right` drops a rule and adds a contract, and the work tree is like neither."""
    workspace.write({"AGENTS.md": "Be kind."}).commit().git("tag", "start")
    workspace.write({"api/AGENTS.md": "API."}).commit().git("tag", "left")
    workspace.git("checkout", "-q", "start")
    workspace.write({"AGENTS.md": "Other."}).contract({"expect": "available", "contains": "Be kind"}, targets=["codex"])
    workspace.commit().git("tag", "right")
    broken = {".context-tests.yml": "[", "sub/.context-tests.yml": "[", "AGENTS.md": "Be kind.", "GEMINI.md": "Mine."}
    return workspace.write(broken)


@pytest.mark.parametrize("options", [[], ["--isolated"], ["--target", "auto"]])
@pytest.mark.parametrize(
    ("sides", "items"),
    [
        (["left", "right"], {"AGENTS.md", "api/AGENTS.md"}),
        (["left..right"], {"AGENTS.md", "api/AGENTS.md"}),
        (["left...right"], {"AGENTS.md"}),
        (["left..."], {"AGENTS.md"}),
    ],
)
def test_two_commits_and_the_contract_come_from_git(branches, sides, items, options):
    diff = branches.json("diff", *sides, *options)
    assert {change["item"] for context in diff["contexts"] for change in context["changes"]} == items
    assert {context["target"] for context in diff["contexts"]} == {"codex"}
    assert diff["contracts"] == [{"path": ".context-tests.yml", "commit": branches.git("rev-parse", "right")}]
    assert diff["exitCode"] == 1


def test_two_commits_say_which_contract_was_used(branches):
    assert "judged by .context-tests.yml as right has it." in branches.run("diff", "left", "right").stdout
    assert "left has no contract" in branches.run("diff", "start", "left").stdout
    branches.contract(folder="..")
    result = branches.run("diff", "left", "right", "--contract", "../.context-tests.yml")
    assert "as the disk has it." in result.stdout


def test_sides_that_cannot_be_compared(branches):
    branches.git("checkout", "-q", "--orphan", "alone")
    branches.commit()
    assert "no commit in common" in branches.run("diff", "left...alone").stderr
    assert "in alone: .context-tests.yml" in branches.run("diff", "left", "alone").stderr
    assert "Leave out start" in branches.run("diff", "left..right", "start").stderr
    assert "nope is not a commit" in branches.run("diff", "left..nope").stderr
