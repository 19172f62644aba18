"""Hooks and MCP servers: they can add context that no static tool sees."""

from ctxtest.agents.codex.config import Config
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Graph, Place, Runtime


@cached
def runtimes(project: Project, config: Config) -> Graph:
    found = [
        Runtime(f"MCP server {name}", place)
        for name in config.get("mcp_servers", default=dict[str, object]())
        if config.get("mcp_servers", name, "enabled", default=True) and (place := config.place("mcp_servers", name))
    ]
    if config.feature("hooks", default=True):
        for file in (*(layer.file for layer in config.layers), config.requirements):
            found += (Runtime(f"{event} hook", file.place("hooks", event)) for event in _events(file.values))
        for path in (paths.join(layer.folder, "hooks.json") for layer in config.folder_layers):
            found += (Runtime(label, Place(path)) for label in _hook_labels(project, path))
    return Graph(runtimes=tuple(found))


def _hook_labels(project: Project, path: str) -> list[str]:
    if not project.tree.exists(path):
        return []
    import json

    try:
        return [f"{event} hook" for event in _events(json.loads(project.tree.read(path)))]
    except (Unreadable, ValueError, RecursionError):
        return ["hooks"]


def _events(document: object) -> list[str]:
    hooks = document.get("hooks") if isinstance(document, dict) else None
    if not isinstance(hooks, dict):
        return []
    return [event for event, groups in hooks.items() if groups and isinstance(groups, list)]
