"""A second process that cleans up when we are killed with no chance to do so, as by SIGKILL.

We tell it through a pipe what there is to clean up. The system closes that pipe when we die, however we die.
"""

import atexit
import contextlib
import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from functools import cache
from typing import IO, NamedTuple

_lock = threading.Lock()


class Leftover(NamedTuple):
    """What must not outlive us: a process group, the processes that have a mark, or a folder."""

    leader: int | None = None
    mark: str | None = None
    folder: str | None = None


@contextlib.contextmanager
def watching(leftover: Leftover) -> Iterator[None]:
    """Have the watchdog clean this up if we die inside the block. Raises OSError if there is no watchdog."""
    _send("add", leftover)
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            _send("drop", leftover)


def _send(verb: str, leftover: Leftover) -> None:
    with _lock:
        pipe = _pipe_to_watchdog()
        pipe.write(json.dumps([verb, *leftover]).encode() + b"\n")
        pipe.flush()


@cache
def _pipe_to_watchdog() -> IO[bytes]:
    """Return the input of the one watchdog, started in a session of its own so that a kill of our group spares it."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(os.path.isabs, sys.path))},
        start_new_session=True,
    )
    atexit.register(process.communicate)
    assert process.stdin is not None
    return process.stdin


def _watch() -> None:
    leftovers: set[Leftover] = set()
    for line in sys.stdin.buffer:
        if not line.endswith(b"\n"):
            break
        verb, *fields = json.loads(line)
        if verb == "add":
            leftovers.add(Leftover(*fields))
        else:
            leftovers.discard(Leftover(*fields))
    if leftovers:
        _clean_up(leftovers)


def _clean_up(leftovers: set[Leftover]) -> None:
    from ctxtest.runs.process_family import end_family

    for leftover in leftovers:
        end_family(leftover.leader, leftover.mark)

    # This import takes a while, so the processes go first.
    from ctxtest.runs.workspaces.folders import remove_folder

    for leftover in leftovers:
        if leftover.folder:
            remove_folder(leftover.folder)


if __name__ == "__main__":
    _watch()
