"""Which plugins load: those enabled from a marketplace, and those that lie in a skills folder."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ctxtest.agents.claude.extension_files import MANIFEST, Plugin, why_turned_off
from ctxtest.agents.claude.local_plugins import install
from ctxtest.agents.claude.plugin_manifests import (
    CATALOGUE,
    PluginFault,
    catalogue_fault,
    entries_of,
    entry_fault,
    failed_plugin,
    has_remote_source,
    read_plugin,
    source_folder,
)
from ctxtest.agents.claude.settings import Setting, Settings, load_settings, read_config
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import cannot_read, combine
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.formats.value_types import value_at
from ctxtest.graph import Assumption, Cause, Gap, Graph, Place, Problem, Reason, Scope, SharedCause
from ctxtest.wording import series

_BUILT_IN_MARKETPLACE = "claude-plugins-official"
"""Claude Code adds this one by itself."""
_TRUST_FIX = "Start Claude Code here once and accept the trust dialog, or set `assume: {trust: true}` in the contract."


class _Marketplace(NamedTuple):
    folder: str
    is_live: bool
    """It is a folder on this machine, whose plugins are read where they are."""
    declared_by: Setting | None = None
    """The project's setting, when nothing else makes it known."""
    is_known: bool = False
    """Claude Code has it on record already."""

    @property
    def catalogue(self) -> str:
        return paths.join(self.folder, CATALOGUE)


def find_plugins(
    launch: Launch, settings: Settings, in_skills_folders: Sequence[tuple[str, Scope]]
) -> tuple[tuple[Plugin, ...], Graph]:
    """Return the plugins, those turned off included, and the graph of their configs, problems and gaps.

    `in_skills_folders` has the root and the scope of each plugin that lies in a skills folder.
    """
    finder = _PluginFinder(launch, settings)
    installed = install(launch.project, launch.plugins) + finder.from_variable()
    replaced = {plugin.prefix for plugin in installed}
    from_marketplaces = {}
    for key, setting in finder.enabled.items():
        if key.partition("@")[0] in replaced:  # The source stands in for a copy that this machine has.
            continue
        plugin = finder.from_marketplace(key, setting)
        if plugin:
            from_marketplaces[key] = plugin
    plugins = installed + _fail_missing_dependencies(launch.project, from_marketplaces, replaced)
    plugins += [finder.from_skills_folder(root, scope) for root, scope in in_skills_folders]
    bare_mode = settings.bare_mode
    if bare_mode:
        return tuple(_turned_off(plugin, bare_mode) for plugin in plugins), Graph()
    return tuple(plugins), combine([*finder.parts, *(plugin.rest for plugin in plugins)])


def _fail_missing_dependencies(project: Project, plugins: Mapping[str, Plugin], installed: set[str]) -> list[Plugin]:
    """Return the plugins, with each one failed unless all that it depends on load or are among the `installed`."""
    dependents: dict[str, list[str]] = {}
    for key, plugin in plugins.items():
        marketplace = key.partition("@")[2]
        for name in plugin.dependencies:
            needed = name if "@" in name else f"{name}@{marketplace}"
            if name.partition("@")[0] not in installed:
                dependents.setdefault(needed, []).append(key)
    result = dict(plugins)
    missing = [key for key in dependents if key not in plugins or plugins[key].off]
    for needed in missing:  # The list grows, as each failed plugin fails those that depend on it.
        because = f"it depends on `{needed}`, which does not load"
        fault = PluginFault("dependencies", because, f"Enable `{needed}` too.")
        for key in dependents.get(needed, ()):
            plugin = result[key]
            if not plugin.off:
                result[key] = failed_plugin(project, plugin, fault, Place(paths.join(plugin.root, MANIFEST)))
                missing.append(key)
    return list(result.values())


class _PluginFinder:
    """Looks up plugins, and collects in `parts` the configs, problems and notes that it meets on the way."""

    def __init__(self, launch: Launch, settings: Settings) -> None:
        self._launch = launch
        self._project = launch.project
        self._settings = settings
        moved = settings.env.get("CLAUDE_CODE_PLUGIN_CACHE_DIR")
        default = paths.join(settings.config_dir, "plugins")
        self._folder = launch.machine.path_from(moved, launch.cwd) if moved else default
        self.enabled = settings.entries("enabledPlugins")
        self.parts: list[Graph] = []

    def from_marketplace(self, key: str, setting: Setting) -> Plugin | None:
        """Return the plugin that an entry of `enabledPlugins` names, or None if it is not on this machine."""
        name, _, market_name = key.partition("@")
        if market_name == "skills-dir" or key.endswith("@builtin"):
            return None
        market = self._marketplace(market_name)
        entry = self._entry(market, name) if market else None
        root = self._root(market, entry, key) if market and entry else None
        if not (market and entry and root):
            if setting.value is not False:
                self.parts.append(self._absence(key, setting, market, entry))
            return None
        boundary = market.folder if market.is_live else root
        plugin = read_plugin(self._project, name, root, boundary, entry)
        if setting.value is False:
            return _disabled(plugin, key, setting)
        fault = catalogue_fault(self._read(market.catalogue), None if market.is_known else market_name)
        if market.is_live and not fault:  # An installed plugin outlives a broken entry.
            fault = entry_fault(entry, has_manifest=self._project.tree.exists(paths.join(root, MANIFEST)))
        if fault:
            return failed_plugin(self._project, plugin, fault, Place(market.catalogue))
        return self._declared_by_project(plugin, market.declared_by) if market.declared_by else plugin

    def from_variable(self) -> list[Plugin]:
        """Return the plugins of CLAUDE_CODE_PLUGIN_DIRS. Each absolute path is a plugin, or a folder of plugins."""
        machine = self._project.machine
        separator = ";" if machine.platform == "win32" else ":"
        roots = []
        for written in self._settings.env.get("CLAUDE_CODE_PLUGIN_DIRS", "").split(separator):
            folder = machine.path_from(written.strip(), self._launch.cwd)
            if machine.is_absolute(machine.expand_home(written.strip())) and self._project.tree.is_folder(folder):
                roots += _plugins_at(self._project, folder)
        return [read_plugin(self._project, paths.name_of(root), root, root, {}) for root in dict.fromkeys(roots)]

    def from_skills_folder(self, root: str, scope: Scope) -> Plugin:
        """Return the plugin that lies in a skills folder at `root`. It is on unless a setting turns it off."""
        plugin = _read_from_skills_folder(self._project, root)
        key = f"{plugin.prefix}@skills-dir"
        if key in self.enabled and self.enabled[key].value is False:
            return _disabled(plugin, key, self.enabled[key])
        off = why_turned_off(self._settings, "skills", scope)
        if off:
            return _turned_off(plugin, off)
        if scope is Scope.USER:
            return plugin
        return self._if_trusted(plugin, Place(paths.join(root, MANIFEST)))

    def _declared_by_project(self, plugin: Plugin, declared_by: Setting) -> Plugin:
        if self._settings.trusted and not paths.is_absolute(value_at(declared_by.value, "source", "path")):
            why = "Claude Code uses a marketplace with a relative path only from its second session on."
            fix = "Start Claude Code once. Where every run is a first one, as in CI, pass the plugin with --plugin-dir."
            problem = Problem(Code.IGNORED_SETTING, declared_by.place, why, fix, subject=declared_by.keys[-1])
            self.parts.append(Graph(problems=(problem,)))
            return _turned_off(plugin, Reason(Cause.NOT_SEARCHED, why, fix, declared_by.place))
        return self._if_trusted(plugin, declared_by.place)

    def _if_trusted(self, plugin: Plugin, place: Place) -> Plugin:
        if plugin.off or self._settings.trusted or self._launch.assume(Assumption.TRUST):
            return plugin
        why = (
            f"The project supplies the plugin `{plugin.prefix}`, "
            "which Claude Code loads only once the project is trusted."
        )
        problem = Problem(Code.NEEDS_TRUST, place, why, _TRUST_FIX, subject=plugin.prefix)
        rest = Graph(problems=(problem,), configs=plugin.rest.configs)
        return plugin._replace(off=Reason(Cause.NEEDS_TRUST, why, _TRUST_FIX, place), rest=rest)

    def _marketplace(self, name: str) -> _Marketplace | None:
        known = self._read(paths.join(self._folder, "known_marketplaces.json")).get(name)
        location = value_at(known, "installLocation")
        if isinstance(location, str):
            return _Marketplace(self._recorded_folder(location), is_live=_is_directory(known), is_known=True)
        for setting in self._settings.each("extraKnownMarketplaces", name):
            path = value_at(setting.value, "source", "path")
            if _is_directory(setting.value) and isinstance(path, str):
                declared_by = setting if setting.layer.scope is Scope.PROJECT else None
                return _Marketplace(self._path_from(path), is_live=True, declared_by=declared_by)
        return None

    def _entry(self, market: _Marketplace, name: str) -> Mapping[str, Any] | None:
        entries = entries_of(self._read(market.catalogue))
        return next((entry for entry in entries if entry.get("name") == name), None)

    def _root(self, market: _Marketplace, entry: Mapping[str, Any], key: str) -> str | None:
        """Return the folder that holds the plugin's files, if there is one."""
        source = entry.get("source")
        if not (market.is_live and isinstance(source, str)):
            return self._installed_root(key)
        root = source_folder(self._project, market.folder, self._read(market.catalogue), entry)
        return root if root and self._project.tree.is_folder(root) else None

    def _installed_root(self, key: str) -> str | None:
        installed = self._read(paths.join(self._folder, "installed_plugins.json"))
        installed = installed or self._read(paths.join(self._folder, "installed_plugins_v2.json"))  # An older name.
        recorded = value_at(installed, "plugins", key)
        if installed.get("version") == 1 and isinstance(recorded, dict):  # The first format has one, with no scope.
            recorded = [{**recorded, "scope": "user"}]
        here = (self._launch.cwd, self._settings.checkout.project_root)
        for installation in _objects_in(recorded):
            applies = installation.get("scope") in ("user", "managed") or installation.get("projectPath") in here
            written = installation.get("installPath")
            if applies and isinstance(written, str):
                root = self._recorded_folder(written)
                if self._project.tree.is_folder(root):
                    return root
        return None

    def _recorded_folder(self, written: str) -> str:
        """Return the folder that a record names, or this machine's copy if the record comes from another machine."""
        folder = self._path_from(written)
        inside = re.search(r".*/plugins/((?:cache|marketplaces)/.+)", written.replace("\\", "/"))
        if inside and not self._project.tree.is_folder(folder):
            return self._project.machine.path_from(inside[1], self._folder)
        return folder

    def _absence(
        self, key: str, setting: Setting, market: _Marketplace | None, entry: Mapping[str, Any] | None
    ) -> Graph:
        """Return a problem for a plugin that the project gives nobody a way to get, and a note for any other."""
        if market is None and setting.layer.scope is Scope.PROJECT and not self._is_declared(key):
            return Graph(problems=(_without_marketplace(key, setting),))
        is_remote = entry is not None and has_remote_source(entry)
        if market and market.is_live and not is_remote and paths.is_inside(market.catalogue, self._project.root):
            shown = self._project.display_path(market.catalogue)
            message = f"`{key}` is enabled, but {shown} leads to no such plugin, so it never loads."
            fix = "List the plugin there, with a `source` that starts with `./` and names its folder."
            return Graph(problems=(Problem(Code.IGNORED_SETTING, setting.place, message, fix, subject=key),))
        note = f"The plugin {key} is enabled but not installed on this machine, so its skills are not counted."
        return Graph(notes=(note,))

    def _is_declared(self, key: str) -> bool:
        """Return whether Claude Code can tell where to get the marketplace of a plugin."""
        name = key.partition("@")[2]
        return name == _BUILT_IN_MARKETPLACE or bool(self._settings.each("extraKnownMarketplaces", name))

    def _read(self, path: str) -> Mapping[str, Any]:
        """Return the values of a JSON file, and record that it was consulted."""
        file = read_config(self._project, path)
        if file is None:
            return {}
        self.parts.append(Graph(configs=(path,)))
        if file.unreadable:
            gap = Gap(cannot_read(self._project, path, file.unreadable), instructions=True, skills=True)
            self.parts.append(Graph(gaps=(gap,)))
        return file.values

    def _path_from(self, written: str) -> str:
        return self._project.machine.path_from(written, self._launch.cwd, expands_home=False)


def _plugins_at(project: Project, folder: str) -> list[str]:
    """Return the plugins that lie directly in a folder with no manifest, or else the folder itself."""
    if project.tree.exists(paths.join(folder, MANIFEST)):
        return [folder]
    children = [paths.join(folder, name) for name in project.inventory.listing(folder)]
    return [child for child in children if project.tree.exists(paths.join(child, MANIFEST))] or [folder]


def _without_marketplace(key: str, setting: Setting) -> Problem:
    if "@" in key:
        message = f"`{key}` is enabled, but nothing says where its marketplace is, so it does not load."
        fix = "Declare the marketplace under `extraKnownMarketplaces` in the same file."
    else:
        message = f"`{key}` is enabled without the name of a marketplace, so it never loads."
        fix = "Write the key as `PLUGIN@MARKETPLACE`."
    headline = "Several plugins are enabled from no known marketplace, so they do not load."
    shared = SharedCause(setting.layer.file.place("enabledPlugins"), headline, fix)
    return Problem(Code.IGNORED_SETTING, setting.place, message, fix, shared=shared, subject=key)


def plugins_left_above(launch: Launch, settings: Settings, folder: str) -> Graph:
    """Return a problem if the settings of a `folder` above the start folder enable plugins that are off here.

    It is harmless unless one of them loads in that folder on this machine.
    """
    above = Launch(launch.project, folder)
    finder = _PluginFinder(above, load_settings(above))
    here = settings.entries("enabledPlugins")
    lost = {
        key: setting
        for key, setting in finder.enabled.items()
        if setting.value and key not in here and not key.endswith(("@builtin", "@skills-dir"))
    }
    if not lost:
        return Graph()
    found = [finder.from_marketplace(key, setting) for key, setting in lost.items()]
    loads_above = any(plugin and not plugin.off for plugin in found)
    place = next(iter(lost.values())).layer.file.place("enabledPlugins")
    names = series([f"`{key}`" for key in lost], 3)
    message = f"Claude Code takes a project's settings from the start folder only, so in a subfolder it lacks {names}."
    fix = "Start Claude Code in the folder that has these settings, or repeat `enabledPlugins` in the subfolder's own."
    problem = Problem(Code.IGNORED_SETTING, place, message, fix, harmless=not loads_above, subject="enabledPlugins")
    return Graph(problems=(problem,))


@cached
def _read_from_skills_folder(project: Project, root: str) -> Plugin:
    plugin = read_plugin(project, paths.name_of(root), root, root, {})
    # The folder's own SKILL.md stays a plain skill.
    return plugin._replace(skills=tuple(folder for folder in plugin.skills if folder != root))


def _turned_off(plugin: Plugin, reason: Reason) -> Plugin:
    return plugin._replace(off=reason, rest=Graph())


def _disabled(plugin: Plugin, key: str, setting: Setting) -> Plugin:
    why = f"`enabledPlugins` turns `{key}` off."
    return _turned_off(plugin, Reason(Cause.EXCLUDED, why, "Set that entry to true.", setting.place))


def _is_directory(marketplace: object) -> bool:
    return bool(value_at(marketplace, "source", "source") == "directory")


def _objects_in(value: object) -> list[Mapping[str, Any]]:
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]
