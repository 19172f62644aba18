"""`@path` lines, sent as they are by an agent that has no imports. The named file stays out."""

import re
from collections.abc import Iterator

from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Cause, Excerpt, Graph, Kind, Node, Place, Problem, Reason, SharedCause, State

_MENTION = r"(?<![^\s(*_])@([^\s`]++)"
_FENCE = r"[\s>]*+(?:(?:[-*+]|\d++[.)])\s++)?(`{3,}+(?!.*`)|~{3,}+)(.*)"
_CLOSING_MARKS = ".,;:!?)]*_\"'"


def unexpanded_imports(project: Project, nodes: tuple[Node, ...], title: str, fix: str) -> Graph:
    sent = [node for node in nodes if node.state is State.SENT]
    mentions = [
        (node, place, target)
        for node in sent
        if node.kind is Kind.INSTRUCTION and "@" in node.text.text
        for place, target in _named_files(project, node.path, node.text)
    ]
    if not mentions:
        return Graph()
    arriving = {project.tree.resolve(node.path) for node in sent}
    texts = {node.text.text.strip() for node in sent} | {""}
    known = {node.path for node in nodes}
    unread: dict[str, Node] = {}
    problems = []
    for node, place, target in mentions:
        if project.tree.resolve(target) in arriving or _text_of(project, target) in texts:
            continue
        problems.append(problem := _problem(project, place, target, title, fix))
        if target not in known:
            reason = Reason(Cause.NOT_IMPORTED, problem.message, fix, place)
            unread.setdefault(target, Node(target, Kind.IMPORT, node.scope, State.IGNORED, reason, imported_by=place))
    return Graph(tuple(unread.values()), tuple(problems))


def _problem(project: Project, place: Place, target: str, title: str, fix: str) -> Problem:
    shown, named = project.display_path(place.path), project.display_path(target)
    message = f"{shown} names {named} with @, but {title} has no imports, so that file is not sent."
    headline = f"{shown} names files with @, but {title} has no imports, so they are not sent."
    shared = SharedCause(Place(place.path), headline, fix)
    return Problem(Code.UNEXPANDED_IMPORT, place, message, fix, shared=shared, subject=named)


@cached
def _text_of(project: Project, path: str) -> str | None:
    try:
        return project.tree.read(path).decode(errors="replace").strip()
    except Unreadable:
        return None


@cached
def _named_files(project: Project, path: str, excerpt: Excerpt) -> list[tuple[Place, str]]:
    folders = dict.fromkeys((paths.parent(path), paths.parent(project.tree.resolve(path))))
    found: dict[str, Place] = {}
    for index, line in _prose(excerpt.text):
        for written in re.findall(_MENTION, line):
            names = dict.fromkeys((written, written.partition("#")[0].rstrip(_CLOSING_MARKS)))
            spellings = (paths.join(folder, project.machine.expand_home(name)) for name in names for folder in folders)
            if target := next(filter(project.tree.is_file, map(paths.normalize, spellings)), None):
                found.setdefault(target, Place(path, excerpt.line_at(0) + index))
    return [(place, target) for target, place in found.items()]


def _prose(text: str) -> Iterator[tuple[int, str]]:
    """The lines with an `@` that are outside code blocks and comments, less their code spans."""
    fence, in_comment, in_indented_code, after_blank = "", False, False, True
    for index, line in enumerate(text.split("\n")):
        marker = re.match(_FENCE, line) if "```" in line or "~~~" in line else None
        is_indented = line.startswith(("    ", "\t")) and not line.lstrip().startswith(("- ", "* "))
        in_indented_code = is_indented and (after_blank or in_indented_code)
        after_blank = not line.strip()
        if fence:
            fence = "" if marker and marker[1].startswith(fence) and not marker[2].strip() else fence
        elif in_comment or line.lstrip().startswith("<!--"):
            in_comment = "-->" not in line
        elif marker:
            fence = marker[1]
        elif "@" in line and not in_indented_code:
            yield index, "`".join(re.split("`+", line)[::2])
