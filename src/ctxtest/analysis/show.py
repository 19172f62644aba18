"""`show`: what each agent gets, in order."""

from collections import Counter
from collections.abc import Collection, Iterator
from math import ceil

from ctxtest.analysis.inspection import cut_line, disposition
from ctxtest.analysis.request import ResolvedRequest
from ctxtest.contract.verdicts import BYTES_A_TOKEN
from ctxtest.discovery.scenarios import StartConditions, open_scenario
from ctxtest.discovery.view import viewed_nodes
from ctxtest.files.project import Project
from ctxtest.graph import Kind, Node, Scope, State
from ctxtest.results.show import Context, Part, Shown

_Source = tuple[str, Kind, str]
"""The path, the kind and the name of a node."""


def show(resolved: ResolvedRequest, scopes: Collection[Scope], *, with_text: bool, by_size: bool = False) -> Shown:
    """Return the sources and skills of each target in `scopes`, in load order or with `by_size` largest first."""
    project, conditions = resolved.project, resolved.own_conditions
    contexts = []
    for agent in resolved.targets:
        graph = open_scenario(project, agent, conditions).graph
        nodes = [node for node in viewed_nodes(project, agent, conditions) if node.scope in scopes]
        refusal = graph.refusal.why if graph.refusal else None
        parts = list(_parts(project, nodes, _added_by_touching(project, agent, conditions), with_text))
        if by_size:
            parts = _largest_first(parts)
        contexts.append(Context(agent, refusal, graph.budgets, tuple(parts)))
    cwd = project.display_path(resolved.directory)
    return Shown(project.root, cwd, tuple(contexts), conditions.moment.subagent, conditions.moment.compacted)


def _added_by_touching(project: Project, agent: str, conditions: StartConditions) -> set[_Source]:
    """Return the sources that are sent after the stated reads, and not without them."""
    if not conditions.touching:
        return set()

    def sent(start: StartConditions) -> set[_Source]:
        nodes = open_scenario(project, agent, start).graph.nodes
        return {_source(node) for node in nodes if node.state is State.SENT}

    return sent(conditions) - sent(conditions._replace(touching=()))


def _source(node: Node) -> _Source:
    return node.path, node.kind, node.name


def _largest_first(parts: list[Part]) -> list[Part]:
    """Return what is sent, by size, and then the rest. The pieces of one source stay together."""
    sizes: Counter[tuple[str, Kind, str | None]] = Counter()
    for part in parts:
        sizes[part.source] += part.bytes or 0
    return sorted(parts, key=lambda part: (not part.is_sent, -sizes[part.source], part.path, part.kind))


def _parts(project: Project, nodes: list[Node], added: set[_Source], with_text: bool) -> Iterator[Part]:
    total = sum(node.sent_bytes for node in nodes if node.state is State.SENT)
    depths: dict[str, int] = {}
    for node in nodes:
        is_sent = node.state is State.SENT
        depths[node.path] = depths.get(node.imported_by.path, -1) + 1 if node.imported_by else 0
        size = node.sent_bytes if node.state in (State.SENT, State.CONDITIONAL) else None
        yield Part(
            path=project.display_path(node.path),
            kind=node.kind,
            scope=node.scope,
            disposition=disposition(node),
            is_sent=is_sent,
            reason=node.reason.why,
            cause=node.reason.cause,
            depth=depths[node.path],
            name=node.name or None,
            bytes=size,
            share=round(node.sent_bytes / total, 4) if is_sent and total else None,
            estimated_tokens=None if size is None else ceil(size / BYTES_A_TOKEN),
            added_by_touching=is_sent and _source(node) in added,
            lost_bytes=node.lost_bytes or None,
            cut_line=cut_line(node),
            text=node.text.text if with_text and is_sent else None,
        )
