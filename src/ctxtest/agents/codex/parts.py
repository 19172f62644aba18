"""Each mechanism returns its own part of the graph. These are the parts that several of them need."""

from ctxtest.files.site import Site
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Gap, Kind, Node, Place, Reason, Scope, State


def withheld(node: Node, reason: Reason, state: State = State.IGNORED) -> Node:
    return Node(node.path, node.kind, node.scope, state, reason, name=node.name, aliases=node.aliases)


def refusal(why: str, fix: str, place: Place | None) -> Reason:
    return Reason(Cause.INVALID, f"Codex will not start: {why}.", fix, place)


def cannot_read(site: Site, path: str, error: Unreadable) -> Reason:
    why = f"{site.show(path)} cannot be read ({error}), so its effect on Codex is unknown."
    return Reason(Cause.UNREADABLE, why, "Make it readable and of an ordinary size, or remove it.", Place(path))


def unreadable_node(site: Site, path: str, kind: Kind, scope: Scope, error: Unreadable) -> Node:
    return Node(path, kind, scope, State.UNREADABLE, cannot_read(site, path, error))


def unreadable_config(site: Site, path: str, error: Unreadable) -> Gap:
    return Gap(cannot_read(site, path, error), instructions=True, skills=True, removes=True)


def dangling_node(site: Site, path: str, kind: Kind, scope: Scope, name: str = "") -> Node:
    why = f"{site.show(path)} is a link to {site.tree.link_target(path)}, which leads nowhere. Codex passes over it."
    reason = Reason(Cause.DANGLING_LINK, why, "Point the link at something that exists, or remove it.", Place(path))
    return Node(path, kind, scope, State.IGNORED, reason, name=name)
