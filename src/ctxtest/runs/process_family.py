"""Ends a process together with all that it has started."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from typing import NamedTuple

import psutil

MARK_VARIABLE = "PROCESS_FAMILY"
"""Descendants inherit it, so it finds one that has lost both its group and its parent, as `server &` does."""


class _Entry(NamedTuple):
    pid: int
    parent: int
    group: int
    is_marked: bool


def end_family(leader: int | None, mark: str | None) -> None:
    """Kill the leader's process group, its descendants, and every process that has this mark."""
    if sys.platform == "win32":
        marked = [process.pid for process in _processes() if _has_mark(process, mark, _own_start())]
        for pid in filter(None, (leader, *marked)):
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(pid)], capture_output=True, check=False)
    else:
        for group in _stop_family(leader, mark):
            _signal_group(group, signal.SIGKILL)


def _stop_family(leader: int | None, mark: str | None) -> set[int]:
    """Return the leader's group and those that its descendants have opened. Stopped, they cannot start more."""
    groups: set[int] = set()
    found = {leader} if leader else set()
    while True:
        for group in found:
            _signal_group(group, signal.SIGSTOP)
        groups |= found
        table = list(_process_table(mark))
        members = {entry.pid for entry in table if entry.group in groups}
        found = {entry.group for entry in table if entry.parent in members or entry.is_marked} - groups
        if not found:
            return groups


def _signal_group(group: int, number: int) -> None:
    # macOS answers EPERM for a group that holds only zombies.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


def _process_table(mark: str | None) -> Iterator[_Entry]:
    since = _own_start()
    for process in _processes():
        with contextlib.suppress(psutil.Error, OSError), process.oneshot():
            yield _Entry(process.pid, process.ppid(), os.getpgid(process.pid), _has_mark(process, mark, since))


def _processes() -> Iterator[psutil.Process]:
    """Yield every process. `psutil.process_iter` shares its objects between threads."""
    try:
        pids = psutil.pids()
    except OSError:  # A sandbox may have no /proc.
        return
    for pid in pids:
        with contextlib.suppress(psutil.Error):
            yield psutil.Process(pid)


def _own_start() -> float:
    try:
        return psutil.Process().create_time()
    except (psutil.Error, OSError):
        return 0


def _has_mark(process: psutil.Process, mark: str | None, since: float) -> bool:
    """Return whether it has the mark. A process older than we are cannot, so its variables are not read."""
    try:
        return mark is not None and process.create_time() >= since and process.environ().get(MARK_VARIABLE) == mark
    except (psutil.Error, OSError):
        return False
