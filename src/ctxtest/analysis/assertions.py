"""Runs contracts: one result for each assertion, start folder and target."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

from ctxtest.analysis.accepting import meant_from_own_folder
from ctxtest.analysis.inspection import disposition, fingerprint
from ctxtest.analysis.request import Project
from ctxtest.analysis.sweep import swept_folders
from ctxtest.contract.absence import Explainer
from ctxtest.contract.model import Assertion, Contract, FolderPattern
from ctxtest.contract.outcome import Outcome
from ctxtest.contract.start_folders import expand_cwd, no_match_message
from ctxtest.contract.verdicts import agents_involved, judge
from ctxtest.discovery.view import is_personal
from ctxtest.discovery.worlds import Situation, World, under_each_answer
from ctxtest.errors import ContextTestError
from ctxtest.files.forms import isolated
from ctxtest.files.site import Site, cached
from ctxtest.prose import series
from ctxtest.report import Evidence, Location, Status, Trace

_MOST_EVIDENCE = 50


class Job(NamedTuple):
    contract: Contract
    assertion: Assertion
    agents: tuple[str, ...]
    """The one to judge, then those that it is compared with."""
    situation: Situation


def plan_jobs(project: Project, contracts: Sequence[Contract]) -> list[Job]:
    errors: dict[str, None] = {}
    jobs = [job for contract in contracts for job in _jobs_of(project, contract, errors)]
    if errors:
        raise ContextTestError(*errors)
    return jobs


def _jobs_of(project: Project, contract: Contract, errors: dict[str, None]) -> Iterator[Job]:
    site, forced = project.site, project.request.targets
    own_folder = project.directory if contract is project.contract else contract.folder
    swept = cache(partial(swept_folders, project, contract, project.targets_under(contract)))

    @cache
    def expand(pattern: FolderPattern, is_guard: bool) -> list[str]:
        # A leak often starts in a file that Git ignores, so for a guard such a file makes a start folder too.
        folders = expand_cwd(site, contract, pattern, partial(swept, with_ignored_files=is_guard))
        if not folders:
            errors[f"{site.show(contract.path)}:{pattern.line}: {no_match_message(site, contract, pattern)}"] = None
        return folders

    for assertion in contract.assertions:
        patterns, is_guard = assertion.cwd or contract.cwd or (), assertion.expect == "unavailable"
        targets = assertion.targets or project.targets_under(contract)
        for folder in sorted({folder for pattern in patterns for folder in expand(pattern, is_guard)}) or [own_folder]:
            situation = project.situation(folder, contract, assertion.touching)
            for agent in (agent for agent in targets if not forced or agent in forced):
                yield Job(contract, assertion, tuple(agents_involved(assertion, agent, targets)), situation)


def run_jobs(site: Site, jobs: Sequence[Job]) -> tuple[Trace, ...]:
    explainer, traces = Explainer(), []
    for job in jobs:
        outcome = judge(site, job.assertion, job.agents, job.situation, explainer)
        explainer.searches_left -= outcome.status is not Status.PASS
        traces.append(_trace(site, job, outcome))
    return tuple(traces)


def _trace(site: Site, job: Job, outcome: Outcome) -> Trace:
    sentences = list(outcome.sentences)
    if missing := [site.show(path) for path in job.situation.touching or () if not site.tree.is_file(path)]:
        sentences.append(f"Reading {series(missing)} counts as a failed read: no file has that name.")
    if meant := job.assertion.source and meant_from_own_folder(site, job.contract, job.assertion.source):
        sentences.append(f"The pattern is relative to the root, and matches no file. Did you mean {meant}?")
    personal, in_clone = _rests_on_personal_files(site, job, outcome)
    if personal:
        sentences.append(f"This rests on {series(personal)}, personal or untracked: in a fresh clone it is {in_clone}.")
    evidence = (
        Evidence(site.show(node.path), node.kind, disposition(node), line, fingerprint(node))
        for node, line in outcome.sightings[:_MOST_EVIDENCE]
    )
    return Trace(
        assertion_id=job.assertion.id,
        target=job.agents[0],
        cwd=site.show(job.situation.cwd),
        status=outcome.status,
        expected=job.assertion.written,
        sentences=tuple(sentences),
        suggested_fix=outcome.fix,
        evidence=tuple(evidence),
        contract_path=site.show(job.contract.path),
        line=job.assertion.line,
        location=Location(site.show(outcome.place.path), outcome.place.line) if outcome.place else None,
        settled_by=outcome.settled_by,
        personal_files=personal,
    )


def _rests_on_personal_files(site: Site, job: Job, outcome: Outcome) -> tuple[tuple[str, ...], Status]:
    """A personal file can matter by many routes, a setting among them, so the clone is simply judged too."""
    if site.is_isolated or site.origin is not site:
        return (), outcome.status
    cited = [outcome.place.path] if outcome.place else []
    for node, _ in outcome.sightings:
        cited += (place.path for place in (node, node.imported_by, node.reason.place) if place)
    personal = [path for path in cited if site.tree.is_file(path) and is_personal(site, path)]
    personal = personal or [path for agent in job.agents for path in _personal_inputs(site, agent, job.situation)]
    if not personal:
        return (), outcome.status
    in_clone = judge(isolated(site), job.assertion, job.agents, job.situation, Explainer(searches=0)).status
    return (tuple(dict.fromkeys(map(site.show, personal))) if in_clone is not outcome.status else ()), in_clone


@cached
def _personal_inputs(site: Site, agent: str, situation: Situation) -> list[str]:
    def inputs(world: World) -> list[str]:
        return [*world.graph.configs, *(node.path for node in world.graph.nodes)]

    by_answers = under_each_answer(site, [agent], situation, inputs)
    return [path for found in by_answers.values() for path in found if is_personal(site, path)]
