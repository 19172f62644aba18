"""The matrix: which runs there are, in which order, and which of them a shard takes."""

import math
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import groupby, product
from typing import NamedTuple

from ctxtest.errors import ContextTestError
from ctxtest.runs.evaluation.launcher import mentions
from ctxtest.runs.records import Selection, Slot
from ctxtest.runs.spec.model import AgentCommand, Case, Spec, Variant
from ctxtest.wording import choices, closest, count, series

MAX_RUNS = 100_000


class Matrix(NamedTuple):
    """The selected cases, agents and variants by name, and the number of trials."""

    cases: dict[str, Case]
    agents: dict[str, AgentCommand]
    variants: dict[str, Variant]
    trials: int


def select(spec: Spec, selection: Selection) -> Matrix:
    """Return the selected part of the eval file. Raises ContextTestError if it cannot be run."""
    section = spec.eval
    cases = {case.id: case for case in spec.cases if case.prompts}
    agents, variants = {each.name: each for each in section.agents}, {each.name: each for each in section.variants}
    gaps = []
    if not agents:
        gaps.append(f"{spec.name} has no agent to run. Add one under eval.agents.")
    if not cases:
        gaps.append(f"{spec.name} has no case with a prompt. Add one under cases or triggers.")
    _refuse(*gaps)
    _refuse(
        *_unknown("case", selection.cases, cases),
        *_unknown("tag", selection.tags, sorted({tag for case in cases.values() for tag in case.tags})),
        *_unknown("agent", selection.agents, agents),
        *_unknown("variant", selection.variants, variants),
    )
    matrix = Matrix(
        {name: case for name, case in cases.items() if _is_selected(case, selection)},
        {name: agent for name, agent in agents.items() if name in (selection.agents or agents)},
        {name: variant for name, variant in variants.items() if name in (selection.variants or variants)},
        selection.trials or section.trials,
    )
    if not matrix.cases:
        raise ContextTestError("no case has both that id and that tag. Leave out --case or --tag.")
    _refuse_too_many_runs(matrix)
    _refuse(*(f"{spec.name}: {fault}" for each in matrix.agents.values() for fault in _faults(each, matrix)))
    return matrix


def _refuse_too_many_runs(matrix: Matrix) -> None:
    sizes = {
        "case": len(matrix.cases),
        "agent": len(matrix.agents),
        "variant": len(matrix.variants),
        "trial": matrix.trials,
    }
    runs = math.prod(sizes.values())
    if runs > MAX_RUNS:
        factors = " x ".join(count(size, noun) for noun, size in sizes.items())
        raise ContextTestError(
            f"{factors} are {runs:,} runs, and a plan holds at most {MAX_RUNS:,}. "
            "Lower --trials, or select with --case, --tag, --agent or --variant."
        )


def _is_selected(case: Case, selection: Selection) -> bool:
    has_tag = not selection.tags or any(tag in selection.tags for tag in case.tags)
    return has_tag and (not selection.cases or case.id in selection.cases)


def _unknown(noun: str, names: Sequence[str], known: Collection[str]) -> list[str]:
    def advice(name: str) -> str:
        if similar := closest(name, known):
            return f"Did you mean {similar}?"
        return f"Choose {series(known, most=8, last='or')}." if known else f"Leave out --{noun}."

    return [f"no {noun} is called {name}. {advice(name)}" for name in names if name not in known]


def _faults(agent: AgentCommand, matrix: Matrix) -> list[str]:
    faults = []
    if not agent.resume and (scripted := [name for name, case in matrix.cases.items() if len(case.prompts) > 1]):
        faults.append(
            f"the agent {agent.name} has no resume, which the later prompts of {series(scripted)} need. Add it."
        )
    if mentions(agent.command, "session"):
        faults.append(f"the command of {agent.name} has {{session}}, but no session has begun then. Move it to resume.")
    nameless = [name for name, case in matrix.cases.items() if case.agent is None]
    if nameless and mentions((*agent.command, *agent.resume), "agent"):
        faults.append(f"{agent.name} uses {{agent}}, but no agent is named by {series(nameless)}. Select other cases.")
    without_model = [name for name, case in matrix.cases.items() if case.model is None]
    if 0 < len(without_model) < len(matrix.cases) and _takes_model(agent):
        faults.append(
            f"{agent.name} uses {{model}}, but no model is named by {series(without_model)}. Select other cases."
        )
    return faults


def _takes_model(agent: AgentCommand) -> bool:
    return mentions((*agent.command, *agent.resume), "model")


def unused_models(matrix: Matrix) -> list[str]:
    """Return a warning for each agent that is not given the model that a case names."""
    cases = [name for name, case in matrix.cases.items() if case.model]
    return [
        f"not acted on: the model of {series(cases)}. Put {{model}} in the command of {agent.name}."
        for agent in matrix.agents.values()
        if cases and not _takes_model(agent)
    ]


def _refuse(*messages: str) -> None:
    if messages:
        raise ContextTestError(*messages)


def list_slots(matrix: Matrix, skills: Mapping[str, Collection[str]]) -> tuple[Slot, ...]:
    """Return every run, in the order of launch.

    Variants run side by side, so that a slow hour or an early stop treats them alike.
    """
    places = product(range(1, matrix.trials + 1), matrix.cases.values(), matrix.agents, matrix.variants)
    return tuple(
        Slot(case.id, agent, variant, trial)
        for trial, case, agent, variant in places
        if case.trigger is None
        or any(fnmatchcase(name.lower(), case.trigger.skill.lower()) for name in skills[variant])
    )


def unplanned(matrix: Matrix, slots: Sequence[Slot]) -> list[str]:
    """Return a warning for each skill whose trigger cases have no run."""
    planned = {slot.case for slot in slots}
    skills = [case.trigger.skill for case in matrix.cases.values() if case.trigger and case.id not in planned]
    return [
        f"The skill {skill} is not in {choices(matrix.variants)}. That leaves out {count(skills.count(skill), 'case')}."
        for skill in dict.fromkeys(skills)
    ]


def share_of(slots: Sequence[Slot], shard: str | None) -> tuple[Slot, ...]:
    """Return the slots of one shard.

    The variants of one trial stay together, since they are compared, and machines differ.
    """
    index, total = map(int, (shard or "1/1").split("/"))
    groups = enumerate(groupby(slots, key=lambda slot: (slot.case, slot.agent, slot.trial)))
    return tuple(slot for number, (_, group) in groups if number % total == index - 1 for slot in group)
