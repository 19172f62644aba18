"""Other versions of a project on the disk: what a fresh clone has, what Git sees, and a commit."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from ctxtest.files import paths
from ctxtest.files.checkout import checkout_of
from ctxtest.files.commit import CommitContents
from ctxtest.files.git import BlobReader, Git, GitError
from ctxtest.files.machine import CLEAN_MACHINE
from ctxtest.files.mounted import FencedStore, MountedStore
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry, Store
from ctxtest.files.tree import Tree


@cached
def isolated(project: Project, *, keeps_home: bool = False) -> Project:
    """Return the tracked files alone, on a clean machine. Where Git does not answer, all files under the root.

    With `keeps_home` that machine has the project's home folder, of which a part inside the root is tracked files too.
    """
    machine = CLEAN_MACHINE._replace(platform=project.machine.platform)
    store: Store = FencedStore(project.root, project.tree.store)
    if keeps_home:
        machine = machine._replace(home=project.machine.home)
        store = FencedStore(project.root, project.tree.store, also=machine.home)
    git_failure = None
    if project.git:
        try:
            checkout = checkout_of(project)
            entries = _as_on_disk(project, [*checkout.tracked, *checkout.tracked_in_submodules])
            entries |= _hidden_entries(project) | _output_entries(project)
            store = MountedStore(project.root, entries, checkout, store)
        except GitError as error:
            git_failure = f"Git did not list the tracked files ({error}), so all files under the root count."
    return Project(
        _tree(project, store), machine, project.root, origin=project, is_isolated=True, git_failure=git_failure
    )


def without_ignored(project: Project) -> Project:
    """Return the work tree except what Git ignores, on the same machine. Raises GitError."""
    assert project.git
    disk = project.tree.store
    store = MountedStore(project.root, _as_on_disk(project, project.git.visible_files()), disk, disk)
    return Project(_tree(project, store), project.machine, project.root, origin=project)


def comparable_work_tree(project: Project) -> Project:
    """Return the work tree as `diff` holds it against a commit. Raises GitError.

    Like a commit, it has what the checkout hides, and lacks what Git ignores and the insides of submodules.
    """
    origin = project.origin
    assert origin.git
    checkout = checkout_of(origin)
    entries = _as_on_disk(origin, checkout.tracked if project.is_isolated else origin.git.visible_files())
    tracked = set(checkout.tracked)
    entries |= {name: entry for name, entry in _hidden_entries(origin).items() if name in tracked}
    store = MountedStore(project.root, entries, checkout, project.tree.store)
    return Project(_tree(project, store), project.machine, project.root, origin=origin, is_isolated=project.is_isolated)


def as_shared(project: Project) -> Project:
    """Return what a fresh clone on a clean machine would have if all new files were committed. Raises GitError."""
    assert project.git
    fenced = FencedStore(project.root, project.tree.store)
    checkout = checkout_of(project)
    entries = _as_on_disk(project, project.git.visible_files()) | _output_entries(project)
    entries |= {paths.relative(path, project.root): entry for path, entry in checkout.left_out.items()}
    store = MountedStore(project.root, entries, checkout, fenced)
    machine = CLEAN_MACHINE._replace(platform=project.machine.platform)
    return Project(_tree(project, store), machine, project.root, origin=project, is_isolated=True)


@contextmanager
def at_commit(project: Project, git: Git, commit: str) -> Iterator[Project]:
    """Yield the project with the files of `commit`, on the same machine. Raises GitError."""
    with closing(BlobReader(git)) as blobs:
        contents = CommitContents(git, blobs, commit, project.root, project.tree)
        store = MountedStore(project.root, contents.entries(), contents, project.tree.store)
        yield Project(
            _tree(project, store),
            project.machine,
            project.root,
            origin=project.origin,
            is_isolated=project.is_isolated,
            commit=commit,
        )


def _tree(project: Project, store: Store) -> Tree:
    """Return the tree of another version of the project, with the same rule for the case of names."""
    return Tree(store, project.tree.case_rule)


def _output_entries(project: Project) -> dict[str, Entry]:
    """Return the generated files that a clone has once its generator has run, by relative path."""
    return _as_on_disk(project, [paths.relative(path, project.root) for path in sorted(project.outputs.files)])


def _hidden_entries(project: Project) -> dict[str, Entry]:
    """Return the tracked files that the disk lacks, and the links that it has as text, by relative path."""
    return {paths.relative(path, project.root): entry for path, entry in checkout_of(project).hidden.items()}


def _as_on_disk(project: Project, relative_paths: Iterable[str]) -> dict[str, Entry]:
    """Return what each path is in the work tree. One that is gone, or lies behind a link, is left out."""
    entries: dict[str, Entry] = {}
    for relative_path in relative_paths:
        entry = Entry.FOLDER
        folder = project.root
        for name in relative_path.rstrip("/").split("/"):
            entry = _entry_in(project, folder, name) if entry in (Entry.FOLDER, Entry.DENIED) else Entry.MISSING
            folder = paths.join(folder, name)
        if entry is Entry.FOLDER and not (relative_path.endswith("/") or project.inventory.is_submodule(folder)):
            continue
        if entry is not Entry.MISSING:
            entries[relative_path.rstrip("/")] = entry
    return entries


def _entry_in(project: Project, folder: str, name: str) -> Entry:
    # The listing answers for a whole folder at once; the store knows names in another case, and denied folders.
    return project.inventory.listing(folder).get(name) or project.tree.store.entry(paths.join(folder, name))
