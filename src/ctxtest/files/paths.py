"""Paths as absolute strings with `/`. They are the keys of every cache, and pathlib costs ten times as much."""

import posixpath

normalize = posixpath.normpath


def is_absolute(path: str) -> bool:
    return path.startswith("/") or path[1:3] == ":/"


def join(folder: str, name: str) -> str:
    """`name` inside `folder`, or `name` itself when it is absolute. `..` is kept."""
    if is_absolute(name):
        return name
    return folder + name if folder.endswith("/") else f"{folder}/{name}"


def parent(path: str) -> str:
    """The folder above `path`. The top of the file system is its own parent."""
    head = path.rpartition("/")[0]
    return head if "/" in head else head + "/"


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def is_inside(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it, by spelling alone."""
    return path == folder or path.startswith(folder if folder.endswith("/") else folder + "/")


def relative(path: str, folder: str) -> str:
    if path == folder:
        return "."
    if is_inside(path, folder):
        return path[len(folder.rstrip("/")) + 1 :]
    return posixpath.relpath(path, folder)


def upwards(folder: str, top: str = "") -> list[str]:
    """`folder` and its ancestors, nearest first, ending with `top` or with the top of the file system."""
    folders = [folder]
    while folder != top and (above := parent(folder)) != folder:
        folders.append(folder := above)
    return folders
