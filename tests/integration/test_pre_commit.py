import json
import os
import subprocess
import sys

import pytest

from tests.support.docs import code_block
from tests.support.workspace import GIT_IDENTITY


@pytest.mark.slow
@pytest.mark.parametrize("installs", [False, True])
def test_the_hook_guards_real_commits(workspace, published, shell_env, installs):
    config = code_block("README.md", "hooks:").replace("URL_OF_THIS_REPOSITORY", str(published))
    config = config.replace("COMMIT", workspace.git("rev-parse", "HEAD", folder=published))
    if not installs:
        config = config.replace("{id: context-test}", "{id: context-test, language: system}")
    workspace.write({"AGENTS.md": "Be kind.", "other.txt": "1", ".pre-commit-config.yaml": config})
    workspace.contract({"expect": "available", "contains": "Be kind."}).commit()
    subprocess.run(["pre-commit", "install"], cwd=workspace.repo, env=shell_env, check=True)

    def commits(*arguments, folder="."):
        command = ["git", *GIT_IDENTITY, "commit", "-m", "Change", *arguments]
        done = subprocess.run(command, cwd=workspace.repo / folder, env=shell_env, capture_output=True, text=True)
        assert ("Passed" if done.returncode == 0 else "FAIL a0") in done.stderr, done.stderr
        return done.returncode == 0

    # `git commit FILE` has an index of its own, without the CLAUDE.md that is staged.
    workspace.write({"CLAUDE.md": "Hides AGENTS.md."}).track().write({"other.txt": "2"})
    assert commits("other.txt")
    assert not commits()
    workspace.git("rm", "-qf", "CLAUDE.md")

    (workspace.repo / "AGENTS.md").unlink()
    assert not commits("-a")

    workspace.git("worktree", "add", "-q", "../linked")
    workspace.write({"../linked/other.txt": "3", "../linked/CLAUDE.md": "Untracked."})
    assert commits("-a", folder="../linked")
    workspace.git("mv", "AGENTS.md", "NOTES.md", folder="../linked")
    assert not commits(folder="../linked")


@pytest.mark.slow
def test_the_fixing_hook_stops_a_commit_to_show_its_new_links(workspace, tmp_path, published, shell_env):
    # The hook's real command line, on the test's own machine, since fix would otherwise read this one's /etc.
    launcher = tmp_path / "bin/context-test"
    launcher.parent.mkdir()
    launcher.write_text(
        f"#!{sys.executable}\n"
        "import os, sys\n"
        "from ctxtest.cli import run\n"
        "from ctxtest.files.machine import Machine\n"
        "from ctxtest.files.store import DiskStore\n"
        "from ctxtest.host import Host\n"
        f"host = Host(Machine(home='/case/home', env=dict(os.environ)), DiskStore({str(tmp_path)!r}), '/case/repo')\n"
        "sys.exit(run(sys.argv[1:], host))\n"
    )
    launcher.chmod(0o755)
    env = shell_env | {"PATH": f"{launcher.parent}{os.pathsep}{shell_env['PATH']}"}
    hooks = [{"id": "context-test-fix", "language": "system"}]
    repo = {"repo": str(published), "rev": workspace.git("rev-parse", "HEAD", folder=published), "hooks": hooks}
    workspace.contract({"expect": "available", "contains": "Be kind."}, targets=["codex", "claude"])
    workspace.write({"CLAUDE.md": "Be kind.", ".pre-commit-config.yaml": json.dumps({"repos": [repo]})}).track()
    subprocess.run(["pre-commit", "install"], cwd=workspace.repo, env=env, check=True)

    def commit():
        command = ["git", *GIT_IDENTITY, "commit", "-m", "Change"]
        return subprocess.run(command, cwd=workspace.repo, env=env, capture_output=True, text=True)

    stopped = commit()
    assert stopped.returncode == 1
    assert "Run git add for AGENTS.md." in stopped.stderr
    workspace.track()
    assert commit().returncode == 0
    assert workspace.git("ls-tree", "HEAD", "AGENTS.md").startswith("120000")
