"""The header of a rule, and the patterns that limit a rule or a skill to some files."""

import re
from collections.abc import Callable
from typing import NamedTuple

from ctxtest.agents.cursor import AGENT
from ctxtest.agents.kit.nodes import withheld
from ctxtest.agents.kit.undocumented import in_doubt, not_stated
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.formats.braces import PatternTooLarge, split_at_commas
from ctxtest.formats.shell_globs import shell_matcher
from ctxtest.graph import Cause, Graph, Node, Place, Problem, Reason
from ctxtest.wording import series, shorten

Reads = tuple[str, ...] | None
"""The files that are read, as relative paths from the folder in question. None stands for any that could be."""

QUOTES = "\"'"
# The groups are a key, and its value with the indented lines and list items below it.
_FIELD = re.compile(r"(?m)^(\w+)[ \t]*+:(.*+(?:\n[ \t-].*+)*+)")
_COMMENT = re.compile(r"(?m)(?:^|[ \t])#.*")
_UNSURE_MATCH = not_stated(
    AGENT,
    "whether a pattern in this form matches that file",
    "Write each pattern from the root, with no quotes or braces, as in `globs: **/*.ts,src/**`.",
)


class Field(NamedTuple):
    """One key of a header: its value as it is written, without comments."""

    value: str = ""
    line: int = 1


def read_fields(header: str) -> dict[str, Field]:
    """Return the keys of a rule's header. It is not YAML: Cursor's own editor writes `globs: **/*.ts`."""
    fields = {}
    line, offset = 2, 0
    for found in _FIELD.finditer(header):
        line += header.count("\n", offset, found.start())
        offset = found.start()
        value = found[2].strip()
        is_quoted = value.startswith(tuple(QUOTES)) and value.endswith(value[0])
        if not is_quoted:
            value = _COMMENT.sub("", value).strip()
        fields[found[1]] = Field("" if value in ("null", "[]", '""', "''") else value, line)
    return fields


def split_patterns(value: str) -> tuple[str, ...]:
    """Return the patterns of a value with commas or of a YAML list, without their quotes."""
    if value.startswith("[") and value.endswith("]"):
        value = value[1:-1]
    parts = (part for line in value.splitlines() for part in split_at_commas(line.strip().removeprefix("- ")))
    return tuple(filter(None, (part.strip().strip(QUOTES) for part in parts)))


def scoped(
    project: Project, node: Node, patterns: tuple[str, ...], line: int, reads: Reads, *, is_plain: bool
) -> Graph:
    """Return a rule or a skill that waits for a matching file, after `reads`. `is_plain`: the manual shows its form."""
    listed = series([f"`{shorten(pattern)}`" for pattern in patterns], last="or")
    why = f"Cursor loads this {node.kind} only once a file that matches {listed} is in context."
    waits = Reason(Cause.NEEDS_TOUCH, why, "Remove its patterns, and apply it always.", Place(node.path, line))
    if reads is None:
        return Graph((node._replace(reason=waits),))
    is_plain = is_plain and not any(pattern.startswith("!") for pattern in patterns)
    if is_plain and any(_surely_matches(project, pattern, path) for pattern in patterns for path in reads):
        touched = Reason(Cause.TOUCHED, f"A file that was read matches {listed}.", None, waits.place)
        return Graph((node._replace(reason=touched),))
    if any(_may_match(project, pattern, path) for pattern in patterns for path in reads):
        return in_doubt(Graph((node,)), _UNSURE_MATCH)
    return Graph((withheld(node, waits)._replace(patterns=patterns),))


@cached
def _matcher(project: Project, pattern: str) -> Callable[[str], bool] | None:
    """Return a test for relative paths, or None for a pattern that is past our own limits."""
    try:
        return shell_matcher(pattern)
    except PatternTooLarge:
        return None


def _surely_matches(project: Project, pattern: str, path: str) -> bool:
    # Commas separate the patterns, and the manual does not say whether braces shield them.
    matches = None if "{" in pattern else _matcher(project, pattern)
    return matches is not None and matches(path)


def _may_match(project: Project, pattern: str, path: str) -> bool:
    """Return whether any usual reading of a pattern matches: as a folder, with `./`, or by name at any depth."""
    glob = pattern.removeprefix("./").strip("/")
    if "/" not in glob:
        glob = f"**/{glob}"
    matchers = [_matcher(project, each) for each in (glob, f"{glob}/**")]
    return pattern.startswith("!") or any(matches is None or matches(path) for matches in matchers)


def dead_patterns(project: Project, patterns: tuple[str, ...], place: Place, folder: str) -> tuple[Problem, ...]:
    """Return a problem if a pattern starts with a folder that is missing. One that only has no file yet is not dead."""
    missing = {pattern: _missing_folder(project, pattern, folder) for pattern in patterns}
    dead = [pattern for pattern in missing if missing[pattern]]
    if not dead:
        return ()
    message = f"The pattern `{shorten(dead[0])}` starts with {missing[dead[0]]}, and there is no such folder."
    is_all_dead = len(dead) == len(missing)
    if is_all_dead:
        message += " No file brings this rule into Cursor's context."
    fix = "Correct or remove the pattern. It is matched against a file's whole path from the root."
    return (Problem(Code.DEAD_RULE_PATTERN, place, message, fix, harmless=not is_all_dead),)


def _missing_folder(project: Project, pattern: str, folder: str) -> str | None:
    # With white space, it may be several patterns or a sentence.
    before_wildcards = re.split(r"[*?\[{(!\\\s]", pattern.removeprefix("./").lstrip("/"))[0]
    start = before_wildcards.rpartition("/")[0]
    # A nested rule's patterns may be meant from any folder above it that can be opened.
    places = [paths.join(base, start) for base in paths.upwards(folder, project.root)]
    if not start or any(project.tree.exists(path) or project.origin.inventory.is_ignored(path) for path in places):
        return None
    return start
