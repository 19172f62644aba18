"""`@path` lines, sent as they are by an agent that has no imports. The named file stays out."""

import re
from collections.abc import Iterator

from ctxtest.agents.kit.adapter import Agent
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.text import UTF8, read_text
from ctxtest.graph import Cause, Excerpt, Graph, Kind, Node, Place, Problem, Reason, SharedCause, State

_MENTION = r"(?<![^\s(*_])@([^\s`]++)"
# A fence may stand in a quote or open a list item. The groups are its marks, and the rest of its line.
_FENCE = r"[\s>]*+(?:(?:[-*+]|\d++[.)])\s++)?(`{3,}+(?!.*`)|~{3,}+)(.*)"
_CLOSING_MARKS = ".,;:!?)]*_\"'"


def unexpanded_imports(project: Project, nodes: tuple[Node, ...], agent: Agent, fix: str) -> Graph:
    """Return a problem and a node for each file that sent instructions name with `@`, unless it arrives anyway."""
    sent = [node for node in nodes if node.state is State.SENT]
    mentions = [
        (node, place, target)
        for node in sent
        if node.kind is Kind.INSTRUCTION and "@" in node.text.text
        for target, place in named_files(project, node.path, node.text).items()
    ]
    if not mentions:
        return Graph()

    sent_files = {project.tree.resolve(node.path) for node in sent}
    sent_texts = {node.text.text.strip() for node in sent}
    known = {node.path for node in nodes}
    unread: dict[str, Node] = {}
    problems = []
    for node, place, target in mentions:
        if project.tree.resolve(target) in sent_files or _adds_nothing(project, target, sent_texts):
            continue
        problem = _problem(project, agent, place, target, fix)
        problems.append(problem)
        if target not in known:
            reason = Reason(Cause.NOT_IMPORTED, problem.message, fix, place)
            unread.setdefault(target, Node(target, Kind.IMPORT, node.scope, State.IGNORED, reason, imported_by=place))
    return Graph(tuple(unread.values()), tuple(problems))


def _problem(project: Project, agent: Agent, place: Place, target: str, fix: str) -> Problem:
    holder = project.display_path(place.path)
    named = project.display_path(target)
    message = f"{holder} names {named} with @, but {agent.title} has no imports, so that file is not sent."
    for_several = f"{holder} names files with @, but {agent.title} has no imports, so they are not sent."
    shared = SharedCause(Place(place.path), for_several, fix)
    return Problem(Code.UNEXPANDED_IMPORT, place, message, fix, shared=shared, subject=named)


def _adds_nothing(project: Project, path: str, sent_texts: set[str]) -> bool:
    """Return whether a file is blank, or a copy of one that is sent."""
    try:
        text = read_text(project, path, UTF8).strip()
    except Unreadable:
        return False
    return not text or text in sent_texts


@cached
def named_files(project: Project, path: str, excerpt: Excerpt, *more_folders: str) -> dict[str, Place]:
    """Return the existing files that the text names with `@`, each with its first mention.

    A relative name counts from the folder of `path`, and then from each of `more_folders`.
    """
    # The author of a linked file may count from the link or from its target.
    folders = (paths.parent(path), paths.parent(project.tree.resolve(path)), *more_folders)
    found: dict[str, Place] = {}
    for index, line in _prose_lines(excerpt.text):
        for written in re.findall(_MENTION, line):
            target = _named_file(project, written, folders)
            if target:
                found.setdefault(target, Place(path, excerpt.line_at(0) + index))
    return found


def _named_file(project: Project, written: str, folders: tuple[str, ...]) -> str | None:
    """Return the file that a word names, as it is or without an anchor and closing punctuation."""
    bare = written.partition("#")[0].rstrip(_CLOSING_MARKS)
    for name in dict.fromkeys((written, bare)):
        for folder in dict.fromkeys(folders):
            path = project.machine.path_from(name, folder)
            if project.tree.is_file(path):
                return path
    return None


def _prose_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the index and the text of each line with an `@` outside code blocks and comments, without code spans."""
    open_fence = ""
    in_comment = False
    in_indented_code = False
    after_blank = True
    for index, line in enumerate(text.split("\n")):
        fence = re.match(_FENCE, line) if "```" in line or "~~~" in line else None
        is_indented = line.startswith(("    ", "\t")) and not line.lstrip().startswith(("- ", "* "))
        in_indented_code = is_indented and (after_blank or in_indented_code)
        after_blank = not line.strip()
        if open_fence:
            if fence and fence[1].startswith(open_fence) and not fence[2].strip():
                open_fence = ""
        elif in_comment or line.lstrip().startswith("<!--"):
            in_comment = "-->" not in line
        elif fence:
            open_fence = fence[1]
        elif "@" in line and not in_indented_code:
            outside_spans = re.split("`+", line)[::2]
            yield index, "`".join(outside_spans)
