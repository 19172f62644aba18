"""Which contracts apply to a folder."""

from ctxtest.contract.model import Contract, is_left_out
from ctxtest.discovery.folders import at_or_below, folders_that_may_hold
from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.files.git import GitError
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Tree

CONTRACT_NAMES = (".context-tests.yml", ".context-tests.yaml")


@cached
def contract_file_in(project: Project, folder: str) -> str | None:
    """Return the path of the contract in `folder`, or None. Two in one folder are an error."""
    candidates = [paths.join(folder, name) for name in CONTRACT_NAMES]
    # A dangling link is an error to report, not a reason to check nothing.
    found = [path for path in candidates if project.tree.is_link(path) or project.tree.exists(path)]
    if len(found) > 1:
        shown = project.display_path(found[0])
        raise ContextTestError(f"{shown}: {CONTRACT_NAMES[1]} is in the same folder. Keep one of them.")
    return found[0] if found else None


def nearest_contract(project: Project, directory: str) -> Contract | None:
    """Return the contract that governs `directory`: the first from there up to the root."""
    found = _nearest_file(project, directory)
    if found is None:
        return None
    tree, path = found
    return read_contract(project, tree, path, paths.parent(path))


def _nearest_file(project: Project, directory: str) -> tuple[Tree, str] | None:
    """Return the path of the contract that governs `directory`, after the tree that has it."""
    for folder in paths.upwards(directory, project.root):
        if path := contract_file_in(project, folder):
            return project.tree, path
    above = [path for path in _untracked_paths(project) if paths.is_inside(directory, paths.parent(path))]
    return (_disk_inside_root(project), max(above, key=len)) if above else None


@cached
def own_contract(project: Project, directory: str) -> Contract | None:
    """Return the repository's own contract for `directory`, whichever `--contract` names. Raises its errors.

    If what it extends cannot be read, as in a bare checkout with no packages, it is the file alone with a warning.
    """
    found = _nearest_file(project, directory)
    if found is None:
        return None
    from ctxtest.contract.loading import load_contract

    tree, path = found
    try:
        return read_contract(project, tree, path, paths.parent(path))
    except ContextTestError as error:
        alone = load_contract(project, tree, path, paths.parent(path))
        warning = f"The repository's own contract applies without what it extends: {error.messages[0]}"
        return alone._replace(warnings=(*alone.warnings, warning))


def with_own_entries(project: Project, directory: str, named: Contract) -> Contract:
    """Return a contract that `--contract` names, with the entries that the repository's own contract lends it.

    An own contract that cannot be read lends nothing, which can only make the run stricter, and is a warning.
    """
    named = named._replace(waivers=tuple(waiver for waiver in named.waivers if not waiver.is_borrowed))
    try:
        own = own_contract(project, directory)
    except ContextTestError as error:
        warning = f"The repository's own contract has an error, so none of it applies: {error.messages[0]}"
        return named._replace(warnings=tuple(dict.fromkeys((*named.warnings, warning))))
    if own is None:
        return named
    borrowed = (waiver._replace(is_borrowed=True) for waiver in own.waivers if waiver not in named.waivers)
    warnings = dict.fromkeys((*named.warnings, *own.warnings))
    return named._replace(waivers=(*named.waivers, *borrowed), warnings=tuple(warnings))


def untracked_contracts(project: Project, directory: str, governing: Contract | None) -> list[Contract]:
    """Return the other contracts that a plain run would judge, and that an isolated project lacks."""
    top = governing.folder if governing else directory
    contracts = []
    for path in _untracked_paths(project):
        folder = paths.parent(path)
        is_above = paths.is_inside(directory, folder) and paths.is_inside(folder, top)
        is_below = paths.is_inside(folder, directory) and not is_left_out(project, governing, path)
        if (is_above or is_below) and not (governing and governing.path == path):
            contracts.append(read_contract(project, _disk_inside_root(project), path, folder))
    return contracts


@cached
def _untracked_paths(project: Project) -> list[str]:
    """Return the contracts that wait for `git add`. To leave them out of an isolated run would pass it unjudged."""
    git = project.origin.git
    if not project.is_isolated or project.commit or git is None:
        return []
    try:
        found = [paths.join(project.root, name) for name in git.untracked_files_named(CONTRACT_NAMES)]
    except GitError:  # The project then has every file.
        return []
    return [path for path in found if project.tree.is_folder(paths.parent(path))]


def _disk_inside_root(project: Project) -> Tree:
    from ctxtest.files.mounted import FencedStore

    return Tree(FencedStore(project.root, project.origin.tree.store))


def lower_contracts(project: Project, directory: str, governing: Contract | None) -> list[Contract]:
    """Return the contracts below `directory`, except ignored ones and those of inner repositories."""
    contracts: list[Contract] = []
    errors: list[str] = []
    for folder in at_or_below(folders_that_may_hold(project, CONTRACT_NAMES), directory)[1:]:
        if is_left_out(project, governing, folder, is_folder=True) or _has_another_root(project, folder):
            continue
        try:
            path = contract_file_in(project, folder)
            if path and not project.inventory.is_ignored(path) and not is_left_out(project, governing, path):
                contracts.append(read_contract(project, project.tree, path, folder))
        except ContextTestError as error:
            errors += error.messages
    if errors:
        raise ContextTestError(*errors)
    return contracts


def _has_another_root(project: Project, folder: str) -> bool:
    """Return whether `folder` is in an inner repository."""
    return any(project.tree.exists(paths.join(above, ".git")) for above in paths.upwards(folder, project.root)[:-1])


def read_contract(project: Project, tree: Tree, path: str, folder: str) -> Contract:
    """Return the contract at `path` in `tree`, which governs `folder`, with all that it extends."""
    # Without a contract, a run needs neither the YAML parser nor the validator.
    from ctxtest.contract.loading import load_contract

    contract = load_contract(project, tree, path, folder)
    if not contract.extends:
        return contract
    from ctxtest.contract.extending import with_extended

    return with_extended(project, tree, contract)
