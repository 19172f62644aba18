"""One plugin's manifest and marketplace entry: where its parts are, and which faults fail the whole plugin."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ctxtest.agents.claude.extension_files import MANIFEST, Plugin, loss_problems
from ctxtest.agents.claude.settings import read_config
from ctxtest.agents.kit.nodes import cannot_read
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.formats.json_file import JsonFile
from ctxtest.formats.value_types import LIST, TEXT, TEXTS, ValueType, value_at, wrong_types
from ctxtest.graph import Cause, Gap, Graph, Place, Reason, Scope

CATALOGUE = ".claude-plugin/marketplace.json"


class PluginFault(NamedTuple):
    """Why Claude Code loads nothing of a plugin."""

    key: str
    because: str
    fix: str


def _is_path(value: object) -> bool:
    return isinstance(value, str) and value.startswith("./")


def _is_path_or_map(value: object) -> bool:
    return isinstance(value, dict) or _is_path(value)


def _is_url(value: object) -> bool:
    return isinstance(value, str) and bool(re.match(r"[A-Za-z][\w+.-]*+:\S", value))


def _is_person(value: object) -> bool:
    return isinstance(value_at(value, "name"), str)


def _one_or_many(wording: str, accepts: Callable[[Any], bool]) -> ValueType:
    """Return the type of a single item or a list of them."""
    return ValueType(wording, lambda value: all(map(accepts, value if isinstance(value, list) else [value])))


_PATHS = _one_or_many("paths that start with `./`", _is_path)
_OBJECTS_OR_PATHS = f"objects, or {_PATHS.wording}"
_MANIFEST_TYPES = {
    "version": TEXT,
    "skills": _one_or_many(_PATHS.wording, lambda item: item == "." or _is_path(item)),
    "commands": ValueType(_PATHS.wording, lambda value: isinstance(value, dict) or _PATHS.accepts(value)),
    "agents": _one_or_many(
        f"{_PATHS.wording} and name .md files", lambda item: _is_path(item) and item.endswith(".md")
    ),
    "outputStyles": _PATHS,
    "hooks": _one_or_many(_OBJECTS_OR_PATHS, _is_path_or_map),
    "mcpServers": _one_or_many(_OBJECTS_OR_PATHS, lambda item: _is_path_or_map(item) or _is_url(item)),
    "dependencies": LIST,
}
# A manifest may get the added keys wrong, while a marketplace's entry may not.
_ENTRY_TYPES = {
    **_MANIFEST_TYPES,
    "description": TEXT,
    "repository": TEXT,
    "license": TEXT,
    "author": ValueType("an object with a `name`", _is_person),
    "keywords": TEXTS,
    "homepage": ValueType("a URL", _is_url),
}
_PART_KEYS = ("skills", "commands", "agents", "outputStyles", "hooks")


def read_plugin(project: Project, name: str, root: str, boundary: str, entry: Mapping[str, Any]) -> Plugin:
    """Return the plugin in the folder `root`. `entry` is what its marketplace says about it."""
    path = paths.join(root, MANIFEST)
    found = read_config(project, path)
    manifest = found or JsonFile(path, {})
    off = _why_manifest_fails(project, root, manifest) if found else None
    own_name = manifest.get("name")
    prefix = own_name if isinstance(own_name, str) and own_name else name

    def part(key: str, default_folder: str) -> tuple[str, ...]:
        own = [paths.join(root, default_folder)]
        if key in manifest.values:
            own = named_paths(project, root, manifest.get(key))
        return tuple(dict.fromkeys([*own, *named_paths(project, root, entry.get(key))]))

    return Plugin(
        prefix=prefix,
        root=root,
        scope=Scope.PROJECT if paths.is_inside(root, project.root) else Scope.USER,
        boundary=project.tree.resolve(boundary),
        skills=_skill_folders(project, root, manifest, entry),
        commands=part("commands", "commands"),
        agents=part("agents", "agents"),
        styles=part("outputStyles", "output-styles"),
        workflows=part("workflows", "workflows"),
        off=off,
        rest=_manifest_graph(project, manifest, off)._replace(configs=(path,) if found else ()),
        dependencies=tuple(map(_dependency_name, _as_list(manifest.get("dependencies")))),
    )


def entries_of(catalogue: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Return the entries of a marketplace.json."""
    return [entry for entry in _as_list(catalogue.get("plugins")) if isinstance(entry, dict)]


def has_remote_source(entry: Mapping[str, Any]) -> bool:
    """Return whether an entry's files come from somewhere else than the marketplace's folder."""
    return value_at(entry, "source", "source") not in (None, "local", "directory")


def source_folder(project: Project, folder: str, catalogue: Mapping[str, Any], entry: Mapping[str, Any]) -> str | None:
    """Return the folder that an entry of the marketplace in `folder` names, or None if it has no valid local source."""
    source = entry.get("source")
    if not isinstance(source, str):
        return None
    if source != "." and not _is_path(source):
        # Only a bare name is looked for under `pluginRoot` (marketplace-plugin-root).
        plugin_root = value_at(catalogue, "metadata", "pluginRoot")
        if not isinstance(plugin_root, str):
            return None
        source = f"{plugin_root}/{source}"
    root = project.machine.path_from(source, folder, expands_home=False)
    return root if paths.is_inside(root, folder) else None


def failed_plugin(project: Project, plugin: Plugin, fault: PluginFault, place: Place) -> Plugin:
    """Return `plugin` turned off by a fault. Only a fault in the project is a problem for its maintainer to fix."""
    reason = _failure(project, plugin.root, fault, place)
    problems = loss_problems(place.path, reason, plugin.prefix) if paths.is_inside(place.path, project.root) else ()
    return plugin._replace(off=reason, rest=Graph(problems=problems, configs=plugin.rest.configs))


def entry_fault(entry: Mapping[str, Any], *, has_manifest: bool) -> PluginFault | None:
    """Return the first fault of a plugin's entry in its marketplace, or None."""
    parts = [key for key in _PART_KEYS if key in entry]
    if has_manifest and entry.get("strict") is False and parts:
        because = f"it has a plugin.json, while its marketplace entry has `{parts[0]}` and sets `strict` to false"
        return PluginFault("strict", because, "Remove `strict` from the entry.")
    return _type_fault(entry, _ENTRY_TYPES, "its marketplace entry")


def catalogue_fault(catalogue: Mapping[str, Any], declared_as: str | None) -> PluginFault | None:
    """Return the first fault of a marketplace.json, or None. With `declared_as`, that must be its name."""
    name = catalogue.get("name")
    if not isinstance(name, str) or declared_as not in (None, name):
        because = "the `name` in its marketplace.json is not the one that the settings use"
        return PluginFault("name", because, "Set it to what follows the `@` in `enabledPlugins`.")
    if not _is_person(catalogue.get("owner")):
        return PluginFault("owner", "its marketplace.json names no `owner`", "Make `owner` an object with a `name`.")
    return None


def _type_fault(values: Mapping[str, Any], types: Mapping[str, ValueType], where: str) -> PluginFault | None:
    wrong = next(wrong_types(values, types), None)
    if wrong is None:
        return None
    key = wrong.keys[0]
    return PluginFault(key, f"`{key}` in {where} is not valid", f"Write `{key}` as {wrong.wording}, or remove it.")


def _why_manifest_fails(project: Project, root: str, manifest: JsonFile) -> Reason | None:
    if manifest.unreadable:
        return cannot_read(project, manifest.path, manifest.unreadable)
    if manifest.fault:
        invalid = PluginFault("", f"its plugin.json {manifest.fault}", "Make it strict JSON.")
        return _failure(project, root, invalid, Place(manifest.path, manifest.fault_line))
    name = manifest.get("name")
    fault = _type_fault(manifest.values, _MANIFEST_TYPES, "its plugin.json")
    if not isinstance(name, str) or not name or " " in name:
        fault = PluginFault("name", "its plugin.json has no usable `name`", "Give it a name without spaces.")
    return _failure(project, root, fault, manifest.place(fault.key)) if fault else None


def _failure(project: Project, root: str, fault: PluginFault, place: Place) -> Reason:
    where = "the root" if root == project.root else project.display_path(root)
    why = f"Claude Code loads nothing of the plugin in {where}, because {fault.because}."
    return Reason(Cause.INVALID, why, fault.fix, place)


def _manifest_graph(project: Project, manifest: JsonFile, off: Reason | None) -> Graph:
    """Return the problem of a manifest that fails, or the gaps for what it holds that we do not model."""
    if off and off.cause is Cause.UNREADABLE:
        return Graph(gaps=(Gap(off, instructions=True, skills=True),))
    if off:
        return Graph(problems=loss_problems(manifest.path, off))
    shown = project.display_path(manifest.path)
    gaps = []
    if isinstance(manifest.get("commands"), dict):
        why = f"{shown} defines its commands in a map, a form that is not modelled."
        reason = Reason(Cause.UNREADABLE, why, "List the command files instead.", manifest.place("commands"))
        gaps.append(Gap(reason, skills=True))
    # Only a `version` key counts: Claude Code ignores a range that is written as `NAME@^1.0.0`.
    if any(isinstance(item, dict) and "version" in item for item in _as_list(manifest.get("dependencies"))):
        why = f"{shown} asks for a version of a dependency, and the plugin fails if another is installed."
        reason = Reason(Cause.UNREADABLE, why, "Check with `context-test verify`.", manifest.place("dependencies"))
        gaps.append(Gap(reason, skills=True, removes=True))
    return Graph(gaps=tuple(gaps))


def _skill_folders(project: Project, root: str, manifest: JsonFile, entry: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the folders of a plugin's skills. Unlike other parts, those that it names add to the default folder."""
    folders = named_paths(project, root, manifest.get("skills")) + named_paths(project, root, entry.get("skills"))
    picks_from_marketplace = entry.get("source") in (".", "./") and entry.get("skills")
    if not picks_from_marketplace:
        default = paths.join(root, "skills")
        folders.insert(0, default if folders or project.tree.exists(default) else root)
    return tuple(dict.fromkeys(folders))


def _dependency_name(item: object) -> str:
    if isinstance(item, dict):
        return "@".join(str(item[key]) for key in ("name", "marketplace") if key in item)
    return str(item).partition("@^")[0]


def _as_list(value: object) -> list[Any]:
    """Return the items of a key that may hold one item or a list. Null and a map hold none."""
    if isinstance(value, list):
        return value
    if value is None or isinstance(value, dict):
        return []
    return [value]


def named_paths(project: Project, root: str, value: object) -> list[str]:
    """Return the paths inside the plugin that the value of a key names."""
    written = [item for item in _as_list(value) if isinstance(item, str)]
    found = [project.machine.path_from(item, root, expands_home=False) for item in written]
    return [path for path in found if paths.is_inside(path, root)]
