"""The boundary ends the upward search for instruction files, and confines imports."""

from ctxtest.agents.gemini.parts import locate
from ctxtest.agents.gemini.settings import Markers, Settings
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Cause, Graph, Kind, Node, Place, Problem, Reason, Scope, State


@cached
def marked_folder(project: Project, folder: str, markers: Markers) -> str | None:
    for above in project.machine.upwards(folder):
        if any(project.tree.exists(paths.join(above, marker)) for marker in markers):
            return above
    return None


def boundary_of(project: Project, folder: str, markers: Markers) -> str:
    return marked_folder(project, folder, markers) or folder


@cached
def files_in(project: Project, folder: str, names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(path for name in names if project.tree.is_present(path := locate(folder, name)))


def files_down_to(project: Project, settings: Settings, top: str, folder: str) -> list[str]:
    """Outermost first. The search never passes the user's own folder."""
    chain = paths.upwards(folder, top)
    if settings.user_folder in chain:
        chain = chain[: chain.index(settings.user_folder)]
    return [path for each in reversed(chain) for path in files_in(project, each, settings.names)]


def hidden_by_inner_git(project: Project, settings: Settings, cwd: str) -> Graph:
    inner = boundary_of(project, cwd, settings.markers)
    marker = paths.join(inner, ".git")
    if ".git" not in settings.markers or not project.tree.exists(marker) or len(project.machine.upwards(inner)) == 1:
        return Graph()
    outer = marked_folder(project, paths.parent(inner), (".git",))
    pointer = _pointer(project, marker)
    # A worktree kept inside its main checkout has its own copy of everything.
    if outer is None or b"/worktrees/" in pointer or any(paths.is_inside(f, outer) for f in settings.workspace[1:]):
        return Graph()
    hidden = list(filter(project.tree.is_file, files_down_to(project, settings, outer, paths.parent(inner))))
    if not hidden:
        return Graph()
    why = (
        f"{project.display_path(marker)} ends Gemini CLI's upward search, "
        f"so started there it misses {project.display_path(hidden[0])}."
    )
    fix = "Start Gemini CLI in the outer repository, or give the inner one its own GEMINI.md."
    reason = Reason(Cause.NOT_SEARCHED, why, fix, Place(marker))
    is_submodule = b".git/modules/" in pointer or project.inventory.is_submodule(inner)
    nodes = tuple(Node(path, Kind.INSTRUCTION, Scope.PROJECT, State.IGNORED, reason) for path in hidden)
    return Graph(nodes, (Problem(Code.ROOT_BOUNDARY, Place(marker), why, fix, harmless=is_submodule),))


def _pointer(project: Project, marker: str) -> bytes:
    try:
        return project.tree.read(marker, 4096)
    except Unreadable:
        return b""
