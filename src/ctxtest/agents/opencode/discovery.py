"""Puts the mechanisms together, in the order of OpenCode's requests."""

from collections.abc import Sequence

from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import combine
from ctxtest.agents.kit.unexpanded import unexpanded_imports
from ctxtest.agents.opencode import places
from ctxtest.agents.opencode.boundary import root_boundary
from ctxtest.agents.opencode.config import load_config
from ctxtest.agents.opencode.configured import configured_instructions
from ctxtest.agents.opencode.instructions import project_instructions, user_instructions
from ctxtest.agents.opencode.parts import withheld
from ctxtest.agents.opencode.personas import personas
from ctxtest.agents.opencode.reading import after_reads, within_reach
from ctxtest.agents.opencode.references import references
from ctxtest.agents.opencode.runtimes import runtimes
from ctxtest.agents.opencode.skills import skills
from ctxtest.files.project import Project, cached
from ctxtest.graph import Graph, Node, State

_ARRIVING = (State.SENT, State.CONDITIONAL, State.UNREADABLE)
_IMPORT_FIX = "List the file under instructions in opencode.json, or tell the model in words to read it."


def discover(launch: Launch) -> Graph:
    project, cwd = launch.project, launch.cwd
    config = load_config(project, cwd)
    agents, instructions = personas(project, config), _instructions(project, cwd)
    graph = combine(
        [
            config.graph,
            runtimes(project, config, places.config_folders(project, cwd)),
            agents.prompt,
            instructions,
            references(config),
            skills(project, config, cwd),
            agents.subagents,
            after_reads(launch, agents.rules, _loaded(instructions)),
            root_boundary(project, places.chain(project, cwd)[-1]),
        ]
    )
    if refusal := graph.refusal:
        return graph._replace(nodes=tuple(withheld(n, refusal) if n.state in _ARRIVING else n for n in graph.nodes))
    return combine([graph, unexpanded_imports(project, graph.nodes, "OpenCode", _IMPORT_FIX)])


def reach(launch: Launch, folders: Sequence[str]) -> Graph:
    return within_reach(launch, folders, _loaded(_instructions(launch.project, launch.cwd)))


@cached
def _instructions(project: Project, cwd: str) -> Graph:
    found = combine([user_instructions(project, cwd), project_instructions(project, cwd)])
    graph = combine([found, configured_instructions(project, load_config(project, cwd), cwd, _loaded(found))])
    loaded = _loaded(graph)
    nodes: dict[str, Node] = {}
    for node in graph.nodes:  # One node a path. A hidden file may also be a configured one.
        if node.state in _ARRIVING or node.path not in loaded:
            nodes.setdefault(node.path, node)
    return graph._replace(nodes=tuple(nodes.values()))


def _loaded(graph: Graph) -> set[str]:
    return {node.path for node in graph.nodes if node.state in _ARRIVING}
