"""Chooses the fixes: for each fault the first candidate that passes, again and again until nothing changes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ctxtest.agents import AGENTS
from ctxtest.analysis.check import contracts_of
from ctxtest.analysis.findings import Occurrence, identity
from ctxtest.analysis.in_use import agents_in_use
from ctxtest.analysis.request import ResolvedRequest
from ctxtest.analysis.sweep import swept_folders
from ctxtest.analysis.whole_sweep import sort_out_sweeps
from ctxtest.candidates.model import Candidate, Fault
from ctxtest.candidates.providers import PROVIDERS, candidates_for
from ctxtest.discovery.scenarios import Scenario, under_each_answer
from ctxtest.files import paths
from ctxtest.files.editing import Changes, EditRefused, apply_edits, with_changes
from ctxtest.files.git import GitError
from ctxtest.files.project import Project
from ctxtest.files.tree import Unreadable
from ctxtest.files.versions import as_shared
from ctxtest.findings import Code
from ctxtest.fixes.proof import Gain, Trial, is_warning, paths_of
from ctxtest.fixes.protected import refuse_protected

_MAX_FOLLOW_UP_ROUNDS = 3
"""A follow-up may need one of its own: a renamed skill needs a name, and then a link for another agent."""


class FixOptions(NamedTuple):
    """Which findings to fix, and by which means."""

    only: tuple[Code, ...] = ()
    """With none, all warnings."""
    unsafe: bool = False
    use_links: bool = True
    chosen: frozenset[str] | None = None
    """The titles of the only candidates to take, apart from the follow-ups that they need. With None, any."""


class Step(NamedTuple):
    """A candidate, with the fault that it is for."""

    fault: Occurrence
    candidate: Candidate
    is_follow_up: bool = False


class Proven(NamedTuple):
    """A step that was taken, with what the agents gain by it."""

    step: Step
    gains: list[Gain]


class Attempt(NamedTuple):
    """Steps laid over the project, and the verdict on them."""

    steps: list[Step]
    changes: Changes
    trial: Trial | None
    """None if the edits could not even be laid over it."""
    objection: str | None


class Planner:
    """Holds the project with all fixes so far, in memory."""

    def __init__(self, resolved: ResolvedRequest, options: FixOptions) -> None:
        self.original = resolved.project
        self.current = resolved
        self.changes: Changes = {}
        self.proven: list[Proven] = []
        self.objections: dict[Candidate, str] = {}
        """Why each candidate failed when it was last tried."""
        self.agents = tuple(dict.fromkeys([*resolved.targets, *agents_in_use(resolved)]))
        self._options = options
        self._runs = [(each, contracts_of(each)) for each in resolved.per_contract()]
        # A fix in one folder must also keep to the contracts of the others.
        whole = [each._replace(directory=self.original.root) for each in resolved.per_contract()]
        found = [*(contracts for _, contracts in self._runs), *map(contracts_of, whole)]
        self._contracts = list({contract.path: contract for each in found for contract in each}.values())
        self._failed_at: dict[Candidate, int] = {}
        self._reported: list[Occurrence] | None = None
        self._users: dict[str, set[str]] | None = None

    def run(self) -> None:
        """Take fixes until every candidate that is left has failed on the project as it now is."""
        while True:
            # What failed earlier is tried again only at the end, when it is known what else has changed.
            steps = self._next_steps(retry=False) or self._next_steps(retry=True)
            if not steps:
                return
            self._try(steps)

    def reported(self) -> list[Occurrence]:
        """Return the problems that a check would now report."""
        if self._reported is None:
            runs = [(each._replace(project=self.current.project), contracts) for each, contracts in self._runs]
            self._reported = sort_out_sweeps(runs).reported
        return self._reported

    def is_wanted(self, occurrence: Occurrence) -> bool:
        """Return whether the options ask for this problem to be fixed."""
        problem = occurrence.problem
        return problem.code in self._options.only if self._options.only else is_warning(problem)

    def candidates(self, project: Project, occurrence: Occurrence) -> list[Candidate]:
        """Return all candidates for a problem, the unsafe ones too."""
        if occurrence.agent is None:
            return []
        agent = AGENTS[occurrence.agent]
        return candidates_for(Fault(project, agent, occurrence.problem, occurrence.folder, self._options.use_links))

    def _usable(self, project: Project, occurrence: Occurrence) -> list[Candidate]:
        return [each for each in self.candidates(project, occurrence) if each.is_safe or self._options.unsafe]

    def _next_steps(self, *, retry: bool) -> list[Step]:
        """Return the next candidate of each fault of one code and agent. Another agent's may then be gone too."""
        by_kind: dict[tuple[Code, str | None], list[Occurrence]] = defaultdict(list)
        for occurrence in _distinct(self.original, filter(self.is_wanted, self.reported())):
            by_kind[occurrence.problem.code, occurrence.agent].append(occurrence)
        for code in PROVIDERS:
            for agent in self.agents:
                steps = []
                for fault in by_kind[code, agent]:
                    untried = (each for each in self._usable(self.current.project, fault) if self._is_open(each, retry))
                    candidate = next(untried, None)
                    if candidate:
                        steps.append(Step(fault, candidate))
                if steps:
                    return _without_conflicts(steps)
        return []

    def _is_open(self, candidate: Candidate, retry: bool) -> bool:
        if self._options.chosen is not None and candidate.title not in self._options.chosen:
            return False
        failed_at = self._failed_at.get(candidate)
        return failed_at is None or (retry and failed_at < len(self.proven))

    def _try(self, steps: list[Step]) -> None:
        """Take all the steps if they pass together, which they usually do. Otherwise try each half."""
        attempt = self._attempt_with_follow_ups(steps)
        if attempt.trial and attempt.objection is None:
            self._accept(attempt, attempt.trial)
        elif len(steps) > 1:
            self._try(steps[: len(steps) // 2])
            self._try(steps[len(steps) // 2 :])
        else:
            self._failed_at[steps[0].candidate] = len(self.proven)
            self.objections[steps[0].candidate] = attempt.objection or ""

    def _attempt_with_follow_ups(self, steps: list[Step]) -> Attempt:
        """Return the steps with the follow-ups that make them pass, or else their own failure."""
        first = self._attempt(steps)
        for choice in range(2):  # Each new problem's simplest candidate, and failing that its next.
            attempt = first
            for _ in range(_MAX_FOLLOW_UP_ROUNDS):
                if attempt.objection is None or attempt.trial is None:
                    break
                follow_ups = list(self._follow_ups(attempt.trial, choice))
                if not follow_ups:
                    break
                attempt = self._attempt([*attempt.steps, *_without_conflicts(follow_ups)])
            if attempt.objection is None:
                return attempt
            if attempt is first:
                break
        return first

    def _follow_ups(self, trial: Trial, choice: int) -> Iterator[Step]:
        """Yield a step for each new problem, unless one of them has no candidate and so no follow-up can help."""
        options = [
            (each, self._usable(trial.after.project, each)) for each in _distinct(self.original, trial.new_problems)
        ]
        if all(candidates for _, candidates in options):
            for fault, candidates in options:
                yield Step(fault, candidates[min(choice, len(candidates) - 1)], is_follow_up=True)

    def _attempt(self, steps: list[Step]) -> Attempt:
        try:
            edits = [edit for step in steps for edit in step.candidate.edits]
            changes = apply_edits(self.original, self.changes, edits)
            refuse_protected(self.original, {path: new for path, new in changes.items() if path not in self.changes})
        except EditRefused as error:
            return Attempt(steps, self.changes, None, str(error))
        except Unreadable as error:
            return Attempt(steps, self.changes, None, f"A file that it changes cannot be read ({error}).")
        after = with_changes(self.original, changes)
        candidates = [step.candidate for step in steps]
        trial = Trial(self.current, after, self.agents, self._contracts, candidates, self._files_in_use())
        objection = trial.objection() or _unfixed(trial, steps)
        if objection is None and self._may_differ_in_a_clone(trial) and self._clone:
            # A personal file, a setting or a sparse checkout can hide a harm that the rest of the team would suffer.
            before = self.current._replace(project=with_changes(self._clone, self.changes))
            after = with_changes(self._clone, changes)
            for_team = Trial(before, after, self.agents, self._contracts, candidates, self._files_in_use())
            harm = for_team.objection()
            if harm:
                return Attempt(steps, changes, for_team, f"{harm} That is so in a fresh clone.")
        return Attempt(steps, changes, trial, objection)

    def _may_differ_in_a_clone(self, trial: Trial) -> bool:
        return bool(self.original.inventory.not_checked_out) or trial.sees_personal_files()

    @cached_property
    def _clone(self) -> Project | None:
        """The original project as the rest of the team has it, or None if Git cannot tell."""
        try:
            return as_shared(self.original) if self.original.git else None
        except GitError:
            return None

    def _accept(self, attempt: Attempt, trial: Trial) -> None:
        self.proven += (Proven(step, trial.gains_of(step.fault.problem, step.candidate)) for step in attempt.steps)
        self.changes = attempt.changes
        self.current = trial.after
        self._reported = None
        self._note_users(trial.folders)

    def _files_in_use(self) -> dict[str, set[str]]:
        """Return the start folders that use each file, since an import or a link can reach into another branch."""
        if self._users is None:
            self._users = defaultdict(set)
            self._note_users(swept_folders(self.current, None, self.agents))
        return self._users

    def _note_users(self, folders: Sequence[str]) -> None:
        project, users = self.current.project, self._files_in_use()

        def note(scenario: Scenario) -> None:
            for path in (*(node.path for node in scenario.graph.nodes), *scenario.graph.configs):
                for name in {path, project.tree.resolve(path)}:
                    users[name].add(scenario.launch.cwd)

        for folder in folders:
            for agent in self.agents:
                under_each_answer(project, [agent], self.current.shared_conditions(folder), note)


def _unfixed(trial: Trial, steps: Iterable[Step]) -> str | None:
    for step in steps:
        if not step.is_follow_up and not (trial.has(step.fault) and trial.fixes(step.fault, step.candidate)):
            return "The context would still not arrive."
    return None


def _distinct(project: Project, occurrences: Iterable[Occurrence]) -> list[Occurrence]:
    """Return one occurrence for each problem and agent, whatever the start folder."""
    first: dict[object, Occurrence] = {}
    for each in occurrences:
        first.setdefault((each.agent, identity(project, each.problem)), each)
    return list(first.values())


def _without_conflicts(steps: Iterable[Step]) -> list[Step]:
    """Return the steps that change no path at, above or below that of an earlier one. The rest wait for a turn."""
    taken: set[str] = set()
    above_taken: set[str] = set()
    kept = []
    for step in steps:
        own = paths_of(step.candidate)
        above_own = {folder for path in own for folder in paths.upwards(path)}
        if taken.isdisjoint(above_own) and above_taken.isdisjoint(own):
            kept.append(step)
            taken |= own
            above_taken |= above_own
    return kept
