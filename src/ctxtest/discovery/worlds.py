"""A world is one agent's graph under one set of answers. An unstated answer that matters makes two worlds."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from ctxtest.agents import adapter_for
from ctxtest.agents.base import Launch
from ctxtest.discovery.folders import context_folders, ignored_context_folders
from ctxtest.files.site import Site, cached
from ctxtest.graph import Assumption, Cause, Graph, Reason

T = TypeVar("T")
Answers = frozenset[Assumption]
"""The unstated assumptions that a world takes to be true."""
HEADLESS: Answers = frozenset()


class Situation(NamedTuple):
    cwd: str
    assume: tuple[tuple[Assumption, bool], ...] = ()
    touching: tuple[str, ...] | None = None
    """None leaves open what the agent reads."""


class World:
    def __init__(self, site: Site, agent: str, cwd: str, granted: Answers, touching: tuple[str, ...] | None) -> None:
        self.site, self.agent, self.adapter = site, agent, adapter_for(agent)
        self.launch = Launch(site, cwd, granted, touching or ())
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
            ignored = ignored_context_folders(self.site, self.agent)
            self._reached_with_ignored[further] = self._reach(sorted({*ignored, *further}) if further else ignored)
        return self._reached_with_ignored[further]

    def _reach(self, ignored: Sequence[str]) -> Graph:
        if self.is_settled:
            return Graph()
        folders = tuple(context_folders(self.site, self.agent, self.launch.cwd, ignored))
        if folders not in self._reached:
            self._reached[folders] = self.adapter.reach(self.launch, folders)
        return self._reached[folders]


_world = cached(World)


def open_world(site: Site, agent: str, situation: Situation, answers: Answers = HEADLESS) -> World:
    if waived_refusal(site, agent, situation):
        answers |= {Assumption.TRUST}
    return _literal_world(site, agent, situation, answers)


def waived_refusal(site: Site, agent: str, situation: Situation) -> Reason | None:
    """An agent that cannot run without trust is judged as trusted, since nobody uses it otherwise."""
    if Assumption.TRUST in dict(situation.assume):
        return None
    refusal = _literal_world(site, agent, situation, HEADLESS).graph.refusal
    return refusal if refusal and refusal.cause is Cause.NEEDS_TRUST else None


def _literal_world(site: Site, agent: str, situation: Situation, answers: Answers) -> World:
    granted = answers | {assumption for assumption, answer in situation.assume if answer}
    return _world(site, agent, situation.cwd, granted, situation.touching)


def under_each_answer(
    site: Site, agents: Sequence[str], situation: Situation, judge: Callable[..., T]
) -> dict[Answers, T]:
    """`judge(*worlds)`, a world for each agent, under every mix of the unstated answers that were asked for.

    The first entry is HEADLESS.
    """
    results: dict[Answers, T] = {}
    pending = [HEADLESS]
    for answers in pending:
        worlds = [open_world(site, agent, situation, answers) for agent in agents]
        results[answers] = judge(*worlds)
        asked = {assumption for world in worlds for assumption in world.launch.asked} - dict(situation.assume).keys()
        pending += [more for assumption in sorted(asked) if (more := answers | {assumption}) not in pending]
    return results


def deciding(outcomes: Mapping[Answers, Hashable]) -> list[Assumption]:
    """The assumptions that make the outcome differ from the headless one."""
    differing = [answers for answers, outcome in outcomes.items() if outcome != outcomes[HEADLESS]]
    smallest = [answers for answers in differing if not any(other < answers for other in differing)]
    return sorted({assumption for answers in smallest for assumption in answers})


def spell_answers(assumptions: Sequence[Assumption], answer: bool) -> str:
    return ", ".join(f"{assumption}: {str(answer).lower()}" for assumption in assumptions)
