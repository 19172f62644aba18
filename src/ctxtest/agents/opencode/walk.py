"""All files below a folder, through links, as OpenCode searches for skills and agents."""

from typing import NamedTuple

from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable

_MOST_FOLDERS = 50_000


class Walk(NamedTuple):
    files: list[str]
    dangling: list[str]
    unreadable: list[tuple[str, Unreadable]]


@cached
def walk(project: Project, root: str, *, hidden: bool) -> Walk:
    """A folder that several links lead to is entered once: its files would only be found again."""
    tree, found = project.tree, Walk([], [], [])
    queue, seen = [root], {tree.resolve(root)}
    for folder in queue:
        if len(queue) > _MOST_FOLDERS:
            found.unreadable.append((root, Unreadable(f"it has more than {_MOST_FOLDERS:,} folders")))
            break
        try:
            listing = tree.listing(folder)
        except Unreadable as error:
            found.unreadable.append((folder, error))
            continue
        for name, own in listing.items():
            if name.startswith(".") and not hidden:
                continue
            path = paths.join(folder, name)
            entry = tree.entry(path) if own is Entry.LINK else own
            if entry is not Entry.FOLDER:
                (found.dangling if entry in (Entry.MISSING, Entry.LOOP) else found.files).append(path)
            elif (real := tree.resolve(path)) not in seen:
                seen.add(real)
                queue.append(path)
    return found
