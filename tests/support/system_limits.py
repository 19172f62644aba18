"""The tests that macOS or Windows cannot run, and why. On Linux none of this applies."""

import errno
import os
import sys

import pytest

_SKIPPED = {
    "darwin": {
        "tests/integration/test_hard_input.py::test_a_hard_input": "macOS cannot cap the memory of a process",
    },
    "win32": {
        "tests/cli/test_output.py::test_a_stream_that_goes_to_a_log": "Windows has no /dev/stdout",
        "tests/integration/test_action.py": "it runs the action's steps with the paths of a POSIX shell",
        "tests/integration/test_hard_input.py::test_a_hard_input": "Python cannot cap a process's memory on Windows",
        "tests/runs/evaluation/": "its agents and checks are scripts for a POSIX shell",
        "tests/runs/verify/": "verify does not run on Windows",
        "tests/runs/workspaces/": "it edits workspaces with a POSIX shell",
    },
}
_INVALID_NAME_ON_WINDOWS = 123


def why_skipped(test_id):
    """Return why this system cannot run a test, or None."""
    reasons = _SKIPPED.get(sys.platform, {})
    return next((reason for start, reason in reasons.items() if test_id.startswith(start)), None)


def skip_on_making_a_fifo():
    """Where there are no FIFOs, have a test skip when it comes to make one."""
    if not hasattr(os, "mkfifo"):
        os.mkfifo = lambda path: pytest.skip("this system has no FIFOs")


def is_impossible_name(raised):
    """Return whether a test's own code failed to make a file, because this system does not allow its name."""
    error = raised.value
    if sys.platform == "linux" or not isinstance(error, OSError) or error.filename is None:
        return False
    if any(entry.frame.f_globals["__name__"].startswith("ctxtest") for entry in raised.traceback):
        return False
    return error.errno in (errno.EILSEQ, errno.EINVAL) or getattr(error, "winerror", 0) == _INVALID_NAME_ON_WINDOWS
