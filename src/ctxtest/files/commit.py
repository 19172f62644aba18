"""A commit's files, read from Git's objects. Nothing is checked out, and no filter runs."""

from ctxtest.files import paths
from ctxtest.files.checkout import MAX_LINK_BYTES
from ctxtest.files.git import LINK_MODE, SUBMODULE_MODE, BlobReader, Git, TreeRow
from ctxtest.files.store import Entry
from ctxtest.files.tree import Tree, Unreadable


class CommitContents:
    """The files of one commit, as a checkout would have them."""

    def __init__(self, git: Git, blobs: BlobReader, commit: str, root: str, work_tree: Tree) -> None:
        self._git, self._blobs, self._root, self._work_tree = git, blobs, root, work_tree
        self._rows = {
            relative_path: row
            for relative_path, row in git.files_of(commit, with_sizes=False).items()
            if {"", ".", "..", ".git"}.isdisjoint(relative_path.split("/"))
        }

    def entries(self) -> dict[str, Entry]:
        """Return what is at each relative path. A submodule is a FOLDER."""
        by_mode = {SUBMODULE_MODE: Entry.FOLDER, LINK_MODE: Entry.LINK}
        return {relative_path: by_mode.get(row.mode, Entry.FILE) for relative_path, row in self._rows.items()}

    def link_target(self, path: str) -> str:
        return self._blobs.read(self._row(path), MAX_LINK_BYTES).decode(errors="surrogateescape")

    def size(self, path: str) -> int:
        size = self._blobs.size(self._row(path).object_name)
        return len(self.read(path, 2 * size)) if self._has_crlf_on_disk(path) else size

    def read(self, path: str, limit: int) -> bytes:
        content = self._blobs.read(self._row(path), limit)
        # With autocrlf a checkout differs from its blob, and every file would seem to have changed.
        if (
            b"\r" not in content
            and self._has_crlf_on_disk(path)
            and self._git.checks_out_crlf(self._relative_path(path))
        ):
            return content.replace(b"\n", b"\r\n")[:limit]
        return content

    def _has_crlf_on_disk(self, path: str) -> bool:
        try:
            return b"\r\n" in self._work_tree.read(path, 4096)
        except Unreadable:
            return False

    def _relative_path(self, path: str) -> str:
        return paths.relative(path, self._root)

    def _row(self, path: str) -> TreeRow:
        return self._rows[self._relative_path(path)]
