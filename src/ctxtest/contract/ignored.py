"""How far an assertion's search of the folders that Git ignores went, and what that means for a guard."""

from collections import Counter

from ctxtest.agents import AGENTS
from ctxtest.contract.model import Assertion
from ctxtest.contract.outcome import Outcome
from ctxtest.contract.patterns import PathPattern, ignored_folders_pointed_at, search_ignored
from ctxtest.discovery.folders import MAX_IGNORED_FOLDERS, at_or_below, walk_ignored, with_any_name
from ctxtest.discovery.scenarios import Scenario
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.results.check import Status
from ctxtest.wording import series


def further_context_folders(scenario: Scenario, assertion: Assertion) -> tuple[str, ...]:
    """Return the ignored folders with context that only this assertion's `source` or `ignore` brings within reach."""
    if scenario.is_settled:
        return ()
    return _further_context_folders(scenario.project, scenario.agent.id, assertion.source, assertion.ignore)


@cached
def _further_context_folders(
    project: Project, agent: str, source: PathPattern | None, ignore: tuple[PathPattern, ...]
) -> tuple[str, ...]:
    further = search_ignored(project, ignore).searched[len(walk_ignored(project).searched) :]
    if source:
        further += ignored_folders_pointed_at(project, source)
    return tuple(with_any_name(project, further, AGENTS[agent].context_names))


def left_out_folders(scenario: Scenario, assertion: Assertion) -> list[str]:
    """Return the ignored folders below the start folder that were skipped on purpose, as a report shows them."""
    if scenario.is_settled:
        return []
    left_out = _left_out_folders(scenario.project, assertion.source, assertion.ignore)
    return [scenario.project.display_path(folder) for folder in at_or_below(left_out, scenario.launch.cwd)[1:]]


@cached
def _left_out_folders(project: Project, source: PathPattern | None, ignore: tuple[PathPattern, ...]) -> list[str]:
    opened = set(ignored_folders_pointed_at(project, source)) if source else set()
    return [folder for folder in search_ignored(project, ignore).left_out if folder not in opened]


def cut_short(project: Project, ignore: tuple[PathPattern, ...], tops: tuple[str, ...]) -> Outcome | None:
    """Return UNKNOWN if the search stopped at its limit before it had seen all that is below `tops`."""
    if not any(_has_unreached(project, ignore, top) for top in tops):
        return None
    largest = _largest_ignored_folders(project, ignore)
    sentence = (
        f"It was not found, but the search stopped after {MAX_IGNORED_FOLDERS:,} folders that Git ignores. "
        f"Most are in {series(largest)}."
    )
    fix = f"List the folders that hold only build output under ignore, as in ignore: [/{largest[0]}/]."
    return Outcome(Status.UNKNOWN, (sentence,), fix, settled_by=("ignore",))


@cached
def _has_unreached(project: Project, ignore: tuple[PathPattern, ...], top: str) -> bool:
    unreached = search_ignored(project, ignore).unreached
    return any(paths.is_inside(folder, top) or paths.is_inside(top, folder) for folder in unreached)


@cached
def _largest_ignored_folders(project: Project, ignore: tuple[PathPattern, ...]) -> list[str]:
    """Return the outermost ignored folders that cost the search the most, as a report shows them."""
    walk = search_ignored(project, ignore)
    met = sorted([*walk.searched, *walk.unreached])
    entered = sorted(set(project.inventory.ignored_folders).difference(walk.left_out))
    sizes = Counter({top: len(at_or_below(met, top)) for top in entered})
    return [project.display_path(top) for top, _ in sizes.most_common(3)]
