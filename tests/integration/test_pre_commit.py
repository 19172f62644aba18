import subprocess

import pytest

from tests.support.docs import code_block
from tests.support.workspace import GIT_IDENTITY


@pytest.mark.parametrize("installs", [False, pytest.param(True, marks=pytest.mark.slow)])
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
