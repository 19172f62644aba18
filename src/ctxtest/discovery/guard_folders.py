"""The folders that only a guard has to consider: those behind links, and those that a relative setting points from."""

import re
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase

from ctxtest.agents import AGENTS
from ctxtest.agents.kit.walk import WalkRules, walk
from ctxtest.discovery.folders import DEPENDENCY_FOLDERS, at_or_below, walk_ignored
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.graph import Gap

_BEHIND_LINKS = WalkRules(skipped_names=(".git", *sorted(DEPENDENCY_FOLDERS)))
_BEYOND_STARS = re.compile(r"[\[{(\\]")


def behind_links(project: Project, agent: str, top: str) -> tuple[list[str], tuple[Gap, ...]]:
    """Return the folders with context that the links below `top` lead to, named by way of each link.

    A gap stands for each part that could not be searched.
    """
    folders: list[str] = []
    gaps: list[Gap] = []
    for link in at_or_below(_links_to_folders(project), top)[1:]:
        folders += _context_behind(project, agent, link)
        gaps += walk(project, link, _BEHIND_LINKS).gaps(instructions=True)
    return folders, tuple(gaps)


@cached
def _context_behind(project: Project, agent: str, link: str) -> set[str]:
    names = AGENTS[agent].context_names
    return {paths.parent(path) for path in walk(project, link, _BEHIND_LINKS).files if paths.name_of(path) in names}


@cached
def _links_to_folders(project: Project) -> list[str]:
    """Return the project's links to folders, ignored ones too, sorted."""
    links = (
        paths.join(folder, name)
        for folder in (*project.inventory.folders, *walk_ignored(project).searched)
        for name, entry in project.inventory.listing(folder).items()
        if entry is Entry.LINK and name not in DEPENDENCY_FOLDERS
    )
    return sorted(filter(project.tree.is_folder, links))


def folders_matching_from(project: Project, folders: Sequence[str], patterns: Collection[str]) -> Iterator[str]:
    """Yield those of `folders` from which one of the relative `patterns` may match something.

    It errs towards yielding: one more start folder costs only time.
    """
    if not patterns:
        return
    holders: dict[str, list[str]] = {}
    for folder in folders:
        for name in project.inventory.listing(folder):
            holders.setdefault(name, []).append(folder)
    for pattern in patterns:
        parts = paths.normalize(pattern).split("/")
        first = parts[0]
        if first == "..":
            yield from _one_folder_for_each_target(project, folders, parts)
        elif first == "**":
            continue  # From the root it already matches all that it does from below.
        elif _BEYOND_STARS.search(first):
            yield from folders
        elif "*" in first or "?" in first:
            yield from (folder for name in holders if fnmatchcase(name, first) for folder in holders[name])
        else:
            stem = _plain_start(parts)
            yield from (each for each in holders.get(first, ()) if project.tree.exists(paths.join(each, stem)))


def _one_folder_for_each_target(project: Project, folders: Sequence[str], parts: list[str]) -> Iterator[str]:
    """Yield one of each group of folders from which a pattern that starts with `..` leads to the same place."""
    stem = _plain_start(parts)
    by_target = {paths.normalize(paths.join(folder, stem)): folder for folder in folders}
    return (folder for target, folder in by_target.items() if project.tree.exists(target))


def _plain_start(parts: list[str]) -> str:
    """Return the names of a pattern up to the first that is more than plain text."""
    plain = []
    for part in parts:
        if "*" in part or "?" in part or _BEYOND_STARS.search(part):
            break
        plain.append(part)
    return "/".join(plain)
