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
MAX_STEPS = 200_000  # Folders that link to themselves have no end of paths.
MAX_STEPS_ABOVE_PROJECT = 2_000  # Outside Git the search goes on from every parent, and so covers the whole disk.


class Matches(NamedTuple):
    """The files that a pattern matches, and the folders that could not be searched."""

    files: list[str]
    """Dangling links among them."""
    unreadable: list[tuple[str, Unreadable]]


class _Position(NamedTuple):
    """How far the search for one expansion of a pattern has come."""

    path: str
    parts: tuple[str, ...]
    at: int
    """The index of the part to match next."""


def is_glob(pattern: str) -> bool:
    """Return whether `pattern` is more than a plain path."""
    return "{" in pattern or bool(re.search(_MAGIC, pattern))


@cached
def find(project: Project, top: str, pattern: str, *, hidden: bool, max_steps: int = MAX_STEPS) -> Matches:
    """Return what `pattern` matches from `top`. With `hidden`, `*` matches a leading dot. Raises PatternTooLarge."""
    found = Matches([], [])
    pending = [_Position(top, parts, 0) for parts in _expansions(project, pattern)]
    seen = set(pending)
    while pending:
        path, parts, at = pending.pop()
        if at == len(parts):
            if not project.tree.is_folder(path):
                found.files.append(path)
            continue
        try:
            steps = [_Position(child, parts, to) for child, to in _steps(project, path, parts, at, hidden)]
        except Unreadable as error:
            found.unreadable.append((path, error))
            continue
        pending += (step for step in steps if step not in seen)
        seen.update(steps)
        if len(seen) > max_steps:
            found.unreadable.append((top, Unreadable(f"a pattern leads to more than {max_steps:,} paths in it")))
            return Matches([], found.unreadable)
    return Matches(sorted(set(found.files)), found.unreadable)


@cached
def _expansions(project: Project, pattern: str) -> list[tuple[str, ...]]:
    """Return the names in each brace expansion. A final slash asks for folders, which are never loaded."""
    globs = (glob for glob in expand_braces(pattern) if not glob.endswith("/") and "\0" not in glob)
    return [tuple(filter(None, glob.split("/"))) for glob in globs]


def _steps(project: Project, folder: str, parts: tuple[str, ...], at: int, hidden: bool) -> Iterator[tuple[str, int]]:
    """Yield each path that `parts[at]` leads to from `folder`, with the index of the part to match there."""
    part = parts[at]
    is_last = at + 1 == len(parts)
    if part == "**":
        yield from _globstar_steps(project, folder, at, is_last=is_last, hidden=hidden)
    elif re.search(_MAGIC, part):
        matches = _matcher(project, part)
        for name, entry in _entries(project, folder, hidden=hidden or part.startswith(".")):
            can_go_on = is_last or entry is not Entry.FILE
            if can_go_on and matches(name):
                yield paths.join(folder, name), at + 1
    else:
        child = paths.normalize(paths.join(folder, part))
        is_there = project.tree.entry(child) is not Entry.MISSING or project.tree.is_link(child)
        goes_back_up = ".." in parts[at + 1 :]
        if is_there or goes_back_up:
            yield child, at + 1


def _globstar_steps(
    project: Project, folder: str, at: int, *, is_last: bool, hidden: bool
) -> Iterator[tuple[str, int]]:
    """Yield what `_steps` does, for the part `**`."""
    if not is_last:
        yield folder, at + 1
    for name, entry in _entries(project, folder, hidden=hidden):
        child = paths.join(folder, name)
        if entry is Entry.FOLDER:
            yield child, at
            continue
        # Only a `**` that is not first steps onto a linked folder.
        follows_link = entry is Entry.LINK and at > 0
        if is_last or follows_link:
            yield child, at + 1
        # A final `**` goes on below one link, and not below a second.
        if is_last and follows_link and project.tree.resolve(folder) == folder:
            yield child, at


def _entries(project: Project, folder: str, *, hidden: bool) -> list[tuple[str, Entry]]:
    """Return the entries of a folder, and those with a leading dot only with `hidden`. Raises Unreadable."""
    listing = project.tree.listing(folder)
    return [(name, entry) for name, entry in listing.items() if hidden or not name.startswith(".")]


@cached
def _matcher(project: Project, part: str) -> Callable[[str], bool]:
    """Return the test of a file name against one part of a pattern."""
    if not re.search(r"[\[(\\]", part):
        return lambda name: fnmatchcase(name, part)
    from ctxtest.formats.shell_globs import shell_matcher

    # A parenthesis that opens no extended glob is an ordinary character.
    return shell_matcher(re.sub(r"(?<![?*+@!\\])\(", r"\\(", part))
