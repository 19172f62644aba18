"""The `paths` field of rules and skills: reading it, matching it, and finding patterns that can match nothing."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from ctxtest.agents.claude.frontmatter import strings_in
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.formats.braces import MAX_EXPANSIONS, MAX_PATTERN_LENGTH, TOO_LONG, TOO_MANY, PatternTooLarge
from ctxtest.formats.gitignore import gitignore_matcher, is_valid_pattern
from ctxtest.formats.javascript import WHITESPACE
from ctxtest.graph import Place, Problem

_MAX_JUDGED = 200
"""Each judged expansion may cost a pass over the project's files."""
_MAX_EXPANDED = 10_000
_PAST_TOTAL = f"comes after {_MAX_EXPANDED:,} others, counting brace expansions"


class Pattern(NamedTuple):
    written: str
    expanded: tuple[str, ...]
    too_large: str = ""


class PathPatterns(NamedTuple):
    patterns: tuple[Pattern, ...]

    @property
    def written(self) -> list[str]:
        return [pattern.written for pattern in self.patterns]

    def matches(self, path: str, base: str) -> bool:
        """Whether reading `path` triggers these patterns, which are relative to the folder `base`."""
        if path == base or not paths.is_inside(path, base):
            return False
        return _matcher(tuple(glob for each in self.patterns for glob in each.expanded))(paths.relative(path, base))


def read_paths(value: object) -> PathPatterns | None:
    """The value of `paths`, or None where it scopes nothing."""
    patterns, total = [], 0
    for written in (part for text in strings_in(value) for part in _split_at_commas(text)):
        pattern = _read_pattern(written) if total < _MAX_EXPANDED else Pattern(written, (), _PAST_TOTAL)
        total += len(pattern.expanded)
        if pattern.expanded or pattern.too_large:
            patterns.append(pattern)
    is_unscoped = all(set(pattern.expanded) == {"**"} for pattern in patterns)
    return None if is_unscoped else PathPatterns(tuple(patterns))


@cached
def dead_pattern_problems(
    project: Project, scope: PathPatterns, place: Place, base: str, noun: str = "rule", from_any_folder: bool = False
) -> tuple[Problem, ...]:
    """The patterns that match no file below `base`, or with `from_any_folder` below any folder in it.

    A well-formed one beside others that work loses nothing today, so it is harmless.
    """
    if not paths.is_inside(base, project.root):
        return ()
    wanted = [pattern for pattern in scope.patterns if not pattern.written.startswith("!")]
    if not wanted:
        message = f"`paths` holds only negations, so Claude Code never loads this {noun}."
        return (Problem(Code.DEAD_RULE_PATTERN, place, message, "Put a pattern to match, such as `**/*`, first."),)
    totals = accumulate(len(pattern.expanded) for pattern in wanted)
    judged = [each for each, total in zip(wanted, totals, strict=True) if total <= _MAX_JUDGED or each.too_large]
    dead = [each for each in judged if not _is_live(project, each.expanded, base, from_any_folder)]
    if not dead:
        return ()
    flaws = [flaw for pattern in dead if (flaw := _flaw(pattern))]
    never_loads = len(dead) == len(wanted)
    names = ", ".join(f"`{_shorten(pattern.written)}`" for pattern in dead[:5])
    names += f" and {len(dead) - 5} more" if len(dead) > 5 else ""
    message = f"No file matches {names} in `paths`"
    message += f", so Claude Code never loads this {noun}." if never_loads else "."
    origin = (
        "the start folder"
        if from_any_folder
        else "the root"
        if base == project.root
        else f"{project.display_path(base)}/"
    )
    fix = flaws[0] if flaws else f"Correct or remove the pattern. It is relative to {origin}."
    return (Problem(Code.DEAD_RULE_PATTERN, place, message, fix, harmless=not never_loads and not flaws),)


def _split_at_commas(text: str) -> list[str]:
    parts, start, depth = [], 0, 0
    for found in re.finditer(r"[{},]", text):
        depth += {"{": 1, "}": -1}.get(found[0], 0)
        if found[0] == "," and depth == 0:
            parts.append(text[start : found.start()])
            start = found.end()
    return [part.strip(WHITESPACE) for part in (*parts, text[start:])]


def _read_pattern(written: str) -> Pattern:
    try:
        globs = (glob.removesuffix("/**") for glob in _expand(written))
        return Pattern(written, tuple(dict.fromkeys(filter(None, globs))))
    except PatternTooLarge as error:
        return Pattern(written, (), str(error))


def _expand(pattern: str) -> list[str]:
    """Unlike a shell's braces, `{a}` is `a`, alternatives are trimmed, and there are no ranges or escapes."""
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise PatternTooLarge(TOO_LONG)
    globs = [pattern]
    while (expanded := list(dict.fromkeys(each for glob in globs for each in _expand_innermost(glob)))) != globs:
        if len(globs := expanded) > MAX_EXPANSIONS:
            raise PatternTooLarge(TOO_MANY)
    return globs


def _expand_innermost(glob: str) -> list[str]:
    end = glob.find("}", max(glob.find("{"), 0))
    start = glob.rfind("{", 0, max(end, 0))
    if start < 0:
        return [glob]
    return [glob[:start] + choice.strip() + glob[end + 1 :] for choice in glob[start + 1 : end].split(",")]


@lru_cache(maxsize=1024)
def _matcher(globs: tuple[str, ...]) -> Callable[[str], bool]:
    return gitignore_matcher([*map(_as_git_spells, globs)], ignore_case=True, negated_classes=False)


def _as_git_spells(glob: str) -> str:
    """Unlike in Git, `a/**/` matches the folder `a` itself."""
    if not glob.endswith("/**/"):
        return glob
    sign = "!" * glob.startswith("!")
    return f"{sign}/{glob[len(sign) : -3].removeprefix('/')}"


@cached
def _is_live(project: Project, globs: tuple[str, ...], base: str, from_any_folder: bool) -> bool:
    matches = _matcher(tuple(f"**/{glob.removeprefix('/')}" for glob in globs) if from_any_folder else globs)
    return any(map(matches, _routes_below(project, base))) or any(
        _aims_out_of_sight(project, glob, base) for glob in globs
    )


@cached
def _routes_below(project: Project, base: str) -> list[str]:
    prefix = paths.join(base, "")
    folders = [folder for folder in project.inventory.folders if paths.is_inside(folder, base)]
    files = [paths.join(folder, name) for folder in folders for name in project.inventory.listing(folder)]
    ignored = [f"{folder}/" for folder in project.inventory.ignored_folders if folder.startswith(prefix)]
    return [path[len(prefix) :] for path in files + ignored]


def _aims_out_of_sight(project: Project, glob: str, base: str) -> bool:
    """Whether it names something that Git ignores, or lies behind a link or in a submodule: we list none of these."""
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


def _flaw(pattern: Pattern) -> str | None:
    """How to mend a pattern whose form defeats it."""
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


def _shorten(written: str) -> str:
    return written if len(written) <= 80 else written[:77] + "..."
