"""Plugins whose source is in the project: what a folder offers, and how the engine asks an agent about it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.findings import Code
from ctxtest.graph import Place, Problem

PLUGIN_SKILLS = "skills"
"""The folder in which every agent looks for a plugin's skills."""


class LocalPlugin(NamedTuple):
    """A plugin to take as installed, from its source folder."""

    folder: str
    name: str = ""
    """Which one, since a marketplace can make several plugins of one folder. Empty for all that the folder offers."""


class Offer(NamedTuple):
    """The plugins that one folder's manifest or marketplace offers to one agent."""

    plugins: tuple[LocalPlugin, ...] = ()
    problems: tuple[Problem, ...] = ()
    """The faults that belong to no plugin, such as an entry that leads nowhere."""
    remote: tuple[str, ...] = ()
    """The names of the entries whose files are somewhere else."""


class PluginReader(Protocol):
    """The module `local_plugins.py` of an agent that has `Agent.plugin_names`."""

    def offered(self, project: Project, folder: str) -> Offer:
        """Return what the folder offers to this agent: itself as a plugin, and the plugins that it lists."""


def chosen_from(offer: Offer, wanted: LocalPlugin) -> Sequence[LocalPlugin]:
    """Return the plugins of a folder's offer that `wanted` means. A marketplace that is no plugin means all of its."""
    if wanted.name:
        return [wanted]
    own = [plugin for plugin in offer.plugins if plugin.folder == wanted.folder]
    return own or offer.plugins


def entry_without_folder(project: Project, title: str, name: str, folder: str, place: Place) -> Problem:
    """Return the problem of a marketplace entry whose source is no folder."""
    message = f"{title} cannot install the plugin `{name}`, because there is no folder {project.display_path(folder)}."
    fix = "Correct the entry's `source`, which is relative to the marketplace's root, or remove the entry."
    return Problem(Code.SKIPPED_SKILL, place, message, fix, _may_be_built(project, folder), subject=name)


def missing_part(project: Project, title: str, key: str, path: str, place: Place) -> Problem:
    """Return the problem of a path in a manifest that leads nowhere."""
    message = f"`{key}` names {project.display_path(path)}, which does not exist, so {title} gets nothing from it."
    fix = "Correct the path, which is relative to the plugin's folder, or remove it."
    subject = f"{key}:{paths.name_of(path)}"
    # Generators name the usual folder in every manifest, also for plugins that have nothing to put there.
    harmless = paths.name_of(path) == key or _may_be_built(project, path)
    return Problem(Code.IGNORED_SETTING, place, message, fix, harmless, subject=subject)


def _may_be_built(project: Project, path: str) -> bool:
    """Return whether a missing path may be there in a release: Git ignores it, or it is in a submodule."""
    inventory = project.origin.inventory
    return inventory.is_ignored(path) or inventory.submodule_around(paths.parent(path)) is not None
