"""What an adapter is given, and what it must offer."""

from collections.abc import Collection, Sequence
from typing import Protocol

from ctxtest.files.project import Project
from ctxtest.graph import Assumption, Graph, Reason


class Launch:
    """One start of an agent: where, under which answers, and which files it then reads."""

    def __init__(
        self, project: Project, cwd: str, granted: Collection[Assumption] = (), touching: Sequence[str] = ()
    ) -> None:
        self.project, self.tree, self.machine = project, project.tree, project.machine
        self.cwd = cwd
        """A real path."""
        self.touching = tuple(touching)
        """Absolute paths as written. They need not exist."""
        self.asked: set[Assumption] = set()
        self._granted = granted

    def assume(self, assumption: Assumption) -> bool:
        """The answer to a question that the machine has no record of.

        Ask only where the answer changes the graph: each question makes the caller discover again under the other.
        """
        self.asked.add(assumption)
        return assumption in self._granted


class Adapter(Protocol):
    """An agent's package. Its functions are pure: they reach files through the project alone."""

    TITLE: str
    CHECKED_VERSION: str
    """The release of the agent that the rules were checked against."""
    INSTRUCTION_FILE: str
    SKILLS_FOLDER: str
    """Where a fix tells people to put a new instruction, or a new skill."""
    CONTEXT_NAMES: tuple[str, ...]
    """Files and folders, relative to a folder, that give this agent context or config there."""

    def discover(self, launch: Launch) -> Graph:
        """What the agent has after it starts and reads `launch.touching`.

        What it knows of but has not loaded, such as a scoped rule, is IGNORED with the cause NEEDS_TOUCH.
        """

    def reach(self, launch: Launch, folders: Sequence[str]) -> Graph:
        """All that reading some set of files could add to the start: nodes that are CONDITIONAL, and gaps.

        `folders` are those below the start folder that hold one of CONTEXT_NAMES, sorted. Nodes in other states
        explain what no read would load. It must never leave out what some `touching` would send.
        """

    def why_unread(self, launch: Launch, path: str) -> Reason:
        """Why a file that has no node is not read, and how to get its text or skill to this agent."""

    def near_miss(self, project: Project, path: str) -> Reason | None:
        """Whether a file looks meant for this agent, but has a name or a place that it never reads.

        Called for every file in the project, so it should reject most by name alone.
        """
