"""Nodes and graphs that the model does not get."""

from ctxtest.graph import NO_TEXT, Cause, Graph, Node, Reason, State

_STATES = {
    Cause.SHADOWED: State.SHADOWED,
    Cause.UNREADABLE: State.UNREADABLE,
    Cause.MANUAL_ONLY: State.MANUAL,
}


def withheld(node: Node, reason: Reason) -> Node:
    """`node` when the model does not get it. The body stays only where a person can still invoke it."""
    state = _STATES.get(reason.cause, State.IGNORED)
    body = node.body if state is State.MANUAL else NO_TEXT
    return node._replace(state=state, reason=reason, text=NO_TEXT, omissions=(), body=body)


def switched_off(graph: Graph, reason: Reason) -> Graph:
    """What is turned off has no faults and hides nothing from us."""
    return Graph(tuple(withheld(node, reason) for node in graph.nodes))
