"""The computer that a request is made on. Only the command line and the Python API ask for the real one."""

import os
import sys
from typing import NamedTuple

from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.files.machine import Machine
from ctxtest.files.store import DiskStore


class Host(NamedTuple):
    """The machine, its disk and the shell's current folder."""

    machine: Machine
    disk: DiskStore
    shell_folder: str

    def absolute(self, typed: str) -> str:
        """Return a path that the user typed as an absolute one. Links and `..` are left for the system to follow."""
        return paths.join(self.shell_folder, self.machine.expand_home(with_slashes(typed)))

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
    return Host(Machine(home, dict(os.environ), sys.platform), DiskStore(), with_slashes(shell_folder))


def with_slashes(native_path: str) -> str:
    """Return a path of this system with `/` between its names."""
    return native_path.replace(os.sep, "/")
