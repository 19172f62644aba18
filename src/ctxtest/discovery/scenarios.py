"""A scenario is one agent's graph under one set of answers. An unstated answer that matters makes two scenarios."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from ctxtest.agents import AGENTS, adapter_for
from ctxtest.agents.kit.adapter import Launch
from ctxtest.discovery.folders import context_folders, ignored_context_folders
from ctxtest.files.project import Project, cached
from ctxtest.graph import Assumption, Cause, Graph, Reason

T = TypeVar("T")
Granted = frozenset[Assumption]
"""The unstated assumptions that a scenario takes to be true."""
HEADLESS: Granted = frozenset()


class StartConditions(NamedTuple):
    cwd: str
    assume: tuple[tuple[Assumption, bool], ...] = ()
    touching: tuple[str, ...] | None = None
    """None leaves open what the agent reads."""


class Scenario:
    def __init__(
        self, project: Project, agent: str, cwd: str, granted: Granted, touching: tuple[str, ...] | None
    ) -> None:
        self.project, self.agent, self.adapter = project, AGENTS[agent], adapter_for(agent)
        self.launch = Launch(project, cwd, granted, touching or ())
        self.graph = self.adapter.discover(self.launch)
        self.is_settled = touching is not None or self.graph.refusal is not None
        self._reached: dict[tuple[str, ...], Graph] = {}
        self._reached_with_ignored: dict[tuple[str, ...], Graph] = {}

    def later(self) -> Graph:
        """All that touching could add, from the folders that Git does not ignore."""
        return self._reach(())

    def later_with_ignored(self, further: tuple[str, ...] = ()) -> Graph:
        """Return all that touching could add, also from ignored folders and from the `further` ones with context."""
        if self.is_settled:
            return Graph()
        if further not in self._reached_with_ignored:
            ignored = ignored_context_folders(self.project, self.agent.id)
            self._reached_with_ignored[further] = self._reach(sorted({*ignored, *further}) if further else ignored)
        return self._reached_with_ignored[further]

    def _reach(self, ignored: Sequence[str]) -> Graph:
        if self.is_settled:
            return Graph()
        folders = tuple(context_folders(self.project, self.agent.id, self.launch.cwd, ignored))
        if folders not in self._reached:
            self._reached[folders] = self.adapter.reach(self.launch, folders)
        return self._reached[folders]


_scenario = cached(Scenario)


def open_scenario(project: Project, agent: str, conditions: StartConditions, answers: Granted = HEADLESS) -> Scenario:
    if waived_refusal(project, agent, conditions):
        answers |= {Assumption.TRUST}
    return _literal_scenario(project, agent, conditions, answers)


def waived_refusal(project: Project, agent: str, conditions: StartConditions) -> Reason | None:
    """An agent that cannot run without trust is judged as trusted, since nobody uses it otherwise."""
    if Assumption.TRUST in dict(conditions.assume):
        return None
    refusal = _literal_scenario(project, agent, conditions, HEADLESS).graph.refusal
    return refusal if refusal and refusal.cause is Cause.NEEDS_TRUST else None


def _literal_scenario(project: Project, agent: str, conditions: StartConditions, answers: Granted) -> Scenario:
    granted = answers | {assumption for assumption, answer in conditions.assume if answer}
    return _scenario(project, agent, conditions.cwd, granted, conditions.touching)


def under_each_answer(
    project: Project, agents: Sequence[str], conditions: StartConditions, judge: Callable[..., T]
) -> dict[Granted, T]:
    """`judge(*scenarios)`, a scenario for each agent, under every mix of the unstated answers that were asked for.

    The first entry is HEADLESS.
    """
    results: dict[Granted, T] = {}
    pending = [HEADLESS]
    for answers in pending:
        scenarios = [open_scenario(project, agent, conditions, answers) for agent in agents]
        results[answers] = judge(*scenarios)
        asked = {assumption for scenario in scenarios for assumption in scenario.launch.asked} - dict(
            conditions.assume
        ).keys()
        pending += [more for assumption in sorted(asked) if (more := answers | {assumption}) not in pending]
    return results


def deciding(outcomes: Mapping[Granted, Hashable]) -> list[Assumption]:
    """The assumptions that make the outcome differ from the headless one."""
    differing = [answers for answers, outcome in outcomes.items() if outcome != outcomes[HEADLESS]]
    smallest = [answers for answers in differing if not any(other < answers for other in differing)]
    return sorted({assumption for answers in smallest for assumption in answers})


def format_answers(assumptions: Sequence[Assumption], answer: bool) -> str:
    return ", ".join(f"{assumption}: {str(answer).lower()}" for assumption in assumptions)
