"""A tree as a value, and reading one from the disk. Variants are made of these, so no link is written through."""

import os
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from ctxtest.files import paths
from ctxtest.files.git import TreeRow
from ctxtest.files.store import with_slashes

FILE, PROGRAM, LINK, SUBMODULE = "100644", "100755", "120000", "160000"


class Snapshot(NamedTuple):
    """A file or a link, as it was on the disk when the inputs were pinned."""

    mode: str
    content: bytes


Layout = Mapping[str, TreeRow | Snapshot]


def folders_above(relative: str) -> Iterator[str]:
    """Yield each folder that holds the path, innermost first, except the root."""
    while relative := relative.rpartition("/")[0]:
        yield relative


def is_under(relative: str, tops: Collection[str]) -> bool:
    """Return whether the path is one of `tops`, or inside one."""
    return relative in tops or any(folder in tops for folder in folders_above(relative))


def under(relative_paths: Iterable[str], tops: Collection[str]) -> set[str]:
    """Return the paths that are one of `tops`, or inside one."""
    return {relative for relative in relative_paths if is_under(relative, tops)} if tops else set()


def without(layout: Layout, relative_paths: Collection[str]) -> Layout:
    """Return the layout except these paths."""
    return {relative: item for relative, item in layout.items() if relative not in relative_paths}


def overlaid(layout: Layout, overlay: Layout) -> Layout:
    """Return the layout with `overlay` put on top.

    A file or a link gives way to a folder of the same name, and a folder to a file.
    """
    in_the_way = {folder for relative in overlay for folder in folders_above(relative)} | under(layout, overlay)
    return {**without(layout, in_the_way), **overlay}


def is_safe(relative: str) -> bool:
    """Return whether the path stays inside the project, and outside `.git`."""
    return {"", ".", "..", ".git"}.isdisjoint(relative.lower().split("/"))


class BadSource(Exception):
    """The message says what is wrong with a path, and the cure."""


def real_path(path: str) -> str:
    """Return the path with its links resolved, and with forward slashes."""
    return with_slashes(os.path.realpath(path))


def read_file(path: str) -> Snapshot:
    """Return a file's content and mode. Follows links. Raises OSError."""
    mode = os.stat(path).st_mode
    if not stat.S_ISREG(mode):
        raise BadSource(f"{path} is no regular file. Name a file or a folder.")
    with open(path, "rb") as file:
        return Snapshot(PROGRAM if mode & stat.S_IXUSR else FILE, file.read())


def read_link(path: str, top: str) -> Snapshot | None:
    """A link that stays inside `top` wherever `top` is put. None if it leads outside."""
    folder, written = paths.parent(path), with_slashes(os.readlink(path))
    relative = paths.normalize(paths.join(paths.relative(folder, top), written))
    if not paths.is_inside(real := real_path(path), top):
        return None
    is_portable = not paths.is_absolute(relative) and relative.partition("/")[0] != ".."
    return Snapshot(LINK, os.fsencode(written if is_portable else paths.relative(real, folder)))


def read_all(
    path: str, target: str, may_follow: Callable[[str], bool], above: tuple[str, ...] = ()
) -> dict[str, Snapshot]:
    """Return the file or folder at `path`, by its relative paths at `target`.

    A link gives way to what it leads to. Raises OSError.
    """
    if not os.path.isdir(path):
        return {target: read_file(path)}
    if (real := real_path(path)) in above:
        raise BadSource(f"{path} is a link to a folder above it. Remove the link.")
    found: dict[str, Snapshot] = {}
    for name in filter(is_safe, sorted(os.listdir(path))):
        inner = paths.join(path, name)
        if os.path.islink(inner) and not (os.path.exists(inner) and may_follow(real_path(inner))):
            raise BadSource(f"{inner} is a link that leads nowhere, or out of the project. Put the file in its place.")
        found |= read_all(inner, paths.normalize(paths.join(target, name)), may_follow, (*above, real))
    return found
