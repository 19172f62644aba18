"""The search of a folder for files, by one agent's rules."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from ctxtest.agents.kit.nodes import cannot_read
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Gap, Reason

MAX_FOLDERS = 50_000
"""Our own limit. What lies past it is unknown."""


class WalkRules(NamedTuple):
    """Which folders an agent enters, and in which order. It goes by name within a folder."""

    depth_first: bool = False
    follows_links: bool = True
    """Whether it enters a linked folder. The top folder may always be a link."""
    skips_hidden: bool = False
    """It passes over files and folders whose names start with a dot."""
    skipped_names: tuple[str, ...] = ()
    max_depth: int | None = None
    """How many folders down it goes. 0 is the top folder alone."""
    stops_at: Callable[[Project, str], bool] | None = None
    """Says of a folder that its files count and its subfolders do not, as for a skill."""


class FolderContents(NamedTuple):
    """What a walk found, folder by folder."""

    files: list[str]
    """All that is no folder and leads somewhere."""
    dangling: list[str]
    unreadable: list[Reason]

    def gaps(self, *, instructions: bool = False, skills: bool = False) -> tuple[Gap, ...]:
        """Return a gap for each folder that could not be searched, saying what it could have added."""
        return tuple(Gap(reason, instructions, skills) for reason in self.unreadable)


@cached
def walk(project: Project, top: str, rules: WalkRules) -> FolderContents:
    """Return the files below `top`, which need not exist. A folder that several links lead to is entered once."""
    found = FolderContents([], [], [])
    pending = deque([(top, 0)])
    entered: set[str] = set()
    while pending:
        folder, depth = pending.pop() if rules.depth_first else pending.popleft()
        real = project.tree.resolve(folder)
        if real in entered:
            continue
        entered.add(real)
        if len(entered) > MAX_FOLDERS:
            too_large = Unreadable(f"it has more than {MAX_FOLDERS:,} folders")
            found.unreadable.append(cannot_read(project, top, too_large))
            break
        subfolders = _add_files(project, folder, rules, found)
        if depth == rules.max_depth or (subfolders and rules.stops_at and rules.stops_at(project, folder)):
            continue
        if rules.depth_first:
            subfolders.reverse()
        pending.extend((subfolder, depth + 1) for subfolder in subfolders)
    return found


def _add_files(project: Project, folder: str, rules: WalkRules, found: FolderContents) -> list[str]:
    """Add the files of one folder to `found`, and return the subfolders that the rules allow."""
    try:
        listing = project.tree.listing(folder)
    except Unreadable as error:
        found.unreadable.append(cannot_read(project, folder, error))
        return []
    subfolders = []
    for name, own_entry in listing.items():
        if name in rules.skipped_names or (rules.skips_hidden and name.startswith(".")):
            continue
        path = paths.join(folder, name)
        is_link = own_entry is Entry.LINK
        entry = project.tree.entry(path) if is_link else own_entry
        if entry in (Entry.MISSING, Entry.LOOP):
            found.dangling.append(path)
        elif entry is not Entry.FOLDER:
            found.files.append(path)
        elif rules.follows_links or not is_link:
            subfolders.append(path)
    return subfolders


def by_path_parts(path: str) -> list[str]:
    """Return a sort key that orders paths name by name, so that `a/b` comes before `a.md`."""
    return path.split("/")
