"""The Git checkout around a folder, found as agents find it: from `.git` entries, without running Git."""

from collections.abc import Callable, Iterable

from ctxtest.agents.kit.adapter import Agent
from ctxtest.agents.kit.nodes import withheld
from ctxtest.agents.kit.upwards import holding
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Cause, Graph, Kind, Node, Place, Problem, Reason, Scope, State

_POINTER_BYTES = 8192


@cached
def marked_folder(project: Project, folder: str, markers: tuple[str, ...] = (".git",)) -> str | None:
    """Return the nearest folder at or above `folder` that holds one of `markers`."""
    for above in holding(project, project.machine.upwards(folder), markers):
        if any(project.tree.exists(paths.join(above, marker)) for marker in markers):
            return above
    return None


def folders_from_root(project: Project, folder: str, markers: tuple[str, ...] = (".git",)) -> list[str]:
    """Return the folders from the nearest marked one down to `folder`, or `folder` alone if none is marked."""
    root = marked_folder(project, folder, markers) or folder
    return paths.upwards(folder, root)[::-1]


def is_repository(project: Project, folder: str) -> bool:
    """Return whether `folder` has a `.git` file, or a `.git` folder with a HEAD in it."""
    marker = paths.join(folder, ".git")
    if project.tree.is_folder(marker):
        return project.tree.exists(f"{marker}/HEAD")
    return project.tree.exists(marker)


def git_folder(project: Project, checkout: str) -> str | None:
    """Return where the `.git` file of a worktree or a submodule points. None for any other folder."""
    return read_pointer(project, checkout, ".git", prefix="gitdir:")


def read_pointer(project: Project, folder: str, name: str, prefix: str = "") -> str | None:
    """Return the path that one of Git's one-line files holds after `prefix`, or None if it holds none."""
    try:
        raw = project.tree.read(paths.join(folder, name), _POINTER_BYTES)
    except Unreadable:
        return None
    text = raw.decode(errors="surrogateescape").strip()
    target = text.removeprefix(prefix).strip()
    if not target or not text.startswith(prefix):
        return None
    return paths.normalize(paths.join(folder, target))


@cached
def shared_git_folder(project: Project, worktree: str) -> str | None:
    """Return the Git folder of the repository that a linked worktree belongs to, or None for any other folder.

    A worktree counts only if the repository points back at it.
    """
    own = git_folder(project, worktree)
    if own is None:
        return None
    shared = read_pointer(project, own, "commondir")
    back = read_pointer(project, own, "gitdir")
    if shared is None or back is None:
        return None
    resolve = project.tree.resolve
    points_back = resolve(back) == resolve(paths.join(worktree, ".git"))
    is_registered = resolve(paths.parent(own)) == resolve(paths.join(shared, "worktrees"))
    return shared if points_back and is_registered else None


def main_checkout(project: Project, worktree: str) -> str | None:
    """Return the main checkout of a linked worktree. None for any other folder, and if the repository is bare."""
    shared = shared_git_folder(project, worktree)
    if shared is None or paths.name_of(shared) != ".git":
        return None
    return paths.parent(shared)


def is_submodule(project: Project, folder: str) -> bool:
    """Return whether `folder` is a submodule, by its `.git` file or by the outer repository's index."""
    return "/.git/modules/" in (git_folder(project, folder) or "") or project.inventory.is_submodule(folder)


def hidden_by_inner_repository(
    project: Project, agent: Agent, inner: str, context_in: Callable[[str], Iterable[Node]]
) -> Graph:
    """Return what an agent misses of the outer repository because a `.git` in `inner` ends its upward search.

    `context_in` returns what the agent would take from one folder. It is asked for each from the outer root down.
    """
    marker = paths.join(inner, ".git")
    if not project.tree.exists(marker) or len(project.machine.upwards(inner)) == 1:
        return Graph()
    above = paths.parent(inner)
    if marked_folder(project, above) is None or _is_worktree(project, inner):
        return Graph()
    hidden = [node for folder in folders_from_root(project, above) for node in context_in(folder)]
    if not hidden:
        return Graph()

    shown = project.display_path(marker)
    fix = f"Remove {shown}, which is not a repository."
    if is_repository(project, inner):
        fix = f"Start {agent.title} in the outer repository, or give the inner one its own {agent.instruction_file}."
    cause = f"{shown} ends {agent.title}'s upward search"
    missed = project.display_path(hidden[0].path)
    if len(hidden) > 1:
        missed += f" and {len(hidden) - 1} more above it"
    message = f"{cause}, so started there it misses {missed}."
    problem = Problem(Code.ROOT_BOUNDARY, Place(marker), message, fix, harmless=is_submodule(project, inner))
    reason = Reason(Cause.NOT_SEARCHED, f"{cause}.", fix, Place(marker))
    return Graph(tuple(withheld(node, reason) for node in hidden), (problem,))


def _is_worktree(project: Project, folder: str) -> bool:
    # A worktree that is kept inside its main checkout has its own copy of everything.
    own = git_folder(project, folder)
    return own is not None and paths.name_of(paths.parent(own)) == "worktrees"


def files_with_text(project: Project, candidates: Iterable[str]) -> list[Node]:
    """Return a node for each candidate that is a file with text in it, for `hidden_by_inner_repository`."""
    placeholder = Reason(Cause.NOT_SEARCHED, "")
    found = (path for path in candidates if _has_text(project, path))
    return [Node(path, Kind.INSTRUCTION, Scope.PROJECT, State.IGNORED, placeholder) for path in found]


def _has_text(project: Project, path: str) -> bool:
    try:
        return bool(project.tree.read(path, _POINTER_BYTES).strip())
    except Unreadable:
        return False
