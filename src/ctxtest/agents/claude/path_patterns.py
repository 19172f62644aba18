"""The `paths` field of rules and skills: reading it, matching it, and finding patterns that can match nothing."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from ctxtest.agents.claude.frontmatter import strings_in
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.formats.braces import (
    MAX_EXPANSIONS,
    MAX_PATTERN_LENGTH,
    TOO_LONG,
    TOO_MANY,
    PatternTooLarge,
    split_at_commas,
)
from ctxtest.formats.gitignore import gitignore_matcher, is_valid_pattern
from ctxtest.formats.javascript import WHITESPACE
from ctxtest.formats.path_index import PathIndex
from ctxtest.graph import Place, Problem
from ctxtest.wording import series, shorten

_MAX_JUDGED = 200
"""Each judged expansion may cost a pass over the project's files."""
_MAX_EXPANDED = 10_000
_PAST_TOTAL = f"comes after {_MAX_EXPANDED:,} others, counting brace expansions"


class Pattern(NamedTuple):
    """One pattern as it is written, and the globs that its braces stand for."""

    written: str
    expanded: tuple[str, ...]
    too_large: str = ""
    """Why it was not expanded. It completes "The pattern ..."."""

    @property
    def is_past_our_limits(self) -> bool:
        """Whether we cannot tell what it matches. The limit on one pattern's braces is Claude Code's own."""
        return self.too_large in (TOO_LONG, _PAST_TOTAL)


class PathPatterns(NamedTuple):
    """The patterns of one `paths` field."""

    patterns: tuple[Pattern, ...]

    @property
    def written(self) -> list[str]:
        return [pattern.written for pattern in self.patterns]

    @property
    def past_our_limits(self) -> str | None:
        """Why we cannot tell what one of them matches, or None."""
        return next((each.too_large for each in self.patterns if each.is_past_our_limits), None)

    def matches(self, path: str, base: str) -> bool:
        """Return whether reading `path` triggers these patterns, which are relative to the folder `base`."""
        if path == base or not paths.is_inside(path, base):
            return False
        globs = tuple(glob for pattern in self.patterns for glob in pattern.expanded)
        return _matcher(globs)(paths.relative(path, base))


def read_paths(value: object) -> PathPatterns | None:
    """Return the patterns in the value of `paths`, or None where it scopes nothing."""
    patterns = []
    total = 0
    for text in strings_in(value):
        for part in split_at_commas(text, stray_brace_counts=True):
            written = part.strip(WHITESPACE)
            pattern = _read_pattern(written) if total < _MAX_EXPANDED else Pattern(written, (), _PAST_TOTAL)
            total += len(pattern.expanded)
            if pattern.expanded or pattern.too_large:
                patterns.append(pattern)
    is_unscoped = all(set(pattern.expanded) == {"**"} for pattern in patterns)
    return None if is_unscoped else PathPatterns(tuple(patterns))


def quoted(patterns: Sequence[str]) -> str:
    """Return the first few patterns for a message, in backticks and joined by "or"."""
    return series([f"`{shorten(pattern)}`" for pattern in patterns], most=5, last="or")


@cached
def dead_pattern_problems(
    project: Project, scope: PathPatterns, place: Place, base: str, noun: str = "rule", from_any_folder: bool = False
) -> tuple[Problem, ...]:
    """Return a problem if some patterns match no file below `base`, or with `from_any_folder` below any folder in it.

    A well-formed one beside others that work loses nothing today, so it is harmless.
    """
    if not paths.is_inside(base, project.root):
        return ()
    wanted = [pattern for pattern in scope.patterns if not pattern.written.startswith("!")]
    if not wanted:
        message = f"`paths` holds only negations, so Claude Code never loads this {noun}."
        return (Problem(Code.DEAD_RULE_PATTERN, place, message, "Put a pattern to match, such as `**/*`, first."),)
    dead = []
    total = 0
    for pattern in wanted:
        if pattern.is_past_our_limits:
            continue
        total += len(pattern.expanded)
        is_judged = total <= _MAX_JUDGED or pattern.too_large
        if is_judged and not _is_live(project, pattern.expanded, base, from_any_folder):
            dead.append(pattern)
    if not dead:
        return ()

    never_loads = len(dead) == len(wanted)
    message = f"No file matches {quoted([pattern.written for pattern in dead])} in `paths`"
    message += f", so Claude Code never loads this {noun}." if never_loads else "."
    fix = next(filter(None, map(_fix_for_form, dead)), None)
    if fix:
        return (Problem(Code.DEAD_RULE_PATTERN, place, message, fix),)
    fix = f"Correct or remove the pattern. It is relative to {_base_in_words(project, base, from_any_folder)}."
    return (Problem(Code.DEAD_RULE_PATTERN, place, message, fix, harmless=not never_loads),)


def _base_in_words(project: Project, base: str, from_any_folder: bool) -> str:
    if from_any_folder:
        return "the start folder"
    return "the root" if base == project.root else f"{project.display_path(base)}/"


def _read_pattern(written: str) -> Pattern:
    try:
        globs = (glob.removesuffix("/**") for glob in _expand(written))
        return Pattern(written, tuple(dict.fromkeys(filter(None, globs))))
    except PatternTooLarge as error:
        return Pattern(written, (), str(error))


def _expand(pattern: str) -> list[str]:
    """Return the globs of a pattern. Unlike in a shell, `{a}` is `a`, choices are trimmed, and there are no ranges."""
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise PatternTooLarge(TOO_LONG)
    globs = [pattern]
    while True:
        expanded = list(dict.fromkeys(each for glob in globs for each in _expand_innermost(glob)))
        if expanded == globs:
            return globs
        if len(expanded) > MAX_EXPANSIONS:
            raise PatternTooLarge(TOO_MANY)
        globs = expanded


def _expand_innermost(glob: str) -> list[str]:
    end = glob.find("}", max(glob.find("{"), 0))
    start = glob.rfind("{", 0, max(end, 0))
    if start < 0:
        return [glob]
    return [glob[:start] + choice.strip() + glob[end + 1 :] for choice in glob[start + 1 : end].split(",")]


@lru_cache(maxsize=1024)
def _matcher(globs: tuple[str, ...]) -> Callable[[str], bool]:
    return gitignore_matcher([*map(_as_gitignore_pattern, globs)], ignore_case=True, negated_classes=False)


def _as_gitignore_pattern(glob: str) -> str:
    """Return the pattern that Git reads as Claude Code reads `glob`, for which `a/**/` matches `a` itself."""
    if not glob.endswith("/**/"):
        return glob
    sign = "!" if glob.startswith("!") else ""
    return f"{sign}/{glob[len(sign) : -3].removeprefix('/')}"


@cached
def _is_live(project: Project, globs: tuple[str, ...], base: str, from_any_folder: bool) -> bool:
    """Return whether the globs match a file, or may match one that we do not list."""
    patterns = tuple(f"**/{glob.removeprefix('/')}" for glob in globs) if from_any_folder else globs
    index = _paths_below(project, base)
    candidates = (path for pattern in patterns for path in index.candidates(pattern))
    if any(map(_matcher(patterns), candidates)):
        return True
    return any(_aims_out_of_sight(project, glob, base) for glob in globs)


@cached
def _paths_below(project: Project, base: str) -> PathIndex:
    prefix = paths.join(base, "")
    folders = [folder for folder in project.inventory.folders if paths.is_inside(folder, base)]
    files = [paths.join(folder, name) for folder in folders for name in project.inventory.listing(folder)]
    ignored = [f"{folder}/" for folder in project.inventory.ignored_folders if folder.startswith(prefix)]
    return PathIndex(path[len(prefix) :] for path in files + ignored)


def _aims_out_of_sight(project: Project, glob: str, base: str) -> bool:
    """Return whether a glob names what Git ignores, or what is behind a link or in a submodule."""
    names = glob.strip("/").split("/")
    if "\0" in glob or not {"", ".", ".."}.isdisjoint(names):
        return False
    path = base
    for name in names:
        if not set(name).isdisjoint("*?[\\"):
            break
        path = paths.join(path, name)
        if project.tree.is_link(path) or project.inventory.is_submodule(path):
            return True
    return project.inventory.is_ignored(paths.join(path, "x") if path != base else paths.join(base, names[-1]))


def _fix_for_form(pattern: Pattern) -> str | None:
    """Return the fix for a pattern whose form defeats it, or None if it is well formed."""
    written = pattern.written
    if pattern.too_large:
        return f"Split the pattern: it {pattern.too_large}."
    if written.startswith("./"):
        return "Remove the leading `./`."
    if written.startswith(("../", "~/")):
        return "Patterns cannot reach outside their folder. Move the file to a `.claude` folder above those files."
    if written.startswith("[") and (not is_valid_pattern(written) or "*" in written.partition("]")[0]):
        return "Quote each pattern in the list. Unquoted, the brackets become part of the pattern."
    if " #" in written:
        return "Quote the pattern. Unquoted, the comment becomes part of it."
    if re.search(r"\\[\w*]", written):
        return "Separate folders with `/`."
    if re.search(r"[@+!?*]\(", written):
        return "Use braces, as in `*.{js,ts}`. Extended globs are not supported."
    if re.search(r"\[[\w.]{2,}\]", written):
        return "Escape brackets that are part of a name, as in `\\[id\\]`."
    if re.search(r"\*\S*+\s++\S*\*", written):
        return "Separate patterns with commas, or write a list."
    if not all(map(is_valid_pattern, pattern.expanded)):
        return "Close the `[`, or escape it or a leading `#` with a backslash."
    return None
