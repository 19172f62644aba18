"""An inner `.git` ends Codex's upward search, and hides the context of the repository around it."""

from ctxtest.agents.codex import roots
from ctxtest.agents.codex.instructions import choose
from ctxtest.agents.codex.parts import withheld
from ctxtest.agents.codex.skills import skills_in
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Cause, Graph, Kind, Node, Place, Problem, Reason, Scope, State


@cached
def root_boundary(project: Project, root: str, markers: roots.Markers, fallbacks: tuple[str, ...]) -> Graph:
    marker = paths.join(root, ".git")
    if ".git" not in markers or not project.tree.exists(marker) or len(project.machine.upwards(root)) == 1:
        return Graph()
    outer = roots.chain(project, paths.parent(root), roots.DEFAULT_MARKERS)
    # A worktree kept inside its main checkout has its own copy of everything.
    if not roots.is_root(project, outer[0], roots.DEFAULT_MARKERS) or roots.main_checkout(project, root) == outer[0]:
        return Graph()
    hidden = [node for folder in outer for node in _context_in(project, folder, fallbacks)]
    if not hidden:
        return Graph()
    more = f" and {len(hidden) - 1} more above it" if len(hidden) > 1 else ""
    opening = f"{project.display_path(marker)} makes its folder Codex's project root"
    fix = "Start Codex in the outer repository, or give the inner one its own AGENTS.md and skills."
    if not roots.is_repository(project, root):
        fix = f"Remove {project.display_path(marker)}, which is not a repository."
    reason = Reason(Cause.NOT_SEARCHED, f"{opening}, and Codex looks no higher.", fix, Place(marker))
    message = f"{opening}, so Codex started there misses {project.display_path(hidden[0].path)}{more}."
    problem = Problem(Code.ROOT_BOUNDARY, Place(marker), message, fix, harmless=_is_submodule(project, root))
    return Graph(tuple(withheld(node, reason) for node in hidden), (problem,))


def _context_in(project: Project, folder: str, fallbacks: tuple[str, ...]) -> list[Node]:
    # The skills in the home folder arrive from anywhere.
    nodes = [] if folder == project.machine.home else skills_in(project, paths.join(folder, ".agents/skills"))
    path = choose(project, folder, fallbacks).path
    if path and _has_text(project, path):
        return [Node(path, Kind.INSTRUCTION, Scope.PROJECT, State.IGNORED, Reason(Cause.DISCOVERED, "")), *nodes]
    return nodes


def _has_text(project: Project, path: str) -> bool:
    try:
        return bool(project.tree.read(path, 4096).strip())
    except Unreadable:
        return False


def _is_submodule(project: Project, folder: str) -> bool:
    return "/.git/modules/" in (roots.git_dir(project, folder) or "") or project.inventory.is_submodule(folder)
