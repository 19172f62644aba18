import json
import os
import subprocess
import sys

import pytest

from ctxtest.agents import AGENTS
from ctxtest.files.store import DiskStore, Entry
from tests.conftest import CHECKOUT
from tests.support.hard_inputs import HARD_INPUTS, build
from tests.support.workspace import skill, validator

HANG_SECONDS = 120  # Only to end a hang. `make bench` measures how long these take.


COSTLY = (
    "missing imports",
    "failing assertions",
    "fifo as .gitignore",
    "nested config",
    "nested folders",
    "nested frontmatter",
    "nested markdown",
    "unclosed",
)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * name.startswith(COSTLY)) for name in HARD_INPUTS]
)
def test_a_hard_input_hides_nothing_else(workspace, name):
    build(workspace, name)
    options = ["--format", "json", "--output", "../report.json", *(f"--target={agent}" for agent in AGENTS)]
    command = [sys.executable, "-m", "tests.support.capped", str(workspace.repo.parent), *options]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, timeout=HANG_SECONDS)
    assert (done.returncode, done.stderr) == (1, "")
    assert len(done.stdout.splitlines()) < 800

    report = json.loads((workspace.repo / "../report.json").read_text())
    validator("report").validate(report)
    assert {trace["status"] for trace in report["traces"] if trace["assertionId"] == "plain"} == {"PASS"}
    assert ("broken-import", "other/CLAUDE.md") in [
        (finding["code"], finding["path"]) for finding in report["findings"]
    ]


def deny(workspace, *routes):
    """Tests may run as root, whom no permission stops."""
    denied = tuple(os.path.normpath(f"/case/repo/{route}") for route in routes)

    class Denying(DiskStore):
        def entry(self, path):
            return Entry.DENIED if path.startswith(tuple(f"{each}/" for each in denied)) else super().entry(path)

        def read(self, path, limit):
            return self.check(path) or super().read(path, limit)

        def listing(self, folder):
            return self.check(folder) or super().listing(folder)

        def check(self, path):
            if path in denied:
                raise PermissionError(13, "Permission denied")

    workspace.host = workspace.host._replace(disk=Denying(str(workspace.base)))


@pytest.mark.parametrize(
    ("target", "route"),
    [
        *(
            ("codex", route)
            for route in ("AGENTS.md", ".agents/skills", ".agents/skills/s/SKILL.md", "../home/.codex/config.toml")
        ),
        *(
            ("claude", route)
            for route in ("CLAUDE.md", "a.md", ".claude/rules", ".claude/settings.json", ".claude", "sub")
        ),
    ],
)
def test_what_cannot_be_read_is_a_finding_and_no_guard_passes(workspace, target, route):
    files = {
        "AGENTS.md": "A.",
        "CLAUDE.md": "@a.md @AGENTS.md",
        "a.md": "A.",
        ".claude/rules/r.md": "R.",
        "sub/CLAUDE.md": "S.",
    }
    files |= {".claude/settings.json": "{}", ".agents/skills/s/SKILL.md": skill("s"), "../home/.codex/config.toml": ""}
    deny(workspace.write(files), route)
    assert workspace.status(target, expect="unavailable", contains="A secret.") == "UNKNOWN"
    assert any(code.startswith("unreadable-") for code, _ in workspace.warnings("--target", target))


def test_a_fifo_as_a_contract_is_an_error(workspace):
    os.mkfifo(workspace.repo / ".context-tests.yml")
    result = workspace.run()
    assert result.code == 2
    assert "not a regular file" in result.stderr
