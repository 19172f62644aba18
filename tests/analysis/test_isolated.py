from ctxtest.files.store import DiskStore

PERSONAL = {
    "../home/.codex/AGENTS.md": "Home.",
    "../home/.claude/CLAUDE.md": "Home.",
    "../etc/claude-code/CLAUDE.md": "Managed.",
    "../CLAUDE.md": "Above.",
    "CLAUDE.local.md": "Untracked.",
    "sub/AGENTS.md": "Untracked.",
}


def test_the_answer_is_the_same_whatever_the_machine_has(workspace):
    before = workspace.copy_demo().json("--isolated")
    workspace.write(PERSONAL).with_env(CLAUDE_CODE_DISABLE_CLAUDE_MDS="1", CODEX_HOME="/gone")
    after = workspace.json("--isolated")
    (note,) = after.pop("notes")
    assert "leaves out 2 untracked context files" in note
    assert after | {"notes": []} == before
    assert workspace.json()["targets"] != before["targets"]


def test_names_come_from_the_index_and_bytes_from_the_work_tree(workspace):
    workspace.write({"AGENTS.md": "Staged.", "CLAUDE.md": "Deleted."}).contract(
        {"expect": "available", "contains": "Edited."}
    ).track()
    workspace.write({"AGENTS.md": "Edited."})
    (workspace.repo / "CLAUDE.md").unlink()
    assert [trace["status"] for trace in workspace.json("--isolated")["traces"]] == ["PASS", "PASS"]


def test_no_link_leads_outside_and_nothing_there_is_opened(workspace):
    workspace.write(
        {"../home/notes/a.md": "Secret.", "CLAUDE.md": "@../home/notes/a.md @~/notes/a.md", "docs/a.md": ""}
    )
    workspace.write({}, {"AGENTS.md": "../home/notes/a.md", ".claude/rules": "/case/home/notes"})
    workspace.contract({"expect": "available", "contains": "Secret."}, assume={"imports": True}).track()
    (workspace.repo / "docs/a.md").unlink()
    (workspace.repo / "docs").rmdir()
    workspace.write({}, {"docs": "../home/notes"})
    opened = []

    class Watched(DiskStore):
        def read(self, path, limit):
            opened.append(path)
            return super().read(path, limit)

        def listing(self, folder):
            opened.append(folder)
            return super().listing(folder)

    workspace.host = workspace.host._replace(disk=Watched(str(workspace.base)))
    assert [trace["status"] for trace in workspace.json("--isolated")["traces"]] == ["FAIL", "FAIL"]
    assert [path for path in opened if not path.startswith("/case/repo")] == []
    assert [trace["status"] for trace in workspace.json()["traces"]] == ["PASS", "PASS"]


def test_a_result_that_rests_on_a_personal_file_says_so(workspace):
    workspace.write({"AGENTS.md": "x" * 40_000 + " Tail."}).track()
    assert workspace.trace("claude", expect="available", contains="Tail.")["personalFiles"] == []
    workspace.write({"../home/.codex/config.toml": "project_doc_max_bytes = 50000", "CLAUDE.local.md": "Mine."})
    raised, hidden = (workspace.trace(agent, expect="available", contains="Tail.") for agent in ("codex", "claude"))
    assert (raised["status"], raised["personalFiles"]) == ("PASS", ["~/.codex/config.toml"])
    assert (hidden["status"], hidden["personalFiles"]) == ("FAIL", ["CLAUDE.local.md"])
    assert "in a fresh clone it is FAIL" in workspace.run().stdout


def test_an_untracked_contract_is_not_passed_over_in_silence(workspace):
    assert "not tracked" in workspace.contract({"expect": "skill", "name": "x"}).run("--isolated").stdout


def test_nothing_passes_where_git_does_not_say_what_is_tracked(workspace):
    workspace.write({"AGENTS.md": "Untracked text."}).with_env(PATH="/nonexistent")
    assert workspace.status("codex", expect="available", contains="Untracked text") == "PASS"
    assert workspace.status("codex", "--isolated", expect="available", contains="Untracked text") == "UNKNOWN"
