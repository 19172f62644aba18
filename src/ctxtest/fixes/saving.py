"""Writes changes to the disk: all of them, or none."""

import contextlib
import os
import shutil
import signal
import stat
import tempfile
from collections.abc import Callable, Iterator
from functools import partial

from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.files.editing import Changes, NewFile, file_at
from ctxtest.files.project import Project
from ctxtest.files.store import DiskStore
from ctxtest.files.tree import Tree, Unreadable

Undo = Callable[[], object]


def save_changes(original: Project, changes: Changes, disk: DiskStore) -> None:
    """Make the changes on the disk. Raises ContextTestError, and has then changed nothing.

    The new files are first written to a folder of their own, so a full disk shows before anything is touched. The old
    ones are then moved there and the new ones into place. That also renames by case alone on a disk that ignores case.
    """
    _refuse_if_changed(original, changes, disk)
    try:
        staging = tempfile.mkdtemp(prefix=".context-test-fix-", dir=disk.native(original.root))
    except OSError as error:
        raise _failure(error) from error
    undo: list[Undo] = []
    try:
        staged = _stage(changes, disk, staging)
        with _signals_held_back():
            try:
                _swap(original, changes, disk, staging, staged, undo)
            except BaseException:
                _roll_back(undo, staging)
                raise
            undo.clear()
    except OSError as error:
        raise _failure(error) from error
    finally:
        if not undo:  # Otherwise the folder holds files that could not be put back.
            shutil.rmtree(staging, ignore_errors=True)


def _failure(error: OSError) -> ContextTestError:
    return ContextTestError(f"cannot write the fixes: {error.strerror or error}. No file was changed.")


def _refuse_if_changed(original: Project, changes: Changes, disk: DiskStore) -> None:
    """Raise ContextTestError if a file that the proof read, or a path that is to change, is no longer as it was."""
    now = Tree(disk, original.tree.case_rule)
    read = [path for path in original.tree.files_read() if paths.is_inside(path, original.root)]
    for path in [*changes, *read]:
        folder = paths.parent(path)
        try:
            is_same = file_at(now, path) == file_at(original.tree, path)
        except Unreadable:
            is_same = False
        if not is_same or now.resolve(folder) != original.tree.resolve(folder):
            shown = original.display_path(path)
            raise ContextTestError(f"{shown} changed while the fixes were planned. No file was changed: run fix again.")


def _stage(changes: Changes, disk: DiskStore, staging: str) -> dict[str, str]:
    """Write each new file into the staging folder, and return where each path's file is."""
    staged = {}
    for number, (path, new) in enumerate(changes.items()):
        if new is not None:
            staged[path] = os.path.join(staging, f"new-{number}")
            _write(staged[path], new, disk, leads_to_folder=_leads_to_folder(changes, disk, path, new))
    return staged


def _leads_to_folder(changes: Changes, disk: DiskStore, path: str, new: NewFile) -> bool:
    if not new.is_link:
        return False
    target = paths.normalize(paths.join(paths.parent(path), os.fsdecode(new.content)))
    return os.path.isdir(disk.native(target)) or any(other.startswith(f"{target}/") for other in changes)


def _write(native: str, new: NewFile, disk: DiskStore, *, leads_to_folder: bool) -> None:
    if new.is_link:
        # Windows has two kinds of link, and takes only its own slashes in one.
        os.symlink(os.fsdecode(new.content).replace("/", os.sep), native, target_is_directory=leads_to_folder)
        return
    with open(native, "xb") as file:
        if new.origin:
            os.chmod(native, stat.S_IMODE(os.stat(disk.native(new.origin)).st_mode))
        file.write(new.content)
        file.flush()
        os.fsync(file.fileno())


def _swap(
    original: Project, changes: Changes, disk: DiskStore, staging: str, staged: dict[str, str], undo: list[Undo]
) -> None:
    """Move the old files out and the staged ones in, adding to `undo` the way back from each step."""

    def move(source: str, destination: str) -> None:
        os.rename(source, destination)
        undo.append(partial(os.rename, destination, source))

    old_paths = [path for path in changes if file_at(original.tree, path)]
    for number, path in enumerate(old_paths):
        move(disk.native(path), os.path.join(staging, f"old-{number}"))

    needed = {folder for path, new in changes.items() if new for folder in _folders_above(original, path)}
    emptied = {folder for path in old_paths for folder in _folders_above(original, path)} - needed
    for native in map(disk.native, sorted(emptied, reverse=True)):
        if not os.listdir(native):
            mode = stat.S_IMODE(os.stat(native).st_mode)
            os.rmdir(native)
            undo.append(partial(os.mkdir, native, mode))

    for native in map(disk.native, sorted(needed)):
        if not os.path.isdir(native):
            os.mkdir(native)
            undo.append(partial(os.rmdir, native))

    for path, source in staged.items():
        if os.path.lexists(disk.native(path)):  # On a disk that ignores case, under another spelling.
            raise FileExistsError(f"{original.display_path(path)} already exists")
        move(source, disk.native(path))


def _folders_above(original: Project, path: str) -> list[str]:
    """Return the folders between the root and `path`."""
    return paths.upwards(path, original.root)[1:-1]


def _roll_back(undo: list[Undo], staging: str) -> None:
    try:
        while undo:
            undo[-1]()
            undo.pop()
    except OSError as error:
        raise ContextTestError(
            f"the fixes failed, and not all files could be put back: {error}. The originals are in {staging}."
        ) from error


@contextlib.contextmanager
def _signals_held_back() -> Iterator[None]:
    """Let Ctrl-C and a request to end wait until the block is over, where the system can."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
