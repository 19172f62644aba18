"""Where and how Codex looks for skills, and which of those that it finds are switched off."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ctxtest.agents.codex import AGENT
from ctxtest.agents.codex.config import Config
from ctxtest.agents.codex.plugins import Plugin, installed_plugins
from ctxtest.agents.codex.skill_file import FoundSkill, load_skill
from ctxtest.agents.codex.skill_list import BUNDLED, Candidate, Rank, list_skills
from ctxtest.agents.kit.near_shapes import misshapen_skills, with_ignored_manual_marks
from ctxtest.agents.kit.nodes import already_has, cannot_read, combine, dangling, switched_off
from ctxtest.agents.kit.plugins import LocalPlugin
from ctxtest.agents.kit.skills import SKILL_FILE, Rejected, folder_name_of
from ctxtest.agents.kit.upwards import holding
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.formats.rust import trim
from ctxtest.graph import Cause, Gap, Graph, Kind, Node, Reason, Scope, State

_SCOPES = {Rank.ADMIN: Scope.MANAGED, Rank.REPO: Scope.PROJECT, Rank.USER: Scope.USER}
_MANUAL_FIX = "Write `policy: {allow_implicit_invocation: false}` in agents/openai.yaml, in the skill's folder."
_MAX_DEPTH = 6
_MAX_FOLDERS = 2000
_MAX_ENTRIES = 20_000
_MAX_FOLDERS_EXPLAINED = 6000
"""How far we carry the search on. Codex's own has ended by then, so nothing beyond can arrive."""


class _Root(NamedTuple):
    """A folder that Codex searches for skills."""

    path: str
    rank: Rank
    plugin: Plugin | None = None

    @property
    def scope(self) -> Scope:
        return self.plugin.scope if self.plugin else _SCOPES[self.rank]

    @property
    def disabled(self) -> Reason | None:
        return self.plugin.disabled if self.plugin else None


def skills(
    project: Project,
    config: Config,
    folders: Sequence[str],
    codex_folders: Sequence[str],
    local: tuple[LocalPlugin, ...],
) -> Graph:
    """Return all skills. Trust plays no part: `codex_folders` are all the project's `.codex` folders, root first."""
    searched_first = _present(project, [f"{folder}/skills" for folder in reversed(codex_folders)])
    holders = reversed(holding(project, folders[::-1], (".agents/skills",)))
    searched_last = _present(project, [paths.join(folder, ".agents/skills") for folder in holders])
    return _skills(project, config, searched_first, searched_last, local)


def usable_skills(project: Project, root: str) -> list[Node]:
    """Return the skills in one of a project's skills folders that the model or a person could invoke."""
    nodes = [load_skill(project, found, Scope.PROJECT).nodes[0] for found in _search(project, root).files]
    return [node for node in nodes if node.state in (State.SENT, State.MANUAL)]


def _present(project: Project, roots: list[str]) -> tuple[str, ...]:
    # Without the missing ones, most start folders share one cached result.
    return tuple(path for path in roots if project.tree.entry(path) is not Entry.MISSING or _broken_link(project, path))


@cached
def _broken_link(project: Project, root: str) -> str | None:
    """Return a skills folder or its parent, whichever is a link that leads nowhere."""
    return next((path for path in (root, paths.parent(root)) if project.tree.is_dangling(path)), None)


@cached
def _skills(
    project: Project, config: Config, first: tuple[str, ...], last: tuple[str, ...], local: tuple[LocalPlugin, ...]
) -> Graph:
    plugins, about_plugins = _plugins(project, config, local)
    roots = _roots(project, config, first, plugins, last)
    first_paths = _first_paths(project, roots)
    candidates: list[Candidate] = []
    parts = [about_plugins]
    for root in roots:
        if root.rank is Rank.BUNDLED:
            candidates += _bundled(project, config, root)
            continue
        if not root.disabled:
            parts.append(_search_faults(project, root))
        for found in _search(project, root.path).files:
            part = _judge(project, config, root, found, first_paths)
            if part.nodes[0].state is State.SENT:
                candidates.append(_candidate(project, root, part.nodes[0]))
                part = part._replace(nodes=())
            parts.append(part)
    listing = with_ignored_manual_marks(project, AGENT, list_skills(project, config, candidates), _MANUAL_FIX)
    return combine([listing, *parts])


def _plugins(project: Project, config: Config, local: tuple[LocalPlugin, ...]) -> tuple[list[Plugin], Graph]:
    """Return the plugins, and their gaps and problems. A `local` one stands in for a copy that this machine has."""
    cached_plugins, gaps = installed_plugins(project, config)
    if not local:
        return cached_plugins, Graph(gaps=gaps)
    from ctxtest.agents.codex.local_plugins import install

    own, problems = install(project, local)
    names = {plugin.manifest.name for plugin in own}
    others = [plugin for plugin in cached_plugins if plugin.manifest.name not in names]
    gaps += tuple(gap for plugin in own for gap in plugin.manifest.gaps)
    return own + others, Graph(problems=problems, gaps=gaps)


def _roots(
    project: Project, config: Config, first: tuple[str, ...], plugins: list[Plugin], last: tuple[str, ...]
) -> list[_Root]:
    """Return the skills folders in the order of Codex's search."""
    roots = [
        *(_Root(path, Rank.REPO) for path in first),
        _Root(paths.join(config.home, "skills"), Rank.USER),
        _Root(paths.join(project.machine.home, ".agents/skills"), Rank.USER),
        _Root(paths.join(config.home, "skills/.system"), Rank.BUNDLED),
        _Root(f"{config.system_folder}/skills", Rank.ADMIN),
        *(_Root(path, Rank.USER, plugin) for plugin in plugins for path in plugin.manifest.skill_folders),
        *(_Root(path, Rank.REPO) for path in last),
    ]
    by_path: dict[str, _Root] = {}
    for root in roots:  # The home folder can lie between the project root and the start folder.
        by_path.setdefault(root.path, root)
    return list(by_path.values())


def _first_paths(project: Project, roots: list[_Root]) -> dict[str, str]:
    """Return the path by which Codex first reaches each SKILL.md, by the file's real path."""
    first_paths: dict[str, str] = {}
    for root in roots:
        if root.rank is Rank.BUNDLED or root.disabled:
            continue
        for found in _search(project, root.path).files:
            if not found.missed:
                first_paths.setdefault(project.tree.resolve(found.path), found.path)
    return first_paths


def _judge(project: Project, config: Config, root: _Root, found: FoundSkill, first_paths: dict[str, str]) -> Graph:
    """Return the graph of one skill, withheld if Codex has reached the file before or config disables it."""
    plugin_name = root.plugin.manifest.name if root.plugin else None
    if root.plugin and root.plugin.manifest.is_portable and paths.parent(paths.parent(found.path)) != root.path:
        missed = _missed(
            "this plugin's skills must lie directly in its skills folder", "Move the skill's folder there."
        )
        found = found._replace(missed=missed)
    graph = load_skill(project, found, root.scope, plugin_name)
    real = project.tree.resolve(found.path)
    first_path = first_paths.get(real, found.path)
    if first_path != found.path:
        return switched_off(graph, already_has(project, AGENT, first_path))
    off = root.disabled or _why_disabled(project, config, graph.nodes[0].name, real)
    return switched_off(graph, off) if off else graph


def _search_faults(project: Project, root: _Root) -> Graph:
    """Return the links in a skills folder that lead nowhere, its misshapen skills, and the gaps of its search."""
    scope = root.scope
    search = _search(project, root.path)
    parts = [dangling(project, path, Kind.SKILL, scope, folder_name_of(path)) for path in search.dangling]
    if not root.plugin:
        parts.append(misshapen_skills(project, AGENT, root.path, scope))
    link = _broken_link(project, root.path)
    if link:
        parts.append(dangling(project, link, Kind.SKILL, scope))
    return combine([*parts, Graph(gaps=tuple(search.gaps))])


def _candidate(project: Project, root: _Root, node: Node) -> Candidate:
    real_root = project.tree.resolve(root.path)
    listed_path = paths.join(real_root, paths.relative(node.path, root.path))
    # Plugins with a single skill share their marketplace's entry in the table of roots.
    if root.plugin and len(_search(project, root.path).files) == 1:
        real_root = project.tree.resolve(root.plugin.marketplace_folder)
    real_path = project.tree.resolve(node.path)
    return Candidate(root.rank, node.name, real_path, listed_path, real_root, node.text.text, node)


def _bundled(project: Project, config: Config, root: _Root) -> Iterator[Candidate]:
    """Yield the skills that come with Codex. They only take room in the list, so dots stand for their descriptions."""
    if not config.get("skills", "bundled", "enabled", default=True):
        return
    folder = project.tree.resolve(root.path)
    for name, description_length in BUNDLED.items():
        path = f"{folder}/{name}/{SKILL_FILE}"
        if not _why_disabled(project, config, name, path):
            yield Candidate(Rank.BUNDLED, name, path, path, folder, "." * description_length, None)


class _Switch(NamedTuple):
    """An entry of `[[skills.config]]`. Of two that match a skill, the one with the higher number wins."""

    number: int = 0
    enabled: bool = True


def _why_disabled(project: Project, config: Config, name: str, real_path: str) -> Reason | None:
    switches = _switches(project, config)
    last = max(switches.get(("name", name), _Switch()), switches.get(("path", real_path), _Switch()))
    if last.enabled:
        return None
    file = config.user.file
    why = f"Entry {last.number} of [[skills.config]] in {project.display_path(file.path)} disables it."
    return Reason(Cause.EXCLUDED, why, "Remove that entry, or set enabled = true.", file.place("skills", "config"))


@cached
def _switches(project: Project, config: Config) -> dict[tuple[str, str], _Switch]:
    """Return the last entry for each name and each real path. Only the user's own config counts."""
    entries = config.user.file.get("skills", "config")
    if not isinstance(entries, list):
        return {}
    switches = {}
    for number, entry in enumerate(entries, 1):
        match entry:
            case {"name": str(name), "enabled": bool(enabled)} if "path" not in entry:
                switches["name", trim(name)] = _Switch(number, enabled)
            case {"path": str(path), "enabled": bool(enabled)} if "name" not in entry:
                real_path = project.tree.resolve(config.user.path_from(project, path))
                switches["path", real_path] = _Switch(number, enabled)
    return switches


# The search of one skills folder. It is not the kit's walk, because Codex's limits count entries as they come.


class _Search(NamedTuple):
    """What lies below a skills folder."""

    files: list[FoundSkill]
    dangling: list[str]
    gaps: list[Gap]


@cached
def _search(project: Project, root: str) -> _Search:
    """Return what Codex's breadth-first search finds, carried on past its limits to find what they leave out."""
    tree = project.tree
    search = _Search([], [], [])
    queue = [(root, 0, False)]
    seen = {tree.resolve(root)}
    entries = 0
    for folders_before, (folder, depth, is_inside_skill) in enumerate(queue):
        try:
            listing = tree.listing(folder)
        except Unreadable as error:
            search.gaps.append(Gap(cannot_read(project, folder, error), skills=True))
            continue
        belongs_to_skill = is_inside_skill or (depth > 0 and SKILL_FILE in listing)
        for name, entry in listing.items():
            entries += 1
            if name.startswith(".") or (entry is Entry.FILE and name != SKILL_FILE):
                continue
            path = paths.join(folder, name)
            missed = _past_limits(project, root, depth, folders_before, entries)
            if tree.is_folder(path):
                if (missed and entry is Entry.LINK) or len(queue) >= _MAX_FOLDERS_EXPLAINED:
                    continue
                real = tree.resolve(path)
                if real not in seen:
                    seen.add(real)
                    queue.append((path, depth + 1, belongs_to_skill))
            elif tree.is_dangling(path):
                is_only_a_helper = is_inside_skill or (belongs_to_skill and name != SKILL_FILE)
                if not missed and not is_only_a_helper:
                    search.dangling.append(path)
            elif name == SKILL_FILE:
                search.files.append(FoundSkill(path, missed or _not_a_plain_file(entry), is_inside_skill))
    return search


def _past_limits(project: Project, root: str, depth: int, folders: int, entries: int) -> Rejected | None:
    if depth > _MAX_DEPTH:
        fault = f"it is more than {_MAX_DEPTH} folders below {project.display_path(root)}"
        return _missed(fault, "Move the skill's folder higher up.")
    if folders >= _MAX_FOLDERS or entries > _MAX_ENTRIES:
        shown = project.display_path(root)
        fault = f"the search of {shown} ends after {_MAX_FOLDERS:,} folders or {_MAX_ENTRIES:,} entries"
        return _missed(fault, "Move large folders, such as node_modules, out of it.")
    return None


def _not_a_plain_file(entry: Entry) -> Rejected | None:
    if entry is Entry.FILE:
        return None
    if entry is Entry.LINK:
        return _missed("the file itself is a link", "Link the skill's whole folder instead, or copy the file.")
    return _missed(f"it is a {entry.value}", "Replace it with a regular file.")


def _missed(fault: str, fix: str) -> Rejected:
    return Rejected(fault, fix, cause=Cause.NOT_SEARCHED)
