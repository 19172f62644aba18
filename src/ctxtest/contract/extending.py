"""Follows `extends`, and makes one contract of all the files."""

from typing import Any

from ctxtest.contract.entries import Assertion, Extension
from ctxtest.contract.loading import load_contract
from ctxtest.contract.model import Contract
from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.files.checkout import checkout_of
from ctxtest.files.project import Project
from ctxtest.files.tree import Tree
from ctxtest.files.versions import at_commit
from ctxtest.wording import located, shorten

MAX_EXTENDED_FILES = 100
_NEAREST_WINS = ("task", "targets", "strict", "cwd", "touching")
_ADDED_UP = ("ignore", "generated", "plugins", "allow", "waivers", "warnings")


def with_extended(project: Project, tree: Tree, contract: Contract) -> Contract:
    """Return `contract`, which was read from `tree`, with the assertions and settings of all that it extends."""
    chain = _Chain(project, tree)
    chain.add(contract, leading_here=())
    files = list(chain.files.values())
    _reject_repeated_ids(project, files)

    settings: dict[str, Any] = {}
    for key in _NEAREST_WINS:
        for file in files:
            if key in file.stated:
                settings[key] = getattr(file, key)
    for field in _ADDED_UP:
        settings[field] = tuple(dict.fromkeys(item for file in files for item in getattr(file, field)))
    answers = dict(pair for file in files for pair in file.assume)
    return contract._replace(
        **settings,
        assume=tuple(sorted(answers.items())),
        assertions=tuple(assertion for file in files for assertion in file.assertions),
        extended=tuple(files[:-1]),
    )


class _Chain:
    """Reads the files that a contract extends. One that is reached in two ways is read once."""

    def __init__(self, project: Project, tree: Tree) -> None:
        self._project = project
        self._tree = tree
        self._files_read = 0
        self.files: dict[str, Contract] = {}
        """By real path, and each after all that it extends."""

    def add(self, contract: Contract, leading_here: tuple[str, ...]) -> None:
        """Add all that `contract` extends, and then itself. `leading_here` has the files that extend it."""
        real_path = self._project.origin.tree.resolve(contract.path)
        way = (*leading_here, real_path)
        for extension in contract.extends:
            extended = self._read(contract, extension, way)
            if extended:
                self.add(extended, way)
        self.files[real_path] = contract

    def _read(self, contract: Contract, extension: Extension, way: tuple[str, ...]) -> Contract | None:
        """Return the file that one entry of `extends` names, or None if it has been read already."""
        project = self._project
        entry = f"{located(project.display_path(contract.path), extension.line)}: extends {shorten(extension.text)!r}"
        found = self._find(contract, extension.text)
        if found is None:
            raise ContextTestError(f"{entry} {_why_missing(extension.text)}")
        tree, path = found
        real_path = project.origin.tree.resolve(path)
        if real_path in way:
            cycle = " -> ".join(map(project.display_path, (*way[way.index(real_path) :], real_path)))
            raise ContextTestError(f"{entry} makes a cycle: {cycle}. Remove one of these entries.")
        if real_path in self.files:
            return None
        self._files_read += 1
        if self._files_read > MAX_EXTENDED_FILES:
            raise ContextTestError(f"{entry} makes more than {MAX_EXTENDED_FILES} extended files. Merge some.")
        if project.commit and (submodule := project.origin.inventory.submodule_around(path)):
            return _load_from_submodule(project, submodule, path, contract.folder)
        return load_contract(project, tree, path, contract.folder)

    def _find(self, contract: Contract, written: str) -> tuple[Tree, str] | None:
        """Return the file that `written` names from the contract's own folder, or else from the root, with its tree.

        An isolated project and a commit lack packages and other checkouts, so those come from the disk.
        """
        origin = self._project.origin
        for folder in (paths.parent(contract.path), origin.root):
            path = origin.machine.path_from(written, folder)
            if self._tree.is_file(path):
                return self._tree, path
            if origin.tree.is_file(path) and not self._is_missing_from_commit(path):
                return origin.tree, path
        return None

    def _is_missing_from_commit(self, path: str) -> bool:
        """Return whether the disk has `path` only as a file of another commit than the one that is read."""
        project = self._project
        if project.commit is None or not paths.is_inside(path, project.root):
            return False
        return paths.relative(path, project.root) in checkout_of(project.origin).tracked


def _load_from_submodule(project: Project, submodule: str, path: str, folder: str) -> Contract:
    """Return a submodule's file as the project's commit pins it. Otherwise `diff` would not see a policy move on."""
    origin = project.origin
    assert origin.git and project.commit
    name = paths.relative(submodule, project.root)
    inner = origin.git.inner(name)
    pinned = origin.git.files_of(project.commit, with_sizes=False).get(name)
    if pinned is None or inner.commit_of(pinned.object_name) is None:
        raise ContextTestError(
            f"{project.display_path(path)}: the submodule lacks the version that {project.commit[:12]} has. "
            f"Fetch the whole history of {name}."
        )
    with at_commit(Project(origin.tree, origin.machine, submodule, inner), inner, pinned.object_name) as version:
        return load_contract(project, version.tree, path, folder)


def _why_missing(written: str) -> str:
    if "://" in written:
        return "is an address, and context-test fetches nothing. Check the policy out, and name its file."
    return (
        "names no file, from this file's folder or from the root. "
        "Correct the path, or check out the submodule or install the package that has it."
    )


def _reject_repeated_ids(project: Project, files: list[Contract]) -> None:
    """Raise an error for each id that two files use. A nearer file must not replace an assertion unseen."""
    first_with_id: dict[str, Assertion] = {}
    errors = []
    for assertion in (assertion for file in files for assertion in file.assertions):
        first = first_with_id.setdefault(assertion.id, assertion)
        if first is not assertion:
            here, there = (located(project.display_path(each.contract_path), each.line) for each in (assertion, first))
            errors.append(
                f"{here}: the id {shorten(assertion.id)!r} is already used in {there}. "
                "Give each assertion its own, and use waive to set an inherited one aside."
            )
    if errors:
        raise ContextTestError(*errors)
