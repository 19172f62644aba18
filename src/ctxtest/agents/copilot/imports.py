"""Imports. The text goes in right after the `@path`, so an importing file becomes several nodes around it."""

import re
from collections.abc import Iterator

from ctxtest.agents.copilot.documents import is_utf8, read_text
from ctxtest.agents.copilot.parts import dangling, unreadable
from ctxtest.agents.copilot.references import Reference, references
from ctxtest.agents.kit.nodes import combine
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Cause, Excerpt, Graph, Kind, Node, Place, Problem, Reason, Scope, SharedCause, State
from ctxtest.wording import shorten

MAX_DEPTH = 8
_MOVE_IN = "Move the text into the importing file."
_TEXT_SUFFIXES = (".md", ".mdx", ".mdc", ".markdown", ".txt")


def expand_imports(project: Project, host: Node, boundary: str) -> Graph:
    """`host` with all that it imports, in the model's order. No import may leave `boundary`."""
    real = project.tree.resolve(host.path)
    return combine(_Expansion(project, project.tree.resolve(boundary), real).parts(host, (real,)))


def unexpanded(project: Project, host: Node) -> Graph:
    """The files that `host` names, when it is of a kind that has no imports."""
    why = "Copilot CLI expands no imports in GEMINI.md, *.instructions.md or .claude/rules"
    fix = "Import it from AGENTS.md instead, or move its text in."
    targets = {_target(project, host, reference): reference for reference in references(host.text.text)}
    return combine(
        _left_out(project, host, reference, target, why, fix)
        for target, reference in targets.items()
        if target.lower().endswith(_TEXT_SUFFIXES) and project.tree.is_file(target)
    )


def with_unexpanded_imports(graph: Graph, project: Project) -> Graph:
    """Adds a problem for each import that stays out, unless its file arrives some other way."""
    missed = [node for node in graph.nodes if node.reason.cause is Cause.NOT_IMPORTED]
    if not missed:
        return graph
    arriving = {
        project.tree.resolve(node.path)
        for node in graph.nodes
        if node.state is State.SENT or node.reason.cause in (Cause.DUPLICATE, Cause.NEEDS_TOUCH)
    }
    problems = (
        Problem(Code.UNEXPANDED_IMPORT, node.imported_by, node.reason.why, node.reason.fix or _MOVE_IN)
        for node in missed
        if node.imported_by and project.tree.resolve(node.path) not in arriving
    )
    return graph._replace(problems=(*graph.problems, *problems))


class _Expansion:
    """The imports of one top file, within which each file is included once."""

    def __init__(self, project: Project, boundary: str, top: str) -> None:
        self._project, self._boundary, self._included = project, boundary, {top}

    def parts(self, host: Node, chain: tuple[str, ...]) -> Iterator[Graph]:
        text, start, line = host.text.text, 0, 1
        for reference in references(text):
            outcome = self._follow(host, reference, chain)
            if isinstance(outcome, Graph):
                yield outcome
                continue
            yield Graph((host._replace(text=Excerpt(text[start : reference.end], ((0, line),))),))
            start, line = reference.end, reference.line
            yield from self.parts(outcome, (*chain, self._project.tree.resolve(outcome.path)))
        if not start or text[start:].strip():
            yield Graph((host._replace(text=Excerpt(text[start:], ((0, line),))),))

    def _follow(self, host: Node, reference: Reference, chain: tuple[str, ...]) -> Node | Graph:
        """The imported file's node, or what explains that there is none."""
        project, place = self._project, Place(host.path, reference.line)
        target = _target(project, host, reference)
        if project.tree.is_dangling(target):
            return dangling(project, target, Kind.IMPORT, host.scope)
        if project.tree.entry(target) in (Entry.MISSING, Entry.LOOP):
            return _missing(project, host, reference, self._boundary)
        if project.tree.is_folder(target):
            return Graph()
        if (real := project.tree.resolve(target)) in self._included:
            return _repeat(project, target, host.scope, place, is_cycle=real in chain)
        if bar := self._bar(reference, real, len(chain)):
            return _left_out(project, host, reference, target, *bar)
        try:
            text = read_text(project, target)
        except Unreadable as error:
            return unreadable(project, target, Kind.IMPORT, host.scope, error)
        if not is_utf8(project, target):
            return _left_out(project, host, reference, target, "it is not valid UTF-8", "Save it as UTF-8.")
        self._included.add(real)
        reason = Reason(
            Cause.IMPORTED, f"{project.display_path(host.path)} imports it on line {reference.line}.", None, place
        )
        return Node(target, Kind.IMPORT, host.scope, State.SENT, reason, Excerpt(text.rstrip()), imported_by=place)

    def _bar(self, reference: Reference, real: str, depth: int) -> tuple[str, str] | None:
        if not paths.is_inside(real, self._boundary):
            where = (
                "the repository" if self._boundary == self._project.root else self._project.display_path(self._boundary)
            )
            return f"Copilot CLI imports nothing from outside {where}", f"Move the file into {where}."
        if reference.written.startswith(("/", "~/")):
            return "Copilot CLI imports only relative paths", "Write the path from the importing file's folder."
        if depth > MAX_DEPTH:
            return f"Copilot CLI follows imports {MAX_DEPTH} levels deep", "Import it from a file higher up."
        return None


def _base(project: Project, host: Node) -> str:
    """A linked file imports from the link's folder at the start, and from its target's after a read."""
    is_followed = host.scope is Scope.NESTED and host.kind is Kind.INSTRUCTION and project.tree.is_link(host.path)
    return paths.parent(project.tree.resolve(host.path) if is_followed else host.path)


def _target(project: Project, host: Node, reference: Reference) -> str:
    path = paths.join(_base(project, host), project.machine.expand_home(reference.written))
    tidy = paths.normalize(path)
    is_same = project.tree.resolve(tidy) == project.tree.resolve(path) and project.tree.entry(
        tidy
    ) is project.tree.entry(path)
    return tidy if is_same else path


def _left_out(project: Project, host: Node, reference: Reference, target: str, why: str, fix: str) -> Graph:
    place = Place(host.path, reference.line)
    reason = Reason(Cause.NOT_IMPORTED, f"{project.display_path(target)} is not imported: {why}.", fix, place)
    return Graph((Node(target, Kind.IMPORT, host.scope, State.IGNORED, reason, imported_by=place),))


def _repeat(project: Project, target: str, scope: Scope, place: Place, *, is_cycle: bool) -> Graph:
    reason = Reason(Cause.DUPLICATE, f"{project.display_path(target)} is already included.", None, Place(target))
    nodes = (Node(target, Kind.IMPORT, scope, State.IGNORED, reason, imported_by=place),)
    if not is_cycle:
        return Graph(nodes)
    message = (
        f"This imports {project.display_path(target)}, which is already being imported. Copilot CLI includes it once."
    )
    return Graph(nodes, (Problem(Code.IMPORT_CYCLE, place, message, "Remove one of the imports."),))


def _missing(project: Project, host: Node, reference: Reference, boundary: str) -> Graph:
    written, folder = reference.written, _base(project, host)
    bare = re.split(r"[#,*]", written)[0].rstrip("._")
    if bare != written and project.tree.is_file(meant := paths.normalize(paths.join(folder, bare))):
        why = f"Copilot CLI takes all of `{shorten(written)}` for its path"
        return _left_out(project, host, reference, meant, why, "Put a space after the path.")
    # Handles, packages and aliases also start with an @, and a personal file may be missing on purpose.
    is_path = written.lower().endswith(_TEXT_SUFFIXES) or written.startswith(("./", "../"))
    if not is_path or written.startswith(("/", "~")):
        return Graph()
    fix = "Correct the path, or put it in backticks."
    if project.tree.is_file(from_root := paths.join(boundary, written)):
        fix = (
            f"Write @{paths.relative(paths.normalize(from_root), folder)}: paths start at the importing file's folder."
        )
    message = f"@{shorten(written)} names no file, so Copilot CLI loads nothing for it."
    headline = (
        f"Several imports in {project.display_path(host.path)} name no file, so Copilot CLI loads nothing for them."
    )
    shared = SharedCause(Place(host.path), headline, "Correct each path: it starts at the importing file's folder.")
    place, is_personal = Place(host.path, reference.line), host.scope is Scope.USER
    return Graph(problems=(Problem(Code.BROKEN_IMPORT, place, message, fix, is_personal, shared),))
