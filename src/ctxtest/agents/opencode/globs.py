"""Finds files as node-glob does when it is told not to follow links."""

import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.formats.braces import expand_braces

_MAGIC = r"[*?\[\\]|[+@!]\("
_MAX_STEPS = 200_000  # Folders that link to themselves have no end of paths.


class Matches(NamedTuple):
    """The files that a pattern matches, and the folders that could not be searched."""

    files: list[str]
    """Dangling links among them."""
    unreadable: list[tuple[str, Unreadable]]


def is_glob(pattern: str) -> bool:
    """Return whether `pattern` is more than a plain path."""
    return "{" in pattern or bool(re.search(_MAGIC, pattern))


@cached
def find(project: Project, top: str, pattern: str, *, hidden: bool) -> Matches:
    """Return what `pattern` matches from `top`. With `hidden`, `*` matches a leading dot. Raises PatternTooLarge."""
    found = Matches([], [])
    pending = [(top, parts, 0) for parts in _expansions(project, pattern)]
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
        if len(seen) > _MAX_STEPS:
            found.unreadable.append((top, Unreadable(f"a pattern leads to more than {_MAX_STEPS:,} paths in it")))
            return Matches([], found.unreadable)
    return Matches(sorted(set(found.files)), found.unreadable)


@cached
def _expansions(project: Project, pattern: str) -> list[tuple[str, ...]]:
    """Return the names in each brace expansion. A final slash asks for folders, which are never loaded."""
    globs = (glob for glob in expand_braces(pattern) if not glob.endswith("/") and "\0" not in glob)
    return [tuple(filter(None, glob.split("/"))) for glob in globs]


def _steps(project: Project, folder: str, parts: tuple[str, ...], at: int, hidden: bool) -> Iterator[tuple[str, int]]:
    """Yield each path that `parts[at]` leads to from `folder`, with the index of the part to match there."""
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
            child = paths.join(folder, name)
            yield child, at + 1
            if is_last and at > 0 and entry is Entry.LINK and project.tree.resolve(folder) == folder:
                yield child, at


@cached
def _matcher(project: Project, part: str) -> Callable[[str], bool]:
    """Return the test of a file name against one part of a pattern."""
    if not re.search(r"[\[(\\]", part):
        return lambda name: fnmatchcase(name, part)
    from ctxtest.formats.shell_globs import shell_matcher

    return shell_matcher(re.sub(r"(?<![?*+@!\\])\(", r"\\(", part))
