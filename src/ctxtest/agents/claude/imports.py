"""Imports: what each `@path` in a file names, and the walk that loads a file with all that it imports."""

import posixpath
import re
from collections.abc import Iterator
from enum import StrEnum, auto
from typing import NamedTuple

from ctxtest.agents.claude.markdown import Mention, find_mentions
from ctxtest.agents.claude.screening import Screen
from ctxtest.agents.claude.settings import Settings
from ctxtest.agents.claude.sources import Source, read_instructions
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.broken_imports import MissingImport, broken_imports, guess_paths, looks_like_a_file
from ctxtest.agents.kit.nodes import leads_nowhere
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.findings import Code
from ctxtest.graph import Assumption, Cause, Gap, Kind, Node, Place, Problem, Reason, Scope, SharedCause, State
from ctxtest.wording import located

_MAX_HOPS = 4
_EXTENSIONS = """
    md txt text json yaml yml toml xml csv html htm css scss sass less js mjs cjs jsx ts tsx mts cts py pyi pyw rb erb
    rake go rs java kt kts scala c cpp cc cxx h hpp hxx cs swift sh bash zsh fish ps1 bat cmd env ini cfg conf config
    properties sql graphql gql proto vue svelte astro ejs hbs pug jade php pl pm lua r dart ex exs erl hrl clj cljs cljc
    edn hs lhs elm ml mli f f90 f95 for cmake make makefile gradle sbt rst adoc asciidoc org tex latex lock log diff
    patch
"""
_IMPORTED_EXTENSIONS = frozenset(["", *_EXTENSIONS.split()])
_OPENING_BRACKETS = {")": "(", "]": "[", "}": "{"}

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


class Import(NamedTuple):
    """An `@path` that names a file which exists."""

    path: str
    line: int
    obstacle: Reason | None = None
    """Why the file stays out all the same."""


class Imports(NamedTuple):
    """The imports of one file, and the problems of those that name no file."""

    found: tuple[Import, ...]
    broken: tuple[Problem, ...]


@cached
def imports_of(project: Project, real: str) -> Imports:
    """Return a file's imports. Relative ones start from where the file really is, not from a link to it."""
    split = read_instructions(project, real).split
    mentions = find_mentions(split.body, split.body_line, lambda mention: bool(_resolve(project, real, mention)))
    found: dict[tuple[str, bool], Import] = {}
    missing = []
    for mention in mentions:
        target = _resolve(project, real, mention)
        if isinstance(target, MissingImport):
            missing.append(target)
        elif target:
            found.setdefault((target.path, target.obstacle is None), target)
    return Imports(tuple(found.values()), broken_imports(project, missing))


def can_be_imported(path: str) -> bool:
    """Return whether the file's extension is on Claude Code's list."""
    return _extension(path) in _IMPORTED_EXTENSIONS


def format_import(relative_path: str) -> str:
    """Return the `@path` that imports a file."""
    prefix = "@" if re.match(r"[A-Za-z0-9._/~-]", relative_path) else "@./"
    return prefix + relative_path.replace(" ", "\\ ")


def _resolve(project: Project, importer: str, mention: Mention) -> Import | MissingImport | None:
    """Return the file that a mention names or was meant to name, or None if it looks like no file at all."""
    folder = paths.parent(importer)
    missing = None
    written = _accepted_path(mention.word) if mention.is_live else None
    if written:
        path = project.machine.path_from(written, folder)
        if project.tree.entry(path) in (Entry.FILE, Entry.SPECIAL, Entry.DENIED):
            return Import(path, mention.line, _wrong_extension(path))
        if not project.tree.exists(path):
            missing = MissingImport(written, folder, Place(importer, mention.line))
    for guess in guess_paths(mention.rest):
        meant = project.machine.path_from(guess, folder)
        if project.tree.is_file(meant):
            return Import(meant, mention.line, _wrong_extension(meant) or _wrongly_written(guess))
    return missing if missing and looks_like_a_file(project, missing) else None


def _accepted_path(word: str) -> str | None:
    """Return the path that Claude Code takes from the word after an `@`, or None."""
    whole = word.partition("#")[0].replace("\\ ", " ")
    bare = _without_punctuation(whole)
    if bare != whole and not bare.lower().endswith(".md"):
        return None
    return bare if re.match(r"~/|/.|[A-Za-z0-9._-]", bare) else None


def _without_punctuation(word: str) -> str:
    """Return `word` without the punctuation at its end. A bracket that closes one in the path belongs to the path."""
    bare = word.rstrip(".,:;!?)]}")
    unclosed = {closing: bare.count(opening) - bare.count(closing) for closing, opening in _OPENING_BRACKETS.items()}
    end = len(bare)
    for index in range(len(bare), len(word)):
        if unclosed.get(word[index], 0) > 0:
            unclosed[word[index]] -= 1
            end = index + 1
    return word[:end]


def _extension(path: str) -> str:
    return posixpath.splitext(path)[1][1:].lower()


def _wrong_extension(path: str) -> Reason | None:
    if can_be_imported(path):
        return None
    why = f"Claude Code does not import `.{_extension(path)}` files."
    return Reason(Cause.NOT_IMPORTED, why, "Rename it to `.md` or `.txt`, or import a link with such a name.")


def _wrongly_written(relative_path: str) -> Reason:
    """Return why Claude Code does not see an import that was meant to name `relative_path`."""
    correct = format_import(relative_path)
    fix = f"Write `{correct}`, with whitespace before and after it."
    if " " in relative_path:
        why = "The path of an import ends at the first space."
    elif "__" in relative_path or "/_" in relative_path:
        why = "Markdown takes the underscores in the path for emphasis, which ends the import."
        fix = f"Write `- {correct}`: in a list item the path stays whole."
    elif correct != f"@{relative_path}":
        why = "The path of an import must start with an ASCII letter, a digit or one of `. _ - / ~/`."
    else:
        why = "Punctuation that touches the `@` or the path keeps Claude Code from seeing the import."
    return Reason(Cause.NOT_IMPORTED, why, fix)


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

    def allows(self, outside: Outside) -> bool:
        """Return whether a file may be reached outside the start folder. It may ask the launch for an assumption."""
        if outside is Outside.IF_APPROVED:
            return self.settings.imports_approved or self.launch.assume(Assumption.IMPORTS)
        return outside is Outside.ALWAYS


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


class ImportWalk:
    """Loads files and, depth first, what they import. One walk visits each file once.

    An `exhaustive` walk finds all that may load: it also goes where an earlier visit would block the way.
    """

    def __init__(self, session: Session, *, exhaustive: bool = False) -> None:
        self.session = session
        self._project = session.project
        self._exhaustive = exhaustive
        self._first_name: dict[str, str] = {}
        self._denied_links: dict[str, Reason] = {}
        self._fewest_hops: dict[tuple[str, Kind, Scope], int] = {}

    def file(self, path: str, provenance: Provenance) -> list[Source]:
        """Return an instruction file and its imports, or nothing if there is no such file."""
        if not _may_be_a_file(self._project, path):
            return []
        return list(self._visit(_Step(path, Kind.INSTRUCTION, provenance)))

    def file_alone(self, path: str, provenance: Provenance) -> Source | None:
        """Return an instruction file without its imports, which are not even looked for."""
        return next(self._visit(_Step(path, Kind.INSTRUCTION, provenance, follows_imports=False)), None)

    def rule(self, path: str, provenance: Provenance, link: str | None) -> list[Source]:
        """Return a rule and its imports. `link` is the link, if any, by which the rule lies elsewhere."""
        step = _Step(path, Kind.RULE, provenance)
        if link and not paths.is_inside(self._project.tree.resolve(path), self.session.cwd):
            step = step._replace(exit=Place(link))
        return list(self._visit(step))

    def _visit(self, step: _Step) -> Iterator[Source]:
        if not _may_be_a_file(self._project, step.path):
            return
        is_absent = self._project.tree.entry(step.path) in (Entry.MISSING, Entry.LOOP)
        source = _source_for(self._project, step)
        obstacle = leads_nowhere(self._project, step.path) if is_absent else self._screened(step, source.real)
        stopped = source.withheld(obstacle) if obstacle else self._stopped(source, step)
        if stopped:
            yield stopped
            return
        self._first_name.setdefault(source.real, step.path)
        self._fewest_hops[step.key] = len(step.trail)
        yield from self._load(step)

    def _screened(self, step: _Step, real: str) -> Reason | None:
        """Return the setting that keeps a file out. None reaches managed files, and no denial reaches the user's."""
        scope = step.provenance.scope
        if self.session.screen.is_empty or scope is Scope.MANAGED:
            return None
        names = (step.path, real) if step.kind is Kind.RULE else (step.path,)
        exclusion = self.session.screen.exclusion(*names)
        if exclusion or scope is Scope.USER:
            return exclusion
        return self._denial(step, real)

    def _denial(self, step: _Step, real: str) -> Reason | None:
        """Return why a file is denied. That counts as a visit, so a denied link keeps its target out from then on."""
        denial = self.session.screen.denial(step.path)
        if denial is None:
            return self._denied_links.get(real)
        is_first_visit_by_link = step.path != real and real not in self._first_name and not self._exhaustive
        if is_first_visit_by_link and len(step.trail) <= _MAX_HOPS and self._may_enter(step):
            link = self._project.display_path(step.path)
            why = f"Claude Code visits a file once, and first reaches this one as {link}. {denial.why}"
            self._denied_links.setdefault(real, denial._replace(why=why))
        return denial

    def _may_enter(self, step: _Step) -> bool:
        return step.exit is None or self.session.allows(step.provenance.outside)

    def _stopped(self, source: Source, step: _Step) -> Source | None:
        """Return the source withheld if it is a repeat, too deep or outside the start folder, or else None."""
        project = self._project
        if self._is_visited(source, step):
            repeat = source.duplicate_of(project, self._first_name[source.real])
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
            return step.key in self._fewest_hops and self._fewest_hops[step.key] <= len(step.trail)
        return source.real in self._first_name

    def _load(self, step: _Step) -> Iterator[Source]:
        source = _loaded(self._project, step)
        yield source
        if not source.is_sent or not step.follows_imports:
            return
        for found in imports_of(self._project, source.real).found:
            yield from self._follow(found, source, step)

    def _follow(self, found: Import, importer: Source, step: _Step) -> Iterator[Source]:
        place = Place(importer.node.path, found.line)
        real = self._project.tree.resolve(found.path)
        if found.obstacle:
            node = Node(found.path, Kind.IMPORT, importer.node.scope, State.IGNORED, found.obstacle, imported_by=place)
            yield _unexpanded(self._project, Source(node, real), importer.real, found.obstacle)
            return
        stays_inside = paths.is_inside(found.path, self.session.cwd) and paths.is_inside(real, self.session.cwd)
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
