"""Codex's breadth-first walk of one skills folder, carried on past its limits to find what they leave out."""

from typing import NamedTuple

from ctxtest.agents.codex.parts import cannot_read
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Gap

SKILL_FILE = "SKILL.md"
MAX_DEPTH = 6
_MAX_FOLDERS = 2000
_MAX_ENTRIES = 20_000
_MAX_FOLDERS_EXPLAINED = 6000


class Found(NamedTuple):
    path: str
    missed: tuple[str, str] | None
    """Why the walk does not yield it, and the fix."""
    is_inside_skill: bool
    """Such a file is usually an example or a template."""


class Walk(NamedTuple):
    files: list[Found]
    dangling: list[str]
    gaps: list[Gap]


@cached
def walk_skills(project: Project, root: str) -> Walk:
    tree, walk = project.tree, Walk([], [], [])
    queue, seen, entries = [(root, 0, False)], {tree.resolve(root)}, 0
    for index, (folder, depth, is_inside_skill) in enumerate(queue):
        try:
            listing = tree.listing(folder)
        except Unreadable as error:
            walk.gaps.append(Gap(cannot_read(project, folder, error), skills=True))
            continue
        holds_skill = is_inside_skill or (depth > 0 and SKILL_FILE in listing)
        for name, entry in listing.items():
            entries += 1
            if entry is Entry.FILE and name != SKILL_FILE:
                continue
            path = paths.join(folder, name)
            missed = _past_limits(project, root, depth, index, entries)
            if tree.is_folder(path):
                is_wanted = not name.startswith(".") and not (missed and entry is Entry.LINK)
                if is_wanted and len(queue) < _MAX_FOLDERS_EXPLAINED and (real := tree.resolve(path)) not in seen:
                    seen.add(real)
                    queue.append((path, depth + 1, holds_skill))
            elif entry is Entry.LINK and tree.entry(path) in (Entry.MISSING, Entry.LOOP):
                if not (missed or is_inside_skill or name.startswith(".")) and (name == SKILL_FILE or not holds_skill):
                    walk.dangling.append(path)
            elif name == SKILL_FILE:
                walk.files.append(Found(path, missed or _wrong_kind(entry), is_inside_skill))
    return walk


def _past_limits(project: Project, root: str, depth: int, folders: int, entries: int) -> tuple[str, str] | None:
    if depth > MAX_DEPTH:
        return (
            f"it is more than {MAX_DEPTH} folders below {project.display_path(root)}",
            "Move the skill's folder higher up.",
        )
    if folders >= _MAX_FOLDERS or entries > _MAX_ENTRIES:
        why = (
            f"the search of {project.display_path(root)} ends after {_MAX_FOLDERS:,} "
            f"folders or {_MAX_ENTRIES:,} entries"
        )
        return why, "Move large folders, such as node_modules, out of it."
    return None


def _wrong_kind(entry: Entry) -> tuple[str, str] | None:
    if entry is Entry.LINK:
        return "the file itself is a link", "Link the skill's whole folder instead, or copy the file."
    return None if entry is Entry.FILE else (f"it is a {entry.value}", "Replace it with a regular file.")
