"""What Git tracks and a checkout does not show: files left out of a sparse one, links as text, empty submodules."""

import errno
import os
import weakref
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from ctxtest.files import paths
from ctxtest.files.git import LINK_MODE, SUBMODULE_MODE, BlobReader, Git, GitError, IndexRow
from ctxtest.files.inventory import Inventory
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry, Store
from ctxtest.files.tree import Tree, Unreadable

MAX_LINK_BYTES = 4096


class _Blob(NamedTuple):
    """A file's content in the objects of a repository."""

    reader: BlobReader
    object_name: str


class Checkout:
    """The index of a repository and of its initialised submodules, held against the disk. Raises GitError.

    It gives the content of files as a whole checkout would have them.
    """

    def __init__(self, project: Project, git: Git) -> None:
        self._root, self._tree = project.root, project.tree
        self.tracked: list[str] = []
        """The relative path of each file and submodule of the repository itself."""
        self.tracked_in_submodules: list[str] = []
        self.left_out: dict[str, Entry] = {}
        """What a sparse checkout lacks, by absolute path. A submodule is a FOLDER."""
        self.text_links: dict[str, str] = {}
        """The target of each link that is a text file on the disk."""
        self.submodules: list[str] = []
        self._blobs: dict[str, _Blob] = {}
        self._read_index(git, "")

    @cached_property
    def hidden(self) -> dict[str, Entry]:
        """What a whole checkout has at each path where the disk has something else."""
        return self.left_out | dict.fromkeys(self.text_links, Entry.LINK)

    def link_target(self, path: str) -> str:
        if path in self.text_links:
            return self.text_links[path]
        if path in self._blobs:
            return os.fsdecode(self.read(path, MAX_LINK_BYTES))
        return self._tree.store.link_target(path)

    def size(self, path: str) -> int:
        if path not in self._blobs:
            return self._tree.store.size(path)
        reader, object_name = self._blobs[path]
        try:
            return reader.size(object_name)
        except GitError as error:
            raise OSError(errno.EIO, str(error)) from error

    def read(self, path: str, limit: int) -> bytes:
        if path not in self._blobs:
            return self._tree.store.read(path, limit)
        reader, object_name = self._blobs[path]
        try:
            return reader.read_object(object_name, limit)
        except GitError as error:
            raise OSError(errno.EIO, str(error)) from error

    def _read_index(self, git: Git, prefix: str) -> None:
        reader = BlobReader(git)
        weakref.finalize(self, reader.close)
        rows = git.index_rows()
        tracked = self.tracked_in_submodules if prefix else self.tracked
        tracked += (prefix + name for name in rows)
        for name, row in rows.items():
            if not row.is_skipped and row.mode not in (LINK_MODE, SUBMODULE_MODE):
                continue
            path = paths.join(self._root, prefix + name)
            blob = _Blob(reader, row.object_name)
            if self._tree.resolve(paths.parent(path)) != paths.parent(path):
                continue  # A link has taken the place of its folder.
            if row.is_skipped and self._tree.store.entry(path) is Entry.MISSING:
                self._add_left_out(path, row, blob)
            elif row.mode == LINK_MODE:
                self._add_if_text_link(git, path, blob)
            elif row.mode == SUBMODULE_MODE and self._tree.store.entry(path) is Entry.FOLDER:
                self._add_submodule(git.inner(name), path)

    def _add_left_out(self, path: str, row: IndexRow, blob: _Blob) -> None:
        if row.mode == SUBMODULE_MODE:
            self.left_out[path] = Entry.FOLDER
            self.submodules.append(path)
            return
        self._blobs[path] = blob
        self.left_out[path] = Entry.FILE
        # A link whose target a partial clone lacks stays a file that cannot be read, so its effect is unknown.
        if row.mode == LINK_MODE and _link_text(blob) is not None:
            self.left_out[path] = Entry.LINK

    def _add_if_text_link(self, git: Git, path: str, blob: _Blob) -> None:
        if self._tree.is_link(path):
            return
        try:
            text = self._tree.read(path, MAX_LINK_BYTES)
        except Unreadable:
            return
        # Where links are on, other text means that somebody has put a file in the link's place.
        if text == _link_text(blob) or (text and b"\n" not in text and git.setting("core.symlinks") == "false"):
            self.text_links[path] = os.fsdecode(text)

    def _add_submodule(self, git: Git, path: str) -> None:
        self.submodules.append(path)
        if not self._tree.exists(paths.join(path, ".git")):
            return
        try:
            self._read_index(git, paths.relative(path, self._root) + "/")
        except GitError:
            return  # It counts as one that is not initialised.


def _link_text(blob: _Blob) -> bytes | None:
    """Return the target that Git has for a link, or None if it lacks the object."""
    try:
        return blob.reader.read_object(blob.object_name, MAX_LINK_BYTES)
    except GitError:
        return None


@cached
def checkout_of(project: Project) -> Checkout:
    """Return the checkout of a project on the disk that is in Git. Raises GitError."""
    assert project.git
    return Checkout(project, project.git)


class WholeCheckout(NamedTuple):
    """A project with what its checkout hides put back, and the paths of those things."""

    project: Project
    left_out: tuple[str, ...]
    text_links: tuple[str, ...]
    empty_submodules: tuple[str, ...]
    """Nobody here knows their files, so in `project` whatever is looked for in them cannot be read."""


@cached
def whole_checkout(project: Project) -> WholeCheckout | None:
    """Return the project as a whole checkout would have it, or None if nothing is hidden or Git does not say."""
    if project.origin.git is None:
        return None
    try:
        checkout = checkout_of(project.origin)
    except GitError:
        return None
    is_on_disk = project is project.origin
    # The other versions of a project are built with the hidden files in them.
    hidden = checkout.hidden if is_on_disk else {}
    inventory = project.inventory
    submodules = checkout.submodules
    if project.commit:
        submodules = [top for top in inventory.folders[1:] if ".git" in inventory.listing(top)]
    empty = tuple(top for top in submodules if inventory.listing(top).keys() <= {".git"})
    if not hidden and not empty:
        return None

    tree = Tree(_WholeStore(project.tree.store, hidden, checkout, empty), project.tree.case_rule)
    whole = Project(
        tree, project.machine, project.root, project.git, origin=project.origin, is_isolated=project.is_isolated
    )
    whole.inventory = _WholeInventory(tree, project, empty)
    if not is_on_disk:
        return WholeCheckout(whole, (), (), empty)
    return WholeCheckout(whole, tuple(checkout.left_out), tuple(checkout.text_links), empty)


class _WholeStore:
    """A store with the `hidden` files laid over it, and with the insides of empty submodules out of reach."""

    def __init__(
        self, base: Store, hidden: Mapping[str, Entry], checkout: Checkout, empty_submodules: tuple[str, ...]
    ) -> None:
        self._base, self._hidden, self._checkout = base, hidden, checkout
        self._empty_submodules = set(empty_submodules)
        self._added: dict[str, dict[str, Entry]] = {}
        for path, entry in hidden.items():
            for each in paths.upwards(path)[:-1]:
                names = self._added.setdefault(paths.parent(each), {})
                if paths.name_of(each) in names:
                    break
                names[paths.name_of(each)] = entry if each == path else Entry.FOLDER

    def entry(self, path: str) -> Entry:
        folder, name = paths.parent(path), paths.name_of(path)
        if folder in self._empty_submodules and name != ".git":
            return Entry.DENIED
        return self._added.get(folder, {}).get(name) or self._base.entry(path)

    def listing(self, folder: str) -> Mapping[str, Entry]:
        if folder in self._empty_submodules:
            raise OSError(errno.EIO, "a submodule without its files")
        if folder not in self._added:
            return self._base.listing(folder)
        present = self._base.listing(folder) if self._base.entry(folder) is Entry.FOLDER else {}
        return {**present, **self._added[folder]}

    def link_target(self, path: str) -> str:
        return self._checkout.link_target(path) if path in self._hidden else self._base.link_target(path)

    def size(self, path: str) -> int:
        return self._checkout.size(path) if path in self._hidden else self._base.size(path)

    def read(self, path: str, limit: int) -> bytes:
        return self._checkout.read(path, limit) if path in self._hidden else self._base.read(path, limit)


class _WholeInventory(Inventory):
    """An inventory that passes over empty submodules, so that one is a doubt only where an agent is led into it."""

    def __init__(self, tree: Tree, original: Project, empty_submodules: tuple[str, ...]) -> None:
        super().__init__(tree, original.root, original.git)
        self._original = original.inventory
        self._empty_submodules = set(empty_submodules)

    def listing(self, folder: str) -> Mapping[str, Entry]:
        return {} if folder in self._empty_submodules else super().listing(folder)

    def is_submodule(self, folder: str) -> bool:
        return self._original.is_submodule(folder)
