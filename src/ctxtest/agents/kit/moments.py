"""What the agents share in turning the main conversation's graph into a subagent's."""

from collections.abc import Callable, Collection
from copy import copy

from ctxtest.agents.kit.adapter import Agent, Launch
from ctxtest.agents.kit.nodes import apply_refusal, withheld
from ctxtest.files import paths
from ctxtest.graph import NO_TEXT, Cause, Gap, Graph, Kind, Node, Omission, Place, Reason, State
from ctxtest.wording import closest, series

_COULD_ARRIVE = (State.SENT, State.CONDITIONAL, State.MANUAL, State.UNREADABLE)


def listed_subagent(graph: Graph, name: str) -> Node | None:
    """Return the custom subagent that the main conversation is offered under this name."""
    return next((node for node in _subagents(graph) if node.name == name and node.state is State.SENT), None)


def _subagents(graph: Graph) -> list[Node]:
    return [node for node in graph.nodes if node.kind is Kind.SUBAGENT]


def cannot_start(agent: Agent, graph: Graph, name: str, built_in: Collection[str]) -> Graph:
    """Return the graph of a subagent that is not on offer: a refusal, or a gap if what we cannot read may define it."""
    unread = [node.reason for node in _subagents(graph) if node.state is State.UNREADABLE]
    unread += [gap.reason for gap in graph.gaps if gap.instructions]
    if unread:
        return in_doubt(graph, unread[0])
    named = [node for node in _subagents(graph) if name in (node.name, _name_of_nameless(node))]
    if named:
        reason = named[0].reason
        return refused(graph, reason._replace(place=reason.place or Place(named[0].path)))
    names = sorted({*built_in, *(node.name for node in _subagents(graph) if node.state is State.SENT)})
    meant = closest(name, names)
    fix = f"Write {meant} if that is meant." if meant else f"Define it, or name one of {series(names)}."
    return refused(graph, Reason(Cause.NOT_SEARCHED, f"{agent.title} has no subagent called {name}.", fix))


def _name_of_nameless(node: Node) -> str | None:
    """Return the start of the file's name, for a subagent that is rejected before it has a name."""
    return None if node.name else paths.name_of(node.path).partition(".")[0]


def refused(graph: Graph, reason: Reason) -> Graph:
    """Return `graph` with nothing sent, because the subagent cannot start."""
    return apply_refusal(graph._replace(refusal=reason, budgets=()))


def in_doubt(graph: Graph, reason: Reason) -> Graph:
    """Return `graph` with a gap that leaves every verdict open."""
    gap = Gap(reason, instructions=True, skills=True, removes=True)
    return graph._replace(gaps=(gap, *graph.gaps), notes=(*graph.notes, reason.why))


def not_recorded(graph: Graph, why: str) -> Graph:
    """Return `graph` in doubt, for a kind of subagent that no recording shows."""
    return in_doubt(graph, Reason(Cause.UNREADABLE, why, "Check this subagent by hand, and leave it out here."))


def without(graph: Graph, is_lost: Callable[[Node], bool], reason: Reason) -> Graph:
    """Return `graph` with the nodes withheld that `is_lost` picks. One that never arrives keeps its own reason."""
    nodes = (withheld(node, reason) if node.state in _COULD_ARRIVE and is_lost(node) else node for node in graph.nodes)
    return graph._replace(nodes=tuple(nodes))


def without_skill_list(graph: Graph, reason: Reason) -> Graph:
    """Return `graph` with no skill listed, and no doubt about that."""
    gaps = tuple(gap._replace(skills=False) for gap in graph.gaps if gap.instructions)
    return without(graph, lambda node: node.kind is Kind.SKILL, reason)._replace(gaps=gaps)


def without_subagent_list(agent: Agent, graph: Graph) -> Graph:
    """Return `graph` for a subagent that is not told of the subagents."""
    why = f"{agent.title} does not give this subagent the list of subagents."
    reason = Reason(Cause.NOT_LISTED, why, "Put the text in this subagent's own body.")
    return without(graph, lambda node: node.kind is Kind.SUBAGENT, reason)


def own_body(subagent: Node) -> Node:
    """Return a listed subagent's node as that subagent itself gets it: the body, and not the description."""
    reason = Reason(Cause.CONFIGURED, f"It is the prompt of the subagent {subagent.name}.")
    rest = Reason(Cause.STRIPPED, "A subagent gets its body, and not its settings.", "Move the text into the body.")
    omissions = (Omission(1, None, rest),)
    return subagent._replace(reason=reason, text=subagent.body, body=NO_TEXT, omissions=omissions, size=None)


def with_body_first(graph: Graph, subagent: Node | None) -> Graph:
    """Return `graph` with a custom subagent's body at its start, in place of its withheld entry in the list."""
    if subagent is None:
        return graph
    own = (subagent.path, subagent.kind, subagent.name)
    others = (node for node in graph.nodes if node.state is State.SENT or (node.path, node.kind, node.name) != own)
    return graph._replace(nodes=(own_body(subagent), *others))


def before_reads(launch: Launch) -> Launch:
    """Return the same launch with nothing read. The questions that it is asked count for both."""
    start = copy(launch)
    start.touching = ()
    return start


def source_of(node: Node) -> tuple[str, Kind, Place | None]:
    """Return what is equal for one source in two graphs."""
    return node.path, node.kind, node.imported_by


def without_reads(graph: Graph, start: Graph, fix: str, place: Place | None) -> Graph:
    """Return `graph` for a subagent with no tool to read with: all that `start` lacks is withheld."""
    at_start = {source_of(node) for node in start.nodes if node.state in _COULD_ARRIVE}
    reason = Reason(Cause.EXCLUDED, "Only a read adds it, and this subagent has no tool to read with.", fix, place)
    return without(graph, lambda node: source_of(node) not in at_start, reason)
