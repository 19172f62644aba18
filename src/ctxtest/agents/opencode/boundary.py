"""An inner repository ends OpenCode's upward search, and hides the context of the one around it."""

from ctxtest.agents.opencode.instructions import NAMES
from ctxtest.agents.opencode.places import chain, git_dir, is_repository
from ctxtest.files import paths
from ctxtest.files.site import Site, cached
from ctxtest.graph import Code, Graph, Place, Problem

_CONTEXT = (*NAMES, ".opencode/skills", ".agents/skills", ".claude/skills")


@cached
def root_boundary(site: Site, root: str) -> Graph:
    # A worktree kept inside its main checkout has its own copy of everything.
    if len(site.machine.upwards(root)) == 1 or "/worktrees/" in git_dir(site, root).removeprefix(root):
        return Graph()
    outer = chain(site, paths.parent(root))
    candidates = (paths.join(folder, name) for folder in outer if folder != site.machine.home for name in _CONTEXT)
    if not is_repository(site, outer[-1]) or not (hidden := next(filter(site.tree.exists, candidates), None)):
        return Graph()
    marker = paths.join(root, ".git")
    message = f"{site.show(marker)} ends OpenCode's search, so OpenCode started there misses {site.show(hidden)}."
    fix = "Start OpenCode in the outer repository, or give the inner one its own AGENTS.md and skills."
    is_submodule = "/.git/modules/" in git_dir(site, root) or site.inventory.is_submodule(root)
    return Graph(problems=(Problem(Code.ROOT_BOUNDARY, Place(marker), message, fix, harmless=is_submodule),))
