"""Tells whether anything that a check looked at has changed since, without running it again."""

import os
from collections.abc import Mapping

from ctxtest.files import paths
from ctxtest.files.store import DiskStore, Entry

_Stamp = tuple[int, ...] | None
"""What changes when a file is written or replaced, or a folder gains or loses a name. None if it is not there."""


class WatchedDisk(DiskStore):
    """The disk, remembering each answer that it gave. So all that an agent would read is watched, even at home."""

    def __init__(self, base: str) -> None:
        super().__init__(base)
        self._entries: dict[str, Entry] = {}
        self._files: dict[str, _Stamp] = {}
        """By native path."""
        self._folders: dict[str, tuple[_Stamp, Mapping[str, Entry] | None]] = {}

    def watch(self, native: str) -> None:
        """Watch a file, such as one that only Git reads. Call it before the file is read."""
        if native not in self._files:
            self._files[native] = _stamp(native)

    def entry(self, path: str) -> Entry:
        entry = super().entry(path)
        self._entries.setdefault(path, entry)
        return entry

    def listing(self, folder: str) -> Mapping[str, Entry]:
        stamp = _stamp(self.native(folder))
        self._folders[folder] = (stamp, None)  # It stays so if the folder cannot be read.
        listing = super().listing(folder)
        self._folders[folder] = (stamp, listing)
        if ".gitignore" in listing:
            self.watch(self.native(paths.join(folder, ".gitignore")))
        return listing

    def link_target(self, path: str) -> str:
        self.watch(self.native(path))
        return super().link_target(path)

    def size(self, path: str) -> int:
        self.watch(self.native(path))
        return super().size(path)

    def read(self, path: str, limit: int) -> bytes:
        self.watch(self.native(path))
        return super().read(path, limit)

    def has_changed(self) -> bool:
        """Return whether the disk would now give another answer to anything that it was asked."""
        if any(_stamp(native) != stamp for native, stamp in self._files.items()):
            return True
        if any(DiskStore.entry(self, path) is not entry for path, entry in self._entries.items()):
            return True
        return any(map(self._has_other_names, self._folders))

    def _has_other_names(self, folder: str) -> bool:
        """Return whether a folder's listing differs. An editor that saves any file by renaming changes its stamp."""
        stamp, listing = self._folders[folder]
        if _stamp(self.native(folder)) == stamp:
            return False
        try:
            return super().listing(folder) != listing
        except OSError:
            return listing is not None


def _stamp(native: str) -> _Stamp:
    try:
        status = os.lstat(native)
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
