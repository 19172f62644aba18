"""Where each agent saves the sessions of a project."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from glob import escape, glob
from hashlib import sha256

from ctxtest.files import paths
from ctxtest.files.machine import Machine
from ctxtest.host import Host
from ctxtest.runs.agents.gemini.session import project_of
from ctxtest.runs.agents.transcript_formats import reader_for

_MAX_CLAUDE_FOLDER_NAME = 200


def saved_sessions(host: Host, root: str, agents: Collection[str]) -> list[str]:
    """Return the files in which these agents have saved sessions that began in or below `root`."""
    return [path for agent in agents if agent in FINDERS for path in sorted(FINDERS[agent](host, root))]


def _claude(host: Host, root: str) -> Iterator[str]:
    # A folder is named for where its sessions began, so those of `app-old` and of `app/old` share one.
    name = re.sub(r"[^a-zA-Z0-9]", "-", root)[:_MAX_CLAUDE_FOLDER_NAME]
    files = _files(host, _config_folder(host.machine, "CLAUDE_CONFIG_DIR", ".claude"), f"projects/{name}*/*.jsonl")
    return (path for path in files if not os.path.basename(path).startswith("agent-") and _began_in(path, root))


def _codex(host: Host, root: str) -> Iterator[str]:
    files = _files(host, _config_folder(host.machine, "CODEX_HOME", ".codex"), "*sessions/**/rollout-*.jsonl")
    return (path for path in files if _began_in(path, root))


def _copilot(host: Host, root: str) -> Iterator[str]:
    folder = _config_folder(host.machine, "COPILOT_HOME", ".copilot")
    files = _files(host, folder, "session-state/*/events.jsonl") + _files(host, folder, "session-state/*.jsonl")
    return (path for path in files if _began_in(path, root))


def _gemini(host: Host, root: str) -> Iterator[str]:
    home = _config_folder(host.machine, "GEMINI_CLI_HOME", ".")
    # Older releases name a project's folder by the hash of its path. Newer ones write the path into it.
    root_hash = sha256(host.machine.native(root).encode(errors="replace")).hexdigest()
    for folder in _files(host, home, ".gemini/tmp/*"):
        if os.path.basename(folder) == root_hash or paths.is_inside(project_of(folder), root):
            files = glob(os.path.join(escape(folder), "chats", "*.json*"))
            yield from (path for path in files if os.path.isfile(path) and reader_for(path))


FINDERS: dict[str, Callable[[Host, str], Iterator[str]]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "copilot": _copilot,
}
"""OpenCode keeps its sessions in a database, from which they must be exported."""


def _config_folder(machine: Machine, variable: str, default: str) -> str:
    return machine.path_from(machine.env.get(variable) or default, machine.home)


def _files(host: Host, folder: str, pattern: str) -> list[str]:
    return glob(os.path.join(escape(host.disk.native(folder)), pattern), recursive=True)


def _began_in(path: str, root: str) -> bool:
    """Return whether a file is a transcript whose first working folder is in or below `root`."""
    reader = reader_for(path) if os.path.isfile(path) else None
    if reader is None:
        return False
    transcript = reader(path)
    next(transcript.events(), None)
    return transcript.cwd is not None and paths.is_inside(transcript.cwd, root)
