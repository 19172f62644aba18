"""What Cursor's manual leaves open about any file: links, size, encoding, `.cursorignore`, and two of a kind."""

from collections import defaultdict
from collections.abc import Callable

from ctxtest.agents.cursor import AGENT
from ctxtest.agents.kit.nodes import already_has, combine, withheld
from ctxtest.agents.kit.skills import is_same_skill
from ctxtest.agents.kit.undocumented import in_doubt, node_in_doubt, not_stated
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.formats.gitignore import gitignore_matcher
from ctxtest.formats.text import UTF8_DROPPING_BOM, read_text
from ctxtest.graph import LISTED_KINDS, NO_TEXT, Cause, Graph, Kind, Node, Place, Reason, Scope, State

MAX_SURE_CHARACTERS = 100_000
"""Our own limit. The manual names none, and we take a shorter file to arrive whole."""

_LINK = not_stated(AGENT, "whether it follows links", "Keep the real file where Cursor reads it, and link to that.")
_SIZE = not_stated(AGENT, "how much of so long a file arrives", "Split it into shorter files.")
_ENCODING = not_stated(AGENT, "how it reads a file that is not UTF-8", "Save it as UTF-8.")
_IGNORED = not_stated(AGENT, "whether .cursorignore hides such a file", "Take the file out of .cursorignore.")
_SAME_TEXT = not_stated(AGENT, "whether it sends the same text twice", "Keep the text in one file.")
_SAME_NAME = not_stated(AGENT, "which of two with one name it lists", "Rename or remove one of the two.")


def unless_in_doubt(project: Project, cwd: str, graph: Graph) -> Graph:
    """Return `graph` with each file in doubt about which the manual leaves a question open."""
    nodes = []
    doubted = set()
    for node in graph.nodes:
        reason = None if node.reason.cause is Cause.UNDOCUMENTED else _open_question(project, cwd, node)
        nodes.append(node_in_doubt(node, reason) if reason else node)
        if reason:
            doubted.add(node.path)
    problems = tuple(problem for problem in graph.problems if problem.place.path not in doubted)
    return graph._replace(nodes=tuple(nodes), problems=problems)


def _open_question(project: Project, cwd: str, node: Node) -> Reason | None:
    if node.state is State.UNREADABLE:
        return None
    top = project.machine.home if node.scope is Scope.USER else cwd
    if any(map(project.tree.is_link, paths.upwards(node.path, top)[:-1])):
        return _LINK
    if len(node.text.text) > MAX_SURE_CHARACTERS:
        return _SIZE
    if any(omission.reason.cause is Cause.GARBLED for omission in node.omissions):
        return _ENCODING
    return _IGNORED if _may_be_ignored(project, cwd, node.path) else None


def _may_be_ignored(project: Project, cwd: str, path: str) -> bool:
    """Return whether the opened folder's `.cursorignore` covers a file."""
    ignore_file = paths.join(cwd, ".cursorignore")
    if not paths.is_inside(path, cwd) or not project.tree.is_file(ignore_file):
        return False
    try:
        return _ignore_matcher(project, ignore_file)(paths.relative(path, cwd))
    except Unreadable:
        return True


@cached
def _ignore_matcher(project: Project, path: str) -> Callable[[str], bool]:
    return gitignore_matcher(read_text(project, path, UTF8_DROPPING_BOM).splitlines())


def without_rivals(project: Project, graph: Graph) -> Graph:
    """Return `graph` with each text and each name surely sent at most once."""
    rivals: dict[tuple[Kind, str], list[Node]] = defaultdict(list)
    texts = set()
    nodes = []
    for node in graph.nodes:
        if node.kind in LISTED_KINDS and node.state in (State.SENT, State.CONDITIONAL):
            rivals[node.kind, node.name].append(node)
        elif node.state is State.SENT and node.kind is Kind.INSTRUCTION and node.scope is Scope.PROJECT:
            text = node.text.text.strip()
            nodes.append(node_in_doubt(node, _SAME_TEXT) if text in texts else node)
            texts.add(text)
        else:
            nodes.append(node)
    for of_one_name in rivals.values():
        nodes += _one_name(project, of_one_name).nodes
    return graph._replace(nodes=tuple(nodes))


def _one_name(project: Project, nodes: list[Node]) -> Graph:
    """Return the skills or subagents of one name. If they differ, only the name is surely listed."""
    first = next((node for node in nodes if node.state is State.SENT), None)
    if first is None:
        return Graph(tuple(nodes))
    others = [node for node in nodes if node is not first]
    if all(is_same_skill(project, node, first) for node in others):
        return Graph((first, *(withheld(node, already_has(project, AGENT, first.path)) for node in others)))
    if "/.cursor/agents/" in first.path and not any("/.cursor/agents/" in node.path for node in others):
        why = f"{project.display_path(first.path)} has the same name, and .cursor wins."
        loses = Reason(Cause.SHADOWED, why, "Rename one of the two.", Place(first.path))
        return Graph((first, *(withheld(node, loses, State.SHADOWED) for node in others)))
    name_only = first._replace(text=NO_TEXT, body=NO_TEXT, is_mention=True)
    return combine([Graph((name_only,)), in_doubt(Graph(tuple(nodes)), _SAME_NAME)])
