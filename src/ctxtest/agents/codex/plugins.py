"""Plugin manifests, which prefix the names of skills below them, and the skill folders of installed plugins."""

import re
from typing import NamedTuple

from ctxtest.agents.codex.config import Config
from ctxtest.agents.codex.parts import cannot_read
from ctxtest.agents.codex.text import trim
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Gap, Reason

_MANIFESTS = (".codex-plugin/plugin.json", ".claude-plugin/plugin.json", ".cursor-plugin/plugin.json")


class Manifest(NamedTuple):
    name: str
    skill_folders: tuple[str, ...] = ()
    gap: Gap | None = None


class Plugin(NamedTuple):
    manifest: Manifest
    marketplace: str
    disabled: Reason | None


def nearest_manifest(project: Project, real_folder: str) -> Manifest | None:
    """The search goes past the repository's root, and happens even with plugins turned off."""
    return next(filter(None, (_manifest(project, folder) for folder in project.machine.upwards(real_folder))), None)


@cached
def _manifest(project: Project, folder: str) -> Manifest | None:
    path = next(filter(project.tree.is_file, (paths.join(folder, name) for name in _MANIFESTS)), None)
    if path is None:
        return None
    import json

    try:
        document = json.loads(project.tree.read(path).decode())
    except Unreadable as error:
        return Manifest("", gap=Gap(cannot_read(project, path, error), skills=True, removes=True))
    except (ValueError, RecursionError):
        return None
    if document == []:  # serde reads a struct from a list too.
        document = {}
    if not isinstance(document, dict) or not isinstance(name := document.get("name", ""), str):
        return None
    return Manifest(name if trim(name) else paths.name_of(folder), _skill_folders(folder, document.get("skills")))


def _skill_folders(plugin: str, written: object) -> tuple[str, ...]:
    routes = [route for route in (written if isinstance(written, list) else [written]) if isinstance(route, str)]
    inside = [route for route in routes if route.startswith("./") and route != "./" and ".." not in route.split("/")]
    return tuple(paths.normalize(paths.join(plugin, route)) for route in inside or ["skills"])


@cached
def installed_plugins(project: Project, config: Config) -> tuple[list[Plugin], tuple[Gap, ...]]:
    plugins, gaps = [], []
    for key in sorted(config.get("plugins", default=dict[str, object]())):
        if not re.fullmatch(r"[\w-][\w.-]*+@[\w-]++", key, re.ASCII):
            continue
        name, _, marketplace = key.partition("@")
        folder = paths.join(config.home, f"plugins/cache/{marketplace}/{name}")
        try:
            versions = [
                version for version in project.tree.listing(folder) if project.tree.is_folder(f"{folder}/{version}")
            ]
        except Unreadable as error:
            gaps.append(Gap(cannot_read(project, folder, error), skills=True))
            continue
        if versions and (manifest := _manifest(project, f"{folder}/{max(versions, key=_version_order)}")):
            gaps += [manifest.gap] if manifest.gap else []
            plugins.append(Plugin(manifest, paths.parent(folder), _disabled(config, key)))
    return plugins, tuple(gaps)


def _version_order(version: str) -> tuple[bool, list[int], bool, str]:
    semantic = re.fullmatch(r"(\d+)\.(\d+)\.(\d+)(-[^+]+)?(\+.+)?", version, re.ASCII)
    numbers = [int(part) for part in semantic.groups()[:3]] if semantic else []
    return version == "local", numbers, not (semantic and semantic[4]), version


def _disabled(config: Config, key: str) -> Reason | None:
    if not config.feature("plugins", default=True):
        place = config.place("features", "plugins")
        return Reason(Cause.EXCLUDED, "Codex's plugins are off.", "Set features.plugins = true.", place)
    if not config.get("plugins", key, "enabled", default=True):
        place = config.place("plugins", key, "enabled")
        return Reason(Cause.EXCLUDED, f"The plugin {key} is disabled.", "Set enabled = true for it.", place)
    return None
