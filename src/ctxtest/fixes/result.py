"""Runs the planner, and puts what it proved and what it left into words."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ctxtest.analysis.findings import with_findings
from ctxtest.analysis.fixable import has_links
from ctxtest.analysis.request import ResolvedRequest
from ctxtest.files.editing import Changes, apply_edits, with_changes
from ctxtest.files.edits import Edit, Link, Rename, Write
from ctxtest.files.other_disk import as_on_linux
from ctxtest.files.project import Project
from ctxtest.files.store import DiskStore
from ctxtest.fixes.patch import make_patch
from ctxtest.fixes.planning import FixOptions, Planner, Proven
from ctxtest.fixes.proof import Gain
from ctxtest.graph import Kind
from ctxtest.results.fix import Fix, FixPlan, Gained, Left, PlannedEdit


def plan(resolved: ResolvedRequest, options: FixOptions, disk: DiskStore) -> tuple[FixPlan, Changes]:
    """Return the proven fixes for a request, and the changes that make them. Nothing is written."""
    planner = _finished_planner(resolved, options)
    return _result(planner, options, disk), planner.changes


def plan_with_patches(resolved: ResolvedRequest, options: FixOptions, disk: DiskStore) -> tuple[FixPlan, list[str]]:
    """Return the proven fixes, and the patch of each. A patch applies to the project with the fixes before it."""
    planner = _finished_planner(resolved, options)
    patches = []
    changes: Changes = {}

    def is_executable(path: str) -> bool:
        """Return the mode of a file that an earlier fix may have moved or made."""
        changed = changes.get(path)
        origin = changed.origin if changed else path
        return origin is not None and disk.is_executable(origin)

    for proven in planner.proven:
        edits = proven.step.candidate.edits
        before = with_changes(planner.original, changes)
        patch = make_patch(before, apply_edits(before, {}, edits), is_executable)
        patches.append(patch.decode(errors="surrogateescape"))
        changes = apply_edits(planner.original, changes, edits)
    return _result(planner, options, disk), patches


def _finished_planner(resolved: ResolvedRequest, options: FixOptions) -> Planner:
    # The fixes are for the whole team, and a name in the wrong case is a fault only on Linux.
    project = as_on_linux(resolved.project)
    resolved = resolved._replace(project=project)
    if not has_links(project):
        options = options._replace(use_links=False)
    planner = Planner(resolved, options)
    planner.run()
    return planner


def _result(planner: Planner, options: FixOptions, disk: DiskStore) -> FixPlan:
    project, resolved = planner.original, planner.current
    patch = make_patch(project, planner.changes, disk.is_executable)
    return FixPlan(
        project_root=project.root,
        cwd=project.display_path(resolved.directory),
        targets=resolved.targets,
        protected_agents=tuple(agent for agent in planner.agents if agent not in resolved.targets),
        fixes=tuple(_fix(project, proven) for proven in planner.proven),
        gains=_gained(project, (gain for proven in planner.proven for gain in proven.gains)),
        left=tuple(_left(planner, options)),
        patch=patch.decode(errors="surrogateescape"),
    )


def _fix(project: Project, proven: Proven) -> Fix:
    fault, candidate, is_follow_up = proven.step
    edits = tuple(_planned(project, edit) for edit in candidate.edits)
    gains = _gained(project, proven.gains)
    return Fix(fault.problem.code, candidate.title, candidate.is_safe, is_follow_up, edits, gains)


def _planned(project: Project, edit: Edit) -> PlannedEdit:
    path = project.display_path(edit.path)
    if isinstance(edit, Rename):
        return PlannedEdit("rename", path, project.display_path(edit.to))
    if isinstance(edit, Link):
        return PlannedEdit("link", path, project.display_path(edit.target))
    is_new = isinstance(edit, Write) and not project.tree.is_present(edit.path)
    return PlannedEdit("create" if is_new else "edit", path)


def _gained(project: Project, gains: Iterable[Gain]) -> tuple[Gained, ...]:
    sources: dict[str, set[str]] = defaultdict(set)
    skills: dict[str, set[str]] = defaultdict(set)
    for start, node, real_path in gains:
        if node.kind is Kind.SKILL:
            skills[start.agent].add(node.name)
        else:
            sources[start.agent].add(project.display_path(real_path))
    agents = sorted({*sources, *skills})
    return tuple(Gained(agent, tuple(sorted(sources[agent])), tuple(sorted(skills[agent]))) for agent in agents)


def _left(planner: Planner, options: FixOptions) -> Iterator[Left]:
    project = planner.current.project
    remaining = list(filter(planner.is_wanted, planner.reported()))
    for finding, occurrences in with_findings(project, remaining):
        distinct = {(each.agent, each.problem): each for each in occurrences}.values()
        candidates = dict.fromkeys(each for fault in distinct for each in planner.candidates(project, fault))
        reasons = [
            f"{each.title} Not done: {planner.objections[each]}" for each in candidates if each in planner.objections
        ]
        needs_unsafe = not options.unsafe and any(not each.is_safe for each in candidates)
        yield Left(finding, tuple(reasons), needs_unsafe)
