"""The project as it would be after some edits. Nothing here writes to the disk."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from ctxtest.files import paths
from ctxtest.files.edits import Edit, Link, Rename, Replace, Rewrite, Unlink, Write
from ctxtest.files.inventory import Inventory
from ctxtest.files.project import Project
from ctxtest.files.store import Entry
from ctxtest.files.tree import Tree


class NewFile(NamedTuple):
    """What is at a path after the edits."""

    content: bytes
    """A file's bytes, or the text of a link."""
    is_link: bool = False
    origin: str | None = None
    """The path at which this same file was before the edits. Its mode carries over. None for a new file."""


Changes = Mapping[str, NewFile | None]
"""Each path that differs from the original project. None stands for a file that is gone from there."""


class EditRefused(Exception):
    """An edit must not be made. The message is a sentence that says why."""


def apply_edits(original: Project, changes: Changes, edits: Iterable[Edit]) -> Changes:
    """Return `changes` with the edits made on top, one after another. Raises EditRefused and Unreadable."""
    result = dict(changes)
    for edit in edits:
        tree = Tree(OverlayStore(original.tree, result))
        _check_path(original, tree, edit.path)
        if isinstance(edit, Rename):
            _check_path(original, tree, edit.to)
            result |= _renamed(original, tree, result, edit)
        elif isinstance(edit, Unlink):
            if not tree.is_link(edit.path):
                raise EditRefused(f"{original.display_path(edit.path)} is not a link.")
            result[edit.path] = None
        elif isinstance(edit, Link):
            if tree.is_folder(edit.path) and not tree.is_link(edit.path):
                raise EditRefused(f"{original.display_path(edit.path)} is a folder.")
            text = paths.relative(edit.target, paths.parent(edit.path))
            result[edit.path] = NewFile(text.encode(errors="surrogateescape"), is_link=True)
        else:
            result[edit.path] = _rewritten(original, tree, result, edit)
    return {path: new for path, new in result.items() if new != file_at(original.tree, path)}


def file_at(tree: Tree, path: str) -> NewFile | None:
    """Return the file or the link at exactly `path`, or None if neither is there. Raises Unreadable."""
    folder = paths.parent(path)
    entry = tree.listing(folder).get(paths.name_of(path)) if tree.resolve(folder) == folder else None
    if entry is Entry.LINK:
        return NewFile(tree.link_target(path).encode(errors="surrogateescape"), is_link=True, origin=path)
    if entry is Entry.FILE:
        return NewFile(tree.read(path), origin=path)
    return None


def _check_path(original: Project, tree: Tree, path: str) -> None:
    shown = original.display_path(path)
    if not paths.is_inside(path, original.root) or ".git" in paths.relative(path, original.root).split("/"):
        raise EditRefused(f"{shown} is outside the project's own files.")
    for folder in paths.upwards(paths.parent(path), original.root):
        if tree.is_link(folder):
            raise EditRefused(f"{shown} lies behind the link {original.display_path(folder)}.")
        if tree.exists(folder) and not tree.is_folder(folder):
            raise EditRefused(f"{original.display_path(folder)} is not a folder.")


def _current(tree: Tree, changes: Changes, path: str) -> NewFile | None:
    return changes[path] if path in changes else file_at(tree, path)


def _rewritten(original: Project, tree: Tree, changes: Changes, edit: Write | Replace | Rewrite) -> NewFile:
    old = _current(tree, changes, edit.path)
    if (old is None and tree.is_present(edit.path)) or (old and old.is_link):
        raise EditRefused(f"{original.display_path(edit.path)} is not a regular file.")
    old = old or NewFile(b"")
    if isinstance(edit, Write):
        return old._replace(content=edit.content)
    if isinstance(edit, Rewrite):
        try:
            return old._replace(content=edit.change(old.content))
        except ValueError as error:
            raise EditRefused(f"{original.display_path(edit.path)} cannot be edited: {error}.") from error
    return old._replace(content=old.content[: edit.start] + edit.content + old.content[edit.end :])


def _renamed(original: Project, tree: Tree, changes: Changes, edit: Rename) -> Changes:
    moves = {path: edit.to + path.removeprefix(edit.path) for path in _files_at_or_below(tree, edit.path)}
    renamed: dict[str, NewFile | None] = dict.fromkeys(moves)
    for path, to in moves.items():
        moved = _current(tree, changes, path)
        if moved is None:
            raise EditRefused(f"{original.display_path(path)} is not a regular file.")
        if paths.name_of(to) in tree.listing(paths.parent(to)):
            raise EditRefused(f"{original.display_path(to)} already exists.")
        if moved.is_link:
            moved = _still_leading_there(moved, path, to, edit)
        renamed[to] = moved
    return renamed


def _still_leading_there(link: NewFile, path: str, to: str, edit: Rename) -> NewFile:
    """Return a link that moves from `path` to `to`, with the text that keeps its target."""
    text = link.content.decode(errors="surrogateescape")
    target = paths.normalize(paths.join(paths.parent(path), text))
    if paths.is_absolute(text) or paths.is_inside(target, edit.path):
        return link
    return link._replace(content=paths.relative(target, paths.parent(to)).encode(errors="surrogateescape"))


def _files_at_or_below(tree: Tree, path: str) -> Iterator[str]:
    if tree.is_link(path) or not tree.is_folder(path):
        yield path
        return
    for name in tree.listing(path):
        yield from _files_at_or_below(tree, paths.join(path, name))


def with_changes(original: Project, changes: Changes) -> Project:
    """Return the project as it would be after the changes. Its new files count as tracked."""
    if not changes:
        return original
    tree = Tree(OverlayStore(original.tree, changes))
    changed = Project(tree, original.machine, original.root, origin=original.origin, is_isolated=original.is_isolated)
    changed.inventory = ChangedInventory(tree, original, changes)
    return changed


class ChangedInventory(Inventory):
    """The inventory of a changed project. It takes over what is known of the original, so Git is not asked again."""

    def __init__(self, tree: Tree, original: Project, changes: Changes) -> None:
        super().__init__(tree, original.root, original.git)
        self._original = original.inventory
        self._changes = changes

    @cached_property
    def _walked(self) -> tuple[list[str], list[str]]:
        touched = {folder for path in self._changes for folder in paths.upwards(path, self._root)}
        present = {path for path in touched if self._tree.resolve(path) == path and self._tree.is_folder(path)}
        folders = set(self._original.folders).difference(touched).union(present)
        return sorted(folders), self._original.ignored_folders

    def is_tracked(self, path: str) -> bool:
        return self._changes.get(path) is not None or self._original.is_tracked(path)

    def is_ignored(self, path: str) -> bool:
        return self._original.is_ignored(path)

    def ask_about(self, candidates: Iterable[str]) -> None:
        self._original.ask_about(candidates)

    def is_submodule(self, folder: str) -> bool:
        return self._original.is_submodule(folder)

    def submodule_around(self, folder: str) -> str | None:
        return self._original.submodule_around(folder)


class OverlayStore:
    """A store with changes laid over a tree. The tree's caches spare it from asking the disk again."""

    def __init__(self, base: Tree, changes: Changes) -> None:
        self._base = base
        self._changes = changes
        self._changed_names: dict[str, set[str]] = {}
        """For each folder on the way to a change, the names in it that lead there."""
        for path in changes:
            for each in paths.upwards(path)[:-1]:
                names = self._changed_names.setdefault(paths.parent(each), set())
                if paths.name_of(each) in names:
                    break
                names.add(paths.name_of(each))
        self._listings: dict[str, Mapping[str, Entry]] = {}

    def entry(self, path: str) -> Entry:
        new = self._changes.get(path)
        if new:
            return Entry.LINK if new.is_link else Entry.FILE
        if path in self._changed_names:
            return Entry.FOLDER if self.listing(path) else Entry.MISSING  # A folder goes with its last file.
        if path in self._changes or paths.parent(path) in self._changes:
            return Entry.MISSING
        return Entry.LINK if self._base.is_link(path) else self._base.entry(path)

    def listing(self, folder: str) -> Mapping[str, Entry]:
        if folder not in self._changed_names:
            return self._base.listing(folder)
        if folder not in self._listings:
            entries = {} if folder in self._changes else dict(self._base_listing(folder))
            for name in self._changed_names[folder]:
                entries[name] = self.entry(paths.join(folder, name))
            self._listings[folder] = {name: entry for name, entry in entries.items() if entry is not Entry.MISSING}
        return self._listings[folder]

    def _base_listing(self, folder: str) -> Mapping[str, Entry]:
        return {} if self._base.is_link(folder) else self._base.listing(folder)

    def link_target(self, path: str) -> str:
        new = self._changes.get(path)
        return new.content.decode(errors="surrogateescape") if new else self._base.link_target(path)

    def size(self, path: str) -> int:
        new = self._changes.get(path)
        return len(new.content) if new else self._base.size(path)

    def read(self, path: str, limit: int) -> bytes:
        new = self._changes.get(path)
        return new.content[:limit] if new else self._base.read(path, limit)
