"""All edits land, or none do."""

import errno
import os
import subprocess

import pytest

from ctxtest.errors import ContextTestError
from ctxtest.files.editing import EditRefused, apply_edits
from ctxtest.files.edits import Link, Rename, Replace, Write
from ctxtest.files.project import open_project
from ctxtest.fixes.patch import make_patch
from ctxtest.fixes.saving import save_changes

ROOT = "/case/repo"
EDITS = [
    Rename(f"{ROOT}/agents.md", f"{ROOT}/AGENTS.md"),
    Replace(f"{ROOT}/AGENTS.md", 0, 1, b"B"),
    Link(f"{ROOT}/CLAUDE.md", f"{ROOT}/AGENTS.md"),
    Rename(f"{ROOT}/old", f"{ROOT}/new/deep"),
    Write(f"{ROOT}/agents.md", b"Again.\n"),
]


def state(workspace):
    def describe(path):
        if path.is_symlink():
            return os.readlink(path)
        return None if path.is_dir() else (path.read_bytes(), os.access(path, os.X_OK))

    found = (path for path in workspace.repo.rglob("*") if ".git" not in path.parts)
    return {str(path.relative_to(workspace.repo)): describe(path) for path in found}


@pytest.fixture
def planned(workspace):
    files = {"agents.md": "A\r\nno end", "CLAUDE.md": "@AGENTS.md\n", "old/run.sh": "true\n"}
    workspace.write(files, links={"old/up.md": "../CLAUDE.md"})
    (workspace.repo / "old/run.sh").chmod(0o755)
    project = open_project(ROOT, workspace.host.machine, workspace.host.disk)
    return project, apply_edits(project, {}, EDITS), workspace.host.disk


EXPECTED = {
    "AGENTS.md": (b"B\r\nno end", False),
    "agents.md": (b"Again.\n", False),
    "CLAUDE.md": "AGENTS.md",
    "new": None,
    "new/deep": None,
    "new/deep/run.sh": (b"true\n", True),
    "new/deep/up.md": "../../CLAUDE.md",
}


def test_saving_keeps_modes_line_ends_and_the_targets_of_links(workspace, planned):
    save_changes(*planned)
    assert state(workspace) == EXPECTED


def test_the_patch_gives_the_same_files(workspace, planned):
    project, changes, disk = planned
    patch = make_patch(project, changes, disk.is_executable)
    subprocess.run(["git", "apply"], input=patch, cwd=workspace.repo, check=True)
    assert state(workspace) == EXPECTED


@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()], ids=repr)
@pytest.mark.parametrize(("function", "call"), [("fsync", 2), ("mkdir", 3), *(("rename", n) for n in (1, 4, 5, 9))])
def test_a_failure_at_any_step_changes_nothing(workspace, planned, monkeypatch, error, function, call):
    before, real, calls = state(workspace), getattr(os, function), []

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) == call:
            raise error
        return real(*arguments)

    monkeypatch.setattr(os, function, failing)
    with pytest.raises((ContextTestError, KeyboardInterrupt)):
        save_changes(*planned)
    assert state(workspace) == before


@pytest.mark.parametrize("path", ["CLAUDE.md", "AGENTS.md"])
def test_a_file_that_changed_since_it_was_read_stops_the_run(workspace, planned, path):
    before = state(workspace.write({path: "Typed just now.\n"}))
    with pytest.raises(ContextTestError, match=f"{path} changed"):
        save_changes(*planned)
    assert state(workspace) == before


@pytest.mark.parametrize("path", ["/case/home/x.md", f"{ROOT}/linked/x.md", f"{ROOT}/link.md", f"{ROOT}/.git/config"])
def test_nothing_is_written_outside_or_through_a_link(workspace, path):
    workspace.write({"real/x.md": ""}, links={"linked": "real", "link.md": "real/x.md"})
    project = open_project(ROOT, workspace.host.machine, workspace.host.disk)
    with pytest.raises(EditRefused):
        apply_edits(project, {}, [Write(path, b"Text.")])
