"""Runs Git on repositories of our own, with nobody's config."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from typing import IO, NamedTuple

from ctxtest.errors import ContextTestError

_TIMEOUT_SECONDS = 1800
_ALONE = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "HOME": os.devnull,
    "XDG_CONFIG_HOME": os.devnull,
    "LC_ALL": "C",
}


class Repository(NamedTuple):
    git_dir: str
    work_tree: str
    env: Mapping[str, str]

    def start(self, *arguments: str, output: IO[bytes] | None = None) -> "subprocess.Popen[bytes]":
        env = {name: value for name, value in self.env.items() if name[:4] != "GIT_" or name == "GIT_EXEC_PATH"}
        return subprocess.Popen(
            ["git", *arguments],
            cwd=self.work_tree,
            env=env | _ALONE | {"GIT_DIR": self.git_dir},
            stdin=subprocess.PIPE,
            stdout=output or subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def run(
        self, *arguments: str, routes: Iterable[str] = (), output: IO[bytes] | None = None, may_fail: bool = False
    ) -> str:
        """`routes` go to its stdin. Raises ContextTestError and OSError."""
        with self.start(*arguments, output=output) as process:
            return finish(process, os.fsencode("".join(f"{route}\0" for route in routes)), may_fail=may_fail)


def finish(process: "subprocess.Popen[bytes]", request: bytes, *, may_fail: bool = False) -> str:
    try:
        answer, errors = process.communicate(request, _TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise ContextTestError("Git took too long in a workspace. Have Git ignore large generated files.") from error
    finally:
        process.kill()
    if process.returncode and not may_fail:
        cause = errors.decode(errors="replace").strip().partition("\n")[0]
        raise ContextTestError(f"Git failed in a workspace ({cause}). Check that the temporary folder has room.")
    return os.fsdecode(answer or b"")
