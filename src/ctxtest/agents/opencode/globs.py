"""Finds files as node-glob does when it is told not to follow links."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.formats.braces import expand_braces

_MAGIC = r"[*?\[\\]|[+@!]\("
_MOST_STEPS = 200_000  # Folders that link to themselves have no end of paths.


class Matches(NamedTuple):
    files: list[str]
    """Dangling links among them."""
    unreadable: list[tuple[str, Unreadable]]


def is_glob(pattern: str) -> bool:
    return "{" in pattern or bool(re.search(_MAGIC, pattern))


@cached
def find(project: Project, top: str, pattern: str, *, hidden: bool) -> Matches:
    """`hidden`: whether wildcards match names that start with a dot. Raises PatternTooLarge."""
    found = Matches([], [])
    pending = [(top, parts, 0) for parts in _spellings(project, pattern)]
    seen = set(pending)
    while pending:
        path, parts, at = pending.pop()
        if at == len(parts):
            if not project.tree.is_folder(path):
                found.files.append(path)
            continue
        try:
            steps = [(child, parts, to) for child, to in _steps(project, path, parts, at, hidden)]
        except Unreadable as error:
            found.unreadable.append((path, error))
            continue
        pending += (step for step in steps if step not in seen)
        seen.update(steps)
        if len(seen) > _MOST_STEPS:
            found.unreadable.append((top, Unreadable(f"a pattern leads to more than {_MOST_STEPS:,} paths in it")))
            return Matches([], found.unreadable)
    return Matches(sorted(set(found.files)), found.unreadable)


@cached
def _spellings(project: Project, pattern: str) -> list[tuple[str, ...]]:
    """A final slash asks for folders, which are never loaded."""
    globs = (glob for glob in expand_braces(pattern) if not glob.endswith("/") and "\0" not in glob)
    return [tuple(filter(None, glob.split("/"))) for glob in globs]


def _steps(project: Project, folder: str, parts: tuple[str, ...], at: int, hidden: bool) -> Iterator[tuple[str, int]]:
    part, is_last = parts[at], at + 1 == len(parts)
    if not re.search(_MAGIC, part):
        child = paths.normalize(paths.join(folder, part))
        if project.tree.entry(child) is not Entry.MISSING or project.tree.is_link(child) or ".." in parts[at + 1 :]:
            yield child, at + 1
        return
    if part == "**" and not is_last:
        yield folder, at + 1
    matches = _matcher(project, part)
    for name, entry in project.tree.listing(folder).items():
        if name.startswith(".") and not (hidden or part.startswith(".")):
            continue
        if part != "**":
            if (is_last or entry is not Entry.FILE) and matches(name):
                yield paths.join(folder, name), at + 1
        elif entry is Entry.FOLDER:
            yield paths.join(folder, name), at
        elif is_last or (entry is Entry.LINK and at > 0):  # Only a `**` that is not first steps onto a linked folder.
            yield (child := paths.join(folder, name)), at + 1
            if is_last and at > 0 and entry is Entry.LINK and project.tree.resolve(folder) == folder:
                yield child, at


@cached
def _matcher(project: Project, part: str) -> Callable[[str], bool]:
    if not re.search(r"[\[(\\]", part):
        from fnmatch import fnmatchcase

        return lambda name: fnmatchcase(name, part)
    from ctxtest.formats.shell_globs import shell_matcher

    return shell_matcher(re.sub(r"(?<![?*+@!\\])\(", r"\\(", part))
