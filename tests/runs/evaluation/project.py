"""A committed project with an eval file, and a stand-in agent."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from ctxtest.runs.run_folder import read_runs

STAND_IN = [sys.executable, "-I", "-S", str(Path(__file__).with_name("stand_in.py"))]
ONE_VARIANT = {"current": {}}


class Project:
    def __init__(self, workspace):
        self.record, self.temporary = workspace.base / "record", workspace.base / "temporary"
        self.record.mkdir(), self.temporary.mkdir()
        self.workspace = workspace.with_env(RECORD=str(self.record), TMPDIR=str(self.temporary))
        self.workspace.write({"CLAUDE.md": "Be done.\n", "app.py": "pass\n"}).commit()

    def spec(self, *cases, command=None, agent=None, top=None, **section):
        """A case may be just its prompt."""
        cases = [case if isinstance(case, dict) else {"prompt": case} for case in cases]
        agent = agent or (
            {"command": command} if command else {"command": STAND_IN, "resume": [*STAND_IN, "{session}"]}
        )
        section = {"agents": {"bot": agent}, "trials": 1, "variants": ONE_VARIANT} | section
        spec = {
            "version": 1,
            "eval": {key: value for key, value in section.items() if value is not None},
            **(top or {}),
        }
        spec |= {"cases": [{"id": f"c{index}"} | case for index, case in enumerate(cases)]} if cases else {}
        self.workspace.write({".context-evals.yml": json.dumps(spec)})
        return self

    def eval(self, *arguments, code=0):
        before = self.folders()
        result = self.workspace.run("eval", *arguments)
        assert result.code == code, result.stderr
        if made := self.folders() - before:
            (self.folder,) = made
        return result

    def resume(self, *arguments, code=0):
        return self.eval("--resume", self.name(self.folder), *arguments, code=code)

    def folders(self):
        return set(self.workspace.repo.glob(".context-evals/*/"))

    def name(self, folder):
        return str(folder.relative_to(self.workspace.repo))

    def rows(self):
        return read_runs([str(self.folder)]).rows

    def row(self):
        (row,) = self.rows()
        return row

    def file(self, name, row=None):
        return self.folder / (row or self.row()).folder / name

    def notes(self, name):
        return (self.record / name).read_text().split() if (self.record / name).exists() else []

    def start(self, *arguments, **streams):
        """In a process of its own."""
        env = {**self.workspace.host.machine.env, "HOME": os.environ["HOME"]}
        code = "import signal; signal.signal(2, signal.default_int_handler); from ctxtest.cli import main; main()"
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | streams
        return subprocess.Popen(
            [sys.executable, "-c", code, "eval", *arguments], cwd=self.workspace.repo, env=env, **streams
        )


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(pid):
    if sys.platform == "linux":
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
        except OSError:
            return False
    return subprocess.run(["ps", "-p", str(pid)], capture_output=True).returncode == 0
