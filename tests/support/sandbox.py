"""Runs commands in bubblewrap, with the real agents on PATH, no network, and a home and an /etc of their own.

    box = Sandbox(tmp_path, {"files": {"repo/AGENTS.md": "Hi."}}, agents=["codex"])
    assert box.outcome("codex")["status"] == "agrees"

The layout is that of a recorded case: /case/repo, /case/home, and /case/etc as /etc.
"""

import functools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cases import ROOT, content, expand
from tests.support.node import NODE, node_mounts
from tests.support.workspace import Result, Workspace, validator

CHECKOUT = Path(__file__).parents[2]
MODULES = Path(os.environ.get("AGENTS_DIR") or CHECKOUT / ".tools/agents").resolve() / "node_modules"
# The packages are installed without their scripts, so most of their own launchers do not work.
PROGRAMS = {
    "codex": "@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/bin/codex",
    "claude": "@anthropic-ai/claude-code-linux-x64/claude",
    "gemini": "@google/gemini-cli/bundle/gemini.js",
    "opencode": "opencode-linux-x64/bin/opencode",
    "copilot": "@github/copilot-linux-x64/copilot",
    "pi": "@earendil-works/pi-coding-agent/dist/bundle/cli.js",
    "cline": "@cline/cli-linux-x64/bin/cline",
}
_ISOLATION = [
    *("bwrap", "--unshare-all", "--uid", "1000", "--gid", "1000", "--die-with-parent", "--clearenv"),
    *("--ro-bind", "/usr", "/usr", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"),
    *(word for name in ("bin", "lib", "lib64") for word in ("--symlink", f"usr/{name}", f"/{name}")),
]


def real_program(agent):
    """Where an agent is inside the sandbox, for a wrapper to call."""
    return f"/agents/{PROGRAMS[agent]}"


@functools.cache
def _has_bubblewrap():
    return bool(shutil.which("bwrap")) and not subprocess.run([*_ISOLATION, "true"], capture_output=True).returncode


def require(agents):
    missing = [f"{agent} (run make agents)" for agent in agents if not (MODULES / PROGRAMS[agent]).exists()]
    missing += [] if _has_bubblewrap() else ["a working bubblewrap"]
    if missing:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {', '.join(missing)}")


class Sandbox(Workspace):
    """A Workspace whose commands run in the sandbox. Only `agents` are installed there."""

    def __init__(self, base, case=None, agents=tuple(PROGRAMS)):
        require(agents)
        super().__init__(base, case)
        self.root, self.home = self.repo.parent, self.repo.parent / "home"
        self.env = {name: expand(value) for name, value in (case or {}).get("env", {}).items()}
        (self.root / "etc/passwd").write_text(f"user:x:1000:1000::{ROOT}/home:/bin/bash\n")
        (self.root / "etc/hosts").write_text("127.0.0.1 localhost\n")
        (self.root / "bin").mkdir(exist_ok=True)
        for agent in agents:
            (self.root / "bin" / agent).symlink_to(real_program(agent))
        (self.root / "bin/node").symlink_to(NODE)
        self._mounts = [(MODULES, "/agents"), *node_mounts(MODULES.parent)]
        self._mounts += [(path, path) for path in dict.fromkeys((sys.base_prefix, sys.prefix, str(CHECKOUT)))]

    def with_env(self, **variables):
        self.env |= variables
        return self

    def install(self, name, script):
        """Puts a program on PATH, in place of any agent of that name."""
        path = self.root / "bin" / name
        path.unlink(missing_ok=True)
        path.write_bytes(content(script))
        path.chmod(0o755)
        return self

    def execute(self, *command, env=None, timeout=180):
        """Any command, in the start folder. `python` and `context-test` are this environment's."""
        variables = {
            "HOME": f"{ROOT}/home",
            "PATH": f"{ROOT}/bin:{Path(sys.executable).parent}:/usr/bin",
            "LANG": "C.UTF-8",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        words = [*_ISOLATION, "--bind", self.root, ROOT, "--bind", self.root / "etc", "/etc"]
        words += [word for source, target in self._mounts for word in ("--ro-bind-try", source, target)]
        words += [word for item in (variables | self.env | (env or {})).items() for word in ("--setenv", *item)]
        words += ["--chdir", self.host.shell_folder, *command]
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout)
        return Result(done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace"))

    def python(self, script, *arguments, env=None):
        return self.execute(sys.executable, "-c", script, *arguments, env=env)

    def run(self, *arguments):
        return self.execute(sys.executable, "-P", "-m", "ctxtest", *arguments)

    def verify(self, *arguments):
        """The JSON report of `verify`, checked against its schema."""
        result = self.run("verify", *arguments, "--format", "json")
        assert result.stdout, result.stderr
        report = json.loads(result.stdout)
        validator("verify").validate(report)
        assert report["exitCode"] == result.code
        return report

    def outcome(self, agent, *arguments):
        (outcome,) = self.verify("--target", agent, *arguments)["targets"]
        return outcome

    def files(self):
        """Every file and link with its content, and every folder, to show that a run left nothing behind."""
        return {
            str(path.relative_to(self.root)): (
                os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
            )
            for path in self.root.rglob("*")
        }
