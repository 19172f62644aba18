"""Points advice about a generated file at its source."""

import re
from typing import TYPE_CHECKING

from ctxtest.agents import AGENTS
from ctxtest.discovery.folders import is_swept
from ctxtest.discovery.generated import provenance, setup_above
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.graph import Cause, Place, Problem, SharedCause
from ctxtest.wording import series

if TYPE_CHECKING:
    from ctxtest.contract.outcome import Outcome

_ABOUT_THE_LAYOUT = (Code.UNREAD_CONTEXT, Code.SHADOWED_INSTRUCTIONS, Code.DUPLICATE_CONTEXT)
"""The codes whose usual advice adds, links or merges the agents' files."""
_AT_THE_SOURCE = "Change a generated file in its source, and generate again."
_NOT_ABOUT_THE_FILE = (Code.NEEDS_TRUST, Code.ROOT_BOUNDARY)


@cached
def with_advice_at_source(project: Project, problem: Problem) -> Problem:
    """Return `problem` with advice that outlasts the next run of a generator."""
    if problem.code in _NOT_ABOUT_THE_FILE:
        return problem
    fix = _advice(project, problem, problem.fix)
    if fix == problem.fix:
        return problem
    shared = problem.shared
    if shared:
        shared = shared._replace(fix=_shared_advice(project, problem, shared))
    return problem._replace(fix=fix, shared=shared)


def outcome_at_source(project: Project, outcome: "Outcome") -> "Outcome":
    """Return `outcome` with its fix pointed at the source, if a generated file is responsible."""
    if outcome.fix is None or outcome.place is None or outcome.settled_by:
        return outcome
    if outcome.cause in (Cause.NOT_SEARCHED, Cause.SHADOWED):
        if provenance(project, outcome.place.path) is None:
            return outcome
        return outcome._replace(fix=advice_on_layout(project, outcome.place.path))
    if outcome.cause in (Cause.NEEDS_TRUST, Cause.NEEDS_APPROVAL):
        return outcome
    return outcome._replace(fix=advice_at_source(project, outcome.place, outcome.fix))


def advice_at_source(project: Project, place: Place, fix: str) -> str:
    """Return `fix`, and if the file at `place` is generated, where to make the change."""
    origin = provenance(project, place.path, place.line)
    if origin is None:
        return fix
    shown = project.display_path(place.path)
    again = f"generate again with {origin.generator.command}" if origin.generator else "generate again"
    if not origin.sources:
        return f"{fix} {shown} is generated, so edit its source instead, and {again}."
    sources = series([project.display_path(source) for source in origin.sources])
    if len(origin.sources) == 1:
        fix = re.sub(rf"(?<![\w./-]){re.escape(shown)}(?![\w/-])", lambda _: sources, fix)
    return f"{fix} {shown} is generated from {sources}, so edit the source instead, and {again}."


def advice_on_layout(project: Project, path: str) -> str | None:
    """Return how to change which files the agents get, where a generator decides that for `path`."""
    shown = project.display_path(path)
    origin = provenance(project, path)
    sources = series([project.display_path(source) for source in origin.sources]) if origin else ""
    setup = setup_above(project, path if project.tree.is_folder(path) else paths.parent(path))
    if setup:
        generator = setup.generator
        config = project.display_path(paths.join(setup.folder, generator.config))
        if sources:
            opening = f"{shown} is generated from {sources}. Choose which agents get it, there or in {config}"
        else:
            folder = project.display_path(setup.sources)
            opening = f"{generator.name} writes the agents' files here. Keep the text in {folder}, with the agents "
            opening += f"that need it in {config}"
        return f"{opening}, and generate again with {generator.command}."
    if origin is None:
        return None
    source = sources or "its source"
    return f"{shown} is generated. Change {source} or the generator to give each agent the text, and generate again."


def advice_without_candidate(project: Project, problem: Problem, protected: list[str]) -> str | None:
    """Return advice for a problem whose usual remedy would edit the `protected` paths, or None to keep its own."""
    path = problem.place.path
    if provenance(project, path) or setup_above(project, paths.parent(path)):
        return None  # Its own already speaks of the generator, where that is needed.
    inventory = project.origin.inventory
    for other in protected:
        if provenance(project, other):
            if problem.code in _ABOUT_THE_LAYOUT:
                return advice_on_layout(project, other)
            return advice_at_source(project, Place(other), problem.fix)
        if problem.code is Code.UNREAD_CONTEXT and inventory.is_ignored(other):
            rule = inventory.ignore_rule_for(other) or "a rule"
            return (
                f"Git ignores the place where this agent would look, by {rule}. If a script writes there, run it and "
                "name its outputs under generated in the contract. Otherwise stop ignoring that place."
            )
    return None


def _advice(project: Project, problem: Problem, fix: str) -> str:
    place = problem.place
    if not paths.is_inside(place.path, project.root):
        return fix
    if problem.code in _ABOUT_THE_LAYOUT:
        advice = advice_on_layout(project, place.path)
        if advice and _is_subfolders_own(project, problem):
            return f"{fix} {_AT_THE_SOURCE}"
        return advice or fix
    if problem.code is Code.CODEX_INSTRUCTION_LIMIT:
        place = Place(place.path)  # A cut from any of its sources helps.
    return advice_at_source(project, place, fix)


def _shared_advice(project: Project, problem: Problem, shared: SharedCause) -> str:
    """Return the advice for the cause of a problem whose own advice speaks of a generator."""
    if problem.code in _ABOUT_THE_LAYOUT and not _is_subfolders_own(project, problem):
        advice = advice_on_layout(project, shared.place.path)
    else:
        advice = advice_at_source(project, shared.place, shared.fix)
    if advice is None or advice == shared.fix:
        return f"{shared.fix} {_AT_THE_SOURCE}"
    return advice


def _is_subfolders_own(project: Project, problem: Problem) -> bool:
    """Return whether the remedy may be to start the agent in the file's folder, which needs no edit."""
    folder = paths.parent(problem.place.path)
    name = paths.name_of(problem.place.path)
    is_main_file = any(name in agent.context_names for agent in AGENTS.values())
    return problem.harmless and is_main_file and folder != project.root and is_swept(project, folder)
