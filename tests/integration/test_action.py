"""Runs the action's steps as the runner would."""

import json
import re
import subprocess
import sys

import pytest
from ruamel.yaml import YAML

from tests.conftest import CHECKOUT
from tests.support.docs import code_block

ACTION = YAML(typ="safe").load(CHECKOUT / "action.yml")


class Runner:
    def __init__(self, workspace, env, action_path=None):
        """Without `action_path` it skips the install, and uses the package that is being tested."""
        self.workspace, self.temp = workspace, workspace.base / "runner"
        self.temp.mkdir()
        self.steps = ACTION["runs"]["steps"][0 if action_path else 1 :]
        if not action_path:
            (self.temp / "context-test").symlink_to(sys.prefix)
        self.env = env | {
            "RUNNER_TEMP": str(self.temp),
            "GITHUB_ACTION_PATH": str(action_path),
            "GITHUB_OUTPUT": str(self.temp / "output"),
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
        }

    def run(self, inputs=None, base="", folder="."):
        values = {
            f"inputs.{name}": (inputs or {}).get(name, spec["default"]) for name, spec in ACTION["inputs"].items()
        }
        values["github.event.pull_request.base.sha"] = base
        cwd = (self.workspace.repo / folder).resolve()
        for step in self.steps:
            env = {name: values[re.fullmatch(r"\$\{\{ (\S+) \}\}", value)[1]] for name, value in step["env"].items()}
            command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
            env |= self.env | {"GITHUB_WORKSPACE": str(cwd)}
            done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
            if done.returncode:
                break
        return done

    @property
    def outputs(self):
        written = dict(line.split("=") for line in (self.temp / "output").read_text().splitlines())
        return {name: written[spec["value"].split(".")[-1].rstrip(" }")] for name, spec in ACTION["outputs"].items()}

    @property
    def summary(self):
        return (self.temp / "summary").read_text()


@pytest.fixture
def base(workspace):
    """The base of a pull request that adds a CLAUDE.md."""
    workspace.write({"AGENTS.md": "Be kind."}).contract({"expect": "available", "contains": "Be kind."}).commit()
    commit = workspace.git("rev-parse", "HEAD")
    workspace.write(
        {"CLAUDE.md": "Own.", "venv.py": "raise SystemExit(9)", "ctxtest.py": "raise SystemExit(9)"}
    ).commit()
    return commit


@pytest.mark.parametrize("installs", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_pull_request(workspace, base, shell_env, request, installs):
    _, step = YAML(typ="safe").load(code_block("README.md", "uses:"))["steps"]
    runner = Runner(workspace, shell_env, request.getfixturevalue("published") if installs else None)
    done = runner.run(step.get("with", {}) | {"sarif-file": "out/context.sarif"}, base)
    assert done.returncode == 1, done.stderr
    assert "::error file=AGENTS.md,line=1,title=FAIL a0" in done.stdout
    assert runner.outputs == {"pass": "1", "fail": "1", "unknown": "0", "warnings": "1"}
    assert "**lost** AGENTS.md" in runner.summary
    assert json.loads((workspace.repo / "out/context.sarif").read_text())["runs"][0]["results"]


def test_a_push_has_no_diff_and_inputs_are_passed_on(workspace, base, shell_env):
    runner = Runner(workspace, shell_env)
    assert runner.run({"targets": "codex"}).returncode == 0
    assert "context-test diff" not in runner.summary
    assert runner.run({"targets": "codex, claude", "strict": "true"}).returncode == 1


@pytest.mark.parametrize("can_fetch", [True, False])
def test_a_shallow_checkout(workspace, base, shell_env, can_fetch):
    workspace.git("clone", "-q", "--depth=1", f"file://{workspace.repo}", "../shallow")
    if not can_fetch:
        workspace.git("remote", "remove", "origin", folder="../shallow")
    runner = Runner(workspace, shell_env)
    assert runner.run(base=base, folder="../shallow").returncode == 1
    assert ("**lost** AGENTS.md" if can_fetch else "fetch-depth") in runner.summary


def test_fetching_the_base_keeps_a_full_clone_whole(workspace, base, shell_env):
    workspace.git("clone", "-q", f"file://{workspace.repo}", "../full")
    newer = workspace.commit().git("rev-parse", "HEAD")
    runner = Runner(workspace, shell_env)
    runner.run(base=newer, folder="../full")
    assert "context-test diff" in runner.summary
    assert workspace.git("rev-parse", "--is-shallow-repository", folder="../full") == "false"


def test_inputs_never_become_shell_code(workspace, base, shell_env):
    assert not any("${{" in step["run"] for step in ACTION["runs"]["steps"])
    hostile = '"; touch ran; $(touch ran) "'
    assert Runner(workspace, shell_env).run({"directory": hostile, "base": hostile}).returncode == 2
    assert not (workspace.repo / "ran").exists()
