"""Where OpenCode looks, and the variables that move or close those places."""

from typing import NamedTuple

from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Scope

NO_PROJECT = ("OPENCODE_DISABLE_PROJECT_CONFIG",)
NO_CLAUDE_MD = ("OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_CLAUDE_CODE_PROMPT")
NO_AGENTS_SKILLS = ("OPENCODE_DISABLE_EXTERNAL_SKILLS",)
NO_CLAUDE_SKILLS = (*NO_AGENTS_SKILLS, "OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_CLAUDE_CODE_SKILLS")


class Folder(NamedTuple):
    path: str
    scope: Scope


def switch(project: Project, variables: tuple[str, ...]) -> str | None:
    """The first of `variables` that is on."""
    return next((name for name in variables if project.machine.env.get(name, "").lower() in ("1", "true")), None)


def is_there(project: Project, path: str) -> bool:
    """What we may not look at counts too, so that it is reported as unreadable."""
    return project.tree.entry(path) not in (Entry.MISSING, Entry.LOOP)


@cached
def chain(project: Project, cwd: str) -> tuple[str, ...]:
    """`cwd` and its parents up to the top of the work tree, nearest first. Every parent where Git finds none."""
    folders = tuple(project.machine.upwards(cwd))
    for index, folder in enumerate(folders):
        if is_repository(project, folder):
            return folders[: index + 1]
        if project.tree.is_file(paths.join(folder, ".git")):  # Git gives up here, while it passes over an empty folder.
            break
    return folders


@cached
def is_repository(project: Project, folder: str) -> bool:
    if project.origin is not project and folder == project.root:
        return is_repository(project.origin, folder)
    return project.tree.exists(f"{git_dir(project, folder)}/HEAD")


def git_dir(project: Project, folder: str) -> str:
    marker = paths.join(folder, ".git")
    try:
        text = project.tree.read(marker, 4096).decode(errors="surrogateescape")
    except Unreadable:
        return marker
    return paths.join(folder, text[8:].rstrip()) if text.startswith("gitdir: ") and "\0" not in text else marker


def from_variable(project: Project, cwd: str, name: str) -> str | None:
    value = project.machine.env.get(name)
    return paths.normalize(paths.join(cwd, value)) if value else None


def user_folder(project: Project, cwd: str) -> str:
    return paths.join(from_variable(project, cwd, "XDG_CONFIG_HOME") or f"{project.machine.home}/.config", "opencode")


def instructions_folder(project: Project, cwd: str) -> str:
    return from_variable(project, cwd, "OPENCODE_CONFIG_DIR") or user_folder(project, cwd)


def managed_folder(project: Project) -> str:
    return project.machine.managed_folder(
        linux="/etc/opencode", macos="/Library/Application Support/opencode", windows="C:/ProgramData/opencode"
    )


@cached
def config_folders(project: Project, cwd: str) -> tuple[Folder, ...]:
    """Those that exist and may hold skills, agents, commands and plugins, weakest first."""
    home = paths.join(project.machine.home, ".opencode")
    of_project = (
        [] if switch(project, NO_PROJECT) else [paths.join(folder, ".opencode") for folder in chain(project, cwd)]
    )
    personal = (user_folder(project, cwd), home, instructions_folder(project, cwd))
    found = filter(project.tree.is_folder, dict.fromkeys((personal[0], *of_project, *personal[1:])))
    return tuple(Folder(path, Scope.USER if path in personal else Scope.PROJECT) for path in found)
