"""Puts a graph together from the parts that an adapter's mechanisms return."""

from collections.abc import Iterable
from itertools import chain

from ctxtest.graph import Graph


def combine(parts: Iterable[Graph]) -> Graph:
    """Nodes keep their order and their repeats. The first refusal stands."""
    graphs = list(parts)
    return Graph(
        nodes=tuple(chain.from_iterable(graph.nodes for graph in graphs)),
        problems=tuple(dict.fromkeys(chain.from_iterable(graph.problems for graph in graphs))),
        gaps=tuple(dict.fromkeys(chain.from_iterable(graph.gaps for graph in graphs))),
        configs=tuple(dict.fromkeys(chain.from_iterable(graph.configs for graph in graphs))),
        runtimes=tuple(chain.from_iterable(graph.runtimes for graph in graphs)),
        budgets=tuple(chain.from_iterable(graph.budgets for graph in graphs)),
        notes=tuple(chain.from_iterable(graph.notes for graph in graphs)),
        refusal=next((graph.refusal for graph in graphs if graph.refusal), None),
        configured_names=tuple(chain.from_iterable(graph.configured_names for graph in graphs)),
    )
