"""Putting a graph together from its parts."""

from collections.abc import Iterable
from itertools import chain

from ctxtest.graph import NO_TEXT, Cause, Graph, Node, Reason, State

_STATES = {
    Cause.SHADOWED: State.SHADOWED,
    Cause.UNREADABLE: State.UNREADABLE,
    Cause.MANUAL_ONLY: State.MANUAL,
}


def merge(parts: Iterable[Graph]) -> Graph:
    graphs = list(parts)
    return Graph(
        nodes=tuple(chain.from_iterable(graph.nodes for graph in graphs)),
        problems=tuple(dict.fromkeys(chain.from_iterable(graph.problems for graph in graphs))),
        gaps=tuple(dict.fromkeys(chain.from_iterable(graph.gaps for graph in graphs))),
        configs=tuple(dict.fromkeys(chain.from_iterable(graph.configs for graph in graphs))),
        runtimes=tuple(chain.from_iterable(graph.runtimes for graph in graphs)),
        budgets=tuple(chain.from_iterable(graph.budgets for graph in graphs)),
        notes=tuple(chain.from_iterable(graph.notes for graph in graphs)),
    )


def withheld(node: Node, reason: Reason) -> Node:
    """`node` when the model does not get it. The body stays only where a person can still invoke it."""
    state = _STATES.get(reason.cause, State.IGNORED)
    body = node.body if state is State.MANUAL else NO_TEXT
    return node._replace(state=state, reason=reason, text=NO_TEXT, omissions=(), body=body)


def switched_off(graph: Graph, reason: Reason) -> Graph:
    """What is turned off has no faults and hides nothing from us."""
    return Graph(tuple(withheld(node, reason) for node in graph.nodes))
