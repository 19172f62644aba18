"""Lists all the files that a pattern matches, for `every` and for a pattern in `touching`."""

import re
from collections.abc import Iterator

from ctxtest.contract.patterns import PathPattern, files_found, matches_name, stems_of
from ctxtest.discovery.folders import walk_ignored
from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.formats.braces import PatternTooLarge, expand_braces
from ctxtest.formats.shell_globs import shell_matcher
from ctxtest.wording import shorten

MAX_FOLDERS = 200_000
MAX_TOUCHED_FILES = 10_000
_SPECIAL = re.compile(r"[*?\[{]|[+@!]\(")
_CLASS = re.compile(r"\[[^/]*\]")


class TooManyFolders(Exception):
    """A search reached MAX_FOLDERS."""


@cached
def all_matching_files(project: Project, pattern: PathPattern) -> list[str] | None:
    """Return all the files that a `source` matches, also through links, or None if there is too much to search."""
    found = set(files_found(project, pattern))
    try:
        for stem in stems_of(project, pattern):
            found.update(path for path in _files_below(project, stem) if matches_name(project, pattern, path))
    except TooManyFolders:
        return None
    return sorted(found)


@cached
def touched_files(project: Project, path: str) -> list[str]:
    """Return the files that an entry of `touching` stands for. A pattern that matches none is an error.

    `path` is absolute. If it is no pattern, it stands for itself, even if it is missing.
    """
    base = next(folder for folder in paths.upwards(path) if _is_last_base(project, folder))
    glob = paths.relative(path, base)
    if base == path or not _SPECIAL.search(glob):
        return [path]
    refusal = f"touching {shorten(project.display_path(path))!r}"
    try:
        found = sorted({file for each in expand_braces(glob) for file in _expand(project, base, each)})
    except PatternTooLarge as error:
        raise ContextTestError(f"{refusal} {error}. Shorten or split it.") from error
    except TooManyFolders as error:
        raise ContextTestError(f"{refusal} covers more than {MAX_FOLDERS:,} folders. Narrow it.") from error
    if len(found) > MAX_TOUCHED_FILES:
        raise ContextTestError(f"{refusal} matches more than {MAX_TOUCHED_FILES:,} files. Narrow it.")
    if found:
        return found
    if not _SPECIAL.search(_CLASS.sub("", glob)):
        return [path]  # `app/[id]/new.tsx` is far more often a file's name than a character class.
    advice = "Correct or remove it: * stays within one folder, and **/ goes to any depth."
    raise ContextTestError(f"{refusal} is a pattern that matches no file. {advice}")


def _is_last_base(project: Project, folder: str) -> bool:
    """Return whether `folder` is no part of a pattern. What exists is a name, whatever characters it has."""
    return project.tree.exists(folder) or paths.parent(folder) == folder


def _expand(project: Project, base: str, glob: str) -> Iterator[str]:
    """Yield the files that a glob without braces matches, from `base`."""
    special = _SPECIAL.search(glob)
    if special is None:
        yield from filter(project.tree.is_file, [paths.join(base, glob)])
        return
    stem = paths.normalize(paths.join(base, glob[: special.start()].rpartition("/")[0]))
    rest = paths.relative(paths.join(base, glob), stem)
    tests = [shell_matcher(rest), shell_matcher(re.sub(r"([\[\]])", r"\\\1", rest))]
    depth = None if "**" in rest else rest.count("/")
    for path in _files_below(project, stem, depth):
        if any(test(paths.relative(path, stem)) for test in tests):
            yield path


def _files_below(project: Project, top: str, max_depth: int | None = None) -> Iterator[str]:
    """Yield the files below `top`, through links and in ignored folders, but not in installed dependencies.

    Raises TooManyFolders.
    """
    if not project.tree.is_folder(top):
        return
    left_out = set(walk_ignored(project).left_out)
    pending = [(top, 0)]
    for folder, depth in pending:  # The list grows as folders are found.
        if len(pending) > MAX_FOLDERS:
            raise TooManyFolders
        for name, entry in project.inventory.listing(folder).items():
            path = paths.join(folder, name)
            if name == ".git" or path in left_out:
                continue
            if entry is Entry.FILE or project.tree.is_file(path):
                yield path
            elif depth != max_depth and (entry is Entry.FOLDER or _leads_on(project, path)):
                pending.append((path, depth + 1))


def _leads_on(project: Project, link: str) -> bool:
    """Return whether `link` leads to a folder that the way to it has not yet passed."""
    tree = project.tree
    return tree.is_folder(link) and tree.resolve(link) not in map(tree.resolve, paths.upwards(paths.parent(link)))
