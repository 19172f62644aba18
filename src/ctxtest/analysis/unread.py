"""Finds the instructions, rules and skills that the project has for one agent and that a target never gets."""

from collections.abc import Callable, Collection, Iterator, Sequence
from enum import StrEnum
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from ctxtest.agents import AGENTS, adapter_for
from ctxtest.agents.kit.adapter import Agent, nothing_loads_later
from ctxtest.agents.kit.skills import SKILL_FILE
from ctxtest.analysis.findings import Occurrence
from ctxtest.analysis.folder_context import (
    FolderContext,
    folder_context,
    is_personal_name,
    is_scoped_rule,
    names_of_skill,
    statements_of,
)
from ctxtest.analysis.in_use import agents_in_use
from ctxtest.analysis.people_only import is_for_people_only
from ctxtest.analysis.problems import linked_as_text
from ctxtest.analysis.request import ResolvedRequest
from ctxtest.analysis.sweep import start_folders
from ctxtest.contract.locating import own_contract
from ctxtest.contract.model import Contract, is_left_out
from ctxtest.discovery.authored import authored_text
from ctxtest.discovery.folders import at_or_below, folders_that_may_hold, is_swept
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.findings import Code
from ctxtest.graph import Cause, Kind, Node, Place, Problem, SharedCause

if TYPE_CHECKING:
    from ctxtest.contract.entries import Assertion

MAX_POINTER_CHARACTERS = 400
_MAIN_NAMES = {agent.instruction_file for agent in AGENTS.values()}


class Lacking(StrEnum):
    """What a target lacks. It is the `subject` of the problem."""

    INSTRUCTIONS = "instructions"
    RULE = "rule"
    SKILLS = "skills"
    NESTED = "nested"
    """A subfolder's instructions, which the target gets only if it starts there."""


class _Loss(NamedTuple):
    """A file that `reader` gets, and a target does not."""

    kind: Lacking
    node: Node
    reader: Agent


def folders_to_compare(resolved: ResolvedRequest) -> list[str]:
    """Return the start folders of the targets, and those that may hold another agent's context, sorted."""
    project = resolved.project
    names = tuple(name for agent in AGENTS.values() for name in agent.own_names)
    others = [
        folder
        for folder in at_or_below(folders_that_may_hold(project, names), resolved.directory)
        if is_swept(project, folder) and not is_left_out(project, resolved.contract, folder, is_folder=True)
    ]
    return sorted({*start_folders(resolved), *others})


def unread_problems(resolved: ResolvedRequest, folders: Sequence[str]) -> list[Occurrence]:
    """Return a problem for each target and each file of `folders` that only other agents get.

    A file is judged from its own folder. A start below that folder lacks it too.
    """
    project = resolved.project
    in_use = agents_in_use(resolved)
    named = resolved.request.targets or (resolved.contract and resolved.contract.targets) or ()

    @cache
    def problems_in(folder: str) -> list[tuple[Problem, str]]:
        found = []
        for target, loss in _losses_in(resolved, folder, in_use):
            is_used = target.agent.id in in_use or target.agent.id in named
            found.append((_problem(target, loss, is_used), target.agent.id))
        return found

    @cache
    def context_in(agent: str, folder: str) -> FolderContext:
        return _context(resolved, agent, folder)

    swept = {resolved.directory, *folders}
    occurrences: list[Occurrence] = []
    for start in folders:
        is_inspected = start == resolved.directory
        if project.inventory.submodule_around(start) and not is_inspected:
            continue
        for folder in paths.upwards(start, project.root):
            occurrences += (Occurrence(problem, agent, start) for problem, agent in problems_in(folder))
        if not is_inspected:
            above = [folder for folder in paths.upwards(paths.parent(start), resolved.directory) if folder in swept]
            occurrences += _unread_from_above(resolved, start, above, context_in)
    return occurrences


def _context(resolved: ResolvedRequest, agent: str, folder: str) -> FolderContext:
    conditions = resolved.conditions(folder, resolved.contract)
    if conditions.touching is not None:
        conditions = conditions._replace(touching=None)
    return folder_context(resolved.project, agent, conditions)


def _losses_in(
    resolved: ResolvedRequest, folder: str, in_use: Collection[str]
) -> Iterator[tuple[FolderContext, _Loss]]:
    """Yield each target with each file of `folder` that it lacks, unless the contract says that it should."""
    project = resolved.project
    readers = [
        _context(resolved, agent, folder)
        for agent in in_use
        if agent in resolved.targets or _has_files_for(project, AGENTS[agent], folder)
    ]
    targets = [_context(resolved, agent, folder) for agent in resolved.targets]
    for target in targets:
        others = [reader for reader in readers if reader is not target]
        for loss in (*_lacking_files(target, others), *_lacking_skills(target, others)):
            path = loss.node.path
            # The sweep reports a near miss only if no target reads it.
            is_read = any(each.considers(project.tree.resolve(path)) for each in targets)
            is_misplaced = not is_read and target.is_near_miss(path)
            if not is_misplaced and not _is_guarded(resolved, target, loss.node):
                yield target, loss


def _has_files_for(project: Project, agent: Agent, folder: str) -> bool:
    return any(project.tree.exists(paths.join(folder, name)) for name in agent.context_names)


def _is_the_teams(project: Project, path: str) -> bool:
    """Return whether a file has text of its own that everyone who clones the repository gets."""
    real = project.tree.resolve(path)
    if not paths.is_inside(real, project.root) or is_personal_name(path) or linked_as_text(project, path):
        return False
    return not project.inventory.is_ignored(path) and not project.inventory.is_ignored(real)


def _lacking_files(target: FolderContext, others: Sequence[FolderContext]) -> Iterator[_Loss]:
    """Yield the rules that the target lacks, and the instruction files too if the folder has none for it.

    A team that writes a file for each agent means them to differ, so those are not compared.
    """
    project = target.project
    if target.is_unknown_for_instructions:
        return
    has_instructions = target.has_instructions()
    lacks_main_file = False
    lacking: set[str] = set()
    for other in others:
        for node in other.given_files:
            real = project.tree.resolve(node.path)
            if real in lacking or target.considers(real):
                continue
            # Once the target is told to take another file as its instructions, the rules come on top of that.
            is_on_top = has_instructions or (lacks_main_file and node.patterns is not None)
            is_rule = is_scoped_rule(node) or (node.kind is Kind.RULE and is_on_top)
            if not is_rule and (has_instructions or _has_faulty_instructions(target)):
                continue
            if target.gets_all_of(statements_of(project, node)) or _only_points_at(target, node):
                continue
            if not _is_the_teams(project, node.path):
                continue
            lacking.add(real)
            lacks_main_file = lacks_main_file or node.kind is Kind.INSTRUCTION
            if node.imported_by and project.tree.resolve(node.imported_by.path) in lacking:
                continue  # The importing file stands for it.
            yield _Loss(Lacking.RULE if is_rule else Lacking.INSTRUCTIONS, node, other.agent)


def _has_faulty_instructions(target: FolderContext) -> bool:
    """Return whether the folder has an instruction file for the target under a wrong name, or in a wrong place."""
    folders = [target.folder, *(paths.join(target.folder, name) for name in target.agent.own_folders)]
    return any(paths.parent(path) in folders and ".m" in paths.name_of(path).lower() for path in target.faulty_paths)


def _only_points_at(target: FolderContext, node: Node) -> bool:
    """Return whether `node` is a stub that only names a file that the target gets, and so has nothing to lose."""
    lines = statements_of(target.project, node)
    if sum(map(len, lines)) > MAX_POINTER_CHARACTERS:
        return False
    names = {paths.name_of(path) for path in target.considered_files} & _MAIN_NAMES
    return any(all(name in line for line in lines) for name in names)


def _lacking_skills(target: FolderContext, others: Sequence[FolderContext]) -> Iterator[_Loss]:
    """Yield one file for each skill that others list, and that the target has under no name."""
    project = target.project
    if target.is_unknown_for_skills:
        return
    lacking: set[str] = set()
    for other in others:
        for node in other.given_skills:
            if target.considers(project.tree.resolve(node.path)):
                continue
            names = names_of_skill(node)
            if not names.isdisjoint(target.skill_names) or not names.isdisjoint(lacking):
                continue
            if _has_faulty_skill(target, names) or not _is_the_teams(project, node.path):
                continue
            lacking |= names
            if not is_for_people_only(project, node.path):
                yield _Loss(Lacking.SKILLS, node, other.agent)


def _has_faulty_skill(target: FolderContext, names: set[str]) -> bool:
    """Return whether the target's skills folder, or a skill in it with one of `names`, has a fault of its own."""
    for skills in target.agent.skill_folders:
        top = paths.join(target.folder, skills)
        places = paths.upwards(top, target.folder)
        for name in names:
            skill = paths.join(top, name)
            files = target.project.inventory.listing(skill)
            places += [skill, f"{skill}.md", *(paths.join(skill, file) for file in files)]
        if not target.faulty_paths.isdisjoint(places):
            return True
    return False


def _is_guarded(resolved: ResolvedRequest, target: FolderContext, node: Node) -> bool:
    """Return whether an `unavailable` assertion says that the target must not get `node` in this folder."""
    project = resolved.project
    contracts = [resolved.contract]
    if resolved.request.contract is None:
        contracts.append(own_contract(project, target.folder))
    for contract in filter(None, contracts):
        from ctxtest.contract.setting_aside import judged_assertions

        for guard in (item for assertion in judged_assertions(project, contract) for item in assertion.items()):
            is_for_target = target.agent.id in (guard.targets or resolved.targets_under(contract))
            if guard.is_guard and is_for_target and _guard_covers(project, contract, guard, target.folder, node):
                return True
    return False


def _guard_covers(project: Project, contract: Contract, guard: "Assertion", folder: str, node: Node) -> bool:
    """Return whether `guard` names `node` or its text. One that states `cwd` must look from `folder` or below."""
    # Only a run with a contract needs these.
    from ctxtest.contract.start_folders import expand_cwd
    from ctxtest.contract.subjects import subject_of

    whole_file = node._replace(text=authored_text(project, node.path))
    if not subject_of(project, guard).find(whole_file):
        return False
    patterns = guard.cwd or contract.cwd
    if not patterns:
        return True
    starts = (start for pattern in patterns for start in expand_cwd(project, contract, pattern, lambda: [folder]))
    return any(paths.is_inside(start, folder) for start in starts)


def _unread_from_above(
    resolved: ResolvedRequest, folder: str, starts: Sequence[str], context_in: Callable[[str, str], FolderContext]
) -> Iterator[Occurrence]:
    """Yield the instruction files of `folder` for each target that loads nothing after a start in one of `starts`."""
    project = resolved.project
    for agent in resolved.targets:
        if adapter_for(agent).reach is not nothing_loads_later:
            continue
        for node in context_in(agent, folder).given_files:
            if project.inventory.is_ignored(node.path):
                continue
            problem = _nested_problem(project, AGENTS[agent], node.path)
            statements = statements_of(project, node)
            for start in starts:
                above = context_in(agent, start)
                if above.is_unknown_for_instructions or above.gets_all_of(statements):
                    continue
                if not _is_guarded(resolved, above, node):
                    yield Occurrence(problem, agent, start)


def _nested_problem(project: Project, agent: Agent, path: str) -> Problem:
    folder = project.display_path(paths.parent(path))
    or_below = " or below" if agent.reads_parent_folders else ""
    message = f"{agent.title} loads {project.display_path(path)} only if it starts in {folder}{or_below}."
    fix = f"Start {agent.title} there, or tell it in the root's {agent.instruction_file} to read that file."
    shared = SharedCause(
        Place(project.root),
        f"{agent.title} loads a subfolder's instructions only if it starts there{or_below}.",
        f"Start {agent.title} there, or tell it in the root's {agent.instruction_file} to read those files.",
        subject=f"{agent.id} {Lacking.NESTED}",
    )
    return Problem(Code.UNREAD_CONTEXT, Place(path), message, fix, True, shared, Lacking.NESTED.value)


def _problem(target: FolderContext, loss: _Loss, is_used: bool) -> Problem:
    project, agent = target.project, target.agent
    path = project.tree.resolve(loss.node.path)
    shown = project.display_path(path)
    if loss.kind is Lacking.SKILLS:
        message = f"{agent.title} lacks the skill {loss.node.name}, which {loss.reader.title} lists."
        fix = _skill_fix(target, loss.node)
    elif loss.kind is Lacking.RULE:
        message = f"{agent.title} never gets the rule {shown}, which {loss.reader.title} reads."
        fix = _rule_fix(target, loss.node)
    else:
        folder = "the root" if target.folder == project.root else project.display_path(target.folder)
        message = f"{agent.title} gets no instructions from {folder}, where {loss.reader.title} gets {shown}."
        fix = _instructions_fix(target, loss.node)
    cannot_have_it = loss.kind is Lacking.RULE and agent.rule_folder is None
    harmless = cannot_have_it or not is_used or _is_left_to_the_model(target, loss)
    shared = _shared_cause(project, agent, loss.kind)
    return Problem(Code.UNREAD_CONTEXT, Place(path), message, fix, harmless, shared, loss.kind.value)


def _is_left_to_the_model(target: FolderContext, loss: _Loss) -> bool:
    """Return whether a rule is only offered by its own agent, or is one that the target's model can fetch."""
    if loss.node.kind is not Kind.RULE:
        return False
    can_fetch = target.is_told_of(loss.node.path) or target.has_as_skill(loss.node)
    return can_fetch or loss.node.reason.cause is Cause.ON_REQUEST


def _shared_cause(project: Project, agent: Agent, kind: Lacking) -> SharedCause:
    """Return what makes one finding of a target's skills, and one of its instructions and rules."""
    if kind is Lacking.SKILLS:
        message = f"{agent.title} lacks skills that another agent lists."
        fix = f"For each, add a link to its folder in {agent.skill_folders[0]}."
    else:
        kind = Lacking.INSTRUCTIONS
        message = f"{agent.title} never gets instructions that the project has for another agent."
        fix = f"Link to each file from a new {agent.instruction_file} in its folder, or copy its text into that file."
        if agent.rule_folder:
            fix += f" Copy a rule into {agent.rule_folder}, with its scope."
    return SharedCause(Place(project.root), message, fix, subject=f"{agent.id} {kind}")


def _instructions_fix(target: FolderContext, node: Node) -> str:
    project = target.project
    main_file = project.display_path(target.main_file)
    if node.kind is Kind.INSTRUCTION and not project.tree.is_present(target.main_file):
        return f"Add {main_file} as a link to {project.display_path(node.path)}."
    return f"Copy its text into {main_file}."


def _rule_fix(target: FolderContext, node: Node) -> str:
    agent = target.agent
    if agent.rule_folder:
        folder = target.project.display_path(paths.join(target.folder, agent.rule_folder))
        return f"Add a rule with the same text and scope in {folder}."
    if is_scoped_rule(node):
        return f"{agent.title} has no scoped rules. Say in {agent.instruction_file} when to read this file."
    return _instructions_fix(target, node)


def _skill_fix(target: FolderContext, node: Node) -> str:
    project = target.project
    skill = paths.parent(node.path)
    link = paths.join(paths.join(target.folder, target.agent.skill_folders[0]), paths.name_of(skill))
    if project.tree.is_present(link):
        return f"Copy the skill's files into {project.display_path(link)}, which has no {SKILL_FILE}."
    return f"Add {project.display_path(link)} as a link to {project.display_path(project.tree.resolve(skill))}."
