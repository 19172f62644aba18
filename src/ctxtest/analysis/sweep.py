"""The start folders that a run looks from."""

from ctxtest.agents import adapter_for
from ctxtest.analysis.request import ResolvedRequest
from ctxtest.contract.locating import is_left_out
from ctxtest.contract.model import Contract
from ctxtest.contract.patterns import PathPattern, search_ignored
from ctxtest.discovery.folders import DEPENDENCY_FOLDERS, at_or_below, folders_that_may_hold, with_any_name
from ctxtest.discovery.scenarios import StartConditions, under_each_answer
from ctxtest.files import paths
from ctxtest.files.site import Site, cached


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
    site = resolved.site
    folders = _folders_with_context(site, agents, with_ignored, resolved.ignore_under(contract) if with_ignored else ())
    for ignoring in (resolved.contract, contract):
        if ignoring and ignoring.ignore:
            folders = [folder for folder in folders if not is_left_out(site, ignoring, folder, is_folder=True)]
    return folders


@cached
def _folders_with_context(
    site: Site, agents: tuple[str, ...], with_ignored: bool, ignore: tuple[PathPattern, ...]
) -> list[str]:
    names = {name for agent in agents for name in adapter_for(agent).CONTEXT_NAMES}
    folders = _holding(site, names, with_ignored, ignore)
    # Config can name more instruction files, and only a graph knows which.
    configured = {
        name for agent in agents for folder in {site.root, *folders} for name in _configured_names(site, agent, folder)
    }
    # An inner `.git` changes what its folder gets, as context of its own would.
    boundaries = (top for top in folders_that_may_hold(site, (".git",)) if _is_inner_root(site, top))
    return sorted({*folders, *_holding(site, configured - names, with_ignored, ignore), *boundaries})


def _is_inner_root(site: Site, folder: str) -> bool:
    has_git = folder != site.root and site.tree.exists(paths.join(folder, ".git"))
    return has_git and is_swept(site, folder) and not site.inventory.is_submodule(folder)


def _configured_names(site: Site, agent: str, folder: str) -> set[str]:
    has_config = folder == site.root or any(
        site.tree.is_file(paths.join(folder, name))
        for name in adapter_for(agent).CONTEXT_NAMES
        if not name.endswith(".md")
    )
    if not has_config:
        return set()
    by_answers = under_each_answer(
        site, [agent], StartConditions(folder), lambda scenario: scenario.graph.configured_names
    )
    return {name for names in by_answers.values() for name in names}


def _holding(site: Site, names: set[str], with_ignored: bool, ignore: tuple[PathPattern, ...]) -> list[str]:
    def counts(path: str) -> bool:
        return (site.tree.exists(path) or site.tree.is_link(path)) and (
            with_ignored or not site.inventory.is_ignored(path)
        )

    if not names:
        return []
    wanted = tuple(sorted(names))
    candidates = folders_that_may_hold(site, wanted)
    if with_ignored:
        candidates = [*candidates, *with_any_name(site, search_ignored(site, ignore).searched, wanted)]
    return [
        folder
        for folder in candidates
        if is_swept(site, folder) and any(counts(paths.join(folder, name)) for name in wanted)
    ]


AGENT_FOLDERS = frozenset({".agents", ".claude", ".codex", ".copilot", ".cursor", ".gemini", ".opencode"})


def is_swept(site: Site, folder: str) -> bool:
    """Nobody starts an agent inside an agent's own folder, a skill, an installed dependency or a submodule."""
    route = paths.relative(folder, site.root)
    names = route.split("/")
    is_an_agents = not AGENT_FOLDERS.isdisjoint(names) or ".github/skills" in route
    return (
        not is_an_agents
        and DEPENDENCY_FOLDERS.isdisjoint(names)
        and site.inventory.submodule_around(folder) in (None, folder)
    )
