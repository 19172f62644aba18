"""Ends a process together with all that it has started."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from typing import NamedTuple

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
        if leader:
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(leader)], capture_output=True, check=False)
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
    if sys.platform == "linux":  # Small containers have no `ps`.
        since = _start_time(os.getpid())
        for name in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else ()):
            with contextlib.suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as file:
                _, parent, group, *_ = file.read().rpartition(b")")[2].split()
                yield _Entry(int(name), int(parent), int(group), _has_mark(int(name), mark, since))
    else:
        with contextlib.suppress(OSError):
            listing = subprocess.run(["/bin/ps", "-Ao", "pid=,ppid=,pgid="], capture_output=True, check=False)
            for line in listing.stdout.splitlines():
                pid, parent_id, group_id = map(int, line.split())
                yield _Entry(pid, parent_id, group_id, is_marked=False)


def _has_mark(pid: int, mark: str | None, since: int | None) -> bool:
    if mark is None or since is None or (_start_time(pid) or 0) < since:
        return False
    with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as file:
        return f"{MARK_VARIABLE}={mark}".encode() in file.read().split(b"\0")
    return False


def _start_time(pid: int) -> int | None:
    with contextlib.suppress(OSError, ValueError, IndexError), open(f"/proc/{pid}/stat", "rb") as file:
        return int(file.read().rpartition(b")")[2].split()[19])
    return None
