"""`diff`: how the work tree, or a commit, changes each agent's context against a base."""

from collections.abc import Iterator, Sequence

from ctxtest.analysis.assertions import judge_job, plan_jobs, run_jobs
from ctxtest.analysis.changes import changes_between
from ctxtest.analysis.check import contracts_of
from ctxtest.analysis.findings import Occurrence, findings_only_in
from ctxtest.analysis.loosening import find_loosenings
from ctxtest.analysis.request import ResolvedRequest, in_commit
from ctxtest.analysis.revisions import Revision, find_revisions
from ctxtest.analysis.set_aside import listed_left_out, listed_waivers
from ctxtest.analysis.sweep import start_folders
from ctxtest.analysis.whole_sweep import sort_out_sweeps
from ctxtest.contract.absence import Explainer
from ctxtest.contract.model import Contract
from ctxtest.contract.setting_aside import applies_to
from ctxtest.discovery.scenarios import open_scenario
from ctxtest.discovery.view import project_bytes
from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.files.git import GitError, NotFetched
from ctxtest.files.project import Project
from ctxtest.files.versions import at_commit, comparable_work_tree
from ctxtest.findings import Code
from ctxtest.results.diff import Change, ContextChange, Diff, Size, UsedContract, VerdictChange
from ctxtest.results.states import Status


def diff_project(resolved: ResolvedRequest, base: str, head: str | None = None) -> Diff:
    """Return what differs for the agents between `base` and the work tree, or between the two commits named."""
    project = resolved.project
    git = project.origin.git
    if git is None:
        raise ContextTestError(f"{project.root} is not in a Git repository. Run git init, and commit.")
    try:
        old, new = find_revisions(git, base, head)
        with at_commit(project, git, old.commit) as before:
            if new is None:
                work_tree = comparable_work_tree(project)
                return _compare(before, resolved._replace(project=work_tree), old, None)
            with at_commit(project, git, new.commit) as after:
                return _compare_commits(before, after, resolved, old, new)
    except NotFetched as error:
        raise ContextTestError(
            "this partial clone lacks files of the commits to compare, and context-test never fetches. "
            "Run git fetch --refetch --no-filter (Git 2.36 or later), or clone without --filter."
        ) from error
    except GitError as error:
        raise ContextTestError(f"Git did not answer: {error}. diff needs git status to work here.") from error


def _compare_commits(
    before: Project, after: Project, resolved: ResolvedRequest, base: Revision, head: Revision
) -> Diff:
    try:
        return _compare(before, in_commit(resolved, after), base, head)
    except ContextTestError as error:  # The file of that name on the disk may be fine.
        raise ContextTestError(*(f"in {head.name}: {message}" for message in error.messages)) from error


def _compare(base_project: Project, after: ResolvedRequest, base: Revision, head: Revision | None) -> Diff:
    """Return the diff, with both sides judged by the contracts of `after`."""
    before = after._replace(project=base_project)
    runs = [(each, contracts_of(each)) for each in after.per_contract()]
    contracts = [contract for _, found in runs for contract in found]
    verdicts = tuple(change for each, found in runs for change in _verdict_changes(before, each, found))
    old_folders, new_folders = start_folders(before), start_folders(after)
    old, new = _problems(before), _problems(after)
    warnings = [warning for contract in contracts for warning in contract.warnings]
    try:
        loosened = find_loosenings(base_project, after)
    except ContextTestError as error:  # The change may be the one that repairs it.
        loosened = ()
        warnings += (f"The base's contract has an error, so it is not compared: {each}" for each in error.messages)
    return Diff(
        project_root=after.project.root,
        cwd=after.project.display_path(after.directory),
        base=base.name,
        base_commit=base.commit,
        strict=after.is_strict,
        loosened=loosened,
        contexts=_context_changes(before.project, after, sorted({*old_folders, *new_folders})),
        new_findings=findings_only_in(after.project, new, old),
        gone_findings=findings_only_in(before.project, old, new),
        verdicts=verdicts,
        contract_warnings=tuple(warnings),
        contracts=tuple(_used_contract(after.project, contract) for contract in contracts),
        head=head.name if head else None,
        head_commit=head.commit if head else None,
        waivers=listed_waivers(after.project, contracts),
        left_out=listed_left_out(after.project, contracts),
    )


def _context_changes(before: Project, resolved: ResolvedRequest, folders: Sequence[str]) -> tuple[ContextChange, ...]:
    """Return what changes for each agent, with folders that change alike put together, and losses first."""
    after = resolved.project
    starts = [resolved.shared_conditions(folder) for folder in folders]
    alike: dict[tuple[str, tuple[Change, ...], int], list[Size]] = {}
    for agent in resolved.targets:
        by_start = {start: changes_between(before, after, agent, start) for start in starts}
        told = {change.item for changes in by_start.values() for change in changes.own}
        for start, (own, below) in by_start.items():
            # A change further down is told from there, unless it shows only from up here.
            changes = (*own, *(change for change in below if change.item not in told))
            if changes:
                old = project_bytes(open_scenario(before, agent, start))
                new = project_bytes(open_scenario(after, agent, start))
                size = Size(before.display_path(start.cwd), old, new)
                alike.setdefault((agent, changes, new - old), []).append(size)
    contexts = [
        ContextChange(agent, tuple(size.cwd for size in sizes), changes, byte_change, tuple(sizes))
        for (agent, changes, byte_change), sizes in alike.items()
    ]
    contexts.sort(key=lambda context: not any(change.is_loss for change in context.changes))
    return tuple(contexts)


def _problems(resolved: ResolvedRequest) -> list[Occurrence]:
    reported = sort_out_sweeps([(each, ()) for each in resolved.per_contract()]).reported
    # Both sides have the same contract, so what its patterns match says nothing about the change.
    return [each for each in reported if each.problem.code is not Code.UNMATCHED_PATTERN]


def _verdict_changes(
    before: ResolvedRequest, after: ResolvedRequest, contracts: Sequence[Contract]
) -> Iterator[VerdictChange]:
    """Yield the verdicts of the new side's contracts that differ from those on the base's files."""
    jobs = plan_jobs(after, contracts, base=before.project)
    for job, trace in zip(jobs, run_jobs(after.project, jobs), strict=True):
        old = None
        if before.project.tree.is_folder(job.conditions.cwd) and applies_to(before.project, job.assertion):
            old = judge_job(before.project, job._replace(is_folder_gone=False), Explainer(searches=0)).status
        if trace.status is not (old or Status.PASS):
            yield VerdictChange(old, trace)


def _used_contract(project: Project, contract: Contract) -> UsedContract:
    is_committed = paths.is_inside(contract.path, project.root) and project.tree.is_file(contract.path)
    return UsedContract(project.display_path(contract.path), project.commit if is_committed else None)
