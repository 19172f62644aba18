"""Context that Git ignores in a main checkout, and that a linked worktree therefore lacks."""

from collections.abc import Iterator
from itertools import islice

from ctxtest.agents.kit.adapter import Agent
from ctxtest.agents.kit.repository import main_checkout, marked_folder
from ctxtest.agents.kit.skills import SKILL_FILE
from ctxtest.agents.kit.walk import WalkRules, walk
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.graph import Graph, Place, Problem
from ctxtest.wording import series

_MAX_CHECKED = 20
"""For each of an agent's context names. Each check asks Git."""
_RULES = WalkRules(skipped_names=("node_modules",), skips_hidden=True, max_depth=3)


def left_in_main_checkout(project: Project, agent: Agent, cwd: str) -> Graph:
    """Return a problem if `cwd` is in a worktree that lacks context which the agent has in the main checkout."""
    root = marked_folder(project, cwd)
    return _left_behind(project, agent, root) if root else Graph()


@cached
def _left_behind(project: Project, agent: Agent, worktree: str) -> Graph:
    main = main_checkout(project, worktree)
    if main is None:
        return Graph()
    lacking = []
    for name in agent.context_names:
        files = _context_files(project, main, name)
        absent = (file for file in files if not project.tree.is_present(paths.join(worktree, file)))
        # A file that Git does not ignore is absent because the branches differ.
        lacking += [file for file in islice(absent, _MAX_CHECKED) if _is_ignored(project, file, main, worktree)]
    if not lacking:
        return Graph()
    message = f"In this worktree {agent.title} misses {series(lacking)}, which Git ignores in the main checkout."
    fix = "Commit those files, or copy or link them into each worktree."
    problem = Problem(Code.ROOT_BOUNDARY, Place(paths.join(worktree, ".git")), message, fix, subject=agent.id)
    return Graph(problems=(problem,))


def _is_ignored(project: Project, file: str, *checkouts: str) -> bool:
    # We can ask Git only about the checkout that is inside the project, which may be either.
    return any(project.inventory.is_ignored(paths.join(checkout, file)) for checkout in checkouts)


def _context_files(project: Project, checkout: str, name: str) -> Iterator[str]:
    """Yield the relative paths of the context at one of an agent's context names: a file, or those in a folder."""
    top = paths.join(checkout, name)
    if project.tree.is_file(top):
        if paths.name_of(top) != "hooks.json":
            yield name
        return
    for path in walk(project, top, _RULES).files:
        relative_path = paths.relative(path, checkout)
        if "/skills/" in relative_path:
            if paths.name_of(path) == SKILL_FILE:
                yield relative_path
        elif path.endswith((".md", ".toml")):
            yield relative_path
