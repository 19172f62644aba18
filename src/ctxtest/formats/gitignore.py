"""Gitignore matching that never takes exponential time.

A pattern is matched one name at a time. Names with only `*` in them need no regex; pathspec translates the others.
"""

import re
import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

NameTest = Callable[[str], bool]

_STAR = "[^/]*"
"""What pathspec makes of a `*`."""

POSIX_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": " \t",
    "digit": "0-9",
    "lower": "a-z",
    "space": " \t\n\r",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}


class _Rule(NamedTuple):
    runs: tuple[tuple[NameTest, ...], ...]
    """Tests for consecutive names. A `**` lies between each run and the next."""
    negated: bool
    folders_only: bool


def gitignore_matcher(
    patterns: Sequence[str], *, ignore_case: bool = False, negated_classes: bool = True
) -> Callable[[str], bool]:
    """Return a test for relative paths with `/`. A path that ends in `/` is a folder. A bad pattern matches nothing.

    As in Git the last match wins, and nothing is taken back out of a folder that matched.
    Without `negated_classes`, classes are Claude Code's: `!` and `^` are ordinary members, and a `/` is invalid.
    """
    parsed = (_parse(pattern.lower() if ignore_case else pattern, negated_classes) for pattern in reversed(patterns))
    rules = [rule for rule in parsed if rule]
    folders: dict[str, bool] = {"": False}

    def decide(names: Sequence[str], is_folder: bool) -> bool:
        for rule in rules:
            if (is_folder or not rule.folders_only) and _fits(rule.runs, names):
                return not rule.negated
        return False

    def matches(path: str) -> bool:
        folder, _, name = (path.lower() if ignore_case else path).rpartition("/")
        names = folder.split("/") if folder else []
        if folder not in folders:
            folders[folder] = any(decide(names[: depth + 1], True) for depth in range(len(names)))
        return folders[folder] or (bool(name) and decide([*names, name], False))

    return matches


def is_valid_pattern(pattern: str) -> bool:
    """Return False for a blank, a comment, an unclosed `[` and a dangling backslash."""
    return _parse(pattern, True) is not None


def _fits(runs: tuple[tuple[NameTest, ...], ...], names: Sequence[str]) -> bool:
    """Return whether the names of a path pass the runs of a rule, with any names between two runs."""
    first, last = runs[0], runs[-1]
    end = len(names) - len(last)
    if len(runs) == 1:
        return end == 0 and _run_fits(first, names, 0)
    position = len(first)
    if position > end or not _run_fits(last, names, end) or not _run_fits(first, names, 0):
        return False
    for run in runs[1:-1]:
        # The earliest place for a run leaves the most room for the later ones, so there is no need to backtrack.
        start = next((at for at in range(position, end - len(run) + 1) if _run_fits(run, names, at)), None)
        if start is None:
            return False
        position = start + len(run)
    return True


def _run_fits(run: tuple[NameTest, ...], names: Sequence[str], start: int) -> bool:
    return all(test(names[at]) for at, test in enumerate(run, start))


@lru_cache(maxsize=4096)
def _parse(pattern: str, negated_classes: bool) -> _Rule | None:
    if pattern.startswith("#"):
        return None
    negated = pattern.startswith("!")
    pattern = _without_trailing_spaces(pattern.removeprefix("!"))
    folders_only = pattern.endswith("/")
    pattern = pattern.removesuffix("/")
    anchored = pattern.removeprefix("/") if "/" in pattern else f"**/{pattern}"
    globs = _split_at_slashes(anchored) if negated_classes else anchored.split("/")
    if _is_globstar(globs[-1]):
        globs.append("*")
    runs: list[list[NameTest]] = [[]]
    for glob in globs:
        if _is_globstar(glob):
            runs.append([])
        elif test := _name_test(glob, negated_classes):
            runs[-1].append(test)
        else:
            return None
    return _Rule(tuple(map(tuple, runs)), negated, folders_only)


def _split_at_slashes(pattern: str) -> list[str]:
    """Return the globs between slashes. A slash inside a class separates nothing, and becomes a NUL."""
    head, bracket, tail = pattern.rpartition("]")
    head = re.sub(r"\\.|\[[^\]]*+\]", lambda found: found[0].replace("/", "\0"), head + bracket)
    return (head + tail).split("/")


def _is_globstar(glob: str) -> bool:
    return len(glob) > 1 and not glob.strip("*")


def _without_trailing_spaces(pattern: str) -> str:
    bare = pattern.rstrip(" ")
    is_escaped = (len(bare) - len(bare.rstrip("\\"))) % 2
    return pattern[: len(bare) + is_escaped]


def _name_test(glob: str, negated_classes: bool) -> NameTest | None:
    """Return a test of one name against a glob, or None for an invalid glob."""
    if not glob:
        return None
    if "?" in glob or "[" in glob or "\\" in glob:
        return _regex_test(glob, negated_classes)
    return _star_test(glob) if "*" in glob else lambda name: name == glob


def _star_test(glob: str) -> NameTest:
    head, *middle, tail = glob.split("*")

    def test(name: str) -> bool:
        position, end = len(head), len(name) - len(tail)
        if position > end or not name.endswith(tail) or not name.startswith(head):
            return False
        for piece in middle:
            position = name.find(piece, position, end)
            if position < 0:
                return False
            position += len(piece)
        return True

    return test


def _regex_test(glob: str, negated_classes: bool) -> NameTest | None:
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    glob = re.sub(r"\[:([a-z]+):\]", lambda found: POSIX_CLASSES.get(found[1], found[0]), glob)
    if not negated_classes:
        # No name holds a NUL, so it only moves the `!` or `^` away from the place where it negates.
        glob = re.sub(r"(?<!\\)\[(?=[!^])", "[\0", glob)
    try:
        source, _ = GitIgnoreSpecPattern.pattern_to_regex(f"/{glob}/")
        if source is None:
            return None
        # Python warns that classes such as `[[a]` and `[a&&b]` may change their meaning one day.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            regex = re.compile(_without_backtracking(source))
    except (ValueError, re.error):
        return None
    return lambda name: regex.fullmatch(name + "/") is not None


def _without_backtracking(source: str) -> str:
    """Return the regex of a glob, changed so that each piece between two stars keeps the first place where it fits.

    Each piece has a fixed length, so its first place leaves the most room for the rest. `fnmatch` does the same.
    """
    if _STAR not in source:
        return source
    head, *middle, tail = source.split(_STAR)
    return head + "".join(f"(?>{_STAR}?{piece})" for piece in middle) + _STAR + tail
