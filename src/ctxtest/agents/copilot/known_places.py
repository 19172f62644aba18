"""The keys and subfolders of Copilot CLI that are modelled, or that send nothing."""

from ctxtest.agents.copilot.settings import load_settings, locate
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.known_places import KnownConfig, KnownFolder, KnownPlaces
from ctxtest.files import paths
from ctxtest.graph import Graph

_KEYS = """
    $schema disabledSkills disabled_skills skillDirectories skill_directories ignoredSkillsLocations
    trustedFolders trusted_folders enabledPlugins extraKnownMarketplaces installedPlugins installed_plugins
    hooks mcpServers disabledMcpServers permissions allowedUrls allowed_urls deniedUrls denied_urls model theme banner
    statusLine companyAnnouncements *oggedInUser* *logged_in_user* copilotTokens copilot_tokens firstLaunchAt
"""
_CONFIG_NAMES = ("settings.json", "settings.local.json", "config.json")
_SUBFOLDERS = """
    skills agents instructions hooks installed-plugins plugin-data mcp-oauth-config
    session-state history-session-state command-history-state logs ide pkg cache *-cache
"""


def known_places(launch: Launch, graph: Graph) -> KnownPlaces:
    """Return the settings that apply, the user's folder and `.github/copilot`. The rest of `.github` is GitHub's."""
    project = launch.project
    user = locate(project, launch.cwd).user
    files = [path for path in (*graph.configs, f"{user}/config.json") if paths.name_of(path) in _CONFIG_NAMES]
    configs = [KnownConfig(path, _KEYS) for path in files if load_settings(project, path).values]
    return KnownPlaces(configs, [KnownFolder(path, _SUBFOLDERS) for path in (".github/copilot", ".copilot", user)])
