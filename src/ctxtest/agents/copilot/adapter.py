"""GitHub Copilot CLI. It loads every kind of instruction file that it finds, and more as it reads files."""

from collections.abc import Sequence

from ctxtest.agents.copilot.boundary import root_boundary
from ctxtest.agents.copilot.imports import with_unexpanded_imports
from ctxtest.agents.copilot.places import locate
from ctxtest.agents.copilot.runtimes import runtimes
from ctxtest.agents.copilot.skills import skills
from ctxtest.agents.copilot.startup import start_up
from ctxtest.agents.copilot.subagents import subagents
from ctxtest.agents.copilot.touching import after_touching, all_reachable
from ctxtest.agents.copilot.unread import near_miss, why_unread
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import combine
from ctxtest.graph import Graph

__all__ = ["discover", "near_miss", "reach", "why_unread"]


def discover(launch: Launch) -> Graph:
    project, places = launch.project, locate(launch.project, launch.cwd)
    instructions = after_touching(project, places, start_up(project, places), launch.touching)
    return combine(
        [
            skills(launch, places),
            with_unexpanded_imports(instructions, project),
            subagents(project, places),
            runtimes(project, places.user, places.root),
            root_boundary(project, places.root),
        ]
    )


def reach(launch: Launch, folders: Sequence[str]) -> Graph:
    places = locate(launch.project, launch.cwd)
    return all_reachable(launch.project, places, start_up(launch.project, places), folders)
