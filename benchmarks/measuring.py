"""Runs commands in turn and takes medians, so that each ratio compares runs made under the same load."""

import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from tests.support.workspace import GIT_IDENTITY

# A child's peak memory starts at its parent's, so a bare Python starts each command.
_METER = """
import os, sys, time
start = time.perf_counter()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
megabytes = usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
print(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, time.perf_counter() - start, megabytes)
"""


class Cost(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    megabytes: float


class Row(NamedTuple):
    work: str
    measured: float
    unit: str
    must_reach: float
    detail: str


class Bench:
    def __init__(self, programs: Path, scratch: Path, prefect: Path | None) -> None:
        self.programs, self.scratch, self.prefect = programs.absolute(), scratch, prefect
        (scratch / "home").mkdir()
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(scratch / "home"),
            "LANG": "C.UTF-8",
            "AGNIX_TELEMETRY": "0",
        }

    def command(self, program: str, *arguments: object) -> list[str]:
        return [str(self.programs / program), *map(str, arguments)]

    def once(self, command: list[str], cwd: Path) -> Cost:
        """CPU time is the process's own and its children's, Git among them."""
        done = subprocess.run(
            [sys.executable, "-IS", "-c", _METER, *command], cwd=cwd, env=self.env, capture_output=True, text=True
        )
        code, *figures = done.stdout.split()
        if code not in ("0", "1") or "Traceback" in done.stderr:
            raise SystemExit(f"{command} exited {code}: {done.stderr}")
        return Cost(*map(float, figures))

    def medians(self, rounds: int, *runs: tuple[list[str], Path]) -> list[Cost]:
        """The first round warms the caches, and is not counted."""
        results = [[self.once(*run) for run in runs] for _ in range(rounds + 1)][1:]
        return [Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*results, strict=True)]

    def commit_all(self, folder: Path) -> Path:
        for arguments in (["init", "-q"], ["add", "-A"], ["-c", "gc.auto=0", "commit", "-qm", "Start"]):
            subprocess.run(["git", *GIT_IDENTITY, *arguments], cwd=folder, env=self.env, check=True)
        return folder


def cpu_ratio(work: str, ours: Cost, theirs: Cost, must_reach: float) -> Row:
    detail = f"{ours.cpu_seconds * 1000:,.0f} ms against {theirs.cpu_seconds * 1000:,.0f} ms"
    return Row(work, ours.cpu_seconds / theirs.cpu_seconds, "x", must_reach, detail)
