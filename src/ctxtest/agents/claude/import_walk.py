"""The walk that loads a file with all that it imports."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from enum import StrEnum, auto
from typing import Any, NamedTuple, TypeVar

from ctxtest.agents.claude.imports import Import, imports_of
from ctxtest.agents.claude.screening import Screen
from ctxtest.agents.claude.settings import Settings
from ctxtest.agents.claude.sources import Source, read_instructions
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import leads_nowhere
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.findings import Code
from ctxtest.graph import Assumption, Cause, Gap, Kind, Node, Place, Problem, Reason, Scope, SharedCause, State
from ctxtest.wording import located

T = TypeVar("T")
_MAX_HOPS = 4
_MAX_RECORDINGS = 4
"""How many are kept of one load. Few cases recur: its imports are inside the start folder, or are approved or not."""

_APPROVE = "approve external imports when Claude Code asks in an interactive session"
_TOO_DEEP = Reason(
    Cause.NOT_IMPORTED,
    "It is five imports away from an instruction file, and Claude Code follows four.",
    "Import it from a file earlier in the chain.",
)
_NEEDS_APPROVAL = Reason(
    Cause.NEEDS_APPROVAL,
    "It lies outside the start folder, so Claude Code skips it until external imports are approved.",
    f"Start in a folder that holds it, or {_APPROVE}. To test as approved, set `assume: {{imports: true}}`.",
)
OUTSIDE_ON_READ = Reason(
    Cause.NOT_IMPORTED,
    "It lies outside the start folder. Claude Code never follows such an import or link for a nested file or a rule "
    "with `paths`, even with approval.",
    "Replace the import or link with a copy, or start Claude Code in a folder that holds both files.",
)


class Outside(StrEnum):
    """When an import or a linked rule may leave the start folder."""

    ALWAYS = auto()
    IF_APPROVED = auto()
    NEVER = auto()


class Provenance(NamedTuple):
    """Why a file loads, and the scope and the freedom that it passes on to its imports."""

    scope: Scope
    reason: Reason
    outside: Outside


class Session:
    """What all the walks of one launch share."""

    def __init__(self, launch: Launch, settings: Settings) -> None:
        self.launch = launch
        self.project = launch.project
        self.cwd = launch.cwd
        self.settings = settings
        self.screen = Screen(launch, settings)
        self.gaps: list[Gap] = []
        self._inside = paths.join(launch.cwd, "")
        self._is_approved = settings.imports_approved

    def allows(self, outside: Outside) -> bool:
        """Return whether a file may be reached outside the start folder. It may ask the launch for an assumption."""
        if outside is Outside.IF_APPROVED:
            return self._is_approved or self.launch.assume(Assumption.IMPORTS)
        return outside is Outside.ALWAYS

    def holds(self, path: str, real: str) -> bool:
        """Return whether a file is inside the start folder, both as it is named and as it really is."""
        return path.startswith(self._inside) and real.startswith(self._inside)

    def exclusion(self, *names: str) -> Reason | None:
        """Return why the file that has these paths is excluded, or None."""
        return self.screen.exclusion(*names)

    def denial(self, path: str) -> Reason | None:
        """Return why Claude Code may not read `path`, or None."""
        return self.screen.denial(path)


class _Step(NamedTuple):
    """One file that a walk reaches, and how."""

    path: str
    kind: Kind
    provenance: Provenance
    exit: Place | None = None
    """The import or link by which this step leaves the start folder."""
    imported_by: Place | None = None
    trail: tuple[str, ...] = ()
    """The real paths of the files that lead here."""
    after_exit: bool = False
    follows_imports: bool = True

    @property
    def key(self) -> tuple[str, Kind, Scope]:
        """What an exhaustive walk tells its visits apart by."""
        return self.path, self.kind, self.provenance.scope


# What a step yields is cached, because every start folder below a file takes the same steps to it.


@cached
def _may_be_a_file(project: Project, path: str) -> bool:
    """Return whether something other than a folder is at `path`, if only a link that leads nowhere."""
    entry = project.tree.entry(path)
    if entry in (Entry.MISSING, Entry.LOOP):
        return project.tree.is_link(path)
    return entry is not Entry.FOLDER


@cached
def _source_for(project: Project, step: _Step) -> Source:
    """Return the source that a step leads to, without its text."""
    scope, reason, outside = step.provenance
    if step.imported_by:
        importer = located(project.display_path(step.imported_by.path), step.imported_by.line)
        reason = Reason(Cause.IMPORTED, f"{importer} imports it.", place=step.imported_by)
    node = Node(step.path, step.kind, scope, State.SENT, reason, imported_by=step.imported_by)
    is_outside = outside is not Outside.ALWAYS and (step.after_exit or step.exit is not None)
    return Source(node, project.tree.resolve(step.path), is_outside)


@cached
def _loaded(project: Project, step: _Step) -> Source:
    """Return the source that a step leads to, with its text and the problems of its imports."""
    source = _source_for(project, step)
    source = source.with_text(read_instructions(project, source.real))
    if not source.is_sent or not step.follows_imports:
        return source
    return source.with_problems(*imports_of(project, source.real).broken)


@cached
def _awaiting_approval(project: Project, step: _Step, exit_place: Place) -> Source:
    """Return the source of a step that leaves the start folder at `exit_place`, and is not approved."""
    waiting = _source_for(project, step).withheld(_NEEDS_APPROVAL._replace(place=exit_place))
    return waiting._replace(loss=_unapproved(project, step, exit_place))


class _Visits:
    """What a walk remembers of the files that it has come to."""

    def __init__(self) -> None:
        self.reals: set[str] = set()
        self.first_name: dict[str, str] = {}
        self.denied_links: dict[str, Reason] = {}
        self.fewest_hops: dict[tuple[str, Kind, Scope], int] = {}

    def add(self, other: "_Visits") -> None:
        """Take over the visits of a walk that came to other files."""
        self.reals |= other.reals
        self.first_name |= other.first_name
        self.denied_links |= other.denied_links
        self.fewest_hops |= other.fewest_hops


_Answers = dict[tuple[Callable[..., Any], tuple[Hashable, ...]], Any]
"""Each question to a session with its arguments, and the answer, in the order in which they were asked."""


class _Recording(NamedTuple):
    """What one load gave on a walk of its own. It gives the same in any session that has the same answers."""

    answers: _Answers
    sources: list[Source]
    gaps: list[Gap]
    visits: _Visits


class _VisitedBefore(Exception):
    """A load that is being recorded has come to a file of an earlier one, and so depends on more than its answers."""


@cached
def _recordings(project: Project, *load: Hashable) -> list[_Recording]:
    """Return the recordings of one load, the latest first. `ImportWalk.shared` adds to them."""
    return []


class ImportWalk:
    """Loads files and, depth first, what they import. One walk visits each file once.

    An `exhaustive` walk finds all that may load: it also goes where an earlier visit would block the way.
    """

    def __init__(self, session: Session, *, exhaustive: bool = False) -> None:
        self.project = session.project
        self.gaps = session.gaps
        self._session = session
        self._exhaustive = exhaustive
        self._is_screened = not session.screen.is_empty
        self._visits = _Visits()
        self._answers: _Answers = {}
        self._off_limits: Collection[str] = ()

    def afresh(self) -> "ImportWalk":
        """Return a plain walk that has visited nothing. Its gaps and its questions count as this one's."""
        walk = ImportWalk(self._session)
        walk.gaps, walk._answers = self.gaps, self._answers
        return walk

    def _ask(self, question: Callable[..., T], *arguments: Hashable) -> T:
        """Return `question(session, *arguments)`, and note it for `shared`.

        A walk must learn of the session in no other way, except for `_is_screened`, which `shared` keys on.
        """
        answer = question(self._session, *arguments)
        self._answers[question, arguments] = answer
        return answer

    def shared(self, load: Callable[..., Iterable[Source]], *arguments: Hashable) -> list[Source]:
        """Return `load(self, *arguments)`, from a recording if it must come out the same. Never change the list.

        Each start folder loads all the folders above it and can reach all those below, mostly to the same effect.
        `load` must not call `shared` itself.
        """
        recordings = _recordings(self.project, load, arguments, self._exhaustive, self._is_screened)
        for recording in recordings:
            if self._would_repeat(recording):
                break
        else:
            try:
                recording = self._record(load, arguments)
            except _VisitedBefore:
                return list(load(self, *arguments))
            recordings[:] = [recording, *recordings][:_MAX_RECORDINGS]
        self._visits.add(recording.visits)
        self.gaps += recording.gaps
        return recording.sources

    def _would_repeat(self, recording: _Recording) -> bool:
        if not self._visits.reals.isdisjoint(recording.visits.reals):
            return False
        # The questions stop at the first difference, since the load would have gone on to ask others.
        for (question, arguments), answer in recording.answers.items():
            if question(self._session, *arguments) != answer:
                return False
        return True

    def _record(self, load: Callable[..., Iterable[Source]], arguments: tuple[Hashable, ...]) -> _Recording:
        alone = ImportWalk(self._session, exhaustive=self._exhaustive)
        alone.gaps, alone._off_limits = [], self._visits.reals
        sources = list(load(alone, *arguments))
        return _Recording(alone._answers, sources, alone.gaps, alone._visits)

    def file(self, path: str, provenance: Provenance) -> list[Source]:
        """Return an instruction file and its imports, or nothing if there is no such file."""
        if not _may_be_a_file(self.project, path):
            return []
        return list(self._visit(_Step(path, Kind.INSTRUCTION, provenance)))

    def file_alone(self, path: str, provenance: Provenance) -> Source | None:
        """Return an instruction file without its imports, which are not even looked for."""
        return next(self._visit(_Step(path, Kind.INSTRUCTION, provenance, follows_imports=False)), None)

    def rule(self, path: str, provenance: Provenance, link: str | None) -> list[Source]:
        """Return a rule and its imports. `link` is the link, if any, by which the rule lies elsewhere."""
        step = _Step(path, Kind.RULE, provenance)
        real = self.project.tree.resolve(path)
        if link and not self._ask(Session.holds, real, real):
            step = step._replace(exit=Place(link))
        return list(self._visit(step))

    def _visit(self, step: _Step) -> Iterator[Source]:
        if not _may_be_a_file(self.project, step.path):
            return
        is_absent = self.project.tree.entry(step.path) in (Entry.MISSING, Entry.LOOP)
        source = _source_for(self.project, step)
        if source.real in self._off_limits:
            raise _VisitedBefore
        self._visits.reals.add(source.real)
        obstacle = leads_nowhere(self.project, step.path) if is_absent else self._screened(step, source.real)
        stopped = source.withheld(obstacle) if obstacle else self._stopped(source, step)
        if stopped:
            yield stopped
            return
        self._visits.first_name.setdefault(source.real, step.path)
        self._visits.fewest_hops[step.key] = len(step.trail)
        yield from self._load(step)

    def _screened(self, step: _Step, real: str) -> Reason | None:
        """Return the setting that keeps a file out. None reaches managed files, and no denial reaches the user's."""
        scope = step.provenance.scope
        if scope is Scope.MANAGED or not self._is_screened:
            return None
        names = (step.path, real) if step.kind is Kind.RULE else (step.path,)
        exclusion = self._ask(Session.exclusion, *names)
        if exclusion or scope is Scope.USER:
            return exclusion
        return self._denial(step, real)

    def _denial(self, step: _Step, real: str) -> Reason | None:
        """Return why a file is denied. That counts as a visit, so a denied link keeps its target out from then on."""
        denial = self._ask(Session.denial, step.path)
        if denial is None:
            return self._visits.denied_links.get(real)
        is_first_visit_by_link = step.path != real and real not in self._visits.first_name and not self._exhaustive
        if is_first_visit_by_link and len(step.trail) <= _MAX_HOPS and self._may_enter(step):
            link = self.project.display_path(step.path)
            why = f"Claude Code visits a file once, and first reaches this one as {link}. {denial.why}"
            self._visits.denied_links.setdefault(real, denial._replace(why=why))
        return denial

    def _may_enter(self, step: _Step) -> bool:
        return step.exit is None or self._ask(Session.allows, step.provenance.outside)

    def _stopped(self, source: Source, step: _Step) -> Source | None:
        """Return the source withheld if it is a repeat, too deep or outside the start folder, or else None."""
        project = self.project
        if self._is_visited(source, step):
            repeat = source.duplicate_of(project, self._visits.first_name[source.real])
            return repeat.with_problems(_cycle(project, step, source.real)) if source.real in step.trail else repeat
        if len(step.trail) > _MAX_HOPS:
            return _unexpanded(project, source, step.trail[-1], _TOO_DEEP)
        fault = read_instructions(project, source.real).fault
        is_empty = fault is not None and fault.cause is Cause.EMPTY
        if step.exit is None or is_empty or self._may_enter(step):
            return None
        if step.provenance.outside is Outside.NEVER:
            return source.withheld(OUTSIDE_ON_READ._replace(place=step.exit))
        return _awaiting_approval(project, step, step.exit)

    def _is_visited(self, source: Source, step: _Step) -> bool:
        if self._exhaustive:
            return step.key in self._visits.fewest_hops and self._visits.fewest_hops[step.key] <= len(step.trail)
        return source.real in self._visits.first_name

    def _load(self, step: _Step) -> Iterator[Source]:
        source = _loaded(self.project, step)
        yield source
        if not source.is_sent or not step.follows_imports:
            return
        for found in imports_of(self.project, source.real).found:
            yield from self._follow(found, source, step)

    def _follow(self, found: Import, importer: Source, step: _Step) -> Iterator[Source]:
        place = Place(importer.node.path, found.line)
        real = self.project.tree.resolve(found.path)
        if found.obstacle:
            node = Node(found.path, Kind.IMPORT, importer.node.scope, State.IGNORED, found.obstacle, imported_by=place)
            yield _unexpanded(self.project, Source(node, real), importer.real, found.obstacle)
            return
        stays_inside = self._ask(Session.holds, found.path, real)
        next_step = _Step(
            found.path,
            Kind.IMPORT,
            step.provenance,
            exit=None if stays_inside else place,
            imported_by=place,
            trail=(*step.trail, importer.real),
            after_exit=importer.is_outside,
        )
        yield from self._visit(next_step)


def _written_at(place: Place | None, real: str) -> Place:
    """Return an import's line in the real file, so that a link to that file does not repeat the finding."""
    return Place(real, place.line if place else None)


def _unexpanded(project: Project, source: Source, importer: str, reason: Reason) -> Source:
    shown = project.display_path(source.node.path)
    place = _written_at(source.node.imported_by, importer)
    message = f"{shown} is not imported. {reason.why}"
    loss = Problem(Code.UNEXPANDED_IMPORT, place, message, reason.fix or "", subject=shown)
    return source.withheld(reason._replace(place=source.node.imported_by))._replace(loss=loss)


def _cycle(project: Project, step: _Step, real: str) -> Problem:
    cycle = [project.display_path(path) for path in (*step.trail[step.trail.index(real) :], real)]
    message = f"These imports form a cycle: {' -> '.join(cycle)}. Each file still loads once."
    place = _written_at(step.imported_by, step.trail[-1])
    return Problem(Code.IMPORT_CYCLE, place, message, "Remove this import.", subject=cycle[0])


def _unapproved(project: Project, step: _Step, way_out: Place) -> Problem:
    """Return the problem of an import, or else a rule's link, that leaves the start folder without approval."""
    if step.trail:
        place = _written_at(way_out, step.trail[-1])
        target = project.display_path(step.path)
        remedy = "Move the text into this file"
        if way_out.path == paths.join(paths.parent(step.path), "CLAUDE.md"):
            remedy = f"Keep all the text in {paths.name_of(step.path)} and link CLAUDE.md to it"
    else:
        place = way_out
        target = project.display_path(project.tree.resolve(way_out.path))
        remedy = "Replace the link with a copy"
    message = (
        f"Started in a folder that does not hold {target}, Claude Code skips it until external imports are approved. "
        "A headless run never asks."
    )
    # A rule's link shares its cause with the other links in its folder.
    holder = place.path if step.trail else paths.parent(place.path)
    for_several = (
        "Started in a folder that does not hold these files, Claude Code skips them until external imports are "
        "approved. A headless run never asks."
    )
    shared = SharedCause(Place(holder), for_several, f"Copy their text here, or {_APPROVE}.")
    fix = f"{remedy}, or {_APPROVE}."
    return Problem(Code.EXTERNAL_IMPORT_APPROVAL, place, message, fix, shared=shared, subject=target)
