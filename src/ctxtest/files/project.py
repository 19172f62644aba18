"""One project on one machine: the inputs that every start folder shares, and the cache that they share with them."""

from collections.abc import Callable, Hashable, Sequence
from functools import wraps
from itertools import compress
from operator import not_
from typing import Any, Concatenate, ParamSpec, TypeVar

from ctxtest.files import paths
from ctxtest.files.git import Git
from ctxtest.files.inventory import Inventory
from ctxtest.files.machine import Machine
from ctxtest.files.outputs import NO_OUTPUTS, Outputs
from ctxtest.files.store import DiskStore, with_slashes
from ctxtest.files.tree import Tree

P = ParamSpec("P")
T = TypeVar("T")
_NOT_COMPUTED: Any = object()


class Project:
    """A repository's files on one machine, with the cache that all start folders share."""

    def __init__(
        self,
        tree: Tree,
        machine: Machine,
        root: str,
        git: Git | None = None,
        *,
        origin: "Project | None" = None,
        is_isolated: bool = False,
        git_failure: str | None = None,
        commit: str | None = None,
        outputs: Outputs = NO_OUTPUTS,
    ) -> None:
        self.tree, self.machine, self.root, self.git = tree, machine, root, git
        self.origin = origin or self
        """The project on the disk, of which this may be another version. It alone knows what Git ignores."""
        self.is_isolated = is_isolated
        self.git_failure = git_failure
        """Why an isolated project holds untracked files too, as a sentence."""
        self.commit = commit
        """The commit whose files it has, or None for those of the work tree."""
        self.outputs: Outputs = origin.outputs if origin else outputs
        self.inventory = Inventory(tree, root, git, self.outputs.files)
        self.cache: dict[Hashable, Any] = {}
        self._display_paths: dict[str, str] = {}

    def display_path(self, path: str) -> str:
        """Return `path` as reports write it: relative to the root, from `~`, or else absolute."""
        if self.tree.has_found_other_case and paths.is_absolute(path):
            path = self.tree.name_on_disk(path)
        if path not in self._display_paths:
            self._display_paths[path] = self._shortened(path)
        return self._display_paths[path]

    def _shortened(self, path: str) -> str:
        if paths.is_inside(path, self.root):
            return paths.relative(path, self.root)
        if paths.is_inside(path, self.machine.home):
            return "~" + path[len(self.machine.home) :]
        return path

    def by_way_of_root(self, path: str) -> str:
        """Return a path that a user wrote, with the disk's names, and through the root if a link outside leads there.

        On macOS, for one, `/tmp/app/a.md` is `/private/tmp/app/a.md`. Links inside the root stay.
        """
        if not paths.is_inside(path, self.root):
            for folder in reversed(paths.upwards(path)):
                real = self.tree.resolve(folder)
                if paths.is_inside(real, self.root):
                    path = paths.normalize(paths.join(real, paths.relative(path, folder)))
                    break
        return self.tree.name_on_disk(path)


def cached(function: Callable[Concatenate[Project, P], T]) -> Callable[Concatenate[Project, P], T]:
    """Return `function`, computed once for each project and set of arguments. Never change what it returns."""

    @wraps(function)
    def remembered(project: Project, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = (function, args, *kwargs.items()) if kwargs else (function, args)
        value: T = project.cache.get(key, _NOT_COMPUTED)
        if value is _NOT_COMPUTED:
            value = project.cache[key] = function(project, *args, **kwargs)
        return value

    return remembered


def cached_map(project: Project, function: Callable[..., T], items: Sequence[Hashable], *more: Hashable) -> list[T]:
    """Return `function(project, item, *more)` for each item, computed once for each project. Never change the results.

    It is for the nodes that many start folders share. To hash one is slow, so it is first sought by its `id`.
    """
    known = _known_results(project, function, more)
    ids = list(map(id, items))
    are_new = map(not_, map(known.by_id.__contains__, ids))
    for item in compress(items, are_new):
        result = known.by_value.get(item, _NOT_COMPUTED)
        if result is _NOT_COMPUTED:
            result = known.by_value[item] = function(project, item, *more)
        known.by_id[id(item)] = result
        known.items.append(item)
    return list(map(known.by_id.__getitem__, ids))


class _Results:
    """What one function has given so far."""

    def __init__(self) -> None:
        self.by_value: dict[Hashable, Any] = {}
        self.by_id: dict[int, Any] = {}
        self.items: list[Hashable] = []
        """While an item is kept, no other object can get its `id`."""


@cached
def _known_results(project: Project, function: Callable[..., Any], more: tuple[Hashable, ...]) -> _Results:
    return _Results()


def open_project(directory: str, machine: Machine, disk: DiskStore) -> Project:
    """Return the project that holds `directory`, a real path, as it is on the disk."""
    tree = Tree(disk)
    root = _git_root(tree, machine.upwards(directory))
    if root is None:
        return Project(tree, machine, directory)
    return Project(tree, machine, root, Git(disk.native(root), machine.env))


def folders_up_to_git_root(native_folder: str) -> list[str]:
    """Return an absolute folder of the real disk and those above it, as far as the Git root or else the top."""
    folders = paths.upwards(with_slashes(native_folder))
    disk = DiskStore()
    disk.allow_share(folders[0])
    root = _git_root(Tree(disk), folders)
    if root is None:
        return folders
    return folders[: folders.index(root) + 1]


def _git_root(tree: Tree, folders: list[str]) -> str | None:
    """Return the first of these folders that holds a `.git`."""
    for folder in folders:
        if tree.exists(paths.join(folder, ".git")):
            return folder
    return None
