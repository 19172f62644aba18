"""The start folders that a run looks from."""

from typing import TYPE_CHECKING

from ctxtest.agents import AGENTS
from ctxtest.analysis.request import ResolvedRequest
from ctxtest.contract.model import Contract, is_left_out
from ctxtest.discovery.folders import at_or_below, folders_that_may_hold, is_swept, with_any_name
from ctxtest.discovery.scenarios import StartConditions, under_each_answer
from ctxtest.files import paths
from ctxtest.files.project import Project, cached

if TYPE_CHECKING:
    from ctxtest.contract.patterns import PathPattern


def start_folders(resolved: ResolvedRequest) -> list[str]:
    """Return the folders that the sweep of any governing contract looks from, sorted."""
    swept = {folder for each in resolved.per_contract() for folder in swept_folders(each, each.contract, each.targets)}
    return at_or_below(sorted(swept), resolved.directory)


def swept_folders(
    resolved: ResolvedRequest, contract: Contract | None, agents: tuple[str, ...], *, with_ignored: bool = False
) -> list[str]:
    """Return the folders of the whole project in which one of `agents` has context of its own, sorted.

    `with_ignored` also counts the files and folders that Git ignores.
    """
    project = resolved.project
    ignore = resolved.ignore_under(contract) if with_ignored else ()
    folders = _folders_with_context(project, agents, with_ignored, ignore)
    for ignoring in (resolved.contract, contract):
        if ignoring and ignoring.ignore:
            folders = [folder for folder in folders if not is_left_out(project, ignoring, folder, is_folder=True)]
    return folders


@cached
def _folders_with_context(
    project: Project, agents: tuple[str, ...], with_ignored: bool, ignore: tuple["PathPattern", ...]
) -> list[str]:
    names = {name for agent in agents for name in AGENTS[agent].context_names}
    folders = _start_folders_with(project, names, with_ignored, ignore)
    # Config can name more instruction files, and only a graph knows which.
    configured = {
        name
        for agent in agents
        for folder in {project.root, *folders}
        for name in _configured_names(project, agent, folder)
    }
    # An inner `.git` changes what its folder gets, as context of its own would.
    boundaries = (top for top in folders_that_may_hold(project, (".git",)) if _is_inner_root(project, top))
    found = {*folders, *_start_folders_with(project, configured - names, with_ignored, ignore), *boundaries}
    if with_ignored:
        found.update(_pointed_from(project, agents, {project.root, *folders}, ignore))
    return sorted(found)


def _pointed_from(
    project: Project, agents: tuple[str, ...], configured: set[str], ignore: tuple["PathPattern", ...]
) -> list[str]:
    """Return the start folders from which a relative setting of one of the `configured` folders may match."""
    from ctxtest.discovery.guard_folders import folders_matching_from

    patterns: set[str] = set()
    for agent in agents:
        for folder in configured:
            has_own_folder = any(project.tree.is_folder(paths.join(folder, name)) for name in AGENTS[agent].own_folders)
            if has_own_folder or _has_config(project, agent, folder):
                by_granted = under_each_answer(
                    project, [agent], StartConditions(folder), lambda scenario: scenario.graph.start_patterns
                )
                patterns.update(*by_granted.values())
    candidates = [*project.inventory.folders, *_ignored_folders(project, ignore)]
    relative = [pattern for pattern in patterns if "\0" not in pattern and not paths.is_absolute(pattern)]
    return [each for each in set(folders_matching_from(project, candidates, relative)) if is_swept(project, each)]


def _ignored_folders(project: Project, ignore: tuple["PathPattern", ...]) -> list[str]:
    """Return the folders that Git ignores and that a guard searches."""
    from ctxtest.contract.patterns import search_ignored

    return search_ignored(project, ignore).searched


def _is_inner_root(project: Project, folder: str) -> bool:
    """Return whether `folder` has a `.git` of its own, and is neither the root nor a submodule."""
    has_git = folder != project.root and project.tree.exists(paths.join(folder, ".git"))
    return has_git and is_swept(project, folder) and not project.inventory.is_submodule(folder)


def _has_config(project: Project, agent: str, folder: str) -> bool:
    """Return whether the agent may have other settings in `folder` than in the folders above."""
    if folder == project.root:
        return True
    names = tuple(name for name in AGENTS[agent].context_names if not name.endswith(".md"))
    if not with_any_name(project, [folder], names):
        return False
    return any(project.tree.is_file(paths.join(folder, name)) for name in names)


def _configured_names(project: Project, agent: str, folder: str) -> set[str]:
    """Return the instruction file names that the agent's config adds when it starts in `folder`."""
    if not _has_config(project, agent, folder):
        return set()
    by_granted = under_each_answer(
        project, [agent], StartConditions(folder), lambda scenario: scenario.graph.configured_names
    )
    return {name for names in by_granted.values() for name in names}


def _start_folders_with(
    project: Project, names: set[str], with_ignored: bool, ignore: tuple["PathPattern", ...]
) -> list[str]:
    """Return the folders that an agent may start in and that hold one of `names`."""

    def counts(path: str) -> bool:
        is_there = project.tree.exists(path) or project.tree.is_link(path)
        return is_there and (with_ignored or not project.inventory.is_ignored(path))

    if not names:
        return []
    wanted = tuple(sorted(names))
    ignored = with_any_name(project, _ignored_folders(project, ignore), wanted) if with_ignored else []
    holding: set[str] = set()
    for name in wanted:
        for folder in (*folders_that_may_hold(project, (name,)), *ignored):
            if folder not in holding and is_swept(project, folder) and counts(paths.join(folder, name)):
                holding.add(folder)
    return sorted(holding)
