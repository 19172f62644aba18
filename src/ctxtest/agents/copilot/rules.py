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
from ctxtest.agents.kit.frontmatter_faults import unseen_header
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
_CLI_NAMES = ("coding-agent", "cloud-agent")
"""The values of `excludeAgent` that turn a file off for Copilot CLI."""
_CLASS_OR_SINGLE_CHOICE = r"\\.|(?P<class>\[[!^]?+\]?+[^\]]{0,1000}+\])|\[|\{(?P<choice>[^{},\[]*+)\}"
_NEVER = "\0"
"""No path holds it. It stands for a class that is never closed, which makes the pattern invalid."""
_QUOTES = ("'", '"')
# The groups are the key, and its value with the list items below it.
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
    if found.unreadable:
        files.append(ModularFile(top, Graph(gaps=found.gaps(instructions=True))))
    return files


def _modular_file(project: Project, path: str, scope: Scope, root: str) -> ModularFile:
    graph = read_instructions(project, path, Kind.RULE, scope, Reason(Cause.DISCOVERED, "It applies to every file."))
    node = graph.nodes[0]
    if node.state is not State.SENT:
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
    node = graph.nodes[0]
    place = Place(node.path, header.line)
    listed = series([f"`{shorten(pattern)}`" for pattern in header.patterns], last="or")
    why = f"Copilot CLI loads this file only once it reads a file in the start folder that matches {listed}."
    why += " Creating a file does not load it."
    fix = "To have it from the start, set `applyTo` to '**'."
    waits = Reason(Cause.NEEDS_TOUCH, why, fix, place)

    problems = (*graph.problems, Problem(Code.CONDITIONAL_RULE, place, why, fix))
    if node.scope is not Scope.USER:  # A user's file need not fit this project.
        problems += tuple(_dead_patterns(project, header.patterns, place, root))

    loaded = node._replace(reason=Reason(Cause.TOUCHED, f"A file that was read matches {listed}.", None, place))
    return ModularFile(
        node.path,
        graph=graph._replace(nodes=(loaded, *graph.nodes[1:]), problems=problems),
        patterns=header.patterns,
        waiting=Graph((withheld(node, waits),), problems),
        row=Graph((_table_row(node, header.description, waits),)),
    )


def _table_row(node: Node, description: Excerpt, waits: Reason) -> Node:
    """Return the node that names a scoped file in the system prompt. `waits` is why its body is not there."""
    reason = Reason(Cause.DISCOVERED, "A table gives its path, patterns and description, without its body.")
    row = Node(node.path, Kind.CONFIG_TEXT, node.scope, State.SENT, reason, description, is_mention=True)
    return row._replace(omissions=(Omission(1, None, waits),))


def _dead_patterns(project: Project, patterns: tuple[str, ...], place: Place, root: str) -> Iterator[Problem]:
    """Yield one problem if any of the patterns can never match."""
    verdicts = {pattern: why_dead(project, pattern, root) for pattern in patterns[:_MAX_PATTERNS_CHECKED]}
    dead = {pattern: why for pattern, why in verdicts.items() if why}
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
    is_valid = True
    try:
        fields = parse_fields(frontmatter.header)
    except InvalidYaml:
        fields = _rescue(frontmatter.header)
        is_valid = False
    if _excludes_the_cli(fields.values.get("excludeAgent")):
        return Header(excluded_on=fields.lines["excludeAgent"])

    key = next((key for key in _KEYS if key in fields.values), "")
    patterns = split_patterns(fields.values.get(key))
    if not patterns:
        return _lost(frontmatter.header, is_valid=is_valid)
    if all(pattern in EVERYTHING for pattern in patterns):
        return Header()
    description = fields.values.get("description")
    if not isinstance(description, str):
        return Header(patterns, fields.lines[key])
    return Header(patterns, fields.lines[key], Excerpt(description, ((0, fields.lines["description"]),)))


def _excludes_the_cli(value: object) -> bool:
    """Return whether the value of `excludeAgent`, a name or a list of names, covers Copilot CLI."""
    names = value if isinstance(value, list) else [value]
    return any(name in _CLI_NAMES for name in names)


def _rescue(header: str) -> Fields:
    """Return what survives of invalid YAML: only a scope on its key's own line."""
    fields = Fields({}, {})
    for number, line in enumerate(header.split("\n"), 2):
        key, _, value = line.partition(":")
        if key in _KEYS and key not in fields.values:
            fields.values[key] = _bare_value(value.strip())
            fields.lines[key] = number
    return fields


def _bare_value(written: str) -> str:
    """Return a value without its quotes, or else without its comment."""
    if written.startswith(_QUOTES) and written.endswith(written[0]):
        return written[1:-1]
    return written.partition(" #")[0]


def _unrecognised(text: str) -> Header:
    """Return the header of a file with no frontmatter, noting a block that was meant as one."""
    header = unseen_header(text, _KEYS)
    if header is None:
        return Header()
    return Header(line=header.first_line, lost_scope=(f"the frontmatter with its scope {header.fault}", header.fix))


def _lost(header: str, *, is_valid: bool) -> Header:
    """Return the header of a file with no patterns, noting a scope that was meant."""
    if re.search(r"(?m)^alwaysApply: *true", header):
        return Header()
    for found in re.finditer(_SCOPE_LINE, header):
        key, value = found.groups()
        if not re.search(r"\w", value):
            continue
        line = header.count("\n", 0, found.start()) + 2
        if key not in _KEYS:
            fault = f"Copilot CLI ignores the key `{key}`", f"Rename `{key}` to `applyTo`."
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
    glob = re.sub(_CLASS_OR_SINGLE_CHOICE, _without_shell_extras, glob)
    test = shell_matcher(glob + "/*" if glob.endswith("/**") else glob, matches_own_text=False)

    def is_match(relative_path: str) -> bool:
        # The whole path is tried too, so `!*.py` matches every .py file below the root.
        candidates = [relative_path, paths.name_of(relative_path)] if by_name else [relative_path]
        if is_negated:
            return not all(map(test, candidates))
        return any(map(test, candidates))

    return is_match


def _without_shell_extras(found: re.Match[str]) -> str:
    """Return a class or a pair of braces as Copilot CLI reads it: `[:alpha:]` and `1..3` mean nothing special."""
    if found["choice"] is not None:
        return found["choice"]
    if found["class"]:
        return found["class"].replace(":", "\\:")
    return _NEVER if found[0] == "[" else found[0]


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
    if pattern.startswith(_QUOTES) or pattern.endswith(_QUOTES):
        return "includes a quotation mark, because the frontmatter is not valid YAML"
    before_wildcards = re.split(r"[*?\[{!\\]", pattern.removeprefix("./"))[0]
    folder = before_wildcards.rpartition("/")[0]
    path = paths.join(root, folder)
    if folder and not project.tree.exists(path) and not project.origin.inventory.is_ignored(path):
        return f"starts with {folder}, and there is no such folder in the root"
    return None
