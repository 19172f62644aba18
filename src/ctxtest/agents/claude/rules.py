"""The rules of one folder: which files count, and the `paths` that make a rule wait for a read."""

from collections.abc import Iterator
from typing import NamedTuple

from ctxtest.agents.claude import reasons
from ctxtest.agents.claude.documents import read_document
from ctxtest.agents.claude.frontmatter import parse_fields
from ctxtest.agents.claude.path_patterns import PathPatterns, read_paths
from ctxtest.agents.claude.sources import Source
from ctxtest.agents.claude.walk import Origin, Walk
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Gap, Place, Reason

_MAX_ENTRIES = 50_000
"""A link may lead to the whole disk."""


class RuleFolder(NamedTuple):
    owner: str
    route: str
    """From `owner`. Only a link on this route or below it makes a rule a linked one."""
    base: str
    """What `paths` is relative to."""


class Trigger(NamedTuple):
    patterns: PathPatterns
    place: Place

    @property
    def reason(self) -> Reason:
        return reasons.needs_matching_touch(self.patterns.written, self.place)


class _Listing(NamedTuple):
    files: list[tuple[str, str | None]]
    """Each rule, and the first link on the way to it."""
    gaps: list[Gap]


def project_rules(folder: str) -> RuleFolder:
    return RuleFolder(folder, ".claude/rules", folder)


def load_rules(walk: Walk, folder: RuleFolder, origin: Origin) -> list[Source]:
    """Every rule and import, whatever its `paths`. They come in name order; Claude Code's is the file system's."""
    listing = _list_rules(walk.session.project, folder.owner, folder.route)
    walk.session.gaps += listing.gaps
    return [source for path, link in listing.files for source in walk.rule(path, origin, link)]


@cached
def trigger_of(project: Project, real: str) -> Trigger | None:
    """A rule and each file that it imports are scoped by their own `paths` alone."""
    header = read_document(project, real).split.header
    if not header or "paths" not in header:
        return None
    fields = parse_fields(header)
    patterns = read_paths(fields.values.get("paths"))
    return Trigger(patterns, Place(real, fields.line_of("paths"))) if patterns else None


@cached
def _list_rules(project: Project, owner: str, route: str) -> _Listing:
    tree, top = project.tree, paths.join(owner, route)
    listing, entered, budget = _Listing([], []), set(), _MAX_ENTRIES
    pending = [(top, next(filter(tree.is_link, (paths.parent(top), top) if "/" in route else (top,)), None))]
    while pending:
        path, link = pending.pop()
        if path != top and _is_rule(project, path):
            listing.files.append((path, link))
        elif not tree.exists(path) and path == link:
            listing.files.append((path, None))
        elif (real := tree.resolve(path)) not in entered:
            entered.add(real)
            try:
                if (budget := budget - len(tree.listing(path))) < 0:
                    raise Unreadable(f"more than {_MAX_ENTRIES:,} entries in one rules folder")
                pending += reversed(list(_children(project, path, link)))
            except Unreadable as error:
                listing.gaps.append(
                    Gap(reasons.unreadable(project, top if budget < 0 else path, error), instructions=True)
                )
    return listing


def _is_rule(project: Project, path: str) -> bool:
    return path.endswith(".md") and not project.tree.is_folder(path)


def _children(project: Project, folder: str, link: str | None) -> Iterator[tuple[str, str | None]]:
    for name, entry in project.tree.listing(folder).items():
        path = paths.join(folder, name)
        if entry in (Entry.FOLDER, Entry.LINK) or name.endswith(".md"):
            yield path, link or (path if entry is Entry.LINK else None)
