"""The whole check: inspect, compare the agents, sweep, and judge the contracts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ctxtest.agents import AGENTS, DEFAULT_TARGETS
from ctxtest.analysis.findings import Occurrence, merge, severity_of
from ctxtest.analysis.inspection import differences, inspect
from ctxtest.analysis.plugins import checked_plugins, plugin_notes
from ctxtest.analysis.request import ResolvedRequest
from ctxtest.analysis.sweep import start_folders
from ctxtest.analysis.whole_sweep import sort_out_sweeps
from ctxtest.contract.locating import contract_file_in, lower_contracts, untracked_contracts
from ctxtest.contract.model import Contract, is_left_out
from ctxtest.discovery.folders import at_or_below, folders_that_may_hold, is_swept
from ctxtest.discovery.generated import may_lack_outputs
from ctxtest.files import paths
from ctxtest.findings import Severity
from ctxtest.results.check import Finding, Inspection, Report, Summary
from ctxtest.results.states import Status

if TYPE_CHECKING:
    from ctxtest.results.verdicts import LeftOut, ListedWaiver, Trace


class Checked(NamedTuple):
    """A report, with the occurrences that its findings were merged from."""

    report: Report
    occurrences: list[Occurrence]


def contracts_of(resolved: ResolvedRequest) -> list[Contract]:
    """Return the contracts to run under a project that has at most one governing contract."""
    project, directory, contract = resolved.project, resolved.directory, resolved.contract
    governing = [contract] if contract else []
    if resolved.request.contract is not None:
        return governing
    return governing + lower_contracts(project, directory, contract) + untracked_contracts(project, directory, contract)


def check_project(resolved: ResolvedRequest) -> Report:
    """Return the report of a whole check."""
    return check_in_detail(resolved).report


def check_in_detail(resolved: ResolvedRequest, *, fingerprinted: bool = True) -> Checked:
    """Return the report of a whole check, and which agent meets each problem in which start folder.

    Without `fingerprinted`, the findings and the sources have no fingerprints, which only programs read.
    """
    project, contract, conditions = resolved.project, resolved.contract, resolved.own_conditions
    runs = [(each, contracts_of(each)) for each in resolved.per_contract()]
    contracts = [each for _, found in runs for each in found]
    folders = start_folders(resolved)
    traces = tuple(trace for each, found in runs for trace in _traces(each, found))
    reported, allowed = sort_out_sweeps(runs)
    fixable = 0
    if any(severity_of(occurrence.problem) is Severity.WARNING for occurrence in reported):
        from ctxtest.analysis.fixable import advise

        reported, fixable = advise(project, reported)
    findings = merge(project, reported, fingerprinted=fingerprinted)
    inspections = [_inspection(resolved, agent, reported, fingerprinted) for agent in resolved.targets]
    contract_paths = tuple(project.display_path(each.path) for each in contracts)
    notes_to_act_on, other_notes = _notes(resolved, contracts)
    waivers, left_out = _set_aside(resolved, contracts)
    waived = {waiver.id for waiver in waivers if waiver.is_in_force}
    summary = _summary(traces, findings, allowed=len(merge(project, allowed)), fixable=fixable)
    report = Report(
        project_root=project.root,
        cwd=project.display_path(resolved.directory),
        task=contract.task if contract else None,
        contract_path=project.display_path(contract.path) if contract else None,
        isolated=project.is_isolated,
        strict=resolved.is_strict,
        strict_outside_root=resolved.request.strict_outside_root,
        start_folders=tuple(map(project.display_path, folders)),
        targets=tuple(inspections),
        traces=traces,
        differences=differences(project, resolved.targets, conditions),
        findings=findings,
        contract_warnings=tuple(dict.fromkeys(warning for each in contracts for warning in each.warnings)),
        notes=(*notes_to_act_on, *other_notes),
        notes_to_act_on=tuple(notes_to_act_on),
        summary=summary._replace(waived=len(waived), left_out=len(left_out)),
        waivers=waivers,
        left_out=left_out,
        plugins=tuple(checked_plugins(resolved)) or None,
        contract_paths=contract_paths if resolved.more_contracts else None,
    )
    return Checked(report, reported)


def _summary(traces: Sequence["Trace"], findings: Sequence[Finding], allowed: int, fixable: int) -> Summary:
    statuses = Counter(trace.status for trace in traces)
    severities = Counter(finding.severity for finding in findings)
    return Summary(
        passed=statuses[Status.PASS],
        failed=statuses[Status.FAIL],
        unknown=statuses[Status.UNKNOWN],
        warnings=severities[Severity.WARNING],
        infos=severities[Severity.INFO],
        allowed=allowed,
        fixable=fixable,
    )


def _notes(resolved: ResolvedRequest, contracts: Sequence[Contract]) -> tuple[list[str], list[str]]:
    """Return sentences on what this run leaves out: those that need action, and those that only inform."""
    to_act_on = [resolved.project.git_failure, *_untracked_contract_notes(resolved, contracts)]
    others: list[str | None] = [
        *_lower_strict_notes(resolved, contracts),
        *_other_agents(resolved),
        *plugin_notes(resolved),
    ]
    if may_lack_outputs(resolved.project):
        from ctxtest.analysis.absent_outputs import absent_note

        to_act_on.append(absent_note(resolved.project))
    if resolved.project.is_isolated:
        from ctxtest.analysis.untracked import untracked_notes

        untracked = untracked_notes(resolved)
        to_act_on.append(untracked.not_added)
        others.append(untracked.ignored)
    return [note for note in to_act_on if note], [note for note in others if note]


def _set_aside(
    resolved: ResolvedRequest, contracts: Sequence[Contract]
) -> tuple[tuple["ListedWaiver", ...], tuple["LeftOut", ...]]:
    """Return the waivers of the contracts, and the assertions that `if_exists` leaves out."""
    if not contracts:
        return (), ()
    from ctxtest.analysis.set_aside import listed_left_out, listed_waivers

    return listed_waivers(resolved.project, contracts), listed_left_out(resolved.project, contracts)


def _traces(resolved: ResolvedRequest, contracts: Sequence[Contract]) -> tuple["Trace", ...]:
    if not contracts:
        return ()
    # Only a run with a contract needs the evaluators.
    from ctxtest.analysis.assertions import plan_jobs, run_jobs

    return run_jobs(resolved.project, plan_jobs(resolved, contracts))


def _inspection(
    resolved: ResolvedRequest, agent: str, occurrences: list[Occurrence], fingerprinted: bool
) -> Inspection:
    """Return what `agent` gets in the inspected folder, with the findings that it meets there."""
    own = [each for each in occurrences if each.agent == agent and each.folder in (resolved.directory, None)]
    findings = merge(resolved.project, own, among=occurrences, fingerprinted=fingerprinted)
    return inspect(resolved.project, agent, resolved.own_conditions, findings, fingerprinted=fingerprinted)


def _other_agents(resolved: ResolvedRequest) -> Iterator[str]:
    """Yield a note for each agent that the project has files for, and that is no target."""
    project = resolved.project
    checked = {name for target in resolved.targets for name in AGENTS[target].context_names}
    for agent in AGENTS.values():
        # A default target is left out only on purpose.
        if agent.id in resolved.targets or agent.id in DEFAULT_TARGETS:
            continue
        names = tuple(name for name in agent.own_names if name not in checked)
        folders = at_or_below(folders_that_may_hold(project, names), resolved.directory)
        folders = [folder for folder in folders if is_swept(project, folder)]
        for path in (paths.join(folder, name) for folder in folders for name in names):
            if project.tree.exists(path) and not _is_out_of_sight(resolved, path):
                shown = project.display_path(path)
                yield f"{shown} is for {agent.id}, which was not checked. To check it, add --target {agent.id}."
                break


def _is_out_of_sight(resolved: ResolvedRequest, path: str) -> bool:
    return resolved.project.inventory.is_ignored(path) or is_left_out(resolved.project, resolved.contract, path)


def _lower_strict_notes(resolved: ResolvedRequest, contracts: Sequence[Contract]) -> Iterator[str]:
    for contract in contracts:
        if contract.strict and not resolved.is_strict:
            path, folder = resolved.project.display_path(contract.path), resolved.project.display_path(contract.folder)
            yield f"{path} is strict, but does not govern this run. To hold to it, check the folder {folder}."


def _untracked_contract_notes(resolved: ResolvedRequest, contracts: Sequence[Contract]) -> Iterator[str]:
    """Yield, for an isolated run, a note on each contract that a fresh clone lacks."""
    project = resolved.project
    if not project.is_isolated or resolved.request.contract is not None:
        return
    for contract in contracts:
        if not project.tree.exists(contract.path):
            shown = project.display_path(contract.path)
            yield f"{shown} is not tracked, so a fresh clone will not run it. Run git add on it."
    if resolved.contract is None:
        for folder in paths.upwards(resolved.directory, project.root):
            path = contract_file_in(project.origin, folder)
            if path:
                shown = project.display_path(path)
                yield f"Git ignores {shown}, so --isolated leaves it out. To run it, name it with --contract."
