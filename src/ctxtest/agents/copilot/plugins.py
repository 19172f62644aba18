"""Plugins that settings enable from a marketplace on the disk. Copilot CLI loads them in place, with no install."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeGuard

from ctxtest.agents.copilot.settings import PROJECT_FILES, Places, load_settings, trusts_the_root
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import cannot_read
from ctxtest.agents.kit.skills import SKILL_FILE
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.formats.json_file import JsonDialect, JsonFile, read_json
from ctxtest.graph import Gap, Graph

_ENABLING_FILES = (".claude/settings.json", ".claude/settings.local.json", *PROJECT_FILES)
"""Weakest first."""
_MARKETPLACES = ("", ".plugin", ".github/plugin", ".claude-plugin")
_MANIFESTS = (".plugin", "", ".github/plugin", ".claude-plugin")
_OPEN_FORMAT = "https://agent-plugins.org/"
"""How the `$schema` of a manifest starts that several agents share. Its parts have fixed places."""


class Plugin(NamedTuple):
    """One enabled plugin, with the folders of its parts. A command or an agent may also be named as a file."""

    name: str
    skills: tuple[str, ...]
    commands: tuple[str, ...]
    agents: tuple[str, ...]


class Plugins(NamedTuple):
    """The enabled plugins, and the files that were read to find them."""

    found: tuple[Plugin, ...]
    graph: Graph


def enabled_plugins(launch: Launch, places: Places) -> Plugins:
    """Return the plugins that the user's settings enable, and those of the project if it is trusted."""
    user_file = (paths.join(places.user, "settings.json"),)
    project_files = tuple(paths.join(places.root, name) for name in _ENABLING_FILES)
    untrusted = _enabled_by(launch.project, user_file, places.root)
    trusted = _enabled_by(launch.project, user_file + project_files, places.root)
    if trusted == untrusted or trusts_the_root(launch, places):
        return trusted
    return untrusted


@cached
def _enabled_by(project: Project, settings_paths: tuple[str, ...], root: str) -> Plugins:
    settings = [load_settings(project, path) for path in settings_paths]
    marketplaces = _merged(settings, "extraKnownMarketplaces")
    plugins = []
    consulted: list[JsonFile] = []
    for key, is_on in _merged(settings, "enabledPlugins").items():
        name, _, marketplace_name = key.rpartition("@")
        top = _local_folder(project, marketplaces.get(marketplace_name), root)
        if is_on is not True or top is None:
            continue
        marketplace = _first_file(project, top, _MARKETPLACES, "marketplace.json")
        consulted.append(marketplace)
        for folder in _sources(project, marketplace, top, name):
            manifest = _first_file(project, folder, _MANIFESTS, "plugin.json")
            consulted.append(manifest)
            plugins.append(_plugin(project, name, folder, manifest))
    unreadable = (cannot_read(project, file.path, file.unreadable) for file in consulted if file.unreadable)
    graph = Graph(
        gaps=tuple(Gap(reason, instructions=True, skills=True) for reason in unreadable),
        configs=tuple(dict.fromkeys(file.path for file in consulted if file.exists)),
    )
    return Plugins(tuple(plugins), graph)


def _merged(settings: Sequence[JsonFile], key: str) -> dict[str, Any]:
    """Return the entries under `key` in all files. A later file's entry replaces an earlier one."""
    merged: dict[str, Any] = {}
    for file in settings:
        if isinstance(file.get(key), dict):
            merged |= file.get(key)
    return merged


def _local_folder(project: Project, marketplace: object, root: str) -> str | None:
    """Return the folder of an entry of `extraKnownMarketplaces`, or None if it is not on the disk."""
    source = marketplace.get("source") if isinstance(marketplace, dict) else None
    if not isinstance(source, dict) or source.get("source") != "directory":
        return None
    written = source.get("path")
    return project.machine.path_from(written, root) if _is_path(written) else None


def _is_path(value: object) -> TypeGuard[str]:
    return isinstance(value, str) and "\0" not in value


def _first_file(project: Project, top: str, folders: tuple[str, ...], name: str) -> JsonFile:
    """Return the first file of this name in `folders`, or a missing one."""
    candidates = [paths.normalize(f"{top}/{folder}/{name}") for folder in folders]
    return read_json(project, next(filter(project.tree.exists, candidates), candidates[0]), JsonDialect())


def _sources(project: Project, marketplace: JsonFile, top: str, name: str) -> Iterator[str]:
    """Yield the folder of the marketplace's entry with this name, if it has a local one."""
    base = marketplace.get("metadata", "pluginRoot")
    if _is_path(base):
        top = project.machine.path_from(base, top, expands_home=False)
    entries = marketplace.get("plugins")
    for entry in entries if isinstance(entries, list) else ():
        if isinstance(entry, dict) and entry.get("name") == name and _is_path(entry.get("source")):
            yield project.machine.path_from(entry["source"], top, expands_home=False)
            return


def _plugin(project: Project, name: str, folder: str, manifest: JsonFile) -> Plugin:
    """Return a plugin with the places of its parts."""
    skills, commands, agents = (_part(project, manifest, folder, key) for key in ("skills", "commands", "agents"))
    if str(manifest.get("$schema")).startswith(_OPEN_FORMAT):
        own = paths.join(folder, "com.github.copilot")
        return Plugin(name, (f"{folder}/skills",), (f"{own}/commands",), (f"{own}/agents",))
    is_one_skill = project.tree.is_file(paths.join(folder, SKILL_FILE)) and not any(map(project.tree.exists, skills))
    return Plugin(name, (folder,) if is_one_skill else skills, commands, agents)


def _part(project: Project, manifest: JsonFile, folder: str, key: str) -> tuple[str, ...]:
    """Return the folders of one kind of part. Those that the manifest names replace the usual one."""
    value = manifest.get(key)
    listed = [value] if isinstance(value, str) else manifest.strings(key)
    written = filter(_is_path, listed or [key])
    return tuple(project.machine.path_from(each, folder, expands_home=False) for each in written)
