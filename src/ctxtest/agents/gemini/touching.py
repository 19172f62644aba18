"""What reading a file adds: the instruction files of the folders that lead down to it."""

from collections.abc import Iterator, Sequence
from itertools import islice

from ctxtest.agents.gemini.boundary import boundary_of, files_down_to, files_in
from ctxtest.agents.gemini.ignore_files import is_ignored
from ctxtest.agents.gemini.imports import expand
from ctxtest.agents.gemini.instructions import Loader
from ctxtest.agents.gemini.parts import left_out, locate
from ctxtest.agents.gemini.settings import DEFAULT_NAME, Markers, Settings
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import combine
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.graph import Cause, Gap, Graph, Kind, Node, Place, Reason, Scope, State

_MOST_FOLDERS = 2000


def after_reads(launch: Launch, loader: Loader) -> Graph:
    project, settings = launch.project, loader.settings
    parts: list[Graph] = []
    refused: dict[str, str] = {}
    for written in launch.touching:
        path = project.tree.resolve(locate(launch.cwd, written))
        workspace = max((each for each in settings.workspace if paths.is_inside(path, each)), key=len, default=None)
        if workspace is None or not project.tree.is_file(path):
            continue
        files = files_down_to(project, settings, boundary_of(project, workspace, settings.markers), paths.parent(path))
        if any(is_ignored(project, settings, each) for each in {path, locate(launch.cwd, written)}):
            refused |= dict.fromkeys(files, path)
        else:
            reason = Reason(Cause.TOUCHED, f"Reading {project.display_path(path)} loads it.")
            parts += [loader.load(file, Scope.NESTED, reason) for file in files]
    for file, path in refused.items():
        if not loader.has(file):
            why = (
                f"An ignore file covers {project.display_path(path)}, "
                f"so Gemini CLI refuses to read it, and loads nothing for it."
            )
            fix = "Take that file out of .gitignore or .geminiignore, or name another under `touching`."
            parts.append(left_out(file, Kind.INSTRUCTION, Scope.NESTED, Reason(Cause.EXCLUDED, why, fix)))
    return combine(parts)


def needs_touch(project: Project, folder: str) -> Reason:
    shown = project.display_path(folder)
    why = f"Gemini CLI loads it only once it works on a file in {shown}."
    return Reason(Cause.NEEDS_TOUCH, why, f"Name a file in {shown} under `touching`, or start Gemini CLI there.")


def within_reach(project: Project, loader: Loader, folders: Sequence[str]) -> Graph:
    """Ignored folders count too: they refuse a read, but writing there loads their files all the same."""
    settings = loader.settings
    candidates = dict.fromkeys([*folders, *_with_configured_names(project, settings)])
    parts = []
    for top in settings.workspace[1:]:
        below = _walk(project, top)
        candidates |= dict.fromkeys(below)
        if len(below) == _MOST_FOLDERS:
            why = f"{project.display_path(top)} has too many folders to search for what a read there would add."
            reason = Reason(Cause.UNREADABLE, why, "State `touching` in the contract.", Place(top))
            parts.append(Graph(gaps=(Gap(reason, instructions=True),)))
    for folder in candidates:
        files = (path for path in files_in(project, folder, settings.names) if not loader.has(path))
        parts += (_conditional(project, path, folder, settings.markers) for path in files)
    return combine(parts)


def _with_configured_names(project: Project, settings: Settings) -> Iterator[str]:
    if settings.names != (DEFAULT_NAME,):
        yield from (each for each in _holding(project, settings.names) if paths.is_inside(each, settings.workspace[0]))


@cached
def _holding(project: Project, names: tuple[str, ...]) -> list[str]:
    ignored = (folder for top in project.inventory.ignored_folders for folder in _walk(project, top))
    return [
        each for each in (*project.inventory.folders, *islice(ignored, _MOST_FOLDERS)) if files_in(project, each, names)
    ]


@cached
def _walk(project: Project, top: str) -> list[str]:
    folders = [top]
    for folder in folders:
        if len(folders) < _MOST_FOLDERS and paths.name_of(folder) not in ("node_modules", ".venv"):
            folders += project.inventory.subfolders(folder)
    return folders[:_MOST_FOLDERS]


@cached
def _conditional(project: Project, path: str, folder: str, markers: Markers) -> Graph:
    reason = needs_touch(project, folder)
    graph = expand(project, Node(path, Kind.INSTRUCTION, Scope.NESTED, State.SENT, reason), markers, False)
    nodes = (n._replace(state=State.CONDITIONAL, reason=reason) if n.state is State.SENT else n for n in graph.nodes)
    return graph._replace(nodes=tuple(nodes))
