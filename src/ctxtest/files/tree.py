"""Reads regular files within the limits, lists folders, resolves links, and remembers it all."""

from collections.abc import Callable, Mapping

from ctxtest.files import paths
from ctxtest.files.letter_case import CaseRule, by_folded_name, fold
from ctxtest.files.store import Entry, Store

MAX_FILE_BYTES = 16 * 1024 * 1024
_MAX_PATH_LENGTH = 4096
_MAX_LINKS = 40  # As Linux.
_EXISTING = (Entry.FILE, Entry.FOLDER, Entry.SPECIAL)
_NO_STEP_DOWN = ("", ".", "..")
_NOT_FOUND = (Entry.MISSING, Entry.DENIED)


class Unreadable(Exception):
    """Something is there, but we cannot know what it holds. The message is a few words on why."""


class _Locations(dict[str, tuple[str, Entry]]):
    """The real path of each path, and what is there. A new one is walked when it is first looked up."""

    def __init__(self, walk: Callable[[str], tuple[str, Entry]]) -> None:
        self._walk = walk

    def __missing__(self, path: str) -> tuple[str, Entry]:
        location = self[path] = self._walk(path)
        return location


class Tree:
    """Files and folders as one run sees them. Every path is absolute, and links are followed.

    A real path has the names that are on the disk, also where the disk finds a name in any case.
    """

    def __init__(self, store: Store, case_rule: CaseRule | None = None) -> None:
        self.store = store
        self.case_rule = case_rule
        self._on_disk: dict[str, str] = {}
        """For each path that was found under a last name in another case, the path that is on the disk."""
        self._exact_folders: set[str] = set()
        self._lacking: set[tuple[str, str]] = set()
        self._folded_listings: dict[str, dict[str, str]] = {}
        self._located = _Locations(self._walk)
        self._entries: dict[str, Entry] = {}
        self._is_link: dict[str, bool] = {}
        self._listings: dict[str, Mapping[str, Entry]] = {}
        self._contents: dict[str, bytes] = {}

    def entry(self, path: str) -> Entry:
        """Return what `path` leads to. Never LINK; a dangling link is MISSING."""
        return self._located[path][1]

    def resolve(self, path: str) -> str:
        """Return `path` with links and `..` resolved, as far as it exists."""
        return self._located[path][0]

    def is_file(self, path: str) -> bool:
        """Return whether `path` leads to a regular file."""
        return self._located[path][1] is Entry.FILE

    def is_folder(self, path: str) -> bool:
        """Return whether `path` leads to a folder."""
        return self._located[path][1] is Entry.FOLDER

    def exists(self, path: str) -> bool:
        """Return whether `path` leads to anything."""
        return self._located[path][1] in _EXISTING

    def is_link(self, path: str) -> bool:
        """Return whether the last part of `path` is a link, dangling or not."""
        if path in self._entries:
            return self._entries[path] is Entry.LINK
        if path not in self._is_link:
            folder, entry = self._located[paths.parent(path)]
            real = paths.join(folder, paths.name_of(path))
            self._is_link[path] = entry is Entry.FOLDER and self._own_entry(real) is Entry.LINK
        return self._is_link[path]

    def is_dangling(self, path: str) -> bool:
        """Return whether `path` is a link that leads nowhere, or round in a loop."""
        return self.entry(path) in (Entry.MISSING, Entry.LOOP) and self.is_link(path)

    def is_present(self, path: str) -> bool:
        """Return whether anything is or may be there. Unlike `exists`, a broken link and a denied path count."""
        return self.entry(path) is not Entry.MISSING or self.is_link(path)

    def surely_lacks(self, folder: str, name: str) -> bool:
        """Return whether the listing of `folder`, if it has been read, shows that `name` is not there in any case.

        It is much quicker than looking for the name, and counts as that for `was_missed`.
        """
        first_name = name.partition("/")[0]
        if folder not in self._listings or first_name in _NO_STEP_DOWN or fold(first_name) in self._folded(folder):
            return False
        if self._own_entry(paths.join(folder, ".git")) is Entry.DENIED:  # It can be listed, but not entered.
            return False
        self._lacking.add((folder, name))
        return True

    def was_missed(self, real: str) -> bool:
        """Return whether this real path has been looked for, and not found."""
        is_lacking = any(paths.join(folder, name) == real for folder, name in self._lacking)
        return is_lacking or (real, Entry.MISSING) in self._located.values()

    def link_target(self, path: str) -> str:
        """Return the text of the link at `path`."""
        return self.store.link_target(self._child(self.resolve(paths.parent(path)), paths.name_of(path))[0])

    @property
    def has_found_other_case(self) -> bool:
        """Return whether anything has been found under a name other than the one on the disk."""
        return bool(self._on_disk)

    def name_on_disk(self, path: str) -> str:
        """Return `path` with each name in the case and the Unicode form that it has on the disk. Links stay."""
        written, pending = self._split_from_top(path)
        for name in reversed(pending):
            if name not in ("", ".", "..") and self.is_folder(written):
                name = paths.name_of(self._child(self.resolve(written), name)[0])
            written = paths.join(written, name)
        return written

    def ignores_case(self, folder: str) -> bool:
        """Return whether the names in a real folder are found in any case. False if it has none that could tell."""
        if self.case_rule and paths.is_inside(folder, self.case_rule.top):
            return self.case_rule.ignores_case
        names = self._readable_listing(folder)
        for name in names:
            if name.isascii() and name.swapcase() not in names:
                return self.store.entry(paths.join(folder, name.swapcase())) not in _NOT_FOUND
        return False

    def case_has_mattered(self, top: str) -> bool:
        """Return whether a name has been looked for below `top` that the disk has in another case only."""
        if any(paths.is_inside(path, top) for path in self._on_disk):
            return True
        missed = [path for path, entry in self._entries.items() if entry is Entry.MISSING]
        return any(paths.is_inside(paths.parent(path), top) and self._listed_as(path) != path for path in missed)

    def listing(self, folder: str) -> Mapping[str, Entry]:
        """Return a folder's entries in name order, links as LINK; none for what is no folder. Raises Unreadable."""
        if folder in self._listings:
            return self._listings[folder]
        real, entry = (folder, Entry.FOLDER) if self._is_listed_folder(folder) else self._located[folder]
        if entry is Entry.DENIED:
            raise Unreadable(entry.value)
        if entry is not Entry.FOLDER:
            return {}
        if real not in self._listings:
            try:
                entries = self.store.listing(real)
            except OSError as error:
                raise _unreadable(error) from error
            self._listings[real] = {name: entries[name] for name in sorted(entries)}
            self._located.setdefault(real, (real, Entry.FOLDER))
        return self._listings[real]

    def _is_listed_folder(self, path: str) -> bool:
        """Return whether the listing of its parent has shown `path` to be a real folder, as in a walk of the tree."""
        parent, _, name = path.rpartition("/")
        is_listed = parent in self._listings and self._listings[parent].get(name) is Entry.FOLDER
        return is_listed and len(path) <= _MAX_PATH_LENGTH

    def size(self, path: str) -> int:
        """Return a file's size in bytes. Raises Unreadable."""
        try:
            return self.store.size(self._regular_file(path))
        except OSError as error:
            raise _unreadable(error) from error

    def read(self, path: str, limit: int | None = None) -> bytes:
        """Return a whole file, or its first `limit` bytes. Raises Unreadable, also for more than MAX_FILE_BYTES."""
        real = self._regular_file(path)
        if real in self._contents:
            return self._contents[real][:limit]
        size = self.size(real)
        wanted = size if limit is None else min(size, limit)
        if wanted > MAX_FILE_BYTES:
            raise Unreadable("larger than 16 MiB")
        try:
            content = self.store.read(real, wanted)
        except OSError as error:
            raise _unreadable(error) from error
        if wanted == size:
            self._contents[real] = content
        return content

    def files_read(self) -> list[str]:
        """Return the real path of each file that has been read whole."""
        return list(self._contents)

    def _regular_file(self, path: str) -> str:
        real, entry = self._located[path]
        if entry is not Entry.FILE:
            raise Unreadable(entry.value if entry is Entry.DENIED else f"not a regular file: {entry.value}")
        return real

    def _own_entry(self, real: str) -> Entry:
        entry = self._entries.get(real)
        if entry is None:
            entry = self._entries[real] = self._look_up(real)
        return entry

    def _child(self, folder: str, name: str) -> tuple[str, Entry]:
        """Return the path on the disk of a name in a real folder, and what is there."""
        path = paths.join(folder, name)
        entry = self._own_entry(path)
        return self._on_disk.get(path, path), entry

    def _look_up(self, path: str) -> Entry:
        """Return what is at a name in a real folder, and note it if the disk has that name in another case."""
        entry = self.store.entry(path)
        rule = self.case_rule if self.case_rule and paths.is_inside(paths.parent(path), self.case_rule.top) else None
        if entry in _NOT_FOUND:
            may_differ = entry is Entry.MISSING and rule is not None and rule.ignores_case
        else:
            may_differ = self._may_be_in_other_case(path)
        on_disk = self._listed_as(path) if may_differ else path
        if on_disk == path:
            return entry
        if rule and not rule.ignores_case:
            return Entry.MISSING
        self._on_disk[path] = on_disk
        return self.store.entry(on_disk)

    def _may_be_in_other_case(self, path: str) -> bool:
        """Return whether the store may have found `path` under another name. On Linux that takes no listing."""
        folder, name = paths.parent(path), paths.name_of(path)
        if folder in self._listings:
            return name not in self._listings[folder]
        if not name.isascii():
            return True
        if folder in self._exact_folders or name.swapcase() == name:
            return False
        if self.store.entry(paths.join(folder, name.swapcase())) in _NOT_FOUND:
            self._exact_folders.add(folder)
            return False
        return True

    def _listed_as(self, path: str) -> str:
        """Return `path` with its last name as its real folder lists it in any case, or else as it is."""
        folder, name = paths.parent(path), paths.name_of(path)
        if name in self._readable_listing(folder):
            return path
        return paths.join(folder, self._folded(folder).get(fold(name), name))

    def _folded(self, folder: str) -> dict[str, str]:
        """Return the names in a real folder, each under its folded form."""
        if folder not in self._folded_listings:
            self._folded_listings[folder] = by_folded_name(self._readable_listing(folder))
        return self._folded_listings[folder]

    def _readable_listing(self, folder: str) -> Mapping[str, Entry]:
        try:
            return self.listing(folder)
        except Unreadable:
            return {}

    def _walk(self, path: str) -> tuple[str, Entry]:
        """Return the real path of `path` and what is there, following links name by name as the system does."""
        if len(path) > _MAX_PATH_LENGTH:
            return path, Entry.MISSING
        above, _, name = path.rpartition("/")
        if name not in _NO_STEP_DOWN and self._located.get(above) == (above, Entry.FOLDER) and above[:2] != "//":
            child, entry = self._child(above, name)  # Most paths are one name in a real folder.
            if entry is not Entry.LINK:
                return child, entry
        real, entry, pending = self._start_of_walk(path)
        links = 0
        while pending:
            if entry is not Entry.FOLDER:
                failure = entry if entry in (Entry.DENIED, Entry.LOOP) else Entry.MISSING
                return paths.normalize("/".join([real, *reversed(pending)])), failure
            name = pending.pop()
            if name == "..":
                real = paths.parent(real)
            elif name not in ("", "."):
                child, entry = self._child(real, name)
                if entry is not Entry.LINK:
                    real = child
                    continue
                links += 1
                if links > _MAX_LINKS:
                    return path, Entry.LOOP
                real, parts = self._split_from_top(paths.join(real, self.store.link_target(child)))
                pending += parts
                entry = self._entry_of_top(real)
        return real, entry

    def _start_of_walk(self, path: str) -> tuple[str, Entry, list[str]]:
        """Return the nearest located path above `path`, what is there, and the names below it as a stack."""
        folder, pending = path, []
        while folder and not folder.startswith("//"):
            folder, _, name = folder.rpartition("/")
            pending.append(name)
            if folder in self._located:
                real, entry = self._located[folder]
                return real, entry, pending
        top, pending = self._split_from_top(path)
        return top, self._entry_of_top(top), pending

    def _split_from_top(self, path: str) -> tuple[str, list[str]]:
        """Return the top of the file system, the drive or the share, and the names below it as a stack."""
        top = paths.top_of(path)
        # Outside Windows `//usr/lib` is `/usr/lib`. On Windows a host alone is no folder.
        if top.startswith("//") and self.store.entry("//" + top.split("/")[2]) is not Entry.MISSING:
            top = "/"
        return top, path[len(top) :].split("/")[::-1]

    def _entry_of_top(self, top: str) -> Entry:
        return Entry.FOLDER if top == "/" else self.store.entry(top)


def _unreadable(error: OSError) -> Unreadable:
    return Unreadable((error.strerror or "read error").lower())
