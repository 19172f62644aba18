"""Follows a workspace from a repository that the agent never sees, so nothing in its own `.git` counts or runs."""

import contextlib
import os
import shutil
import stat
from collections.abc import Mapping

from ctxtest.runs.records import DiffStat
from ctxtest.runs.workspaces.folders import take_stamps, wait_for_tick
from ctxtest.runs.workspaces.repository import Repository
from ctxtest.runs.workspaces.template import Template


class History:
    def __init__(self, template: Template, folder: str, work_tree: str, env: Mapping[str, str]) -> None:
        self._template, self._git = template, Repository(folder, work_tree, env)
        self._tracked = set(template.routes)
        self._stamps = take_stamps(work_tree)
        self._marked = self._tree = "HEAD"
        wait_for_tick(self._stamps, folder)

    def mark(self) -> None:
        self._marked = self._record()

    def write_patch(self, destination: str) -> DiffStat:
        trees = self._marked, self._record()
        with open(destination, "wb") as file:
            if trees[0] == trees[1]:
                return DiffStat(0, 0, 0)
            self._git.run("diff-tree", "-r", "--patch", "--binary", *trees, output=file)
        rows = [row.split("\t") for row in self._git.run("diff-tree", "-r", "-z", "--numstat", *trees).split("\0")[:-1]]
        added, removed = (sum(int(row[column]) for row in rows if row[column] != "-") for column in (0, 1))
        return DiffStat(len(rows), added, removed)

    def _record(self) -> str:
        """The tree of the files as they are now. Git reads only those whose stamps have changed."""
        self._restore_top()
        before, now = self._stamps, take_stamps(self._git.work_tree)
        if now == before:
            return self._tree
        self._open()
        changed = {route for route, stamp in now.items() if before.get(route) != stamp}
        special = {route for route in changed if not (stat.S_ISREG(now[route][3]) or stat.S_ISLNK(now[route][3]))}
        self._clear_blockers(special)
        gone = ((before.keys() - now.keys()) | special) & self._tracked
        changed -= special
        changed = set(filter(self._is_readable, changed - self._ignored(changed - self._tracked)))
        self._git.run("update-index", "--force-remove", "-z", "--stdin", routes=gone)
        self._git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", routes=sorted(changed))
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
        for route in (route for route in special if os.path.basename(route) in (".gitignore", ".gitattributes")):
            os.unlink(os.path.join(self._git.work_tree, route))

    def _open(self) -> None:
        folder, origin = self._git.git_dir, self._template.git_dir
        if not os.path.exists(os.path.join(folder, "HEAD")):
            shutil.copytree(origin, folder, ignore=shutil.ignore_patterns("pack"), dirs_exist_ok=True)
            with open(os.path.join(folder, "objects/info/alternates"), "wb") as file:
                file.write(os.fsencode(os.path.join(origin, "objects")))
            self._git.run("read-tree", "HEAD")

    def _is_readable(self, route: str) -> bool:
        path = os.path.join(self._git.work_tree, route)
        return os.path.islink(path) or os.access(path, os.R_OK)

    def _ignored(self, routes: set[str]) -> set[str]:
        if not routes:
            return set()
        # `./` keeps a name that starts with a colon from being read as pathspec magic.
        asked = (f"./{route}" for route in routes)
        answer = self._git.run("check-ignore", "--no-index", "-z", "--stdin", routes=asked, may_fail=True)
        ignored = {route.removeprefix("./") for route in answer.split("\0")[:-1]}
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
