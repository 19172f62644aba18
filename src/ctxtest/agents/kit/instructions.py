"""Instruction files that are sent whole, and the losses of a file that is not UTF-8."""

from collections.abc import Iterable

from ctxtest.agents.kit.adapter import Agent
from ctxtest.agents.kit.nodes import combine, dangling, ignored, unreadable
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.text import Decoding, find_garbling, read_text
from ctxtest.graph import Cause, Excerpt, Graph, Kind, Node, Omission, Place, Problem, Reason, Scope, State

_SAVE_AS_UTF8 = "Save it as UTF-8."
_MAX_GARBLED_LINES = 100


def instruction_files(project: Project, agent: Agent, folders: Iterable[str], decoding: Decoding) -> Graph:
    """Return the agent's instruction file of each folder, in that order, for an agent that sends them all whole."""
    reason = Reason(Cause.DISCOVERED, f"{agent.title} reads {agent.instruction_file} in this folder.")
    candidates = [paths.join(folder, agent.instruction_file) for folder in folders]
    return combine(
        whole_file(project, path, Kind.INSTRUCTION, Scope.PROJECT, reason, decoding)
        for path in candidates
        if project.tree.is_present(path)
    )


@cached
def whole_file(
    project: Project,
    path: str,
    kind: Kind,
    scope: Scope,
    reason: Reason,
    decoding: Decoding,
    *,
    sends_whitespace: bool = False,
) -> Graph:
    """Return a graph of one node, which is sent for `reason` unless the file is empty or cannot be read.

    With `sends_whitespace`, a file that holds nothing else does not count as empty.
    """
    shown = project.display_path(path)
    if project.tree.is_dangling(path):
        return dangling(project, path, kind, scope)
    if project.tree.is_folder(path):
        return ignored(path, kind, scope, Reason(Cause.INVALID, f"{shown} is a folder.", "Rename it.", Place(path)))
    try:
        text = read_text(project, path, decoding)
    except Unreadable as error:
        return unreadable(project, path, kind, scope, error)
    if not (text if sends_whitespace else text.strip()):
        empty = Reason(Cause.EMPTY, f"{shown} is empty.", "Write the instructions in it, or remove it.", Place(path))
        return ignored(path, kind, scope, empty)
    node = Node(path, kind, scope, State.SENT, reason, Excerpt(text))
    return with_garbling(project, node, project.tree.read(path))


def with_garbling(project: Project, node: Node, raw: bytes, *, is_cut: bool = False) -> Graph:
    """Return the graph of `node`, with an omission and a problem if its bytes `raw` are not UTF-8."""
    omissions = garbled_lines(project, node.path, raw, is_cut=is_cut)
    if not omissions:
        return Graph((node,))
    return Graph((node._replace(omissions=(*node.omissions, *omissions)),), garbling_problems(omissions))


def garbled_lines(project: Project, path: str, raw: bytes, *, is_cut: bool = False) -> tuple[Omission, ...]:
    """Return the lines of a file that arrive garbled when an agent reads its bytes `raw` as UTF-8."""
    garbling = find_garbling(raw, is_cut=is_cut)
    if garbling is None:
        return ()
    shown = project.display_path(path)
    if garbling.is_utf16:
        why = f"{shown} is UTF-16. It is read as UTF-8, so its text arrives garbled."
        return (Omission(1, None, Reason(Cause.GARBLED, why, _SAVE_AS_UTF8, Place(path, 1))),)
    first, last = garbling.lines[0], garbling.lines[-1]
    why = f"{shown} is not valid UTF-8, from line {first}. Each character that cannot be decoded is replaced."
    reason = Reason(Cause.GARBLED, why, _SAVE_AS_UTF8, Place(path, first))
    if len(garbling.lines) > _MAX_GARBLED_LINES:
        return (Omission(first, last, reason),)
    return tuple(Omission(line, line, reason) for line in garbling.lines)


def garbling_problems(omissions: tuple[Omission, ...]) -> tuple[Problem, ...]:
    """Return the one problem for the result of `garbled_lines`, or none if that is empty."""
    for omission in omissions:
        reason = omission.reason
        if reason.place:
            return (Problem(Code.UNREADABLE_SURFACE, reason.place, reason.why, _SAVE_AS_UTF8, subject="encoding"),)
    return ()
