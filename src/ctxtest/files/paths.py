"""Paths as absolute strings with `/`. They are the keys of every cache, and pathlib costs ten times as much."""

import posixpath
from functools import lru_cache

MAX_REMEMBERED_PATHS = 16_384
"""Start folders ask for the same paths above them. A string that is reused also keeps its hash, for the caches."""


def top_of(path: str) -> str:
    """Return where an absolute path starts, with a closing slash: `/`, a drive (`C:/`) or a share (`//host/share/`)."""
    if path[1:3] == ":/":
        return path[:3].upper()
    if path.startswith("//"):
        names = path[2:].split("/", 2)[:2]
        if len(names) == 2 and all(name.strip(".") for name in names):
            return f"//{names[0]}/{names[1]}/"
    return "/"


def normalize(path: str) -> str:
    """Return `path` without repeated slashes, `.` and `..`, by spelling alone. `..` never leaves a drive or a share."""
    top = top_of(path)
    if top == "/":
        return posixpath.normpath(path)
    return top + posixpath.normpath("/" + path[len(top) :].lstrip("/"))[1:]


def from_windows(native: str) -> str:
    """Return a path of Windows with `/`, its drive in upper case, and no prefix for long paths."""
    path = native.replace("\\", "/")
    if path.startswith(("//?/", "//./", "/??/")):
        path = "/" + path[7:] if path[4:8].upper() == "UNC/" else path[4:]
    return path[0].upper() + path[1:] if path[1:3] == ":/" else path


def is_absolute(path: str) -> bool:
    """Return whether `path` starts at the top of the file system or of a drive."""
    return path.startswith("/") or path[1:3] == ":/"


@lru_cache(maxsize=MAX_REMEMBERED_PATHS)
def join(folder: str, name: str) -> str:
    """Return `name` inside `folder`, or `name` itself when it is absolute. `..` is kept."""
    if "/" in name and is_absolute(name):
        return name
    return folder + name if folder[-1:] == "/" else f"{folder}/{name}"


@lru_cache(maxsize=MAX_REMEMBERED_PATHS)
def parent(path: str) -> str:
    """Return the folder above `path`. The top of the file system is its own parent."""
    head = path.rpartition("/")[0]
    if path.startswith("//") and head.count("/") < 4 and top_of(path) != "/":
        return top_of(path)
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
    if top_of(path) != top_of(folder):  # No relative path leads to another drive.
        return path
    return posixpath.relpath(f"/{path}", f"/{folder}")


def upwards(folder: str, top: str = "") -> list[str]:
    """Return `folder` and the folders above it, nearest first, ending with `top` or the top of the file system."""
    return list(_upwards(folder, top))


@lru_cache(maxsize=256)
def _upwards(folder: str, top: str) -> tuple[str, ...]:
    """Return what `upwards` does. Each mechanism of each agent asks for the same start folder in turn."""
    folders = [folder]
    while folder != top:
        above = parent(folder)
        if above == folder:
            break
        folders.append(above)
        folder = above
    return tuple(folders)
