"""Recorded cases: loading them, and rebuilding their trees at the paths where they were recorded."""

import base64
import functools
import os
import re
from pathlib import Path

from ruamel.yaml import YAML

from ctxtest.files.machine import Machine
from ctxtest.files.project import open_project
from ctxtest.files.store import DiskStore
from ctxtest.files.tree import Tree

FIXTURES = Path(__file__).parents[2] / "fixtures"
ROOT = "/case"
MARKER = re.compile(r"ZZ_[A-Z0-9_]+")
READ_MARKER = "ZZ_READ"
"""The text of a touched file itself. It shows that the read happened, and is no context."""


@functools.cache
def load_cases(pattern="*.yml"):
    files = sorted((FIXTURES / "conformance").glob(pattern))
    return [case for file in files for case in YAML(typ="safe", pure=True).load(file)]


@functools.cache
def load_moment_cases():
    """Return the cases that follow a conversation beyond its first reads."""
    files = sorted(FIXTURES.glob("moments*.yml"))
    return [case for file in files for case in YAML(typ="safe", pure=True).load(file)]


def expand(text):
    return text.replace("{root}", ROOT).replace("{key}", re.sub(r"[^A-Za-z0-9]", "-", ROOT))


def content(value):
    if isinstance(value, bytes):
        return value
    if isinstance(value, list):
        return b"".join(map(content, value))
    if isinstance(value, dict):
        return base64.b64decode(value["base64"]) if "base64" in value else content(value["repeat"]) * value["times"]
    return expand(value).encode()


def markers_in(case):
    texts = (content(value).decode("latin-1") for value in case.get("files", {}).values())
    return sorted({marker for text in texts for marker in MARKER.findall(text)})


def git_init(folder):
    """What `git init --template=` leaves, without the cost of a process."""
    for name in ("objects", "refs/heads"):
        (folder / ".git" / name).mkdir(parents=True, exist_ok=True)
    (folder / ".git/HEAD").write_text("ref: refs/heads/main\n")


def lay_out(case, base):
    """Builds a case so that `base` stands for `/`, and returns its machine and its disk."""
    root = base / ROOT[1:]
    for folder in ["home", "etc", case.get("cwd", "repo"), *case.get("dirs", [])]:
        (root / folder).mkdir(parents=True, exist_ok=True)
    (base / "etc").symlink_to(f"{ROOT[1:]}/etc")
    for folder in case.get("git", ["repo"]):
        git_init(root / folder)
    for name, value in case.get("files", {}).items():
        path = root / expand(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content(value))
    for name, target in case.get("symlinks", {}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).symlink_to(expand(target))
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
    env |= {name: expand(value) for name, value in case.get("env", {}).items()}
    return Machine(home=f"{ROOT}/home", env=env), DiskStore(str(base))


def open_case(case, base):
    """The project of a case, and its start folder."""
    machine, disk = lay_out(case, base)
    cwd = Tree(disk).resolve(f"{ROOT}/{case.get('cwd', 'repo')}")
    return open_project(cwd, machine, disk), cwd


def touched(case):
    return [f"{ROOT}/{name}" for name in case.get("touch", [])]
