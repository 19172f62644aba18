"""A set of files that Git names, mounted at the root over the machine's own files."""

from collections.abc import Mapping
from typing import Protocol

from ctxtest.files import paths
from ctxtest.files.letter_case import by_folded_name, fold
from ctxtest.files.store import Entry, Store

_HEAD = b"ref: refs/heads/main\n"


class Contents(Protocol):
    """The part of a store that gives the content of files and links."""

    def link_target(self, path: str) -> str: ...

    def size(self, path: str) -> int: ...

    def read(self, path: str, limit: int) -> bytes: ...


class MountedStore:
    """A store that has only `entries` under `root`, and a `.git` at the root and in each submodule.

    An entry that is a FOLDER is a submodule. Outside the root there is `machine_files`.
    It ignores the case of names if they do at the root, as a checkout there would.
    """

    def __init__(self, root: str, entries: Mapping[str, Entry], contents: Contents, machine_files: Store) -> None:
        self._root, self._contents, self._machine_files = root, contents, machine_files
        self._folders: dict[str, dict[str, Entry]] = {root: {}}
        self._heads: set[str] = set()
        self._ignores_case = machine_files.entry(paths.join(root, ".GIT")) in (Entry.FOLDER, Entry.FILE)
        self._folded_names: dict[str, dict[str, str]] = {}
        for relative_path, entry in {"": Entry.FOLDER, **entries}.items():
            path = paths.join(root, relative_path) if relative_path else root
            if entry is Entry.FOLDER:
                path, entry = paths.join(path, ".git/HEAD"), Entry.FILE
                self._heads.add(path)
            self._add(path, entry)

    def _add(self, path: str, entry: Entry) -> None:
        while True:
            folder = paths.parent(path)
            known = folder in self._folders
            self._folders.setdefault(folder, {})[paths.name_of(path)] = entry
            if known:
                return
            path, entry = folder, Entry.FOLDER

    def _source(self, path: str) -> Contents:
        return self._contents if paths.is_inside(path, self._root) else self._machine_files

    def entry(self, path: str) -> Entry:
        if path in self._folders:
            return Entry.FOLDER
        if paths.is_inside(path, self._root):
            return self._entry_in(paths.parent(path), paths.name_of(path))
        return self._machine_files.entry(path)

    def _entry_in(self, folder: str, name: str) -> Entry:
        entries = self._folders.get(folder, {})
        if self._ignores_case and name not in entries:
            if folder not in self._folded_names:
                self._folded_names[folder] = by_folded_name(entries)
            name = self._folded_names[folder].get(fold(name), name)
        return entries.get(name, Entry.MISSING)

    def listing(self, folder: str) -> Mapping[str, Entry]:
        return self._folders[folder] if folder in self._folders else self._machine_files.listing(folder)

    def link_target(self, path: str) -> str:
        return self._source(path).link_target(path)

    def size(self, path: str) -> int:
        return len(_HEAD) if path in self._heads else self._source(path).size(path)

    def read(self, path: str, limit: int) -> bytes:
        return _HEAD[:limit] if path in self._heads else self._source(path).read(path, limit)


class FencedStore:
    """A store with nothing outside `root` and `also` but the bare folders that lead there, which are not opened."""

    def __init__(self, root: str, inside: Store, also: str | None = None) -> None:
        self._tops = (root, also) if also else (root,)
        self._inside = inside
        self._way_there = {folder for top in self._tops for folder in paths.upwards(top)}

    def _is_open(self, path: str) -> bool:
        return any(paths.is_inside(path, top) for top in self._tops)

    def entry(self, path: str) -> Entry:
        if self._is_open(path):
            return self._inside.entry(path)
        return Entry.FOLDER if path in self._way_there else Entry.MISSING

    def listing(self, folder: str) -> Mapping[str, Entry]:
        if self._is_open(folder):
            return self._inside.listing(folder)
        below = (path for path in self._way_there if path != folder and paths.parent(path) == folder)
        return {paths.name_of(path): Entry.FOLDER for path in below}

    def link_target(self, path: str) -> str:
        return self._inside.link_target(path)

    def size(self, path: str) -> int:
        return self._inside.size(path)

    def read(self, path: str, limit: int) -> bytes:
        return self._inside.read(path, limit)
