"""One verdict from the outcomes of all scenarios: it stands where they agree, and is UNKNOWN where they do not."""

from collections.abc import Callable, Sequence

from ctxtest.contract.absence import Explainer
from ctxtest.contract.budget import judge_budget
from ctxtest.contract.model import Assertion
from ctxtest.contract.outcome import Outcome, refused
from ctxtest.contract.parity import judge_parity
from ctxtest.contract.presence import judge_presence
from ctxtest.discovery.scenarios import (
    HEADLESS,
    Granted,
    Scenario,
    StartConditions,
    deciding,
    spell_answers,
    under_each_answer,
)
from ctxtest.files.project import Project
from ctxtest.results.check import Status

EVALUATORS: dict[str, Callable[..., Outcome]] = {
    "available": judge_presence,
    "unavailable": judge_presence,
    "skill": judge_presence,
    "budget": judge_budget,
    "parity": judge_parity,
}


def agents_involved(assertion: Assertion, agent: str, targets: Sequence[str]) -> list[str]:
    return [agent, *(other for other in targets if other != agent and assertion.expect == "parity")]


def judge(
    project: Project, assertion: Assertion, agents: Sequence[str], conditions: StartConditions, explainer: Explainer
) -> Outcome:
    """The verdict for the first of `agents`."""

    def evaluate(*scenarios: Scenario) -> Outcome:
        if refusal := scenarios[0].graph.refusal:
            return refused(scenarios[0].agent.title, refusal)
        return EVALUATORS[assertion.expect](assertion, explainer, *scenarios)

    return combine(under_each_answer(project, agents, conditions, evaluate))


def combine(outcomes: dict[Granted, Outcome]) -> Outcome:
    headless = outcomes[HEADLESS]
    assumptions = deciding({answers: outcome.status for answers, outcome in outcomes.items()})
    if not assumptions:
        return headless
    answers, other = next(item for item in outcomes.items() if item[1].status is not headless.status)
    granted = spell_answers([assumption for assumption in assumptions if assumption in answers], True)
    condition = (
        f"This is {other.status} with {granted}, and {headless.status} with {spell_answers(assumptions, False)}."
    )
    bad = headless if other.status is Status.PASS or headless.status is Status.FAIL else other
    fix = f"Say which holds in the contract, such as assume: {{{granted}}}."
    keys = (*(f"assume.{assumption}" for assumption in assumptions), *headless.settled_by, *other.settled_by)
    return Outcome(
        Status.UNKNOWN,
        (condition, *bad.sentences),
        fix if not bad.fix else bad.fix if "assume" in bad.fix else f"{fix} To mend the cause: {bad.fix}",
        bad.sightings or other.sightings or headless.sightings,
        bad.place,
        tuple(dict.fromkeys(keys)),
    )
