"""The context files that are on the disk, and that `--isolated` leaves out because Git does not track them."""

from collections.abc import Iterator
from typing import NamedTuple

from ctxtest.agents import AGENTS
from ctxtest.analysis.request import ResolvedRequest
from ctxtest.contract.model import is_left_out
from ctxtest.discovery.folders import DEPENDENCY_FOLDERS
from ctxtest.files import paths
from ctxtest.files.git import GitError
from ctxtest.files.mounted import FencedStore
from ctxtest.files.tree import Tree, Unreadable
from ctxtest.wording import count, series

_MAX_NAMED = 20
_CONTEXT_SUFFIXES = (".md", ".toml")


class UntrackedNotes(NamedTuple):
    """The sentences that name what was left out. Each is None if it would name nothing."""

    not_added: str | None = None
    """Of the files that wait for `git add`."""
    ignored: str | None = None
    """Of the files that Git ignores, which are private on purpose."""


def untracked_notes(resolved: ResolvedRequest) -> UntrackedNotes:
    """Return the notes on the targets' context files that an isolated run does not see."""
    git = resolved.project.origin.git
    if git is None or resolved.project.git_failure:
        return UntrackedNotes()
    try:
        not_added = _context_among(resolved, git.untracked_files())
        ignored = _context_among(resolved, git.ignored_entries())
    except GitError as error:
        return UntrackedNotes(f"Git did not list the untracked files ({error}), so those left out are not named.")

    notes = UntrackedNotes()
    if not_added:
        files = f"{count(len(not_added), 'untracked context file')}: {series(not_added, _MAX_NAMED)}"
        notes = notes._replace(not_added=f"--isolated leaves out {files}. Run git add on what the team should get.")
    if ignored:
        files = f"context that Git ignores: {series(ignored, _MAX_NAMED)}"
        notes = notes._replace(ignored=f"--isolated leaves out {files}.")
    return notes


def _context_among(resolved: ResolvedRequest, entries: list[str]) -> list[str]:
    """Return the targets' context among the paths that Git printed, sorted and as reports show them."""
    project = resolved.project
    disk = Tree(FencedStore(project.root, project.origin.tree.store))
    names = {name for target in resolved.targets for name in AGENTS[target].context_names}
    first_names = {name.partition("/")[0] for name in names}
    found = set()
    for entry in entries:
        parts = entry.split("/")
        if first_names.isdisjoint(parts) or not DEPENDENCY_FOLDERS.isdisjoint(parts):
            continue
        for holder, path in _context_at(disk, project.root, entry.rstrip("/"), names):
            is_in_view = paths.is_inside(holder, resolved.directory) or paths.is_inside(resolved.directory, holder)
            is_seen = project.outputs.matches(path) or (project.outputs.files and project.tree.is_present(path))
            if is_in_view and not is_seen and not is_left_out(project, resolved.contract, path):
                found.add(project.display_path(path))
    return sorted(found)


def _context_at(disk: Tree, root: str, entry: str, names: set[str]) -> Iterator[tuple[str, str]]:
    """Yield the folder that it gives context to, and the path, for each of `names` that `entry` is, is in or holds."""
    path = paths.join(root, entry)
    for holder in paths.upwards(paths.parent(path), root):
        relative_path = paths.relative(path, holder)
        for name in names:
            if relative_path == name or (relative_path.startswith(f"{name}/") and _may_be_context(disk, path)):
                yield holder, path
            elif name.startswith(f"{relative_path}/") and disk.exists(paths.join(holder, name)):
                yield holder, paths.join(holder, name)


def _may_be_context(disk: Tree, path: str) -> bool:
    """Return whether an entry in a folder of skills or rules is more than a script, a cache or the like."""
    if path.endswith(_CONTEXT_SUFFIXES) or disk.is_link(path):
        return True
    try:
        return any(name.endswith(_CONTEXT_SUFFIXES) for name in disk.listing(path))
    except Unreadable:
        return False
