"""Starts a program in a process group of its own, and ends it with all its children, however we are stopped."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import FrameType
from typing import IO

Output = int | IO[bytes] | None
_MARK = "PROCESS_FAMILY"
_ENDING = tuple(getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name))


@contextlib.contextmanager
def running(
    command: Sequence[str],
    cwd: str,
    env: Mapping[str, str],
    *,
    stdin: Output = subprocess.DEVNULL,
    stdout: Output = subprocess.DEVNULL,
    stderr: Output = subprocess.DEVNULL,
    marked: bool = False,
) -> Iterator["subprocess.Popen[bytes]"]:
    """The process lives until the block is left. Raises OSError if it cannot start.

    With `marked`, its descendants inherit a variable by which Linux finds those that have lost both their group and
    their parent, as `server &` does in an agent's shell tool.
    """
    mark = os.urandom(12).hex() if marked else None
    with unwinding_on_termination(), contextlib.ExitStack() as stack:
        with signals_postponed():
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env={**env, _MARK: mark} if mark else env,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
            stack.callback(_end, process, mark, _start_time(process.pid))
        yield process


def unwinding_on_termination() -> contextlib.AbstractContextManager[None]:
    """Makes SIGTERM and SIGHUP run `finally` blocks, as Ctrl-C does."""

    def leave(number: int, _: FrameType | None) -> None:
        raise SystemExit(128 + number)

    return _handling(_ENDING, leave)


@contextlib.contextmanager
def signals_postponed() -> Iterator[None]:
    """A Ctrl-C in the middle of starting or ending a process would leave it behind."""
    received: list[int] = []
    try:
        with _handling((signal.SIGINT, *_ENDING), lambda number, _: received.append(number)):
            yield
    finally:
        if received:
            signal.raise_signal(received[0])


@contextlib.contextmanager
def _handling(numbers: Sequence[int], handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    heeded = [number for number in numbers if is_main and signal.getsignal(number) is not signal.SIG_IGN]
    previous = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


def _end(process: "subprocess.Popen[bytes]", mark: str | None, since: int | None) -> None:
    with signals_postponed():
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True, check=False)
        else:
            for group in _stop_family(process.pid, mark, since):
                _signal_group(group, signal.SIGKILL)
        process.wait()


def _stop_family(leader: int, mark: str | None, since: int | None) -> set[int]:
    """The leader's group, and those that its descendants have opened. Stopped, they cannot start more."""
    groups: set[int] = set()
    found = {leader}
    while found:
        for group in found:
            _signal_group(group, signal.SIGSTOP)
        groups |= found
        table = list(_process_table())
        members = {pid for pid, _, group in table if group in groups}
        found = {group for pid, parent, group in table if parent in members or _bears(pid, mark, since)} - groups
    return groups


def _bears(pid: int, mark: str | None, since: int | None) -> bool:
    if mark is None or since is None or (_start_time(pid) or 0) < since:
        return False
    with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as file:
        return f"{_MARK}={mark}".encode() in file.read().split(b"\0")
    return False


def _start_time(pid: int) -> int | None:
    with contextlib.suppress(OSError, ValueError, IndexError), open(f"/proc/{pid}/stat", "rb") as file:
        return int(file.read().rpartition(b")")[2].split()[19])
    return None


def _signal_group(group: int, number: int) -> None:
    # macOS answers EPERM for a group that holds only zombies.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


def _process_table() -> Iterator[tuple[int, ...]]:
    """Each process's id, parent and group."""
    if sys.platform == "linux":  # Small containers have no `ps`.
        for name in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else ()):
            with contextlib.suppress(OSError, ValueError), open(f"/proc/{name}/stat", "rb") as file:
                _, parent, group, *_ = file.read().rpartition(b")")[2].split()
                yield int(name), int(parent), int(group)
    else:
        with contextlib.suppress(OSError):
            listing = subprocess.run(["/bin/ps", "-Ao", "pid=,ppid=,pgid="], capture_output=True, check=False)
            yield from (tuple(map(int, line.split())) for line in listing.stdout.splitlines())
