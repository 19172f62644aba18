"""Git repositories of our own: the template of a workspace, and the hidden history that gives its patch."""

import contextlib
import os
import shutil
import stat
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, NamedTuple

from ctxtest.errors import ContextTestError
from ctxtest.files.git import BlobReader, Git, start_git
from ctxtest.runs.records import DiffStat
from ctxtest.runs.workspaces.folders import take_stamps, wait_for_tick
from ctxtest.runs.workspaces.layout import SUBMODULE, Layout, Snapshot

_TIMEOUT_SECONDS = 1800
_ALONE = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "HOME": os.devnull,
    "XDG_CONFIG_HOME": os.devnull,
    "LC_ALL": "C",
}


class Repository(NamedTuple):
    """A Git folder and its work tree, used with nobody's config."""

    git_dir: str
    work_tree: str
    env: Mapping[str, str]

    def start(self, *arguments: str, output: IO[bytes] | None = None) -> "subprocess.Popen[bytes]":
        """Return a running Git command."""
        env = {name: value for name, value in self.env.items() if name[:4] != "GIT_" or name == "GIT_EXEC_PATH"}
        return start_git(arguments, env | _ALONE | {"GIT_DIR": self.git_dir}, cwd=self.work_tree, output=output)

    def run(
        self,
        *arguments: str,
        relative_paths: Iterable[str] = (),
        output: IO[bytes] | None = None,
        may_fail: bool = False,
    ) -> str:
        """`relative_paths` go to its stdin. Raises ContextTestError and OSError."""
        with self.start(*arguments, output=output) as process:
            return finish(
                process, os.fsencode("".join(f"{relative}\0" for relative in relative_paths)), may_fail=may_fail
            )


def finish(process: "subprocess.Popen[bytes]", request: bytes, *, may_fail: bool = False) -> str:
    """Return what Git prints after it is given `request`. Raises ContextTestError."""
    try:
        answer, errors = process.communicate(request, _TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise ContextTestError("Git took too long in a workspace. Have Git ignore large generated files.") from error
    finally:
        process.kill()
    if process.returncode and not may_fail:
        cause = errors.decode(errors="replace").strip().partition("\n")[0]
        raise ContextTestError(f"Git failed in a workspace ({cause}). Check that the temporary folder has room.")
    return os.fsdecode(answer or b"")


_NAME, _EMAIL = "Developer", "developer@example.invalid"
_COMMIT = f"commit refs/heads/main\ncommitter {_NAME} <{_EMAIL}> 1735689600 +0000\ndata 15\nInitial commit\n"
# The agent's own Git reads the user's config, and this overrides it.
_CONFIG = f"""[core]
\thooksPath = {os.devnull}
\tfsmonitor = false
\tautocrlf = false
\tsafecrlf = false
[user]
\tname = {_NAME}
\temail = {_EMAIL}
[author]
\tname = {_NAME}
\temail = {_EMAIL}
[committer]
\tname = {_NAME}
\temail = {_EMAIL}
[commit]
\tgpgSign = false
[tag]
\tgpgSign = false
[gc]
\tauto = 0
"""


class Template(NamedTuple):
    """The `.git` that each workspace of one commit and variant starts with."""

    git_dir: str
    relative_paths: frozenset[str]


def build_template(folder: str, layout: Layout, project: Git, env: Mapping[str, str]) -> Template:
    """Return a new repository in `folder` whose one commit holds the layout."""
    repository = Repository(os.path.join(folder, ".git"), folder, env)
    is_sha256 = any(len(item.object_name) == 64 for item in layout.values() if not isinstance(item, Snapshot))
    hashing = "sha256" if is_sha256 else "sha1"
    repository.run("init", "--quiet", "--template=", "--initial-branch=main", f"--object-format={hashing}")
    # Every run checks the pack out, and copying it whole is cheaper than inflating it.
    settings = ("-c", "fastimport.unpackLimit=0", "-c", "pack.compression=0", "-c", "core.logAllRefUpdates=false")
    with (
        contextlib.closing(BlobReader(project)) as blobs,
        repository.start(*settings, "fast-import", "--quiet", "--depth=0") as process,
    ):
        assert process.stdin
        with contextlib.suppress(BrokenPipeError):  # Its exit code tells why.
            process.stdin.writelines(_import_stream(layout, blobs))
        finish(process, b"")
    with open(os.path.join(repository.git_dir, "config"), "a", encoding="utf-8") as config:
        config.write(_CONFIG)
    return Template(repository.git_dir, frozenset(layout))


def _import_stream(layout: Layout, blobs: BlobReader) -> Iterator[bytes]:
    yield _COMMIT.encode()
    for relative, item in sorted(layout.items()):
        quoted = b'"%s"' % os.fsencode(relative.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n"))
        if not isinstance(item, Snapshot) and item.mode == SUBMODULE:
            yield b"M %s %s %s\n" % (item.mode.encode(), item.object_name.encode(), quoted)
            continue
        content = item.content if isinstance(item, Snapshot) else blobs.read(item, item.size)
        yield from (b"M %s inline %s\ndata %d\n" % (item.mode.encode(), quoted, len(content)), content, b"\n")


class History:
    """Follows a workspace from a repository that the agent never sees, so nothing in its own `.git` counts or runs."""

    def __init__(self, template: Template, folder: str, work_tree: str, env: Mapping[str, str]) -> None:
        self._template, self._git = template, Repository(folder, work_tree, env)
        self._tracked = set(template.relative_paths)
        self._stamps = take_stamps(work_tree)
        self._marked = self._tree = "HEAD"
        wait_for_tick(self._stamps, folder)
        self.changed_paths: tuple[str, ...] = ()

    def mark(self) -> None:
        """Make the present files the start of the patch."""
        self._marked = self._record()

    def write_patch(self, destination: str) -> DiffStat:
        """Write the changes since the mark, and return their size."""
        trees = self._marked, self._record()
        with open(destination, "wb") as file:
            if trees[0] == trees[1]:
                self.changed_paths = ()
                return DiffStat(0, 0, 0)
            self._git.run("diff-tree", "-r", "--patch", "--binary", *trees, output=file)
        rows = [
            row.split("\t", 2) for row in self._git.run("diff-tree", "-r", "-z", "--numstat", *trees).split("\0")[:-1]
        ]
        self.changed_paths = tuple(row[2] for row in rows)
        added, removed = (sum(int(row[column]) for row in rows if row[column] != "-") for column in (0, 1))
        return DiffStat(len(rows), added, removed)

    def _record(self) -> str:
        """The tree of the files as they are now. Git reads only those whose stamps have changed."""
        self._restore_top()
        before, now = self._stamps, take_stamps(self._git.work_tree)
        if now == before:
            return self._tree
        self._open()
        changed = {relative for relative, stamp in now.items() if before.get(relative) != stamp}
        special = {
            relative for relative in changed if not (stat.S_ISREG(now[relative][3]) or stat.S_ISLNK(now[relative][3]))
        }
        self._clear_blockers(special)
        gone = ((before.keys() - now.keys()) | special) & self._tracked
        changed -= special
        changed = set(filter(self._is_readable, changed - self._ignored(changed - self._tracked)))
        self._git.run("update-index", "--force-remove", "-z", "--stdin", relative_paths=gone)
        self._git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", relative_paths=sorted(changed))
        self._tree, self._tracked = self._git.run("write-tree").strip(), (self._tracked - gone) | changed
        self._stamps = now
        wait_for_tick(now, self._git.git_dir)
        return self._tree

    def _restore_top(self) -> None:
        top = self._git.work_tree
        if os.path.islink(top) or os.path.isfile(top):
            os.unlink(top)
        os.makedirs(top, exist_ok=True)

    def _clear_blockers(self, special: set[str]) -> None:
        """Git would wait for ever on a FIFO with one of these names."""
        for relative in (
            relative for relative in special if os.path.basename(relative) in (".gitignore", ".gitattributes")
        ):
            os.unlink(os.path.join(self._git.work_tree, relative))

    def _open(self) -> None:
        folder, origin = self._git.git_dir, self._template.git_dir
        if not os.path.exists(os.path.join(folder, "HEAD")):
            shutil.copytree(origin, folder, ignore=shutil.ignore_patterns("pack"), dirs_exist_ok=True)
            with open(os.path.join(folder, "objects/info/alternates"), "wb") as file:
                file.write(os.fsencode(os.path.join(origin, "objects")))
            self._git.run("read-tree", "HEAD")

    def _is_readable(self, relative: str) -> bool:
        path = os.path.join(self._git.work_tree, relative)
        return os.path.islink(path) or os.access(path, os.R_OK)

    def _ignored(self, relative_paths: set[str]) -> set[str]:
        if not relative_paths:
            return set()
        # `./` keeps a name that starts with a colon from being read as pathspec magic.
        asked = (f"./{relative}" for relative in relative_paths)
        answer = self._git.run("check-ignore", "--no-index", "-z", "--stdin", relative_paths=asked, may_fail=True)
        ignored = {relative.removeprefix("./") for relative in answer.split("\0")[:-1]}
        return ignored - self._added_by_force() if ignored else ignored

    def _added_by_force(self) -> set[str]:
        """What the agent's own index lists, if it still has one."""
        theirs, ours = os.path.join(self._git.work_tree, ".git/index"), os.path.join(self._git.git_dir, "index")
        os.rename(ours, ours + ".ours")
        try:
            with contextlib.suppress(OSError):
                if os.path.isfile(theirs):
                    shutil.copyfile(theirs, ours)
            return set(self._git.run("ls-files", "-z", may_fail=True).split("\0"))
        finally:
            os.replace(ours + ".ours", ours)
