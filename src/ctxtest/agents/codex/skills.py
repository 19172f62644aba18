"""Where Codex looks for skills, and which of those that it finds are switched off."""

from collections.abc import Iterator
from typing import NamedTuple

from ctxtest.agents.codex.config import Config
from ctxtest.agents.codex.parts import dangling_node, withheld
from ctxtest.agents.codex.plugins import installed_plugins
from ctxtest.agents.codex.skill_file import load_skill
from ctxtest.agents.codex.skill_list import BUNDLED, Candidate, Rank, list_skills
from ctxtest.agents.codex.skill_walk import SKILL_FILE, Found, walk_skills
from ctxtest.agents.codex.text import trim
from ctxtest.agents.kit.nodes import combine
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.graph import Cause, Graph, Kind, Node, Place, Reason, Scope, State

_SCOPES = {Rank.ADMIN: Scope.MANAGED, Rank.REPO: Scope.PROJECT, Rank.USER: Scope.USER}


class _Root(NamedTuple):
    path: str
    rank: Rank
    plugin_name: str | None = None
    marketplace: str | None = None
    disabled: Reason | None = None


def skills(project: Project, config: Config, chain: tuple[str, ...], codex_folders: list[str]) -> Graph:
    """Trust plays no part: `codex_folders` are all the project's `.codex` folders, root first."""
    first = _present(project, [f"{folder}/skills" for folder in reversed(codex_folders)])
    last = _present(project, [paths.join(folder, ".agents/skills") for folder in chain])
    return _skills(project, config, first, last)


def skills_in(project: Project, root: str) -> list[Node]:
    nodes = (load_skill(project, found, Scope.PROJECT).nodes[0] for found in walk_skills(project, root).files)
    return [node for node in nodes if node.state in (State.SENT, State.MANUAL)]


def _present(project: Project, folders: list[str]) -> tuple[str, ...]:
    return tuple(
        path for path in folders if project.tree.entry(path) is not Entry.MISSING or _dangling_part(project, path)
    )


def _dangling_part(project: Project, root: str) -> str | None:
    tree = project.tree
    broken = (path for path in (root, paths.parent(root)) if tree.entry(path) in (Entry.MISSING, Entry.LOOP))
    return next(filter(tree.is_link, broken), None)


def _roots(project: Project, config: Config, first: tuple[str, ...], last: tuple[str, ...]) -> Iterator[_Root]:
    yield from (_Root(path, Rank.REPO) for path in first)
    yield _Root(paths.join(config.home, "skills"), Rank.USER)
    yield _Root(paths.join(project.machine.home, ".agents/skills"), Rank.USER)
    yield _Root(paths.join(config.home, "skills/.system"), Rank.BUNDLED)
    yield _Root(f"{config.system_folder}/skills", Rank.ADMIN)
    for manifest, marketplace, disabled in installed_plugins(project, config)[0]:
        yield from (_Root(path, Rank.USER, manifest.name, marketplace, disabled) for path in manifest.skill_folders)
    yield from (_Root(path, Rank.REPO) for path in last)


@cached
def _skills(project: Project, config: Config, first: tuple[str, ...], last: tuple[str, ...]) -> Graph:
    candidates: list[Candidate] = []
    parts = [Graph(gaps=installed_plugins(project, config)[1])]
    roots = _without_repeats(_roots(project, config, first, last))
    routes = _first_routes(project, roots)
    for root in roots:
        if root.rank is Rank.BUNDLED:
            candidates += _bundled(project, config, root)
            continue
        parts.append(_walk_faults(project, root))
        for found in walk_skills(project, root.path).files:
            part = _judge(project, config, root, found, routes)
            if part.nodes[0].state is State.SENT:
                candidates.append(_candidate(project, root, part.nodes[0]))
                part = part._replace(nodes=())
            parts.append(part)
    return combine([list_skills(project, config, candidates), *parts])


def _without_repeats(roots: Iterator[_Root]) -> list[_Root]:
    """The home folder can be on the project's chain."""
    by_path: dict[str, _Root] = {}
    for root in roots:
        by_path.setdefault(root.path, root)
    return list(by_path.values())


def _first_routes(project: Project, roots: list[_Root]) -> dict[str, str]:
    """By real path, the route by which Codex first reaches each file."""
    searched = (root for root in roots if root.rank is not Rank.BUNDLED and not root.disabled)
    reached = [found.path for root in searched for found in walk_skills(project, root.path).files if not found.missed]
    return {project.tree.resolve(path): path for path in reversed(reached)}


def _judge(project: Project, config: Config, root: _Root, found: Found, routes: dict[str, str]) -> Graph:
    part = load_skill(project, found, _SCOPES[root.rank], root.plugin_name)
    node, real = part.nodes[0], project.tree.resolve(found.path)
    if (route := routes.get(real, found.path)) != found.path:
        reason = Reason(
            Cause.DUPLICATE, f"Codex has the same file as {project.display_path(route)}.", place=Place(route)
        )
        return Graph(nodes=(withheld(node, reason),))
    off = root.disabled or _disabled(project, config, node.name, real)
    return Graph(nodes=(withheld(node, off),)) if off else part


def _walk_faults(project: Project, root: _Root) -> Graph:
    if root.disabled:
        return Graph()
    scope, walk = _SCOPES[root.rank], walk_skills(project, root.path)
    nodes = [
        dangling_node(project, path, Kind.SKILL, scope, paths.name_of(path.removesuffix(f"/{SKILL_FILE}")))
        for path in walk.dangling
    ]
    if link := _dangling_part(project, root.path):
        nodes.append(dangling_node(project, link, Kind.SKILL, scope))
    return Graph(tuple(nodes), gaps=tuple(walk.gaps))


def _candidate(project: Project, root: _Root, node: Node) -> Candidate:
    real_root = project.tree.resolve(root.path)
    listed_path = paths.join(real_root, paths.relative(node.path, root.path))
    # Plugins with a single skill share their marketplace's entry in the table of roots.
    if root.marketplace and len(walk_skills(project, root.path).files) == 1:
        real_root = project.tree.resolve(root.marketplace)
    return Candidate(
        root.rank, node.name, project.tree.resolve(node.path), listed_path, real_root, node.text.text, node
    )


def _bundled(project: Project, config: Config, root: _Root) -> Iterator[Candidate]:
    if not config.get("skills", "bundled", "enabled", default=True):
        return
    folder = project.tree.resolve(root.path)
    for name, description_length in BUNDLED.items():
        path = f"{folder}/{name}/{SKILL_FILE}"
        if not _disabled(project, config, name, path):
            yield Candidate(Rank.BUNDLED, name, path, path, folder, "." * description_length, None)


def _disabled(project: Project, config: Config, name: str, real: str) -> Reason | None:
    rules = _rules(project, config)
    number, enabled = max(rules.get(("name", name), (0, True)), rules.get(("path", real), (0, True)))
    if enabled:
        return None
    file = config.user.file
    why = f"Entry {number} of [[skills.config]] in {project.display_path(file.path)} disables it."
    return Reason(Cause.EXCLUDED, why, "Remove that entry, or set enabled = true.", file.place("skills", "config"))


@cached
def _rules(project: Project, config: Config) -> dict[tuple[str, str], tuple[int, bool]]:
    """The last entry for each name and path. Only the user's own config counts."""
    entries = config.user.file.get("skills", "config")
    rules = {}
    for number, entry in enumerate(entries if isinstance(entries, list) else [], 1):
        match entry:
            case {"name": str(name), "enabled": bool(enabled)} if "path" not in entry:
                rules["name", trim(name)] = number, enabled
            case {"path": str(path), "enabled": bool(enabled)} if "name" not in entry:
                rules["path", project.tree.resolve(config.user.path_from(project, path))] = number, enabled
    return rules
