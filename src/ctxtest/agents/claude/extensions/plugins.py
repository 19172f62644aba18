"""Which plugins load: those enabled from a marketplace, and those that lie in a skills folder."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ctxtest.agents.claude.extensions import reasons
from ctxtest.agents.claude.extensions.folders import switch_for
from ctxtest.agents.claude.extensions.plugin import Plugin, failed, read_plugin
from ctxtest.agents.claude.extensions.plugin_faults import Fault, catalogue_fault, entry_fault
from ctxtest.agents.claude.extensions.skill_folder import MANIFEST
from ctxtest.agents.claude.settings import Setting, Settings, read_config
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import combine
from ctxtest.files import paths
from ctxtest.files.nested import value_at
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.graph import Assumption, Cause, Gap, Graph, Place, Problem, Reason, Scope

_CATALOGUE = ".claude-plugin/marketplace.json"


class Plugins(NamedTuple):
    all: tuple[Plugin, ...]
    rest: Graph


class _Marketplace(NamedTuple):
    folder: str
    is_live: bool
    """A folder on this machine, whose plugins are read where they are."""
    declared_by: Setting | None = None
    """The project's setting, when nothing else makes it known."""
    is_known: bool = False
    """Claude Code has it on record already."""


def find_plugins(launch: Launch, settings: Settings) -> Plugins:
    finder = _Finder(launch, settings)
    enabled = settings.entries("enabledPlugins")
    found = {key: finder.from_marketplace(key, at) for key, at in enabled.items() if not key.endswith("@builtin")}
    present = {key: plugin for key, plugin in found.items() if plugin}
    plugins = [*_with_dependencies(launch.project, present), *finder.in_skills_folders(enabled)]
    if off := settings.bare_mode:
        return Plugins(tuple(_turned_off(plugin, off) for plugin in plugins), Graph())
    return Plugins(tuple(plugins), combine([*finder.parts, *(plugin.rest for plugin in plugins)]))


def _with_dependencies(project: Project, plugins: dict[str, Plugin]) -> list[Plugin]:
    """A plugin fails unless all that it depends on load."""
    dependents: dict[str, list[str]] = {}
    for key, plugin in plugins.items():
        for name in plugin.dependencies:
            dependents.setdefault(name if "@" in name else f"{name}@{key.partition('@')[2]}", []).append(key)
    result = dict(plugins)
    missing = [key for key in dependents if key not in plugins or plugins[key].off]
    for needed in missing:
        fault = Fault("dependencies", f"it depends on `{needed}`, which does not load", f"Enable `{needed}` too.")
        for key in dependents.get(needed, ()):
            if not (plugin := result[key]).off:
                result[key] = failed(project, plugin, fault, Place(paths.join(plugin.root, MANIFEST)))
                missing.append(key)
    return list(result.values())


class _Finder:
    def __init__(self, launch: Launch, settings: Settings) -> None:
        self._launch, self._project, self._settings = launch, launch.project, settings
        self.parts: list[Graph] = []

    def from_marketplace(self, key: str, setting: Setting) -> Plugin | None:
        name, _, market_name = key.partition("@")
        if market_name == "skills-dir":
            return None
        market = self._marketplace(market_name)
        entry = market and self._entry(market, name)
        root = market and entry and self._root(market, entry, key)
        if not (market and entry and root):
            if setting.value is not False:
                self._report_absent(key, setting, market)
            return None
        plugin = read_plugin(self._project, name, root, market.folder if market.is_live else root, entry)
        if setting.value is False:
            return _turned_off(plugin, _disabled(key, setting))
        catalogue = paths.join(market.folder, _CATALOGUE)
        fault = catalogue_fault(self._json(catalogue), None if market.is_known else market_name)
        if market.is_live and not fault:  # An installed plugin outlives a broken entry.
            fault = entry_fault(entry, has_manifest=self._project.tree.exists(paths.join(root, MANIFEST)))
        if fault:
            return failed(self._project, plugin, fault, Place(catalogue))
        return self._from_project(plugin, market.declared_by) if market.declared_by else plugin

    def in_skills_folders(self, enabled: Mapping[str, Setting]) -> Iterator[Plugin]:
        """Of the project's folders only the start folder's own counts."""
        folders = {paths.join(self._settings.config_dir, "skills"): Scope.USER}
        folders.setdefault(paths.join(self._launch.cwd, ".claude/skills"), Scope.PROJECT)
        for folder, scope in folders.items():
            for plugin in _plugins_in(self._project, folder):
                key = f"{plugin.prefix}@skills-dir"
                is_disabled = key in enabled and enabled[key].value is False
                if off := _disabled(key, enabled[key]) if is_disabled else switch_for(self._settings, "skills", scope):
                    yield _turned_off(plugin, off)
                else:
                    place = Place(paths.join(plugin.root, MANIFEST))
                    yield plugin if scope is Scope.USER else self._if_trusted(plugin, place)

    def _from_project(self, plugin: Plugin, declared_by: Setting) -> Plugin:
        if self._settings.trusted and not paths.is_absolute(value_at(declared_by.value, "source", "path")):
            why = "Claude Code uses a marketplace with a relative path only from its second session on."
            return _turned_off(plugin, Reason(Cause.NOT_SEARCHED, why, "Start Claude Code once.", declared_by.place))
        return self._if_trusted(plugin, declared_by.place)

    def _if_trusted(self, plugin: Plugin, place: Place) -> Plugin:
        if plugin.off or self._settings.trusted or self._launch.assume(Assumption.TRUST):
            return plugin
        reason = reasons.needs_trust(plugin.prefix, place)
        problem = Problem(Code.NEEDS_TRUST, place, reason.why, reasons.TRUST_FIX)
        return plugin._replace(off=reason, rest=Graph(problems=(problem,), configs=plugin.rest.configs))

    def _marketplace(self, name: str) -> _Marketplace | None:
        known = self._json(paths.join(self._settings.config_dir, "plugins/known_marketplaces.json")).get(name)
        if isinstance(location := value_at(known, "installLocation"), str):
            return _Marketplace(
                self._absolute(location), value_at(known, "source", "source") == "directory", is_known=True
            )
        for setting in self._settings.each("extraKnownMarketplaces", name):
            path = value_at(setting.value, "source", "path")
            if value_at(setting.value, "source", "source") == "directory" and isinstance(path, str):
                return _Marketplace(
                    self._absolute(path), True, setting if setting.layer.scope is Scope.PROJECT else None
                )
        return None

    def _entry(self, market: _Marketplace, name: str) -> Mapping[str, Any] | None:
        entries = _items(self._json(paths.join(market.folder, _CATALOGUE)).get("plugins"))
        return next((entry for entry in entries if entry.get("name") == name), None)

    def _root(self, market: _Marketplace, entry: Mapping[str, Any], key: str) -> str | None:
        if market.is_live and isinstance(source := entry.get("source"), str):
            roots = [paths.normalize(paths.join(market.folder, source))] if source.startswith("./") else []
        else:
            installed = self._json(paths.join(self._settings.config_dir, "plugins/installed_plugins.json"))
            usable = filter(self._applies_here, _items(value_at(installed, "plugins", key)))
            roots = [self._absolute(at["installPath"]) for at in usable if isinstance(at.get("installPath"), str)]
        return next(filter(self._project.tree.is_folder, roots), None)

    def _applies_here(self, installation: Mapping[str, Any]) -> bool:
        here = (self._launch.cwd, self._settings.checkout.project_root)
        return installation.get("scope") in ("user", "managed") or installation.get("projectPath") in here

    def _report_absent(self, key: str, setting: Setting, market: _Marketplace | None) -> None:
        catalogue = market and paths.join(market.folder, _CATALOGUE)
        if market and catalogue and market.is_live and paths.is_inside(catalogue, self._project.root):
            message = (
                f"`{key}` is enabled, but {self._project.display_path(catalogue)} leads to no such plugin, "
                f"so it never loads."
            )
            fix = "List the plugin there, with a `source` that starts with `./` and names its folder."
            self.parts.append(Graph(problems=(Problem(Code.IGNORED_SETTING, setting.place, message, fix),)))
        else:
            note = f"The plugin {key} is enabled but not installed on this machine, so its skills are not counted."
            self.parts.append(Graph(notes=(note,)))

    def _json(self, path: str) -> Mapping[str, Any]:
        file = read_config(self._project, path)
        if file is None:
            return {}
        gaps = [Gap(reasons.unreadable(self._project, path, file.unreadable), True, True)] if file.unreadable else []
        self.parts.append(Graph(gaps=tuple(gaps), configs=(path,)))
        return file.values

    def _absolute(self, path: str) -> str:
        return paths.normalize(paths.join(self._launch.cwd, path))


@cached
def _plugins_in(project: Project, folder: str) -> list[Plugin]:
    """An entry's own SKILL.md stays a plain skill."""
    roots = (paths.join(folder, name) for name in project.inventory.listing(folder))
    found = (
        read_plugin(project, paths.name_of(at), at, at, {})
        for at in roots
        if project.tree.exists(paths.join(at, MANIFEST))
    )
    return [plugin._replace(skills=tuple(at for at in plugin.skills if at != plugin.root)) for plugin in found]


def _turned_off(plugin: Plugin, reason: Reason) -> Plugin:
    return plugin._replace(off=reason, rest=Graph())


def _disabled(key: str, setting: Setting) -> Reason:
    return Reason(Cause.EXCLUDED, f"`enabledPlugins` turns `{key}` off.", "Set that entry to true.", setting.place)


def _items(value: object) -> list[Mapping[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
