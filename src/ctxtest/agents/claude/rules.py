"""Rules: which files of a rules folder count, the `paths` that make one wait for a read, and the faults in those."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ctxtest.agents.claude.frontmatter import NO_FIELDS, Fields, parse_fields, strings_in
from ctxtest.agents.claude.import_walk import OUTSIDE_ON_READ, ImportWalk, Provenance, Session
from ctxtest.agents.claude.path_patterns import PathPatterns, dead_pattern_problems, quoted, read_paths
from ctxtest.agents.claude.sources import Source, read_instructions
from ctxtest.agents.kit.frontmatter_faults import unseen_header
from ctxtest.agents.kit.nodes import cannot_read
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Cause, Gap, Kind, Place, Problem, Reason, Scope, SharedCause, State

_MAX_ENTRIES = 50_000
"""A link may lead to the whole disk."""
_SCOPE_KEY = r"(?i)paths?|globs?|apply_?to"
"""`paths`, and the keys that other tools use for it."""
_EVERYTHING = ("*", "**", "**/*")


class RuleFolder(NamedTuple):
    """A folder of rules, which need not exist."""

    owner: str
    relative_path: str
    """From `owner`. Only a link on this path or below it makes a rule a linked one."""
    base: str
    """What `paths` is relative to."""


def project_rules(folder: str) -> RuleFolder:
    """Return the rules folder of one folder of a project."""
    return RuleFolder(folder, ".claude/rules", base=folder)


def managed_rules(session: Session) -> RuleFolder:
    """Return the folder of the managed rules."""
    return RuleFolder(session.settings.managed_dir, ".claude/rules", base=session.cwd)


def user_rules(session: Session) -> RuleFolder:
    """Return the folder of the user's rules."""
    return RuleFolder(session.settings.config_dir, "rules", base=session.cwd)


class Trigger(NamedTuple):
    """The `paths` of a rule."""

    patterns: PathPatterns
    place: Place

    @property
    def reason(self) -> Reason:
        """Why the rule waits."""
        why = f"Claude Code loads it only once it reads a file that matches {quoted(self.patterns.written)}."
        why += " For a new file it arrives only after the file is written."
        fix = "To have the rule from the start, remove its `paths`."
        return Reason(Cause.NEEDS_TOUCH, why, fix, self.place)


@cached
def trigger_of(project: Project, real: str) -> Trigger | None:
    """Return a file's `paths`, or None. A rule and each file that it imports are scoped by their own `paths` alone."""
    fields = _scope_fields(project, real)
    if isinstance(fields, Unreadable):
        return None
    patterns = read_paths(fields.values.get("paths"))
    return Trigger(patterns, Place(real, fields.line_of("paths"))) if patterns else None


@cached
def _scope_fields(project: Project, real: str) -> Fields | Unreadable:
    """Return a file's frontmatter. It is parsed only if it could hold a key that is meant to scope the file."""
    header = read_instructions(project, real).split.header
    if not header or not re.search(_SCOPE_KEY, header):
        return NO_FIELDS
    try:
        return parse_fields(header)
    except Unreadable as error:
        return error


def load_rules(walk: ImportWalk, folder: RuleFolder, provenance: Provenance) -> Iterator[Source]:
    """Yield every rule and import by name, whatever its `paths`. Claude Code's order is the file system's."""
    project = walk.project
    listing = _list_rules(project, folder.owner, folder.relative_path)
    walk.gaps += listing.gaps
    for rule in listing.rules:
        for source in walk.rule(rule.path, provenance, rule.link):
            fields = _scope_fields(project, source.real) if source.is_sent else NO_FIELDS
            if isinstance(fields, Unreadable):
                source = source.withheld(cannot_read(project, source.real, fields))
            yield source


def rules_at_start(walk: ImportWalk, folder: RuleFolder, provenance: Provenance) -> Iterator[Source]:
    """Yield the rules of a folder as they are before any read, with their problems."""
    project = walk.project
    # A user's or a managed rule need not fit this project, so its patterns are not judged.
    base = folder.base if provenance.scope is Scope.PROJECT else None
    for source in load_rules(walk, folder, provenance):
        if source.node.state is State.IGNORED and not source.loss:
            yield source
            continue
        trigger = trigger_of(project, source.real)
        if trigger and source.is_outside:
            yield _never_loaded(project, source)
        elif not source.is_sent:
            yield source
        elif trigger:
            yield source.withheld(trigger.reason).with_problems(*_scoped_rule_problems(project, trigger, base))
        elif source.node.imported_by:
            yield source.with_problems(*_escaped_import_problems(project, source.node.path, source.node.imported_by))
        else:
            yield source.with_problems(*_unscoped_rule_problems(project, source.real))


def with_defeated_scope(project: Project, source: Source) -> Source:
    """Return a source of a CLAUDE file's walk, with a problem if it is a scoped rule that is imported at the start."""
    node = source.node
    if not source.is_sent or node.kind is not Kind.IMPORT or node.imported_by is None:
        return source
    if "/.claude/rules/" not in node.path or not trigger_of(project, source.real):
        return source
    shown = project.display_path(node.path)
    importer = Place(project.tree.resolve(node.imported_by.path), node.imported_by.line)
    cause = "an import loads a rule whatever its `paths`"
    fix = "Remove the import: Claude Code finds what is in .claude/rules by itself."
    shared = SharedCause(Place(importer.path), f"These rules always load: {cause}.", fix)
    message = f"{shown} always loads: {cause}."
    return source.with_problems(Problem(Code.RULE_ALWAYS_LOADS, importer, message, fix, shared=shared, subject=shown))


def _never_loaded(project: Project, source: Source) -> Source:
    """Return a rule that has `paths` and lies outside the start folder. Approval does not help it."""
    source = source.withheld(OUTSIDE_ON_READ)
    if source.loss is None:
        return source
    message = (
        f"{project.display_path(source.real)} has `paths`, so Claude Code never loads it from a start folder that "
        "does not hold it, even once external imports are approved."
    )
    return source._replace(loss=source.loss._replace(message=message, fix=OUTSIDE_ON_READ.fix or ""))


# The search of a rules folder


class _RulePath(NamedTuple):
    """A path in a rules folder, and the first link on the way to it."""

    path: str
    link: str | None


class _RuleListing(NamedTuple):
    rules: list[_RulePath]
    gaps: list[Gap]


@cached
def _list_rules(project: Project, owner: str, relative_path: str) -> _RuleListing:
    """Return each `.md` file below a rules folder, depth first, and each first link that leads nowhere."""
    tree = project.tree
    top = paths.join(owner, relative_path)
    on_the_way = (paths.parent(top), top) if "/" in relative_path else (top,)
    pending = [_RulePath(top, next(filter(tree.is_link, on_the_way), None))]
    listing = _RuleListing([], [])
    entered = set()
    entry_count = 0
    while pending:
        path, link = pending.pop()
        if path != top and path.endswith(".md") and not tree.is_folder(path):
            listing.rules.append(_RulePath(path, link))
            continue
        if path == link and not tree.exists(path):
            listing.rules.append(_RulePath(path, None))
            continue
        real = tree.resolve(path)
        if real in entered:
            continue
        entered.add(real)
        try:
            entry_count += len(tree.listing(path))
        except Unreadable as error:
            listing.gaps.append(Gap(cannot_read(project, path, error), instructions=True))
            continue
        if entry_count > _MAX_ENTRIES:
            too_large = Unreadable(f"more than {_MAX_ENTRIES:,} entries in one rules folder")
            listing.gaps.append(Gap(cannot_read(project, top, too_large), instructions=True))
        else:
            pending += reversed(_children(project, path, link))
    return listing


def _children(project: Project, folder: str, link: str | None) -> list[_RulePath]:
    children = []
    for name, entry in project.tree.listing(folder).items():
        path = paths.join(folder, name)
        if entry is Entry.LINK:
            children.append(_RulePath(path, link or path))
        elif entry is Entry.FOLDER or name.endswith(".md"):
            children.append(_RulePath(path, link))
    return children


# Rules that load more often, or less often, than their author meant


class _LostScope(NamedTuple):
    """Why a rule that was meant to be scoped is not."""

    line: int | None
    because: str
    fix: str


@cached
def _scoped_rule_problems(project: Project, trigger: Trigger, base: str | None) -> tuple[Problem, ...]:
    message = f"Claude Code loads this rule only once it reads a file that matches {quoted(trigger.patterns.written)}."
    note = Problem(Code.CONDITIONAL_RULE, trigger.place, message, "To have it from the start, remove its `paths`.")
    if base is None:
        return (note,)
    return (note, *dead_pattern_problems(project, trigger.patterns, trigger.place, base))


def _escaped_import_problems(project: Project, path: str, imported_by: Place) -> tuple[Problem, ...]:
    """Return the problem of a file with no `paths` if the rule that imports it has some."""
    importer = project.tree.resolve(imported_by.path)
    if not trigger_of(project, importer):
        return ()
    shown = project.display_path(path)
    message = f"{shown} always loads: an import does not inherit the `paths` of the rule that imports it."
    fix = "Give that file the same `paths`, or put its name in backticks so that it is not imported."
    return (Problem(Code.RULE_ALWAYS_LOADS, Place(importer, imported_by.line), message, fix, subject=shown),)


@cached
def _unscoped_rule_problems(project: Project, real: str) -> tuple[Problem, ...]:
    split = read_instructions(project, real).split
    fields = _scope_fields(project, real)
    if isinstance(fields, Unreadable):
        return ()
    lost = _unrecognised_header(split.body) if split.header is None else _ignored_scope(fields)
    if lost is None:
        return ()
    message = f"This rule always loads, because {lost.because}."
    return (Problem(Code.RULE_ALWAYS_LOADS, Place(real, lost.line), message, lost.fix),)


def _unrecognised_header(text: str) -> _LostScope | None:
    header = unseen_header(text, ("paths", "path", "globs", "applyTo"))
    return _LostScope(1, f"its frontmatter {header.fault}", header.fix) if header else None


def _ignored_scope(fields: Fields) -> _LostScope | None:
    if "paths" in fields.lines and fields.lost:
        fix = 'Put each pattern in quotes, as in `- "**/*.ts"`, and fix any other YAML error.'
        return _LostScope(fields.error_line, "its frontmatter is not valid YAML, so `paths` is lost", fix)
    value = fields.values.get("paths")
    if value and not strings_in(value):
        fix = "Make `paths` a list of quoted patterns."
        return _LostScope(fields.line_of("paths"), "`paths` holds no string", fix)
    if fields.values.get("alwaysApply") is True:
        return None
    for key in fields.lines:
        is_meant_as_paths = key != "paths" and re.fullmatch(_SCOPE_KEY, key)
        if is_meant_as_paths and (fields.lost or _narrows(fields.values.get(key))):
            fix = f"Rename `{key}` to `paths`."
            return _LostScope(fields.line_of(key), f"Claude Code ignores the key `{key}`", fix)
    return None


def _narrows(value: object) -> bool:
    patterns = read_paths(value)
    return patterns is not None and not any(written in _EVERYTHING for written in patterns.written)
