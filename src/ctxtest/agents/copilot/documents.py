"""Reads a file as Copilot CLI does: as UTF-8, whatever it really is."""

from ctxtest.agents.copilot.parts import dangling, unreadable
from ctxtest.files.decoding import is_utf16
from ctxtest.files.site import Site, cached
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Code, Excerpt, Graph, Kind, Node, Omission, Place, Problem, Reason, Scope, State


@cached
def read_text(site: Site, path: str) -> str:
    """Raises Unreadable."""
    return site.tree.read(path).decode("utf-8-sig", errors="replace")


def whole_file(site: Site, path: str, kind: Kind, scope: Scope, reason: Reason) -> Graph:
    """A graph of one node, which is SENT unless the file cannot be read."""
    if site.tree.is_dangling(path):
        return dangling(site, path, kind, scope)
    try:
        node = Node(path, kind, scope, State.SENT, reason, Excerpt(read_text(site, path)))
    except Unreadable as error:
        return unreadable(site, path, kind, scope, error)
    if not node.text.text.strip():
        empty = Reason(Cause.EMPTY, f"{site.show(path)} is empty.", "Write the instructions in it.", Place(path))
        return Graph((Node(path, kind, scope, State.IGNORED, empty),))
    if loss := decoding_loss(site, path):
        problem = Problem(Code.UNREADABLE_SURFACE, Place(path, loss.first_line), loss.reason.why, "Save it as UTF-8.")
        return Graph((node._replace(omissions=(loss,)),), (problem,))
    return Graph((node,))


def decoding_loss(site: Site, path: str) -> Omission | None:
    raw, text, shown = site.tree.read(path), read_text(site, path), site.show(path)
    if is_utf16(raw):
        first, last = 1, None
        why = f"{shown} is UTF-16. Copilot CLI reads it as UTF-8, so its text arrives garbled."
    elif not is_utf8(site, path):
        first, last = (1 + text.count("\n", 0, offset) for offset in (text.find("\ufffd"), text.rfind("\ufffd")))
        why = f"{shown} is not valid UTF-8, from line {first}. Copilot CLI replaces what it cannot decode."
    else:
        return None
    return Omission(first, last, Reason(Cause.GARBLED, why, "Save it as UTF-8.", Place(path, first)))


def is_utf8(site: Site, path: str) -> bool:
    return read_text(site, path).count("\ufffd") == site.tree.read(path).count("\ufffd".encode())
