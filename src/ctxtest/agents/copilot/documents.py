"""Reads a file as Copilot CLI does: as UTF-8, whatever it really is."""

from ctxtest.agents.copilot.parts import dangling, unreadable
from ctxtest.files.decoding import is_utf16
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Cause, Excerpt, Graph, Kind, Node, Omission, Place, Problem, Reason, Scope, State


@cached
def read_text(project: Project, path: str) -> str:
    """Raises Unreadable."""
    return project.tree.read(path).decode("utf-8-sig", errors="replace")


def whole_file(project: Project, path: str, kind: Kind, scope: Scope, reason: Reason) -> Graph:
    """A graph of one node, which is SENT unless the file cannot be read."""
    if project.tree.is_dangling(path):
        return dangling(project, path, kind, scope)
    try:
        node = Node(path, kind, scope, State.SENT, reason, Excerpt(read_text(project, path)))
    except Unreadable as error:
        return unreadable(project, path, kind, scope, error)
    if not node.text.text.strip():
        empty = Reason(
            Cause.EMPTY, f"{project.display_path(path)} is empty.", "Write the instructions in it.", Place(path)
        )
        return Graph((Node(path, kind, scope, State.IGNORED, empty),))
    if loss := decoding_loss(project, path):
        problem = Problem(Code.UNREADABLE_SURFACE, Place(path, loss.first_line), loss.reason.why, "Save it as UTF-8.")
        return Graph((node._replace(omissions=(loss,)),), (problem,))
    return Graph((node,))


def decoding_loss(project: Project, path: str) -> Omission | None:
    raw, text, shown = project.tree.read(path), read_text(project, path), project.display_path(path)
    if is_utf16(raw):
        first, last = 1, None
        why = f"{shown} is UTF-16. Copilot CLI reads it as UTF-8, so its text arrives garbled."
    elif not is_utf8(project, path):
        first, last = (1 + text.count("\n", 0, offset) for offset in (text.find("\ufffd"), text.rfind("\ufffd")))
        why = f"{shown} is not valid UTF-8, from line {first}. Copilot CLI replaces what it cannot decode."
    else:
        return None
    return Omission(first, last, Reason(Cause.GARBLED, why, "Save it as UTF-8.", Place(path, first)))


def is_utf8(project: Project, path: str) -> bool:
    return read_text(project, path).count("\ufffd") == project.tree.read(path).count("\ufffd".encode())
