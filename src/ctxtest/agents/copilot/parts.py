"""Each mechanism returns its own part of the graph. These are the parts that several of them need."""

from ctxtest.files.project import Project
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Gap, Graph, Kind, Node, Place, Reason, Scope, State


def withheld(node: Node, reason: Reason, state: State = State.IGNORED) -> Node:
    return Node(node.path, node.kind, node.scope, state, reason, imported_by=node.imported_by, name=node.name)


def ignored(path: str, kind: Kind, scope: Scope, reason: Reason) -> Graph:
    return Graph((Node(path, kind, scope, State.IGNORED, reason),))


def cannot_read(project: Project, path: str, error: Unreadable) -> Reason:
    why = f"{project.display_path(path)} cannot be read ({error}), so its effect on Copilot CLI is unknown."
    return Reason(Cause.UNREADABLE, why, "Make it readable and of an ordinary size, or remove it.", Place(path))


def unreadable(project: Project, path: str, kind: Kind, scope: Scope, error: Unreadable) -> Graph:
    reason = cannot_read(project, path, error)
    gap = Gap(reason, instructions=kind is not Kind.SKILL, skills=kind is Kind.SKILL)
    return Graph((Node(path, kind, scope, State.UNREADABLE, reason),), gaps=(gap,))


def dangling(project: Project, path: str, kind: Kind, scope: Scope) -> Graph:
    why = (
        f"{project.display_path(path)} is a link to {project.tree.link_target(path)}, "
        f"which leads nowhere. Copilot CLI skips it."
    )
    fix = "Point the link at something that exists, or remove it."
    return ignored(path, kind, scope, Reason(Cause.DANGLING_LINK, why, fix, Place(path)))


def units(text: str) -> int:
    """The length as JavaScript counts it."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", errors="replace")) // 2
