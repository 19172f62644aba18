"""The keys and subfolders of OpenCode that are modelled, or that send nothing."""

import json

from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.known_places import KnownConfig, KnownFolder, KnownPlaces
from ctxtest.agents.opencode import places
from ctxtest.agents.opencode.settings import Config, load_config
from ctxtest.files.project import Project, cached
from ctxtest.graph import Graph

_AGENT_KEYS = "prompt system description name mode model variant color permission permissions tools"
_KEYS = """
    $schema instructions skills.paths skills.urls references reference command commands default_agent
    permission permissions tools mcp plugin provider *_providers model small_model formatter lsp watcher server
    share autoupdate theme keybinds tui logLevel
"""
_KEYS += " ".join(f"{table}.*.{key}" for table in ("agent", "agents", "mode") for key in _AGENT_KEYS.split())
# `plugins` and `tools` are left out: they are programs, which can send any text that they hold.
_SUBFOLDERS = "skill skills agent agents mode modes command commands themes plans node_modules bin"


def known_places(launch: Launch, graph: Graph) -> KnownPlaces:
    """Return the JSON configs that apply, and each config folder."""
    project = launch.project
    configs = _configs(project, load_config(project, launch.cwd))
    own = [folder.path for folder in places.config_folders(project, launch.cwd)]
    return KnownPlaces(configs, [KnownFolder(path, _SUBFOLDERS) for path in (*own, places.managed_folder(project))])


@cached
def _configs(project: Project, config: Config) -> list[KnownConfig]:
    """Return each JSON layer as it is written, which names the paths of `{file:...}`, and with their text filled in."""
    layers = [layer for layer in config.layers if layer.text]
    written = [KnownConfig(layer.path, _KEYS, layer.text) for layer in layers]
    return written + [KnownConfig(layer.path, _KEYS, json.dumps(layer.values)) for layer in layers]
