"""The skills folders of a start folder, and the list that OpenCode makes of them."""

from collections.abc import Iterator
from typing import NamedTuple

from ctxtest.agents.kit.near_shapes import misshapen_skills, with_ignored_manual_marks
from ctxtest.agents.kit.nodes import already_has, as_conditional, combine, switched_off, unreadable, withheld
from ctxtest.agents.kit.skills import (
    SKILL_FILE,
    Rejected,
    folder_name_of,
    invalid_frontmatter,
    listed,
    missing_field,
    rejected,
    skills_below,
)
from ctxtest.agents.kit.upwards import holding
from ctxtest.agents.kit.walk import WalkRules, walk
from ctxtest.agents.opencode import AGENT, places
from ctxtest.agents.opencode.frontmatter import Document, InvalidFrontmatter, read_document
from ctxtest.agents.opencode.personas import Rule, denial
from ctxtest.agents.opencode.settings import Config
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.javascript import locale_order
from ctxtest.graph import NO_TEXT, Cause, Excerpt, Graph, Kind, Node, Place, Problem, Reason, Scope, State
from ctxtest.wording import series

_SHARED_ROOTS = ((".agents/skills", places.NO_AGENTS_SKILLS), (".claude/skills", places.NO_CLAUDE_SKILLS))
_FIX = "Keep one of them and make the others links to it, or give each its own name."


class Root(NamedTuple):
    """A folder that is searched for skills."""

    path: str
    scope: Scope
    searches_hidden: bool = False
    closed_by: str | None = None
    """The variable that keeps OpenCode out of it."""


def skills(project: Project, config: Config, cwd: str, rules: tuple[Rule, ...]) -> Graph:
    """Return the skills of a start folder for an agent with these `rules`, in the order in which they are listed."""
    return _listing(project, rules, roots(project, config, cwd))


def roots(project: Project, config: Config, cwd: str) -> tuple[Root, ...]:
    """Return the skills folders that exist, or are links."""
    found = _roots(project, config, cwd)
    return tuple(root for root in found if places.is_there(project, root.path) or project.tree.is_link(root.path))


def _roots(project: Project, config: Config, cwd: str) -> Iterator[Root]:
    home = project.machine.home
    chain = places.chain(project, cwd)
    holders = holding(project, chain, tuple(name for name, _ in _SHARED_ROOTS))
    for folder in dict.fromkeys((*holders, home)):
        scope = Scope.USER if folder == home else Scope.PROJECT
        for name, switches in _SHARED_ROOTS:
            yield Root(
                paths.join(folder, name), scope, searches_hidden=True, closed_by=places.switch(project, switches)
            )
    no_project = places.switch(project, places.NO_PROJECT)
    for name in ("skills", "skill"):
        for path, scope in places.config_folders(project, cwd):
            yield Root(f"{path}/{name}", scope)
        if no_project:
            for folder in chain:
                yield Root(paths.join(folder, f".opencode/{name}"), Scope.PROJECT, closed_by=no_project)
    setting = config.last("skills", "paths")
    if setting:
        layer, entries = setting
        for entry in entries:
            path = project.machine.path_from(entry, cwd)
            if "\0" not in path:
                yield Root(path, Scope.PROJECT if paths.is_inside(path, project.root) else layer.scope)


@cached
def _listing(project: Project, rules: tuple[Rule, ...], searched: tuple[Root, ...]) -> Graph:
    open_first = sorted(searched, key=lambda root: bool(root.closed_by))
    found = combine(skills_in(project, root) for root in open_first)
    by_path: dict[str, Node] = {}
    for node in found.nodes:
        by_path.setdefault(node.path, node)
    by_name: dict[str, list[Node]] = {}
    others = []
    for node in sorted(by_path.values(), key=lambda node: node.scope is not Scope.PROJECT):
        # A skill with a name and no description is not listed, yet holds its name.
        if node.state is State.SENT or node.reason.cause is Cause.NOT_LISTED:
            by_name.setdefault(node.name, []).append(node)
        else:
            others.append(node)
    parts = []
    for name in sorted(by_name, key=locale_order):
        denied = denial(project, rules, "skill", name)
        if denied:
            parts.append(switched_off(Graph(tuple(by_name[name])), denied))
        else:
            parts.append(_with_same_name(project, by_name[name]))
    graph = combine([*parts, Graph(tuple(others), found.problems, found.gaps)])
    return with_ignored_manual_marks(project, AGENT, graph, "Deny it under permission.skill, or make it a command.")


@cached
def skills_in(project: Project, root: Root) -> Graph:
    """Return each skill at any depth below one folder, before names and permissions are considered."""
    rules = WalkRules(skips_hidden=not root.searches_hidden)
    files = walk(project, root.path, rules).files
    skill_folders = {paths.parent(path) for path in files if paths.name_of(path) == SKILL_FILE} - {root.path}

    def read(path: str) -> Graph:
        above = paths.upwards(paths.parent(path), root.path)[1:]
        return _read_skill(project, path, root.scope, is_inside_skill=not skill_folders.isdisjoint(above))

    graph = skills_below(project, root.path, root.scope, rules, read)
    graph = combine([graph, misshapen_skills(project, AGENT, root.path, root.scope)])
    if not root.closed_by:
        return graph
    nodes = tuple(node for node in graph.nodes if node.reason.cause is not Cause.DANGLING_LINK)
    return switched_off(Graph(nodes), places.turned_off_by(root.closed_by))


@cached
def _read_skill(project: Project, path: str, scope: Scope, *, is_inside_skill: bool) -> Graph:
    """Return the graph of one SKILL.md. One inside another skill is usually a template, so its faults are harmless."""
    name = folder_name_of(path)
    try:
        document = _read_frontmatter(project, path)
        name = _required_text(document, "name")
        description = Excerpt(_required_text(document, "description"), ((0, document.line_of("description")),))
    except Unreadable as error:
        return unreadable(project, path, Kind.SKILL, scope, error)
    except Rejected as error:
        return rejected(project, AGENT, path, Kind.SKILL, scope, name, error, harmless=is_inside_skill)
    return Graph((listed(AGENT, path, Kind.SKILL, scope, name, description, document.body),))


def _read_frontmatter(project: Project, path: str) -> Document:
    try:
        document = read_document(project, path)
    except InvalidFrontmatter as error:
        raise invalid_frontmatter(error) from error
    if not document.head:
        raise Rejected("it does not open with frontmatter", "Make --- its first line, and save it as UTF-8.", 1)
    return document


def _required_text(document: Document, key: str) -> str:
    value = document.values.get(key)
    if isinstance(value, str):
        return value
    if value is not None:
        raise Rejected(f"its {key} is not a string", f"Put the {key} in quotes.", document.line_of(key))
    error = missing_field(key, document.line_of(key))
    if key == "description" and key not in document.values:
        error.cause = Cause.NOT_LISTED
    raise error


def _with_same_name(project: Project, nodes: list[Node]) -> Graph:
    """Return the graph of the skills of one name. OpenCode reads all at once and keeps the last, which varies."""
    first, *others = nodes
    if not others or all(node.state is not State.SENT for node in nodes):
        return Graph(tuple(nodes))
    if len({(node.state, node.text.text, node.body.text.strip()) for node in nodes}) == 1:
        reason = already_has(project, AGENT, first.path)
        return Graph((first, *(withheld(node, reason, State.SHADOWED) for node in others)))
    files = series([project.display_path(node.path) for node in nodes])
    why = f"{files} are all named {first.name}, and differ. Which one OpenCode keeps changes from run to run."
    rivals = as_conditional(Graph(tuple(nodes)), Reason(Cause.SHADOWED, why, _FIX, Place(first.path)))
    problem = Problem(Code.SHADOWED_SKILL, Place(first.path), why, _FIX)
    return Graph((*_certain(nodes, why), *rivals.nodes), (problem,))


def _certain(nodes: list[Node], why: str) -> list[Node]:
    """Return what is listed whichever wins: the name, and a description that all share. A mention is no source."""
    if any(node.state is not State.SENT for node in nodes):
        return []
    first = nodes[0]
    text = first.text if all(node.text.text == first.text.text for node in nodes) else NO_TEXT
    return [first._replace(reason=Reason(Cause.DISCOVERED, why, _FIX), text=text, body=NO_TEXT, is_mention=True)]
