"""Runs an agent until the recorder has its request."""

import contextlib
import re
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence

from ctxtest.runs.agents.recipe import Body, Stage
from ctxtest.runs.processes import running
from ctxtest.runs.verify.recorder import Recorder

_POLL_SECONDS = 0.05


class NotRecorded(Exception):
    """The message says what the agent did instead."""


def capture(stage: Stage, recorder: Recorder, command: Sequence[str], env: Mapping[str, str], timeout: float) -> Body:
    # An agent's errors may quote its instructions, so they stay out of the report.
    stderr = None if stage.project.machine.env.get("CONTEXT_TEST_DEBUG") else subprocess.DEVNULL
    deadline = time.monotonic() + timeout
    with running(command, stage.cwd, env, stderr=stderr) as process:
        while not recorder.has_recorded.wait(_POLL_SECONDS):
            if (code := process.poll()) is not None and not recorder.wanted:
                raise NotRecorded(
                    f"It exited with code {code} before it sent the prompt. CONTEXT_TEST_DEBUG=1 shows its errors."
                )
            if time.monotonic() > deadline:
                raise NotRecorded(f"It did not send the prompt within {timeout:g} s. Raise --timeout.")
    return recorder.wanted[0]


def version_of(stage: Stage, program: str, env: Mapping[str, str], timeout: float) -> str | None:
    with tempfile.TemporaryFile(dir=stage.folder) as output:
        with (
            running([program, "--version"], stage.folder, {**env, "PWD": stage.folder}, stdout=output) as process,
            contextlib.suppress(subprocess.TimeoutExpired),
        ):
            process.wait(timeout)
        output.seek(0)
        found = re.search(rb"\d+\.\d+\.\d+(?:-[\w.]*\w)?", output.read(1000))
    return found[0].decode() if found else None
