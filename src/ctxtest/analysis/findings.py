"""Sweeps the start folders for problems, and makes one finding of each cause."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ctxtest.analysis.inspection import short_hash
from ctxtest.analysis.plugins import plugin_problems
from ctxtest.analysis.problems import broken_folder_links, problems_of, stray_problems
from ctxtest.analysis.request import ResolvedRequest
from ctxtest.discovery.folders import at_or_below
from ctxtest.discovery.scenarios import (
    HEADLESS,
    Granted,
    Scenario,
    deciding,
    format_answers,
    open_scenario,
    under_each_answer,
    waived_refusal,
)
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.findings import FINDINGS, Code, Severity
from ctxtest.graph import Place, Problem
from ctxtest.results.check import Detail, Finding

_ABOUT_THE_NAME = (Code.DANGLING_LINK, Code.MISPLACED_FILE, Code.SHADOWED_INSTRUCTIONS, Code.SHADOWED_SKILL)
"""The codes of faults that each link to one file can have on its own."""


class Occurrence(NamedTuple):
    """A problem, with the agent and the start folder that meet it. None stands for any."""

    problem: Problem
    agent: str | None
    folder: str | None
    assumption: str | None = None
    """The unstated answer that it rests on, such as `trust: false`."""

    def with_problem(self, problem: Problem) -> "Occurrence":
        """Return the occurrence with another wording of its problem."""
        return self if problem is self.problem else Occurrence(problem, *self[1:])


class Identity(NamedTuple):
    """What stays the same about a problem while lines move, sizes change and messages are reworded."""

    code: Code
    path: str
    harmless: bool
    subject: str


def sweep_problems(
    resolved: ResolvedRequest, folders: Sequence[str], stray_folders: Sequence[str] | None = None
) -> list[Occurrence]:
    """Return the problems that each target meets in each of `folders`, and those of files that no target reads.

    Such files are looked for in `stray_folders`, or else in the inspected folder and all below it.
    """
    project = resolved.project
    considered: set[str] = set()

    def problems_in(scenario: Scenario) -> dict[Problem, None]:
        considered.update([node.path for node in scenario.graph.nodes])
        considered.update(scenario.graph.configs)
        problems = problems_of(scenario)
        # What goes wrong inside a submodule is its own repository's business.
        if scenario.launch.cwd != resolved.directory and project.inventory.submodule_around(scenario.launch.cwd):
            problems = (problem for problem in problems if problem.code is Code.ROOT_BOUNDARY)
        return dict.fromkeys(problems)

    def occurrences_in(folder: str, agent: str) -> list[Occurrence]:
        conditions = resolved.conditions(folder, resolved.contract)
        found = _occurrences(under_each_answer(project, [agent], conditions, problems_in), agent, folder)
        found += (Occurrence(problem, agent, folder) for problem in broken_folder_links(project, folder, agent))
        refusal = waived_refusal(project, agent, conditions)
        if refusal:
            message = f"{refusal.why} It is judged here as trusted."
            fix = refusal.fix or "Trust the folder."
            problem = Problem(Code.NEEDS_TRUST, Place(project.root), message, fix, subject=agent)
            found.append(Occurrence(problem, agent, folder))
        return found

    # One agent at a time is quicker, since its start folders share most of what they need.
    by_start = {(folder, agent): occurrences_in(folder, agent) for agent in resolved.targets for folder in folders}
    occurrences = [each for folder in folders for agent in resolved.targets for each in by_start[folder, agent]]

    for agent in resolved.targets:
        known = (occurrence.problem for occurrence in occurrences if occurrence.agent == agent)
        of_plugins = plugin_problems(resolved, agent, known)
        occurrences += (Occurrence(problem, agent, None) for problem in of_plugins.problems)
        considered.update(of_plugins.considered)

    considered.update(occurrence.problem.place.path for occurrence in occurrences)
    real_paths = {project.tree.resolve(path) for path in considered}
    if stray_folders is None:
        stray_folders = at_or_below(project.inventory.folders, resolved.directory)
    for agent, problem in stray_problems(project, stray_folders, resolved.targets, real_paths):
        from ctxtest.analysis.other_ways import arrives_another_way

        start = open_scenario(project, agent, resolved.conditions(resolved.directory, resolved.contract))
        if problem.code is not Code.MISPLACED_FILE or not arrives_another_way(start, problem.place.path):
            occurrences.append(Occurrence(problem, agent, None))
    return occurrences


def _occurrences(by_granted: dict[Granted, dict[Problem, None]], agent: str, folder: str) -> list[Occurrence]:
    """Return one occurrence of each problem that arises under any of the answers."""
    if len(by_granted) == 1:
        return [Occurrence(problem, agent, folder) for problem in by_granted[HEADLESS]]
    arises_under: dict[Problem, tuple[Granted, ...]] = {}
    for granted, problems in by_granted.items():
        for problem in problems:
            arises_under[problem] = (*arises_under.get(problem, ()), granted)
    rests_on = {some: _rests_on(some, by_granted) for some in set(arises_under.values())}
    return [Occurrence(problem, agent, folder, rests_on[some]) for problem, some in arises_under.items()]


def _rests_on(arises_under: Collection[Granted], all_granted: Iterable[Granted]) -> str | None:
    """Return the unstated answers that decide whether a problem arises, or None if it arises under all."""
    assumptions = deciding({granted: granted in arises_under for granted in all_granted})
    needs_yes = HEADLESS not in arises_under
    return format_answers(assumptions, needs_yes) or None


def merge(
    project: Project,
    occurrences: Sequence[Occurrence],
    among: Sequence[Occurrence] | None = None,
    *,
    fingerprinted: bool = True,
) -> tuple[Finding, ...]:
    """Return one finding for each cause in `occurrences`, warnings first.

    Where they are only a part of a run's occurrences, `among` is the whole, so that a finding keeps its fingerprint.
    Without `fingerprinted`, each fingerprint is empty.
    """
    return tuple(finding for finding, _ in with_findings(project, occurrences, among, fingerprinted=fingerprinted))


def with_findings(
    project: Project,
    occurrences: Sequence[Occurrence],
    among: Sequence[Occurrence] | None = None,
    *,
    fingerprinted: bool = True,
) -> list[tuple[Finding, list[Occurrence]]]:
    """Return what `merge` does, each finding with the occurrences that it stands for."""
    whole = occurrences if among is None else among
    linked = _met_under_several_names(project, whole)
    fingerprints = _fingerprints(project, _by_cause(whole, linked)) if fingerprinted else {}
    groups = _by_cause(occurrences, linked)
    pairs = [(_finding(project, group, fingerprints.get(cause, "")), group) for cause, group in groups.items()]
    return sorted(pairs, key=lambda pair: _report_order(pair[0]))


def _report_order(finding: Finding) -> tuple[bool, str, str, int, str]:
    return finding.severity is Severity.INFO, finding.code, finding.path, finding.line or 0, finding.message


def _met_under_several_names(project: Project, occurrences: Iterable[Occurrence]) -> dict[Problem, Hashable]:
    """Return the one fault behind each problem of a file's content that links let the agents meet several times."""
    by_fault: dict[Hashable, list[Problem]] = defaultdict(list)
    for problem in dict.fromkeys(occurrence.problem for occurrence in occurrences):
        if problem.code not in _ABOUT_THE_NAME and not problem.shared:
            # Agents blame different lines for one broken skill.
            line = None if problem.code is Code.SKIPPED_SKILL else problem.place.line
            by_fault[project.tree.resolve(problem.place.path), problem.code, line].append(problem)
    linked = {}
    for fault, problems in by_fault.items():
        if len({problem.place.path for problem in problems}) > 1:
            linked.update(dict.fromkeys(problems, fault))
    return linked


def _by_cause(occurrences: Iterable[Occurrence], linked: dict[Problem, Hashable]) -> dict[Hashable, list[Occurrence]]:
    """Return the occurrences in groups that each make one finding: they share a cause, or say the same of one line."""
    groups: dict[Hashable, list[Occurrence]] = defaultdict(list)
    for occurrence in occurrences:
        problem = occurrence.problem
        shared = problem.shared
        cause = (shared.place, shared.subject) if shared else (problem.place, problem.message)
        groups[problem.code, problem.harmless, linked.get(problem, cause)].append(occurrence)
    return groups


def _finding(project: Project, group: list[Occurrence], fingerprint: str) -> Finding:
    first = group[0].problem
    details = tuple(_details(project, group))
    headline = first.shared if first.shared and len(details) > 1 else first
    # A cause with no file of its own is shown at the first file that it harms.
    place = first.place if headline.subject and headline.place.path == project.root else headline.place
    assumptions = {occurrence.assumption for occurrence in group}
    assumption = None
    message = headline.message
    if None not in assumptions:
        assumption = " or ".join(sorted(filter(None, assumptions)))
        message += f" This holds with {assumption}."
    return Finding(
        code=first.code,
        severity=severity_of(first),
        message=message,
        fix=headline.fix,
        path=project.display_path(place.path),
        line=place.line,
        targets=tuple(dict.fromkeys(occurrence.agent for occurrence in group if occurrence.agent)),
        folders=_folders(project, group),
        inside_root=any(paths.is_inside(occurrence.problem.place.path, project.root) for occurrence in group),
        fingerprint=fingerprint,
        assumption=assumption,
        details=details if len(details) > 1 else (),
    )


def severity_of(problem: Problem) -> Severity:
    """Return the severity of the finding that `problem` becomes."""
    return Severity.INFO if problem.harmless else FINDINGS[problem.code].severity


def identity(project: Project, problem: Problem) -> Identity:
    """Return what `problem` is known by from one run to the next."""
    return Identity(problem.code, project.display_path(problem.place.path), problem.harmless, problem.subject)


def _fingerprints(project: Project, groups: dict[Hashable, list[Occurrence]]) -> dict[Hashable, str]:
    """Return a fingerprint for each cause. Causes of one identity are numbered, by agent and then down the file."""

    def position(group: list[Occurrence]) -> tuple[str, int]:
        return min((each.agent or "", each.problem.place.line or 0) for each in group)

    fingerprints = {}
    seen: Counter[Identity] = Counter()
    for cause, group in sorted(groups.items(), key=lambda item: position(item[1])):
        problem = group[0].problem
        if problem.shared:  # The finding stays the same one, whichever files its cause harms.
            problem = problem._replace(place=problem.shared.place, subject=problem.shared.subject)
        known_by = identity(project, problem)
        seen[known_by] += 1
        fingerprints[cause] = short_hash("\0".join(map(str, (*known_by, seen[known_by]))))
    return fingerprints


def findings_only_in(
    project: Project, these: Sequence[Occurrence], others: Sequence[Occurrence]
) -> tuple[Finding, ...]:
    """Return the findings for the faults that `these` have and `others` lack.

    Faults of one identity are counted, so that a second one in a file is seen.
    """
    # A fault can be new only in a file that has a new occurrence, and few have.
    files = {project.display_path(each.problem.place.path) for each in set(these).difference(others)}
    if not files:
        return ()
    candidates = [each for each in these if project.display_path(each.problem.place.path) in files]
    others = [each for each in others if project.display_path(each.problem.place.path) in files]
    known: dict[tuple[Identity, str | None], list[Occurrence]] = {}
    for (known_by, agent, _, _), alike in _by_start(project, others).items():
        known[known_by, agent] = max(known.get((known_by, agent), []), alike, key=len)

    added: set[Occurrence] = set()
    for (known_by, agent, _, _), alike in _by_start(project, candidates).items():
        before = [each.problem for each in known.get((known_by, agent), [])]
        # The count says how many are new. They are taken to be those that look least like an earlier one.
        unchanged = set(before)
        messages = {problem.message for problem in before}
        alike.sort(key=lambda each: (each.problem not in unchanged, each.problem.message not in messages))
        added.update(alike[len(before) :])
    return merge(project, [each for each in candidates if each in added], among=these)


def _by_start(
    project: Project, occurrences: Iterable[Occurrence]
) -> dict[tuple[Identity, str | None, str | None, str | None], list[Occurrence]]:
    """Return the distinct occurrences by identity, agent, start folder and assumption."""
    groups = defaultdict(list)
    for each in dict.fromkeys(occurrences):
        groups[identity(project, each.problem), each.agent, each.folder, each.assumption].append(each)
    return groups


def _details(project: Project, group: list[Occurrence]) -> Iterator[Detail]:
    """Yield each distinct loss in a group, with the start folders that suffer it."""
    by_loss: dict[tuple[Place, str], list[Occurrence]] = {}
    for occurrence in group:
        by_loss.setdefault((occurrence.problem.place, occurrence.problem.message), []).append(occurrence)
    for (place, message), same in by_loss.items():
        yield Detail(
            project.display_path(place.path), place.line, message, same[0].problem.fix, _folders(project, same)
        )


def _folders(project: Project, group: list[Occurrence]) -> tuple[str, ...]:
    return tuple(map(project.display_path, sorted({occurrence.folder for occurrence in group if occurrence.folder})))
