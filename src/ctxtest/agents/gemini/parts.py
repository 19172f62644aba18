"""Each mechanism returns its own part of the graph. These are the parts that several of them need."""

from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Gap, Graph, Kind, Node, Place, Reason, Scope, State

BLANKS = (
    "\t\n\v\f\r \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
"""What JavaScript trims."""


def locate(folder: str, spelling: str) -> str:
    """As Node resolves a path: by spelling, before any link is followed."""
    path = paths.normalize(paths.join(folder, spelling))
    return path[1:] if path.startswith("//") else path


def leads_nowhere(project: Project, path: str) -> bool:
    return project.tree.entry(path) in (Entry.MISSING, Entry.LOOP)


def withheld(node: Node, reason: Reason, state: State = State.IGNORED) -> Node:
    return Node(node.path, node.kind, node.scope, state, reason, imported_by=node.imported_by, name=node.name)


def left_out(path: str, kind: Kind, scope: Scope, reason: Reason) -> Graph:
    return Graph((Node(path, kind, scope, State.IGNORED, reason),))


def cannot_read(project: Project, path: str, error: Unreadable) -> Reason:
    why = f"{project.display_path(path)} cannot be read ({error}), so its effect on Gemini CLI is unknown."
    return Reason(Cause.UNREADABLE, why, "Make it readable and of an ordinary size, or remove it.", Place(path))


def unreadable_config(project: Project, path: str, error: Unreadable) -> Graph:
    return Graph(gaps=(Gap(cannot_read(project, path, error), instructions=True, skills=True, removes=True),))


def dangling(project: Project, path: str) -> Reason:
    why = f"{project.display_path(path)} is a link that leads nowhere. Gemini CLI passes over it."
    return Reason(Cause.DANGLING_LINK, why, "Point the link at something that exists, or remove it.", Place(path))


def same_as(project: Project, first: str) -> Reason:
    return Reason(Cause.DUPLICATE, f"Gemini CLI already has it as {project.display_path(first)}.", place=Place(first))
