"""Files of an agent that is known only by its manual, where the manual does not say whether they load.

Such a file is CONDITIONAL with the cause UNDOCUMENTED. A verdict that it could change is UNKNOWN. It has no finding.
"""

from ctxtest.agents.kit.adapter import Agent
from ctxtest.agents.kit.instructions import whole_file
from ctxtest.agents.kit.nodes import combine
from ctxtest.agents.kit.unexpanded import named_files
from ctxtest.files.project import Project
from ctxtest.formats.text import UTF8_DROPPING_BOM
from ctxtest.graph import Cause, Graph, Kind, Reason, State


def not_stated(agent: Agent, question: str, fix: str) -> Reason:
    """Return the reason for an open question, which completes "The manual does not say"."""
    return Reason(Cause.UNDOCUMENTED, f"{agent.title}'s manual does not say {question}.", fix)


def in_doubt(graph: Graph, reason: Reason) -> Graph:
    """Return the nodes of `graph` that could arrive, each as one that may or may not. Its faults are dropped."""
    nodes = []
    for node in graph.nodes:
        if node.state in (State.SENT, State.CONDITIONAL):
            nodes.append(node._replace(state=State.CONDITIONAL, reason=reason))
        elif node.state is State.UNREADABLE or node.reason.cause is Cause.NEEDS_TOUCH:
            nodes.append(node._replace(reason=reason))
        else:
            nodes.append(node)
    return Graph(tuple(nodes), gaps=tuple(gap._replace(reason=reason) for gap in graph.gaps))


def with_possible_imports(project: Project, agent: Agent, graph: Graph) -> Graph:
    """Return `graph` with each file that its instruction files name with `@`, at any depth, in doubt."""
    fix = f"Put the text into {agent.instruction_file} itself."
    reason = not_stated(agent, "whether `@path` in an instruction file brings in that file", fix)
    pending = [node for node in graph.nodes if node.kind is Kind.INSTRUCTION]
    seen = {project.tree.resolve(node.path) for node in graph.nodes if node.state is State.SENT}
    parts = [graph]
    for node in pending:  # The list grows as files name more.
        if "@" not in node.text.text:
            continue
        for path, place in named_files(project, node.path, node.text).items():
            real = project.tree.resolve(path)
            if real in seen:
                continue
            seen.add(real)
            file = whole_file(project, path, Kind.IMPORT, node.scope, reason, UTF8_DROPPING_BOM)
            imported = in_doubt(file, reason).nodes[0]._replace(imported_by=place)
            parts.append(Graph((imported,)))
            pending.append(imported)
    return combine(parts)
