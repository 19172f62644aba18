"""Other forms of a project on the disk: what a fresh clone has, what Git sees, and a commit."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from ctxtest.files import paths
from ctxtest.files.commit import CommitContents
from ctxtest.files.git import BlobReader, Git, GitError
from ctxtest.files.machine import CLEAN_MACHINE
from ctxtest.files.mounted import FencedStore, MountedStore
from ctxtest.files.site import Site, cached
from ctxtest.files.store import Entry, Store
from ctxtest.files.tree import Tree


@cached
def isolated(site: Site) -> Site:
    """The tracked files alone, on a clean machine. Where Git does not answer, all files under the root."""
    store: Store = FencedStore(site.root, site.tree.store)
    git_failure = None
    if site.git:
        try:
            routes = site.git.tracked_files()
            store = MountedStore(site.root, _as_on_disk(site, routes), store, store)
        except GitError as error:
            git_failure = f"Git did not list the tracked files ({error}), so all files under the root count."
    machine = CLEAN_MACHINE._replace(platform=site.machine.platform)
    return Site(Tree(store), machine, site.root, origin=site, is_isolated=True, git_failure=git_failure)


def without_ignored(site: Site) -> Site:
    """The work tree less what Git ignores, on the same machine. Raises GitError."""
    assert site.git
    disk = site.tree.store
    store = MountedStore(site.root, _as_on_disk(site, site.git.visible_files()), disk, disk)
    return Site(Tree(store), site.machine, site.root, origin=site)


@contextmanager
def at_commit(site: Site, git: Git, commit: str) -> Iterator[Site]:
    """`commit` in place of the project's files, on the same machine as `site`. Raises GitError."""
    with closing(BlobReader(git)) as blobs:
        contents = CommitContents(git, blobs, commit, site.root, site.tree)
        store = MountedStore(site.root, contents.entries(), contents, site.tree.store)
        yield Site(Tree(store), site.machine, site.root, origin=site.origin, is_isolated=site.is_isolated)


def _as_on_disk(site: Site, routes: Iterable[str]) -> dict[str, Entry]:
    """What each route is in the work tree. One that is gone, or lies behind a link, is left out."""
    entries: dict[str, Entry] = {}
    for route in routes:
        entry = Entry.FOLDER
        folder = site.root
        for name in route.rstrip("/").split("/"):
            entry = _entry_in(site, folder, name) if entry in (Entry.FOLDER, Entry.DENIED) else Entry.MISSING
            folder = paths.join(folder, name)
        if entry is Entry.FOLDER and not (route.endswith("/") or site.inventory.is_submodule(folder)):
            continue
        if entry is not Entry.MISSING:
            entries[route.rstrip("/")] = entry
    return entries


def _entry_in(site: Site, folder: str, name: str) -> Entry:
    # The listing answers for a whole folder at once; the store knows names in another case, and denied folders.
    return site.inventory.listing(folder).get(name) or site.tree.store.entry(paths.join(folder, name))
