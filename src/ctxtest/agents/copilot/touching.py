"""What reading a file adds: the scoped files that match it, then the instructions of the folders around it."""

from collections.abc import Iterator, Sequence

from ctxtest.agents.copilot.main_files import ALL_NAMES, main_files
from ctxtest.agents.copilot.modular import ModularFile, project_files
from ctxtest.agents.copilot.parts import ignored
from ctxtest.agents.copilot.patterns import matches, too_large
from ctxtest.agents.copilot.places import Places
from ctxtest.agents.copilot.startup import Start
from ctxtest.agents.kit.nodes import combine
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.graph import Cause, Gap, Graph, Node, Place, Reason, Scope, State


def after_touching(project: Project, places: Places, start: Start, touching: Sequence[str]) -> Graph:
    parts, seen = [start.graph], set(start.seen) - {project.tree.resolve(file.path) for file in start.scoped}
    waiting = {file.path: file for file in start.scoped}
    for path in map(paths.normalize, touching):
        # Prompt mode denies a read outside the start folder.
        if path == places.cwd or not all(
            paths.is_inside(each, places.cwd) for each in (path, project.tree.resolve(path))
        ):
            continue
        folders, route = paths.upwards(paths.parent(path), places.cwd)[:-1], paths.relative(path, places.root)
        # A scoped file that an earlier read came across stays known, wherever the next read is.
        for file in (
            *waiting.values(),
            *(file for folder in folders for file in _nested(project, folder, places.root)),
        ):
            if (real := project.tree.resolve(file.path)) in seen:
                continue
            if file.patterns and not any(matches(project, pattern, route) for pattern in file.patterns):
                waiting[file.path] = _with_doubt(project, file)
                continue
            seen.add(real)
            waiting.pop(file.path, None)
            parts.append(file.graph)
    return combine([*parts, *(file.waiting for file in waiting.values())])


def _with_doubt(project: Project, file: ModularFile) -> ModularFile:
    """The read may match a pattern that is past our limits."""
    excess = next(filter(None, (too_large(project, pattern) for pattern in file.patterns)), None)
    if not excess:
        return file
    why = f"A pattern of {project.display_path(file.path)} {excess}, so it is unknown whether a read loads the file."
    reason = Reason(Cause.UNREADABLE, why, "Split the pattern into shorter ones.", file.waiting.nodes[0].reason.place)
    return file._replace(waiting=file.waiting._replace(gaps=(Gap(reason, instructions=True),)))


def all_reachable(project: Project, places: Places, start: Start, folders: Sequence[str]) -> Graph:
    nested = (file for folder in folders for file in _nested(project, folder, places.root))
    files = [*start.scoped, *(file for file in nested if project.tree.resolve(file.path) not in start.seen)]
    graph = combine(file.graph._replace(nodes=tuple(_conditional(project, file))) for file in files)
    return graph._replace(problems=())


def _conditional(project: Project, file: ModularFile) -> Iterator[Node]:
    for node in file.graph.nodes:
        if node.state is not State.SENT:
            yield node
        else:
            yield node._replace(state=State.CONDITIONAL, reason=file.waiting.nodes[0].reason)


@cached
def _nested(project: Project, folder: str, root: str) -> list[ModularFile]:
    """A folder's main files behave like its unscoped modular ones."""
    main = (ModularFile(*file) for file in main_files(project, folder, ALL_NAMES, Scope.NESTED, root))
    return [
        _as_nested(project, file, folder, root) for file in (*main, *project_files(project, folder, Scope.NESTED, root))
    ]


def _as_nested(project: Project, file: ModularFile, folder: str, root: str) -> ModularFile:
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
    fix = f"Give the assertion `touching` with a file in {shown}, or move the text into the root's AGENTS.md."
    waits = Node(file.path, own.kind, own.scope, State.IGNORED, Reason(Cause.NEEDS_TOUCH, why, fix, Place(file.path)))
    touched = Reason(Cause.TOUCHED, f"Copilot CLI read a file in {shown}.")
    nodes = (node._replace(reason=touched) if node.reason is own.reason else node for node in file.graph.nodes)
    return file._replace(graph=file.graph._replace(nodes=tuple(nodes)), waiting=Graph((waits,)))
