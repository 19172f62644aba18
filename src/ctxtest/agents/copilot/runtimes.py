"""Hooks and MCP servers: they can add context that no static tool sees."""

from ctxtest.agents.copilot.settings import PROJECT_SETTINGS, load_settings
from ctxtest.agents.copilot.walk import files_ending
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.graph import Graph, Runtime

_LABELS = {"hooks": "{} hook", "mcpServers": "MCP server {}"}


@cached
def runtimes(project: Project, user: str, root: str) -> Graph:
    files = [
        *(paths.join(user, name) for name in ("settings.json", "mcp-config.json")),
        *files_ending(project, paths.join(user, "hooks"), ".json").files,
        *(paths.join(root, name) for name in (PROJECT_SETTINGS, ".mcp.json", ".github/mcp.json")),
        *files_ending(project, paths.join(root, ".github/hooks"), ".json").files,
    ]
    found: list[Runtime] = []
    for settings in (load_settings(project, path) for path in files):
        for key, label in _LABELS.items():
            if isinstance(table := settings.values.get(key), dict):
                place = settings.place(key)
                found += (Runtime(label.format(name), place) for name, value in table.items() if value)
    return Graph(runtimes=tuple(found))
