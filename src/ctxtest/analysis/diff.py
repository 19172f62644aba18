"""`diff`: how the work tree changes each agent's context against a commit."""

from collections.abc import Iterator, Sequence
from shlex import quote

from ctxtest.analysis.assertions import judge_job, plan_jobs, run_jobs
from ctxtest.analysis.check import contracts_of
from ctxtest.analysis.findings import Occurrence, findings_only_in
from ctxtest.analysis.inspection import cut_line
from ctxtest.analysis.request import ResolvedRequest
from ctxtest.analysis.suppressions import sort_out_sweeps
from ctxtest.analysis.sweep import start_folders
from ctxtest.contract.absence import Explainer
from ctxtest.contract.model import Contract
from ctxtest.discovery.comparing import INSTRUCTION_KINDS, Delivery, content_lines
from ctxtest.discovery.scenarios import Scenario, StartConditions, open_scenario
from ctxtest.discovery.view import project_bytes, viewed_nodes
from ctxtest.errors import ContextTestError
from ctxtest.files.git import Git, GitError
from ctxtest.files.project import Project
from ctxtest.files.versions import at_commit, without_ignored
from ctxtest.findings import Code
from ctxtest.graph import Cause, Kind, Node, Reason, Scope, State
from ctxtest.results.check import Status
from ctxtest.results.diff import Change, ChangeType, ContextChange, Diff, Size, VerdictChange

_ORDER = tuple(ChangeType)
_REACH = {State.SENT: 2, State.CONDITIONAL: 1, State.MANUAL: 1}
Key = tuple[str, str]


def diff_project(resolved: ResolvedRequest, base: str) -> Diff:
    """Return what differs for the agents between the commit that `base` names and the work tree."""
    git = resolved.project.origin.git
    if git is None:
        raise ContextTestError(f"{resolved.project.root} is not in a Git repository. Run git init, and commit.")
    try:
        commit = git.commit_of(base)
        if commit is None:
            raise ContextTestError(_unknown_base(git, base))
        after = resolved
        if not resolved.project.is_isolated:
            after = resolved._replace(project=without_ignored(resolved.project))
        with at_commit(after.project, git, commit) as project:
            return _compare(after._replace(project=project), after, base, commit)
    except GitError as error:
        raise ContextTestError(f"Git did not answer: {error}. diff needs git status to work here.") from error


def _unknown_base(git: Git, base: str) -> str:
    """Return the error for a base that names no commit, with the command that is likely to help."""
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
        new_findings=findings_only_in(after.project, new, old),
        gone_findings=findings_only_in(before.project, old, new),
        verdicts=verdicts,
        contract_warnings=tuple(warning for contract in contracts for warning in contract.warnings),
    )


def _context_changes(before: Project, resolved: ResolvedRequest, folders: Sequence[str]) -> tuple[ContextChange, ...]:
    """Return what changes for each agent, with folders that change alike put together, and losses first."""
    after = resolved.project
    starts = [resolved.shared_conditions(folder) for folder in folders]
    alike: dict[tuple[str, tuple[Change, ...], int], list[Size]] = {}
    for agent in resolved.targets:
        own = {start: changes_between(before, after, agent, start, nested=False) for start in starts}
        told = {change.item for changes in own.values() for change in changes}
        for start in starts:
            # A change further down is told from there, unless it shows only from up here.
            below = changes_between(before, after, agent, start, nested=True)
            changes = (*own[start], *(change for change in below if change.item not in told))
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
    # Both sides have the work tree's contract, so what its patterns match says nothing about the change.
    return [each for each in reported if each.problem.code is not Code.UNMATCHED_PATTERN]


def _verdict_changes(
    before: ResolvedRequest, after: ResolvedRequest, contracts: Sequence[Contract]
) -> Iterator[VerdictChange]:
    """Yield the verdicts of the work tree's contracts that differ from those on the base's files."""
    jobs = plan_jobs(after, contracts, base=before.project)
    for job, trace in zip(jobs, run_jobs(after.project, jobs), strict=True):
        old = None
        if before.project.tree.is_folder(job.conditions.cwd):
            old = judge_job(before.project, job._replace(is_folder_gone=False), Explainer(searches=0)).status
        if trace.status is not (old or Status.PASS):
            yield VerdictChange(old, trace)


def changes_between(
    before: Project, after: Project, agent: str, conditions: StartConditions, *, nested: bool
) -> tuple[Change, ...]:
    """Return what one agent gains and loses in one start folder.

    With `nested` it compares only what waits for a read below the start folder, and without it all the rest.
    """
    old, new = (_by_item(project, agent, conditions, nested) for project in (before, after))
    scenario = open_scenario(after, agent, conditions)
    changes = (_change(scenario, key, old.get(key), new.get(key)) for key in {**old, **new})
    return tuple(sorted(filter(None, changes), key=lambda change: _ORDER.index(change.change)))


def _by_item(project: Project, agent: str, conditions: StartConditions, nested: bool) -> dict[Key, Node]:
    """Return one node for each source and skill: the one that gets furthest."""
    items: dict[Key, Node] = {}
    for node in viewed_nodes(project, agent, conditions):
        waits_below = node.scope is Scope.NESTED and conditions.touching is None
        if waits_below != nested or node.is_mention:
            continue
        key = _key(project, node)
        first = items.get(key)
        if first is None or _reach(node) > _reach(first):
            items[key] = node
        elif node.state is first.state is State.SENT:  # Two texts of one config, or two skills of one name.
            text = first.text._replace(text=first.text.text + node.text.text)
            body = first.body._replace(text=first.body.text + node.body.text)
            items[key] = first._replace(text=text, body=body)
    return items


def _key(project: Project, node: Node) -> Key:
    """Return the kind and the item by which a change names `node`."""
    shown = project.display_path(node.path)
    if node.kind is Kind.SKILL:
        return "skill", node.name or shown
    return "source", f"{shown} ({node.name})" if node.name else shown


def _reach(node: Node | None) -> int:
    """Return how far `node` gets: 2 if it is sent, 1 if it may be later, and 0 if it is not."""
    return _REACH.get(node.state, 0) if node else 0


def _sent_bytes(node: Node | None) -> int:
    return node.sent_bytes if node and node.state is State.SENT else 0


def _change(scenario: Scenario, key: Key, old: Node | None, new: Node | None) -> Change | None:
    word, reason = _classify(scenario, old, new)
    if word is None:
        return None
    return Change(
        change=word,
        kind=key[0],
        item=key[1],
        conditional=max(_reach(old), _reach(new)) == 1,
        byte_change=_sent_bytes(new) - _sent_bytes(old),
        lost_bytes=(new.lost_bytes or None) if new else None,
        cut_line=cut_line(new) if new and new.state is State.SENT else None,
        reason=reason.why if reason else None,
        fix=reason.fix if reason else None,
    )


def _classify(scenario: Scenario, old: Node | None, new: Node | None) -> tuple[ChangeType | None, Reason | None]:
    """Return how an item changed, or None if it did not, and the reason where there is one."""
    if old and _reach(new) < _reach(old):
        if _arrives_anyway(scenario, old):
            return ChangeType.MOVED, None
        return ChangeType.LOST, new.reason if new else _why_gone(scenario, old)
    if new is None or not _reach(new):
        return None, None
    cut = _cut(new)
    if old is None or _reach(new) > _reach(old):
        return ChangeType.GAINED, cut
    if new.lost_bytes > old.lost_bytes:
        return ChangeType.CUT, cut
    if new.lost_bytes < old.lost_bytes:
        return ChangeType.RESTORED, None
    if cut and old.text.text and not new.text.text:  # A skill that is now listed by name alone.
        return ChangeType.CUT, cut
    if new.state is old.state is State.CONDITIONAL and old.reason.why != new.reason.why:  # Such as a rule's scope.
        return ChangeType.CHANGED, new.reason._replace(fix=None)
    if (old.text.text, old.body.text) != (new.text.text, new.body.text):
        return ChangeType.CHANGED, None
    return None, None


def _cut(node: Node) -> Reason | None:
    """Return why a size limit takes a part of `node`, or None."""
    reasons = (omission.reason for omission in node.omissions)
    return next((reason for reason in reasons if reason.cause in (Cause.OVER_BUDGET, Cause.TOO_LARGE)), None)


def _arrives_anyway(scenario: Scenario, old: Node) -> bool:
    """Return whether all the lines of an instruction file of the base still arrive, from any file."""
    if old.kind not in INSTRUCTION_KINDS or not content_lines(scenario.project, old.text.text):
        return False
    return Delivery(scenario.project, scenario.graph.nodes).has_lines_of(old.text.text)


def _why_gone(scenario: Scenario, old: Node) -> Reason:
    """Return why a source or a skill of the base has no node now."""
    if not scenario.project.tree.exists(old.path):
        return Reason(Cause.NOT_SEARCHED, "The file is gone.")
    if any(node.path == old.path for node in scenario.graph.nodes):
        return Reason(Cause.NOT_LISTED, "It has another name now.")
    return scenario.graph.refusal or scenario.adapter.why_unread(scenario.launch, old.path)
