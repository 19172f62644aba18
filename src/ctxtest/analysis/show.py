"""`show`: what each agent gets, in order."""

from collections.abc import Collection, Iterator

from ctxtest.analysis.inspection import cut_line, disposition
from ctxtest.analysis.request import ResolvedRequest
from ctxtest.discovery.scenarios import open_scenario
from ctxtest.discovery.view import viewed_nodes
from ctxtest.files.project import Project
from ctxtest.graph import Node, Scope, State
from ctxtest.results.show import Context, Part, Shown


def show(resolved: ResolvedRequest, scopes: Collection[Scope], *, with_text: bool) -> Shown:
    """Return the sources and skills of each target in `scopes`, in load order."""
    project, conditions = resolved.project, resolved.own_conditions
    contexts = []
    for agent in resolved.targets:
        graph = open_scenario(project, agent, conditions).graph
        nodes = [node for node in viewed_nodes(project, agent, conditions) if node.scope in scopes]
        refusal = graph.refusal.why if graph.refusal else None
        contexts.append(Context(agent, refusal, graph.budgets, tuple(_parts(project, nodes, with_text))))
    return Shown(project.root, project.display_path(resolved.directory), tuple(contexts))


def _parts(project: Project, nodes: list[Node], with_text: bool) -> Iterator[Part]:
    depths: dict[str, int] = {}
    for node in nodes:
        is_sent = node.state is State.SENT
        depths[node.path] = depths.get(node.imported_by.path, -1) + 1 if node.imported_by else 0
        yield Part(
            path=project.display_path(node.path),
            kind=node.kind,
            scope=node.scope,
            disposition=disposition(node),
            is_sent=is_sent,
            reason=node.reason.why,
            depth=depths[node.path],
            name=node.name or None,
            bytes=node.sent_bytes if node.state in (State.SENT, State.CONDITIONAL) else None,
            lost_bytes=node.lost_bytes or None,
            cut_line=cut_line(node),
            text=node.text.text if with_text and is_sent else None,
        )
