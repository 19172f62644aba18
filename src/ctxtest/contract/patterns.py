"""The patterns of `source`, `ignore` and `allow`: gitignore-style, with braces, however people spell them."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple
from unicodedata import normalize

from ctxtest.discovery.folders import IgnoredWalk, at_or_below, walk_ignored, walk_ignored_except, walk_whole
from ctxtest.files import paths
from ctxtest.files.letter_case import fold
from ctxtest.files.other_disk import ignores_case
from ctxtest.files.project import Project, cached
from ctxtest.formats.braces import PatternTooLarge, expand_braces
from ctxtest.formats.gitignore import gitignore_matcher, is_valid_pattern

_WILDCARD = re.compile(r"[*?\[\\]")
MAX_LINK_HOPS = 40


class BadPattern(Exception):
    """A pattern that cannot be used. The message says in whole sentences what is wrong and how to fix it."""


class PathPattern(NamedTuple):
    """A pattern as it is written, its line, and the gitignore patterns that its braces expand to."""

    text: str
    line: int
    spellings: tuple[str, ...]
    is_literal: bool = False
    """It names one file, with every special character escaped."""


def with_forward_slashes(text: str) -> str:
    """Return `text` with `/` for each Windows separator.

    A backslash is an escape only before a bracket or a brace, in a pattern that otherwise uses `/`.
    """
    if any(character < " " for character in text):
        raise BadPattern("It holds a control character. In double quotes \\n and \\t are escapes: write / instead.")
    return re.sub(r"\\(?![\[\]{}])", "/", text) if "/" in text else text.replace("\\", "/")


def parse_pattern(text: str, line: int, *, is_guard: bool = False) -> PathPattern:
    """Return the pattern that `text` writes, or raise BadPattern."""
    cleaned = with_forward_slashes(normalize("NFC", text.strip()))
    # `./a.md` may mean the root's a.md or, as `./` is optional, any a.md. Take the reading with no false PASS.
    if cleaned.startswith("./") and not is_guard:
        name = cleaned.removeprefix("./")
        if "/" not in name.rstrip("/") and not name.startswith("{"):
            cleaned = f"/{name}"
    if cleaned.startswith("!"):
        raise BadPattern("A pattern that starts with ! matches nothing by itself. Name what should match.")
    try:
        spellings = tuple(dict.fromkeys(map(_tidy, expand_braces(cleaned))))
    except PatternTooLarge as error:
        raise BadPattern(f"The pattern {error}. Shorten or split it.") from error
    if not all(is_valid_pattern(_escaped(spelling)) for spelling in spellings):
        raise BadPattern("It is empty, or has a [ that is never closed. Write \\[ for the character itself.")
    return PathPattern(text, line, spellings)


def literal_pattern(project: Project, path: str) -> PathPattern:
    """Return a pattern that matches `path` and nothing beside it."""
    escaped = re.sub(r"([*?\[\]\\ ])", r"\\\1", paths.relative(path, project.root))
    if escaped == ".":
        spelling = "**"
    elif escaped.startswith("../"):
        spelling = escaped
    else:
        spelling = f"/{escaped}"
    return PathPattern(project.display_path(path), 0, (spelling,), is_literal=True)


def _tidy(spelling: str) -> str:
    """Return `spelling` without repeated slashes and needless dots. The root itself becomes `**`."""
    stripped = spelling.strip()
    tidy = paths.normalize(re.sub("/+", "/", stripped)) if stripped else ""
    if tidy in (".", "/"):
        return "**"
    return f"{tidy}/" if spelling.endswith("/") else tidy


def _escaped(spelling: str) -> str:
    """Return `spelling` so that gitignore takes it for neither a comment nor a negation."""
    return "\\" + spelling if spelling.startswith(("#", "!")) else spelling


class _Anchored(NamedTuple):
    """One spelling, tied to the folder that it is relative to."""

    base: str
    glob: str
    test: Callable[[str], bool]
    stem: str | None
    """The part before any wildcard, as a path. None where the pattern matches at any depth."""


@cached
def _anchor(project: Project, spelling: str) -> _Anchored:
    """Return `spelling` tied to the root, to home or to the top of the file system, as its start says."""
    base, glob = project.root, spelling
    if spelling.startswith("~/"):
        base = project.machine.home
        glob = "**" if spelling == "~/" else spelling.removeprefix("~")
    elif spelling.startswith("**/"):
        base = paths.upwards(project.root)[-1]
    elif spelling.startswith("../") or _is_absolute(project, spelling):
        base = paths.upwards(project.root)[-1]
        whole = paths.normalize(paths.join(project.root, spelling))
        glob = "/" + paths.relative(whole, base)
    stem = None
    if "/" in glob.rstrip("/") and not glob.startswith("**/"):
        literal = _WILDCARD.split(glob)[0].rpartition("/")[0] if _WILDCARD.search(glob) else glob
        stem = paths.normalize(paths.join(base, literal.strip("/")))
    test = gitignore_matcher([_escaped(glob)])
    if "[" in glob:  # `app/[id]/**` is far more often a folder's real name than a character class.
        test = gitignore_matcher([_escaped(glob), _escaped(re.sub(r"(?<!\\)([\[\]])", r"\\\1", glob))])
    return _Anchored(base, glob, test, stem)


def _is_absolute(project: Project, spelling: str) -> bool:
    """Return whether `spelling` starts with a drive, the root or home. As in Git, `/docs/a.md` is in the root."""
    return spelling[1:3] == ":/" or any(
        top != "/" and paths.is_inside(spelling, top) and not project.tree.exists(project.root + top)
        for top in (project.root, project.machine.home)
    )


def matches_name(project: Project, pattern: PathPattern, path: str, *, is_folder: bool = False) -> bool:
    """Return whether `path` matches as it is written, with no link followed."""
    return any(_test(project, _anchor(project, spelling), path, is_folder) for spelling in pattern.spellings)


def _test(project: Project, anchored: _Anchored, path: str, is_folder: bool = False) -> bool:
    # The folders above the root are no part of a project file's name, even for `**/`.
    base = project.root if anchored.glob.startswith("**/") and paths.is_inside(path, project.root) else anchored.base
    if path == base or not paths.is_inside(path, base):
        return False
    # A folder counts as matched when all that is in it matches, as with `examples/**`.
    name = paths.relative(path, base)
    if is_folder:
        name += "/\0"
    return anchored.test(name) or (not name.isascii() and anchored.test(normalize("NFC", name)))


@cached
def matches_source(project: Project, pattern: PathPattern, path: str) -> bool:
    """Return whether a file matches by its name as found, or by any name that links give it."""
    names = names_of(project, path)
    for spelling in pattern.spellings:
        anchored = _anchor(project, spelling)
        if any(_test(project, anchored, name) for name in names):
            return True
        if ignores_case(project) and any(_matches_in_any_case(project, spelling, name) for name in names):
            return True
        if _may_be_absolute(spelling) and any(map(_absolute_test(project, spelling), names)):
            return True
        # The pattern may itself go through a link, as when `personal` is a link to a folder of notes.
        for stem in _stems(project, anchored):
            real_stem = project.tree.resolve(stem)
            if real_stem == stem or not paths.is_inside(names[-1], real_stem):
                continue
            if _test(project, anchored, stem + names[-1].removeprefix(real_stem)):
                return True
    return False


def _matches_in_any_case(project: Project, spelling: str, path: str) -> bool:
    """Return whether a file of the project matches, if neither case nor Unicode form counts."""
    if not paths.is_inside(path, project.root):
        return False
    folded = paths.join(project.root, fold(paths.relative(path, project.root)))
    return _test(project, _anchor(project, fold(spelling)), folded)


def _may_be_absolute(spelling: str) -> bool:
    """Return whether `spelling` may be an outside path, pasted from a report. `/*.md` never is."""
    return re.match(r"/[^/*?\[]+/", spelling) is not None


@cached
def _absolute_test(project: Project, spelling: str) -> Callable[[str], bool]:
    test = gitignore_matcher([spelling])
    return lambda path: test(path.lstrip("/"))


def _stems(project: Project, anchored: _Anchored) -> list[str]:
    """Return the paths that the pattern starts with before any wildcard, each of which may be a link."""
    if anchored.stem:
        return [anchored.stem]
    first = anchored.glob.removeprefix("**/").partition("/")[0]
    return [] if _WILDCARD.search(first) else [paths.join(project.root, first)]


@cached
def names_of(project: Project, path: str) -> list[str]:
    """Return `path`, then its name after each link on the way is followed, and last its real path."""
    tree = project.tree
    names = [path]
    while len(names) < MAX_LINK_HOPS:
        current = names[-1]
        link = next(filter(tree.is_link, reversed(paths.upwards(current))), None)
        if link is None:
            break
        target = paths.join(paths.parent(link), tree.link_target(link))
        names.append(paths.normalize(target + current.removeprefix(link)))
    return [*names, tree.resolve(path)]


@cached
def search_ignored(project: Project, ignore: tuple[PathPattern, ...]) -> IgnoredWalk:
    """Return the search of the folders that Git ignores. A contract's `ignore` narrows it only if it is too large."""
    whole = walk_ignored(project)
    if not whole.unreached or not ignore:
        return whole
    narrowed = walk_ignored_except(
        project, lambda folder: any(matches_name(project, pattern, folder, is_folder=True) for pattern in ignore)
    )
    return narrowed._replace(searched=list(dict.fromkeys([*whole.searched, *narrowed.searched])))


@cached
def ignored_folders_pointed_at(project: Project, pattern: PathPattern) -> tuple[str, ...]:
    """Return the ignored folders that the pattern points into, and that the bounded search of them left out."""
    all_stems = (_anchor(project, spelling).stem for spelling in pattern.spellings)
    stems = [stem for stem in all_stems if stem and stem != project.root]
    at_any_depth = [spelling for spelling in pattern.spellings if spelling.startswith("**/")]
    names = {name for spelling in at_any_depth for name in spelling.split("/")}
    folders: list[str] = []
    walk = walk_ignored(project)
    for top in (*walk.left_out, *walk.unreached):
        is_below_a_stem = any(paths.is_inside(top, stem) for stem in stems)
        if paths.name_of(top) in names or is_below_a_stem or matches_name(project, pattern, top, is_folder=True):
            folders += walk_whole(project, top)
            continue
        for stem in stems:
            if paths.is_inside(stem, top):
                folders += [*paths.upwards(stem, top), *walk_whole(project, stem)]
    return tuple(folders)


@cached
def some_matching_files(project: Project, pattern: PathPattern) -> list[str]:
    """Return a few files that the pattern matches, ignored ones included."""
    return list(islice(files_found(project, pattern), 5))


def files_found(project: Project, pattern: PathPattern) -> Iterator[str]:
    """Yield the files that the pattern matches, ignored ones included. It follows no link to a folder."""
    for spelling in pattern.spellings:
        yield from _files_of(project, pattern, _anchor(project, spelling))


def stems_of(project: Project, pattern: PathPattern) -> set[str]:
    """Return the paths at or below which all that the pattern matches lies."""
    return {_anchor(project, spelling).stem or project.root for spelling in pattern.spellings}


@cached
def _sorted_ignored_folders(project: Project) -> list[str]:
    return sorted(walk_ignored(project).searched)


def _files_of(project: Project, pattern: PathPattern, anchored: _Anchored) -> Iterator[str]:
    """Yield the files that one spelling matches. Outside the root, it looks only one folder deep."""
    stem = anchored.stem
    if stem and project.tree.is_file(stem):
        if _test(project, anchored, stem):
            yield stem
        return
    if stem and not paths.is_inside(stem, project.root):
        folders = [stem, *project.inventory.subfolders(stem)]
    else:
        top = stem or project.root
        folders = [
            *at_or_below(project.inventory.folders, top),
            *at_or_below(_sorted_ignored_folders(project), top)[1:],
            *(path for path in ignored_folders_pointed_at(project, pattern) if paths.is_inside(path, top)),
        ]
    # Most patterns hold some plain text, and looking for it is far cheaper than matching.
    hint = "" if "[" in anchored.glob else max(re.split(r"[*?\\/]", anchored.glob), key=len)
    for folder in folders:
        in_folder = hint in folder
        for name in project.inventory.listing(folder):
            if in_folder or hint in name:
                path = paths.join(folder, name)
                if _test(project, anchored, path) and not project.tree.is_folder(path):
                    yield path
