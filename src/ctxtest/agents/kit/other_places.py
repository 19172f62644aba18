"""Places outside the project where people put context by mistake. Only `why` searches them."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol, runtime_checkable

from ctxtest.agents.kit.adapter import Agent, Launch
from ctxtest.agents.kit.repository import main_checkout
from ctxtest.files import paths
from ctxtest.graph import Cause, Reason


class OtherPlace(NamedTuple):
    """A folder to search, and why what lies there does not arrive."""

    folder: str
    reason: Reason
    names: tuple[str, ...] = ("",)
    """The files and folders in it that are searched. By default it is all of it."""


@runtime_checkable
class HasOtherPlaces(Protocol):
    """An adapter that knows of more such places than `standard_places`."""

    def other_places(self, launch: Launch) -> Iterator[OtherPlace]:
        """Yield the places that are peculiar to the agent, the likeliest first."""


def standard_places(launch: Launch, agent: Agent) -> Iterator[OtherPlace]:
    """Yield the places for any agent: the main checkout of a worktree, then the folders above the root."""
    project = launch.project
    main = main_checkout(project, project.root)
    if main:
        why = f"That is in the main checkout, and {agent.title} starts in a worktree."
        fix = "Commit it and merge it into this branch, or copy it into the worktree."
        yield OtherPlace(main, Reason(Cause.NOT_SEARCHED, why, fix), agent.context_names)
    why = f"That is above the root, and {agent.title} does not read it from there."
    reason = Reason(Cause.NOT_SEARCHED, why, f"Move it into {paths.name_of(project.root)}, the repository.")
    for folder in launch.machine.upwards(project.root)[1:]:
        yield OtherPlace(folder, reason, agent.context_names)
