"""Plugins, MCP servers and URLs: they can add context that no static tool sees. Nothing is ever fetched."""

from collections.abc import Iterator

from ctxtest.agents.opencode.config import Config
from ctxtest.agents.opencode.config_file import Values, is_url
from ctxtest.agents.opencode.places import Folder
from ctxtest.agents.opencode.walk import walk
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.graph import Graph, Place, Runtime

PROGRAM_FOLDERS = ("plugin", "plugins", "tool", "tools")


@cached
def runtimes(project: Project, config: Config, folders: tuple[Folder, ...]) -> Graph:
    programs = (
        Runtime(f"{kind.removesuffix('s')} {paths.name_of(path)}", Place(path))
        for root, kind in ((f"{folder.path}/{kind}", kind) for folder in folders for kind in PROGRAM_FOLDERS)
        for path in walk(project, root, hidden=True).files
        if paths.parent(path) == root and path.endswith((".js", ".ts"))
    )
    return Graph(runtimes=(*_configured(config), *programs))


def mcp_servers(mcp: Values) -> dict[str, Values]:
    """They may also stand under `servers`."""
    nested = mcp.get("servers")
    if isinstance(nested, dict) and not any(isinstance(nested.get(key), str | bool) for key in ("type", "enabled")):
        mcp = nested | {name: server for name, server in mcp.items() if name != "servers"}
    return {name: server for name, server in mcp.items() if isinstance(server, dict)}


def _configured(config: Config) -> Iterator[Runtime]:
    # A URL may hold a token, so it is not shown.
    for layer, entries in config.each("instructions"):
        if any(map(is_url, entries)):
            yield Runtime("instructions from a URL", layer.place("instructions"))
    if (urls := config.last("skills", "urls")) and urls[1]:
        yield Runtime("skills from a URL", urls[0].place("skills", "urls"))
    yield from (Runtime("plugins", layer.place("plugin")) for layer, plugins in config.each("plugin") if plugins)
    servers = {name: (layer, server) for layer, mcp in config.each("mcp") for name, server in mcp_servers(mcp).items()}
    for name, (layer, server) in servers.items():
        if server.get("enabled", not server.get("disabled")):
            yield Runtime(f"MCP server {name}", layer.place("mcp", name))
