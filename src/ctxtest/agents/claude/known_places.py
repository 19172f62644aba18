"""The keys and subfolders of Claude Code that are modelled, or that send nothing."""

from ctxtest.agents.claude.frontmatter import parse_fields, split_frontmatter
from ctxtest.agents.claude.settings import JSON, load_settings
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.known_places import HookText, KnownConfig, KnownFolder, KnownPlaces
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.formats.json_file import read_json
from ctxtest.formats.text import UTF8_DROPPING_BOM, read_text
from ctxtest.graph import Graph, Kind, Place, State

# Having a type in `setting_types` is not enough: `autoMode` has one, and reaches a model.
_SETTINGS = """
    $schema agent claudeMd claudeMdExcludes autoMemoryDirectory outputStyle skillOverrides hooks env
    attribution.commit attribution.pr language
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
    rules skills commands agents output-styles workflows plugins agent-memory agent-memory-local hooks worktrees
    .claude CLAUDE.md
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
    configs.append(KnownConfig(settings.state.path, _STATE))
    manifests = [path for path in graph.configs if path.endswith("/.claude-plugin/plugin.json")]
    hook_files = [path for manifest in manifests for path in _hook_files(launch.project, manifest)]
    hook_texts = []
    for node in graph.nodes:
        if node.kind in (Kind.SKILL, Kind.SUBAGENT) and node.state in (State.SENT, State.CONDITIONAL):
            hook_texts += _frontmatter_hooks(launch.project, node.path)
    return KnownPlaces(configs, folders, hook_files, hook_texts)


def _hook_files(project: Project, manifest: str) -> list[str]:
    """Return the files that a plugin's manifest names under `hooks`."""
    file = read_json(project, manifest, JSON)
    written = file.get("hooks")
    plugin_root = paths.parent(paths.parent(manifest))
    names = [written] if isinstance(written, str) else file.strings("hooks")
    return [project.machine.path_from(name, plugin_root) for name in names if "\0" not in name]


@cached
def _frontmatter_hooks(project: Project, path: str) -> list[HookText]:
    """Return the `hooks` of a skill or a subagent, which run once it is invoked."""
    try:
        text = read_text(project, path, UTF8_DROPPING_BOM)
        header = split_frontmatter(text).header or ""
        lines = parse_fields(header).lines if "hooks" in header else {}
    except Unreadable:  # Its node would be UNREADABLE.
        return []
    if "hooks" not in lines:
        return []
    first, last = lines["hooks"]
    return [HookText(Place(path, first), "\n".join(text.split("\n")[first - 1 : last]))]
