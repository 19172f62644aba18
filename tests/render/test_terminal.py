import os
import subprocess
import sys

import pytest

from tests.support.workspace import skill

pty = pytest.importorskip("pty", reason="Windows has no pseudo-terminals")


def on_terminal(workspace, *arguments, **env):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "ctxtest", "--isolated", *arguments]
    env = os.environ | {"COLUMNS": "80", "TERM": "xterm", "NO_COLOR": "", "PYTHONUTF8": "1"} | env
    with subprocess.Popen(command, cwd=workspace.repo, stdout=theirs, env=env):
        os.close(theirs)
        output = b""
        try:
            while chunk := os.read(ours, 65536):
                output += chunk
        except OSError:  # How Linux says that the other end is closed.
            pass
    os.close(ours)
    return output.decode().replace("\r\n", "\n").replace(str(workspace.repo), "/case/repo")


def test_a_terminal_gets_colour(workspace):
    assert "\x1b[1;31mFAIL" in on_terminal(workspace.copy_demo())


@pytest.mark.parametrize(("arguments", "env"), [(["--no-color"], {}), ([], {"NO_COLOR": "1"})])
def test_without_colour_lines_wrap_at_80_columns(workspace, snapshot, arguments, env):
    output = on_terminal(workspace.copy_demo(), *arguments, **env)
    assert max(map(len, output.splitlines())) <= 80
    snapshot("demo-80-columns.txt", output)


def test_a_healthy_repository_fits_on_one_screen(workspace):
    workspace.write({"AGENTS.md": "Be kind."}, {"CLAUDE.md": "AGENTS.md", ".claude/skills": "../.agents/skills"})
    workspace.write({f".agents/skills/skill-{n}/SKILL.md": skill(f"skill-{n}") for n in range(30)})
    workspace.write(
        {f"part{n}/AGENTS.md": f"Part {n}." for n in range(30)}, {f"part{n}/CLAUDE.md": "AGENTS.md" for n in range(30)}
    )
    workspace.contract(*({"expect": "skill", "name": f"skill-{n}"} for n in range(30)))
    lines = on_terminal(workspace.track(), "--no-color").splitlines()
    assert lines[-1].startswith("60 passed, 0 failed, 0 unknown · 0 warnings")
    assert len(lines) <= 24
