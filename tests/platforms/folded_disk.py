"""Shows a folder as macOS would: names keep their spelling, and look-ups ignore case and Unicode form.

Usage: /usr/bin/python3 folded_disk.py FOLDER MOUNT_POINT. It needs Debian's python3-fusepy, and runs until it is ended.
"""

import os
import sys
import unicodedata

from fusepy import FUSE, Operations

STAT_FIELDS = ("st_atime", "st_ctime", "st_mtime", "st_gid", "st_uid", "st_mode", "st_nlink", "st_size", "st_ino")


def fold(name):
    return unicodedata.normalize("NFD", name).casefold()


class FoldedDisk(Operations):
    def __init__(self, folder):
        self.folder = os.path.abspath(folder)

    def real(self, path):
        """Return the path in the folder, with each name as it is stored."""
        here = self.folder
        for name in filter(None, path.split("/")):
            if not os.path.lexists(f"{here}/{name}") and os.path.isdir(here):
                name = next((each for each in os.listdir(here) if fold(each) == fold(name)), name)
            here = f"{here}/{name}"
        return here

    def getattr(self, path, handle=None):
        status = os.lstat(self.real(path))
        return {field: getattr(status, field) for field in STAT_FIELDS}

    def readdir(self, path, handle):
        return [(name, self.getattr(f"{path}/{name}"), 0) for name in [".", "..", *os.listdir(self.real(path))]]

    def rename(self, old, new):
        destination = self.real(new)
        if destination == self.real(old):  # Only the spelling changes.
            destination = f"{self.real(os.path.dirname(new))}/{os.path.basename(new)}"
        os.rename(self.real(old), destination)

    def readlink(self, path):
        return os.readlink(self.real(path))

    def mkdir(self, path, mode):
        os.mkdir(self.real(path), mode)

    def rmdir(self, path):
        os.rmdir(self.real(path))

    def unlink(self, path):
        os.unlink(self.real(path))

    def symlink(self, path, target):
        os.symlink(target, self.real(path))

    def link(self, path, target):
        os.link(self.real(target), self.real(path))

    def chmod(self, path, mode):
        os.chmod(self.real(path), mode)

    def utimens(self, path, times=None):
        os.utime(self.real(path), times)

    def truncate(self, path, size, handle=None):
        os.truncate(self.real(path), size)

    def open(self, path, flags):
        return os.open(self.real(path), flags)

    def create(self, path, mode, info=None):
        return os.open(self.real(path), os.O_RDWR | os.O_CREAT, mode)

    def read(self, path, size, offset, handle):
        return os.pread(handle, size, offset)

    def write(self, path, data, offset, handle):
        return os.pwrite(handle, data, offset)

    def release(self, path, handle):
        os.close(handle)


if __name__ == "__main__":
    no_cache = {"attr_timeout": 0, "entry_timeout": 0, "negative_timeout": 0}
    FUSE(FoldedDisk(sys.argv[1]), sys.argv[2], foreground=True, nothreads=True, use_ino=True, **no_cache)
