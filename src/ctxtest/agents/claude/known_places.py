"""The keys and subfolders of Claude Code that are modelled, or that send nothing."""

from ctxtest.agents.claude.settings import load_settings
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.known_places import KnownConfig, KnownFolder, KnownPlaces
from ctxtest.graph import Graph

# Having a type in `setting_types` is not enough: `language` and `autoMode` have one, and reach a model.
_SETTINGS = """
    $schema agent claudeMd claudeMdExcludes autoMemoryDirectory outputStyle skillOverrides hooks env
    enabledPlugins extraKnownMarketplaces strictKnownMarketplaces blockedMarketplaces pluginConfigs
    permissions.allow permissions.ask permissions.deny permissions.defaultMode permissions.additionalDirectories
    permissions.disableBypassPermissionsMode ignorePatterns sandbox mcpServers *McpjsonServers *McpServers
    model advisorModel availableModels modelOverrides effortLevel apiKeyHelper awsAuthRefresh awsCredentialExport
    gcpAuthRefresh otelHeadersHelper proxyAuthHelper forceLogin* allowedHttpHookUrls httpHookAllowedEnvVars
    statusLine fileSuggestion spinner* companyAnnouncements theme autoUpdatesChannel minimumVersion worktree
"""
_STATE = """
    projects mcpServers skillUsage toolUsage githubRepoPaths customApiKeyResponses userID theme installMethod
    cached* *Cache *History last* first*
"""
_SUBFOLDERS = """
    rules skills commands agents output-styles plugins agent-memory agent-memory-local hooks worktrees .claude CLAUDE.md
    projects sessions session-env shell-snapshots file-history todos tasks plans backups debug logs ide local
    downloads statsig telemetry usage-data chrome cache *-cache
"""


def known_places(launch: Launch, graph: Graph) -> KnownPlaces:
    """Return the settings files that apply, `.claude.json`, and each `.claude` folder."""
    settings = load_settings(launch)
    configs = [KnownConfig(layer.path, _SETTINGS) for layer in settings.layers]
    folders = [
        KnownFolder(".claude", _SUBFOLDERS, is_read_anywhere=True),
        KnownFolder(settings.config_dir, _SUBFOLDERS),
        KnownFolder(settings.managed_dir, ".claude managed-settings.d rules skills"),
        KnownFolder(f"{settings.managed_dir}/.claude", _SUBFOLDERS),
    ]
    return KnownPlaces([*configs, KnownConfig(settings.state.path, _STATE)], folders)
