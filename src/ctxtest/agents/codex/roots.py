"""The three roots that Codex finds above a start folder: for instructions, for `.codex` folders, and for trust."""

from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable

Markers = tuple[str, ...]
DEFAULT_MARKERS: Markers = (".git",)


def chain(project: Project, cwd: str, markers: Markers, *, for_config: bool = False) -> tuple[str, ...]:
    """The folders from the project root down to `cwd`."""
    folders = project.machine.upwards(cwd)
    root = next((index for index, folder in enumerate(folders) if is_root(project, folder, markers, for_config)), 0)
    return tuple(folders[root::-1])


@cached
def is_root(project: Project, folder: str, markers: Markers, for_config: bool = False) -> bool:
    return any(
        is_repository(project, folder)
        if for_config and marker == ".git"
        else project.tree.exists(paths.join(folder, marker))
        for marker in markers
    )


def is_repository(project: Project, folder: str) -> bool:
    """A `.git` folder without HEAD marks the root for AGENTS.md, but not for config or trust."""
    git = paths.join(folder, ".git")
    return project.tree.exists(f"{git}/HEAD" if project.tree.is_folder(git) else git)


@cached
def trust_root(project: Project, cwd: str) -> str | None:
    """The checkout whose trust entry covers `cwd`. A worktree has its main checkout's, and a submodule has none."""
    folder = next((folder for folder in project.machine.upwards(cwd) if is_repository(project, folder)), None)
    if folder is None or project.tree.is_folder(paths.join(folder, ".git")):
        return folder
    return main_checkout(project, folder)


def git_dir(project: Project, folder: str) -> str | None:
    """Where the `.git` file in `folder` points."""
    return _pointer(project, folder, ".git", "gitdir:")


def main_checkout(project: Project, worktree: str) -> str | None:
    own = git_dir(project, worktree)
    if own is None or paths.name_of(paths.parent(own)) != "worktrees":
        return None
    common = paths.parent(paths.parent(own))
    main = paths.parent(common)
    expected = {"gitdir": paths.join(worktree, ".git"), "commondir": paths.join(main, ".git")}
    for name, path in expected.items():
        target = _pointer(project, own, name)
        if target is None or project.tree.resolve(target) != project.tree.resolve(path):
            return None
    return main


def _pointer(project: Project, folder: str, name: str, prefix: str = "") -> str | None:
    try:
        text = project.tree.read(paths.join(folder, name), 4096).decode(errors="surrogateescape").strip()
    except Unreadable:
        return None
    target = text.removeprefix(prefix).strip()
    return paths.normalize(paths.join(folder, target)) if target and text.startswith(prefix) else None
