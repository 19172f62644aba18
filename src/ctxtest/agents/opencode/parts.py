"""Each mechanism returns its own part of the graph. These are the parts that several of them need."""

import unicodedata

from ctxtest.files.project import Project
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Gap, Graph, Kind, Node, Place, Reason, Scope, State

_PUNCTUATION = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"


def withheld(node: Node, reason: Reason, state: State = State.IGNORED) -> Node:
    return Node(node.path, node.kind, node.scope, state, reason, name=node.name)


def refusal(why: str, fix: str, place: Place) -> Graph:
    return Graph(refusal=Reason(Cause.INVALID, why, fix, place))


def switched_off(variable: str) -> Reason:
    return Reason(Cause.EXCLUDED, f"{variable} is set, so OpenCode does not read it.", f"Unset {variable}.")


def cannot_read(project: Project, path: str, error: Unreadable) -> Reason:
    why = f"{project.display_path(path)} cannot be read ({error}), so its effect on OpenCode is unknown."
    return Reason(Cause.UNREADABLE, why, "Make it readable and of an ordinary size, or remove it.", Place(path))


def unreadable_config(project: Project, path: str, error: Unreadable) -> Graph:
    return Graph(gaps=(Gap(cannot_read(project, path, error), instructions=True, skills=True, removes=True),))


def dangling_node(project: Project, path: str, kind: Kind, scope: Scope, name: str = "") -> Node:
    why = (
        f"{project.display_path(path)} is a link to {project.tree.link_target(path)}, "
        f"which leads nowhere. OpenCode passes over it."
    )
    reason = Reason(Cause.DANGLING_LINK, why, "Point the link at something that exists, or remove it.", Place(path))
    return Node(path, kind, scope, State.IGNORED, reason, name=name)


def listing_order(name: str) -> tuple[list[int], str]:
    """As `localeCompare`: punctuation, digits, then letters, with case only breaking a tie."""
    bare = (c for c in unicodedata.normalize("NFD", name.casefold()) if not unicodedata.combining(c))
    return [_PUNCTUATION.index(c) - len(_PUNCTUATION) if c in _PUNCTUATION else ord(c) for c in bare], name.swapcase()
