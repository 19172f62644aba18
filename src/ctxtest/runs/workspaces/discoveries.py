"""What each agent would find in each variant's workspace, on a headless run."""

import hashlib
import os
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ctxtest.agents import AGENTS
from ctxtest.discovery.folders import walk_whole
from ctxtest.discovery.scenarios import Scenario, StartConditions, open_scenario
from ctxtest.discovery.view import is_projects
from ctxtest.files import paths
from ctxtest.files.machine import Machine
from ctxtest.files.project import Project, open_project
from ctxtest.files.store import DiskStore, with_slashes
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Graph, Kind, Node, Reason, State
from ctxtest.runs.agents.experiments import likely_agents
from ctxtest.runs.records import ContextFile, Discovery
from ctxtest.runs.spec.model import AgentCommand
from ctxtest.runs.workspaces.context import graphs_in
from ctxtest.wording import series

MAY_LOAD = (State.SENT, State.CONDITIONAL, State.MANUAL, State.UNREADABLE)
_LISTED = (Kind.SKILL, Kind.SUBAGENT)


class LintResult(NamedTuple):
    """What the agents find in all the variants."""

    discoveries: tuple[Discovery, ...]
    shared_context: tuple[str, ...]
    """The files outside the project that every variant gets."""
    warnings: tuple[str, ...]
    """Those from pinning the inputs too."""
    skills: dict[str, frozenset[str]]
    """By variant: the names of the skills that any known agent finds there."""
    files: tuple[ContextFile, ...]


class _Sight(NamedTuple):
    """Of one agent in one workspace."""

    discovery: Discovery
    outside: set[str]
    refusal: Reason | None
    looks: Hashable
    files: tuple[ContextFile, ...]


class Lint(NamedTuple):
    """What the agents find in one workspace."""

    sights: dict[str, _Sight]
    skills: frozenset[str]


def lint_workspace(cwd: str, machine: Machine, agents: Sequence[AgentCommand], varying: Collection[str] = ()) -> Lint:
    """Return what each agent would find if started in `cwd`. `varying` are the relative paths where variants differ."""
    cwd, sights = with_slashes(cwd), {}
    plain = open_project(cwd, machine, DiskStore())
    everyones = [open_scenario(plain, name, StartConditions(cwd)) for name in AGENTS]
    for agent in agents:
        project = project_for(agent, cwd, machine) if agent.env else plain
        scenarios = [
            open_scenario(project, name, StartConditions(cwd)) for name in likely_agents(agent.name, agent.command)
        ]
        sights[agent.name] = _sight(agent.name, project, scenarios, varying)
        everyones += scenarios
    skills = (node for scenario in everyones for node in _reachable(scenario) if node.kind is Kind.SKILL)
    return Lint(sights, frozenset(name for node in skills for name in (node.name, *node.aliases) if name))


def project_for(agent: AgentCommand, cwd: str, machine: Machine) -> Project:
    """Return the project at `cwd` as an agent sees it, with its own variables."""
    added = dict(agent.env)
    own = machine._replace(env={**machine.env, **added}, home=added.get("HOME", machine.home))
    return open_project(cwd, own, DiskStore())


def leftover_warnings(variant: str, cwd: str, machine: Machine, agents: Sequence[AgentCommand]) -> Iterator[str]:
    """Return warnings that name all that could still give context, in a workspace that should hold none."""
    cwd = with_slashes(cwd)
    for agent in agents:
        project = project_for(agent, cwd, machine)
        graphs = [graph for name in likely_agents(agent.name, agent.command) for graph in graphs_in(project, name, cwd)]
        files = sorted({path for graph in graphs for path in _leftover_files(project, graph)})
        if files:
            yield (
                f"The variant {variant} still gives {agent.name} context from {series(files, most=len(files))}, which"
                " eval cannot remove. Write a variant of your own that does."
            )
        programs = sorted(
            {
                f"{runtime.label} in {project.display_path(runtime.place.path)}"
                for graph in graphs
                for runtime in graph.runtimes
                if paths.is_inside(runtime.place.path, project.root)
            }
        )
        if programs:
            yield (
                f"The variant {variant} keeps tools and guards that may also give {agent.name} context:"
                f" {series(programs, most=len(programs))}. If one does, write a variant of your own without it."
            )


def _leftover_files(project: Project, graph: Graph) -> Iterator[str]:
    """Return the project's files that the agent could load, and those outside that the project makes it load."""
    for node in graph.nodes:
        is_chosen_here = node.reason.place is not None and paths.is_inside(node.reason.place.path, project.root)
        if node.state in MAY_LOAD and (is_chosen_here or paths.is_inside(node.path, project.root)):
            yield project.display_path(node.path)


def _reachable(scenario: Scenario) -> list[Node]:
    return [node for node in (*scenario.graph.nodes, *scenario.later().nodes) if node.state in MAY_LOAD]


def _sight(agent: str, project: Project, scenarios: Sequence[Scenario], varying: Collection[str]) -> _Sight:
    nodes = [node for scenario in scenarios for node in _reachable(scenario)]
    sent = [node for node in nodes if node.state is State.SENT]
    own = [node for node in sent if is_projects(project, node)]
    sources = (project.display_path(node.path) for node in own if node.kind not in _LISTED and not node.is_mention)
    skills = sorted({node.name for node in own if node.kind is Kind.SKILL})
    size = max(sum(node.sent_bytes for node in scenario.graph.nodes if node in own) for scenario in scenarios)
    return _Sight(
        Discovery(agent, "", tuple(dict.fromkeys(sources)), tuple(skills), size),
        {
            project.display_path(node.path)
            for node in sent
            if not is_projects(project, node) and project.tree.is_file(node.path)
        },
        scenarios[0].graph.refusal if len(scenarios) == 1 else None,
        tuple(_looks(scenario) for scenario in scenarios),
        tuple(_context_files(agent, project, scenarios, varying)),
    )


def _context_files(
    agent: str, project: Project, scenarios: Sequence[Scenario], varying: Collection[str]
) -> Iterator[ContextFile]:
    """Yield the project's files that the agent can load, and the varying ones, since it may be told to read those."""
    roles: dict[str, str] = {}
    for path, role in _loadable_files(scenarios):
        roles.setdefault(path, role)
    targets = set(map(os.path.realpath, roles))
    for path in (paths.join(project.root, relative) for relative in sorted(varying)):
        if project.tree.is_file(path):
            roles.setdefault(
                path, "loaded through a link" if os.path.realpath(path) in targets else "not loaded by itself"
            )
    for path, role in roles.items():
        if paths.is_inside(path, project.root):
            content = _content(project, path)
            size = None if content is None else len(content)
            digest = None if content is None else hashlib.sha256(content).hexdigest()[:16]
            yield ContextFile(agent, "", paths.relative(path, project.root), role, size, digest)


def _loadable_files(scenarios: Sequence[Scenario]) -> Iterator[tuple[str, str]]:
    """Yield each file that an agent can load, with its role. What it gets first, and in full, comes first."""
    at_start = [node for scenario in scenarios for node in scenario.graph.nodes]
    later = [node for scenario in scenarios for node in scenario.later().nodes]
    for nodes, is_at_start in ((at_start, True), (later, False)):
        for node in sorted(nodes, key=lambda node: (node.state is not State.SENT, node.kind in _LISTED)):
            if node.state in MAY_LOAD:
                yield node.path, _role(node, is_at_start)
    for scenario in scenarios:
        for path, role in sorted(_supporting_files(scenario).items()):
            if scenario.project.tree.is_file(path):
                yield path, role


def _role(node: Node, is_at_start: bool) -> str:
    """Return what a file is to the agent, and when it arrives."""
    if node.state is State.MANUAL:
        return f"{node.kind}, for a person to invoke"
    if node.state is State.SENT and is_at_start and not node.is_mention:
        return f"{node.kind}, listed" if node.kind in _LISTED else f"{node.kind}, sent at the start"
    return f"{node.kind}, loaded later or on a condition"


def _looks(scenario: Scenario) -> Hashable:
    """All that reaches the agent by itself, with its config and the helper files of its skills."""
    project, nodes = scenario.project, _reachable(scenario)
    return (
        tuple(
            (project.display_path(node.path), node.state, node.name, node.text.text, node.body.text) for node in nodes
        ),
        frozenset(
            (project.display_path(path), _content(project, path))
            for path in _supporting_files(scenario)
            if paths.is_inside(path, project.root)
        ),
    )


def _supporting_files(scenario: Scenario) -> dict[str, str]:
    """Return the agent's config, its programs and the files of its skills, each with its role."""
    project, nodes = scenario.project, _reachable(scenario)
    skills = {paths.parent(node.path) for node in nodes if paths.name_of(node.path) == "SKILL.md"}
    folders = (folder for top in skills if paths.is_inside(top, project.root) for folder in walk_whole(project, top))
    helpers = [paths.join(folder, name) for folder in folders for name in project.inventory.listing(folder)]
    helpers += [path for node in nodes for path in node.attachments]
    configs = [*scenario.graph.configs, *(runtime.place.path for runtime in scenario.graph.runtimes)]
    return dict.fromkeys(helpers, "file of a skill") | dict.fromkeys(configs, "config")


def _content(project: Project, path: str) -> bytes | None:
    try:
        return project.tree.read(path)
    except Unreadable:
        return None


def merge_lints(lints: Mapping[str, Lint], warnings: Sequence[str]) -> LintResult:
    """Return the findings of all variants together, with their warnings."""
    by_agent: dict[str, dict[str, _Sight]] = {}
    for variant, lint in lints.items():
        for agent, sight in lint.sights.items():
            by_agent.setdefault(agent, {})[variant] = sight
    shared = (set.intersection(*(sight.outside for sight in sights.values())) for sights in by_agent.values())
    return LintResult(
        tuple(replace(each.discovery, variant=name) for sights in by_agent.values() for name, each in sights.items()),
        tuple(sorted({path for each in shared for path in each})),
        (*warnings, *(warning for agent, sights in by_agent.items() for warning in _warnings(agent, sights))),
        {variant: lint.skills for variant, lint in lints.items()},
        tuple(
            replace(file, variant=name)
            for name, lint in lints.items()
            for sight in lint.sights.values()
            for file in sight.files
        ),
    )


def _warnings(agent: str, sights: Mapping[str, _Sight]) -> Iterator[str]:
    alike: dict[Hashable, list[str]] = {}
    for variant, sight in sights.items():
        alike.setdefault(sight.looks, []).append(variant)
        if sight.refusal:
            yield f"{agent} would not start in the variant {variant}. {sight.refusal.why}"
    for variants in (variants for variants in alike.values() if len(variants) > 1):
        yield (
            f"The variants {series(variants, most=len(variants))} look the same to {agent}: it gets the same"
            " instructions, skills and config in each. Change a file that it loads, or drop a variant."
        )
