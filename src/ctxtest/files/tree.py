"""Reads regular files within the limits, lists folders, resolves links, and remembers it all."""

from collections.abc import Mapping

from ctxtest.files import paths
from ctxtest.files.store import Entry, Store

MAX_FILE_BYTES = 16 * 1024 * 1024
_MAX_PATH_LENGTH = 4096
_MAX_LINKS = 40  # As Linux.


class Unreadable(Exception):
    """Something is there, but we cannot know what it holds. The message is a few words on why."""


class Tree:
    """Files and folders as one run sees them. Every path is absolute, and links are followed."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._located: dict[str, tuple[str, Entry]] = {}
        self._entries: dict[str, Entry] = {}
        self._listings: dict[str, Mapping[str, Entry]] = {}
        self._contents: dict[str, bytes] = {}

    def entry(self, path: str) -> Entry:
        """Return what `path` leads to. Never LINK; a dangling link is MISSING."""
        return self._locate(path)[1]

    def resolve(self, path: str) -> str:
        """Return `path` with links and `..` resolved, as far as it exists."""
        return self._locate(path)[0]

    def is_file(self, path: str) -> bool:
        """Return whether `path` leads to a regular file."""
        return self._locate(path)[1] is Entry.FILE

    def is_folder(self, path: str) -> bool:
        """Return whether `path` leads to a folder."""
        return self._locate(path)[1] is Entry.FOLDER

    def exists(self, path: str) -> bool:
        """Return whether `path` leads to anything."""
        return self._locate(path)[1] in (Entry.FILE, Entry.FOLDER, Entry.SPECIAL)

    def is_link(self, path: str) -> bool:
        """Return whether the last part of `path` is a link, dangling or not."""
        if path in self._entries:
            return self._entries[path] is Entry.LINK
        folder, entry = self._locate(paths.parent(path))
        return entry is Entry.FOLDER and self._own_entry(paths.join(folder, paths.name_of(path))) is Entry.LINK

    def is_dangling(self, path: str) -> bool:
        """Return whether `path` is a link that leads nowhere, or round in a loop."""
        return self.entry(path) in (Entry.MISSING, Entry.LOOP) and self.is_link(path)

    def is_present(self, path: str) -> bool:
        """Return whether anything is or may be there. Unlike `exists`, a broken link and a denied path count."""
        return self.entry(path) is not Entry.MISSING or self.is_link(path)

    def was_missed(self, real: str) -> bool:
        """Return whether this real path has been looked for, and not found."""
        return (real, Entry.MISSING) in self._located.values()

    def link_target(self, path: str) -> str:
        """Return the text of the link at `path`."""
        return self.store.link_target(paths.join(self.resolve(paths.parent(path)), paths.name_of(path)))

    def listing(self, folder: str) -> Mapping[str, Entry]:
        """Return a folder's entries in name order, links as LINK; none for what is no folder. Raises Unreadable."""
        if folder in self._listings:
            return self._listings[folder]
        real, entry = self._locate(folder)
        if entry is Entry.DENIED:
            raise Unreadable(entry.value)
        if entry is not Entry.FOLDER:
            return {}
        if real not in self._listings:
            try:
                self._listings[real] = dict(sorted(self.store.listing(real).items()))
            except OSError as error:
                raise _unreadable(error) from error
        return self._listings[real]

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
        real, entry = self._locate(path)
        if entry is not Entry.FILE:
            raise Unreadable(entry.value if entry is Entry.DENIED else f"not a regular file: {entry.value}")
        return real

    def _own_entry(self, real: str) -> Entry:
        entry = self._entries.get(real)
        if entry is None:
            entry = self._entries[real] = self.store.entry(real)
        return entry

    def _locate(self, path: str) -> tuple[str, Entry]:
        located = self._located.get(path)
        if located is None:
            located = self._located[path] = self._walk(path)
        return located

    def _walk(self, path: str) -> tuple[str, Entry]:
        """Return the real path of `path` and what is there, following links name by name as the system does."""
        if len(path) > _MAX_PATH_LENGTH:
            return path, Entry.MISSING
        folder, _, name = path.rpartition("/")
        if folder in self._located:
            real, entry = self._located[folder]
            pending = [name]
        else:
            real, pending = _split_from_top(path)
            entry = Entry.FOLDER
        links = 0
        while pending:
            if entry is not Entry.FOLDER:
                failure = entry if entry in (Entry.DENIED, Entry.LOOP) else Entry.MISSING
                return paths.normalize("/".join([real, *reversed(pending)])), failure
            name = pending.pop()
            if name == "..":
                real = paths.parent(real)
            elif name not in ("", "."):
                child = paths.join(real, name)
                entry = self._own_entry(child)
                if entry is not Entry.LINK:
                    real = child
                    continue
                links += 1
                if links > _MAX_LINKS:
                    return path, Entry.LOOP
                real, parts = _split_from_top(paths.join(real, self.store.link_target(child)))
                pending += parts
                entry = Entry.FOLDER
        return real, entry


def _split_from_top(path: str) -> tuple[str, list[str]]:
    """Return the top of the file system, and the names below it as a stack."""
    drive, *names = path.split("/")
    return drive + "/", names[::-1]


def _unreadable(error: OSError) -> Unreadable:
    return Unreadable((error.strerror or "read error").lower())
