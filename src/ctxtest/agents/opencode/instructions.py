"""AGENTS.md and its fallbacks, the files that `instructions` names, and those that a read adds."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.instructions import whole_file
from ctxtest.agents.kit.nodes import as_conditional, cannot_read, combine, dangling, ignored, switched_off
from ctxtest.agents.kit.upwards import holding
from ctxtest.agents.opencode import places
from ctxtest.agents.opencode.globs import MAX_STEPS_ABOVE_PROJECT, Matches, find, is_glob
from ctxtest.agents.opencode.personas import Rule, denial
from ctxtest.agents.opencode.settings import Config, Layer, is_personal, is_url, load_config
from ctxtest.files import paths
from ctxtest.files.project import Project, cached, cached_map
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.braces import PatternTooLarge
from ctxtest.formats.text import UTF8_DROPPING_BOM
from ctxtest.graph import Cause, Gap, Graph, Kind, Node, Place, Problem, Reason, Scope, State
from ctxtest.wording import shorten

NAMES = ("AGENTS.md", "CLAUDE.md", "CONTEXT.md")
"""The first name that exists wins, even where that file is empty."""
_MAX_LOCATED_ENTRIES = 200  # Finding each line of a huge list would take quadratic time.
_MAY_ARRIVE = (State.SENT, State.CONDITIONAL, State.UNREADABLE)
_IMPORT = rb"@[./]*+AGENTS\.md"
_USER = Reason(Cause.DISCOVERED, "OpenCode loads the user's instruction file in every project.")
_ON_CHAIN = Reason(Cause.DISCOVERED, "OpenCode loads it from the folders between the start folder and the Git root.")
_TOUCHED = Reason(Cause.TOUCHED, "OpenCode adds it when it reads a file in or below that folder.")


@cached
def instructions_at_start(project: Project, cwd: str) -> Graph:
    """Return the user's, the project's and the configured instruction files, with one node for each path."""
    found = combine([_user_instructions(project, cwd), _project_instructions(project, cwd)])
    graph = combine([found, configured_instructions(project, load_config(project, cwd), cwd, loaded_paths(found))])
    loaded = loaded_paths(graph)
    nodes: dict[str, Node] = {}
    for node in graph.nodes:  # A file that another hides may also be a configured one.
        if node.state in _MAY_ARRIVE or node.path not in loaded:
            nodes.setdefault(node.path, node)
    return graph._replace(nodes=tuple(nodes.values()))


def loaded_paths(graph: Graph) -> set[str]:
    """Return the paths of the files that OpenCode has taken, and will not take again."""
    return {node.path for node in graph.nodes if node.state in _MAY_ARRIVE}


def _load(project: Project, path: str, scope: Scope, reason: Reason) -> Graph:
    return whole_file(project, path, Kind.INSTRUCTION, scope, reason, UTF8_DROPPING_BOM, sends_whitespace=True)


def _user_instructions(project: Project, cwd: str) -> Graph:
    files = (f"{places.instructions_folder(project, cwd)}/AGENTS.md", f"{project.machine.home}/.claude/CLAUDE.md")
    graph = _choose(project, [[path] for path in files], Scope.USER, _USER)
    usual = f"{places.user_folder(project, cwd)}/AGENTS.md"
    if project.tree.resolve(usual) == project.tree.resolve(files[0]) or not project.tree.is_file(usual):
        return graph
    why = f"OPENCODE_CONFIG_DIR is set, so OpenCode looks for {project.display_path(files[0])} instead."
    fix = f"Link {project.display_path(files[0])} to it, or move the text there."
    node = Node(usual, Kind.INSTRUCTION, Scope.USER, State.SHADOWED, Reason(Cause.SHADOWED, why, fix, Place(files[0])))
    return combine([graph, Graph((node,))])


def _project_instructions(project: Project, cwd: str) -> Graph:
    chain = places.chain(project, cwd)
    ranks = [[paths.join(folder, name) for folder in holding(project, chain, (name,))] for name in NAMES]
    graph = _choose(project, ranks, Scope.PROJECT, _ON_CHAIN)
    variable = places.switch(project, places.NO_PROJECT)
    return switched_off(graph, places.turned_off_by(variable)) if variable else graph


def _choose(project: Project, ranks: Sequence[Sequence[str]], scope: Scope, reason: Reason) -> Graph:
    """Return every file of the first rank that has one, and those of the later ranks as hidden by them."""
    parts: list[Graph] = []
    no_claude = places.switch(project, places.NO_CLAUDE_MD)
    chosen_by_folder: dict[str, str] = {}
    for rank in filter(None, ranks):
        found = list(compress(rank, cached_map(project, places.is_there, rank)))
        if no_claude and paths.name_of(rank[0]) == "CLAUDE.md":
            parts += (ignored(path, Kind.INSTRUCTION, scope, places.turned_off_by(no_claude)) for path in found)
        elif chosen_by_folder:
            nearest = next(iter(chosen_by_folder.values()))
            parts += (
                _hidden(project, path, scope, chosen_by_folder.get(paths.parent(path), nearest)) for path in found
            )
        else:
            chosen_by_folder = {paths.parent(path): path for path in found}
            parts += cached_map(project, _load, found, scope, reason)
            links = filter(project.tree.is_dangling, rank) if len(found) < len(rank) else ()
            parts += (dangling(project, path, Kind.INSTRUCTION, scope) for path in links)
    return combine(parts)


@cached
def _hidden(project: Project, path: str, scope: Scope, hider: str) -> Graph:
    """Return the graph of a file that OpenCode does not read because it finds `hider`."""
    name, shown = paths.name_of(path), project.display_path(hider)
    why = f"OpenCode reads {name} only where it finds no {paths.name_of(hider)}, and it finds {shown}."
    fix = f"Move the text into {shown}, or list {project.display_path(path)} under instructions in opencode.json."
    if scope is Scope.PROJECT and paths.parent(path) != paths.parent(hider):
        fix = f"Add {paths.name_of(hider)} beside it, as a link to {name}."
    cause = Cause.SHADOWED
    if project.tree.resolve(path) == project.tree.resolve(hider):
        cause, why = Cause.DUPLICATE, f"It is the same file as {shown}, which OpenCode reads instead."
    elif _is_not_meant_for_opencode(project, path, hider):
        cause = Cause.NOT_SEARCHED
    return Graph((Node(path, Kind.INSTRUCTION, scope, State.SHADOWED, Reason(cause, why, fix, Place(hider))),))


def _is_not_meant_for_opencode(project: Project, path: str, hider: str) -> bool:
    """Return whether a hidden file is no loss.

    CONTEXT.md is usually plain documentation, and a CLAUDE.md that imports AGENTS.md adds Claude's own notes.
    """
    try:
        if not project.tree.read(hider, 4096).strip():
            return False
        return paths.name_of(path) == "CONTEXT.md" or bool(re.search(_IMPORT, project.tree.read(path)))
    except Unreadable:
        return False


def configured_instructions(project: Project, config: Config, cwd: str, loaded: set[str]) -> Graph:
    """Return the files that `instructions` names, except `loaded`. A link and its target are both sent."""
    parts = []
    seen = set(loaded)
    for entry, (layer, place) in _entries(project, config).items():
        shown = project.display_path(layer.path)
        try:
            found = _search(project, cwd, entry)
        except PatternTooLarge as error:
            why = f"An entry of instructions in {shown} {error}, so what it loads is unknown."
            parts.append(Graph(gaps=(Gap(Reason(Cause.UNREADABLE, why, "Shorten it.", place), instructions=True),)))
            continue
        why = f"It matches {shorten(entry)}, which {shown} lists under instructions."
        reason = Reason(Cause.CONFIGURED, why, None, place)
        for path in found.files:
            if path not in seen:
                parts.append(_load(project, path, _scope_of(project, path, layer), reason))
        seen.update(found.files)
        if found.unreadable:
            gaps = (_search_gap(project, folder, error, place) for folder, error in found.unreadable)
            parts.append(Graph(gaps=tuple(gaps)))
        elif not found.files and layer.scope is Scope.PROJECT:
            parts.append(_unmatched(project, entry, place))
    return combine(parts)


@cached
def _entries(project: Project, config: Config) -> dict[str, tuple[Layer, Place]]:
    """Return each entry of `instructions` that is no URL, with where it is first written."""
    found: dict[str, tuple[Layer, Place]] = {}
    for layer, entries in config.each("instructions"):
        for index, entry in enumerate(entries):
            if entry not in found and not is_url(entry):
                place = layer.place("instructions", entry) if index < _MAX_LOCATED_ENTRIES else Place(layer.path)
                found[entry] = layer, place
    return found


def _search(project: Project, cwd: str, entry: str) -> Matches:
    """Return what one entry matches. In an absolute one, only the last name may be a pattern."""
    written = entry if entry == "~" else project.machine.expand_home(entry)
    if project.machine.platform == "win32" and project.machine.is_absolute(written):
        written = project.machine.path_from(written, cwd)
    if paths.is_absolute(written):
        if "\0" in written:
            return Matches([], [])
        return find(
            project, project.machine.path_from(paths.parent(written), cwd), paths.name_of(written), hidden=False
        )
    folders = places.chain(project, cwd)
    if places.switch(project, places.NO_PROJECT):
        folders = (places.instructions_folder(project, cwd),)
    by_folder = []
    for folder in folders:
        if not _is_above_project(project, folder):
            by_folder.append(find(project, folder, written, hidden=True))
            continue
        by_folder.append(find(project, folder, written, hidden=True, max_steps=MAX_STEPS_ABOVE_PROJECT))
        if by_folder[-1].unreadable:  # The result is unknown already, and each further parent is larger.
            break
    files = dict.fromkeys(path for matches in by_folder for path in matches.files)
    unreadable = dict(failure for matches in by_folder for failure in matches.unreadable)
    return Matches(list(files), list(unreadable.items()))


def _is_above_project(project: Project, folder: str) -> bool:
    """Return whether `folder` is a parent of the root that no repository bounds."""
    if folder == project.root or not paths.is_inside(project.root, folder):
        return False
    return not places.is_repository(project, places.chain(project, folder)[-1])


def _search_gap(project: Project, folder: str, error: Unreadable, place: Place) -> Gap:
    """Return the gap of a folder in which the entry at `place` could not be searched for."""
    reason = cannot_read(project, folder, error)
    if _is_above_project(project, folder):
        why = f"Outside Git, OpenCode matches instructions from every parent folder. {reason.why}"
        reason = Reason(Cause.UNREADABLE, why, "Run git init in the project, or start the entry with a folder.", place)
    return Gap(reason, instructions=True)


def _scope_of(project: Project, path: str, layer: Layer) -> Scope:
    if paths.is_inside(path, project.root):
        return Scope.PROJECT
    if layer.scope is Scope.PROJECT and paths.is_inside(path, project.machine.home):
        return Scope.USER
    return layer.scope


@cached
def _unmatched(project: Project, entry: str, place: Place) -> Graph:
    """Return the problem of an entry that matches nothing, unless its file is personal or in other start folders."""
    beside = paths.parent(place.path)
    owner = paths.parent(beside) if paths.name_of(beside) == ".opencode" else beside
    target = project.machine.path_from(entry, owner)
    if "\0" in entry or is_personal(project, target):
        return Graph()
    if project.tree.is_folder(target):
        fix = f"Name the files in that folder, as in {entry.rstrip('/')}/*.md."
    elif beside != owner and find(project, beside, entry, hidden=True).files:
        fix = f"Write .opencode/{entry.removeprefix('./')}: an entry is not relative to its config file."
    elif _is_found_below(project, owner, entry):
        return Graph()
    else:
        fix = "Correct the entry, or remove it."
    shown = project.display_path(place.path)
    message = f"{shorten(entry)}, under instructions in {shown}, matches no file, so nothing loads."
    code = Code.DEAD_RULE_PATTERN if is_glob(entry) else Code.BROKEN_IMPORT
    return Graph(problems=(Problem(code, place, message, fix, subject=entry),))


@cached
def _file_names(project: Project) -> dict[str, list[str]]:
    """Return the project's files by their name."""
    by_name: dict[str, list[str]] = {}
    for path in project.inventory.files():
        by_name.setdefault(paths.name_of(path), []).append(path)
    return by_name


def _is_found_below(project: Project, folder: str, entry: str) -> bool:
    same_name = _file_names(project).get(paths.name_of(entry), ())
    return any(paths.is_inside(path, folder) and path.endswith(f"/{paths.normalize(entry)}") for path in same_name)


def after_reads(launch: Launch, rules: Sequence[Rule], loaded: set[str]) -> Graph:
    """Return what the `read` tool adds: one instruction file from each folder between a file and the start folder."""
    project = launch.project
    root = places.chain(project, launch.cwd)[-1]
    parts = []
    seen = set(loaded)
    for path in map(paths.normalize, launch.touching):
        if not project.tree.is_file(path) or denial(project, rules, "read", paths.relative(path, root)):
            continue
        for folder in paths.upwards(paths.parent(path)):
            if not _counts_as_below(folder, launch.cwd, root):
                break
            graph = _in_folder(project, folder)
            nodes = [node for node in graph.nodes if node.path not in seen]
            # The file that is being read arrives as the result of the read, not as instructions.
            nodes = [node for node in nodes if node.path != path or node.state is not State.SENT]
            if nodes:
                seen.update(node.path for node in nodes)
                parts.append(graph._replace(nodes=tuple(nodes)))
    return combine(parts)


def _counts_as_below(folder: str, cwd: str, root: str) -> bool:
    """Return whether a read in `folder` counts. OpenCode compares plain strings, so `app-web` is below `app`."""
    return folder != cwd and folder.startswith(cwd) and paths.is_inside(folder, root)


def within_reach(launch: Launch, folders: Sequence[str], loaded: set[str]) -> Graph:
    """Return the instruction files that some read could add, except `loaded`."""
    project, cwd = launch.project, launch.cwd
    root, others = places.chain(project, cwd)[-1], _folders_and_links(project)
    by_prefix = others[bisect_left(others, cwd) : bisect_left(others, cwd + "\U0010ffff")]
    below = sorted(folder for folder in {*folders, *by_prefix} if _counts_as_below(folder, cwd, root))
    graph = combine(_waiting(project, folder) for folder in below)
    return graph._replace(nodes=tuple(node for node in graph.nodes if node.path not in loaded))


@cached
def _folders_and_links(project: Project) -> list[str]:
    """Return the project's folders with an instruction file, also by way of the links to them."""
    inventory = project.inventory
    holders = sorted(f for f in inventory.folders if any(name in inventory.listing(f) for name in NAMES))
    links = (
        paths.join(folder, name)
        for folder in inventory.folders
        for name, entry in inventory.listing(folder).items()
        if entry is Entry.LINK
    )
    return sorted({*holders, *_through(project, filter(project.tree.is_folder, links), holders)})


def _through(project: Project, links: Iterable[str], holders: list[str]) -> Iterator[str]:
    """Yield each link to a folder, and each of the sorted `holders` as it is named through that link."""
    for link in links:
        real = project.tree.resolve(link)
        yield link
        if not paths.is_inside(link, real):
            inside = holders[bisect_left(holders, real + "/") : bisect_left(holders, real + "0")]  # "0" follows "/".
            yield from (link + folder[len(real) :] for folder in inside)


@cached
def _in_folder(project: Project, folder: str) -> Graph:
    return _choose(project, [[paths.join(folder, name)] for name in NAMES], Scope.NESTED, _TOUCHED)


@cached
def _waiting(project: Project, folder: str) -> Graph:
    why = f"OpenCode adds it only after it reads a file in or below {project.display_path(folder)}."
    reason = Reason(Cause.NEEDS_TOUCH, why, "To have it at the start, list it under instructions in opencode.json.")
    return as_conditional(_in_folder(project, folder), reason)
