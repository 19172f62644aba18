"""The summary of memories, which Codex sends when that feature is on."""

from ctxtest.agents.codex.config import Config
from ctxtest.agents.codex.parts import unreadable_node, withheld
from ctxtest.agents.codex.text import byte_length, trimmed_excerpt
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Cause, Excerpt, Graph, Kind, Node, Omission, Place, Problem, Reason, Scope, State

_MAX_BYTES = 10_000


@cached
def memory_summary(project: Project, config: Config) -> Graph:
    path = paths.join(config.home, "memories/memory_summary.md")
    if not project.tree.is_file(path):
        return Graph()
    node = Node(path, Kind.MEMORY, Scope.USER, State.SENT, Reason(Cause.CONFIGURED, "Codex's memories are on."))
    if off := _switched_off(config):
        return Graph(nodes=(withheld(node, off),))
    try:
        node = node._replace(text=trimmed_excerpt(project.tree.read(path).decode()))
    except Unreadable as error:
        return Graph(nodes=(unreadable_node(project, path, Kind.MEMORY, Scope.USER, error),))
    except UnicodeDecodeError:
        why, fix = f"Codex drops {project.display_path(path)}, which is not UTF-8.", "Save it as UTF-8."
        problem = Problem(Code.UNREADABLE_SURFACE, Place(path), why, fix)
        return Graph((withheld(node, Reason(Cause.GARBLED, why, fix)),), (problem,))
    if not node.text.text:
        return Graph(nodes=(withheld(node, Reason(Cause.EMPTY, f"{project.display_path(path)} is blank.")),))
    return _without_middle(project, node) if node.sent_bytes > _MAX_BYTES else Graph(nodes=(node,))


def _switched_off(config: Config) -> Reason | None:
    if not config.feature("memories", default=False):
        keys = ("features", "memories")
    elif not config.get("memories", "use_memories", default=True):
        keys = ("memories", "use_memories")
    else:
        return None
    fix = f"Set {'.'.join(keys)} = true in config.toml."
    return Reason(Cause.EXCLUDED, "Codex's memories are off.", fix, config.place(*keys))


def _without_middle(project: Project, node: Node) -> Graph:
    whole, raw = node.text, node.text.text.encode()
    head, tail = (part.decode(errors="ignore") for part in (raw[: _MAX_BYTES // 2], raw[-_MAX_BYTES // 2 :]))
    first, last = whole.line_at(len(head)), whole.line_at(len(whole.text) - len(tail))
    lost = len(raw) - byte_length(head + tail)
    why = f"Codex cuts {lost:,} bytes out of the middle of {project.display_path(node.path)} (lines {first} to {last})."
    fix = f"Shorten it to {_MAX_BYTES:,} bytes."
    cut = node._replace(
        text=Excerpt(f"{head}…{tail}", (*whole.marks, (len(head) + 1, last))),
        omissions=(Omission(first, last, Reason(Cause.OVER_BUDGET, why, fix)),),
        lost_bytes=lost,
    )
    return Graph((cut,), (Problem(Code.UNREADABLE_SURFACE, Place(node.path, first), why, fix),))
