"""The folders and files under the root, and which of them Git tracks or ignores."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import repeat

from ctxtest.files import paths
from ctxtest.files.git import Git, GitError
from ctxtest.files.letter_case import by_folded_name, fold
from ctxtest.files.store import Entry
from ctxtest.files.tree import Tree, Unreadable

MAX_QUESTIONS_BEFORE_LISTING = 3
"""Each question on untracked paths starts Git. After so many, it is cheaper to have it list them all."""


class Inventory:
    """The folders and files of a project, and what Git says of them.

    Without `git`, or where Git refuses the repository, every file counts as tracked and none as ignored.
    So do `outputs`, the files that a generator writes in every clone.
    """

    def __init__(self, tree: Tree, root: str, git: Git | None, outputs: frozenset[str] = frozenset()) -> None:
        self._outputs = outputs
        self._tree, self._root, self._git = tree, root, git
        self.unreadable_folders: set[str] = set()
        """Those met so far. Asking for `folders` meets all that are not ignored."""
        self._repositories: dict[str, _Repository | None] = {}

    @property
    def folders(self) -> list[str]:
        """The root and every folder below it that is not ignored, sorted. Links and `.git` are not entered."""
        return self._walked[0]

    @property
    def ignored_folders(self) -> list[str]:
        """The outermost folders that Git ignores."""
        return self._walked[1]

    def listing(self, folder: str) -> Mapping[str, Entry]:
        """Return what `Tree.listing` does, but nothing for a folder that cannot be read."""
        try:
            return self._tree.listing(folder)
        except Unreadable:
            self.unreadable_folders.add(folder)
            return {}

    def files(self) -> Iterator[str]:
        """Yield every file and link in `folders`, ignored ones included."""
        for folder in self.folders:
            prefix = paths.join(folder, "")
            yield from (prefix + name for name, entry in self.listing(folder).items() if entry is not Entry.FOLDER)

    def is_ignored(self, path: str) -> bool:
        """Return whether Git ignores `path`, which need not exist. A tracked file is never ignored."""
        repository = self._repository_of(path)
        return repository is not None and bool(repository.ignored_among([path]))

    def ignored_among(self, candidates: Iterable[str]) -> set[str]:
        """Return those of the paths that Git ignores. Each repository is asked once."""
        by_repository: dict[_Repository, list[str]] = {}
        for path in candidates:
            repository = self._repository_of(path)
            if repository:
                by_repository.setdefault(repository, []).append(path)
        return {path for repository, asked in by_repository.items() for path in repository.ignored_among(asked)}

    @cached_property
    def not_checked_out(self) -> set[str]:
        """The files that a sparse checkout leaves out, and the folders above them."""
        try:
            skipped = self._git.skipped_files() if self._git else []
        except GitError:
            return set()
        return {path for name in skipped for path in paths.upwards(paths.join(self._root, name), self._root)}

    def ask_about(self, candidates: Iterable[str]) -> None:
        """Ask Git once whether it ignores these paths, so that `is_ignored` need not ask for each."""
        by_repository: dict[_Repository | None, list[str]] = {}
        for path in candidates:
            # Git refuses the whole question if one path lies behind a link.
            if self._tree.resolve(paths.parent(path)) == paths.parent(path):
                by_repository.setdefault(self._repository_of(path), []).append(path)
        for repository, inside in by_repository.items():
            if repository:
                repository.ignored_among(inside)

    def ignore_rule_for(self, path: str) -> str | None:
        """Return the line that makes Git ignore `path`, as `.gitignore:3 (build/)`, or None."""
        repository = self._repository_of(path)
        return repository.ignore_rule_for(path, self._root) if repository else None

    def is_tracked(self, path: str) -> bool:
        """Return whether a fresh clone has this file."""
        if not paths.is_inside(path, self._root):
            return False
        repository = self._repository_of(path)
        if repository is None or path in self._outputs:
            return True
        relative_path = paths.relative(path, repository.folder)
        if relative_path in repository.tracked:
            return True
        # Where the disk ignores case, Git keeps a file's first name after a rename in case or Unicode form alone.
        tracked_as = repository.tracked_by_folded_name.get(fold(relative_path))
        if tracked_as is None:
            return False
        return self._tree.name_on_disk(paths.join(repository.folder, tracked_as)) == self._tree.name_on_disk(path)

    def is_tracked_as_link(self, path: str) -> bool:
        """Return whether Git has a link at `path`, even if it was checked out as a text file."""
        repository = self._repository_of(path)
        return repository is not None and repository.tracked.get(paths.relative(path, repository.folder)) == "120000"

    def submodule_around(self, folder: str) -> str | None:
        """Return the outermost submodule that `folder` is, or lies in."""
        return next((top for top in self._submodules if paths.is_inside(folder, top)), None)

    @cached_property
    def _submodules(self) -> list[str]:
        return [folder for folder in self.folders[1:] if ".git" in self.listing(folder) and self.is_submodule(folder)]

    def is_submodule(self, folder: str) -> bool:
        """Return whether the repository around `folder` has it as a submodule."""
        if self._git is None:  # A form that Git's index or a commit names shows a `.git` only in a submodule.
            from ctxtest.files.mounted import MountedStore

            return isinstance(self._tree.store, MountedStore) and self._tree.exists(paths.join(folder, ".git"))
        repository = self._repository_of(folder)
        return repository is not None and repository.tracked.get(paths.relative(folder, repository.folder)) == "160000"

    @cached_property
    def _walked(self) -> tuple[list[str], list[str]]:
        """The folders that Git does not ignore, and the outermost that it does. Git is asked once a level."""
        folders: list[str] = []
        ignored: list[str] = []
        level: dict[str, _Repository | None] = {self._root: None}  # Each folder, with the repository around it.
        while level:
            folders += level
            children: dict[_Repository | None, list[str]] = {}
            for folder, around in level.items():
                inside = self.subfolders(folder)
                if inside:
                    may_be_a_top = folder == self._root or ".git" in self.listing(folder)
                    repository = self._repository_of(inside[0]) if may_be_a_top else around
                    children.setdefault(repository, []).extend(inside)
            level = {}
            for repository, inside in children.items():
                left_out = repository.ignored_among(inside) if repository else set()
                ignored += left_out
                level |= {folder: repository for folder in inside if folder not in left_out}
        return sorted(folders), sorted(ignored)

    def subfolders(self, folder: str) -> list[str]:
        """Return the folders directly in `folder`, except links and `.git`."""
        prefix, wanted = paths.join(folder, ""), Entry.FOLDER
        return [prefix + name for name, entry in self.listing(folder).items() if entry is wanted and name != ".git"]

    def _repository_of(self, path: str) -> "_Repository | None":
        """Return the innermost repository above `path` that Git accepts."""
        if self._git is None or path == self._root or not paths.is_inside(path, self._root):
            return None
        folder, unsettled = paths.parent(path), []
        while folder not in self._repositories:
            unsettled.append(folder)
            found = self._open(self._git, folder) if self._tree.exists(paths.join(folder, ".git")) else None
            if found or folder == self._root:
                self._repositories[folder] = found
            else:
                folder = paths.parent(folder)
        repository = self._repositories[folder]
        self._repositories |= dict.fromkeys(unsettled, repository)
        return None if repository and repository.has_refused else repository

    def _open(self, git: Git, folder: str) -> "_Repository | None":
        try:
            if folder == self._root:
                return _Repository(folder, git, [paths.relative(path, folder) for path in self._outputs])
            return _Repository(folder, git.inner(paths.relative(folder, self._root)))
        except GitError:
            return None


class _Repository:
    """One Git repository, with what it has said so far of its paths."""

    def __init__(self, folder: str, git: Git, outputs: Iterable[str] = ()) -> None:
        self.folder, self._git = folder, git
        self._is_ignored: dict[str, bool] = {}
        self._questions = 0
        self._has_listed_untracked = False
        self.has_refused = False
        """Git could not list the untracked files, as where a `.gitignore` is a FIFO. It is then asked no more."""
        self._add_visible([*git.indexed_files(), *outputs])

    def _add_visible(self, relative_paths: list[str]) -> None:
        """Note that these files, and the folders above them, are not ignored."""
        names: Collection[str] = relative_paths
        while names:
            self._is_ignored.update(zip(names, repeat(False)))
            names = {name.rpartition("/")[0] for name in names} - {""}

    def _list_untracked(self) -> None:
        """Note the untracked files that are not ignored. Git walks the disk for it, which a fresh clone never needs."""
        if self._has_listed_untracked:
            return
        self._has_listed_untracked = True
        try:
            self._add_visible([name.rstrip("/") for name in self._git.untracked_files()])
        except GitError:
            self.has_refused = True

    @cached_property
    def tracked(self) -> dict[str, str]:
        try:
            return self._git.tracked_files()
        except GitError:
            return {}

    @cached_property
    def tracked_by_folded_name(self) -> dict[str, str]:
        return by_folded_name(self.tracked)

    def ignore_rule_for(self, path: str, root: str) -> str | None:
        """Return the file, line and pattern that make Git ignore `path`, with the file's path from `root`."""
        try:
            rule = self._git.ignore_rule_for(paths.relative(path, self.folder))
        except GitError:
            return None
        if rule is None:
            return None
        file, line, pattern = rule
        file = paths.join(self.folder, file)
        shown = paths.relative(file, root) if paths.is_inside(file, root) else file
        return f"{shown}:{line} ({pattern})"

    def ignored_among(self, candidates: list[str]) -> set[str]:
        """Return those of the candidates that Git ignores."""
        start = len(paths.join(self.folder, ""))  # All lie below it.
        relative_paths = {path: path[start:] for path in candidates}
        is_known = self._is_ignored.keys() >= set(relative_paths.values())
        if not is_known and self._questions >= MAX_QUESTIONS_BEFORE_LISTING:
            self._list_untracked()
        if self.has_refused:
            return set()
        # What the listing lacks may also be empty, missing, or a folder with only ignored files in it.
        if unlisted := [
            relative_path for relative_path in relative_paths.values() if relative_path not in self._is_ignored
        ]:
            self._questions += 1
            try:
                ignored = self._git.ignored_among(unlisted)
            except GitError:  # Git refuses to judge a path behind a link. The listing shows whether it refuses all.
                self._list_untracked()
                ignored = set()
            self._is_ignored |= {relative_path: relative_path in ignored for relative_path in unlisted}
        return {path for path, relative_path in relative_paths.items() if self._is_ignored[relative_path]}
