"""What some agents get in a start folder and others do not."""

from collections.abc import Sequence

from ctxtest.discovery.comparing import Delivery
from ctxtest.discovery.scenarios import StartConditions, open_scenario
from ctxtest.files.project import Project
from ctxtest.results.check import Difference


def differences(project: Project, agents: Sequence[str], conditions: StartConditions) -> tuple[Difference, ...]:
    deliveries = {agent: Delivery(project, open_scenario(project, agent, conditions).graph.nodes) for agent in agents}
    surfaces: dict[str, Difference] = {}
    skills: dict[str, Difference] = {}
    for delivery in deliveries.values():
        for node in delivery.instructions:
            if missing := tuple(agent for agent in agents if not deliveries[agent].has_text_of(node)):
                item, present = (
                    project.display_path(node.path),
                    tuple(agent for agent in agents if agent not in missing),
                )
                surfaces.setdefault(item, Difference("surface", item, node.scope, present, missing))
        for name, node in delivery.skills.items():
            if missing := tuple(agent for agent in agents if name not in deliveries[agent].skills):
                present = tuple(agent for agent in agents if agent not in missing)
                skills.setdefault(name, Difference("skill", name, node.scope, present, missing))
    return (*sorted(surfaces.values()), *sorted(skills.values()))
