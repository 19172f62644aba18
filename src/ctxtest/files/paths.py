"""Paths as absolute strings with `/`. They are the keys of every cache, and pathlib costs ten times as much."""

import posixpath

normalize = posixpath.normpath


def is_absolute(path: str) -> bool:
    """Return whether `path` starts at the top of the file system or of a drive."""
    return path.startswith("/") or path[1:3] == ":/"


def join(folder: str, name: str) -> str:
    """Return `name` inside `folder`, or `name` itself when it is absolute. `..` is kept."""
    if is_absolute(name):
        return name
    return folder + name if folder.endswith("/") else f"{folder}/{name}"


def parent(path: str) -> str:
    """Return the folder above `path`. The top of the file system is its own parent."""
    head = path.rpartition("/")[0]
    return head if "/" in head else head + "/"


def name_of(path: str) -> str:
    """Return the last name in `path`."""
    return path.rpartition("/")[2]


def is_inside(path: str, folder: str) -> bool:
    """Return whether `path` is `folder` or lies below it, by spelling alone."""
    return path == folder or path.startswith(folder if folder.endswith("/") else folder + "/")


def relative(path: str, folder: str) -> str:
    """Return the relative path from `folder` to `path`."""
    if path == folder:
        return "."
    if is_inside(path, folder):
        return path[len(folder.rstrip("/")) + 1 :]
    return posixpath.relpath(path, folder)


def upwards(folder: str, top: str = "") -> list[str]:
    """Return `folder` and the folders above it, nearest first, ending with `top` or the top of the file system."""
    folders = [folder]
    while folder != top:
        above = parent(folder)
        if above == folder:
            break
        folders.append(above)
        folder = above
    return folders
