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
    """No, maybe or yes, in an order in which `min` is AND and `max` is OR."""

    NO = 0
    MAYBE = 1
    YES = 2


def match_path(patterns: tuple[PathPattern, ...], use: PathUse, root: str | None) -> Match:
    """Return whether a use of a file matches any of these patterns, which are relative to `root`."""
    path = normalize("NFC", use.path)
    return max(_match(pattern, path, use.is_glob, root) for each in patterns for pattern in each.spellings)


def shown_path(path: str, root: str | None) -> str:
    """Return `path` relative to `root` if it is inside it, and otherwise as it is."""
    return paths.relative(path, root) if root and paths.is_inside(path, root) else path


@lru_cache(maxsize=4096)
def _match(pattern: str, path: str, is_glob: bool, root: str | None) -> Match:
    """Return whether a path matches one pattern."""
    if pattern.startswith("~/"):  # No transcript says where home is, so it may be any folder outside the root.
        if root and paths.is_inside(path, root):
            return Match.NO
        return _match(f"**/{pattern[2:] or '*'}", path, is_glob, None)
    if not paths.is_absolute(path):
        return _from_unknown_folder(pattern, path, is_glob)
    if root is None:
        return _under_unknown_root(pattern, path, is_glob)
    from_top = _from_top(pattern, path, is_glob, root)
    if paths.is_inside(path, root):
        return max(from_top, _compare(pattern, paths.relative(path, root), is_glob))
    if pattern.startswith("**"):
        return _compare(pattern, path[1:], is_glob)
    return from_top


def _from_top(pattern: str, path: str, is_glob: bool, root: str) -> Match:
    """Return whether a path matches a pattern that can lead out of the root, as `../a` and `/etc/hosts` can."""
    if pattern.startswith("../"):
        return _compare(paths.normalize(paths.join(root, pattern)), path[1:], is_glob)
    if pattern.startswith("/") and "/" in pattern.strip("/") and not _WILDCARD.match(pattern, 1):
        return _compare(pattern, path[1:], is_glob)
    return Match.NO


def _is_anchored(pattern: str) -> bool:
    """Return whether a pattern matches only from the root, and not at any depth."""
    return "/" in pattern.rstrip("/") and not pattern.startswith("**/")


def _from_unknown_folder(pattern: str, path: str, is_glob: bool) -> Match:
    """Return whether a path matches that is relative to a folder that the transcript does not name."""
    path = re.sub(r"^(\.\./)+", "", path)
    if not _is_anchored(pattern) and _compare(pattern, path, is_glob) is Match.YES:
        return Match.YES
    return min(Match.MAYBE, max(_compare(pattern, folder + path, is_glob) for folder in _folders_in(pattern)))


def _folders_in(pattern: str) -> Iterator[str]:
    """Yield the working folders from which a relative path would have its best chance to match."""
    names = [_WILDCARD.sub("x", name) for name in pattern.strip("/").split("/")]
    folders = names[:-1] if "." in names[-1] else names
    for depth in range(len(folders) + 1):
        yield "".join(f"{name}/" for name in folders[:depth])


def _under_unknown_root(pattern: str, path: str, is_glob: bool) -> Match:
    """Return whether an absolute path matches when any folder above it may be the root."""
    whole = _compare(pattern, path[1:], is_glob)
    if not _is_anchored(pattern) or (pattern.startswith("/") and whole is Match.YES):
        return whole
    names, pattern = path.split("/"), re.sub(r"^(\.\./)+", "", pattern)
    return min(Match.MAYBE, max(_compare(pattern, "/".join(names[depth:]), is_glob) for depth in range(1, len(names))))


def _compare(pattern: str, relative_path: str, is_glob: bool) -> Match:
    """Return whether a relative path matches, or MAYBE if it is a glob that could name a file that does."""
    if _matcher(pattern)(relative_path):
        return Match.YES
    if "." in paths.name_of(relative_path).rstrip(".") and not re.search(r"[*?\[]", relative_path):
        return Match.NO  # A guess at one named file can be no other.
    return Match.MAYBE if is_glob and _may_overlap(pattern, relative_path) else Match.NO


@cache
def _matcher(pattern: str) -> Callable[[str], bool]:
    """Return a function that tests a relative path against one pattern."""
    # `app/[id]/**` is far more often a folder's real name than a character class.
    literal = re.sub(r"(?<!\\)([\[\]])", r"\\\1", pattern)
    return gitignore_matcher([re.sub("^#", r"\\#", each) for each in {pattern, literal}])


def _may_overlap(pattern: str, glob: str) -> bool:
    """Return whether two globs could name one file: their plain beginnings agree, and their plain ends."""
    trimmed = pattern.strip("/")
    if not _is_anchored(pattern) and "/" not in trimmed:
        glob = paths.name_of(glob)
    ours, theirs = _WILDCARD.split(trimmed), _WILDCARD.split(glob)
    is_a_folder = "." not in paths.name_of(trimmed)
    beginnings_agree = ours[0].startswith(theirs[0]) or theirs[0].startswith(ours[0])
    ends_agree = ours[-1].endswith(theirs[-1]) or theirs[-1].endswith(ours[-1])
    return beginnings_agree and (is_a_folder or ends_agree)


def may_name_markdown(patterns: tuple[PathPattern, ...]) -> bool:
    """Return whether any of these patterns could match a Markdown file, or a folder that holds one."""
    names = (paths.name_of(pattern.rstrip("/")).lower() for each in patterns for pattern in each.spellings)
    return any(name.endswith((".md", "*")) or "." not in name or name == ".claude" for name in names)
