"""Checks each plugin whose source is in the project, as if it were installed alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ctxtest.agents import AGENTS, plugin_reader_for
from ctxtest.agents.kit.plugins import LocalPlugin, Offer
from ctxtest.analysis.problems import problems_of
from ctxtest.analysis.request import ResolvedRequest
from ctxtest.contract.model import is_left_out
from ctxtest.discovery.folders import DEPENDENCY_FOLDERS, at_or_below, folders_that_may_hold
from ctxtest.discovery.scenarios import Scenario, StartConditions, open_scenario
from ctxtest.files import paths
from ctxtest.files.machine import CLEAN_MACHINE
from ctxtest.files.project import Project, cached
from ctxtest.graph import PROJECT_SCOPES, Assumption, Kind, Problem, SharedCause, State
from ctxtest.results.check import CheckedPlugin


class PluginProblems(NamedTuple):
    """What is wrong with the project's plugins for one agent, and the files that they account for."""

    problems: list[Problem]
    considered: set[str]


def plugin_problems(resolved: ResolvedRequest, agent: str, known: Iterable[Problem]) -> PluginProblems:
    """Return the problems of the plugins at or below the inspected folder, except the `known` ones."""
    project = resolved.project
    offer = _offer(resolved, agent)
    problems = list(offer.problems)
    considered: set[str] = set()
    for plugin in offer.plugins:
        scenario = _installed_alone(project, agent, plugin)
        considered.update(node.path for node in scenario.graph.nodes)
        problems += (each for each in problems_of(scenario) if paths.is_inside(each.place.path, project.root))
    for folder in dict.fromkeys(plugin.folder for plugin in offer.plugins):
        from ctxtest.agents.kit.plugin_skills import passed_over_skills

        problems += passed_over_skills(project, folder, considered)
    repeated = set(problems).intersection(known) if problems else set()
    new = [problem for problem in dict.fromkeys(problems) if problem not in repeated]
    return PluginProblems(_with_shared_causes(new), considered)


def checked_plugins(resolved: ResolvedRequest) -> Iterator[CheckedPlugin]:
    """Yield what each target gets from each plugin."""
    project = resolved.project
    for agent in resolved.targets:
        for plugin in _offer(resolved, agent).plugins:
            nodes = _installed_alone(project, agent, plugin).graph.nodes
            offered = [n for n in nodes if n.scope in PROJECT_SCOPES and n.state in (State.SENT, State.MANUAL)]
            skills = sum(node.kind is Kind.SKILL for node in offered)
            yield CheckedPlugin(agent, plugin.name, project.display_path(plugin.folder), len(offered) - skills, skills)


def plugin_notes(resolved: ResolvedRequest) -> Iterator[str]:
    """Yield a sentence on the plugins that this run leaves out: remote ones, and those of other agents."""
    for agent in AGENTS.values():
        if agent.id in resolved.targets:
            remote = _offer(resolved, agent.id).remote
            if remote:
                yield f"{agent.id}: marketplace entries with a remote source are not checked ({len(remote):,})."
        elif folders := _manifest_folders(resolved, agent.id):
            shown = resolved.project.display_path(folders[0])
            where = "The root" if shown == "." else shown
            yield f"{where} has a plugin for {agent.id}, which was not checked. To check it, add --target {agent.id}."


def _manifest_folders(resolved: ResolvedRequest, agent: str) -> list[str]:
    """Return the inspected folder and those below it that have one of the agent's manifests, for the whole team."""
    project = resolved.project
    names = AGENTS[agent].plugin_names
    if not names:
        return []
    found = []
    for folder in at_or_below(folders_that_may_hold(project, names), resolved.directory):
        files = filter(project.tree.is_file, (paths.join(folder, name) for name in names))
        is_shared = not all(map(project.inventory.is_ignored, files))
        if is_shared and _is_own(resolved, folder):
            found.append(folder)
    return found


def _is_own(resolved: ResolvedRequest, folder: str) -> bool:
    """Return whether a folder is this team's to fix: no dependency, no submodule, and not ignored by the contract."""
    project = resolved.project
    if not DEPENDENCY_FOLDERS.isdisjoint(paths.relative(folder, project.root).split("/")):
        return False
    if project.inventory.submodule_around(folder):
        return False
    return not is_left_out(project, resolved.contract, folder, is_folder=True)


def _offer(resolved: ResolvedRequest, agent: str) -> Offer:
    """Return all that the project's manifests offer to one agent."""
    offers = [plugin_reader_for(agent).offered(resolved.project, each) for each in _manifest_folders(resolved, agent)]
    plugins = dict.fromkeys(plugin for offer in offers for plugin in offer.plugins)
    return Offer(
        tuple(plugin for plugin in plugins if _is_own(resolved, plugin.folder)),
        tuple(problem for offer in offers for problem in offer.problems),
        tuple(name for offer in offers for name in offer.remote),
    )


def _installed_alone(project: Project, agent: str, plugin: LocalPlugin) -> Scenario:
    """Return the start of someone who has nothing but this plugin: neither the author's home nor this repository."""
    stranger = _on_clean_machine(project)
    cwd = paths.join(stranger.machine.home, "project")
    return open_scenario(stranger, agent, StartConditions(cwd, ((Assumption.TRUST, True),), (), (plugin,)))


@cached
def _on_clean_machine(project: Project) -> Project:
    machine = CLEAN_MACHINE._replace(platform=project.machine.platform)
    stranger = Project(
        project.tree, machine, project.root, project.git, origin=project.origin, is_isolated=project.is_isolated
    )
    stranger.inventory = project.inventory  # The files are the same, and a second walk would double the cost.
    return stranger


def _with_shared_causes(problems: Sequence[Problem]) -> list[Problem]:
    """Return the problems with one cause for all that have the same fix, as a habit or a generator repeats a fault."""
    groups = defaultdict(list)
    for problem in problems:
        groups[problem.code, problem.harmless, problem.shared, problem.fix].append(problem)
    result = []
    for first, *others in groups.values():
        shared = first.shared
        if others and not shared:
            message = f"The plugins here have {len(others) + 1:,} faults of one kind."
            if first.harmless:  # An info is shown without its details.
                message += f" The first: {first.message}"
            shared = SharedCause(first.place, message, first.fix)
        result += [problem._replace(shared=shared) for problem in (first, *others)]
    return result
