"""`diff`: how the work tree changes each agent's context against a commit."""

from collections.abc import Iterator, Sequence
from functools import partial

from ctxtest.analysis.assertions import judge_job, plan_jobs, run_jobs
from ctxtest.analysis.check import contracts_of
from ctxtest.analysis.context_changes import changes_between
from ctxtest.analysis.findings import Occurrence, identity, merge
from ctxtest.analysis.request import ResolvedRequest
from ctxtest.analysis.suppressions import sort_out_sweeps
from ctxtest.analysis.sweep import start_folders
from ctxtest.contract.absence import Explainer
from ctxtest.contract.model import Contract
from ctxtest.discovery.scenarios import open_scenario
from ctxtest.discovery.view import project_bytes
from ctxtest.errors import ContextTestError
from ctxtest.files.forms import at_commit, without_ignored
from ctxtest.files.git import Git, GitError
from ctxtest.files.project import Project
from ctxtest.findings import Code
from ctxtest.results.check import Finding, Status
from ctxtest.results.diff import Change, ContextChange, Diff, Size, VerdictChange


def diff_project(resolved: ResolvedRequest, base: str) -> Diff:
    git = resolved.project.origin.git
    if git is None:
        raise ContextTestError(f"{resolved.project.root} is not in a Git repository. Run git init, and commit.")
    try:
        commit = git.commit_of(base)
        if commit is None:
            raise ContextTestError(_unknown_base(git, base))
        after = (
            resolved if resolved.project.is_isolated else resolved._replace(project=without_ignored(resolved.project))
        )
        with at_commit(after.project, git, commit) as project:
            return _compare(after._replace(project=project), after, base, commit)
    except GitError as error:
        raise ContextTestError(f"Git did not answer: {error}. diff needs git status to work here.") from error


def _unknown_base(git: Git, base: str) -> str:
    from shlex import quote

    branch = base.removeprefix("origin/")
    fetch = "git fetch origin " + quote(f"{branch}:refs/remotes/origin/{branch}" if branch != base else base)
    if git.is_shallow():
        command = "git fetch --unshallow" if base.startswith("HEAD") or "~" in base or "^" in base else fetch
        return f"{base} is not in this shallow clone. Run {command}, or check out with fetch-depth: 0."
    if git.commit_of("HEAD") is None:
        return "there is no commit to compare with yet. Run git commit first."
    if git.commit_of(f"origin/{base}"):
        return f"{base} is not a local branch. Run context-test diff {quote(f'origin/{base}')}."
    return f"{base} is not a commit here. See git branch --all for the names, or run {fetch}."


def _compare(before: ResolvedRequest, after: ResolvedRequest, base: str, commit: str) -> Diff:
    runs = [(each, contracts_of(each)) for each in after.per_contract()]
    contracts = [contract for _, found in runs for contract in found]
    verdicts = tuple(change for each, found in runs for change in _verdict_changes(before, each, found))
    old_folders, new_folders = start_folders(before), start_folders(after)
    old, new = _problems(before), _problems(after)
    return Diff(
        project_root=after.project.root,
        cwd=after.project.display_path(after.directory),
        base=base,
        base_commit=commit,
        strict=after.is_strict,
        contexts=_context_changes(before.project, after, sorted({*old_folders, *new_folders})),
        new_findings=_only_in(after.project, new, old),
        gone_findings=_only_in(before.project, old, new),
        verdicts=verdicts,
        contract_warnings=tuple(warning for contract in contracts for warning in contract.warnings),
    )


def _context_changes(before: Project, resolved: ResolvedRequest, folders: Sequence[str]) -> tuple[ContextChange, ...]:
    alike: dict[tuple[str, tuple[Change, ...], int], list[Size]] = {}
    for agent in resolved.targets:
        situations = {folder: resolved.shared_conditions(folder) for folder in folders}
        compare = partial(changes_between, before, resolved.project, agent)
        own = {folder: compare(conditions, nested=False) for folder, conditions in situations.items()}
        told = {change.item for changes in own.values() for change in changes}
        for folder, conditions in situations.items():
            # A change further down is told from there, unless it shows only from up here.
            below = (change for change in compare(conditions, nested=True) if change.item not in told)
            if changes := (*own[folder], *below):
                old, new = (
                    project_bytes(open_scenario(project, agent, conditions)) for project in (before, resolved.project)
                )
                alike.setdefault((agent, changes, new - old), []).append(Size(before.display_path(folder), old, new))
    contexts = (
        ContextChange(agent, tuple(size.cwd for size in sizes), changes, delta, tuple(sizes))
        for (agent, changes, delta), sizes in alike.items()
    )
    return tuple(sorted(contexts, key=lambda context: not any(change.is_loss for change in context.changes)))


def _problems(resolved: ResolvedRequest) -> list[Occurrence]:
    reported = sort_out_sweeps([(each, ()) for each in resolved.per_contract()]).reported
    # Both sides have the work tree's contract, so what its patterns match says nothing about the change.
    return [each for each in reported if each.problem.code is not Code.UNMATCHED_PATTERN]


def _only_in(project: Project, these: list[Occurrence], others: list[Occurrence]) -> tuple[Finding, ...]:
    known = {(identity(project, each.problem), each.agent) for each in others}
    return merge(project, (each for each in these if (identity(project, each.problem), each.agent) not in known))


def _verdict_changes(
    before: ResolvedRequest, after: ResolvedRequest, contracts: Sequence[Contract]
) -> Iterator[VerdictChange]:
    jobs = plan_jobs(after, contracts, base=before.project)
    for job, trace in zip(jobs, run_jobs(after.project, jobs), strict=True):
        old = None
        if before.project.tree.is_folder(job.conditions.cwd):
            old = judge_job(before.project, job._replace(is_folder_gone=False), Explainer(searches=0)).status
        if trace.status is not (old or Status.PASS):
            yield VerdictChange(old, trace)
