import pytest

from tests.support.workspace import skill

BROKEN = "@docs/gone.md\n"


def test_start_folders_are_those_with_context_of_their_own(workspace):
    workspace.write(
        {
            "a/AGENTS.md": "A.",
            "b/.claude/rules/r.md": "R.",
            "c/.codex/config.toml": "",
            "d/.agents/skills/s/SKILL.md": skill("s"),
            "d/.agents/skills/s/AGENTS.md": "Part of the skill.",
            "e/main.py": "",
            "f/TEAM.md": "Named by config.",
            ".codex/config.toml": 'project_doc_fallback_filenames = ["TEAM.md"]',
            ".gitignore": "build/\nCLAUDE.local.md\n",
            "build/AGENTS.md": "Ignored.",
            "g/CLAUDE.local.md": "Ignored.",
        }
    )
    assert workspace.json()["startFolders"] == [".", "a", "b", "c", "d", "f"]
    assert workspace.json("--target", "claude")["startFolders"] == [".", "a", "b"]
    assert workspace.json("d")["startFolders"] == ["d"]


def test_what_git_ignores_raises_nothing_but_still_loads(workspace):
    workspace.write({".gitignore": "vendor/\n*.local.md\n", "vendor/CLAUDE.md": BROKEN, "CLAUDE.local.md": "Mine."})
    assert workspace.warnings() == []
    assert workspace.status("claude", expect="available", contains="Mine.") == "PASS"


@pytest.mark.parametrize("trouble", ["no git", "refused", "no repository"])
def test_without_git_the_disk_is_walked(workspace, trouble):
    workspace.write({"deep/er/CLAUDE.md": BROKEN})
    if trouble == "no git":
        workspace.with_env(PATH="/nonexistent")
    elif trouble == "refused":
        workspace.write({".git/config": "[core]\nrepositoryformatversion = 99\n"})
    else:
        (workspace.repo / ".git").rename(workspace.base / "gone")
    assert workspace.warnings() == workspace.warnings("--isolated") == [("broken-import", "deep/er/CLAUDE.md")]


def test_the_repositorys_config_starts_no_program(workspace):
    mark = workspace.base / "ran"
    workspace.write({"AGENTS.md": "A.", "out/x": "", ".gitignore": "out/\n"}).commit()
    workspace.git("config", "core.fsmonitor", f"touch {mark}; false")
    for arguments in ((), ("--isolated",)):
        workspace.json(*arguments)
    assert not mark.exists()
    workspace.git("status")
    assert mark.exists()


def test_lower_contracts_run_from_their_own_folder_with_their_own_settings(workspace):
    workspace.write({"api/AGENTS.md": "Rule.", "CLAUDE.md": "@AGENTS.md", "AGENTS.md": "Top."})
    workspace.contract({"expect": "available", "contains": "Rule."}, targets=["codex"])
    workspace.contract(
        {"expect": "available", "contains": "Top."}, folder="api", targets=["claude"], assume={"imports": True}
    )
    assert [(t["contractPath"], t["cwd"], t["target"], t["status"]) for t in workspace.json()["traces"]] == [
        (".context-tests.yml", ".", "codex", "FAIL"),
        ("api/.context-tests.yml", "api", "claude", "PASS"),
    ]
    assert len(workspace.json("--contract", ".context-tests.yml")["traces"]) == 1


def test_ignore_takes_out_folders_findings_and_contracts(workspace):
    workspace.write(
        {"examples/CLAUDE.md": BROKEN, "examples/a/CLAUDE.md": BROKEN, "examples/a/.context-tests.yml": "not valid"}
    )
    report = workspace.contract(ignore=["examples/**"]).json()
    assert (report["startFolders"], report["findings"]) == (["."], [])


def test_allow_and_strict_let_a_team_adopt_the_tool(workspace):
    workspace.write({"old/CLAUDE.md": BROKEN, "new/CLAUDE.md": BROKEN})
    assert (workspace.run().code, workspace.run("--strict").code) == (0, 1)
    allow = [{"finding": "broken-import", "path": "old/**"}, {"finding": "dangling-link"}]
    report = workspace.contract(allow=allow, strict=True).json()
    assert [(f["code"], f["path"]) for f in report["findings"]] == [
        ("broken-import", "new/CLAUDE.md"),
        ("unmatched-pattern", ".context-tests.yml"),
    ]
    assert (report["exitCode"], report["summary"]["allowed"]) == (1, 1)
    workspace.write({"new/docs/gone.md": "Back."})
    assert workspace.run().code == 0


def test_strict_fails_on_unknown_but_not_on_a_warning_outside_the_root(workspace):
    workspace.write({"../home/.claude/CLAUDE.md": BROKEN, "api/CLAUDE.md": "Rule."})
    assert workspace.warnings() == [("broken-import", "~/.claude/CLAUDE.md")]
    assert workspace.run("--strict").code == 0
    workspace.contract({"expect": "available", "contains": "Rule.", "targets": ["claude"]})
    assert (workspace.run().code, workspace.run("--strict").code) == (0, 1)


def test_the_folder_of_an_agent_without_an_adapter_is_no_start_folder(workspace):
    workspace.write({".windsurf/AGENTS.md": "For Windsurf.", "api/AGENTS.md": "For all."})
    assert workspace.json()["startFolders"] == [".", "api"]
