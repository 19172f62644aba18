"""What is lost when Codex decodes an instruction file as UTF-8, whatever it really is."""

import codecs

from ctxtest.files.decoding import is_utf16
from ctxtest.files.project import Project
from ctxtest.findings import Code
from ctxtest.graph import Cause, Graph, Node, Omission, Place, Problem, Reason


def with_decoding_losses(project: Project, node: Node, raw: bytes) -> Graph:
    shown = project.display_path(node.path)
    if is_utf16(raw):
        first, last = 1, None
        why = f"{shown} is UTF-16. Codex reads it as UTF-8, so its text arrives garbled."
    elif lines := _invalid_lines(raw, is_cut=node.lost_bytes > 0):
        first, last = lines[0], lines[-1]
        why = f"{shown} is not valid UTF-8, from line {first}. Codex replaces each character that it cannot decode."
    else:
        return Graph(nodes=(node,))
    fix, place = "Save it as UTF-8.", Place(node.path, first)
    omission = Omission(first, last, Reason(Cause.GARBLED, why, fix, place))
    garbled = node._replace(omissions=(*node.omissions, omission))
    return Graph((garbled,), (Problem(Code.UNREADABLE_SURFACE, place, why, fix),))


def _invalid_lines(raw: bytes, *, is_cut: bool) -> list[int]:
    """The first and the last. A character that the budget cuts in two is no fault of the file."""
    if raw.isascii():
        return []
    text, length = codecs.utf_8_decode(raw, "replace", not is_cut)
    if text.count("\ufffd") == raw.count("\ufffd".encode(), 0, length):
        return []
    return [1 + text.count("\n", 0, offset) for offset in (text.find("\ufffd"), text.rfind("\ufffd"))]
