"""What no switch stops: OpenCode loads a project's plugins and tools, and writes beside its config."""

import glob
import json
import shutil

from ctxtest.agents.opencode.config_file import Layer
from ctxtest.agents.opencode.runtimes import PROGRAM_FOLDERS
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Place, Scope, State
from ctxtest.runs.agents.recipe import Refused, Stage

CONTEXT_KEYS = ("instructions", "skills", "permission", "tools", "agent", "mode", "default_agent")
_OVERRIDDEN_KEYS = (
    *("mcp", "provider", "model", "small_model", "enabled_providers", "disabled_providers"),
    *("lsp", "formatter", "snapshot", "share", "autoshare", "autoupdate"),
)
_INERT_KEYS = ("$schema", "agents", "command", "compaction", "keybinds", "theme", "tui", "username", "watcher")


def check_machine(stage: Stage) -> None:
    if not shutil.which("git", path=stage.env["PATH"]):
        raise Refused("There is no git on PATH, and without it OpenCode may take config from above the root.")
    for profile in glob.glob("/Library/Managed Preferences/**/*opencode*", recursive=True):
        raise stage.refusal(Place(profile), "managed settings win over those that keep OpenCode safe")
    unread = (node.reason for node in stage.graph.nodes if node.state is State.UNREADABLE)
    for reason in (*(gap.reason for gap in stage.graph.gaps), *unread):
        raise Refused(reason.why)


def check_file(stage: Stage, layer: Layer) -> None:
    """A config file that OpenCode reads where it is."""
    if layer.scope is Scope.MANAGED:
        raise stage.refusal(Place(layer.path), "managed settings win over those that keep OpenCode safe")
    for key, value in layer.values.items():
        if key == "plugin" and value:
            raise stage.refusal(layer.place(key), "OpenCode would run what plugin names")
        if key not in (*CONTEXT_KEYS, *_OVERRIDDEN_KEYS, *_INERT_KEYS, "plugin"):
            raise stage.refusal(layer.place(key), f"{key} is not known to be safe")
    if not layer.values.get("$schema"):
        because = 'OpenCode would add $schema to this file. Add "$schema": "https://opencode.ai/config.json" first'
        raise stage.refusal(Place(layer.path), because)


def check_folder(stage: Stage, folder: str) -> None:
    """A config folder that OpenCode reads where it is."""
    tree = stage.project.tree
    for path in (f"{folder}/{name}" for name in PROGRAM_FOLDERS):
        if tree.exists(path):
            raise stage.refusal(Place(path), "OpenCode would run the programs in this folder")
    if tree.exists(manifest := f"{folder}/package.json") and not _needs_only_opencode(stage, manifest):
        raise stage.refusal(Place(manifest), "OpenCode would install its dependencies")
    if not tree.exists(f"{folder}/.gitignore"):
        raise stage.refusal(Place(folder), "OpenCode would add a .gitignore to this folder. Create one first")


def _needs_only_opencode(stage: Stage, manifest: str) -> bool:
    """Such a manifest is what OpenCode writes by itself."""
    try:
        values = json.loads(stage.project.tree.read(manifest))
        ((name, version),) = values["dependencies"].items()
        return len(values) == 1 and name == "@opencode-ai/plugin" and bool(version.lstrip("^~")[:1].isdigit())
    except (Unreadable, ValueError, RecursionError, LookupError, TypeError, AttributeError):
        return False
