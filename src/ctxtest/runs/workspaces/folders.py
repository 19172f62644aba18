"""Temporary folders: where they go, what changed in one, and removing one whatever an agent left there."""

import contextlib
import os
import shutil
import stat
import subprocess
import tempfile
import threading
import time

from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.files.machine import Machine
from ctxtest.runs.workspaces.layout import real_path

Stamps = dict[str, tuple[int, int, int, int, int]]
"""For each file and link: change time, modification time, size, mode and inode."""
_COARSEST_TICK_SECONDS = 2


def temporary_base(machine: Machine, root: str) -> str:
    """Return a temporary folder outside the project. Inside the project, a workspace would inherit its CLAUDE.md."""
    for folder in filter(None, (machine.env.get("TMPDIR"), tempfile.gettempdir(), "/tmp", "/var/tmp")):
        real = real_path(folder)
        if not paths.is_inside(real, root) and os.path.isdir(real) and os.access(real, os.W_OK):
            return real
    raise ContextTestError("there is no temporary folder outside the project. Set TMPDIR to one.")


def take_stamps(top: str) -> Stamps:
    """Return the stamp of each file and link below `top`, except in `.git`."""
    stamps: Stamps = {}
    pending = [""]
    for prefix in pending:
        with contextlib.suppress(OSError), os.scandir(f"{top}/{prefix}") as entries:
            for entry in entries:
                if entry.name == ".git":
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{entry.name}/")
                    continue
                try:
                    now = entry.stat(follow_symlinks=False)
                except OSError:
                    continue
                stamps[prefix + entry.name] = now.st_ctime_ns, now.st_mtime_ns, now.st_size, now.st_mode, now.st_ino
    return stamps


def wait_for_tick(stamps: Stamps, probe: str) -> None:
    """Until the file system's clock has moved on, a further change could leave a stamp as it is."""
    newest, deadline = max(stamps.values(), default=(0,))[0], time.monotonic() + _COARSEST_TICK_SECONDS
    while time.monotonic() < deadline:
        os.utime(probe)
        if os.stat(probe).st_mtime_ns > newest:
            return
        time.sleep(0.001)


class Bin:
    """Empties itself while the next run starts. It holds one folder at a time, so that none pile up."""

    def __init__(self, folder: str) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._emptying: threading.Thread | None = None

    def take(self, top: str) -> None:
        """Move a folder out of the way, and start to remove it."""
        with self._lock:
            self.wait()
            try:
                os.rename(top, moved := os.path.join(self._folder, f"old-{os.path.basename(top)}"))
            except OSError:
                remove_folder(top)
                return
            emptying = threading.Thread(target=_remove_in_background, args=(moved,))
            emptying.start()
            self._emptying = emptying

    def wait(self) -> None:
        """Wait until the last folder is gone."""
        if self._emptying:
            self._emptying.join()


def _remove_in_background(top: str) -> None:
    # shutil would take turns with the next run at the interpreter's lock, for every file.
    with contextlib.suppress(OSError):
        subprocess.run(["/bin/rm", "-rf", "--", top], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    remove_folder(top)


def remove_folder(top: str) -> None:
    """Remove a folder and all in it, read-only parts included."""
    shutil.rmtree(top, ignore_errors=True)
    if os.path.isdir(top) and not os.path.islink(top):  # Go's module cache, for one, is read-only.
        _unlock(top)
        for folder, inner, files in os.walk(top):
            # Only Windows refuses to remove a read-only file.
            names = inner + files if os.name == "nt" else inner
            for name in names:
                _unlock(os.path.join(folder, name))
        shutil.rmtree(top, ignore_errors=True)


def _unlock(path: str) -> None:
    if not os.path.islink(path):
        with contextlib.suppress(OSError):
            os.chmod(path, stat.S_IRWXU)
