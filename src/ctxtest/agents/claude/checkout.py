"""The Git checkout around a start folder, found as Claude Code finds it: from `.git` entries, without running Git."""

from typing import NamedTuple

from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable

_POINTER_BYTES = 8192


class Checkout(NamedTuple):
    git_root: str | None
    """The nearest folder with a `.git` entry."""
    main: str | None
    """The main checkout, when `git_root` is a linked worktree."""
    project_root: str
    """What memory, approval and local settings are filed under: `main`, else `git_root`, else the start folder."""


@cached
def find_checkout(project: Project, cwd: str) -> Checkout:
    for folder in project.machine.upwards(cwd):
        if project.tree.exists(paths.join(folder, ".git")):
            main = _main_checkout(project, folder)
            return Checkout(folder, main, main or folder)
    return Checkout(None, None, cwd)


@cached
def _main_checkout(project: Project, git_root: str) -> str | None:
    """A worktree counts only if its Git folder points back at it. A submodule's has no `commondir`."""
    git_dir = _follow(project, git_root, ".git", prefix="gitdir:")
    if git_dir is None:
        return None
    common, back = _follow(project, git_dir, "commondir"), _follow(project, git_dir, "gitdir")
    if common is None or back is None or project.tree.resolve(back) != paths.join(git_root, ".git"):
        return None
    if paths.parent(git_dir) != paths.join(common, "worktrees"):
        return None
    return project.tree.resolve(paths.parent(common) if paths.name_of(common) == ".git" else common)


def _follow(project: Project, folder: str, name: str, prefix: str = "") -> str | None:
    try:
        text = project.tree.read(paths.join(folder, name), _POINTER_BYTES).decode(errors="surrogateescape").strip()
    except Unreadable:
        return None
    return paths.normalize(paths.join(folder, text[len(prefix) :].strip())) if text.startswith(prefix) else None
