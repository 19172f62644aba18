"""Whether a path from a transcript matches a pattern, given all that the transcript leaves open."""

import re
from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import cache, lru_cache
from unicodedata import normalize

from ctxtest.contract.patterns import PathPattern
from ctxtest.files import paths
from ctxtest.formats.gitignore import gitignore_matcher
from ctxtest.runs.events import PathUse

_WILDCARD = re.compile(r"[*?]+|\[[^\]]*\]")


class Match(IntEnum):
    """`min` is AND, and `max` is OR."""

    NO = 0
    MAYBE = 1
    YES = 2


def match_path(patterns: tuple[PathPattern, ...], use: PathUse, root: str | None) -> Match:
    path = normalize("NFC", use.path)
    return max(_match(spelling, path, use.is_glob, root) for pattern in patterns for spelling in pattern.spellings)


def shown_path(path: str, root: str | None) -> str:
    return paths.relative(path, root) if root and paths.is_inside(path, root) else path


@lru_cache(maxsize=4096)
def _match(spelling: str, path: str, is_glob: bool, root: str | None) -> Match:
    if spelling.startswith("~/"):  # No transcript says where home is.
        is_outside = not (root and paths.is_inside(path, root))
        return _match(f"**/{spelling[2:] or '*'}", path, is_glob, None) if is_outside else Match.NO
    if not paths.is_absolute(path):
        return _from_unknown_folder(spelling, path, is_glob)
    if root is None:
        return _under_unknown_root(spelling, path, is_glob)
    whole = paths.normalize(paths.join(root, spelling)) if spelling.startswith("../") else spelling
    is_from_top = whole.startswith("/") and "/" in whole.strip("/") and not _WILDCARD.match(whole, 1)
    from_top = _compare(whole, path[1:], is_glob) if is_from_top or spelling.startswith("../") else Match.NO
    if paths.is_inside(path, root):
        return max(from_top, _compare(spelling, paths.relative(path, root), is_glob))
    return _compare(spelling, path[1:], is_glob) if spelling.startswith("**") else from_top


def _is_anchored(spelling: str) -> bool:
    return "/" in spelling.rstrip("/") and not spelling.startswith("**/")


def _from_unknown_folder(spelling: str, path: str, is_glob: bool) -> Match:
    path = re.sub(r"^(\.\./)+", "", path)
    if not _is_anchored(spelling) and _compare(spelling, path, is_glob) is Match.YES:
        return Match.YES
    return min(Match.MAYBE, max(_compare(spelling, folder + path, is_glob) for folder in _folders_in(spelling)))


def _folders_in(spelling: str) -> Iterator[str]:
    """The working folders from which a relative path would have its best chance."""
    names = [_WILDCARD.sub("x", name) for name in spelling.strip("/").split("/")]
    return ("".join(f"{name}/" for name in names[:depth]) for depth in range(len(names) + ("." not in names[-1])))


def _under_unknown_root(spelling: str, path: str, is_glob: bool) -> Match:
    whole = _compare(spelling, path[1:], is_glob)
    if not _is_anchored(spelling) or (spelling.startswith("/") and whole is Match.YES):
        return whole
    names, spelling = path.split("/"), re.sub(r"^(\.\./)+", "", spelling)
    return min(Match.MAYBE, max(_compare(spelling, "/".join(names[depth:]), is_glob) for depth in range(1, len(names))))


def _compare(spelling: str, route: str, is_glob: bool) -> Match:
    if _matcher(spelling)(route):
        return Match.YES
    if "." in paths.name_of(route).rstrip(".") and not re.search(r"[*?\[]", route):
        return Match.NO  # A guess at one named file can be no other.
    return Match.MAYBE if is_glob and _may_overlap(spelling, route) else Match.NO


@cache
def _matcher(spelling: str) -> Callable[[str], bool]:
    # `app/[id]/**` is far more often a folder's real name than a character class.
    literal = re.sub(r"(?<!\\)([\[\]])", r"\\\1", spelling)
    return gitignore_matcher([re.sub("^#", r"\\#", each) for each in {spelling, literal}])


def _may_overlap(spelling: str, glob: str) -> bool:
    """Two globs can name one file only if their plain beginnings agree, and their plain ends."""
    pattern = spelling.strip("/")
    if not _is_anchored(spelling) and "/" not in pattern:
        glob = paths.name_of(glob)
    ours, theirs = _WILDCARD.split(pattern), _WILDCARD.split(glob)
    is_a_folder = "." not in paths.name_of(pattern)
    return (ours[0].startswith(theirs[0]) or theirs[0].startswith(ours[0])) and (
        is_a_folder or ours[-1].endswith(theirs[-1]) or theirs[-1].endswith(ours[-1])
    )


def may_name_markdown(patterns: tuple[PathPattern, ...]) -> bool:
    names = (paths.name_of(spelling.rstrip("/")).lower() for pattern in patterns for spelling in pattern.spellings)
    return any(name.endswith((".md", "*")) or "." not in name or name == ".claude" for name in names)
