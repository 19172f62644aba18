"""The plugins and marketplaces that the project itself holds, read as if Claude Code had installed them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ctxtest.agents.claude import AGENT
from ctxtest.agents.claude.extension_files import KINDS, MANIFEST, Plugin, markdown_files
from ctxtest.agents.claude.plugin_manifests import (
    CATALOGUE,
    catalogue_fault,
    entries_of,
    entry_fault,
    failed_plugin,
    has_remote_source,
    named_paths,
    read_plugin,
    source_folder,
)
from ctxtest.agents.claude.settings import read_config
from ctxtest.agents.kit.nodes import cannot_read, combine
from ctxtest.agents.kit.plugins import LocalPlugin, Offer, chosen_from, entry_without_folder, missing_part
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.formats.json_file import JsonFile
from ctxtest.graph import Graph, Place, Problem
from ctxtest.wording import series


class _Entry(NamedTuple):
    """What a marketplace of the project says about one plugin."""

    catalogue: JsonFile
    values: Mapping[str, Any]
    place: Place


class _Marketplace(NamedTuple):
    """The entries that lead to a folder, and the offer that they make."""

    entries: dict[LocalPlugin, _Entry]
    offer: Offer


def offered(project: Project, folder: str) -> Offer:
    """Return what the folder offers to Claude Code: itself as a plugin, and the plugins that it lists."""
    offer = _marketplace(project, folder).offer
    listed = (_marketplace(project, above).entries for above in paths.upwards(folder, project.root))
    own = [plugin for entries in listed for plugin in entries if plugin.folder == folder]
    manifest = read_config(project, paths.join(folder, MANIFEST))
    if manifest and not own:
        name = manifest.get("name")
        own = [LocalPlugin(folder, name if name and isinstance(name, str) else paths.name_of(folder))]
    return offer._replace(plugins=tuple(dict.fromkeys([*own, *offer.plugins])))


def install(project: Project, wanted: Sequence[LocalPlugin]) -> list[Plugin]:
    """Return the wanted plugins, and those of the same marketplace that they depend on, as an install adds these."""
    pending = [plugin for each in wanted for plugin in _meant_by(project, each)]
    installed: dict[LocalPlugin, Plugin] = {}
    for local in pending:  # The list grows by each plugin's dependencies.
        if local in installed:
            continue
        market_folder = _marketplace_of(project, local)
        plugin = installed[local] = _read(project, local, market_folder)
        if market_folder and plugin.dependencies:
            names = {name.partition("@")[0] for name in plugin.dependencies}
            pending += [other for other in _marketplace(project, market_folder).entries if other.name in names]
    return list(installed.values())


def _meant_by(project: Project, wanted: LocalPlugin) -> Sequence[LocalPlugin]:
    return [wanted] if wanted.name else chosen_from(offered(project, wanted.folder), wanted)


def _marketplace_of(project: Project, plugin: LocalPlugin) -> str | None:
    """Return the folder of the nearest marketplace that lists `plugin`. A source cannot lead out of its marketplace."""
    above = paths.upwards(plugin.folder, project.root)
    return next((folder for folder in above if plugin in _marketplace(project, folder).entries), None)


@cached
def _marketplace(project: Project, folder: str) -> _Marketplace:
    catalogue = read_config(project, paths.join(folder, CATALOGUE))
    if catalogue is None:
        return _Marketplace({}, Offer())
    problem = _unusable(project, catalogue)
    if problem:
        return _Marketplace({}, Offer(problems=(problem,)))
    entries = {}
    problems = []
    remote = []
    for values in entries_of(catalogue.values):
        name = str(values.get("name", ""))
        place = catalogue.place("plugins", name)
        root = source_folder(project, folder, catalogue.values, values)
        if has_remote_source(values):
            remote.append(name)
        elif root is None or not name:
            message = f"Claude Code cannot install the entry `{name}`, because its `name` or `source` is not valid."
            fix = "Give the entry a `name`, and a `source` that starts with `./` and stays inside the marketplace."
            problems.append(Problem(Code.SKIPPED_SKILL, place, message, fix, subject=name))
        elif not project.tree.is_folder(root):
            problems.append(entry_without_folder(project, AGENT.title, name, root, place))
        else:
            entries[LocalPlugin(root, name)] = _Entry(catalogue, values, place)
    return _Marketplace(entries, Offer(tuple(entries), tuple(problems), tuple(remote)))


def _unusable(project: Project, catalogue: JsonFile) -> Problem | None:
    """Return the problem of a marketplace.json from which no entry can be read."""
    if catalogue.unreadable:
        reason = cannot_read(project, catalogue.path, catalogue.unreadable)
        return Problem(Code.UNREADABLE_SKILL, Place(catalogue.path), reason.why, reason.fix or "")
    if catalogue.fault:
        because, fix = f"it {catalogue.fault}", "Make it strict JSON."
    elif not isinstance(catalogue.get("plugins"), list):
        because, fix = "it has no list of `plugins`", "Make `plugins` a list of entries."
    else:
        return None
    message = f"Claude Code installs nothing from this marketplace, because {because}."
    return Problem(Code.SKIPPED_SKILL, Place(catalogue.path, catalogue.fault_line), message, fix)


@cached
def _read(project: Project, local: LocalPlugin, market_folder: str | None) -> Plugin:
    entry = _marketplace(project, market_folder).entries[local] if market_folder else None
    plugin = read_plugin(
        project, local.name, local.folder, market_folder or local.folder, entry.values if entry else {}
    )
    if plugin.off:
        return plugin
    manifest = read_config(project, paths.join(local.folder, MANIFEST))
    if entry:
        fault = catalogue_fault(entry.catalogue.values, None)
        if fault:
            return failed_plugin(project, plugin, fault, Place(entry.catalogue.path))
        fault = entry_fault(entry.values, has_manifest=manifest is not None)
        if fault:
            return failed_plugin(project, plugin, fault, entry.place)
    problems = [*_parts_beside_manifest(project, plugin)]
    if manifest:
        problems += _missing_parts(project, plugin, manifest.values, Place(manifest.path))
        problems += _replaced_parts(project, plugin, manifest)
    if entry:
        problems += _missing_parts(project, plugin, entry.values, entry.place)
    return plugin._replace(rest=combine([plugin.rest, Graph(problems=tuple(problems))]))


def _missing_parts(project: Project, plugin: Plugin, values: Mapping[str, Any], place: Place) -> Iterator[Problem]:
    for key in ("skills", "commands", "agents", "outputStyles"):
        for path in named_paths(project, plugin.root, values.get(key)):
            if not project.tree.is_present(path):
                yield missing_part(project, AGENT.title, key, path, place)


def _replaced_parts(project: Project, plugin: Plugin, manifest: JsonFile) -> Iterator[Problem]:
    """Yield a problem for the files of a default folder that the manifest's own list leaves out."""
    for key, named in (("commands", plugin.commands), ("agents", plugin.agents)):
        if not isinstance(manifest.get(key), str | list):
            continue
        listed = set(named)
        left_out = [
            paths.relative(path, plugin.root)
            for path in markdown_files(project, paths.join(plugin.root, key)).files
            if listed.isdisjoint(paths.upwards(path, plugin.root)) and paths.name_of(path) != "README.md"
        ]
        if left_out:
            message = f"`{key}` replaces the plugin's {key} folder, so Claude Code never loads {series(left_out, 3)}."
            fix = f"List each file under `{key}`, or remove the key so that the whole folder loads."
            yield Problem(Code.IGNORED_SETTING, manifest.place(key), message, fix, subject=key)


def _parts_beside_manifest(project: Project, plugin: Plugin) -> Iterator[Problem]:
    used = {*plugin.skills, *plugin.commands, *plugin.agents, *plugin.styles}
    for kind in KINDS:
        folder = paths.join(plugin.root, f".claude-plugin/{kind}")
        is_used = any(paths.is_inside(path, folder) for path in used)
        if project.tree.is_folder(folder) and not project.tree.is_link(folder) and not is_used:
            message = f"Claude Code looks for a plugin's {kind} beside .claude-plugin, not inside it."
            yield Problem(Code.MISPLACED_FILE, Place(folder), message, "Move the folder up one level.")
