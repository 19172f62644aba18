"""One instruction file. OpenCode sends it whole, decoded as UTF-8 whatever it really is."""

import codecs

from ctxtest.agents.opencode.parts import cannot_read, withheld
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Cause, Excerpt, Graph, Kind, Node, Omission, Place, Problem, Reason, Scope, State


@cached
def load_instructions(project: Project, path: str, scope: Scope, reason: Reason) -> Graph:
    """A graph of exactly one node."""
    node, shown = Node(path, Kind.INSTRUCTION, scope, State.SENT, reason), project.display_path(path)
    if project.tree.is_folder(path):
        return Graph((withheld(node, Reason(Cause.INVALID, f"{shown} is a folder.", "Rename it.")),))
    try:
        raw = project.tree.read(path)
    except Unreadable as error:
        return Graph((withheld(node, cannot_read(project, path, error), State.UNREADABLE),))
    text = raw.decode("utf-8-sig", errors="replace")
    if not text:
        return Graph((withheld(node, Reason(Cause.EMPTY, f"{shown} is empty.", "Write in it, or remove it.")),))
    node = node._replace(text=Excerpt(text))
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or 4 in (raw[0:8:2].count(0), raw[1:8:2].count(0)):
        return _garbled(node, 1, None, f"{shown} is UTF-16. OpenCode reads it as UTF-8, so its text arrives garbled.")
    if text.count("\ufffd") > raw.count("\ufffd".encode()):
        first, last = (1 + text.count("\n", 0, offset) for offset in (text.find("\ufffd"), text.rfind("\ufffd")))
        why = f"{shown} is not valid UTF-8, from line {first}. OpenCode replaces each character that it cannot decode."
        return _garbled(node, first, last, why)
    return Graph((node,))


def _garbled(node: Node, first: int, last: int | None, why: str) -> Graph:
    fix, place = "Save it as UTF-8.", Place(node.path, first)
    omission = Omission(first, last, Reason(Cause.GARBLED, why, fix, place))
    return Graph((node._replace(omissions=(omission,)),), (Problem(Code.UNREADABLE_SURFACE, place, why, fix),))
