"""Modular files: `*.instructions.md` and `.claude/rules`. One with a scope is only named until a read matches it."""

from collections.abc import Iterator
from typing import NamedTuple

from ctxtest.agents.copilot.documents import whole_file
from ctxtest.agents.copilot.imports import unexpanded
from ctxtest.agents.copilot.parts import ignored, unreadable, withheld
from ctxtest.agents.copilot.patterns import why_dead
from ctxtest.agents.copilot.scopes import Header, read_header
from ctxtest.agents.copilot.walk import files_ending
from ctxtest.agents.kit.nodes import combine
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Cause, Graph, Kind, Node, Omission, Place, Problem, Reason, Scope, State
from ctxtest.wording import series, shorten

SUFFIX = ".instructions.md"
_MOST_PATTERNS_CHECKED = 200


class ModularFile(NamedTuple):
    path: str
    graph: Graph
    """As it is once it loads. Its own node comes first."""
    patterns: tuple[str, ...] = ()
    waiting: Graph = Graph()
    """As it is until a read matches."""
    row: Graph = Graph()
    """Its place in the table of scoped files."""


def project_files(project: Project, folder: str, scope: Scope, root: str) -> list[ModularFile]:
    return [
        *modular_files(project, paths.join(folder, ".github/instructions"), SUFFIX, scope, root),
        *modular_files(project, paths.join(folder, ".claude/rules"), ".md", scope, root),
    ]


@cached
def modular_files(project: Project, top: str, suffix: str, scope: Scope, root: str) -> list[ModularFile]:
    walk = files_ending(project, top, suffix)
    files = [_modular_file(project, path, scope, root) for path in walk.files]
    return [*files, ModularFile(top, Graph(gaps=tuple(walk.gaps)))] if walk.gaps else files


def _modular_file(project: Project, path: str, scope: Scope, root: str) -> ModularFile:
    graph = whole_file(project, path, Kind.RULE, scope, Reason(Cause.DISCOVERED, "It applies to every file."))
    if (node := graph.nodes[0]).state is not State.SENT:
        return ModularFile(path, graph)
    try:
        header = read_header(node.text.text)
    except Unreadable as error:
        return ModularFile(path, unreadable(project, path, Kind.RULE, scope, error))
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
    dead = {each: why for each in patterns[:_MOST_PATTERNS_CHECKED] if (why := why_dead(project, each, root))}
    if dead:
        pattern, why = next(iter(dead.items()))
        more = f" {len(dead) - 1} more of its patterns cannot match either." if len(dead) > 1 else ""
        message = f"The pattern `{shorten(pattern)}` {why}. Copilot CLI does not load this file for it.{more}"
        fix = "Correct or remove the pattern. It is matched against a file's whole path from the root."
        yield Problem(Code.DEAD_RULE_PATTERN, place, message, fix, harmless=len(dead) < len(set(patterns)))
