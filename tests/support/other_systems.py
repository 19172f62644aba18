"""The disks of macOS and Windows, played by an ordinary folder."""

import os

from ruamel.yaml import YAML

from ctxtest.files.letter_case import by_folded_name, fold
from ctxtest.files.store import DiskStore, Entry
from tests.support.cases import FIXTURES

FOLDED_CASES = YAML(typ="safe", pure=True).load(FIXTURES / "folded.yml")
"""What the agents sent from a disk that ignores case."""


class FoldingDisk(DiskStore):
    """Keeps the spelling of names, and finds them in any case. `C:/` and `//srv/share/` are both `/case/`."""

    def native(self, path):
        for top in ("C:/", "//srv/share/"):
            if path.startswith(top):
                path = "/case/" + path.removeprefix(top)
        here = self.base
        for name in filter(None, path.split("/")):
            names = by_folded_name(os.listdir(here)) if os.path.isdir(here) else {}
            here += "/" + names.get(fold(name), name)
        return here

    def _plain(self, path):
        return self.native(path).removeprefix(self.base) or "/"

    def entry(self, path):
        return Entry.MISSING if "\0" in path else super().entry(self._plain(path))

    def listing(self, folder):
        return super().listing(self._plain(folder))

    def link_target(self, path):
        return super().link_target(self._plain(path))

    def size(self, path):
        return super().size(self._plain(path))

    def read(self, path, limit):
        return super().read(self._plain(path), limit)


def on_macos(workspace):
    host = workspace.host
    machine = host.machine._replace(platform="darwin")
    workspace.host = host._replace(machine=machine, disk=FoldingDisk(host.disk.base))
    return workspace


def on_windows(workspace, top="C:/"):
    """The repository is C:/repo, and home is C:/home."""
    host = workspace.host
    machine = host.machine._replace(platform="win32", home="C:/home")
    workspace.host = host._replace(machine=machine, disk=FoldingDisk(host.disk.base), shell_folder=f"{top}repo")
    return workspace
