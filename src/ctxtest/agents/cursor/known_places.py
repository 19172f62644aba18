"""The keys and subfolders of Cursor that are modelled, or that send nothing. Commands and plugins are neither."""

from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.known_places import KnownConfig, KnownFolder, KnownPlaces
from ctxtest.graph import Graph

_KEYS = "$schema version hooks mcpServers"
_SUBFOLDERS = "rules skills agents hooks"
_USER_SUBFOLDERS = f"{_SUBFOLDERS} extensions projects chats worktrees"


def known_places(launch: Launch, graph: Graph) -> KnownPlaces:
    """Return the configs of hooks and MCP servers, and `.cursor` in the project and at home."""
    user = KnownFolder(f"{launch.machine.home}/.cursor", _USER_SUBFOLDERS)
    return KnownPlaces(
        [KnownConfig(path, _KEYS) for path in graph.configs], [KnownFolder(".cursor", _SUBFOLDERS), user]
    )
