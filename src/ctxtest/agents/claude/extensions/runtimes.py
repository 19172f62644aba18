"""Hooks and MCP servers, which may add context that no static tool sees."""

from collections.abc import Iterator, Sequence

from ctxtest.agents.claude.extensions.plugin import Plugin
from ctxtest.agents.claude.extensions.skill_folder import MANIFEST
from ctxtest.agents.claude.settings import Settings, read_config
from ctxtest.agents.kit.adapter import Launch
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.formats.json_file import JsonFile
from ctxtest.graph import Graph, Runtime, Scope


def find_runtimes(launch: Launch, settings: Settings, plugins: Sequence[Plugin]) -> Graph:
    if settings.bare_mode:
        return Graph()
    roots = [plugin.root for plugin in plugins if not plugin.off]
    manifests = [paths.join(root, MANIFEST) for root in roots]
    mcp_paths = [paths.join(folder, ".mcp.json") for folder in (*launch.machine.upwards(launch.cwd), *roots)]
    mcp_files = _files(launch.project, [*mcp_paths, paths.join(settings.managed_dir, "managed-mcp.json"), *manifests])
    scopes = _hook_scopes(settings)
    hook_files = [layer.file for layer in settings.layers if layer.scope in scopes]
    if Scope.USER in scopes:
        hook_files += _files(launch.project, [*(paths.join(root, "hooks/hooks.json") for root in roots), *manifests])
    runtimes = [runtime for file in hook_files for runtime in _named(file, "{} hook", "hooks")]
    runtimes += [runtime for file in mcp_files for runtime in _servers(launch.project, file.path)]
    runtimes += _servers(launch.project, settings.state.path)
    runtimes += _named(settings.state, "MCP server {}", "projects", settings.checkout.project_root, "mcpServers")
    return Graph(runtimes=tuple(runtimes), configs=tuple(file.path for file in mcp_files))


def _hook_scopes(settings: Settings) -> Sequence[Scope]:
    """`disableAllHooks` outside managed settings spares the managed hooks."""
    disabled = settings.value("disableAllHooks")
    managed_only = settings.value("allowManagedHooksOnly", scopes=[Scope.MANAGED])
    if disabled and disabled.value:
        return [] if disabled.layer.scope is Scope.MANAGED else [Scope.MANAGED]
    return [Scope.MANAGED] if managed_only and managed_only.value else list(Scope)


def _files(project: Project, candidates: Sequence[str]) -> list[JsonFile]:
    return [file for path in dict.fromkeys(candidates) if (file := read_config(project, path))]


@cached
def _servers(project: Project, path: str) -> list[Runtime]:
    file = read_config(project, path)
    return list(_named(file, "MCP server {}", "mcpServers")) if file else []


def _named(file: JsonFile, label: str, *keys: str) -> Iterator[Runtime]:
    entries: object = file.values
    for key in keys:
        entries = entries.get(key) if isinstance(entries, dict) else None
    if isinstance(entries, dict):
        # Finding a name's line searches the file, so a huge map gets the line of its own key.
        place = None if len(entries) < 200 else file.place(*keys)
        yield from (Runtime(label.format(name), place or file.place(*keys, name)) for name in entries if entries[name])
