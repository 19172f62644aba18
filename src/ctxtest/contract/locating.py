"""Which contracts apply to a folder."""

from ctxtest.contract.model import Contract
from ctxtest.contract.patterns import matches_name
from ctxtest.discovery.folders import at_or_below, folders_that_may_hold
from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.files.git import GitError
from ctxtest.files.mounted import FencedStore
from ctxtest.files.site import Site, cached
from ctxtest.files.tree import Tree

CONTRACT_NAMES = (".context-tests.yml", ".context-tests.yaml")


def contract_file_in(site: Site, folder: str) -> str | None:
    candidates = [paths.join(folder, name) for name in CONTRACT_NAMES]
    # A dangling link is an error to report, not a reason to check nothing.
    found = [path for path in candidates if site.tree.is_link(path) or site.tree.exists(path)]
    if len(found) > 1:
        raise ContextTestError(f"{site.show(found[0])}: {CONTRACT_NAMES[1]} is in the same folder. Keep one of them.")
    return found[0] if found else None


def nearest_contract(site: Site, directory: str) -> Contract | None:
    for folder in paths.upwards(directory, site.root):
        if path := contract_file_in(site, folder):
            return read_contract(site, site.tree, path, folder)
    above = [path for path in _untracked_paths(site) if paths.is_inside(directory, paths.parent(path))]
    return _read_untracked(site, max(above, key=len)) if above else None


def untracked_contracts(site: Site, directory: str, governing: Contract | None) -> list[Contract]:
    """Return the other contracts that a plain run would judge, and that an isolated site lacks."""
    top = governing.folder if governing else directory
    contracts = []
    for path in _untracked_paths(site):
        folder = paths.parent(path)
        is_above = paths.is_inside(directory, folder) and paths.is_inside(folder, top)
        is_below = paths.is_inside(folder, directory) and not is_left_out(site, governing, path)
        if (is_above or is_below) and not (governing and governing.path == path):
            contracts.append(_read_untracked(site, path))
    return contracts


@cached
def _untracked_paths(site: Site) -> list[str]:
    """Return the contracts that wait for `git add`. To leave them out of an isolated run would pass it unjudged."""
    git = site.origin.git
    if not site.is_isolated or git is None:
        return []
    try:
        found = [paths.join(site.root, name) for name in git.untracked_files_named(CONTRACT_NAMES)]
    except GitError:  # The site then has every file.
        return []
    return [path for path in found if site.tree.is_folder(paths.parent(path))]


def _read_untracked(site: Site, path: str) -> Contract:
    inside_root = Tree(FencedStore(site.root, site.origin.tree.store))
    return read_contract(site, inside_root, path, paths.parent(path))


def lower_contracts(site: Site, directory: str, governing: Contract | None) -> list[Contract]:
    contracts: list[Contract] = []
    errors: list[str] = []
    for folder in at_or_below(folders_that_may_hold(site, CONTRACT_NAMES), directory)[1:]:
        if is_left_out(site, governing, folder, is_folder=True) or _has_another_root(site, folder):
            continue
        try:
            path = contract_file_in(site, folder)
            if path and not site.inventory.is_ignored(path) and not is_left_out(site, governing, path):
                contracts.append(read_contract(site, site.tree, path, folder))
        except ContextTestError as error:
            errors += error.messages
    if errors:
        raise ContextTestError(*errors)
    return contracts


def _has_another_root(site: Site, folder: str) -> bool:
    return any(site.tree.exists(paths.join(above, ".git")) for above in paths.upwards(folder, site.root)[:-1])


def is_left_out(site: Site, contract: Contract | None, path: str, *, is_folder: bool = False) -> bool:
    """Whether the contract's `ignore` covers `path`."""
    patterns = contract.ignore if contract else ()
    return any(matches_name(site, pattern, path, is_folder=is_folder) for pattern in patterns)


def read_contract(site: Site, tree: Tree, path: str, folder: str) -> Contract:
    # Without a contract, a run needs neither the YAML parser nor the validator.
    from ctxtest.contract.loading import load_contract

    return load_contract(site, tree, path, folder)
