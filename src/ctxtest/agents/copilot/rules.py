"""Modular files: `*.instructions.md` and `.claude/rules`. One with a scope is only named until a read matches it."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ctxtest.agents.copilot.documents import (
    Fields,
    find_frontmatter,
    parse_fields,
    read_instructions,
    unreadable_with_gap,
)
from ctxtest.agents.copilot.imports import unexpanded
from ctxtest.agents.copilot.settings import files_ending
from ctxtest.agents.kit.nodes import combine, ignored, withheld
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.braces import PatternTooLarge, split_at_commas
from ctxtest.formats.shell_globs import shell_matcher
from ctxtest.formats.yaml_tree import InvalidYaml
from ctxtest.graph import NO_TEXT, Cause, Excerpt, Graph, Kind, Node, Omission, Place, Problem, Reason, Scope, State
from ctxtest.wording import series, shorten

SUFFIX = ".instructions.md"
_MAX_PATTERNS_CHECKED = 200
EVERYTHING = ("**", "**/*", "*")
_KEYS = ("applyTo", "paths")
_SCOPE_LINE = r"(?im)^(apply[_-]?to|paths?|globs?)[ \t]*:(.*(?:\n[ \t]*+-.*)*+)"


class ModularFile(NamedTuple):
    """A file that may load late, as it is before and after that."""

    path: str
    graph: Graph
    """As it is once it loads. Its own node comes first."""
    patterns: tuple[str, ...] = ()
    waiting: Graph = Graph()
    """As it is until a read matches."""
    row: Graph = Graph()
    """Its place in the table of scoped files."""


class Header(NamedTuple):
    """What a file's frontmatter says about when it loads."""

    patterns: tuple[str, ...] = ()
    """Empty for a file that always loads."""
    line: int = 1
    description: Excerpt = NO_TEXT
    excluded_on: int | None = None
    lost_scope: tuple[str, str] | None = None
    """Why a scope that was meant has no effect, and the fix."""


def project_files(project: Project, folder: str, scope: Scope, root: str) -> list[ModularFile]:
    """Return the modular files of one folder of the project."""
    return [
        *modular_files(project, paths.join(folder, ".github/instructions"), SUFFIX, scope, root),
        *modular_files(project, paths.join(folder, ".claude/rules"), ".md", scope, root),
    ]


@cached
def modular_files(project: Project, top: str, suffix: str, scope: Scope, root: str) -> list[ModularFile]:
    """Return the modular files below `top`, and one entry for the gaps of the search."""
    found = files_ending(project, top, suffix)
    files = [_modular_file(project, path, scope, root) for path in found.files]
    return [*files, ModularFile(top, Graph(gaps=found.gaps(instructions=True)))] if found.unreadable else files


def _modular_file(project: Project, path: str, scope: Scope, root: str) -> ModularFile:
    graph = read_instructions(project, path, Kind.RULE, scope, Reason(Cause.DISCOVERED, "It applies to every file."))
    if (node := graph.nodes[0]).state is not State.SENT:
        return ModularFile(path, graph)
    try:
        header = read_header(node.text.text)
    except Unreadable as error:
        return ModularFile(path, unreadable_with_gap(project, path, Kind.RULE, scope, error))
    if header.excluded_on:
        why = f"`excludeAgent` in {project.display_path(path)} turns it off for Copilot CLI."
        reason = Reason(Cause.EXCLUDED, why, "Remove `excludeAgent`.", Place(path, header.excluded_on))
        return ModularFile(path, ignored(path, Kind.RULE, scope, reason))
    graph = combine([graph, unexpanded(project, node)])
    if header.lost_scope:
        because, fix = header.lost_scope
        message = f"This file always loads, because {because}."
        problem = Problem(Code.RULE_ALWAYS_LOADS, Place(path, header.line), message, fix)
        graph = graph._replace(problems=(*graph.problems, problem))
    return _scoped(project, graph, header, root) if header.patterns else ModularFile(path, graph)


def _scoped(project: Project, graph: Graph, header: Header, root: str) -> ModularFile:
    """Return a file that waits for a read which matches its patterns."""
    node, listed = graph.nodes[0], series([f"`{shorten(pattern)}`" for pattern in header.patterns], last="or")
    place, fix = Place(node.path, header.line), "To have it from the start, set `applyTo` to '**'."
    why = f"Copilot CLI loads this file only once it reads a file in the start folder that matches {listed}."
    reason = Reason(Cause.NEEDS_TOUCH, why, f"Give the assertion `touching` with such a file. {fix}", place)
    problems = (*graph.problems, Problem(Code.CONDITIONAL_RULE, place, why, fix))
    if node.scope is not Scope.USER:  # A user's file need not fit this project.
        problems += tuple(_dead_patterns(project, header.patterns, place, root))
    told = Reason(Cause.DISCOVERED, "A table gives its path, patterns and description, without its body.")
    row = Node(node.path, Kind.CONFIG_TEXT, node.scope, State.SENT, told, header.description, is_mention=True)
    row = row._replace(omissions=(Omission(1, None, reason),))
    loaded = node._replace(reason=Reason(Cause.TOUCHED, f"A file that was read matches {listed}.", None, place))
    graph = graph._replace(nodes=(loaded, *graph.nodes[1:]), problems=problems)
    return ModularFile(node.path, graph, header.patterns, Graph((withheld(node, reason),), problems), Graph((row,)))


def _dead_patterns(project: Project, patterns: tuple[str, ...], place: Place, root: str) -> Iterator[Problem]:
    dead = {each: why for each in patterns[:_MAX_PATTERNS_CHECKED] if (why := why_dead(project, each, root))}
    if dead:
        pattern, why = next(iter(dead.items()))
        more = f" {len(dead) - 1} more of its patterns cannot match either." if len(dead) > 1 else ""
        message = f"The pattern `{shorten(pattern)}` {why}. Copilot CLI does not load this file for it.{more}"
        fix = "Correct or remove the pattern. It is matched against a file's whole path from the root."
        yield Problem(Code.DEAD_RULE_PATTERN, place, message, fix, harmless=len(dead) < len(set(patterns)))


def read_header(text: str) -> Header:
    """Return when a file loads. Raises Unreadable."""
    frontmatter = find_frontmatter(text)
    if frontmatter is None:
        return _unrecognised(text)
    try:
        fields, is_valid = parse_fields(frontmatter.header), True
    except InvalidYaml:
        fields, is_valid = _rescue(frontmatter.header), False
    key = next((key for key in _KEYS if key in fields.values), "")
    patterns = split_patterns(fields.values.get(key))
    excluded = fields.values.get("excludeAgent")
    if any(
        name in ("coding-agent", "cloud-agent") for name in (excluded if isinstance(excluded, list) else [excluded])
    ):
        return Header(excluded_on=fields.lines["excludeAgent"])
    if not patterns:
        return _lost(frontmatter.header, is_valid=is_valid)
    if all(pattern in EVERYTHING for pattern in patterns):
        return Header()
    description = fields.values.get("description")
    listed = Excerpt(description, ((0, fields.lines["description"]),)) if isinstance(description, str) else NO_TEXT
    return Header(patterns, fields.lines[key], listed)


def _rescue(header: str) -> Fields:
    """Return what survives of invalid YAML: only a scope on its key's own line."""
    fields = Fields({}, {})
    for number, line in enumerate(header.split("\n"), 2):
        key, _, value = line.partition(":")
        if key in _KEYS and key not in fields.values:
            value = value.strip()
            is_quoted = value[:1] in ("'", '"') and value.endswith(value[0])
            fields.values[key], fields.lines[key] = value[1:-1] if is_quoted else value.partition(" #")[0], number
    return fields


def _unrecognised(text: str) -> Header:
    """Return the header of a file with no frontmatter, noting a block that was meant as one."""
    if not re.match(r"\s*+(?:<!--.*-->\s*+)?---.*+\n(?:[\w-]++:.*+\n){0,20}?(?:applyTo|paths):", text[:4000]):
        return Header()
    fix = "Make `---` the very first line, and close the frontmatter with another `---`."
    return Header(lost_scope=("Copilot CLI does not take the block with its scope for frontmatter", fix))


def _lost(header: str, *, is_valid: bool) -> Header:
    """Return the header of a file with no patterns, noting a scope that was meant."""
    for found in re.finditer(_SCOPE_LINE, header):
        if not re.search(r"\w", found[2]) or re.search(r"(?m)^alwaysApply: *true", header):
            continue
        line = header.count("\n", 0, found.start()) + 2
        if found[1] not in _KEYS:
            fault = f"Copilot CLI ignores the key `{found[1]}`", f"Rename `{found[1]}` to `applyTo`."
        elif is_valid:
            fault = "its scope holds no pattern", "Give `applyTo` a pattern in quotes. It takes the place of `paths`."
        else:
            fault = "its frontmatter is not valid YAML", "Put each pattern in quotes, and fix any other YAML error."
        return Header(line=line, lost_scope=fault)
    return Header()


def split_patterns(value: object) -> tuple[str, ...]:
    """Return the patterns of a list, or of a string with commas."""
    if isinstance(value, str):
        value = split_at_commas(value)
    if not isinstance(value, list):
        return ()
    return tuple(item.strip() for item in value if isinstance(item, str) and item.strip())


@cached
def matcher(project: Project, pattern: str) -> Callable[[str], bool]:
    """Return a test for a file's path from the root. Raises PatternTooLarge."""
    is_negated = pattern.startswith("!")
    glob = pattern.removeprefix("!").removeprefix("./")
    by_name = "/" not in glob
    # There are no extglobs, and `a/**` does not match a file named `a`.
    glob = re.sub(r"\\.|[(|)]", lambda found: "\\" + found[0][-1], glob)
    test = shell_matcher(glob + "/*" if glob.endswith("/**") else glob)
    # The whole path is tried too, so `!*.py` matches every .py file below the root.
    return lambda relative_path: (
        test(relative_path) != is_negated or (by_name and test(paths.name_of(relative_path)) != is_negated)
    )


def matches(project: Project, pattern: str, relative_path: str) -> bool:
    """Return whether a pattern matches. False also for one that is `too_large`, which leaves a gap."""
    try:
        return matcher(project, pattern)(relative_path)
    except PatternTooLarge:
        return False


def too_large(project: Project, pattern: str) -> str | None:
    """Return how a pattern passes our limits, as the end of "The pattern ...", or None."""
    try:
        matcher(project, pattern)
    except PatternTooLarge as error:
        return str(error)
    return None


def why_dead(project: Project, pattern: str, root: str) -> str | None:
    """Return why a pattern can never match, or None.

    Completes "The pattern ...". One that only has no file yet, such as `*.rs`, is not dead.
    """
    if too_large(project, pattern):
        return None
    if pattern.startswith("/"):
        return "starts with a slash, which no path does"
    if pattern.endswith("/") or project.tree.is_folder(paths.join(root, pattern)):
        return "names a folder, not the files in it: add /**"
    if re.search(r"\w\\[\w*]", pattern):
        return "has a backslash where a slash is needed"
    if pattern.startswith(("'", '"')) or pattern.endswith(("'", '"')):
        return "includes a quotation mark, because the frontmatter is not valid YAML"
    folder = re.split(r"[*?\[{!\\]", pattern.removeprefix("./"))[0].rpartition("/")[0]
    if (
        folder
        and not project.tree.exists(path := paths.join(root, folder))
        and not project.origin.inventory.is_ignored(path)
    ):
        return f"starts with {folder}, and there is no such folder in the root"
    return None
