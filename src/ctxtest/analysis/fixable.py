"""What a check takes from the candidates of `fix`, without their proof: a count, and each warning's advice."""

from collections.abc import Sequence
from typing import NamedTuple

from ctxtest.agents import AGENTS
from ctxtest.agents.kit.skills import SKILL_FILE
from ctxtest.agents.kit.walk import WalkRules, walk
from ctxtest.analysis.findings import Occurrence, with_findings
from ctxtest.analysis.generated_advice import advice_without_candidate
from ctxtest.analysis.people_only import is_for_people_only
from ctxtest.candidates.model import Candidate, Fault
from ctxtest.candidates.protected import why_protected
from ctxtest.candidates.providers import PROVIDERS, candidates_for
from ctxtest.files import paths
from ctxtest.files.edits import Link, Rename
from ctxtest.files.git import GitError
from ctxtest.files.project import Project, cached
from ctxtest.findings import Severity
from ctxtest.graph import Problem

_Offer = dict[tuple[str | None, Problem], list[Candidate]]
"""The candidates of one warning, for each agent and problem that it stands for."""


class Advised(NamedTuple):
    """Occurrences whose advice is their first safe candidate, and the number of warnings that have a candidate."""

    occurrences: list[Occurrence]
    fixable: int


@cached
def has_links(project: Project) -> bool:
    """Return False where Git checks links out as text files."""
    try:
        return project.git is None or project.git.setting("core.symlinks") != "false"
    except GitError:
        return True


def advise(project: Project, occurrences: Sequence[Occurrence]) -> Advised:
    """Return the occurrences with the advice of their candidates, in the same order."""
    reworded: dict[tuple[str | None, Problem], Problem] = {}
    fixable = 0
    for offered in _offers(project, occurrences):
        candidates = {
            key: [each for each in found if not _protected_paths(project, each)] for key, found in offered.items()
        }
        if any(candidates.values()):
            fixable += 1
        titles = {key: _advice(project, found) for key, found in candidates.items()}
        for key, found in offered.items():
            if found and not titles[key]:
                titles[key] = advice_without_candidate(project, key[1], _protected_paths(project, found[0]))
        is_one_edit = len(set(titles.values())) == 1
        for (agent, problem), title in titles.items():
            if title:
                shared = problem.shared._replace(fix=title) if problem.shared and is_one_edit else problem.shared
                reworded[agent, problem] = problem._replace(fix=title, shared=shared)
    advised = [each.with_problem(reworded.get((each.agent, each.problem), each.problem)) for each in occurrences]
    return Advised(advised, fixable)


def _offers(project: Project, occurrences: Sequence[Occurrence]) -> list[_Offer]:
    """Return the candidates of each warning. Git is asked once about the paths of them all."""
    offers = []
    for finding, group in with_findings(project, occurrences, fingerprinted=False):
        if finding.severity is Severity.WARNING and finding.code in PROVIDERS:
            faults = {(each.agent, each.problem): each for each in reversed(group)}
            offers.append({key: _candidates(project, each) for key, each in faults.items()})
    candidates = (candidate for offer in offers for found in offer.values() for candidate in found)
    project.origin.inventory.ask_about(
        path for each in candidates for path in (*_changed(each), *_targets(each), *_inside_links(project, each))
    )
    return offers


def _changed(candidate: Candidate) -> list[str]:
    renamed_to = [edit.to for edit in candidate.edits if isinstance(edit, Rename)]
    return [edit.path for edit in candidate.edits] + renamed_to


def _targets(candidate: Candidate) -> list[str]:
    return [edit.target for edit in candidate.edits if isinstance(edit, Link)]


def _candidates(project: Project, occurrence: Occurrence) -> list[Candidate]:
    if occurrence.agent is None:
        return []
    fault = Fault(project, AGENTS[occurrence.agent], occurrence.problem, occurrence.folder, has_links(project))
    return list(candidates_for(fault))


def _protected_paths(project: Project, candidate: Candidate) -> list[str]:
    """Return the paths for which `fix` would refuse the candidate."""
    protected = [path for path in _changed(candidate) if why_protected(project, path)]
    others = [*_targets(candidate), *_inside_links(project, candidate)]
    return protected + list(filter(project.origin.inventory.is_ignored, others))


def _inside_links(project: Project, candidate: Candidate) -> list[str]:
    """Return a path inside each new link to a folder: `.claude/skills/` ignores no link, but keeps that place."""
    links = (edit for edit in candidate.edits if isinstance(edit, Link))
    return [paths.join(link.path, "x") for link in links if project.tree.is_folder(link.target)]


def _advice(project: Project, candidates: list[Candidate]) -> str | None:
    """Return the title of the first candidate that is safe to follow by hand."""
    for candidate in candidates:
        if candidate.is_safe and not any(_holds_a_private_skill(project, target) for target in _targets(candidate)):
            return candidate.title
    return None


@cached
def _holds_a_private_skill(project: Project, folder: str) -> bool:
    """Return whether a link to `folder` would share a skill that is ignored by Git, or for people only."""
    if not project.tree.is_folder(folder):
        return False
    files = walk(project, folder, WalkRules(skipped_names=("node_modules",))).files
    skills = [project.tree.resolve(path) for path in files if paths.name_of(path) == SKILL_FILE]
    project.inventory.ask_about(skills)
    return any(project.inventory.is_ignored(path) or is_for_people_only(project, path) for path in skills)
