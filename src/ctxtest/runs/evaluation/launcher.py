"""Runs one program of a run to its end, to a deadline or to a stop, with variables that hide the project."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from typing import IO, NamedTuple

from ctxtest.files.project import folders_up_to_git_root
from ctxtest.runs.processes import Output, running
from ctxtest.wording import shorten

_POLL_SECONDS = 0.1
# Stored eval files have the shell's ${model} in their commands, from before {model} was a placeholder.
_PLACEHOLDER = re.compile(r"(?!(?<=\$)\{model\})\{(\w+)\}")


class Stopped(Exception):
    """The evaluation was interrupted. The run leaves no row."""


class RunError(Exception):
    """The run says nothing of the context, and is worth another try."""


class Launcher(NamedTuple):
    """Starts programs in one folder, with one environment, until `stop` is set."""

    cwd: str
    env: Mapping[str, str]
    stop: threading.Event

    def with_env(self, added: Mapping[str, str]) -> "Launcher":
        """Return a launcher with these variables added."""
        return self._replace(env={**self.env, **added})

    def run(
        self,
        command: Sequence[str],
        deadline: float,
        stdout: Output,
        stderr: Output,
        stdin: Output = subprocess.DEVNULL,
    ) -> int | None:
        """Return the exit code, or None at the deadline. Either way, no child is left."""
        if self.stop.is_set():
            raise Stopped
        words = [find_program(command[0], self.cwd, self.env) or command[0], *command[1:]]
        try:
            with running(words, self.cwd, self.env, stdin=stdin, stdout=stdout, stderr=stderr, marked=True) as process:
                return self._wait(process, deadline)
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise RunError(f"{shorten(command[0])} could not be started: {cause}.") from error

    def _wait(self, process: "subprocess.Popen[bytes]", deadline: float) -> int | None:
        while not self.stop.is_set():
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.wait(min(_POLL_SECONDS, max(deadline - time.monotonic(), 0)))
            if time.monotonic() >= deadline:
                return None
        raise Stopped

    def run_lines(
        self, lines: Sequence[str], timeout: float, log: IO[bytes], line_timeout: float | None = None
    ) -> str | None:
        """Return how the first failing shell line failed, or None. `line_timeout` gives each its own time."""
        deadline = time.monotonic() + timeout
        for line in lines:
            _note(log, f"$ {line}")
            if line_timeout:
                deadline = time.monotonic() + line_timeout
            code = self.run(self._shell(line), deadline, log, log)
            if code != 0:
                outcome = f"timed out after {line_timeout or timeout:g} s" if code is None else f"exited with {code}"
                _note(log, f"[{outcome}]")
                return f"`{line}` {outcome}"
        return None

    def _shell(self, line: str) -> list[str]:
        if sys.platform == "win32":
            return [shell, "-c", line] if (shell := find_program("sh", self.cwd, self.env)) else ["cmd", "/c", line]
        return ["/bin/sh", "-c", line]


def find_program(name: str, cwd: str, env: Mapping[str, str]) -> str | None:
    """Return the path of the program that `name` starts, or None."""
    if "\0" in name:
        return None
    if os.path.dirname(name):
        return shutil.which(os.path.join(cwd, name))
    folders = (os.path.join(cwd, folder) for folder in os.get_exec_path(env))
    return shutil.which(name, path=os.pathsep.join(folders))


def filled(words: Sequence[str], values: Mapping[str, str]) -> list[str]:
    """Return the words with their placeholders replaced, in one pass, so that braces in a prompt stay."""
    return [_PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), word) for word in words]


def mentions(words: Sequence[str], *placeholders: str) -> bool:
    """Return whether a word has one of these placeholders."""
    return any(name in placeholders for word in words for name in _PLACEHOLDER.findall(word))


def _note(log: IO[bytes], text: str) -> None:
    log.write(text.encode(errors="replace") + b"\n")
    log.flush()


_LAST_PLACES = ("PWD", "OLDPWD", "INIT_CWD", "_")
_GIT_KEPT = ("GIT_SSH", "GIT_SSL_", "GIT_ASKPASS", "GIT_PROXY_", "GIT_TERMINAL_PROMPT", "GIT_EXEC_PATH")
_GIT_CONFIG_KEPT = ("GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM")


def neutral(inherited: Mapping[str, str], directory: str) -> dict[str, str]:
    """Return the variables without those that say where the project is."""
    places = {os.path.normpath(folder) for folder in folders_up_to_git_root(os.path.realpath(directory))}

    def is_kept(name: str, value: str) -> bool:
        if name in _LAST_PLACES:
            return False
        # In a Git hook, GIT_DIR would send the agent's commits to the project.
        if name.startswith("GIT_") and not (name.startswith(_GIT_KEPT) or name in _GIT_CONFIG_KEPT):
            return False
        names_the_project = os.path.isabs(value) and os.path.realpath(value) in places
        return name in ("HOME", "USERPROFILE") or not names_the_project

    return {name: value for name, value in inherited.items() if is_kept(name, value)}
