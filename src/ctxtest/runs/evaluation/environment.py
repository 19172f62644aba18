"""The variables of the programs that a run starts."""

import os
from collections.abc import Mapping

_LAST_PLACES = ("PWD", "OLDPWD", "INIT_CWD", "_")
_GIT_KEPT = ("GIT_SSH", "GIT_SSL_", "GIT_ASKPASS", "GIT_PROXY_", "GIT_TERMINAL_PROMPT", "GIT_EXEC_PATH")
_GIT_CONFIG_KEPT = ("GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM")


def neutral(inherited: Mapping[str, str], directory: str) -> dict[str, str]:
    """Without what says where the project is. In a Git hook, GIT_DIR would send the agent's commits there."""
    places = _project_folders(directory)
    return {
        name: value
        for name, value in inherited.items()
        if name not in _LAST_PLACES
        and (not name.startswith("GIT_") or name.startswith(_GIT_KEPT) or name in _GIT_CONFIG_KEPT)
        and (name in ("HOME", "USERPROFILE") or not os.path.isabs(value) or os.path.realpath(value) not in places)
    }


def _project_folders(directory: str) -> set[str]:
    """The start folder, and those above it as far as the Git root."""
    folders = {folder := os.path.realpath(directory)}
    while not os.path.lexists(os.path.join(folder, ".git")) and folder != os.path.dirname(folder):
        folders.add(folder := os.path.dirname(folder))
    return folders
