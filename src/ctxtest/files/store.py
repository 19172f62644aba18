"""What a Tree reads from. A store is given real paths and never follows a link."""

import os
import stat
from collections.abc import Mapping
from enum import Enum
from typing import Protocol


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

    def native(self, path: str) -> str:
        """Return `path` as this process can open it."""
        return self.base + path

    def entry(self, path: str) -> Entry:
        try:
            mode = os.lstat(self.base + path).st_mode
        except PermissionError:
            return Entry.DENIED
        except (OSError, ValueError):  # A NUL or a lone surrogate in a name is a ValueError.
            return Entry.MISSING
        return _ENTRY_BY_MODE.get(stat.S_IFMT(mode), Entry.SPECIAL)

    def listing(self, folder: str) -> Mapping[str, Entry]:
        with os.scandir(self.base + folder) as found:
            return {item.name: _entry_of(item) for item in found}

    def link_target(self, path: str) -> str:
        return os.readlink(self.base + path).replace(os.sep, "/")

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


def _entry_of(item: os.DirEntry[str]) -> Entry:
    if item.is_file(follow_symlinks=False):
        return Entry.FILE
    if item.is_dir(follow_symlinks=False):
        return Entry.FOLDER
    return Entry.LINK if item.is_symlink() else Entry.SPECIAL


def _open_without_waiting(path: str, flags: int) -> int:
    # The file may have become a FIFO since it was looked at.
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))
