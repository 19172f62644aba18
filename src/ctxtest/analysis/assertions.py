"""Runs contracts: one result for each assertion, start folder and target."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from ctxtest.analysis.generated_advice import outcome_at_source
from ctxtest.analysis.hidden_by_checkout import doubt_of_checkout, is_left_out_of_checkout
from ctxtest.analysis.inspection import disposition, fingerprint
from ctxtest.analysis.letter_case import other_disk_remark
from ctxtest.analysis.request import ResolvedRequest
from ctxtest.analysis.suppressions import confirms_guard, guarded_name, meant_from_own_folder
from ctxtest.analysis.sweep import swept_folders
from ctxtest.contract.absence import Explainer
from ctxtest.contract.entries import Allowance, Assertion, FolderPattern
from ctxtest.contract.false_passes import cut_short, meant_file, near_match
from ctxtest.contract.model import Contract
from ctxtest.contract.outcome import Outcome, for_each
from ctxtest.contract.patterns import parse_pattern
from ctxtest.contract.setting_aside import judged_assertions
from ctxtest.contract.start_folders import expand_cwd, no_match_message, searched_top
from ctxtest.contract.verdicts import agents_involved, judge
from ctxtest.discovery.generated import may_lack_outputs
from ctxtest.discovery.scenarios import Scenario, StartConditions, under_each_answer
from ctxtest.discovery.view import is_personal
from ctxtest.errors import ContextTestError
from ctxtest.files.checkout import whole_checkout
from ctxtest.files.other_disk import on_other_disk
from ctxtest.files.project import Project, cached
from ctxtest.files.versions import isolated
from ctxtest.graph import Place
from ctxtest.results.states import Status
from ctxtest.results.verdicts import Evidence, Location, Trace
from ctxtest.wording import located, series

MAX_EVIDENCE = 50


class Job(NamedTuple):
    """One assertion to judge, for one agent in one start folder."""

    contract: Contract
    assertion: Assertion
    agents: tuple[str, ...]
    """The one to judge, then those that it is compared with."""
    conditions: StartConditions
    searched_tops: tuple[str, ...] = ()
    """The folders below which the globs of a guard's `cwd` looked for start folders."""
    unconfirmed: frozenset[str] = frozenset()
    """The sources and skills of a guard whose spelling no `allow` entry confirms."""
    is_folder_gone: bool = False
    """The base of a diff had the start folder, and now its `cwd` matches nothing."""


def plan_jobs(resolved: ResolvedRequest, contracts: Sequence[Contract], base: Project | None = None) -> list[Job]:
    """Return the jobs of `contracts`. A `cwd` that matches nothing is an error, unless it matched in `base`."""
    jobs: list[Job] = []
    errors: list[str] = []
    for contract in contracts:
        start_folders = _StartFolders(resolved, contract, base)
        jobs += _jobs_of(resolved, contract, start_folders)
        errors += start_folders.errors
    if errors:
        raise ContextTestError(*dict.fromkeys(errors))
    return jobs


class _StartFolders:
    """Expands the `cwd` patterns of one contract, each only once, and keeps the errors of those that match nothing."""

    def __init__(self, resolved: ResolvedRequest, contract: Contract, base: Project | None) -> None:
        self._resolved = resolved
        self._contract = contract
        self._base = base
        self._expand = cache(self._expand_pattern)
        self.errors: list[str] = []

    def of(self, assertion: Assertion, targets: tuple[str, ...]) -> dict[str, bool]:
        """Return each start folder of `assertion`, and whether it is gone since the base."""
        resolved, contract = self._resolved, self._contract
        patterns = assertion.cwd or contract.cwd
        if not patterns:
            own_folder = resolved.directory if contract is resolved.contract else contract.folder
            return {own_folder: False}
        agents = tuple(dict.fromkeys([*resolved.targets_under(contract), *targets]))
        folders: dict[str, bool] = {}
        for pattern in patterns:
            folders |= self._expand(pattern, agents, assertion.is_guard)
        return folders

    def _expand_pattern(self, pattern: FolderPattern, agents: tuple[str, ...], is_guard: bool) -> dict[str, bool]:
        project, contract = self._resolved.project, self._contract

        def matches(form: Project) -> list[str]:
            # A leak often starts in what Git ignores, so for a guard that makes a start folder too.
            in_form = self._resolved._replace(project=form)
            swept = partial(swept_folders, in_form, contract, agents, with_ignored=is_guard)
            return expand_cwd(form, contract, pattern, cache(swept))

        folders = matches(project)
        whole = whole_checkout(project) if is_guard else None
        if whole and whole.left_out:  # In other checkouts, people start in the folders that this one lacks.
            folders = [*folders, *matches(whole.project)]
        if folders:
            return dict.fromkeys(folders, False)
        if self._base:
            gone = matches(self._base)
            if gone:
                return dict.fromkeys(gone, True)
            # A folder that Git ignores is on neither side of a diff, so no verdict changes there.
            if not project.is_isolated and matches(project.origin):
                return {}
        where = located(project.display_path(pattern.contract_path), pattern.line)
        self.errors.append(f"{where}: {no_match_message(project, contract, pattern)}")
        return {}


def _jobs_of(resolved: ResolvedRequest, contract: Contract, start_folders: _StartFolders) -> Iterator[Job]:
    """Yield a job for each judged assertion of `contract`, each of its start folders and each of its targets."""
    project = resolved.project
    requested = resolved.request.targets
    allowances = [entry for each in (contract, resolved.contract) if each for entry in each.allow]
    ignore = resolved.ignore_under(contract)
    for written in judged_assertions(project, contract):
        assertion = written._replace(ignore=ignore)
        targets = assertion.targets or resolved.targets_under(contract)
        judged = [agent for agent in targets if not requested or agent in requested]
        tops = _searched_tops(project, contract, assertion)
        unconfirmed = _unconfirmed(project, contract, assertion, allowances)
        for folder, is_gone in sorted(start_folders.of(assertion, targets).items()):
            conditions = resolved.conditions(folder, contract, assertion.touching)._replace(moment=assertion.moment)
            for agent in judged:
                agents = tuple(agents_involved(assertion, agent, targets))
                yield Job(contract, assertion, agents, conditions, tops, unconfirmed, is_gone)


def _unconfirmed(
    project: Project, contract: Contract, assertion: Assertion, allowances: Sequence[Allowance]
) -> frozenset[str]:
    """Return the sources and skills of a guard that may be mistyped."""
    names = []
    for item in assertion.items():
        name = guarded_name(item)
        if name and not any(confirms_guard(project, entry, contract, item) for entry in allowances):
            names.append(name)
    return frozenset(names)


def _searched_tops(project: Project, contract: Contract, assertion: Assertion) -> tuple[str, ...]:
    if not assertion.is_guard:
        return ()
    tops = (searched_top(project, contract, pattern) for pattern in assertion.cwd or contract.cwd or ())
    return tuple(top for top in tops if top)


def run_jobs(project: Project, jobs: Sequence[Job]) -> tuple[Trace, ...]:
    """Return the result of each job, in the same order."""
    explainer = Explainer()
    traces = []
    for job in jobs:
        outcome = judge_job(project, job, explainer)
        if outcome.status is not Status.PASS:
            explainer.searches_left -= 1
        traces.append(_trace(project, job, outcome_at_source(project, outcome)))
    if project.tree.case_has_mattered(project.root):
        return tuple(_compared_with_other_disk(project, job, trace) for job, trace in zip(jobs, traces, strict=True))
    return tuple(traces)


def _compared_with_other_disk(project: Project, job: Job, trace: Trace) -> Trace:
    """Return `trace` with a remark if its verdict depends on whether the disk ignores case."""
    there = judge_job(on_other_disk(project), job, Explainer(searches=0)).status
    return trace._replace(sentences=trace.sentences + other_disk_remark(project, trace.status, there))


def judge_job(project: Project, job: Job, explainer: Explainer) -> Outcome:
    """Return the verdict. It is no PASS if that rests on a likely typo, a search cut short or a failure of Git."""
    assertion, conditions = job.assertion, job.conditions
    if job.is_folder_gone:
        shown = project.display_path(conditions.cwd)
        sentence = f"Its cwd matched {shown} before this change, and now matches no folder."
        fix = "Restore the folder, or correct the assertion's cwd."
        return Outcome(Status.FAIL, (sentence,), fix, place=Place(assertion.contract_path, assertion.line))
    if listed := assertion.texts or assertion.names:
        outcomes = [judge_job(project, job._replace(assertion=item), explainer) for item in assertion.items()]
        return for_each(dict(zip(listed, outcomes, strict=True)))
    if assertion.is_guard and is_left_out_of_checkout(project, conditions.cwd):
        outcome = Outcome(Status.PASS, ("This sparse checkout lacks the start folder. It holds for the files in Git.",))
    else:
        outcome = judge(project, assertion, job.agents, conditions, explainer)
    outcome = _doubt_of_checkout(project, job, outcome.status) or outcome
    outcome = _doubt_of_outputs(project, job, outcome.status) or outcome
    if outcome.status is not Status.PASS:
        return outcome
    if project.git_failure:
        sentences = (project.git_failure, "This passes with them, and may not in a fresh clone.")
        return Outcome(Status.UNKNOWN, sentences, "Make git ls-files work here, or leave out --isolated.")
    return _mistyped_touch(project, job) or _doubt_of_guard(project, job) or outcome


def _doubt_of_checkout(project: Project, job: Job, status: Status) -> Outcome | None:
    """Return UNKNOWN for a verdict that may rest on a tracked file that this checkout hides.

    A guard speaks for every checkout. So does an isolated run, but elsewhere the agent really lacks such a file.
    """
    if status is Status.UNKNOWN:
        return None
    if job.assertion.is_guard and status is Status.FAIL:
        return None
    if not job.assertion.is_guard and not project.is_isolated:
        return None

    def judge_in(whole: Project) -> Outcome:
        return judge(whole, job.assertion, job.agents, job.conditions, Explainer(searches=0))

    return doubt_of_checkout(project, status, judge_in)


def _doubt_of_outputs(project: Project, job: Job, status: Status) -> Outcome | None:
    """Return UNKNOWN for a verdict that may rest on a file that is still to be generated."""
    if not may_lack_outputs(project):
        return None
    from ctxtest.analysis.absent_outputs import doubt_of_outputs

    def judge_in(generated: Project) -> Outcome:
        return judge(generated, job.assertion, job.agents, job.conditions, Explainer(searches=0))

    return doubt_of_outputs(project, job.assertion, job.agents, job.conditions, status, judge_in)


def _mistyped_touch(project: Project, job: Job) -> Outcome | None:
    """Return UNKNOWN if `touching` names a missing file, and reading its near match would not pass."""
    written = job.conditions.touching or ()
    meant = tuple(meant_file(project, path) for path in written)
    if meant == written:
        return None
    conditions = job.conditions._replace(touching=meant)
    corrected = judge(project, job.assertion, job.agents, conditions, Explainer(searches=0))
    if corrected.status is Status.PASS:
        return None
    corrections = [path for path in meant if path not in written] or meant
    near = series([project.display_path(path) for path in corrections])
    sentence = f"This passes as written, but is {corrected.status} if touching means the near match {near}."
    return Outcome(Status.UNKNOWN, (sentence,), "Correct touching, or add the file.", settled_by=("touching",))


def _doubt_of_guard(project: Project, job: Job) -> Outcome | None:
    """Return UNKNOWN for a guard whose search was cut short, or whose own name is a likely typo."""
    assertion, conditions = job.assertion, job.conditions
    if not assertion.is_guard:
        return None
    tops = job.searched_tops if conditions.touching is not None else (*job.searched_tops, conditions.cwd)
    doubt = cut_short(project, assertion.ignore, tops) if tops else None
    if doubt is None and guarded_name(assertion) in job.unconfirmed:
        meant = assertion.source and meant_from_own_folder(project, job.contract, assertion.source)
        doubt = near_match(project, assertion, job.agents[0], conditions, parse_pattern(meant, 0) if meant else None)
    return doubt


def _trace(project: Project, job: Job, outcome: Outcome) -> Trace:
    """Return an outcome as a report holds it, with remarks on missing and personal files."""
    sentences = list(outcome.sentences)
    missing = [project.display_path(path) for path in job.conditions.touching or () if not project.tree.is_file(path)]
    if missing:
        sentences.append(f"Reading {series(missing)} counts as a failed read: no file has that name.")
    meant = job.assertion.source and meant_from_own_folder(project, job.contract, job.assertion.source)
    if meant:
        sentences.append(f"The pattern is relative to the root, and matches no file. Did you mean {meant}?")
    personal, in_clone = _rests_on_personal_files(project, job, outcome)
    if personal:
        sentences.append(f"This rests on {series(personal)}, personal or untracked: in a fresh clone it is {in_clone}.")
    evidence = (
        Evidence(project.display_path(node.path), node.kind, disposition(node), line, fingerprint(node))
        for node, line in outcome.sightings[:MAX_EVIDENCE]
    )
    is_inherited = job.assertion.contract_path != job.contract.path
    return Trace(
        assertion_id=job.assertion.id,
        target=job.agents[0],
        cwd=project.display_path(job.conditions.cwd),
        status=outcome.status,
        expected=job.assertion.written,
        sentences=tuple(sentences),
        suggested_fix=outcome.fix,
        evidence=tuple(evidence),
        contract_path=project.display_path(job.assertion.contract_path),
        inherited_by=project.display_path(job.contract.path) if is_inherited else None,
        line=job.assertion.line,
        location=Location(project.display_path(outcome.place.path), outcome.place.line) if outcome.place else None,
        settled_by=outcome.settled_by,
        personal_files=personal,
    )


def _rests_on_personal_files(project: Project, job: Job, outcome: Outcome) -> tuple[tuple[str, ...], Status]:
    """Return the personal files that the verdict depends on, and the verdict in a fresh clone.

    A personal file can matter in many ways, a setting among them, so the clone is simply judged too.
    """
    if project.is_isolated or project.origin is not project:
        return (), outcome.status
    cited = [outcome.place.path] if outcome.place else []
    for node, _ in outcome.sightings:
        cited += (place.path for place in (node, node.imported_by, node.reason.place) if place)
    personal = [path for path in cited if project.tree.is_file(path) and is_personal(project, path)]
    personal = personal or [path for agent in job.agents for path in _personal_inputs(project, agent, job.conditions)]
    if not personal:
        return (), outcome.status
    in_clone = judge_job(isolated(project), job, Explainer(searches=0)).status
    if in_clone is outcome.status:
        return (), in_clone
    return tuple(dict.fromkeys(map(project.display_path, personal))), in_clone


@cached
def _personal_inputs(project: Project, agent: str, conditions: StartConditions) -> list[str]:
    """Return the sources and configs that the agent considers, and that a fresh clone lacks."""

    def inputs(scenario: Scenario) -> list[str]:
        return [*scenario.graph.configs, *(node.path for node in scenario.graph.nodes)]

    by_granted = under_each_answer(project, [agent], conditions, inputs)
    return [path for found in by_granted.values() for path in found if is_personal(project, path)]
