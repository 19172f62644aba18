"""The search of a folder for Markdown files, at any depth."""

from typing import NamedTuple

from ctxtest.agents.copilot.parts import cannot_read
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Gap


class Walk(NamedTuple):
    files: list[str]
    gaps: list[Gap]


@cached
def files_ending(project: Project, top: str, suffix: str) -> Walk:
    """Sorted name by name. Hidden entries and linked folders are passed over, but `top` may be a link."""
    walk, folders = Walk([], []), [top]
    for folder in folders:
        try:
            listing = project.tree.listing(folder)
        except Unreadable as error:
            walk.gaps.append(Gap(cannot_read(project, folder, error), instructions=True))
            continue
        for name, entry in listing.items():
            path = paths.join(folder, name)
            if name.startswith("."):
                continue
            if entry is Entry.FOLDER:
                folders.append(path)
            elif name.lower().endswith(suffix) and not project.tree.is_folder(path):
                walk.files.append(path)
    walk.files.sort(key=lambda path: path.split("/"))
    return walk
