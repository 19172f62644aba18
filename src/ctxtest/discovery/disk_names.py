"""Gives each file of a graph the name that it has on the disk. An adapter uses the name that the agent asks for."""

from ctxtest.files.project import Project
from ctxtest.files.tree import Tree
from ctxtest.graph import Graph, Node, Place, Problem, Reason, State
from ctxtest.wording import series


def with_disk_names(project: Project, graph: Graph) -> Graph:
    """Return `graph` with each path as the disk writes it, such as `agents.md` where the agent opened `AGENTS.md`."""
    tree = project.tree
    if not tree.has_found_other_case:
        return graph
    return graph._replace(
        nodes=tuple(_node(tree, node) for node in graph.nodes),
        problems=tuple(_problem(tree, problem) for problem in graph.problems),
        gaps=tuple(gap._replace(reason=_reason(tree, gap.reason)) for gap in graph.gaps),
        configs=tuple(map(tree.name_on_disk, graph.configs)),
        runtimes=tuple(runtime._replace(place=_place(tree, runtime.place)) for runtime in graph.runtimes),
        refusal=graph.refusal and _reason(tree, graph.refusal),
        notes=(*graph.notes, *_notes(project, graph)),
    )


def _notes(project: Project, graph: Graph) -> list[str]:
    """Return a note on the files that arrive under a name which is not theirs, or none."""
    sent = (node.path for node in graph.nodes if node.state is State.SENT)
    shown = dict.fromkeys(project.display_path(path) for path in sent if project.tree.name_on_disk(path) != path)
    if not shown:
        return []
    return [f"This disk ignores case, so it finds {series(shown)} under another name. Linux does not."]


def _node(tree: Tree, node: Node) -> Node:
    return node._replace(
        path=tree.name_on_disk(node.path),
        reason=_reason(tree, node.reason),
        omissions=tuple(omission._replace(reason=_reason(tree, omission.reason)) for omission in node.omissions),
        imported_by=node.imported_by and _place(tree, node.imported_by),
        attachments=tuple(map(tree.name_on_disk, node.attachments)),
    )


def _problem(tree: Tree, problem: Problem) -> Problem:
    shared = problem.shared and problem.shared._replace(place=_place(tree, problem.shared.place))
    return problem._replace(place=_place(tree, problem.place), shared=shared)


def _reason(tree: Tree, reason: Reason) -> Reason:
    return reason._replace(place=reason.place and _place(tree, reason.place))


def _place(tree: Tree, place: Place) -> Place:
    return place._replace(path=tree.name_on_disk(place.path))
