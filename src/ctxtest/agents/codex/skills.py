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
from ctxtest.agents.combining import combine
from ctxtest.files import paths
from ctxtest.files.site import Site, cached
from ctxtest.files.store import Entry
from ctxtest.graph import Cause, Graph, Kind, Node, Place, Reason, Scope, State

_SCOPES = {Rank.ADMIN: Scope.MANAGED, Rank.REPO: Scope.PROJECT, Rank.USER: Scope.USER}


class _Root(NamedTuple):
    path: str
    rank: Rank
    plugin_name: str | None = None
    marketplace: str | None = None
    disabled: Reason | None = None


def skills(site: Site, config: Config, chain: tuple[str, ...], codex_folders: list[str]) -> Graph:
    """Trust plays no part: `codex_folders` are all the project's `.codex` folders, root first."""
    first = _present(site, [f"{folder}/skills" for folder in reversed(codex_folders)])
    last = _present(site, [paths.join(folder, ".agents/skills") for folder in chain])
    return _skills(site, config, first, last)


def skills_in(site: Site, root: str) -> list[Node]:
    nodes = (load_skill(site, found, Scope.PROJECT).nodes[0] for found in walk_skills(site, root).files)
    return [node for node in nodes if node.state in (State.SENT, State.MANUAL)]


def _present(site: Site, folders: list[str]) -> tuple[str, ...]:
    return tuple(path for path in folders if site.tree.entry(path) is not Entry.MISSING or _dangling_part(site, path))


def _dangling_part(site: Site, root: str) -> str | None:
    tree = site.tree
    broken = (path for path in (root, paths.parent(root)) if tree.entry(path) in (Entry.MISSING, Entry.LOOP))
    return next(filter(tree.is_link, broken), None)


def _roots(site: Site, config: Config, first: tuple[str, ...], last: tuple[str, ...]) -> Iterator[_Root]:
    yield from (_Root(path, Rank.REPO) for path in first)
    yield _Root(paths.join(config.home, "skills"), Rank.USER)
    yield _Root(paths.join(site.machine.home, ".agents/skills"), Rank.USER)
    yield _Root(paths.join(config.home, "skills/.system"), Rank.BUNDLED)
    yield _Root(f"{config.system_folder}/skills", Rank.ADMIN)
    for manifest, marketplace, disabled in installed_plugins(site, config)[0]:
        yield from (_Root(path, Rank.USER, manifest.name, marketplace, disabled) for path in manifest.skill_folders)
    yield from (_Root(path, Rank.REPO) for path in last)


@cached
def _skills(site: Site, config: Config, first: tuple[str, ...], last: tuple[str, ...]) -> Graph:
    candidates: list[Candidate] = []
    parts = [Graph(gaps=installed_plugins(site, config)[1])]
    roots = _without_repeats(_roots(site, config, first, last))
    routes = _first_routes(site, roots)
    for root in roots:
        if root.rank is Rank.BUNDLED:
            candidates += _bundled(site, config, root)
            continue
        parts.append(_walk_faults(site, root))
        for found in walk_skills(site, root.path).files:
            part = _judge(site, config, root, found, routes)
            if part.nodes[0].state is State.SENT:
                candidates.append(_candidate(site, root, part.nodes[0]))
                part = part._replace(nodes=())
            parts.append(part)
    return combine([list_skills(site, config, candidates), *parts])


def _without_repeats(roots: Iterator[_Root]) -> list[_Root]:
    """The home folder can be on the project's chain."""
    by_path: dict[str, _Root] = {}
    for root in roots:
        by_path.setdefault(root.path, root)
    return list(by_path.values())


def _first_routes(site: Site, roots: list[_Root]) -> dict[str, str]:
    """By real path, the route by which Codex first reaches each file."""
    searched = (root for root in roots if root.rank is not Rank.BUNDLED and not root.disabled)
    reached = [found.path for root in searched for found in walk_skills(site, root.path).files if not found.missed]
    return {site.tree.resolve(path): path for path in reversed(reached)}


def _judge(site: Site, config: Config, root: _Root, found: Found, routes: dict[str, str]) -> Graph:
    part = load_skill(site, found, _SCOPES[root.rank], root.plugin_name)
    node, real = part.nodes[0], site.tree.resolve(found.path)
    if (route := routes.get(real, found.path)) != found.path:
        reason = Reason(Cause.DUPLICATE, f"Codex has the same file as {site.show(route)}.", place=Place(route))
        return Graph(nodes=(withheld(node, reason),))
    off = root.disabled or _disabled(site, config, node.name, real)
    return Graph(nodes=(withheld(node, off),)) if off else part


def _walk_faults(site: Site, root: _Root) -> Graph:
    if root.disabled:
        return Graph()
    scope, walk = _SCOPES[root.rank], walk_skills(site, root.path)
    nodes = [
        dangling_node(site, path, Kind.SKILL, scope, paths.name_of(path.removesuffix(f"/{SKILL_FILE}")))
        for path in walk.dangling
    ]
    if link := _dangling_part(site, root.path):
        nodes.append(dangling_node(site, link, Kind.SKILL, scope))
    return Graph(tuple(nodes), gaps=tuple(walk.gaps))


def _candidate(site: Site, root: _Root, node: Node) -> Candidate:
    real_root = site.tree.resolve(root.path)
    listed_path = paths.join(real_root, paths.relative(node.path, root.path))
    # Plugins with a single skill share their marketplace's entry in the table of roots.
    if root.marketplace and len(walk_skills(site, root.path).files) == 1:
        real_root = site.tree.resolve(root.marketplace)
    return Candidate(root.rank, node.name, site.tree.resolve(node.path), listed_path, real_root, node.text.text, node)


def _bundled(site: Site, config: Config, root: _Root) -> Iterator[Candidate]:
    if not config.get("skills", "bundled", "enabled", default=True):
        return
    folder = site.tree.resolve(root.path)
    for name, description_length in BUNDLED.items():
        path = f"{folder}/{name}/{SKILL_FILE}"
        if not _disabled(site, config, name, path):
            yield Candidate(Rank.BUNDLED, name, path, path, folder, "." * description_length, None)


def _disabled(site: Site, config: Config, name: str, real: str) -> Reason | None:
    rules = _rules(site, config)
    number, enabled = max(rules.get(("name", name), (0, True)), rules.get(("path", real), (0, True)))
    if enabled:
        return None
    file = config.user.file
    why = f"Entry {number} of [[skills.config]] in {site.show(file.path)} disables it."
    return Reason(Cause.EXCLUDED, why, "Remove that entry, or set enabled = true.", file.place("skills", "config"))


@cached
def _rules(site: Site, config: Config) -> dict[tuple[str, str], tuple[int, bool]]:
    """The last entry for each name and path. Only the user's own config counts."""
    entries = config.user.file.get("skills", "config")
    rules = {}
    for number, entry in enumerate(entries if isinstance(entries, list) else [], 1):
        match entry:
            case {"name": str(name), "enabled": bool(enabled)} if "path" not in entry:
                rules["name", trim(name)] = number, enabled
            case {"path": str(path), "enabled": bool(enabled)} if "name" not in entry:
                rules["path", site.tree.resolve(config.user.path_from(site, path))] = number, enabled
    return rules
