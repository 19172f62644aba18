"""A checkout does not hide a tracked file: sparse ones, submodules, links as text, and partial clones."""

import shutil

import pytest

from ctxtest.agents import AGENTS
from tests.support.workspace import skill

BOTH_MODES = pytest.mark.parametrize("arguments", [(), ("--isolated",)])
FILES = {"CLAUDE.md": "@personal/n.md\n", "personal/n.md": "My salary.\n"}
GUARD = {"expect": "unavailable", "source": "personal/**"}
TEXT_GUARD = {"expect": "unavailable", "contains": "My salary"}


def make_sparse(workspace, files=FILES, links=None):
    workspace.write(files, links).commit().git("sparse-checkout", "set", "src")
    assert not (workspace.repo / "personal").exists()


def make_text_link(workspace, name):
    workspace.git("config", "core.symlinks", "false")
    (workspace.repo / name).unlink()
    workspace.git("checkout", "--", name)
    assert not (workspace.repo / name).is_symlink()


def add_submodule(workspace, folder, files, is_initialised=True):
    workspace.write({f"{folder}/{name}": text for name, text in files.items()})
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
        workspace.git(*command, folder=folder)
    workspace.commit()
    if not is_initialised:
        shutil.rmtree(workspace.repo / folder)
        (workspace.repo / folder).mkdir()


def make_partial(workspace, *options):
    """Replace the repository by a partial clone of it."""
    workspace.git("config", "uploadpack.allowFilter", "true")
    source = workspace.repo.rename(workspace.repo.with_name("source"))
    workspace.repo.mkdir()
    workspace.with_env(GIT_NO_LAZY_FETCH="0").git("clone", "-q", *options, source.as_uri(), ".")


def assert_no_change(workspace, *arguments):
    report = workspace.json("diff", "HEAD", *arguments)
    assert not any(value for value in report.values() if isinstance(value, list)), report


@pytest.mark.parametrize("guard", [GUARD, TEXT_GUARD])
def test_a_sparse_checkout_hides_no_leak(workspace, guard):
    make_sparse(workspace)
    assert workspace.status("claude", "--isolated", **guard) == "FAIL"
    trace = workspace.trace("claude", **guard)
    assert trace["status"] == "UNKNOWN"
    assert "FAIL in a whole checkout. This one is sparse" in str(trace)


def test_a_link_that_a_sparse_checkout_leaves_out_is_followed(workspace):
    make_sparse(workspace, {"personal/n.md": "My salary.\n"}, {".claude/rules/n.md": "../../personal/n.md"})
    assert workspace.status("claude", "--isolated", **GUARD) == "FAIL"
    assert workspace.status("claude", **GUARD) == "UNKNOWN"


@BOTH_MODES
def test_an_unrelated_guard_passes_in_a_checkout_that_is_not_whole(workspace, arguments):
    workspace.write({"AGENTS.md": "Test.\n", "personal/n.md": "My salary.\n"}, {"CLAUDE.md": "AGENTS.md"})
    add_submodule(workspace, "src/lib", {"a.md": "A."}, is_initialised=False)
    make_sparse(workspace, {})
    make_text_link(workspace, "CLAUDE.md")
    workspace.contract(GUARD, TEXT_GUARD, assume={"trust": True})
    traces = workspace.json("--target", "all", *arguments)["traces"]
    assert [trace["status"] for trace in traces] == ["PASS"] * 2 * len(AGENTS)


@BOTH_MODES
def test_a_clean_checkout_has_no_diff(workspace, arguments):
    files = {"AGENTS.md": "@personal/n.md\n@src/lib/a.md\n", "personal/n.md": "N.\n", "far/AGENTS.md": "Far.\n"}
    workspace.write(files | {".claude/skills/a/SKILL.md": skill("a")}, {"CLAUDE.md": "AGENTS.md"})
    add_submodule(workspace, "src/lib", {"a.md": "A.", "AGENTS.md": "Inner."})
    make_sparse(workspace, {})
    make_text_link(workspace, "CLAUDE.md")
    assert_no_change(workspace, *arguments)


def test_a_link_as_text_hides_no_leak(workspace):
    workspace.write({"docs.md": "@personal/n.md\n", "personal/n.md": "N.\n"}, {"CLAUDE.md": "docs.md"}).commit()
    make_text_link(workspace, "CLAUDE.md")
    assert workspace.status("claude", "--isolated", **GUARD) == "FAIL"
    assert workspace.status("claude", **GUARD) == "UNKNOWN"


def test_a_file_put_in_the_place_of_a_link_is_a_file(workspace):
    workspace.write({"personal/n.md": "N.\n"}, {"CLAUDE.md": "personal/n.md"}).commit()
    (workspace.repo / "CLAUDE.md").unlink()
    workspace.write({"CLAUDE.md": "Test."})
    assert workspace.status("claude", "--isolated", expect="available", contains="Test.") == "PASS"


@BOTH_MODES
def test_an_initialised_submodule_is_read(workspace, arguments):
    add_submodule(workspace.write({"CLAUDE.md": "@personal/n.md\n"}), "personal", {"n.md": "My salary.\n"})
    assert workspace.status("claude", *arguments, **GUARD) == "FAIL"


@BOTH_MODES
@pytest.mark.parametrize("guard", [GUARD, TEXT_GUARD])
@pytest.mark.parametrize(
    ("target", "files", "links"),
    [
        ("claude", {"CLAUDE.md": "@personal/n.md\n"}, {}),
        ("claude", {}, {".claude/rules": "../personal"}),
        ("codex", {}, {"AGENTS.md": "personal/n.md"}),
        ("codex", {}, {".agents/skills": "../personal"}),
        ("gemini", {"GEMINI.md": "@./personal/n.md\n"}, {}),
        ("copilot", {"AGENTS.md": "@personal/n.md\n"}, {}),
        ("opencode", {"opencode.json": '{"instructions": ["personal/*.md"]}'}, {}),
        ("opencode", {"opencode.json": '{"instructions": ["personal/n.md"]}'}, {}),
    ],
)
def test_a_way_into_an_empty_submodule_is_unknown(workspace, arguments, guard, target, files, links):
    add_submodule(workspace.write(files, links), "personal", {"n.md": "My salary.\n"}, is_initialised=False)
    trace = workspace.trace(target, *arguments, top={"assume": {"trust": True}}, **guard)
    assert trace["status"] == "UNKNOWN"
    assert "git submodule update --init" in trace["suggestedFix"]


def test_text_in_an_empty_submodule_is_not_missing_for_everyone(workspace):
    add_submodule(workspace.write({"CLAUDE.md": "@team/n.md\n"}), "team", {"n.md": "Test.\n"}, is_initialised=False)
    assert workspace.status("claude", "--isolated", expect="available", contains="Test.") == "UNKNOWN"
    assert workspace.status("claude", expect="available", contains="Test.") == "FAIL"


@BOTH_MODES
def test_a_partial_clone_is_not_fetched_from(workspace, arguments):
    make_partial(workspace.write(FILES).commit(), "--filter=blob:none", "--sparse")
    trace = workspace.trace("claude", *arguments, **TEXT_GUARD)
    assert trace["status"] == "UNKNOWN"
    assert "partial clone" in str(trace)
    assert "?" in workspace.git("rev-list", "--objects", "--missing=print", "HEAD")


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_diff_in_a_partial_clone_names_a_command_that_works(workspace, kind):
    workspace.write({"AGENTS.md": "Old.\n"}).commit().write({"AGENTS.md": "New.\n"}).commit()
    make_partial(workspace, f"--filter={kind}")
    result = workspace.run("diff", "HEAD~")
    assert result.code == 2
    assert "partial clone" in result.stderr
    assert "git fetch --refetch --no-filter" in result.stderr
    workspace.git("fetch", "--refetch", "--no-filter")
    assert "AGENTS.md" in workspace.run("diff", "HEAD~").stdout


def test_diff_in_a_partial_clone_needs_only_the_context(workspace):
    workspace.write({"AGENTS.md": "Test.\n", "a.py": "1"}).commit().write({"a.py": "2"}).commit()
    make_partial(workspace, "--filter=blob:none")
    assert workspace.run("diff", "HEAD~").code == 0


def test_an_unrelated_empty_submodule_changes_no_verdict_of_a_starter(workspace):
    workspace.write({"AGENTS.md": "Run all the tests.\n", ".agents/skills/a/SKILL.md": skill("a")})
    add_submodule(workspace, "vendor/lib", {"a.md": "A."}, is_initialised=False)
    assert workspace.run("init", "--target", "all").code == 0
    assert "budget" in (workspace.repo / ".context-tests.yml").read_text()
    assert {trace["status"] for trace in workspace.json("--isolated")["traces"]} == {"PASS"}


@BOTH_MODES
def test_diff_shows_a_new_import_from_a_submodule(workspace, arguments):
    add_submodule(workspace.write({"CLAUDE.md": "Test.\n"}).contract(GUARD), "personal", {"n.md": "My salary.\n"})
    workspace.write({"CLAUDE.md": "@personal/n.md\n"})
    assert "UNKNOWN" in workspace.run("diff", "HEAD", "--target", "claude", *arguments).stdout


@pytest.mark.parametrize("target", ["claude", "codex"])
def test_a_guard_for_all_folders_covers_those_that_are_left_out(workspace, target):
    make_sparse(workspace, {"far/AGENTS.md": "My salary.\n"})
    workspace.contract(TEXT_GUARD | {"touching": []}, GUARD, cwd="**")
    traces = workspace.json("--target", target)["traces"]
    verdicts = [(trace["cwd"], trace["status"]) for trace in traces]
    assert verdicts == [(".", "PASS"), ("far", "UNKNOWN"), (".", "PASS"), ("far", "PASS")]
