"""Where OpenCode looks, and the variables that move or close those places."""

from typing import NamedTuple

from ctxtest.files import paths
from ctxtest.files.site import Site, cached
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


def switch(site: Site, variables: tuple[str, ...]) -> str | None:
    """The first of `variables` that is on."""
    return next((name for name in variables if site.machine.env.get(name, "").lower() in ("1", "true")), None)


def is_there(site: Site, path: str) -> bool:
    """What we may not look at counts too, so that it is reported as unreadable."""
    return site.tree.entry(path) not in (Entry.MISSING, Entry.LOOP)


@cached
def chain(site: Site, cwd: str) -> tuple[str, ...]:
    """`cwd` and its parents up to the top of the work tree, nearest first. Every parent where Git finds none."""
    folders = tuple(site.machine.upwards(cwd))
    for index, folder in enumerate(folders):
        if is_repository(site, folder):
            return folders[: index + 1]
        if site.tree.is_file(paths.join(folder, ".git")):  # Git gives up here, while it passes over an empty folder.
            break
    return folders


@cached
def is_repository(site: Site, folder: str) -> bool:
    if site.origin is not site and folder == site.root:
        return is_repository(site.origin, folder)
    return site.tree.exists(f"{git_dir(site, folder)}/HEAD")


def git_dir(site: Site, folder: str) -> str:
    marker = paths.join(folder, ".git")
    try:
        text = site.tree.read(marker, 4096).decode(errors="surrogateescape")
    except Unreadable:
        return marker
    return paths.join(folder, text[8:].rstrip()) if text.startswith("gitdir: ") and "\0" not in text else marker


def from_variable(site: Site, cwd: str, name: str) -> str | None:
    value = site.machine.env.get(name)
    return paths.normalize(paths.join(cwd, value)) if value else None


def user_folder(site: Site, cwd: str) -> str:
    return paths.join(from_variable(site, cwd, "XDG_CONFIG_HOME") or f"{site.machine.home}/.config", "opencode")


def instructions_folder(site: Site, cwd: str) -> str:
    return from_variable(site, cwd, "OPENCODE_CONFIG_DIR") or user_folder(site, cwd)


def managed_folder(site: Site) -> str:
    return site.machine.managed_folder(
        linux="/etc/opencode", macos="/Library/Application Support/opencode", windows="C:/ProgramData/opencode"
    )


@cached
def config_folders(site: Site, cwd: str) -> tuple[Folder, ...]:
    """Those that exist and may hold skills, agents, commands and plugins, weakest first."""
    home = paths.join(site.machine.home, ".opencode")
    project = [] if switch(site, NO_PROJECT) else [paths.join(folder, ".opencode") for folder in chain(site, cwd)]
    personal = (user_folder(site, cwd), home, instructions_folder(site, cwd))
    found = filter(site.tree.is_folder, dict.fromkeys((personal[0], *project, *personal[1:])))
    return tuple(Folder(path, Scope.USER if path in personal else Scope.PROJECT) for path in found)
