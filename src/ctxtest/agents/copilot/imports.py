"""Imports. The text goes in right after the `@path`, so an importing file becomes several nodes around it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ctxtest.agents.copilot.documents import unreadable_with_gap
from ctxtest.agents.kit.broken_imports import MissingImport, broken_imports
from ctxtest.agents.kit.nodes import combine, dangling
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.text import UTF8_DROPPING_BOM, find_garbling, read_text
from ctxtest.graph import Cause, Excerpt, Graph, Kind, Node, Place, Problem, Reason, Scope, State
from ctxtest.wording import shorten

MAX_DEPTH = 8
MAX_IMPORTS = 64
"""For one top file, at all levels together. Missing and repeated files do not count."""
_MOVE_IN = "Move the text into the importing file."
_TEXT_SUFFIXES = (".md", ".mdx", ".mdc", ".markdown", ".txt")
_TRAILING = ".,;:!?)]}"
_TOKEN = r"""`+|(?<![\w.-])@[^\s`<>"']++"""


class Reference(NamedTuple):
    """One `@path` in a text."""

    written: str
    line: int
    end: int
    """The offset at which the imported text goes in."""


def references(text: str) -> Iterator[Reference]:
    """Yield each `@path`. Copilot CLI goes line by line, and knows only fences and code spans of Markdown."""
    if "@" not in text:
        return
    offset = 0
    fence = ""
    for number, line in enumerate(text.split("\n"), 1):
        opening = line.lstrip()[:3]
        if fence:
            if opening == fence:
                fence = ""
        elif opening in ("```", "~~~"):
            fence = opening
        elif "@" in line:
            yield from (Reference(written, number, offset + end) for written, end in _in_line(line))
        offset += len(line) + 1


def _in_line(line: str) -> Iterator[tuple[str, int]]:
    """Yield each path outside code spans, with the offset of its end."""
    span = ""  # One that is never closed hides the rest of its line.
    for token in re.finditer(_TOKEN, line):
        if span:
            if token[0] == span:
                span = ""
        elif token[0].startswith("`"):
            span = token[0]
        else:
            written = token[0][1:].rstrip(_TRAILING)
            if "." in written or "/" in written:
                yield written, token.start() + 1 + len(written)


def expand_imports(project: Project, host: Node, boundary: str) -> Graph:
    """Return `host` with all that it imports, in the model's order. No import may leave `boundary`."""
    real = project.tree.resolve(host.path)
    return combine(_Expansion(project, project.tree.resolve(boundary), real).parts(host, (real,)))


def unexpanded(project: Project, host: Node) -> Graph:
    """Return the files that `host` names, when it is of a kind that has no imports."""
    why = "Copilot CLI expands no imports in GEMINI.md, *.instructions.md or .claude/rules"
    fix = "Import it from AGENTS.md instead, or move its text in."
    targets = {_target(project, host, reference): reference for reference in references(host.text.text)}
    return combine(
        _left_out(project, host, reference, target, why, fix)
        for target, reference in targets.items()
        if target.lower().endswith(_TEXT_SUFFIXES) and project.tree.is_file(target)
    )


def with_unexpanded_imports(graph: Graph, project: Project) -> Graph:
    """Return `graph` with a problem for each import that stays out, unless its file arrives some other way."""
    sent = {node.path for node in graph.nodes if node.state is State.SENT}
    missed = [node for node in graph.nodes if node.path not in sent and node.reason.cause is Cause.NOT_IMPORTED]
    if not missed:
        return graph
    arriving = {
        project.tree.resolve(node.path)
        for node in graph.nodes
        if node.state is State.SENT or node.reason.cause in (Cause.DUPLICATE, Cause.NEEDS_TOUCH)
    }
    problems = (
        Problem(
            Code.UNEXPANDED_IMPORT,
            node.imported_by,
            node.reason.why,
            node.reason.fix or _MOVE_IN,
            subject=project.display_path(node.path),
        )
        for node in missed
        if node.imported_by and project.tree.resolve(node.path) not in arriving
    )
    return graph._replace(problems=(*graph.problems, *problems))


class _Expansion:
    """The imports of one top file, within which each file is included once."""

    def __init__(self, project: Project, boundary: str, top: str) -> None:
        self._project = project
        self._boundary = boundary
        self._included = {top}

    def parts(self, host: Node, chain: tuple[str, ...]) -> Iterator[Graph]:
        """Yield the pieces of `host`, with each import between them. `chain` is the real paths down to `host`."""
        text = host.text.text
        start, line = 0, 1  # Where the next piece begins.
        missing = []
        for reference in references(text):
            outcome = self._follow(host, reference, chain)
            if isinstance(outcome, MissingImport):
                missing.append(outcome)
                continue
            if isinstance(outcome, Graph):
                yield outcome
                continue
            yield _piece(host, text[start : reference.end], line)
            start, line = reference.end, reference.line
            yield from self.parts(outcome, (*chain, self._project.tree.resolve(outcome.path)))
        yield Graph(problems=broken_imports(self._project, missing))
        if not start or text[start:].strip():
            yield _piece(host, text[start:], line)

    def _follow(self, host: Node, reference: Reference, chain: tuple[str, ...]) -> Node | Graph | MissingImport:
        """Return the imported file's node, or what explains that there is none."""
        project = self._project
        place = Place(host.path, reference.line)
        target = _target(project, host, reference)
        if project.tree.is_dangling(target):
            return dangling(project, target, Kind.IMPORT, host.scope)
        if project.tree.entry(target) in (Entry.MISSING, Entry.LOOP):
            return _missing(project, host, reference)
        if project.tree.is_folder(target):
            return Graph()
        real = project.tree.resolve(target)
        if real in self._included:
            return _repeat(project, target, host.scope, place, is_cycle=real in chain)
        refusal = self._why_refused(reference, real, depth=len(chain))
        if refusal:
            why, fix = refusal
            return _left_out(project, host, reference, target, why, fix)
        try:
            text = read_text(project, target, UTF8_DROPPING_BOM)
        except Unreadable as error:
            return unreadable_with_gap(project, target, Kind.IMPORT, host.scope, error)
        if find_garbling(project.tree.read(target)):
            return _left_out(project, host, reference, target, "it is not valid UTF-8", "Save it as UTF-8.")
        self._included.add(real)
        why = f"{project.display_path(host.path)} imports it on line {reference.line}."
        reason = Reason(Cause.IMPORTED, why, None, place)
        return Node(target, Kind.IMPORT, host.scope, State.SENT, reason, Excerpt(text.rstrip()), imported_by=place)

    def _why_refused(self, reference: Reference, real: str, depth: int) -> tuple[str, str] | None:
        """Return why Copilot CLI does not import a file that exists, with the fix, or None if it does."""
        if not paths.is_inside(real, self._boundary):
            is_root = self._boundary == self._project.root
            where = "the repository" if is_root else self._project.display_path(self._boundary)
            return f"Copilot CLI imports nothing from outside {where}", f"Move the file into {where}."
        if reference.written.startswith(("/", "~/")):
            return "Copilot CLI imports only relative paths", "Write the path from the importing file's folder."
        if depth > MAX_DEPTH:
            return f"Copilot CLI follows imports {MAX_DEPTH} levels deep", "Import it from a file higher up."
        if len(self._included) > MAX_IMPORTS:  # The top file is one of them.
            return f"Copilot CLI stops after {MAX_IMPORTS} imports for one file", "Join some of the imported files."
        return None


def _piece(host: Node, text: str, first_line: int) -> Graph:
    """Return the graph of a stretch of `host` between two imports."""
    return Graph((host._replace(text=Excerpt(text, ((0, first_line),))),))


def _base(project: Project, host: Node) -> str:
    """Return the folder that a file's imports start from.

    A linked file imports from the link's folder at the start, and from its target's after a read.
    """
    is_followed = host.scope is Scope.NESTED and host.kind is Kind.INSTRUCTION and project.tree.is_link(host.path)
    return paths.parent(project.tree.resolve(host.path) if is_followed else host.path)


def _target(project: Project, host: Node, reference: Reference) -> str:
    """Return the path of an import. It keeps its `..` where a link gives that another meaning."""
    path = paths.join(_base(project, host), project.machine.expand_home(reference.written))
    tidy = paths.normalize(path)
    tree = project.tree
    is_same = tree.resolve(tidy) == tree.resolve(path) and tree.entry(tidy) is tree.entry(path)
    return tidy if is_same else path


def _left_out(project: Project, host: Node, reference: Reference, target: str, why: str, fix: str) -> Graph:
    place = Place(host.path, reference.line)
    reason = Reason(Cause.NOT_IMPORTED, f"{project.display_path(target)} is not imported: {why}.", fix, place)
    return Graph((Node(target, Kind.IMPORT, host.scope, State.IGNORED, reason, imported_by=place),))


def _repeat(project: Project, target: str, scope: Scope, place: Place, *, is_cycle: bool) -> Graph:
    """Return the graph of an import whose file is already included."""
    shown = project.display_path(target)
    reason = Reason(Cause.DUPLICATE, f"{shown} is already included.", None, Place(target))
    nodes = (Node(target, Kind.IMPORT, scope, State.IGNORED, reason, imported_by=place),)
    if not is_cycle:
        return Graph(nodes)
    message = f"This imports {shown}, which is already being imported. Copilot CLI includes it once."
    problem = Problem(Code.IMPORT_CYCLE, place, message, "Remove one of the imports.", subject=shown)
    return Graph(nodes, (problem,))


def _missing(project: Project, host: Node, reference: Reference) -> Graph | MissingImport:
    """Return the file that punctuation keeps out, or else the import as one that names no file."""
    written = reference.written
    folder = _base(project, host)
    bare = re.split(r"[#,*]", written)[0].rstrip("._")
    meant = project.machine.path_from(bare, folder, expands_home=False)
    if bare != written and project.tree.is_file(meant):
        why = f"Copilot CLI takes all of `{shorten(written)}` for its path"
        return _left_out(project, host, reference, meant, why, "Put a space after the path.")
    return MissingImport(written, folder, Place(host.path, reference.line))
