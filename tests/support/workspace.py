"""A repository on a machine of its own, and the command run against it in this process."""

import contextlib
import functools
import io
import json
import os
import shutil
import subprocess
from typing import NamedTuple

import jsonschema_rs

from ctxtest.cli import run
from ctxtest.host import Host
from ctxtest.resources import schema_text
from tests.support.cases import FIXTURES, ROOT, content, lay_out

GIT_IDENTITY = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]


class Result(NamedTuple):
    code: int
    stdout: str
    stderr: str


def skill(name, description="Does a thing.", more="", body="Steps."):
    return f"---\nname: {name}\ndescription: {description}\n{more}---\n{body}\n"


def _closed(schema):
    """The published schemas allow new fields. The tests do not, so that each field is described."""
    if not isinstance(schema, dict):
        return schema
    closed = {key: _closed(value) for key, value in schema.items()}
    return (
        {"additionalProperties": False} | closed
        if schema.get("type") == "object" and "properties" in schema
        else closed
    )


@functools.cache
def validator(name):
    return jsonschema_rs.Draft7Validator(_closed(json.loads(schema_text(name))))


class Workspace:
    def __init__(self, base, case=None):
        case = case or {}
        self.base, self.repo = base, base / ROOT[1:] / "repo"
        machine, disk = lay_out(case, base)
        self.host = Host(machine, disk, f"{ROOT}/{case.get('cwd', 'repo')}")

    def write(self, files, links=None):
        """Paths are relative to the repository: home is ../home."""
        for name, value in files.items():
            (self.repo / name).parent.mkdir(parents=True, exist_ok=True)
            (self.repo / name).write_bytes(content(value))
        for name, target in (links or {}).items():
            (self.repo / name).parent.mkdir(parents=True, exist_ok=True)
            (self.repo / name).symlink_to(target)
        return self

    def copy_demo(self):
        shutil.copytree(FIXTURES / "demo", self.repo, dirs_exist_ok=True)
        return self.track()

    def contract(self, *assertions, folder=".", **keys):
        numbered = [{"id": f"a{index}"} | assertion for index, assertion in enumerate(assertions)]
        return self.write(
            {f"{folder}/.context-tests.yml": json.dumps({"version": 1, **keys, "assertions": numbered}, indent=1)}
        )

    def git(self, *arguments, folder="."):
        env = os.environ | dict(self.host.machine.env)
        done = subprocess.run(
            ["git", *GIT_IDENTITY, *arguments], cwd=self.repo / folder, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def track(self):
        self.git("add", "-A")
        return self

    def commit(self):
        self.track().git("commit", "-qm", "change", "--allow-empty")
        return self

    def with_env(self, **variables):
        machine = self.host.machine
        self.host = self.host._replace(machine=machine._replace(env={**machine.env, **variables}))
        return self

    def run(self, *arguments):
        out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", newline="") for _ in range(2))
        with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            code = run(arguments, self.host)
        out.flush(), err.flush()
        return Result(code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())

    def json(self, *arguments):
        """The JSON output, checked against its schema."""
        result = self.run(*arguments, "--format", "json")
        assert result.code in (0, 1), result.stderr
        report = json.loads(result.stdout)
        validator(arguments[0] if arguments and arguments[0] in ("why", "show", "diff", "fix") else "report").validate(
            report
        )
        assert report.get("exitCode", int("--diff" in arguments and bool(report.get("patch")))) == result.code
        return report

    def trace(self, target, *arguments, top=None, **assertion):
        """The one result of one assertion."""
        self.contract(assertion, **(top or {}))
        (trace,) = self.json(*arguments, "--target", target)["traces"]
        return trace

    def status(self, target, *arguments, top=None, **assertion):
        return self.trace(target, *arguments, top=top, **assertion)["status"]

    def findings(self, *arguments, code=None):
        return [finding for finding in self.json(*arguments)["findings"] if code in (None, finding["code"])]

    def warnings(self, *arguments):
        return [(f["code"], f["path"]) for f in self.findings(*arguments) if f["severity"] == "warning"]
