"""The instructions in Copilot CLI's system prompt, in its order."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ctxtest.agents.copilot.main_files import (
    AGENT_FILES,
    ALL_NAMES,
    DOT_CLAUDE_FILE,
    REPOSITORY_FILE,
    MainFile,
    main_files,
)
from ctxtest.agents.copilot.modular import SUFFIX, ModularFile, modular_files, project_files
from ctxtest.agents.copilot.parts import ignored
from ctxtest.agents.copilot.places import Places, folders_in_variable
from ctxtest.agents.kit.nodes import combine
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.graph import Cause, Graph, Kind, Place, Reason, Scope


class Start(NamedTuple):
    graph: Graph
    scoped: list[ModularFile]
    """They have only their rows in `graph`."""
    seen: frozenset[str]
    """The real paths of the files that no read adds again."""


@cached
def start_up(project: Project, places: Places) -> Start:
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
    return Start(
        combine(parts), scoped, frozenset([*by_real_path, *(project.tree.resolve(file.path) for file in main)])
    )


def _main_files(project: Project, places: Places) -> Iterator[MainFile]:
    yield from main_files(project, places.user, ["copilot-instructions.md"], Scope.USER, places.user)
    for folders, names in ((places.ends, [REPOSITORY_FILE]), (places.ends, AGENT_FILES), (places.between, ALL_NAMES)):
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
    first: dict[object, MainFile] = {}
    for file in files:
        kept = first.setdefault(text, file) if (text := file.expanded_text) else file
        if kept is file:
            yield file.graph
        else:
            why = (
                f"The same text already arrives from {project.display_path(kept.path)}, and Copilot CLI sends it once."
            )
            reason = Reason(Cause.DUPLICATE, why, None, Place(kept.path))
            yield ignored(file.path, Kind.INSTRUCTION, file.graph.nodes[0].scope, reason)


def _skipped_dot_claude(project: Project, folder: str, root: str) -> Graph:
    if not project.tree.is_file(path := paths.join(folder, DOT_CLAUDE_FILE)):
        return Graph()
    why = f"Copilot CLI does not read {DOT_CLAUDE_FILE} in the {'root' if folder == root else 'start folder'}."
    fix = f"Move it to {project.display_path(paths.join(folder, 'CLAUDE.md'))}, or import it from AGENTS.md."
    return ignored(path, Kind.INSTRUCTION, Scope.PROJECT, Reason(Cause.NOT_SEARCHED, why, fix, Place(path)))
