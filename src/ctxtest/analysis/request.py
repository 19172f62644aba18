"""What was asked for, and the project and contract that it comes to."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from ctxtest.agents import AGENTS, DEFAULT_TARGETS
from ctxtest.agents.kit.adapter import MAIN_CONVERSATION, Moment
from ctxtest.analysis.in_use import agents_in_use
from ctxtest.contract.locating import lower_contracts, nearest_contract, own_contract, read_contract, with_own_entries
from ctxtest.contract.model import Contract
from ctxtest.discovery.scenarios import StartConditions
from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.files.project import Project, open_project
from ctxtest.files.store import with_slashes
from ctxtest.files.tree import Tree
from ctxtest.host import Host
from ctxtest.wording import choices, closest

if TYPE_CHECKING:
    from ctxtest.contract.patterns import PathPattern

ALL_TARGETS = "all"
TARGETS_IN_USE = "auto"
TARGET_GROUPS = (TARGETS_IN_USE, ALL_TARGETS)
"""The words that `--target` takes besides the ids of agents."""


class Request(NamedTuple):
    """The options of a run, as the user typed them."""

    directory: str = "."
    contract: str | None = None
    targets: tuple[str, ...] = ()
    touching: tuple[str, ...] | None = None
    home: str | None = None
    isolated: bool = False
    strict: bool = False
    moment: Moment = MAIN_CONVERSATION
    strict_outside_root: bool = False
    """A strict run also objects to warnings about personal and managed files."""
    more_contracts: tuple[str, ...] = ()
    """Those that were named after `contract`."""


class ResolvedRequest(NamedTuple):
    """A request with its project opened, its paths made absolute and its governing contracts read."""

    project: Project
    directory: str
    contract: Contract | None
    """The one that governs the inspection."""
    request: Request
    """With `targets` as agent ids in lower case, and `touching` absolute."""
    more_contracts: tuple[Contract, ...] = ()
    """Those that were named after `contract`. Each governs as if it were the only one."""
    typed_targets: tuple[str, ...] = ()
    """The words of `--target`, with the groups among them."""

    def per_contract(self) -> list["ResolvedRequest"]:
        """Return the project as each governing contract alone would have it. There is one even with no contract."""
        return [self._replace(contract=each, more_contracts=()) for each in (self.contract, *self.more_contracts)]

    @property
    def targets(self) -> tuple[str, ...]:
        """Return the agents that any governing contract is checked for."""
        agents = (agent for each in self.per_contract() for agent in self.targets_under(each.contract))
        return tuple(dict.fromkeys(agents))

    @property
    def is_strict(self) -> bool:
        """Return whether the command line or any governing contract asks for a strict run."""
        return self.request.strict or any(each.strict for each in (self.contract, *self.more_contracts) if each)

    def ignore_under(self, contract: Contract | None) -> tuple["PathPattern", ...]:
        """Return the `ignore` patterns of `contract` and of the one that governs."""
        return tuple(dict.fromkeys(pattern for each in (self.contract, contract) if each for pattern in each.ignore))

    def targets_under(self, contract: Contract | None) -> tuple[str, ...]:
        """Return the agents of the command line, or else of `contract`, or else the default ones."""
        return self.request.targets or (contract and contract.targets) or DEFAULT_TARGETS

    def conditions(
        self, cwd: str, contract: Contract | None, touching: tuple[str, ...] | None = None
    ) -> StartConditions:
        """Return the conditions of a start in `cwd`.

        The files read are an assertion's `touching`, or else the command line's, or else the contract's.
        """
        for stated in (touching, self.request.touching, contract.touching if contract else None):
            if stated is not None:
                touching = self._touched_files(stated)
                break
        return StartConditions(cwd, contract.assume if contract else (), touching, contract.plugins if contract else ())

    def _touched_files(self, stated: tuple[str, ...]) -> tuple[str, ...]:
        """Return the files that the entries of `touching` stand for, with each pattern expanded."""
        from ctxtest.contract.matching_files import touched_files

        return tuple(path for written in stated for path in touched_files(self.project, self._touched_file(written)))

    def _touched_file(self, written: str) -> str:
        """Return the absolute path of an entry of `touching`.

        A leading `/` is the top of the file system, or the root as in a pattern: whichever has the folder.
        """
        project = self.project
        path = project.by_way_of_root(project.machine.path_from(written, project.root))
        if not written.startswith("/") or paths.is_inside(path, project.root) or project.tree.exists(path):
            return path
        from_root = paths.normalize(paths.join(project.root, written.lstrip("/")))
        return from_root if project.tree.is_folder(paths.parent(from_root)) else path

    @property
    def own_conditions(self) -> StartConditions:
        """Return the conditions of a start in the inspected folder."""
        return self.shared_conditions(self.directory)

    def shared_conditions(self, cwd: str) -> StartConditions:
        """Return all that the governing contracts state together. An answer on which they disagree is left open."""
        per_contract = [self.conditions(cwd, each.contract) for each in self.per_contract()]
        stated = {pair for conditions in per_contract for pair in conditions.assume}
        assume = sorted((assumption, answer) for assumption, answer in stated if (assumption, not answer) not in stated)
        lists = [conditions.touching for conditions in per_contract if conditions.touching is not None]
        touching = tuple(dict.fromkeys(path for files in lists for path in files)) if lists else None
        plugins = dict.fromkeys(plugin for conditions in per_contract for plugin in conditions.plugins)
        return StartConditions(cwd, tuple(assume), touching, tuple(plugins), self.request.moment)


def resolve_request(request: Request, host: Host, *, with_contract: bool = True) -> ResolvedRequest:
    """Return `request` with its project and contracts, or raise the errors of all its options together."""
    disk_tree = Tree(host.disk)
    errors = _unknown_targets(request.targets)
    directory = _folder(disk_tree, host, request.directory, "", errors)
    machine = host.machine
    if request.home is not None:
        machine = machine._replace(home=_folder(disk_tree, host, request.home, "--home ", errors))
    named = [
        _contract_path(disk_tree, host, directory, text, errors) for text in (request.contract, *request.more_contracts)
    ]
    if errors:
        raise ContextTestError(*errors)
    project = open_project(directory, machine, host.disk)
    if request.isolated:
        project = _isolated(project, request)
        if not project.tree.is_folder(directory):
            raise ContextTestError(
                f"{request.directory} has no tracked files. Run git add there, or leave out --isolated."
            )
    request = request._replace(
        targets=tuple(dict.fromkeys(target.lower() for target in request.targets)),
        touching=request.touching and tuple(typed_path(project, host, directory, path) for path in request.touching),
    )
    if contracts := _read_named(project, disk_tree, directory, [path for path in named if path]):
        resolved = ResolvedRequest(project, directory, contracts[0], request, tuple(contracts[1:]))
    else:
        contract = nearest_contract(project, directory) if with_contract else None
        resolved = ResolvedRequest(project, directory, contract, request)
    if with_contract:
        resolved = with_generated(resolved, _generated_patterns(resolved))
    return _with_targets(resolved._replace(typed_targets=request.targets))


def _isolated(project: Project, request: Request) -> Project:
    from ctxtest.files.versions import isolated

    return isolated(project, keeps_home=True) if request.home else isolated(project)


def with_generated(resolved: ResolvedRequest, patterns: Sequence[str]) -> ResolvedRequest:
    """Return the request with the files that `patterns` match as the project's own."""
    if not patterns:
        return resolved
    from ctxtest.contract.outputs import with_outputs

    project = with_outputs(resolved.project.origin, patterns)
    if resolved.project.is_isolated:
        project = _isolated(project, resolved.request)
    return resolved._replace(project=project)


def _generated_patterns(resolved: ResolvedRequest) -> list[str]:
    """Return the `generated` of the governing contracts and of the repository's own, whichever of them run."""
    project, directory = resolved.project, resolved.directory
    contracts = [resolved.contract, *resolved.more_contracts]
    # A run that needs one of these contracts reports its errors itself.
    with suppress(ContextTestError):
        own = resolved.contract if resolved.request.contract is None else own_contract(project, directory)
        contracts.append(own)
        contracts += lower_contracts(project, directory, own)
    return [pattern.text for contract in contracts if contract for pattern in contract.generated]


def in_commit(resolved: ResolvedRequest, project: Project) -> ResolvedRequest:
    """Return the request for a commit's `project`, with the contracts and the agents in use of that commit.

    A contract that is named with `--contract`, and that the commit lacks, stays as it is.
    """
    if resolved.request.contract is None:
        return _with_targets(resolved._replace(project=project, contract=nearest_contract(project, resolved.directory)))
    named = []
    for contract in filter(None, (resolved.contract, *resolved.more_contracts)):
        if paths.is_inside(contract.path, project.root) and project.tree.is_file(contract.path):
            named.append(read_contract(project, project.tree, contract.path, contract.folder))
        else:
            named.append(contract)
    named = [with_own_entries(project, resolved.directory, contract) for contract in named]
    return _with_targets(resolved._replace(project=project, contract=named[0], more_contracts=tuple(named[1:])))


def _with_targets(resolved: ResolvedRequest) -> ResolvedRequest:
    return resolved._replace(request=resolved.request._replace(targets=_expand_targets(resolved)))


def _expand_targets(resolved: ResolvedRequest) -> tuple[str, ...]:
    """Return the targets of the command line, with each group replaced by its agents."""
    agents: list[str] = []
    for target in resolved.typed_targets:
        if target == ALL_TARGETS:
            agents += AGENTS
        elif target == TARGETS_IN_USE:
            agents += agents_in_use(resolved)
        else:
            agents.append(target)
    return tuple(dict.fromkeys(agents))


def _read_named(project: Project, tree: Tree, directory: str, contract_paths: list[str]) -> list[Contract]:
    """Return each named contract once. The errors of all of them are raised together."""
    contracts: list[Contract] = []
    errors: list[str] = []
    for path in dict.fromkeys(contract_paths):
        folder = paths.parent(path)
        is_above = paths.is_inside(directory, folder) and paths.is_inside(folder, project.root)
        try:
            contracts.append(read_contract(project, tree, path, folder if is_above else directory))
        except ContextTestError as error:
            errors += error.messages
    if errors:
        raise ContextTestError(*errors)
    return [with_own_entries(project, directory, contract) for contract in contracts]


def typed_path(project: Project, host: Host, directory: str, text: str) -> str:
    """Return the absolute path of a file that is named on the command line.

    It is taken from the shell's folder, the root or the start folder: the first where it exists.
    """
    text = text.replace("\\", "/")
    bases = [base for base in (host.shell_folder, project.root, directory) if paths.is_inside(base, project.root)]
    candidates = [project.by_way_of_root(project.machine.path_from(text, base)) for base in bases]
    from_shell = project.by_way_of_root(project.machine.path_from(text, host.shell_folder))
    if paths.is_inside(from_shell, project.root):
        candidates.append(from_shell)
    return next(filter(project.tree.exists, candidates), candidates[0])


def _unknown_targets(targets: tuple[str, ...]) -> list[str]:
    """Return an error for each target that is neither an agent's id nor a group."""
    known = (*AGENTS, *TARGET_GROUPS)
    errors = []
    for target in (target for target in targets if target.lower() not in known):
        similar = closest(target, known)
        advice = f"Did you mean {similar}?" if similar else f"Use {choices(known)}."
        errors.append(f"--target cannot be {target!r}. {advice}")
    return errors


def _folder(tree: Tree, host: Host, text: str, option: str, errors: list[str]) -> str:
    """Return the real path of the folder that `text` names. If there is none, add to `errors`."""
    path = host.absolute(text)
    host.disk.allow_share(path)
    if not tree.is_folder(path):
        problem = "is not a folder" if tree.exists(path) else "does not exist"
        errors.append(f"{option}{text} {problem}. Name a folder.")
    return tree.resolve(path)


def _contract_path(tree: Tree, host: Host, directory: str, text: str | None, errors: list[str]) -> str | None:
    """Return the path of a named contract. If it is not found, add to `errors` and return None."""
    if text is None:
        return None
    for folder in (host.shell_folder, directory):
        path = paths.join(folder, with_slashes(text))
        if tree.exists(path):
            return paths.join(tree.resolve(paths.parent(path)), paths.name_of(path))
    errors.append(f"--contract {text} was not found from this folder or from the inspected one. Correct the path.")
    return None
