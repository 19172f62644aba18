"""The patterns of `source`, `ignore` and `allow`: gitignore-style, with braces, however people spell them."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple
from unicodedata import normalize

from ctxtest.discovery.folders import IgnoredWalk, at_or_below, walk_ignored, walk_ignored_except, walk_whole
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.formats.braces import PatternTooLarge, expand_braces
from ctxtest.formats.gitignore import gitignore_matcher, is_valid_pattern

_WILDCARD = re.compile(r"[*?\[\\]")
MAX_LINK_HOPS = 40


class BadPattern(Exception):
    """The message is a whole sentence on what is wrong and how to fix it."""


class PathPattern(NamedTuple):
    text: str
    line: int
    spellings: tuple[str, ...]
    is_literal: bool = False
    """It names one file, with every special character escaped."""


def with_forward_slashes(text: str) -> str:
    """A backslash is a Windows separator, except before a bracket in a pattern that otherwise uses `/`."""
    if any(character < " " for character in text):
        raise BadPattern("It holds a control character. In double quotes \\n and \\t are escapes: write / instead.")
    return re.sub(r"\\(?![\[\]{}])", "/", text) if "/" in text else text.replace("\\", "/")


def parse_pattern(text: str, line: int, *, is_guard: bool = False) -> PathPattern:
    cleaned = with_forward_slashes(normalize("NFC", text.strip()))
    # `./a.md` may mean the root's a.md or, as `./` is optional, any a.md. Take the reading with no false PASS.
    if cleaned.startswith("./") and "/" not in cleaned[2:].rstrip("/") and cleaned[2:3] != "{" and not is_guard:
        cleaned = cleaned[1:]
    if cleaned.startswith("!"):
        raise BadPattern("A pattern that starts with ! matches nothing by itself. Name what should match.")
    try:
        spellings = tuple(dict.fromkeys(map(_tidy, expand_braces(cleaned))))
    except PatternTooLarge as error:
        raise BadPattern(f"The pattern {error}. Shorten or split it.") from error
    if not all(is_valid_pattern(_escaped(spelling)) for spelling in spellings):
        raise BadPattern("It is empty, or has a [ that is never closed. Write \\[ for the character itself.")
    return PathPattern(text, line, spellings)


def _tidy(spelling: str) -> str:
    tidy = paths.normalize(re.sub("/+", "/", spelling.strip())) if spelling.strip() else ""
    return "**" if tidy in (".", "/") else tidy + "/" * spelling.endswith("/")


def _escaped(spelling: str) -> str:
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
    base, glob = project.root, spelling
    if spelling.startswith("~/"):
        base, glob = project.machine.home, spelling[1:] if spelling != "~/" else "**"
    elif spelling.startswith("**/"):
        base = paths.upwards(project.root)[-1]
    elif spelling.startswith("../") or _is_absolute(project, spelling):
        base, whole = paths.upwards(project.root)[-1], paths.normalize(paths.join(project.root, spelling))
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
    """`/docs/a.md` is anchored at the root, as in Git, unless it spells out the root or home."""
    return spelling[1:3] == ":/" or any(
        top != "/" and paths.is_inside(spelling, top) and not project.tree.exists(project.root + top)
        for top in (project.root, project.machine.home)
    )


def matches_name(project: Project, pattern: PathPattern, path: str, *, is_folder: bool = False) -> bool:
    """By spelling alone."""
    return any(_test(project, _anchor(project, spelling), path, is_folder) for spelling in pattern.spellings)


def _test(project: Project, anchored: _Anchored, path: str, is_folder: bool = False) -> bool:
    # The folders above the root are no part of a project file's name, even for `**/`.
    base = project.root if anchored.glob.startswith("**/") and paths.is_inside(path, project.root) else anchored.base
    if path == base or not paths.is_inside(path, base):
        return False
    # A folder counts as matched when all that is in it matches, as with `examples/**`.
    route = paths.relative(path, base) + ("/\0" if is_folder else "")
    return anchored.test(route) or (not route.isascii() and anchored.test(normalize("NFC", route)))


@cached
def matches_source(project: Project, pattern: PathPattern, path: str) -> bool:
    """By the name as found, or by any name that links give the file."""
    names = names_of(project, path)
    for spelling in pattern.spellings:
        anchored = _anchor(project, spelling)
        if any(_test(project, anchored, name) for name in names):
            return True
        if _may_be_absolute(spelling) and any(map(_absolute_test(project, spelling), names)):
            return True
        # The pattern may itself go through a link, as when `personal` is a link to a folder of notes.
        for stem in _stems(project, anchored):
            real = project.tree.resolve(stem)
            if (
                real != stem
                and paths.is_inside(names[-1], real)
                and _test(project, anchored, stem + names[-1][len(real) :])
            ):
                return True
    return False


def _may_be_absolute(spelling: str) -> bool:
    """Reports spell outside paths from the top, and people paste them. `/*.md` is only ever anchored at the root."""
    return re.match(r"/[^/*?\[]+/", spelling) is not None


@cached
def _absolute_test(project: Project, spelling: str) -> Callable[[str], bool]:
    test = gitignore_matcher([spelling])
    return lambda path: test(path.lstrip("/"))


def _stems(project: Project, anchored: _Anchored) -> list[str]:
    if anchored.stem:
        return [anchored.stem]
    first = anchored.glob.removeprefix("**/").partition("/")[0]
    return [] if _WILDCARD.search(first) else [paths.join(project.root, first)]


@cached
def names_of(project: Project, path: str) -> list[str]:
    """The name after each link on the way is followed, outermost first. The last is the real path."""
    tree, names = project.tree, [path]
    while len(names) < MAX_LINK_HOPS and (link := next(filter(tree.is_link, reversed(paths.upwards(path))), None)):
        names.append(
            path := paths.normalize(paths.join(paths.parent(link), tree.link_target(link)) + path[len(link) :])
        )
    return [*names, tree.resolve(names[0])]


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
    """The ignored folders that the pattern points into, and that the bounded search of them left out."""
    folders: list[str] = []
    walk = walk_ignored(project)
    for top in (*walk.left_out, *walk.unreached):
        stems = [
            stem for spelling in pattern.spellings if (stem := _anchor(project, spelling).stem) and stem != project.root
        ]
        is_named = any(
            paths.name_of(top) in spelling.split("/") for spelling in pattern.spellings if spelling[:3] == "**/"
        )
        if (
            is_named
            or matches_name(project, pattern, top, is_folder=True)
            or any(paths.is_inside(top, stem) for stem in stems)
        ):
            folders += walk_whole(project, top)
            continue
        for stem in (stem for stem in stems if paths.is_inside(stem, top)):
            folders += [*paths.upwards(stem, top), *walk_whole(project, stem)]
    return tuple(folders)


@cached
def some_matching_files(project: Project, pattern: PathPattern) -> list[str]:
    """A few files that the pattern names, ignored ones included."""
    from itertools import islice

    found = (path for spelling in pattern.spellings for path in _files_of(project, pattern, _anchor(project, spelling)))
    return list(islice(found, 5))


@cached
def _sorted_ignored_folders(project: Project) -> list[str]:
    return sorted(walk_ignored(project).searched)


def _files_of(project: Project, pattern: PathPattern, anchored: _Anchored) -> Iterator[str]:
    stem = anchored.stem
    if stem and project.tree.is_file(stem):
        yield from [stem] if _test(project, anchored, stem) else []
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
