"""Each mechanism returns its own part of the graph. These are the parts that several of them need."""

from ctxtest.files.project import Project
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Gap, Kind, Node, Place, Reason, Scope, State


def withheld(node: Node, reason: Reason, state: State = State.IGNORED) -> Node:
    return Node(node.path, node.kind, node.scope, state, reason, name=node.name, aliases=node.aliases)


def refusal(why: str, fix: str, place: Place | None) -> Reason:
    return Reason(Cause.INVALID, f"Codex will not start: {why}.", fix, place)


def cannot_read(project: Project, path: str, error: Unreadable) -> Reason:
    why = f"{project.display_path(path)} cannot be read ({error}), so its effect on Codex is unknown."
    return Reason(Cause.UNREADABLE, why, "Make it readable and of an ordinary size, or remove it.", Place(path))


def unreadable_node(project: Project, path: str, kind: Kind, scope: Scope, error: Unreadable) -> Node:
    return Node(path, kind, scope, State.UNREADABLE, cannot_read(project, path, error))


def unreadable_config(project: Project, path: str, error: Unreadable) -> Gap:
    return Gap(cannot_read(project, path, error), instructions=True, skills=True, removes=True)


def dangling_node(project: Project, path: str, kind: Kind, scope: Scope, name: str = "") -> Node:
    why = (
        f"{project.display_path(path)} is a link to {project.tree.link_target(path)}, "
        f"which leads nowhere. Codex passes over it."
    )
    reason = Reason(Cause.DANGLING_LINK, why, "Point the link at something that exists, or remove it.", Place(path))
    return Node(path, kind, scope, State.IGNORED, reason, name=name)
