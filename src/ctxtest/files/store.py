"""What a Tree reads from. A store is given real paths and never follows a link."""

import os
import stat
from collections.abc import Mapping
from enum import Enum
from typing import Protocol

from ctxtest.files import paths

_IS_WINDOWS = os.name == "nt"
_JUNCTION_TAG = 0xA0000003  # IO_REPARSE_TAG_MOUNT_POINT, which `stat` has on Windows alone.


class Entry(Enum):
    """What is at a path."""

    FILE = "file"
    FOLDER = "folder"
    LINK = "link"
    SPECIAL = "FIFO, socket or device"
    MISSING = "missing"
    LOOP = "link loop"
    DENIED = "permission denied"


class Store(Protocol):
    """The source of a tree's files. `listing`, `size` and `read` raise OSError."""

    def entry(self, path: str) -> Entry: ...

    def listing(self, folder: str) -> Mapping[str, Entry]: ...

    def link_target(self, path: str) -> str: ...

    def size(self, path: str) -> int: ...

    def read(self, path: str, limit: int) -> bytes: ...


class DiskStore:
    """The disk. With a `base`, that folder stands for `/`, as under chroot."""

    def __init__(self, base: str = "") -> None:
        self.base = base
        self.files_read: set[str] = set()
        """Kept so that no report is written over an input."""
        self._shares: set[str] = set()

    def allow_share(self, path: str) -> None:
        """Let the network share of `path` be opened, if it is on one.

        Windows signs in to any host that a path names, so only the user may name one, and never a project's file.
        """
        self._shares.add(paths.top_of(path).lower())

    def is_barred_share(self, path: str) -> bool:
        """Return whether `path` is on a network share that the user has not named."""
        top = paths.top_of(path)
        return top.startswith("//") and top.lower() not in self._shares

    def native(self, path: str) -> str:
        """Return `path` as this process can open it."""
        return self.base + path

    def entry(self, path: str) -> Entry:
        if _IS_WINDOWS:
            whole = paths.from_windows(path)
            if self.is_barred_share(whole):
                return Entry.DENIED
            if whole.startswith("//") and paths.top_of(whole) == "/":  # A host alone, with no share.
                return Entry.MISSING
        try:
            status = os.lstat(self.base + path)
        except PermissionError:
            return Entry.DENIED
        except (OSError, ValueError):  # A NUL or a lone surrogate in a name is a ValueError.
            return Entry.MISSING
        if _IS_WINDOWS and _is_junction(self.base + path, status):
            return Entry.LINK
        return _ENTRY_BY_MODE.get(stat.S_IFMT(status.st_mode), Entry.SPECIAL)

    def listing(self, folder: str) -> Mapping[str, Entry]:
        with os.scandir(self.base + folder) as found:
            file = Entry.FILE  # Most are, and need no further look.
            return {item.name: file if item.is_file(follow_symlinks=False) else _entry_of(item) for item in found}

    def link_target(self, path: str) -> str:
        return with_slashes(os.readlink(self.base + path))

    def is_executable(self, path: str) -> bool:
        """Return whether the owner may run the file, which is all of a mode that Git keeps."""
        return bool(os.lstat(self.native(path)).st_mode & stat.S_IXUSR)

    def size(self, path: str) -> int:
        return os.lstat(self.base + path).st_size

    def read(self, path: str, limit: int) -> bytes:
        with open(self.base + path, "rb", opener=_open_without_waiting) as file:
            self.files_read.add(path)
            # `read` allocates all that it is asked for.
            return file.read(min(limit, os.fstat(file.fileno()).st_size))


_ENTRY_BY_MODE = {stat.S_IFREG: Entry.FILE, stat.S_IFDIR: Entry.FOLDER, stat.S_IFLNK: Entry.LINK}


def with_slashes(native_path: str) -> str:
    """Return a path of this system in the form that `paths` describes."""
    return paths.from_windows(native_path) if _IS_WINDOWS else native_path


def _is_junction(native: str, status: os.stat_result) -> bool:
    """Return whether this is Windows' link to a folder, which Python calls a folder and the agents call a link."""
    if getattr(status, "st_reparse_tag", 0) != _JUNCTION_TAG:
        return False
    try:
        return paths.is_absolute(with_slashes(os.readlink(native)))  # A mounted volume has the tag too, and no path.
    except (OSError, ValueError):
        return False


def _entry_of(item: os.DirEntry[str]) -> Entry:
    """Return what an entry is that is no regular file."""
    if item.is_dir(follow_symlinks=False):
        is_junction = _IS_WINDOWS and _is_junction(item.path, item.stat(follow_symlinks=False))
        return Entry.LINK if is_junction else Entry.FOLDER
    return Entry.LINK if item.is_symlink() else Entry.SPECIAL


def _open_without_waiting(path: str, flags: int) -> int:
    # The file may have become a FIFO since it was looked at.
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))
