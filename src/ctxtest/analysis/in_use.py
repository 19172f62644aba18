"""Which agents a team uses, as the names of its files show. No adapter is imported to tell."""

from typing import Protocol

from ctxtest.agents import AGENTS
from ctxtest.contract.model import Contract, is_left_out
from ctxtest.discovery.folders import folders_that_may_hold, is_swept
from ctxtest.files import paths
from ctxtest.files.project import Project


class GovernedProject(Protocol):
    """A project with the contract that governs it, such as a `ResolvedRequest`."""

    @property
    def project(self) -> Project: ...

    @property
    def contract(self) -> Contract | None: ...


def agents_in_use(resolved: GovernedProject) -> tuple[str, ...]:
    """Return the agents whose own names the repository has, in any folder that someone may start in.

    What Git ignores is one person's, and what the contract ignores is not the team's, so neither counts.
    """
    return tuple(agent.id for agent in AGENTS.values() if has_any_name(resolved, agent.own_names))


def has_any_name(resolved: GovernedProject, names: tuple[str, ...]) -> bool:
    """Return whether some start folder of the repository holds one of `names` for the whole team."""
    project = resolved.project
    for folder in folders_that_may_hold(project, names):
        if not is_swept(project, folder) or project.inventory.submodule_around(folder):
            continue
        for name in names:
            path = paths.join(folder, name)
            if not _is_shared(project, path):
                continue
            if not is_left_out(project, resolved.contract, path, is_folder=project.tree.is_folder(path)):
                return True
    return False


def _is_shared(project: Project, path: str) -> bool:
    """Return whether `path` is there, and Git ignores neither it nor all that it holds."""
    inventory = project.inventory
    if not project.tree.is_present(path) or inventory.is_ignored(path):
        return False
    # An agent makes its own folder to keep one person's settings in.
    inside = [paths.join(path, name) for name in inventory.listing(path)]
    return not inside or not all(map(inventory.is_ignored, inside))
