"""The instruction files with fixed names, the order of all instructions at the start, and what a read adds."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ctxtest.agents.copilot import AGENT
from ctxtest.agents.copilot.documents import read_instructions
from ctxtest.agents.copilot.imports import expand_imports, unexpanded
from ctxtest.agents.copilot.rules import SUFFIX, ModularFile, matches, modular_files, project_files, too_large
from ctxtest.agents.copilot.settings import Places, folders_in_variable
from ctxtest.agents.kit.nodes import as_conditional, cannot_read, combine, ignored
from ctxtest.agents.kit.repository import files_with_text, hidden_by_inner_repository
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Gap, Graph, Kind, Node, Place, Reason, Scope, State

REPOSITORY_FILE = ".github/copilot-instructions.md"
DOT_CLAUDE_FILE = ".claude/CLAUDE.md"
AGENT_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
ALL_NAMES = (REPOSITORY_FILE, "AGENTS.md", "CLAUDE.md", DOT_CLAUDE_FILE, "GEMINI.md")


class MainFile(NamedTuple):
    """An instruction file with a fixed name."""

    path: str
    graph: Graph
    """The file with its imports."""
    expanded_text: tuple[tuple[str, str], ...]
    """Equal for two files that Copilot CLI takes for one. The text names each import, even a repeated one."""


class StartUp(NamedTuple):
    """The instructions of the system prompt, and what later reads need to know of them."""

    graph: Graph
    scoped: list[ModularFile]
    """They have only their rows in `graph`."""
    seen: frozenset[str]
    """The real paths of the files that no read adds again."""


@cached
def main_files(project: Project, folder: str, names: tuple[str, ...], scope: Scope, boundary: str) -> list[MainFile]:
    """Return those of `names` that a folder has, each with its imports."""
    files = (_main_file(project, paths.join(folder, name), scope, boundary) for name in names)
    return [file for file in files if file]


@cached
def _main_file(project: Project, wanted: str, scope: Scope, boundary: str) -> MainFile | None:
    try:
        path = _in_any_case(project, wanted)
    except Unreadable as error:
        gap = Gap(cannot_read(project, paths.parent(wanted), error), instructions=True)
        return MainFile(wanted, Graph(gaps=(gap,)), ())
    if path is None or project.tree.is_folder(path):
        return None
    reason = Reason(Cause.DISCOVERED, f"Copilot CLI reads {paths.name_of(wanted)} in this folder.")
    graph = read_instructions(project, path, Kind.INSTRUCTION, scope, reason)
    node = graph.nodes[0]
    if node.state is State.SENT and wanted.endswith("/GEMINI.md"):
        graph = combine([graph, unexpanded(project, node)])
    elif node.state is State.SENT:
        graph = combine([graph._replace(nodes=()), expand_imports(project, node, boundary)])
    return MainFile(path, graph, _expanded_text(graph))


def _expanded_text(graph: Graph) -> tuple[tuple[str, str], ...]:
    sent = (node for node in graph.nodes if node.state is State.SENT or node.reason.cause is Cause.DUPLICATE)
    return tuple((node.path if node.imported_by else "", node.text.text) for node in sent)


def _in_any_case(project: Project, path: str) -> str | None:
    """Return the file with this name in any case, or None.

    The exact spelling wins. The case of the folders matters.
    """
    folder, name = paths.parent(path), paths.name_of(path)
    listing = project.tree.listing(folder)
    if name in listing:
        return path
    wanted = name.lower()
    for entry in listing:
        if entry.lower() == wanted:
            return paths.join(folder, entry)
    return None


@cached
def start_up(project: Project, places: Places) -> StartUp:
    """Return the instructions in Copilot CLI's system prompt, in its order."""
    main = list(_main_files(project, places))
    by_real_path: dict[str, ModularFile] = {}
    for file in _modular_files(project, places):
        by_real_path.setdefault(project.tree.resolve(file.path), file)
    scoped = [file for file in by_real_path.values() if file.patterns]
    parts = [
        *_without_repeats(project, main),
        *(file.graph for file in by_real_path.values() if not file.patterns),
        *(file.row for file in scoped),
        *(_skipped_dot_claude(project, folder, places.root) for folder in places.ends),
    ]
    real_main_paths = [project.tree.resolve(file.path) for file in main]
    return StartUp(combine(parts), scoped, seen=frozenset([*by_real_path, *real_main_paths]))


def _main_files(project: Project, places: Places) -> Iterator[MainFile]:
    yield from main_files(project, places.user, ("copilot-instructions.md",), Scope.USER, places.user)
    for folders, names in ((places.ends, (REPOSITORY_FILE,)), (places.ends, AGENT_FILES), (places.between, ALL_NAMES)):
        for folder in folders:
            yield from main_files(project, folder, names, Scope.PROJECT, places.root)


def _modular_files(project: Project, places: Places) -> Iterator[ModularFile]:
    yield from modular_files(project, paths.join(places.user, "instructions"), SUFFIX, Scope.USER, places.root)
    for folder in places.ends:
        yield from project_files(project, folder, Scope.PROJECT, places.root)
    custom = folders_in_variable(project, "COPILOT_CUSTOM_INSTRUCTIONS_DIRS", places.cwd)
    for top in (*(paths.join(folder, ".github/instructions") for folder in custom), *custom):
        yield from modular_files(project, top, SUFFIX, Scope.USER, places.root)


def _without_repeats(project: Project, files: Iterable[MainFile]) -> Iterator[Graph]:
    """Yield the graph of each file. One with the same text as an earlier one is ignored."""
    first_with_text: dict[object, MainFile] = {}
    for file in files:
        first = first_with_text.setdefault(file.expanded_text, file)
        if first is file or not file.expanded_text:
            yield file.graph
        else:
            yield _repeat(project, file.path, file.graph.nodes[0].scope, first.path)


@cached
def _repeat(project: Project, path: str, scope: Scope, first: str) -> Graph:
    why = f"The same text already arrives from {project.display_path(first)}, and Copilot CLI sends it once."
    return ignored(path, Kind.INSTRUCTION, scope, Reason(Cause.DUPLICATE, why, None, Place(first)))


def _skipped_dot_claude(project: Project, folder: str, root: str) -> Graph:
    path = paths.join(folder, DOT_CLAUDE_FILE)
    if not project.tree.is_file(path):
        return Graph()
    why = f"Copilot CLI does not read {DOT_CLAUDE_FILE} in the {'root' if folder == root else 'start folder'}."
    fix = f"Move it to {project.display_path(paths.join(folder, 'CLAUDE.md'))}, or import it from AGENTS.md."
    return ignored(path, Kind.INSTRUCTION, Scope.PROJECT, Reason(Cause.NOT_SEARCHED, why, fix, Place(path)))


@cached
def root_boundary(project: Project, root: str) -> Graph:
    """Return the outer repository's instruction files that a `.git` in `root` hides."""

    def context_in(folder: str) -> list[Node]:
        return files_with_text(project, (paths.join(folder, name) for name in (REPOSITORY_FILE, *AGENT_FILES)))

    return hidden_by_inner_repository(project, AGENT, root, context_in)


def after_touching(project: Project, places: Places, start: StartUp, touching: Sequence[str]) -> Graph:
    """Return the start and what each read adds: the scoped files that match it, then the files around it."""
    parts = [start.graph]
    seen = set(start.seen) - {project.tree.resolve(file.path) for file in start.scoped}
    waiting = {file.path: file for file in start.scoped}
    for path in map(paths.normalize, touching):
        if not _may_read(project, path, places.cwd):
            continue
        relative_path = paths.relative(path, places.root)
        folders_below_start = paths.upwards(paths.parent(path), places.cwd)[:-1]
        nested = [file for folder in folders_below_start for file in _nested(project, folder, places.root)]
        # A scoped file that an earlier read came across stays known, wherever the next read is.
        for file in (*waiting.values(), *nested):
            real = project.tree.resolve(file.path)
            if real in seen:
                continue
            if file.patterns and not any(matches(project, pattern, relative_path) for pattern in file.patterns):
                waiting[file.path] = _with_doubt(project, file)
                continue
            seen.add(real)
            waiting.pop(file.path, None)
            parts.append(file.graph)
    return combine([*parts, *(file.waiting for file in waiting.values())])


def _may_read(project: Project, path: str, cwd: str) -> bool:
    """Return whether Copilot CLI may read a file. Prompt mode denies a read outside the start folder."""
    return path != cwd and paths.is_inside(path, cwd) and paths.is_inside(project.tree.resolve(path), cwd)


def _with_doubt(project: Project, file: ModularFile) -> ModularFile:
    """Return `file` with a gap if a read may match a pattern that is past our limits."""
    excess = next(filter(None, (too_large(project, pattern) for pattern in file.patterns)), None)
    if not excess:
        return file
    why = f"A pattern of {project.display_path(file.path)} {excess}, so it is unknown whether a read loads the file."
    reason = Reason(Cause.UNREADABLE, why, "Split the pattern into shorter ones.", file.waiting.nodes[0].reason.place)
    return file._replace(waiting=file.waiting._replace(gaps=(Gap(reason, instructions=True),)))


def all_reachable(project: Project, places: Places, start: StartUp, folders: Sequence[str]) -> Graph:
    """Return all that some read could add to the start."""
    parts = [_conditional(file) for file in start.scoped]
    for folder in folders:
        parts += [graph for real, graph in _reachable_in(project, folder, places.root) if real not in start.seen]
    return combine(parts)


@cached
def _reachable_in(project: Project, folder: str, root: str) -> list[tuple[str, Graph]]:
    """Return the real path of each file of a folder below the start, with what a read could add from it."""
    return [(project.tree.resolve(file.path), _conditional(file)) for file in _nested(project, folder, root)]


def _conditional(file: ModularFile) -> Graph:
    """Return what a file gives once it loads, as waiting for that and without its problems."""
    reason = file.waiting.nodes[0].reason if file.waiting.nodes else None
    return as_conditional(file.graph, reason)._replace(problems=())


@cached
def _nested(project: Project, folder: str, root: str) -> list[ModularFile]:
    """Return the files of a folder below the start.

    A folder's main files behave like its unscoped modular ones.
    """
    main = (ModularFile(file.path, file.graph) for file in main_files(project, folder, ALL_NAMES, Scope.NESTED, root))
    modular = project_files(project, folder, Scope.NESTED, root)
    return [_as_nested(project, file, folder, root) for file in (*main, *modular)]


def _as_nested(project: Project, file: ModularFile, folder: str, root: str) -> ModularFile:
    """Return `file` as one that waits for a read in `folder`."""
    own = next((node for node in file.graph.nodes if node.path == file.path and node.state is State.SENT), None)
    if own is None:
        return file
    if not paths.is_inside(project.tree.resolve(file.path), root):
        why = (
            f"{project.display_path(file.path)} is a link out of the repository, "
            f"which Copilot CLI follows only at the start."
        )
        reason = Reason(Cause.NOT_SEARCHED, why, "Move its target into the repository.", Place(file.path))
        return ModularFile(file.path, ignored(file.path, own.kind, own.scope, reason))
    if file.patterns:
        return file
    shown = project.display_path(folder)
    why = f"Copilot CLI loads {project.display_path(file.path)} only once it reads a file in {shown}."
    fix = f"To have it from the start, start in {shown}, or move the text into the root's AGENTS.md."
    waits = Node(file.path, own.kind, own.scope, State.IGNORED, Reason(Cause.NEEDS_TOUCH, why, fix, Place(file.path)))
    touched = Reason(Cause.TOUCHED, f"Copilot CLI read a file in {shown}.")
    nodes = (node._replace(reason=touched) if node.reason is own.reason else node for node in file.graph.nodes)
    return file._replace(graph=file.graph._replace(nodes=tuple(nodes)), waiting=Graph((waits,)))
