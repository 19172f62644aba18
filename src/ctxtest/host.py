"""The computer that a request is made on. Only the command line and the Python API ask for the real one."""

import os
import sys
from typing import NamedTuple

from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.files.machine import Machine
from ctxtest.files.store import DiskStore, with_slashes


class Host(NamedTuple):
    """The machine, its disk and the shell's current folder."""

    machine: Machine
    disk: DiskStore
    shell_folder: str

    def absolute(self, typed: str) -> str:
        """Return a path that the user typed as an absolute one. Links and `..` are left for the system to follow."""
        if self.machine.platform == "win32":  # Windows itself takes `..` by spelling.
            return self.machine.path_from(typed, self.shell_folder) + ("/" if typed.endswith(("/", "\\")) else "")
        return paths.join(self.shell_folder, self.machine.expand_home(typed))

    def native(self, typed: str) -> str:
        """Return the path on the disk for one that the user typed."""
        return self.disk.native(self.absolute(typed))

    def show(self, native: str) -> str:
        """Return a path on the disk as the person at the shell would type it."""
        path = with_slashes(native).removeprefix(self.disk.base)
        return paths.relative(path, self.shell_folder) if paths.is_inside(path, self.shell_folder) else path


def current_host() -> Host:
    """Return the computer that this process runs on."""
    try:
        shell_folder = os.getcwd()
    except OSError as error:
        raise ContextTestError("the current folder no longer exists. Change to one that does.") from error
    home = with_slashes(os.path.abspath(os.path.expanduser("~")))
    machine = Machine(home, dict(os.environ), sys.platform, read_registry=_read_registry)
    host = Host(machine, DiskStore(), with_slashes(shell_folder))
    host.disk.allow_share(home)
    host.disk.allow_share(host.shell_folder)
    return host


def _read_registry(key: str, name: str) -> str | None:
    """Return a value of Windows' registry as text, or None."""
    if sys.platform != "win32":
        return None
    import winreg

    hive, _, below = key.partition("/")
    try:
        with winreg.OpenKey(getattr(winreg, hive), below.replace("/", "\\")) as opened:
            return str(winreg.QueryValueEx(opened, name)[0])
    except OSError:
        return None
