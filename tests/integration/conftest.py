import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import CHECKOUT
from tests.support.workspace import GIT_IDENTITY


@pytest.fixture
def shell_env(tmp_path):
    """For real programs: this environment's commands, a home of their own, and pip with no index."""
    return {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "HOME": str(tmp_path / "case/home"),
        "GIT_CONFIG_NOSYSTEM": "1",
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(CHECKOUT / ".venv/wheels"),
        "PYTHONUTF8": "1",
    }


@pytest.fixture
def published(tmp_path, shell_env):
    """This project as a repository with one commit, as pre-commit and the runner would fetch it."""
    folder = tmp_path / "published"
    for name in ("src", "schema", "docs"):
        shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", "action.yml", ".pre-commit-hooks.yaml"):
        shutil.copy(CHECKOUT / name, folder)
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Release"]):
        subprocess.run(["git", *GIT_IDENTITY, *arguments], cwd=folder, env=shell_env, check=True)
    return folder
