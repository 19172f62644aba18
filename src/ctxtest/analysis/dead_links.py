"""Relative Markdown links that lead nowhere, from their file's folder or from the root."""

import re

from ctxtest.discovery.authored import authored_text
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.findings import Code
from ctxtest.formats.markdown import links_to, possible_link_targets
from ctxtest.graph import Place, Problem, SharedCause
from ctxtest.wording import shorten

MAX_REPORTED = 50
_MAX_SHOWN_LENGTH = 200
_MARKDOWN_SUFFIXES = (".md", ".mdc", ".mdx", ".markdown")
_LEFT_OFF_SUFFIXES = ("", ".md", ".mdx")
"""A documentation site links to its pages without their extension."""

_AFTER_PATH = r"[#?].*|:\d[\d:-]*$"
"""An anchor, a query, or a line number."""
_NOT_RELATIVE = r"(?i)[/~@\\]|[a-z][\w+.-]*:|www\.|[\w.-]+\.(?:com|org|net|io|dev|ai)(?:/|$)"
_PLACEHOLDER = (
    r"[{}<>$*|%…\"'`]|\.\.\.|^\[|\[[A-Z_ ]+\]"
    r"|(?i:\bpath/to\b|\b(?:your|foo|xxx+|yyyy|nnn+)(?![a-z]))"
)


@cached
def dead_link_problems(project: Project, path: str) -> tuple[Problem, ...]:
    """Return a problem for each missing target that the Markdown file at `path` links to."""
    real = project.tree.resolve(path)
    if not real.lower().endswith(_MARKDOWN_SUFFIXES) or not _is_ours(project, real):
        return ()
    text = authored_text(project, real).text
    folders = (paths.parent(real), paths.parent(path), project.root)
    missing = _missing_targets(project, possible_link_targets(text), folders)
    if not missing:
        return ()
    lines: dict[str, int] = {}
    for link in links_to(text, missing):
        lines.setdefault(_path_in(link.target), link.line)
    return tuple(_problem(Place(real, line), target) for target, line in list(lines.items())[:MAX_REPORTED])


def _is_ours(project: Project, path: str) -> bool:
    """Return whether `path` is this repository's to fix. A user's own file may link into any other project."""
    return paths.is_inside(path, project.root) and not project.inventory.submodule_around(path)


def _path_in(target: str) -> str:
    return re.sub(_AFTER_PATH, "", target)


def _is_meant_as_path(project: Project, written: str, folders: tuple[str, ...]) -> bool:
    """Return whether a link's target is a relative path, and neither an address nor a placeholder."""
    if not written or re.match(_NOT_RELATIVE, written) or re.search(_PLACEHOLDER, written):
        return False
    if "." in written or written.endswith("/"):
        return True
    # Bare words, as in `[title](url)` or `[runbook](wiki/deploys)`, are a path only if they start in a real folder.
    first_name = written.partition("/")[0]
    return any(project.tree.is_folder(paths.join(folder, first_name)) for folder in folders)


def _missing_targets(project: Project, targets: set[str], folders: tuple[str, ...]) -> set[str]:
    """Return those of the targets that are missing from each of `folders`, and would be in any checkout."""
    tree = project.tree
    places: dict[str, list[str]] = {}
    for target in targets:
        written = _path_in(target)
        if not _is_meant_as_path(project, written, folders):
            continue
        tried = [paths.normalize(paths.join(folder, written.replace("\\", "/"))) for folder in folders]
        # Above the root are a sibling checkout that we cannot see, and the pages of a Git host (`../../issues`).
        if not paths.is_inside(tried[0], project.root):
            continue
        if all(tree.entry(place + suffix) is Entry.MISSING for place in tried for suffix in _LEFT_OFF_SUFFIXES):
            places[target] = [tree.resolve(place) for place in tried]
    excused = _left_out_by_git(project, {place for tried in places.values() for place in tried})
    return {target for target, tried in places.items() if excused.isdisjoint(tried)}


def _left_out_by_git(project: Project, missing: set[str]) -> set[str]:
    """Return those of the missing paths that Git ignores, or that lie in a submodule or outside a sparse checkout."""
    inventory = project.origin.inventory
    inside = {path for path in missing if paths.is_inside(path, project.root)}
    left_out = {
        path
        for path in inside
        if path in inventory.not_checked_out or any(map(inventory.is_submodule, paths.upwards(path, project.root)[:-1]))
    }
    # A rule such as `dist/` matches a missing path only if that is written as a folder.
    candidates = [path + ending for path in inside - left_out for ending in ("", "/")]
    return left_out | {path.removesuffix("/") for path in inventory.ignored_among(candidates)}


def _problem(place: Place, target: str) -> Problem:
    shown = shorten(target, _MAX_SHOWN_LENGTH)
    message = f"The link to {shown} leads nowhere, from this file's folder or from the root."
    shared = SharedCause(
        Place(place.path),
        "Several links lead nowhere, from this file's folder or from the root.",
        "Correct their paths, or remove them.",
    )
    return Problem(Code.DEAD_LINK, place, message, "Correct its path, or remove it.", shared=shared, subject=target)
