"""Runs an agent, with none of the user's environment, until the recorder has its request."""

import contextlib
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence

from ctxtest.files.machine import Machine
from ctxtest.runs.agents.recipe import Body, Stage
from ctxtest.runs.processes import running
from ctxtest.runs.verify.recorder import Recorder

_POLL_SECONDS = 0.05
_PRIVATE_FOLDERS = {
    "TMPDIR": "tmp",
    "XDG_CONFIG_HOME": "xdg/config",
    "XDG_DATA_HOME": "xdg/data",
    "XDG_STATE_HOME": "xdg/state",
    "XDG_CACHE_HOME": "xdg/cache",
}


class NotRecorded(Exception):
    """The agent sent no prompt. The message says what it did instead."""


def search_path(machine: Machine) -> str:
    """Return PATH without its relative entries, which would find the repository's own programs."""
    return os.pathsep.join(filter(os.path.isabs, machine.env.get("PATH", os.defpath).split(os.pathsep)))


def guarded_environment(machine: Machine, cwd: str, folder: str, url: str) -> dict[str, str]:
    """Return the variables that every agent starts with, and make the folders that they name."""
    private = {name: f"{folder}/{relative_path}" for name, relative_path in _PRIVATE_FOLDERS.items()}
    for path in private.values():
        os.makedirs(path)
    proxies = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "ALL_PROXY": url, "NO_PROXY": ""}
    return {
        "HOME": machine.home,
        "PATH": search_path(machine),
        "PWD": cwd,
        "LANG": "C.UTF-8",
        **private,
        **proxies,
        **{name.lower(): value for name, value in proxies.items()},
        # Git would run the filters and the monitor that a repository configures, and fetch marketplaces.
        "GIT_DIR": f"{folder}/none",
        "GIT_ALLOW_PROTOCOL": "none",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
    }


def with_overrides(env: dict[str, str], overrides: dict[str, str]) -> dict[str, str]:
    """Return `env` with `overrides`, in both cases for a proxy variable: programs differ in which one wins."""
    twins = {name.lower(): value for name, value in overrides.items() if name.lower() in env}
    return env | twins | overrides


def capture(stage: Stage, recorder: Recorder, command: Sequence[str], env: Mapping[str, str], timeout: float) -> Body:
    """Return the request that carries the prompt, and end the agent. Raises NotRecorded."""
    # An agent's errors may quote its instructions, so they stay out of the report.
    stderr = None if stage.project.machine.env.get("CONTEXT_TEST_DEBUG") else subprocess.DEVNULL
    deadline = time.monotonic() + timeout
    with running(command, stage.cwd, env, stderr=stderr) as process:
        while not recorder.has_recorded.wait(_POLL_SECONDS):
            code = process.poll()
            if code is not None and not recorder.wanted:
                raise NotRecorded(
                    f"It exited with code {code} before it sent the prompt. CONTEXT_TEST_DEBUG=1 shows its errors."
                )
            if time.monotonic() > deadline:
                raise NotRecorded(f"It did not send the prompt within {timeout:g} s. Raise --timeout.")
    return recorder.wanted[0]


def version_of(stage: Stage, program: str, env: Mapping[str, str], timeout: float) -> str | None:
    """Return the version that `program --version` prints, or None."""
    with tempfile.TemporaryFile(dir=stage.folder) as output:
        with (
            running([program, "--version"], stage.folder, {**env, "PWD": stage.folder}, stdout=output) as process,
            contextlib.suppress(subprocess.TimeoutExpired),
        ):
            process.wait(timeout)
        output.seek(0)
        found = re.search(rb"\d+\.\d+\.\d+(?:-[\w.]*\w)?", output.read(1000))
    return found[0].decode() if found else None
