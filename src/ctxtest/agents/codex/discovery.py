"""Puts the mechanisms together, in the order of Codex's first request."""

from ctxtest.agents.codex import roots
from ctxtest.agents.codex.boundary import root_boundary
from ctxtest.agents.codex.config import Config, codex_home, load_config, project_layer
from ctxtest.agents.codex.config_errors import config_errors, file_errors
from ctxtest.agents.codex.config_text import closing_text, opening_text
from ctxtest.agents.codex.ignored_settings import ignored_settings
from ctxtest.agents.codex.imports import unexpanded_imports
from ctxtest.agents.codex.instructions import fallback_names, global_instructions, project_instructions
from ctxtest.agents.codex.memories import memory_summary
from ctxtest.agents.codex.parts import withheld
from ctxtest.agents.codex.roles import roles
from ctxtest.agents.codex.runtimes import runtimes
from ctxtest.agents.codex.skills import skills
from ctxtest.agents.codex.trust import ProjectFolder, instructions_barred, project_folders, trust_problems
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import combine
from ctxtest.graph import Graph, Node, Reason, State

_ARRIVING = (State.SENT, State.MANUAL, State.UNREADABLE)


def discover(launch: Launch) -> Graph:
    project = launch.project
    base = load_config(project, codex_home(project, launch.cwd))
    folders = project_folders(launch, base)
    chain = roots.chain(project, launch.cwd, base.markers)
    config = load_config(project, base.home, tuple(folder.path for folder in folders if not folder.barred))
    graph = _context(launch, config, chain, folders)
    if barred := [folder for folder in folders if folder.barred]:
        all_trusted = load_config(project, base.home, tuple(folder.path for folder in folders))
        graph = _explain_trust(graph, _context(launch, all_trusted, chain, folders), barred)
        unused = (file_errors(project, project_layer(project, folder.path).file, trusted=False) for folder in barred)
        graph = combine([graph, *unused, Graph(problems=trust_problems(barred))])
    boundary = root_boundary(project, chain[0], base.markers, fallback_names(config))
    graph = combine([graph, boundary, unexpanded_imports(project, graph.nodes)])
    return _refused(graph, graph.refusal) if graph.refusal else graph


def _context(launch: Launch, config: Config, chain: tuple[str, ...], folders: list[ProjectFolder]) -> Graph:
    project = launch.project
    return combine(
        [
            config_errors(project, config),
            ignored_settings(project, config),
            runtimes(project, config),
            roles(project, config),
            opening_text(project, config),
            memory_summary(project, config),
            skills(project, config, chain, [folder.path for folder in folders]),
            global_instructions(project, config.home),
            project_instructions(project, config, chain, instructions_barred(project, config, launch.cwd)),
            closing_text(project, config),
        ]
    )


def _explain_trust(graph: Graph, trusted: Graph, barred: list[ProjectFolder]) -> Graph:
    """Whatever would arrive with trust, and does not without it, gets trust as its reason."""
    reason = next(folder.barred for folder in barred if folder.barred)
    waiting = {_identity(node): node for node in trusted.nodes if node.state in _ARRIVING}
    nodes = [_awaiting(node, waiting.get(_identity(node)), reason) for node in graph.nodes]
    known = set(map(_identity, graph.nodes))
    nodes += (withheld(node, reason) for identity, node in waiting.items() if identity not in known)
    names = tuple(dict.fromkeys(graph.configured_names + trusted.configured_names))
    return graph._replace(nodes=tuple(nodes), configured_names=names)


def _identity(node: Node) -> tuple[str, str, str]:
    return node.path, node.kind, node.name


def _awaiting(node: Node, trusted: Node | None, reason: Reason) -> Node:
    if trusted is None or trusted is node:
        return node

    def with_trust(loss: Reason) -> Reason:
        return loss._replace(why=f"{loss.why} {reason.why}", fix=reason.fix)

    if node.state not in _ARRIVING:
        return node._replace(state=State.IGNORED, reason=with_trust(node.reason)._replace(cause=reason.cause))
    if node.omissions and len(trusted.text.text) > len(node.text.text):
        first, *others = node.omissions
        return node._replace(omissions=(first._replace(reason=with_trust(first.reason)), *others))
    return node


def _refused(graph: Graph, refusal: Reason) -> Graph:
    nodes = (withheld(node, refusal) if node.state in _ARRIVING else node for node in graph.nodes)
    return graph._replace(nodes=tuple(nodes), budgets=())
