"""The one module that runs Git. No command here lets a repository's own config start a program."""

import contextlib
import os
import stat
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import IO, TYPE_CHECKING, NamedTuple

from ctxtest.files import paths

if TYPE_CHECKING:
    import subprocess

LINK_MODE = "120000"
SUBMODULE_MODE = "160000"

_SAFE_CONFIG = ("core.fsmonitor=false", "core.untrackedCache=false", f"core.hooksPath={os.devnull}")
_SAFE_ENV = {
    "GIT_OPTIONAL_LOCKS": "0",
    # A partial clone would fetch a missing object, through a transport that the repository configures.
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
# The other GIT_ variables describe the repository of a running hook, which need not be the inspected one.
_INHERITED = ("GIT_CONFIG", "GIT_EXEC_PATH", "GIT_TEST_")
_PATIENCE_SECONDS = 2
_TIMEOUT_SECONDS = 60
_MAX_BYTES_TO_SKIP = 4 * 1024 * 1024


class GitError(Exception):
    """Git is missing, or refused."""


class NotFetched(GitError):
    """A partial clone lacks an object. We never fetch one."""

    def __init__(self) -> None:
        super().__init__("this partial clone has not fetched it; run git fetch --refetch --no-filter")


class IndexRow(NamedTuple):
    """One file of the index."""

    mode: str
    object_name: str
    is_skipped: bool
    """Git keeps it out of the work tree, as in a sparse checkout."""


class TreeRow(NamedTuple):
    """One file of a commit."""

    mode: str
    object_name: str
    size: int


def start_git(
    arguments: Iterable[str],
    env: Mapping[str, str],
    *,
    cwd: str | None = None,
    output: IO[bytes] | None = None,
    keep_errors: bool = True,
) -> "subprocess.Popen[bytes]":
    """Return a running Git with pipes, or with its output going to a file. The caller decides what config it reads."""
    import subprocess

    errors = subprocess.PIPE if keep_errors else subprocess.DEVNULL
    return subprocess.Popen(
        ["git", *arguments], cwd=cwd, env=env, stdin=subprocess.PIPE, stdout=output or subprocess.PIPE, stderr=errors
    )


class Git:
    """One repository, asked through the `git` program. Its methods raise GitError."""

    def __init__(self, folder: str, env: Mapping[str, str]) -> None:
        self.folder = folder
        self._outer_env = env
        self._is_stuck = False
        self._env = {name: value for name, value in env.items() if name[:4] != "GIT_" or name.startswith(_INHERITED)}
        # Without a ceiling, Git passes over a broken `.git` and answers for a repository further up.
        self._env |= _SAFE_ENV | {"GIT_CEILING_DIRECTORIES": paths.parent(folder)}
        # `git commit -a` and `git commit FILE` show their hooks an index of their own.
        index = env.get("GIT_INDEX_FILE")
        if index:
            index = os.path.realpath(os.path.join(folder, index))
            if self._owns(index):
                self._env["GIT_INDEX_FILE"] = index

    def inner(self, relative_path: str) -> "Git":
        """Return the submodule or nested repository at `relative_path`."""
        return Git(paths.join(self.folder, relative_path), self._outer_env)

    def visible_files(self) -> list[str]:
        """Return the tracked files, and the untracked ones that are not ignored. A nested repository is one entry."""
        return _split(self._run("ls-files", "-z", "--cached", "--others", "--exclude-standard"))

    def indexed_files(self) -> list[str]:
        """Return the tracked files. It is quick, since Git need not look at the disk."""
        return [row[2:] for row in self._tagged_index]

    def untracked_files(self) -> list[str]:
        """Return the files that Git neither tracks nor ignores."""
        return _split(self._run("ls-files", "-z", "--others", "--exclude-standard"))

    def ignored_entries(self) -> list[str]:
        """Return the files that Git ignores. A folder with no other files is one entry, which ends with a slash."""
        return _split(self._run("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"))

    def untracked_files_named(self, names: Iterable[str]) -> list[str]:
        """Return the files with one of `names`, at any depth, that Git neither tracks nor ignores."""
        patterns = (f":(glob)**/{name}" for name in names)
        return _split(self._run("ls-files", "-z", "--others", "--exclude-standard", "--", *patterns))

    def tracked_files(self) -> dict[str, str]:
        """Return the mode of each file in the index."""
        rows = (row.partition("\t") for row in _split(self._run("ls-files", "-z", "--stage")))
        return {relative_path: details[:6] for details, _, relative_path in rows}

    def index_rows(self) -> dict[str, IndexRow]:
        """Return each file of the index, by relative path."""
        rows = {}
        for row in _split(self._run("ls-files", "-z", "--stage", "-t")):
            details, _, relative_path = row.partition("\t")
            tag, mode, object_name, _ = details.split()
            rows[relative_path] = IndexRow(mode, object_name, tag == "S")
        return rows

    def skipped_files(self) -> list[str]:
        """Return the tracked files that Git keeps out of the work tree, as in a sparse checkout."""
        return [row[2:] for row in self._tagged_index if row[0] == "S"]

    @cached_property
    def _tagged_index(self) -> list[str]:
        """Each tracked file, after a letter for its state and a space."""
        return _split(self._run("ls-files", "-z", "-t"))

    def ignored_among(self, relative_paths: Iterable[str]) -> set[str]:
        """Return those of the paths that an ignore rule matches, tracked or not."""
        # `./` keeps a name that starts with a colon from being read as pathspec magic.
        request = b"".join(os.fsencode(f"./{relative_path}\0") for relative_path in relative_paths)
        answer = self._run("check-ignore", "-z", "--stdin", "--no-index", request=request, accepted=(0, 1))
        return {relative_path.removeprefix("./") for relative_path in _split(answer)}

    def ignore_rule_for(self, relative_path: str) -> tuple[str, str, str] | None:
        """Return the file, the line number and the pattern of the rule that matches a path, or None."""
        request = os.fsencode(f"./{relative_path}\0")
        answer = self._run("check-ignore", "-z", "--stdin", "--no-index", "-v", request=request, accepted=(0, 1))
        if not answer:
            return None
        file, line, pattern, _ = _split(answer)
        return file, line, pattern

    def commit_of(self, ref: str) -> str | None:
        """Return the commit that `ref` names, or None."""
        arguments = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        self._run("rev-parse", "--git-dir")  # So that a refused repository is not taken for an unknown name.
        commit = self._run(*arguments, accepted=(0, 1, 128)).decode().strip()
        return commit if commit.isalnum() else None

    def message_of(self, commit: str) -> str:
        """Return a commit's message."""
        # Checking a signature would start the program that the repository's config names.
        options = ("--max-count=1", "--no-show-signature", "--encoding=UTF-8", "--format=%B")
        return self._run("log", *options, commit, "--").decode(errors="replace")

    def merge_base(self, first: str, second: str) -> str | None:
        """Return the last commit that two commits have in common, or None."""
        return self._run("merge-base", first, second, accepted=(0, 1)).decode().strip() or None

    def is_shallow(self) -> bool:
        """Return whether the clone lacks part of its history."""
        return self._run("rev-parse", "--is-shallow-repository").strip() == b"true"

    def is_partial(self) -> bool:
        """Return whether the clone fetches objects only as Git comes to need them."""
        keys = r"^(remote\..*\.promisor|extensions\.partialclone)$"
        return bool(self._run("config", "--get-regexp", keys, accepted=(0, 1)))

    def files_of(self, commit: str, *, with_sizes: bool = True) -> dict[str, TreeRow]:
        """Return each file of a commit, by relative path. For sizes, a partial clone must have every blob."""
        options = ["--long"] if with_sizes else []
        try:
            listing = self._run("ls-tree", "-r", "-z", *options, "--full-tree", commit)
        except GitError as error:
            if self.is_partial():
                raise NotFetched from error
            raise
        rows = {}
        for row in _split(listing):
            details, _, relative_path = row.partition("\t")
            mode, _, name, *size = details.split()
            rows[relative_path] = TreeRow(mode, name, int(size[0]) if size and size[0].isdigit() else 0)
        return rows

    def setting(self, key: str) -> str:
        """Return a value of Git's config, or an empty string."""
        answer = self._run("config", "--type=bool-or-str", "--get", key, accepted=(0, 1, 129))
        return answer.decode(errors="replace").strip()

    def checks_out_crlf(self, relative_path: str) -> bool:
        """Return whether Git writes this file to the work tree with CRLF line ends."""
        _, _, text, _, _, eol = _split(self._run("check-attr", "-z", "text", "eol", "--", relative_path))
        if text == "unset" or eol in ("lf", "crlf"):
            return text != "unset" and eol == "crlf"
        is_native = text != "unspecified" and (self.setting("core.eol") == "crlf" or os.linesep == "\r\n")
        return is_native or self.setting("core.autocrlf") == "true"

    def start(self, *arguments: str, keep_errors: bool = False) -> "subprocess.Popen[bytes]":
        """Return a running Git command, with pipes for its input and output."""
        options = [part for setting in _SAFE_CONFIG for part in ("-c", setting)]
        return start_git(["-C", self.folder, "--work-tree=.", *options, *arguments], self._env, keep_errors=keep_errors)

    def own_folder(self) -> str:
        """Return the real path of this repository's Git folder, which holds its index."""
        git_dir = os.path.join(self.folder, ".git")
        if os.path.isfile(git_dir):
            with open(git_dir, "rb") as pointer:
                git_dir = os.path.join(self.folder, os.fsdecode(pointer.read(4096)).removeprefix("gitdir:").strip())
        return os.path.realpath(git_dir)

    def _owns(self, index: str) -> bool:
        """Return whether the file `index` lies in this repository's own Git folder."""
        return os.path.isfile(index) and os.path.dirname(index) == self.own_folder()

    def _run(self, *arguments: str, request: bytes = b"", accepted: tuple[int, ...] = (0,)) -> bytes:
        if self._is_stuck:
            raise GitError("git waits on a FIFO")
        try:
            with self.start(*arguments, keep_errors=True) as process:
                try:
                    output, errors = self._finish(process, request)
                finally:
                    process.kill()
        except OSError as error:
            raise GitError(f"git could not be run ({error.strerror})") from error
        if process.returncode not in accepted:
            raise GitError(errors.decode(errors="replace").strip().partition("\n")[0])
        return output

    def _finish(self, process: "subprocess.Popen[bytes]", request: bytes) -> tuple[bytes, bytes]:
        from subprocess import TimeoutExpired

        try:
            return process.communicate(request, _PATIENCE_SECONDS)
        except TimeoutExpired:
            # Git waits for ever on a .gitignore or a config that is a FIFO. A large repository is only slow.
            self._is_stuck = _has_fifo(self.folder)
        try:
            return process.communicate(timeout=0.1 if self._is_stuck else _TIMEOUT_SECONDS)
        except TimeoutExpired as error:
            raise GitError("git waits on a FIFO" if self._is_stuck else "git took too long") from error


def _has_fifo(top: str) -> bool:
    for folder, _, names in os.walk(top):
        for name in (name for name in names if name.startswith(".git") or "/.git" in folder[len(top) :]):
            with contextlib.suppress(OSError):
                if stat.S_ISFIFO(os.stat(os.path.join(folder, name)).st_mode):
                    return True
    return False


class BlobReader:
    """One `git cat-file` for all the blobs of a run. Its methods raise GitError."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._process: subprocess.Popen[bytes] | None = None
        self._last: dict[str, bytes] = {}
        """The last blob that came whole. A file is asked for its size, and then for its content."""

    def read(self, row: TreeRow, limit: int) -> bytes:
        """Return the first `limit` bytes of a file of a commit."""
        return self.read_object(row.object_name, limit)

    def read_object(self, object_name: str, limit: int) -> bytes:
        """Return the first `limit` bytes of a blob."""
        return self._size_and_head(object_name, limit)[1]

    def size(self, object_name: str) -> int:
        """Return the size of a blob in bytes."""
        return self._size_and_head(object_name, 0)[0]

    def close(self) -> None:
        if self._process:
            with self._process as process:
                process.kill()
            self._process = None

    def _size_and_head(self, object_name: str, limit: int) -> tuple[int, bytes]:
        if object_name not in self._last:
            size, output = self._ask(object_name)
            if size > _MAX_BYTES_TO_SKIP:
                head = output.read(min(size, limit))
                self.close()
                return size, head
            self._last = {object_name: output.read(size + 1)[:size]}
        content = self._last[object_name]
        return len(content), content[:limit]

    def _ask(self, object_name: str) -> tuple[int, IO[bytes]]:
        """Return an object's size, and the pipe in which its content waits."""
        process = self._process = self._process or self._git.start("cat-file", "--batch")
        assert process.stdin and process.stdout
        process.stdin.write(f"{object_name}\n".encode())
        process.stdin.flush()
        header = process.stdout.readline().split()
        if len(header) == 3:
            return int(header[2]), process.stdout
        self.close()  # Git exits when it may not fetch an object.
        if self._git.is_partial():
            raise NotFetched
        raise GitError(f"the object {object_name} is missing; run git fsck")


def _split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]
