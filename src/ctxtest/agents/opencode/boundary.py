"""An inner repository ends OpenCode's upward search, and hides the context of the one around it."""

from ctxtest.agents.opencode.instructions import NAMES
from ctxtest.agents.opencode.places import chain, git_dir, is_repository
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.graph import Graph, Place, Problem

_CONTEXT = (*NAMES, ".opencode/skills", ".agents/skills", ".claude/skills")


@cached
def root_boundary(project: Project, root: str) -> Graph:
    # A worktree kept inside its main checkout has its own copy of everything.
    if len(project.machine.upwards(root)) == 1 or "/worktrees/" in git_dir(project, root).removeprefix(root):
        return Graph()
    outer = chain(project, paths.parent(root))
    candidates = (paths.join(folder, name) for folder in outer if folder != project.machine.home for name in _CONTEXT)
    if not is_repository(project, outer[-1]) or not (hidden := next(filter(project.tree.exists, candidates), None)):
        return Graph()
    marker = paths.join(root, ".git")
    message = (
        f"{project.display_path(marker)} ends OpenCode's search, "
        f"so OpenCode started there misses {project.display_path(hidden)}."
    )
    fix = "Start OpenCode in the outer repository, or give the inner one its own AGENTS.md and skills."
    is_submodule = "/.git/modules/" in git_dir(project, root) or project.inventory.is_submodule(root)
    return Graph(problems=(Problem(Code.ROOT_BOUNDARY, Place(marker), message, fix, harmless=is_submodule),))
