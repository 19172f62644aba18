"""The skill roots of a start folder, and the list that OpenCode makes of them."""

from collections.abc import Iterator
from typing import NamedTuple

from ctxtest.agents.kit.nodes import combine
from ctxtest.agents.opencode import places
from ctxtest.agents.opencode.config import Config
from ctxtest.agents.opencode.namesakes import settle
from ctxtest.agents.opencode.parts import cannot_read, dangling_node, listing_order, switched_off, withheld
from ctxtest.agents.opencode.permissions import denial
from ctxtest.agents.opencode.personas import personas
from ctxtest.agents.opencode.skill_file import SKILL_FILE, load_skill
from ctxtest.agents.opencode.walk import walk
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.graph import Cause, Gap, Graph, Kind, Node, Scope, State

_SHARED_ROOTS = ((".agents/skills", places.NO_AGENTS_SKILLS), (".claude/skills", places.NO_CLAUDE_SKILLS))


class Root(NamedTuple):
    path: str
    scope: Scope
    searches_hidden: bool = False
    closed_by: str | None = None


def skills(project: Project, config: Config, cwd: str) -> Graph:
    return _listing(project, config, roots(project, config, cwd))


def roots(project: Project, config: Config, cwd: str) -> tuple[Root, ...]:
    found = _roots(project, config, cwd)
    return tuple(root for root in found if places.is_there(project, root.path) or project.tree.is_link(root.path))


def _roots(project: Project, config: Config, cwd: str) -> Iterator[Root]:
    home, chain = project.machine.home, places.chain(project, cwd)
    for folder in dict.fromkeys((*chain, home)):
        for name, switches in _SHARED_ROOTS:
            scope = Scope.USER if folder == home else Scope.PROJECT
            yield Root(paths.join(folder, name), scope, True, places.switch(project, switches))
    for name in ("skills", "skill"):
        yield from (Root(f"{path}/{name}", scope) for path, scope in places.config_folders(project, cwd))
        if variable := places.switch(project, places.NO_PROJECT):
            yield from (Root(paths.join(f, f".opencode/{name}"), Scope.PROJECT, closed_by=variable) for f in chain)
    if setting := config.last("skills", "paths"):
        for entry in setting[1]:
            path = paths.normalize(paths.join(cwd, project.machine.expand_home(entry)))
            if "\0" not in path:
                yield Root(path, Scope.PROJECT if paths.is_inside(path, project.root) else setting[0].scope)


@cached
def _listing(project: Project, config: Config, searched: tuple[Root, ...]) -> Graph:
    found = combine(_in_root(project, root) for root in sorted(searched, key=lambda root: bool(root.closed_by)))
    by_path: dict[str, Node] = {}
    for node in found.nodes:
        by_path.setdefault(node.path, node)
    by_name: dict[str, list[Node]] = {}
    others: list[Node] = []
    for node in sorted(by_path.values(), key=lambda node: node.scope is not Scope.PROJECT):
        holds_name = node.state is State.SENT or node.reason.cause is Cause.NOT_LISTED
        (by_name.setdefault(node.name, []) if holds_name else others).append(node)
    parts = []
    for name in sorted(by_name, key=listing_order):
        reason = denial(project, personas(project, config).rules, "skill", name)
        parts.append(
            Graph(tuple(withheld(n, reason) for n in by_name[name])) if reason else settle(project, by_name[name])
        )
    # A broken file that several links lead to is one fault.
    problems = {(project.tree.resolve(p.place.path), p.code): p for p in reversed(found.problems)}
    return combine([*parts, Graph(tuple(others), tuple(reversed(problems.values())), found.gaps)])


@cached
def _in_root(project: Project, root: Root) -> Graph:
    if project.tree.is_dangling(root.path):
        return Graph(() if root.closed_by else (dangling_node(project, root.path, Kind.SKILL, root.scope),))
    found = walk(project, root.path, hidden=root.searches_hidden)
    files = [path for path in found.files if paths.name_of(path) == SKILL_FILE]
    holders = {paths.parent(path) for path in files} - {root.path}

    def is_in_skill(path: str) -> bool:
        return not holders.isdisjoint(paths.upwards(path, root.path)[1:])

    graph = combine(load_skill(project, path, root.scope, is_in_skill(paths.parent(path))) for path in files)
    if root.closed_by:
        return Graph(tuple(withheld(node, switched_off(root.closed_by)) for node in graph.nodes))
    links = (
        dangling_node(project, path, Kind.SKILL, root.scope, paths.name_of(path.removesuffix(f"/{SKILL_FILE}")))
        for path in found.dangling
        if not is_in_skill(path)
    )
    gaps = (Gap(cannot_read(project, path, error), skills=True) for path, error in found.unreadable)
    return combine([graph, Graph(tuple(links), gaps=tuple(gaps))])
