"""Where OpenCode looks, and the variables that move or close those places."""

from typing import NamedTuple

from ctxtest.agents.kit.repository import git_folder
from ctxtest.agents.kit.upwards import holding
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.graph import Cause, Reason, Scope

NO_PROJECT = ("OPENCODE_DISABLE_PROJECT_CONFIG",)
NO_CLAUDE_MD = ("OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_CLAUDE_CODE_PROMPT")
NO_AGENTS_SKILLS = ("OPENCODE_DISABLE_EXTERNAL_SKILLS",)
NO_CLAUDE_SKILLS = (*NO_AGENTS_SKILLS, "OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_CLAUDE_CODE_SKILLS")


class Folder(NamedTuple):
    """A config folder, and whose it is."""

    path: str
    scope: Scope


def switch(project: Project, variables: tuple[str, ...]) -> str | None:
    """Return the first of `variables` that is on, or None."""
    return next((name for name in variables if project.machine.env.get(name, "").lower() in ("1", "true")), None)


def turned_off_by(variable: str) -> Reason:
    """Return the reason for a file that a variable keeps out."""
    return Reason(Cause.EXCLUDED, f"{variable} is set, so OpenCode does not read it.", f"Unset {variable}.")


def is_there(project: Project, path: str) -> bool:
    """Return whether `path` exists. What we may not look at counts too, so that it is reported as unreadable."""
    return project.tree.entry(path) not in (Entry.MISSING, Entry.LOOP)


@cached
def chain(project: Project, cwd: str) -> tuple[str, ...]:
    """Return `cwd` and its parents, nearest first, up to the top of the work tree if Git finds one."""
    folders = tuple(project.machine.upwards(cwd))
    marked = holding(project, folders, (".git",))
    for folder in marked:
        if is_repository(project, folder):
            return folders[: folders.index(folder) + 1]
        if project.tree.is_file(paths.join(folder, ".git")):  # Git gives up here, while it passes over an empty folder.
            break
    return folders


@cached
def is_repository(project: Project, folder: str) -> bool:
    """Return whether Git itself accepts `folder` as a work tree: a `.git` file must point at a real repository."""
    if project.origin is not project and folder == project.root:
        return is_repository(project.origin, folder)
    repository = git_folder(project, folder) or paths.join(folder, ".git")
    return "\0" not in repository and project.tree.exists(f"{repository}/HEAD")


def from_variable(project: Project, cwd: str, name: str) -> str | None:
    """Return the path that a variable names, or None if it is not set."""
    value = project.machine.env.get(name)
    return project.machine.path_from(value, cwd, expands_home=False) if value else None


def user_folder(project: Project, cwd: str) -> str:
    """Return the user's own config folder."""
    return paths.join(from_variable(project, cwd, "XDG_CONFIG_HOME") or f"{project.machine.home}/.config", "opencode")


def instructions_folder(project: Project, cwd: str) -> str:
    """Return the folder of the user's AGENTS.md."""
    return from_variable(project, cwd, "OPENCODE_CONFIG_DIR") or user_folder(project, cwd)


def managed_folder(project: Project) -> str:
    """Return the folder of an administrator's config."""
    return project.machine.managed_folder(
        linux="/etc/opencode", macos="/Library/Application Support/opencode", windows="C:/ProgramData/opencode"
    )


@cached
def config_folders(project: Project, cwd: str) -> tuple[Folder, ...]:
    """Return the folders that exist and may hold skills, agents, commands and plugins, weakest first."""
    first = [user_folder(project, cwd)]
    last = [paths.join(project.machine.home, ".opencode"), instructions_folder(project, cwd)]
    in_project = []
    if not switch(project, NO_PROJECT):
        holders = holding(project, chain(project, cwd), (".opencode",))
        in_project = [paths.join(folder, ".opencode") for folder in holders]
    found = filter(project.tree.is_folder, dict.fromkeys(first + in_project + last))
    return tuple(Folder(path, Scope.USER if path in first + last else Scope.PROJECT) for path in found)
