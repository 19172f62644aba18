"""Judges a change by running discovery before and after it, from each start folder that it can affect."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ctxtest.agents import AGENTS
from ctxtest.analysis.assertions import judge_job, plan_jobs
from ctxtest.analysis.findings import Identity, Occurrence, identity, sweep_problems
from ctxtest.analysis.in_use import agents_in_use
from ctxtest.analysis.people_only import is_for_people_only
from ctxtest.analysis.request import ResolvedRequest
from ctxtest.analysis.sweep import swept_folders
from ctxtest.analysis.unread import unread_problems
from ctxtest.candidates.model import Candidate
from ctxtest.contract.absence import Explainer
from ctxtest.contract.model import Contract
from ctxtest.discovery.authored import authored_text
from ctxtest.discovery.comparing import content_lines
from ctxtest.discovery.folders import is_swept
from ctxtest.discovery.scenarios import Granted, open_scenario, under_each_answer
from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.files.edits import Link, Rename, Write
from ctxtest.files.project import Project
from ctxtest.findings import FINDINGS, Code, Severity
from ctxtest.fixes.delivery import Received, on_branches_of
from ctxtest.graph import Cause, Kind, Node, Problem, State
from ctxtest.results.states import Status

_BEST_FIRST = (Status.PASS, Status.UNKNOWN, Status.FAIL)
_FIXED_WITH_NO_GAIN = (Code.DUPLICATE_CONTEXT, Code.SUBAGENT_CONTEXT)
"""The main conversation gets nothing new when one of these is fixed."""


class Start(NamedTuple):
    """One agent in one start folder, under one set of answers."""

    agent: str
    folder: str
    granted: Granted


class Gain(NamedTuple):
    """A source or a skill that an agent gets only after the change."""

    start: Start
    node: Node
    real_path: str


def is_warning(problem: Problem) -> bool:
    """Return whether the finding for `problem` is a warning."""
    return not problem.harmless and FINDINGS[problem.code].severity is Severity.WARNING


def paths_of(candidate: Candidate) -> set[str]:
    """Return the paths that a candidate changes."""
    return {edit.path for edit in candidate.edits} | {edit.to for edit in candidate.edits if isinstance(edit, Rename)}


class Trial:
    """The project before and after some candidates, seen by every agent that must not be harmed."""

    def __init__(
        self,
        before: ResolvedRequest,
        after: Project,
        agents: Sequence[str],
        contracts: Sequence[Contract],
        candidates: Sequence[Candidate],
        users: dict[str, set[str]],
    ) -> None:
        """`users` has, for the real path of each file that a graph holds, the start folders of those graphs."""
        self.before = before
        self.after = before._replace(project=after)
        self._agents = tuple(agents)
        self._contracts = contracts
        self._candidates = candidates
        changed = {path for candidate in candidates for path in paths_of(candidate)}
        self._near = {_start_folder_around(after, path) for path in changed}
        targets = {edit.target for each in candidates for edit in each.edits if isinstance(edit, Link)}
        self._touched_folders = sorted({*changed, *map(paths.parent, changed | targets)})
        distant = {folder for path in changed for folder in users.get(path, ())}
        starts = {folder for side in (before, self.after) for folder in swept_folders(side, None, self._agents)}
        if agents_in_use(before) != agents_in_use(self.after):
            distant |= starts  # The files of an agent that is now in use are compared in every folder.
        starts = {*on_branches_of(self._near, starts), *distant, after.root}
        self.folders = sorted(filter(after.tree.is_folder, starts))
        """The start folders that the candidates can affect."""

    def objection(self) -> str | None:
        """Return the first harm that the change does, as a sentence, or None if it does none."""
        for check in (self._losses, self._leaks, self._repeats, self._new_warnings, self._worse_assertions):
            for objection in check():
                return objection
        return None

    @cached_property
    def _sides(self) -> dict[Start, tuple[Received, Received]]:
        """What each start gets before and after. The answers are all those that either side asks for."""
        sides = {}
        projects = (self.before.project, self.after.project)
        for folder in dict.fromkeys([*self.folders, *self._subfolders_of_new_imports()]):
            conditions = self.before.shared_conditions(folder)._replace(touching=None)
            for agent in self._agents:
                asked = [under_each_answer(project, [agent], conditions, lambda _: None) for project in projects]
                for granted in asked[0] | asked[1]:
                    old, new = (open_scenario(project, agent, conditions, granted) for project in projects)
                    sides[Start(agent, folder, granted)] = Received(old, self._near), Received(new, self._near)
        return sides

    def _subfolders_of_new_imports(self) -> Iterator[str]:
        """Yield one subfolder beside each file that is written whole, even one with no context of its own.

        Such a file may import what was sent directly, and an import can wait for approval in a subfolder.
        """
        project = self.before.project
        written = {edit.path for each in self._candidates for edit in each.edits if isinstance(edit, Write)}
        for folder in sorted({_start_folder_around(project, path) for path in written}):
            subfolders = project.inventory.subfolders(folder)
            yield from [each for each in subfolders if _may_start_in(self.after.project, each)][:1]

    def sees_personal_files(self) -> bool:
        """Return whether some start considers a file that is outside the root, or that Git ignores."""
        project = self.before.project
        files = {path for sides in self._sides.values() for side in sides for path in side.files}
        if not all(paths.is_inside(path, project.root) for path in files):
            return True
        return bool(project.inventory.ignored_among({project.tree.resolve(path) for path in files}))

    def _describe(self, start: Start, verb: str, node: Node) -> str:
        project = self.before.project
        what = f"the skill {node.name}" if node.kind is Kind.SKILL else project.display_path(node.path)
        where = "" if start.folder == project.root else f", started in {project.display_path(start.folder)},"
        return f"{AGENTS[start.agent].title}{where} would {verb} {what}"

    def _losses(self) -> Iterator[str]:
        for start, (old, new) in self._sides.items():
            for node in old.arriving:
                lacking = new.lacking(node)
                if lacking and not self._is_kept_out(node, new) and not self._is_rewritten(node, lacking):
                    yield f"{self._describe(start, 'lose', node)}."
                elif not lacking and new.has_replaced(node):
                    yield f"{self._describe(start, 'lose', node)}, to another of the same name."

    def _is_kept_out(self, lost: Node, new: Received) -> bool:
        """Return whether a scope or a setting that now takes effect is what keeps `lost` out."""
        meant = {path for candidate in self._candidates for path in candidate.keeps_out}
        resolve = self.after.project.tree.resolve
        for node in new.nodes if meant else ():
            is_same = node.path == lost.path or (lost.imported_by and node.path == lost.imported_by.path)
            if not is_same or node.state is State.SENT:
                continue
            if node.reason.cause is Cause.NEEDS_TOUCH and resolve(node.path) in meant:
                return True
            is_excluded = node.reason.cause in (Cause.EXCLUDED, Cause.MANUAL_ONLY)
            if is_excluded and node.reason.place and resolve(node.reason.place.path) in meant:
                return True
        return False

    def _is_rewritten(self, lost: Node, lines: list[str]) -> bool:
        """Return whether the lines are missing only because a candidate has corrected their syntax."""
        real = self.before.project.tree.resolve(lost.path)
        if lost.kind is Kind.SKILL or not any(real in candidate.rewrites for candidate in self._candidates):
            return False
        project = self.after.project
        return set(lines).isdisjoint(content_lines(project, authored_text(project, real).text))

    @cached_property
    def gains(self) -> list[Gain]:
        """All that some start gets only after the change."""
        resolve = self.after.project.tree.resolve
        return [
            Gain(start, node, resolve(node.path))
            for start, (old, new) in self._sides.items()
            for node in new.arriving
            if old.is_new(node)
        ]

    def _leaks(self) -> Iterator[str]:
        """Yield each gain of something that is not for this agent: a private file, or a skill for people only."""
        project = self.after.project
        project.inventory.ask_about(gain.real_path for gain in self.gains)
        for start, node, real_path in self.gains:
            old = self._sides[start][0]
            if node.kind is Kind.SKILL and node.state is not State.MANUAL and is_for_people_only(project, real_path):
                was_offered = not old.lacking(node)
                if not was_offered:
                    yield f"{self._describe(start, 'offer its model', node)}, which is for people only."
            is_private = not paths.is_inside(real_path, project.root) or project.inventory.is_ignored(real_path)
            if is_private and not any(each.path == node.path for each in old.arriving):
                yield f"{self._describe(start, 'get', node)}, which is personal or ignored by Git."

    def _repeats(self) -> Iterator[str]:
        for start, (old, new) in self._sides.items():
            if old.source_texts() == new.source_texts():
                continue
            repeats = new.repeats()
            known = old.repeats() if repeats else {}
            for line, nodes in repeats.items():
                if len(nodes) > len(known.get(line, ())):
                    yield f"{self._describe(start, 'get text of', nodes[-1])} twice."

    def _problems(self, side: ResolvedRequest) -> list[Occurrence]:
        """Return the problems of the affected starts, as a check of the targets and one of the others find them."""
        side = side._replace(directory=side.project.root)
        others = tuple(agent for agent in self._agents if agent not in side.targets)
        runs = [side, side._replace(request=side.request._replace(targets=others))] if others else [side]
        folders = list(filter(side.project.tree.is_folder, self.folders))
        occurrences = []
        for run in runs:
            occurrences += sweep_problems(run, folders, stray_folders=self._touched_folders)
            occurrences += unread_problems(run, folders)
        return occurrences

    @cached_property
    def problems_before(self) -> list[Occurrence]:
        """The problems that the affected starts have without the change."""
        return self._problems(self.before)

    @cached_property
    def problems_after(self) -> list[Occurrence]:
        """The problems that the affected starts have with the change."""
        return self._problems(self.after)

    @cached_property
    def new_problems(self) -> list[Occurrence]:
        """The warnings and the repeats that the change brings, for an agent that did not have them."""
        project = self.before.project
        known = {(each.agent, identity(project, each.problem)) for each in self.problems_before}
        # A link or a rename gives a file a second name, but its old faults are not new for that.
        known_by_file = {(each.agent, self._by_file(project, each.problem)) for each in self.problems_before}
        return [
            each
            for each in self.problems_after
            if (is_warning(each.problem) or each.problem.code is Code.DUPLICATE_CONTEXT)
            and (each.agent, identity(project, each.problem)) not in known
            and (each.agent, self._by_file(self.after.project, each.problem)) not in known_by_file
        ]

    def _by_file(self, project: Project, problem: Problem) -> Identity:
        return identity(project, problem)._replace(path=project.tree.resolve(problem.place.path))

    def _new_warnings(self) -> Iterator[str]:
        for each in self.new_problems:
            holds_with = f" (with {each.assumption})" if each.assumption else ""
            yield f"It would raise {each.problem.code}{holds_with}: {each.problem.message}"

    def _worse_assertions(self) -> Iterator[str]:
        if not self._contracts:
            return
        try:
            jobs = plan_jobs(self.after, self._contracts)
        except ContextTestError as error:
            yield f"It would break the contract: {error.messages[0]}"
            return
        affected = {*self.folders, *on_branches_of(self._near, {job.conditions.cwd for job in jobs})}
        for job in (job for job in jobs if job.conditions.cwd in affected):
            now = judge_job(self.after.project, job, Explainer(searches=0)).status
            if now is Status.PASS:
                continue
            was = judge_job(self.before.project, job, Explainer(searches=0)).status
            if _BEST_FIRST.index(now) > _BEST_FIRST.index(was):
                yield f"The assertion {job.assertion.id} would go from {was} to {now} for {job.agents[0]}."

    def has(self, fault: Occurrence) -> bool:
        """Return whether the fault is there before the change. An earlier fix may have ended it."""
        return bool(self._reach_before[self._key(fault)])

    def fixes(self, fault: Occurrence, candidate: Candidate) -> bool:
        """Return whether the fault is gone, under some answer at least, and gone because the context now arrives."""
        was, now = self._reach_before[self._key(fault)], self._reach_after[self._key(fault)]
        if now and not _holds_under_fewer_answers(now, was):
            return False
        if candidate.keeps_out or fault.problem.code in _FIXED_WITH_NO_GAIN:
            return True
        return any(gain.start.agent == fault.agent for gain in self.gains_of(fault.problem, candidate))

    def gains_of(self, problem: Problem, candidate: Candidate) -> list[Gain]:
        """Return the gains that come from the problem's file, or from what a candidate changes or links to."""
        targets = {edit.target for edit in candidate.edits if isinstance(edit, Link)}
        involved = {problem.place.path, *paths_of(candidate), *targets}
        return [gain for path in sorted(involved) for gain in self._gains_by_path.get(path, ())]

    @cached_property
    def _gains_by_path(self) -> dict[str, list[Gain]]:
        """Each gain under its file, the file that brings it in, and the folders above those inside the root."""
        root = self.before.project.root
        by_path: dict[str, list[Gain]] = defaultdict(list)
        for gain in self.gains:
            if gain.node.is_undocumented:  # What only may arrive proves no fix.
                continue
            causes = (place.path for place in (gain.node.imported_by, gain.node.reason.place) if place)
            files = {gain.node.path, gain.real_path, *causes}
            for path in {path for file in files for path in paths.upwards(file, root)[:-1]}:
                by_path[path].append(gain)
        return by_path

    def _key(self, fault: Occurrence) -> tuple[str | None, Identity]:
        return fault.agent, identity(self.before.project, fault.problem)._replace(harmless=False)

    def _reach(self, occurrences: list[Occurrence]) -> dict[tuple[str | None, Identity], list[Occurrence]]:
        by_key = defaultdict(list)
        for each in occurrences:
            by_key[self._key(each)].append(each)
        return by_key

    @cached_property
    def _reach_before(self) -> dict[tuple[str | None, Identity], list[Occurrence]]:
        return self._reach(self.problems_before)

    @cached_property
    def _reach_after(self) -> dict[tuple[str | None, Identity], list[Occurrence]]:
        return self._reach(self.problems_after)


def _holds_under_fewer_answers(now: list[Occurrence], was: list[Occurrence]) -> bool:
    answers_now = {each.assumption for each in now}
    answers_before = {each.assumption for each in was}
    return None not in answers_now and (None in answers_before or answers_now < answers_before)


def _start_folder_around(project: Project, path: str) -> str:
    """Return the nearest folder above `path` that an agent may start in. The file matters there and below."""
    for folder in paths.upwards(paths.parent(path), project.root):
        if _may_start_in(project, folder):
            return folder
    return project.root


def _may_start_in(project: Project, folder: str) -> bool:
    # What lies in a hidden folder, such as .github, is for the folder around it.
    return is_swept(project, folder) and "/." not in folder.removeprefix(project.root)
