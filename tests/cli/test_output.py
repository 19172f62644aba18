"""Where `--output`, the action's `sarif-file` and `init` may write."""

import json
import subprocess
import sys

import pytest

from ctxtest.files.writing import write_atomically

COMMANDS = [
    ("check", "--output"),
    ("show", "--output"),
    ("why", "some text", "--output"),
    ("diff", "--output"),
    ("trace", "run.jsonl", "--events", "--output"),
    ("_action", "--sarif-file"),
]
PROJECT = {
    "AGENTS.md": "Rules.",
    "CLAUDE.md": "@docs/imported.md",
    "docs/imported.md": "Imported.",
    "api/GEMINI.md": "@../docs/for-gemini.txt",
    "docs/for-gemini.txt": "For Gemini.",
    ".codex/config.toml": 'project_doc_fallback_filenames = ["TEAM.md"]',
    ".context-tests.yml": "version: 1\nassertions: []\n",
    "run.jsonl": json.dumps({"type": "thread.started", "thread_id": "t"}) + "\n",
    "../outside/kept.json": "kept",
}


@pytest.fixture
def project(workspace):
    links = {"alias.txt": "AGENTS.md", "out.json": "../outside/kept.json", "linked": "../outside", "git": ".git"}
    links |= {"dangling.json": "../outside/new.json", "hop.json": "out.json"}
    return workspace.write(PROJECT, links).commit()


def assert_refused(workspace, command, destination, reason):
    path = (workspace.repo / destination).resolve()
    before = path.read_bytes() if path.exists() else None
    result = workspace.run(*command, destination)
    assert (result.code, reason in result.stderr) == (2, True), (destination, result.stderr)
    assert (path.read_bytes() if path.exists() else None) == before


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_no_command_harms_a_file(project, command):
    for destination in ("AGENTS.md", ".context-tests.yml", "docs/imported.md", "alias.txt", "new/../AGENTS.md"):
        assert_refused(project, command, destination, "Choose another file")
    for destination in ("out.json", "hop.json", "dangling.json", "linked/new/r.json", "no/../linked/r", "git/hooks/x"):
        assert_refused(project, command, destination, "leads out of the checkout")


def test_the_context_of_any_agent_is_refused_even_before_it_exists(project):
    missing = ["GEMINI.md", "web/AGENTS.override.md", ".claude/rules/r.md", "TEAM.md", "../home/.codex/AGENTS.md"]
    for destination in (*missing, ".github/copilot-instructions.md", "docs/for-gemini.txt"):
        assert_refused(project, ("show", "--target", "codex", "--output"), destination, "as context")


def test_an_import_is_refused_while_its_file_is_missing_or_untracked(project):
    project.write({"CLAUDE.md": "@notes/new.md @untracked.md", "untracked.md": "Mine."})
    assert_refused(project, ("--output",), "notes/new.md", "as context")
    assert_refused(project, ("--isolated", "--output"), "untracked.md", "Choose another file")


@pytest.mark.parametrize("command", [*COMMANDS, ("--isolated", "--output")], ids=lambda command: command[0])
def test_a_report_can_be_written_again_whether_tracked_or_deleted(project, command):
    report = project.repo / "report.txt"
    for change in (report.touch, project.commit, report.unlink, report.unlink):
        assert project.run(*command, "report.txt").code == 0
        change()


def test_a_named_contract_and_a_searched_file_are_inputs(project):
    project.write({"../mine.yml": PROJECT[".context-tests.yml"], "README.md": "# context-test\n"})
    assert_refused(project, ("--isolated", "--contract", "../mine.yml", "--output"), "../mine.yml", "is an input")
    assert_refused(project, ("why", "some text", "--output"), "README.md", "is an input")


def test_a_run_folder_keeps_its_records(project):
    project.write({"run/run_manifest.json": "{}", "run/results.jsonl": "", "run/cases/a/stdout.log": "log"})
    for destination in ("run/run_manifest.json", "run/results.jsonl", "run/cases/a/stdout.log"):
        assert_refused(project, ("trace", "run.jsonl", "--events", "--output"), destination, "is an input")


@pytest.mark.parametrize("name", ["terminal", "markdown"])
def test_an_earlier_report_is_replaced_though_the_search_read_it(project, name):
    for text in ("first text", "second text"):
        assert project.run("why", text, "--format", name, "--output", "report.md").code == 0
    assert "second text" in (project.repo / "report.md").read_text()


def test_plain_paths_outside_and_links_that_stay_inside_work(project):
    project.write({"build/other": ""}, {"inside": "build", "../elsewhere": "outside"})
    for destination in ("../outside/kept.json", "inside/report.json", "inside/report.json", "../elsewhere/r.json"):
        assert project.run("--format", "json", "--output", destination).code == 0
        assert json.loads((project.repo / destination).read_text())["exitCode"] == 0


def test_init_does_not_follow_a_linked_folder_out(project):
    result = project.run("init", "-C", "linked")
    assert (result.code, "leads out" in result.stderr) == (2, True)
    assert [path.name for path in (project.repo / "../outside").iterdir()] == ["kept.json"]


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_stream_that_goes_to_a_log_adds_to_it(project, stream):
    log = project.base / "log"
    log.write_text("earlier\n")
    command = [sys.executable, "-m", "ctxtest", "--isolated", "--format", "json", "--output", f"/dev/{stream}"]
    with log.open("a") as file:
        subprocess.run(command, cwd=project.repo, check=True, **{stream: file})
    first, rest = log.read_text().split("\n", 1)
    assert (first, json.loads(rest)["exitCode"]) == ("earlier", 0)


def test_a_report_that_fails_halfway_leaves_the_old_one(tmp_path):
    def pieces():
        yield b"half"
        raise OSError("the transcript is gone")

    (tmp_path / "report").write_text("old")
    with pytest.raises(OSError, match="is gone"):
        write_atomically(str(tmp_path / "report"), pieces())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
