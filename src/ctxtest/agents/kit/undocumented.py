"""Files of an agent that is known only by its manual, where the manual does not say whether they load.

Such a file is CONDITIONAL with the cause UNDOCUMENTED. A verdict that it could change is UNKNOWN. It has no finding.
"""

from ctxtest.agents.kit.adapter import Agent
from ctxtest.agents.kit.instructions import whole_file
from ctxtest.agents.kit.unexpanded import named_files
from ctxtest.files.project import Project, cached
from ctxtest.formats.text import UTF8_DROPPING_BOM
from ctxtest.graph import Cause, Graph, Kind, Node, Reason, State


def not_stated(agent: Agent, question: str, fix: str) -> Reason:
    """Return the reason for an open question, which completes "The manual does not say"."""
    return Reason(Cause.UNDOCUMENTED, f"{agent.title}'s manual does not say {question}.", fix)


def in_doubt(graph: Graph, reason: Reason) -> Graph:
    """Return the nodes of `graph` that could arrive, each as one that may or may not. Its faults are dropped."""
    nodes = tuple(node_in_doubt(node, reason) for node in graph.nodes)
    return Graph(nodes, gaps=tuple(gap._replace(reason=reason) for gap in graph.gaps))


def node_in_doubt(node: Node, reason: Reason) -> Node:
    """Return `node` as one that may or may not arrive, or as it is if it cannot."""
    if node.state in (State.SENT, State.CONDITIONAL):
        return node._replace(state=State.CONDITIONAL, reason=reason)
    if node.state is State.UNREADABLE or node.reason.cause is Cause.NEEDS_TOUCH:
        return node._replace(reason=reason)
    return node


def with_possible_imports(project: Project, agent: Agent, graph: Graph) -> Graph:
    """Return `graph` with each file that its instruction files name with `@`, at any depth, in doubt."""
    fix = f"Put the text into {agent.instruction_file} itself."
    reason = not_stated(agent, "whether `@path` in an instruction file brings in that file", fix)
    pending = [node for node in graph.nodes if "@" in node.text.text and node.kind is Kind.INSTRUCTION]
    if not pending:
        return graph
    seen = {project.tree.resolve(node.path) for node in graph.nodes if node.state is State.SENT}
    added = []
    for node in pending:  # The list grows as files name more.
        for real, imported in _possible_imports(project, node, reason):
            if real not in seen:
                seen.add(real)
                added.append(imported)
                if "@" in imported.text.text:
                    pending.append(imported)
    return graph._replace(nodes=(*graph.nodes, *added))


@cached
def _possible_imports(project: Project, node: Node, reason: Reason) -> list[tuple[str, Node]]:
    """Return the real path and the node of each file that `node` names with `@`."""
    found = []
    for path, place in named_files(project, node.path, node.text).items():
        file = whole_file(project, path, Kind.IMPORT, node.scope, reason, UTF8_DROPPING_BOM).nodes[0]
        found.append((project.tree.resolve(path), node_in_doubt(file, reason)._replace(imported_by=place)))
    return found
