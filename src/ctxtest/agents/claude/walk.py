"""Loads a file and, depth first, what it imports. One walk visits each file once."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from ctxtest.agents.claude import reasons
from ctxtest.agents.claude.documents import read_document
from ctxtest.agents.claude.imports import Import, Imports, imports_of
from ctxtest.agents.claude.screening import Screen
from ctxtest.agents.claude.settings import Settings
from ctxtest.agents.claude.sources import Source
from ctxtest.agents.kit.adapter import Launch
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.files.store import Entry
from ctxtest.findings import Code
from ctxtest.graph import Assumption, Cause, Gap, Kind, Node, Place, Problem, Reason, Scope, State

MAX_HOPS = 4


class Outside(Enum):
    """When an import or a linked rule may leave the start folder."""

    ALWAYS = auto()
    IF_APPROVED = auto()
    NEVER = auto()


class Origin(NamedTuple):
    """What a file passes on to its imports."""

    scope: Scope
    reason: Reason
    outside: Outside


class Session:
    """What all the walks of one launch share."""

    def __init__(self, launch: Launch, settings: Settings) -> None:
        self.launch, self.project, self.cwd, self.settings = launch, launch.project, launch.cwd, settings
        self.screen = Screen(launch, settings)
        self.gaps: list[Gap] = []

    def allows(self, outside: Outside) -> bool:
        if outside is Outside.IF_APPROVED:
            return self.settings.imports_approved or self.launch.assume(Assumption.IMPORTS)
        return outside is Outside.ALWAYS


class _Step(NamedTuple):
    path: str
    kind: Kind
    exit: Place | None = None
    """The import or link by which this step leaves the start folder."""
    imported_by: Place | None = None
    trail: tuple[str, ...] = ()
    """The real paths of the files that lead here."""
    after_exit: bool = False
    follows_imports: bool = True


class Walk:
    """An `exhaustive` walk finds all that may load: it also takes the routes that an earlier visit would block."""

    def __init__(self, session: Session, *, exhaustive: bool = False) -> None:
        self.session, self._project, self._exhaustive = session, session.project, exhaustive
        self._first_name: dict[str, str] = {}
        self._denied_links: dict[str, Reason] = {}
        self._fewest_hops: dict[tuple[str, Kind, Scope], int] = {}

    def file(self, path: str, origin: Origin) -> list[Source]:
        return list(self._visit(_Step(path, Kind.INSTRUCTION), origin))

    def head(self, path: str, origin: Origin) -> Source | None:
        """The file without its imports, which are not even looked for."""
        return next(self._visit(_Step(path, Kind.INSTRUCTION, follows_imports=False), origin), None)

    def rule(self, path: str, origin: Origin, link: str | None) -> list[Source]:
        """`link` is the link, if any, by which the rule lies elsewhere."""
        leaves = link and not paths.is_inside(self._project.tree.resolve(path), self.session.cwd)
        return list(self._visit(_Step(path, Kind.RULE, Place(link) if link and leaves else None), origin))

    def _visit(self, step: _Step, origin: Origin) -> Iterator[Source]:
        project, entry = self._project, self._project.tree.entry(step.path)
        is_absent = entry in (Entry.MISSING, Entry.LOOP)
        if entry is Entry.FOLDER or (is_absent and not project.tree.is_link(step.path)):
            return
        real = project.tree.resolve(step.path)
        reason = reasons.imported(project, step.imported_by) if step.imported_by else origin.reason
        node = Node(step.path, step.kind, origin.scope, State.SENT, reason, imported_by=step.imported_by)
        is_outside = origin.outside is not Outside.ALWAYS and (step.after_exit or step.exit is not None)
        source = Source(node, real, is_outside)
        if obstacle := reasons.DANGLING if is_absent else self._screened(step, real, origin):
            yield source.withheld(obstacle)
        elif stopped := self._stopped(source, step, origin):
            yield stopped
        else:
            self._first_name.setdefault(real, step.path)
            self._fewest_hops[step.path, step.kind, origin.scope] = len(step.trail)
            yield from self._load(source, step, origin)

    def _screened(self, step: _Step, real: str, origin: Origin) -> Reason | None:
        if origin.scope is Scope.MANAGED:
            return None
        screen = self.session.screen
        excluded = screen.exclusion(step.path, real) if step.kind is Kind.RULE else screen.exclusion(step.path)
        return excluded or (None if origin.scope is Scope.USER else self._denial(step, real, origin))

    def _denial(self, step: _Step, real: str, origin: Origin) -> Reason | None:
        """A denied file counts as visited, so a denied link keeps its target out of the rest of the walk."""
        denial = self.session.screen.denial(step.path)
        if denial is None:
            return self._denied_links.get(real)
        is_new = step.path != real and real not in self._first_name and not self._exhaustive
        if is_new and len(step.trail) <= MAX_HOPS and (step.exit is None or self.session.allows(origin.outside)):
            self._denied_links.setdefault(real, reasons.behind_denied_link(self._project, step.path, denial))
        return denial

    def _stopped(self, source: Source, step: _Step, origin: Origin) -> Source | None:
        project, hops = self._project, len(step.trail)
        if self._exhaustive:
            is_visited = self._fewest_hops.get((step.path, step.kind, origin.scope), hops + 1) <= hops
        else:
            is_visited = source.real in self._first_name
        if is_visited:
            cycle = (_cycle(project, step, source.real),) if source.real in step.trail else ()
            return source.withheld(reasons.duplicate(project, self._first_name[source.real]))._replace(problems=cycle)
        if hops > MAX_HOPS:
            return _unexpanded(project, source, step.trail[-1], reasons.TOO_DEEP)
        fault = read_document(project, source.real).fault
        if step.exit is None or (fault and fault.cause is Cause.EMPTY) or self.session.allows(origin.outside):
            return None
        if origin.outside is Outside.NEVER:
            return source.withheld(reasons.OUTSIDE_ON_TOUCH._replace(place=step.exit))
        return source.withheld(reasons.needs_approval(step.exit))._replace(loss=_unapproved(project, step, step.exit))

    def _load(self, source: Source, step: _Step, origin: Origin) -> Iterator[Source]:
        document = read_document(self._project, source.real)
        node = source.node._replace(text=document.text, omissions=document.omissions)
        source = source._replace(node=node, problems=document.problems)
        if fault := document.fault:
            yield source.withheld(fault, State.UNREADABLE if fault.cause is Cause.UNREADABLE else State.IGNORED)
            return
        imports = imports_of(self._project, source.real) if step.follows_imports else Imports((), ())
        yield source._replace(problems=document.problems + imports.broken)
        for found in imports.found:
            yield from self._follow(found, source, (*step.trail, source.real), origin)

    def _follow(self, found: Import, importer: Source, trail: tuple[str, ...], origin: Origin) -> Iterator[Source]:
        place, real = Place(importer.node.path, found.line), self._project.tree.resolve(found.path)
        if found.obstacle:
            node = Node(found.path, Kind.IMPORT, origin.scope, State.IGNORED, found.obstacle, imported_by=place)
            yield _unexpanded(self._project, Source(node, real), importer.real, found.obstacle)
            return
        stays = paths.is_inside(found.path, self.session.cwd) and paths.is_inside(real, self.session.cwd)
        step = _Step(found.path, Kind.IMPORT, None if stays else place, place, trail, importer.is_outside)
        yield from self._visit(step, origin)


def _written_at(place: Place | None, real: str) -> Place:
    """An import's line in the real file, so that a link to that file does not repeat the finding."""
    return Place(real, place.line if place else None)


def _unexpanded(project: Project, source: Source, importer: str, reason: Reason) -> Source:
    message = f"{project.display_path(source.node.path)} is not imported. {reason.why}"
    place = _written_at(source.node.imported_by, importer)
    loss = Problem(Code.UNEXPANDED_IMPORT, place, message, reason.fix or "")
    return source.withheld(reason._replace(place=source.node.imported_by))._replace(loss=loss)


def _cycle(project: Project, step: _Step, real: str) -> Problem:
    names = " -> ".join(map(project.display_path, (*step.trail[step.trail.index(real) :], real)))
    message = f"These imports form a cycle: {names}. Each file still loads once."
    return Problem(Code.IMPORT_CYCLE, _written_at(step.imported_by, step.trail[-1]), message, "Remove this import.")


def _unapproved(project: Project, step: _Step, exit: Place) -> Problem:
    if step.trail:
        place, target, remedy = _written_at(exit, step.trail[-1]), step.path, "Move the text into this file"
        beside = paths.parent(exit.path) == paths.parent(step.path) and paths.name_of(exit.path) == "CLAUDE.md"
        remedy = f"Keep all the text in {paths.name_of(step.path)} and link CLAUDE.md to it" if beside else remedy
    else:
        place, target, remedy = exit, project.tree.resolve(exit.path), "Replace the link with a copy"
    message = (
        f"Started in a folder that does not hold {project.display_path(target)}, "
        f"Claude Code skips it until external imports are "
        "approved. A headless run never asks."
    )
    return Problem(Code.EXTERNAL_IMPORT_APPROVAL, place, message, f"{remedy}, or {reasons.APPROVE}.")
