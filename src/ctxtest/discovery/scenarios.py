"""A scenario is one agent's graph under one set of answers. An unstated answer that matters makes two scenarios."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from ctxtest.agents import AGENTS, adapter_for
from ctxtest.agents.kit.adapter import MAIN_CONVERSATION, Agent, Launch, Moment
from ctxtest.agents.kit.plugins import LocalPlugin
from ctxtest.discovery.disk_names import with_disk_names
from ctxtest.discovery.folders import context_folders, ignored_context_folders
from ctxtest.files.project import Project, cached
from ctxtest.graph import Assumption, Cause, Gap, Graph, Reason

T = TypeVar("T")
Granted = frozenset[Assumption]
"""The unstated assumptions that a scenario takes to be true."""
HEADLESS: Granted = frozenset()


class StartConditions(NamedTuple):
    """Where an agent starts, and what the contract states about its answers and the files that it reads."""

    cwd: str
    assume: tuple[tuple[Assumption, bool], ...] = ()
    touching: tuple[str, ...] | None = None
    """None leaves open what the agent reads."""
    plugins: tuple[LocalPlugin, ...] = ()
    """Those of the project that count as installed."""
    moment: Moment = MAIN_CONVERSATION


class Scenario:
    """One agent's graph for one start, and what later reads could add to it."""

    def __init__(
        self,
        project: Project,
        agent: str,
        cwd: str,
        granted: Granted,
        touching: tuple[str, ...] | None,
        plugins: tuple[LocalPlugin, ...],
        moment: Moment,
    ) -> None:
        self.project, self.agent, self.adapter = project, AGENTS[agent], adapter_for(agent)
        unknown = _unknown_moment(self.agent, moment)
        self.launch = Launch(project, cwd, granted, touching or (), plugins, MAIN_CONVERSATION if unknown else moment)
        self.graph = with_disk_names(project, self.adapter.discover(self.launch))
        if unknown:
            self.graph = self.graph._replace(
                gaps=(unknown, *self.graph.gaps), notes=(*self.graph.notes, unknown.reason.why)
            )
        self.is_settled = touching is not None or self.graph.refusal is not None
        self._reached: dict[tuple[str, ...], Graph] = {}
        self._reached_with_ignored: dict[tuple[str, ...], Graph] = {}

    def later(self) -> Graph:
        """Return all that touching could add, from the folders that Git does not ignore."""
        return self._reach(())

    def later_with_ignored(self, further: tuple[str, ...] = ()) -> Graph:
        """Return all that touching could add, also from ignored folders and from the `further` ones with context."""
        if self.is_settled:
            return Graph()
        if further not in self._reached_with_ignored:
            ignored = ignored_context_folders(self.project, self.agent.id)
            linked, gaps = self._behind_links()
            graph = self._reach(sorted({*ignored, *further, *linked}) if further or linked else ignored)
            self._reached_with_ignored[further] = graph._replace(gaps=(*graph.gaps, *gaps))
        return self._reached_with_ignored[further]

    def _behind_links(self) -> tuple[list[str], tuple[Gap, ...]]:
        if not self.agent.reads_through_links:
            return [], ()
        from ctxtest.discovery.guard_folders import behind_links

        return behind_links(self.project, self.agent.id, self.launch.cwd)

    def _reach(self, ignored: Sequence[str]) -> Graph:
        if self.is_settled:
            return Graph()
        folders = tuple(context_folders(self.project, self.agent.id, self.launch.cwd, ignored))
        if folders not in self._reached:
            self._reached[folders] = with_disk_names(self.project, self.adapter.reach(self.launch, folders))
        return self._reached[folders]


def _unknown_moment(agent: Agent, moment: Moment) -> Gap | None:
    """Return the gap for a moment that has not been recorded for this agent."""
    if moment.subagent and not agent.knows_subagents:
        why = f"What a subagent of {agent.title} gets has not been recorded."
    elif moment.compacted and not agent.knows_compaction:
        why = f"What {agent.title} keeps after compaction has not been recorded."
    else:
        return None
    reason = Reason(Cause.UNREADABLE, why, f"Leave {agent.id} out of this assertion's targets.")
    return Gap(reason, instructions=True, skills=True, removes=True)


_scenario = cached(Scenario)


def open_scenario(project: Project, agent: str, conditions: StartConditions, granted: Granted = HEADLESS) -> Scenario:
    """Return the scenario in which the stated answers hold, and of the unstated ones only `granted`."""
    if waived_refusal(project, agent, conditions):
        granted |= {Assumption.TRUST}
    return _literal_scenario(project, agent, conditions, granted)


def waived_refusal(project: Project, agent: str, conditions: StartConditions) -> Reason | None:
    """Return the agent's refusal to run untrusted, if it has one and trust is unstated.

    Such an agent is judged as trusted, since nobody uses it otherwise.
    """
    if Assumption.TRUST in dict(conditions.assume):
        return None
    refusal = _literal_scenario(project, agent, conditions._replace(moment=MAIN_CONVERSATION), HEADLESS).graph.refusal
    return refusal if refusal and refusal.cause is Cause.NEEDS_TRUST else None


def _literal_scenario(project: Project, agent: str, conditions: StartConditions, granted: Granted) -> Scenario:
    """Return the scenario for exactly these answers, even if the agent refuses to start in it."""
    stated = {assumption for assumption, answer in conditions.assume if answer}
    return _scenario(
        project, agent, conditions.cwd, granted | stated, conditions.touching, conditions.plugins, conditions.moment
    )


def under_each_answer(
    project: Project, agents: Sequence[str], conditions: StartConditions, judge: Callable[..., T]
) -> dict[Granted, T]:
    """Return `judge(*scenarios)` under every mix of the unstated answers that the adapters ask for.

    `judge` gets one scenario for each agent. The first entry is HEADLESS.
    """
    stated = {assumption for assumption, _ in conditions.assume}
    results: dict[Granted, T] = {}
    pending = [HEADLESS]
    for granted in pending:  # The list grows as adapters ask more.
        scenarios = [open_scenario(project, agent, conditions, granted) for agent in agents]
        results[granted] = judge(*scenarios)
        asked = {assumption for scenario in scenarios for assumption in scenario.launch.asked}
        for assumption in sorted(asked - stated):
            with_one_more = granted | {assumption}
            if with_one_more not in pending:
                pending.append(with_one_more)
    return results


def deciding(outcomes: Mapping[Granted, Hashable]) -> list[Assumption]:
    """Return the assumptions that make the outcome differ from the headless one."""
    differing = [granted for granted, outcome in outcomes.items() if outcome != outcomes[HEADLESS]]
    smallest = [granted for granted in differing if not any(other < granted for other in differing)]
    return sorted({assumption for granted in smallest for assumption in granted})


def format_answers(assumptions: Sequence[Assumption], answer: bool) -> str:
    """Return the assumptions as a contract states them, such as `trust: true, imports: true`."""
    return ", ".join(f"{assumption}: {str(answer).lower()}" for assumption in assumptions)
