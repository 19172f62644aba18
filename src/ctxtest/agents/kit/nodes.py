"""The pieces of a graph that every adapter needs, and the way to put them together."""

from collections.abc import Iterable
from itertools import chain
from typing import TypeVar

from ctxtest.agents.kit.adapter import Agent
from ctxtest.files.project import Project
from ctxtest.files.tree import Unreadable
from ctxtest.graph import NO_TEXT, Cause, Gap, Graph, Kind, Node, Place, Reason, Scope, State

T = TypeVar("T")


def combine(parts: Iterable[Graph]) -> Graph:
    """Return one graph of all the parts. Nodes keep their order and their repeats, and the first refusal stands."""
    graphs = list(filter(any, parts))  # Most parts are empty.
    if not graphs:
        return Graph()
    nodes, problems, gaps, configs, runtimes, budgets, notes, refusals, names, patterns = zip(*graphs, strict=True)
    return Graph(
        nodes=_joined(nodes),
        problems=_distinct(problems),
        gaps=_distinct(gaps),
        configs=_distinct(configs),
        runtimes=_joined(runtimes),
        budgets=_joined(budgets),
        notes=_joined(notes),
        refusal=next(filter(None, refusals), None),
        configured_names=_joined(names),
        start_patterns=_joined(patterns),
    )


def _joined(parts: tuple[tuple[T, ...], ...]) -> tuple[T, ...]:
    return tuple(chain.from_iterable(parts)) if any(parts) else ()


def _distinct(parts: tuple[tuple[T, ...], ...]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(chain.from_iterable(parts))) if any(parts) else ()


def withheld(node: Node, reason: Reason, state: State = State.IGNORED) -> Node:
    """Return `node` as it is when the model does not get it. The body stays only if a person can still invoke it."""
    return Node(
        node.path,
        node.kind,
        node.scope,
        state,
        reason,
        imported_by=node.imported_by,
        name=node.name,
        aliases=node.aliases,
        body=node.body if state is State.MANUAL else NO_TEXT,
    )


def ignored(path: str, kind: Kind, scope: Scope, reason: Reason, name: str = "") -> Graph:
    """Return the graph of one file that the agent passes over."""
    return Graph((Node(path, kind, scope, State.IGNORED, reason, name=name),))


def switched_off(graph: Graph, reason: Reason) -> Graph:
    """Return the nodes of `graph`, withheld. What is turned off on purpose has no faults, and hides nothing from us."""
    return Graph(tuple(withheld(node, reason) for node in graph.nodes))


def as_conditional(graph: Graph, reason: Reason | None = None) -> Graph:
    """Return `graph` with all that is sent made conditional, for `reason` or else for each node's own."""
    nodes = []
    for node in graph.nodes:
        if node.state is State.SENT:
            node = node._replace(state=State.CONDITIONAL, reason=reason or node.reason)
        nodes.append(node)
    return graph._replace(nodes=tuple(nodes))


def refuses_to_start(why: str, fix: str, place: Place | None) -> Graph:
    """Return the graph of a fault that makes the agent exit. `why` is a sentence that names the fault alone."""
    return Graph(refusal=Reason(Cause.INVALID, why, fix, place))


def apply_refusal(graph: Graph) -> Graph:
    """Return `graph` with nothing sent if the agent refuses to start. It is the last step of a `discover`."""
    if graph.refusal is None:
        return graph
    could_arrive = (State.SENT, State.CONDITIONAL, State.MANUAL, State.UNREADABLE)
    nodes = (withheld(node, graph.refusal) if node.state in could_arrive else node for node in graph.nodes)
    return graph._replace(nodes=tuple(dict.fromkeys(nodes)))


def without_linked_repeats(project: Project, graph: Graph) -> Graph:
    """Return `graph` with a fault of a file only under the first path, where links give the file several."""
    first_paths: dict[tuple[str, str, str], str] = {}
    problems = []
    for problem in graph.problems:
        path = problem.place.path
        first_path = first_paths.setdefault((project.tree.resolve(path), problem.code, problem.subject), path)
        if path == first_path:
            problems.append(problem)
    return graph._replace(problems=tuple(problems))


def cannot_read(project: Project, path: str, error: Unreadable) -> Reason:
    """Return the reason for a file or folder that we cannot read, or that is past one of our own limits."""
    why = f"{project.display_path(path)} cannot be read ({error}), so its effect is unknown."
    return Reason(Cause.UNREADABLE, why, "Make it readable and of an ordinary size, or remove it.", Place(path))


def unreadable(project: Project, path: str, kind: Kind, scope: Scope, error: Unreadable, name: str = "") -> Graph:
    """Return the graph of one file that the agent may load and we cannot read."""
    return Graph((Node(path, kind, scope, State.UNREADABLE, cannot_read(project, path, error), name=name),))


def unreadable_config(project: Project, path: str, error: Unreadable) -> Graph:
    """Return the gap of a config that we cannot read: it could add or remove anything."""
    gap = Gap(cannot_read(project, path, error), instructions=True, skills=True, removes=True)
    return Graph(gaps=(gap,))


def leads_nowhere(project: Project, path: str) -> Reason:
    """Return the reason for a link whose target does not exist."""
    why = f"{project.display_path(path)} is a link that leads nowhere, so nothing loads from it."
    return Reason(Cause.DANGLING_LINK, why, "Point the link at something that exists, or remove it.", Place(path))


def dangling(project: Project, path: str, kind: Kind, scope: Scope, name: str = "") -> Graph:
    """Return the graph of one link whose target does not exist."""
    return ignored(path, kind, scope, leads_nowhere(project, path), name)


def already_has(project: Project, agent: Agent, first: str) -> Reason:
    """Return the reason for a file whose text already arrives from the file `first`."""
    why = f"{agent.title} already has the same from {project.display_path(first)}."
    return Reason(Cause.DUPLICATE, why, place=Place(first))
