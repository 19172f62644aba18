"""Which folders hold context for an agent."""

from bisect import bisect_left
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from ctxtest.agents import adapter_for
from ctxtest.files import paths
from ctxtest.files.site import Site, cached

DEPENDENCY_FOLDERS = frozenset({"node_modules", ".venv", "venv", "site-packages", ".tox", "__pycache__"})
_MOST_IGNORED_FOLDERS = 2000


def at_or_below(folders: Sequence[str], top: str) -> list[str]:
    """`top`, whether or not it is one of the sorted `folders`, and those below it."""
    prefix = paths.join(top, "")
    inside = folders[bisect_left(folders, prefix) : bisect_left(folders, prefix[:-1] + "0")]  # "0" follows "/".
    return [top, *(folder for folder in inside if folder != top)]


@cached
def folders_that_may_hold(site: Site, names: tuple[str, ...]) -> list[str]:
    """The folders that Git does not ignore, and in which one of `names` may be. The file itself may be ignored."""
    index, wanted = _folders_by_name(site), {name.partition("/")[0].lower() for name in names}
    unreadable = site.inventory.unreadable_folders.intersection(site.inventory.folders)
    return sorted(unreadable.union(*(index.get(name, ()) for name in wanted)))


@cached
def _folders_by_name(site: Site) -> dict[str, list[str]]:
    index: dict[str, list[str]] = {}
    for folder in site.inventory.folders:
        for name in site.inventory.listing(folder):
            index.setdefault(name.lower(), []).append(folder)
    return index


def context_folders(site: Site, agent: str, top: str, ignored: Sequence[str] = ()) -> list[str]:
    """The folders below `top` in which a read may load something, with those among the `ignored` folders."""
    names = adapter_for(agent).CONTEXT_NAMES
    visible = at_or_below(folders_that_may_hold(site, names), top)[1:]
    hidden = [folder for folder in ignored if folder != top and paths.is_inside(folder, top)]
    return sorted({*visible, *_with_any(site, hidden, names)}) if hidden else visible


def _with_any(site: Site, folders: Sequence[str], names: tuple[str, ...]) -> list[str]:
    # Some agents, and some file systems, take a name in any case.
    wanted = {name.partition("/")[0].lower() for name in names}
    listing, unreadable = site.inventory.listing, site.inventory.unreadable_folders
    return [each for each in folders if not wanted.isdisjoint(map(str.lower, listing(each))) or each in unreadable]


class IgnoredWalk(NamedTuple):
    searched: list[str]
    unsearched: list[str]


@cached
def walk_ignored(site: Site) -> IgnoredWalk:
    """Private files are usually ignored, so ignored folders are searched too: shallow ones first, within a bound."""
    walk, pending = IgnoredWalk([], []), deque(site.inventory.ignored_folders)
    while pending and len(walk.searched) < _MOST_IGNORED_FOLDERS:
        folder = pending.popleft()
        if paths.name_of(folder) in DEPENDENCY_FOLDERS:
            walk.unsearched.append(folder)
        else:
            walk.searched.append(folder)
            pending += site.inventory.subfolders(folder)
    walk.unsearched.extend(pending)
    return walk


@cached
def walk_whole(site: Site, top: str) -> list[str]:
    folders = [top]
    for folder in folders:
        folders += site.inventory.subfolders(folder)
    return folders
