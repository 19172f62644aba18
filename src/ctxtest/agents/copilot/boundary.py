"""An inner `.git` ends Copilot CLI's upward search, and hides the context of the repository around it."""

from ctxtest.agents.copilot.documents import read_text
from ctxtest.agents.copilot.main_files import AGENT_FILES, REPOSITORY_FILE
from ctxtest.agents.copilot.places import git_root
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Graph, Place, Problem


@cached
def root_boundary(project: Project, root: str) -> Graph:
    marker = paths.join(root, ".git")
    outer = git_root(project, paths.parent(root)) if len(project.machine.upwards(root)) > 1 else None
    # A worktree kept inside its main checkout has its own copy of everything.
    if outer is None or "/.git/worktrees/" in (pointer := _pointer(project, marker)):
        return Graph()
    hidden = next(
        filter(project.tree.is_file, (paths.join(outer, name) for name in (REPOSITORY_FILE, *AGENT_FILES))), None
    )
    if hidden is None:
        return Graph()
    message = (
        f"{project.display_path(marker)} makes its folder the root, "
        f"so Copilot CLI started there misses {project.display_path(hidden)}."
    )
    fix = "Start Copilot CLI in the outer repository, or give the inner one its own AGENTS.md and skills."
    is_submodule = "/.git/modules/" in pointer or project.inventory.is_submodule(root)
    return Graph(problems=(Problem(Code.ROOT_BOUNDARY, Place(marker), message, fix, harmless=is_submodule),))


def _pointer(project: Project, marker: str) -> str:
    try:
        return read_text(project, marker)
    except Unreadable:
        return ""
