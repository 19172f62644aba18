"""Plugin manifests, which prefix the names of skills below them, and the skill folders of installed plugins."""

import re
from typing import NamedTuple

from ctxtest.agents.codex.config import Config
from ctxtest.agents.kit.nodes import cannot_read
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.formats.json_file import JsonDialect, read_json
from ctxtest.formats.rust import trim
from ctxtest.formats.text import STRICT_UTF8
from ctxtest.graph import Cause, Gap, Reason, Scope

MANIFEST_FILES = (".codex-plugin/plugin.json", ".claude-plugin/plugin.json", ".cursor-plugin/plugin.json")
_MIGRATED_COMMANDS = ".codex-plugin/migrated-command-skills"
_PORTABLE_SCHEMAS = "https://agent-plugins.org/schemas/"
_PORTABLE_SCHEMA = f"{_PORTABLE_SCHEMAS}1.0.0/plugin.schema.json"
_MANIFEST_JSON = JsonDialect(decoding=STRICT_UTF8)


class Manifest(NamedTuple):
    """What a plugin.json says. One that we cannot read has no name, and a gap."""

    name: str
    skill_folders: tuple[str, ...] = ()
    gaps: tuple[Gap, ...] = ()
    is_portable: bool = False
    """It follows the Agent Plugins schema, so only the folders directly in `skills` count."""


class Plugin(NamedTuple):
    """A plugin that config names and that is in Codex's cache, or one of the project that counts as installed."""

    manifest: Manifest
    marketplace_folder: str
    disabled: Reason | None
    scope: Scope = Scope.USER


def nearest_manifest(project: Project, real_folder: str) -> Manifest | None:
    """Return the first manifest at or above a folder. The search passes the root, and happens with plugins off too."""
    for folder in project.machine.upwards(real_folder):
        manifest = _manifest_in(project, folder)
        if manifest:
            return manifest
    return None


@cached
def _manifest_in(project: Project, folder: str) -> Manifest | None:
    """Return the manifest of one folder, or None if it has none that Codex accepts."""
    candidates = (paths.join(folder, name) for name in MANIFEST_FILES)
    path = next((path for path in candidates if project.tree.is_file(path)), None)
    if path is None:
        return None
    try:
        file = read_json(project, path, _MANIFEST_JSON)
    except UnicodeDecodeError:
        return None
    if file.unreadable:
        return Manifest("", gaps=(Gap(cannot_read(project, path, file.unreadable), skills=True, removes=True),))
    is_empty_list = "".join(file.text.split()) == "[]"  # serde reads a struct from a list too.
    name = file.values.get("name", "")
    if (file.fault and not is_empty_list) or not isinstance(name, str):
        return None
    if not trim(name):
        name = paths.name_of(folder)
    return Manifest(name, _skill_folders(project, folder, file.get("skills")))


def _skill_folders(project: Project, plugin: str, written: object) -> tuple[str, ...]:
    entries = written if isinstance(written, list) else [written]
    inside = [entry for entry in entries if isinstance(entry, str) and _stays_inside(entry)]
    return tuple(project.machine.path_from(entry, plugin) for entry in inside or ["skills"])


def _stays_inside(relative_path: str) -> bool:
    return relative_path.startswith("./") and relative_path != "./" and ".." not in relative_path.split("/")


def installed_plugins(project: Project, config: Config) -> tuple[list[Plugin], tuple[Gap, ...]]:
    """Return the newest cached version of each configured plugin, and a gap for each that we cannot read."""
    plugins = []
    gaps = []
    for key in sorted(config.table("plugins")):
        if not re.fullmatch(r"[\w-][\w.-]*+@[\w-]++", key, re.ASCII):
            continue
        name, _, marketplace = key.partition("@")
        folder = paths.join(config.home, f"plugins/cache/{marketplace}/{name}")
        try:
            listing = project.tree.listing(folder)
        except Unreadable as error:
            gaps.append(Gap(cannot_read(project, folder, error), skills=True))
            continue
        versions = [version for version in listing if project.tree.is_folder(f"{folder}/{version}")]
        if not versions:
            continue
        manifest = _installed_manifest(project, f"{folder}/{max(versions, key=_version_order)}")
        if manifest:
            gaps += manifest.gaps
            plugins.append(Plugin(manifest, paths.parent(folder), _why_disabled(config, key)))
    return plugins, tuple(gaps)


def _installed_manifest(project: Project, folder: str) -> Manifest | None:
    """Return the manifest of a plugin in the cache. A root plugin.json with the Agent Plugins schema comes first."""
    root_file = read_json(project, paths.join(folder, "plugin.json"), JsonDialect())
    if root_file.unreadable:
        return Manifest("", gaps=(Gap(cannot_read(project, root_file.path, root_file.unreadable), skills=True),))
    schema, name = root_file.get("$schema"), root_file.get("name")
    if schema == _PORTABLE_SCHEMA and isinstance(name, str):
        return Manifest(name, (paths.join(folder, "skills"),), is_portable=True)
    if isinstance(schema, str) and schema.startswith(_PORTABLE_SCHEMAS):
        return None
    manifest = _manifest_in(project, folder)
    if manifest is None:
        return None
    return manifest._replace(skill_folders=(*manifest.skill_folders, paths.join(folder, _MIGRATED_COMMANDS)))


def _version_order(version: str) -> tuple[bool, list[int], bool, str]:
    """Return a sort key in which `local` is highest, and a pre-release is below its release."""
    semantic = re.fullmatch(r"(\d+)\.(\d+)\.(\d+)(-[^+]+)?(\+.+)?", version, re.ASCII)
    if semantic is None:
        return version == "local", [], True, version
    numbers = [int(part) for part in semantic.groups()[:3]]
    is_release = semantic[4] is None
    return False, numbers, is_release, version


def _why_disabled(config: Config, key: str) -> Reason | None:
    if not config.feature("plugins", default=True):
        place = config.place("features", "plugins")
        return Reason(Cause.EXCLUDED, "Codex's plugins are off.", "Set features.plugins = true.", place)
    if not config.get("plugins", key, "enabled", default=True):
        place = config.place("plugins", key, "enabled")
        return Reason(Cause.EXCLUDED, f"The plugin {key} is disabled.", "Set enabled = true for it.", place)
    return None
