"""The folder in which one run takes place."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ctxtest.errors import ContextTestError
from ctxtest.runs.records import DiffStat
from ctxtest.runs.workspaces.folders import Bin, remove_folder
from ctxtest.runs.workspaces.inputs import Inputs
from ctxtest.runs.workspaces.repository import History, Repository, Template


@contextmanager
def explained(work: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ContextTestError(f"{work} failed ({error}). Check that the disk has room.") from error


class Workspace:
    """Its methods raise ContextTestError."""

    def __init__(self, inputs: Inputs, template: Template, top: str, private: str, waste: Bin) -> None:
        self._waste = waste
        self._top, self._private = top, tempfile.mkdtemp(dir=private)
        self.path = os.path.join(top, "project")
        self.cwd = os.path.normpath(os.path.join(self.path, inputs.start))
        self.output_dir = os.path.join(top, "output")
        repository = Repository(os.path.join(self.path, ".git"), self.path, inputs.machine.env)
        # A copy: with hard links, one run could spoil the objects of the next.
        shutil.copytree(template.git_dir, repository.git_dir)
        repository.run("-c", "checkout.workers=0", "read-tree", "--reset", "-u", "HEAD")
        if os.path.realpath(self.cwd) != os.path.abspath(self.cwd):
            raise ContextTestError(f"{inputs.start} is behind a link in a workspace. Start in another folder, with -C.")
        os.makedirs(self.cwd, exist_ok=True)
        os.mkdir(self.output_dir)
        self._history = History(template, self._private, self.path, inputs.machine.env)

    def mark(self) -> None:
        """The patch starts here."""
        with explained("reading a workspace"):
            self._history.mark()

    def write_patch(self, destination: str) -> DiffStat:
        """All changes since the mark, less new files that Git ignores."""
        with explained("writing a patch"):
            return self._history.write_patch(destination)

    def keep_at(self, destination: str) -> None:
        """Moves the work tree there, in place of an earlier one."""
        with explained("keeping a workspace"):
            remove_folder(destination)
            os.makedirs(os.path.dirname(os.path.abspath(destination)), exist_ok=True)
            with suppress(shutil.Error):  # Across file systems, all but sockets and unreadable files is copied.
                shutil.move(self.path, destination)
        self.remove()

    def remove(self) -> None:
        self._waste.take(self._top)
        remove_folder(self._private)
