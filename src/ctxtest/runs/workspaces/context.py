"""Which files of a project are context, to any agent."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from ctxtest.agents import AGENTS
from ctxtest.discovery.folders import is_swept
from ctxtest.discovery.scenarios import Scenario, StartConditions, under_each_answer
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Graph, Kind
from ctxtest.runs.agents.experiments import EXPERIMENT_RULES
from ctxtest.runs.workspaces.layout import folders_above, is_under, under

_GUIDING_KINDS = (Kind.INSTRUCTION, Kind.RULE, Kind.SKILL)
_GUIDING_FOLDERS = ("instructions", "rules", "skills", "commands")
_PERSONA_KINDS = (Kind.SUBAGENT, Kind.OUTPUT_STYLE)
_MARKDOWN_LINK = r"(?:\]\(|\]:[ \t]*)(?:<([^<>\n#]{1,500})|([^\s()<>#]{1,500}))"
_MAX_LINK_HOPS = 40


class Config(NamedTuple):
    """A file that can hold context among its other settings."""

    relative: str
    """Where its text lies, behind any links."""
    name: str
    """The file name by which the agent reads it, which gives its format."""
    agent: str


class Context(NamedTuple):
    """The relative paths of a project's context, files and links alike."""

    own: set[str]
    """The guidance, and the agents' config."""
    guidance: set[str]
    """Instruction files, rules, skills with their helper files, and links to these."""
    referenced: set[str]
    """The ordinary files that those import or link to."""
    personas: set[str]
    """Subagents and output styles with files of their own, and links to these."""
    configs: set[Config]


def context_names() -> set[str]:
    """Return the names of the files and folders that give any agent context."""
    return {name for agent in AGENTS for name in AGENTS[agent].context_names}


def holder_of(relative: str, names: Collection[str]) -> str | None:
    """The outermost folder to which `relative` gives context by its name alone. The root is empty."""
    starts = [start for name in names if (start := f"/{relative}/".find(f"/{name}/")) >= 0]
    return relative[: min(starts)].rstrip("/") if starts else None


def is_document(relative: str) -> bool:
    """Return whether the path names a Markdown file."""
    return relative.lower().endswith((".md", ".mdx", ".markdown"))


def find_context(project: Project, relative_paths: Collection[str], start: str) -> Context:
    """Return the context among `relative_paths`, which are all the project's, for agents started in `start`."""
    names = context_names()
    holders = {folder for folder, _ in _named(project, names)} | {project.root, start}
    swept = [folder for folder in sorted(holders) if project.tree.is_folder(folder) and is_swept(project, folder)]
    by_agent = {agent: [graph for folder in swept for graph in graphs_in(project, agent, folder)] for agent in AGENTS}
    graphs = [graph for own_graphs in by_agent.values() for graph in own_graphs]
    names |= {name for graph in graphs for name in graph.configured_names}
    named = {paths.join(folder, name): name for folder, name in _named(project, names)}
    guiding = {path for path, name in named.items() if is_document(name) or paths.name_of(name) in _GUIDING_FOLDERS}
    guidance = under(relative_paths, _relative_paths(project, guiding))
    found = {_whole(project, node.path) for graph in graphs for node in graph.nodes if node.kind in _GUIDING_KINDS}
    linked = _behind_links(project, relative_paths, guiding)
    guidance |= under(
        relative_paths,
        {relative for relative in _relative_paths(project, found) if not _is_all_in(relative, relative_paths, linked)},
    )
    own = guidance | under(relative_paths, _relative_paths(project, named))
    mentioned = {path for graph in graphs for path in _mentioned(graph)}
    mentioned |= set(_linked_documents(project, guidance | linked))
    reached = _behind_links(project, relative_paths, {*named, *found, *mentioned})
    configs = _configs(project, relative_paths, by_agent)
    personas = _personas(project, relative_paths, by_agent)
    personas |= _links_to(project, relative_paths, guidance | personas)
    return Context(own, guidance | _links_to(project, relative_paths, guidance), reached - own, personas, configs)


def _configs(project: Project, relative_paths: Collection[str], by_agent: Mapping[str, Sequence[Graph]]) -> set[Config]:
    found = set()
    for agent, graphs in by_agent.items():
        for graph in graphs:
            found |= {(path, agent) for path in graph.configs}
            found |= {(runtime.place.path, agent) for runtime in graph.runtimes}
    found |= _config_nodes(by_agent)
    for agent, rules in EXPERIMENT_RULES.items():
        found |= {(paths.join(folder, name), agent) for folder, name in _named(project, rules.config_files)}
    return {
        Config(relative, paths.name_of(path), agent)
        for path, agent in found
        for relative in _relative_paths(project, [project.tree.resolve(path)])
        if relative in relative_paths
    }


def _config_nodes(by_agent: Mapping[str, Sequence[Graph]]) -> set[tuple[str, str]]:
    """Return the path and the agent of each node whose file holds permissions as well as context."""
    found = set()
    for agent, rules in EXPERIMENT_RULES.items():
        if rules.is_config_node:
            nodes = (node for graph in by_agent[agent] for node in graph.nodes)
            found |= {(node.path, agent) for node in nodes if rules.is_config_node(node)}
    return found


def _personas(project: Project, relative_paths: Collection[str], by_agent: Mapping[str, Sequence[Graph]]) -> set[str]:
    graphs = [graph for own_graphs in by_agent.values() for graph in own_graphs]
    configs = {path for graph in graphs for path in graph.configs}
    found = {node.path for graph in graphs for node in graph.nodes if node.kind in _PERSONA_KINDS}
    for rules in EXPERIMENT_RULES.values():
        found |= {paths.join(folder, name) for folder, name in _named(project, rules.subagent_folders)}
    configs |= {path for path, _ in _config_nodes(by_agent)}
    return under(relative_paths, _relative_paths(project, found - configs))


def _named(project: Project, names: Collection[str]) -> Iterator[tuple[str, str]]:
    for folder in project.inventory.folders:
        listing = project.inventory.listing(folder)
        for name in (name for name in names if name.partition("/")[0] in listing):
            path = paths.join(folder, name)
            if project.tree.exists(path) or any(map(project.tree.is_link, paths.upwards(path, folder))):
                yield folder, name


def graphs_in(project: Project, agent: str, folder: str) -> Iterator[Graph]:
    """Return all that an agent could get when started in `folder`: at once or later, trusted or not."""

    def graphs_of(scenario: Scenario) -> list[Graph]:
        return [scenario.graph, scenario.later()]

    for graphs in under_each_answer(project, [agent], StartConditions(folder), graphs_of).values():
        yield from graphs


def _mentioned(graph: Graph) -> Iterator[str]:
    yield from graph.configs
    for node in graph.nodes:
        yield from (node.path, *node.attachments)


def _whole(project: Project, path: str) -> str:
    """A skill is its folder."""
    is_skill = paths.name_of(path) == "SKILL.md" and paths.parent(path) != project.root
    return paths.parent(path) if is_skill else path


def _relative_paths(project: Project, found: Iterable[str]) -> set[str]:
    """Where each path itself lies: the links on the way to it are followed, and its last part is not."""
    real = (paths.join(project.tree.resolve(paths.parent(path)), paths.name_of(path)) for path in found)
    return {paths.relative(path, project.root) for path in real if paths.is_inside(path, project.root)}


def _is_all_in(top: str, relative_paths: Collection[str], others: set[str]) -> bool:
    if top in relative_paths or not others:
        return top in others
    return all(relative in others for relative in relative_paths if relative.startswith(top + "/"))


def _behind_links(project: Project, relative_paths: Collection[str], tops: Iterable[str]) -> set[str]:
    """All that is at or below `tops`, through any chain of links, with the links themselves."""
    reached: set[str] = set()
    pending = set(tops)
    while pending:
        hops = {hop for path in pending for hop in _hops(project, path)}
        new = under(relative_paths, _relative_paths(project, hops)) - reached
        reached |= new
        pending = {path for relative in new if project.tree.is_link(path := paths.join(project.root, relative))} - hops
    return reached


def _hops(project: Project, path: str) -> Iterator[str]:
    """Each link on the way to `path`, and then where it leads."""
    for _ in range(_MAX_LINK_HOPS):
        link = next(filter(project.tree.is_link, reversed(paths.upwards(path, project.root))), None)
        yield link or path
        if link is None:
            return
        path = paths.normalize(paths.join(paths.parent(link), project.tree.link_target(link)) + path[len(link) :])


def _links_to(project: Project, relative_paths: Collection[str], targets: set[str]) -> set[str]:
    links = [relative for relative in relative_paths if project.tree.is_link(paths.join(project.root, relative))]
    if not links:
        return set()
    kept_folders = {
        folder for relative in relative_paths if relative not in targets for folder in folders_above(relative)
    }
    gone = targets | ({folder for relative in targets for folder in folders_above(relative)} - kept_folders)
    return {
        link
        for link in links
        if any(is_under(hop, gone) for hop in _relative_paths(project, _hops(project, paths.join(project.root, link))))
    }


def _linked_documents(project: Project, relative_paths: Iterable[str]) -> Iterator[str]:
    """Documents alone: code that a guide points at still comes from `ref`."""
    for relative in filter(is_document, relative_paths):
        path = paths.join(project.root, relative)
        try:
            text = project.tree.read(path).decode(errors="replace")
        except Unreadable:
            continue
        for target in filter(is_document, (unquote("".join(each)) for each in re.findall(_MARKDOWN_LINK, text))):
            folder = project.root if target.startswith("/") else paths.parent(path)
            yield paths.normalize(paths.join(folder, target.lstrip("/")))
