"""The keys and subfolders of Cline that are modelled, or that send nothing."""

from ctxtest.agents.cline import places
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.known_places import KnownConfig, KnownFolder, KnownPlaces
from ctxtest.graph import Graph

_KEYS = """
    autoUpdateEnabled telemetryOptOut compaction* planActMode toolAutoApprove tuiTheme cloudModelId
    disabledTools tools disabledPlugins disabledAgentPlugins mcpServers
"""
# `hooks` and `plugins` are left out: they are programs, which can send any text that they hold.
_SUBFOLDERS = "rules skills agents workflows"


def known_places(launch: Launch, graph: Graph) -> KnownPlaces:
    """Return the user's settings, and each folder of Cline's own."""
    project = launch.project
    configs = [KnownConfig(file.path, _KEYS) for file in places.settings_files(project) if not file.fault]
    folders = [
        KnownFolder(".cline", _SUBFOLDERS),
        KnownFolder(".clinerules", "skills workflows"),
        KnownFolder(places.user_folder(project), f"{_SUBFOLDERS} data worktrees"),
        KnownFolder(f"{project.machine.home}/Documents/Cline", "Rules Workflows MCP"),
    ]
    return KnownPlaces(configs, folders)
