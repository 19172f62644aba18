"""Sweeps the start folders for problems, and makes one finding of each cause."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ctxtest.analysis.inspection import short_hash
from ctxtest.analysis.misplaced import broken_folder_links, stray_problems
from ctxtest.analysis.problems import problems_of
from ctxtest.analysis.request import ResolvedRequest
from ctxtest.discovery.scenarios import (
    HEADLESS,
    Granted,
    Scenario,
    deciding,
    spell_answers,
    under_each_answer,
    waived_refusal,
)
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.findings import Code
from ctxtest.graph import Place, Problem
from ctxtest.results.check import Detail, Finding, Severity

INFO_CODES = frozenset(
    {Code.IMPORT_CYCLE, Code.CONDITIONAL_RULE, Code.NEEDS_TRUST, Code.OUTSIDE_CONTEXT, Code.UNMATCHED_PATTERN}
)


class Occurrence(NamedTuple):
    problem: Problem
    agent: str | None
    folder: str | None
    assumption: str | None = None


def sweep_problems(resolved: ResolvedRequest, folders: Sequence[str]) -> list[Occurrence]:
    project = resolved.project
    occurrences: list[Occurrence] = []
    read: set[str] = set()

    def problems_in(scenario: Scenario) -> dict[Problem, None]:
        read.update(node.path for node in scenario.graph.nodes)
        read.update(scenario.graph.configs)
        problems = problems_of(scenario)
        # What goes wrong inside a submodule is its own repository's business.
        if scenario.launch.cwd != resolved.directory and project.inventory.submodule_around(scenario.launch.cwd):
            problems = (problem for problem in problems if problem.code is Code.ROOT_BOUNDARY)
        return dict.fromkeys(problems)

    for folder in folders:
        conditions = resolved.conditions(folder, resolved.contract)
        for agent in resolved.targets:
            by_answers = under_each_answer(project, [agent], conditions, problems_in)
            found = {problem: None for problems in by_answers.values() for problem in problems}
            occurrences += (Occurrence(problem, agent, folder, _rests_on(problem, by_answers)) for problem in found)
            occurrences += (
                Occurrence(problem, agent, folder) for problem in broken_folder_links(project, folder, agent)
            )
            if refusal := waived_refusal(project, agent, conditions):
                message = f"{refusal.why} It is judged here as trusted."
                problem = Problem(Code.NEEDS_TRUST, Place(project.root), message, refusal.fix or "Trust the folder.")
                occurrences.append(Occurrence(problem, agent, folder))
    read |= {occurrence.problem.place.path for occurrence in occurrences}
    strays = stray_problems(project, resolved.directory, resolved.targets, set(map(project.tree.resolve, read)))
    return occurrences + [Occurrence(problem, agent, None) for agent, problem in strays]


def _rests_on(problem: Problem, by_answers: dict[Granted, dict[Problem, None]]) -> str | None:
    assumptions = deciding({answers: problem in problems for answers, problems in by_answers.items()})
    return spell_answers(assumptions, problem not in by_answers[HEADLESS]) or None


def merge(project: Project, occurrences: Iterable[Occurrence]) -> tuple[Finding, ...]:
    by_cause: dict[Hashable, list[Occurrence]] = {}
    for occurrence in occurrences:
        code, place, message, _, harmless, shared, _ = occurrence.problem
        by_cause.setdefault((code, harmless, shared.place if shared else (place, message)), []).append(occurrence)
    findings = (_finding(project, group) for group in by_cause.values())
    return tuple(sorted(findings, key=lambda f: (f.severity is Severity.INFO, f.code, f.path, f.line or 0, f.message)))


def _finding(project: Project, group: list[Occurrence]) -> Finding:
    first = group[0].problem
    details = tuple(_details(project, group))
    place, message, fix = first.shared if first.shared and len(details) > 1 else (first.place, first.message, first.fix)
    assumptions = {occurrence.assumption for occurrence in group}
    assumption = None if None in assumptions else " or ".join(sorted(filter(None, assumptions)))
    return Finding(
        code=first.code,
        severity=Severity.INFO if first.harmless or first.code in INFO_CODES else Severity.WARNING,
        message=message + (f" This holds with {assumption}." if assumption else ""),
        fix=fix,
        path=project.display_path(place.path),
        line=place.line,
        targets=tuple(dict.fromkeys(occurrence.agent for occurrence in group if occurrence.agent)),
        folders=_folders(project, group),
        inside_root=any(paths.is_inside(occurrence.problem.place.path, project.root) for occurrence in group),
        fingerprint=_fingerprint(project, first),
        assumption=assumption,
        details=details if len(details) > 1 else (),
    )


def identity(project: Project, problem: Problem) -> tuple[str, ...]:
    """What stays the same about a problem while lines move and sizes change."""
    wording = "" if problem.shared else re.sub(r"(?<![\w/.-])\d[\d,]*(?![\w/-]|\.\w)", "", problem.message)
    return problem.code, project.display_path(problem.place.path), str(problem.harmless), wording


def _fingerprint(project: Project, problem: Problem) -> str:
    cause = problem._replace(place=problem.shared.place) if problem.shared else problem
    return short_hash("\0".join(identity(project, cause)))


def _details(project: Project, group: list[Occurrence]) -> Iterator[Detail]:
    by_loss: dict[tuple[Place, str], list[Occurrence]] = {}
    for occurrence in group:
        by_loss.setdefault((occurrence.problem.place, occurrence.problem.message), []).append(occurrence)
    for (place, message), same in by_loss.items():
        yield Detail(
            project.display_path(place.path), place.line, message, same[0].problem.fix, _folders(project, same)
        )


def _folders(project: Project, group: list[Occurrence]) -> tuple[str, ...]:
    return tuple(map(project.display_path, sorted({occurrence.folder for occurrence in group if occurrence.folder})))
