"""The instruction files that load at the start, and those that a read adds."""

from collections.abc import Iterable

from ctxtest.agents.gemini.boundary import boundary_of, files_down_to, files_in
from ctxtest.agents.gemini.extensions import Extension
from ctxtest.agents.gemini.imports import expand
from ctxtest.agents.gemini.memory import memory_files
from ctxtest.agents.gemini.parts import left_out, same_as
from ctxtest.agents.gemini.settings import DEFAULT_NAME, Settings
from ctxtest.agents.kit.nodes import combine
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.graph import Cause, Graph, Kind, Node, Reason, Scope, State

_USER = Reason(Cause.DISCOVERED, "It is in the user's Gemini folder.")
_MEMORY = Reason(Cause.DISCOVERED, "It is the user's private memory for this folder.")
_EXTENSION = Reason(Cause.DISCOVERED, "An extension brings it.")
_PROJECT = Reason(Cause.DISCOVERED, "It is in a workspace folder, or between one and its repository's root.")
_CONFIGURED = Reason(Cause.CONFIGURED, "context.fileName lists its name.")


class Loader:
    """A file loads once, under the first name by which it is found. Imports do not count for this."""

    def __init__(self, project: Project, settings: Settings) -> None:
        self.project, self.settings = project, settings
        self._first_names: dict[str, str] = {}
        self._met: set[str] = set()

    def at_start(self, extensions: list[Extension]) -> Graph:
        project, settings = self.project, self.settings
        user = [self.load(path, Scope.USER, _USER) for path in files_in(project, settings.user_folder, settings.names)]
        active = sorted((path for each in extensions if not each.barred for path in each.context_files), key=_as_utf16)
        added = [self.load(path, Scope.USER, _EXTENSION) for path in active]
        of_project = {path: self._load_project(path) for path in dict.fromkeys(self._project_files())}
        memory = [self.load(path, Scope.USER, _MEMORY, Kind.MEMORY) for path in memory_files(project, settings)]
        barred = (
            left_out(path, Kind.INSTRUCTION, Scope.USER, each.barred)
            for each in extensions
            if each.barred
            for path in each.context_files
        )
        return combine(
            [*user, *memory, *added, *(of_project[path] for path in sorted(of_project, key=_as_utf16)), *barred]
        )

    def load(self, path: str, scope: Scope, reason: Reason, kind: Kind = Kind.INSTRUCTION) -> Graph:
        project = self.project
        if path in self._met:
            return Graph()
        self._met.add(path)
        first = self._first_names.setdefault(project.tree.resolve(path), path)
        if first != path and project.tree.exists(path):
            return left_out(path, kind, scope, same_as(project, first))
        is_flat = self.settings.is_flat and reason.cause is not Cause.TOUCHED
        return expand(project, Node(path, kind, scope, State.SENT, reason), self.settings.markers, is_flat)

    def has(self, path: str) -> bool:
        return path in self._met or (
            self.project.tree.exists(path) and self.project.tree.resolve(path) in self._first_names
        )

    def _project_files(self) -> Iterable[str]:
        for folder in self.settings.workspace:
            top = boundary_of(self.project, folder, self.settings.markers)
            yield from files_down_to(self.project, self.settings, top, folder)

    def _load_project(self, path: str) -> Graph:
        return self.load(path, Scope.PROJECT, _PROJECT if paths.name_of(path) == DEFAULT_NAME else _CONFIGURED)


def _as_utf16(path: str) -> bytes:
    return path.encode("utf-16-be", errors="surrogatepass")
