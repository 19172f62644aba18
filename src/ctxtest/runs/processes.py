"""Starts a program in a process group of its own, and ends it with all its children, however we are stopped."""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import FrameType
from typing import IO

from ctxtest.runs.process_family import MARK_VARIABLE, end_family
from ctxtest.runs.watchdog import Leftover, watching

Output = int | IO[bytes] | None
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
    """Yield a started program.

    The process lives until the block is left. Raises OSError if it cannot start. With `marked`, its descendants inherit
    a variable by which we find those that have lost both their group and their parent, as `server &` does in an agent's
    shell tool.
    """
    mark = os.urandom(12).hex() if marked else None
    with unwinding_on_termination(), contextlib.ExitStack() as stack:
        with signals_postponed():
            # We could be killed between starting the process and learning its id.
            stack.enter_context(watching(Leftover(mark=mark)))
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env={**env, MARK_VARIABLE: mark} if mark else env,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
            try:
                stack.enter_context(watching(Leftover(leader=process.pid, mark=mark)))
            finally:
                stack.callback(_end, process, mark)
        yield process


def unwinding_on_termination() -> contextlib.AbstractContextManager[None]:
    """Makes SIGTERM and SIGHUP run `finally` blocks, as Ctrl-C does."""

    def leave(number: int, _: FrameType | None) -> None:
        raise SystemExit(128 + number)

    return _handling(_ENDING, leave)


@contextlib.contextmanager
def signals_postponed() -> Iterator[None]:
    """Hold back the signals that end us until the block is left.

    A Ctrl-C in the middle of starting or ending a process would leave it behind.
    """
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


def _end(process: "subprocess.Popen[bytes]", mark: str | None) -> None:
    with signals_postponed():
        end_family(process.pid, mark)
        process.wait()
