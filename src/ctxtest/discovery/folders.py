"""Which folders hold context for an agent."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ctxtest.agents import AGENTS, OTHER_AGENTS_FOLDERS
from ctxtest.agents.kit.plugins import PLUGIN_SKILLS
from ctxtest.discovery.generated import is_source_folder
from ctxtest.files import paths
from ctxtest.files.project import Project, cached

DEPENDENCY_FOLDERS = frozenset({"node_modules", ".venv", "venv", "site-packages", ".tox", "__pycache__"})
MAX_IGNORED_FOLDERS = 200_000


def at_or_below(folders: Sequence[str], top: str) -> list[str]:
    """Return `top`, whether or not it is one of the sorted `folders`, and then those below it."""
    prefix = paths.join(top, "")
    return [top, *folders[bisect_right(folders, prefix) : bisect_left(folders, prefix[:-1] + "0")]]  # "0" follows "/".


@cached
def folders_that_may_hold(project: Project, names: tuple[str, ...]) -> list[str]:
    """Return the folders that Git does not ignore and that may hold one of `names`, even an ignored one."""
    wanted = {name.partition("/")[0].lower() for name in names}
    holders = [folders_with_piece(project, f"/{name}/") for name in wanted]
    unreadable = project.inventory.unreadable_folders
    if unreadable:
        unreadable = unreadable.intersection(project.inventory.folders)
    return sorted(unreadable.union(*holders))


@cached
def folders_with_piece(project: Project, piece: str) -> list[str]:
    """Return the folders that Git does not ignore and that have `piece` in a name, in lower case. `/` bounds a name."""
    by_folder, everywhere = _joined_names(project)
    if piece not in everywhere:
        return []
    return [folder for folder, names in by_folder.items() if piece in names]


@cached
def _joined_names(project: Project) -> tuple[dict[str, str], str]:
    """Return the names in each folder, and in all of them, in lower case and with a `/` on each side."""
    inventory = project.inventory
    by_folder = {folder: f"/{'/'.join(inventory.listing(folder))}/".lower() for folder in inventory.folders}
    return by_folder, "".join(by_folder.values())


@cached
def is_swept(project: Project, folder: str) -> bool:
    """Return whether someone may start an agent in `folder`.

    Nobody does inside an agent's own folder, a skill, a generator's sources, an installed dependency or a submodule.
    """
    relative_path = paths.relative(folder, project.root)
    if any(f"/{name}/" in f"/{relative_path}/" for name in _agents_folders(project)):
        return False
    if not DEPENDENCY_FOLDERS.isdisjoint(relative_path.split("/")):
        return False
    if _is_in_skills_of_plugin(project, folder) or is_source_folder(project, folder):
        return False
    return project.inventory.submodule_around(folder) in (None, folder)


def _is_in_skills_of_plugin(project: Project, folder: str) -> bool:
    """Return whether `folder` is inside one of the skills that a plugin of the project ships."""
    plugin, separator, _ = folder.rpartition(f"/{PLUGIN_SKILLS}/")
    if not separator or not paths.is_inside(plugin, project.root):
        return False
    names = (name for agent in AGENTS.values() for name in agent.plugin_names)
    return any(project.tree.is_file(paths.join(plugin, name)) for name in names)


@cached
def _agents_folders(project: Project) -> set[str]:
    """Return the folders that belong to any agent or hold its skills, whether or not it is a target."""
    folders = set(OTHER_AGENTS_FOLDERS)
    for agent in AGENTS.values():
        folders.update(agent.own_folders, agent.skill_folders)
    return folders


def context_folders(project: Project, agent: str, top: str, ignored: Sequence[str] = ()) -> list[str]:
    """Return the folders below `top` in which a read may load something, with the sorted `ignored` ones there."""
    visible = at_or_below(folders_that_may_hold(project, AGENTS[agent].context_names), top)[1:]
    hidden = at_or_below(ignored, top)[1:]
    return sorted({*visible, *hidden}) if hidden else visible


@cached
def ignored_context_folders(project: Project, agent: str) -> list[str]:
    """Return the searched ignored folders that may hold context for `agent`, sorted."""
    return sorted(with_any_name(project, walk_ignored(project).searched, AGENTS[agent].context_names))


def with_any_name(project: Project, folders: Sequence[str], names: tuple[str, ...]) -> list[str]:
    """Return those of `folders` in which one of `names` may be."""
    # Some agents, and some file systems, take a name in any case.
    wanted = {name.partition("/")[0].lower() for name in names}
    listing, unreadable = project.inventory.listing, project.inventory.unreadable_folders
    return [each for each in folders if not wanted.isdisjoint(map(str.lower, listing(each))) or each in unreadable]


class IgnoredWalk(NamedTuple):
    """The folders that Git ignores, by what a search did with them."""

    searched: list[str]
    """Shallow ones first."""
    left_out: list[str]
    """The tops of those that were skipped on purpose, such as installed dependencies. Sorted."""
    unreached: list[str]
    """The tops of those that were still waiting at MAX_IGNORED_FOLDERS. Sorted."""


@cached
def walk_ignored(project: Project) -> IgnoredWalk:
    """Return the search of all ignored folders, which is where private files usually are."""
    return walk_ignored_except(project, lambda folder: False)


def walk_ignored_except(project: Project, is_skipped: Callable[[str], bool]) -> IgnoredWalk:
    """Return a search of the ignored folders that enters neither installed dependencies nor the skipped ones."""
    walk = IgnoredWalk([], [], [])
    pending = deque(project.inventory.ignored_folders)
    while pending:
        folder = pending.popleft()
        if paths.name_of(folder) in DEPENDENCY_FOLDERS or is_skipped(folder):
            walk.left_out.append(folder)
        elif len(walk.searched) >= MAX_IGNORED_FOLDERS:
            walk.unreached.append(folder)
        else:
            walk.searched.append(folder)
            pending += project.inventory.subfolders(folder)
    walk.left_out.sort()
    walk.unreached.sort()
    return walk


@cached
def walk_whole(project: Project, top: str) -> list[str]:
    """Return `top` and every folder below it, shallow ones first, with no limit."""
    folders = [top]
    for folder in folders:
        folders += project.inventory.subfolders(folder)
    return folders
