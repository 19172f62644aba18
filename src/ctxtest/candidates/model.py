"""A candidate fix, and what it is made from."""

from typing import NamedTuple

from ctxtest.agents.kit.adapter import Agent
from ctxtest.files import paths
from ctxtest.files.edits import Edit
from ctxtest.files.project import Project
from ctxtest.graph import Problem


class Fault(NamedTuple):
    """A problem that one agent meets, with all that its candidates may depend on."""

    project: Project
    agent: Agent
    problem: Problem
    folder: str | None
    """A start folder from which the agent meets it. None for a file that no agent reads."""
    use_links: bool

    def shown(self, path: str) -> str:
        """Return `path` as a candidate's title writes it."""
        return self.project.display_path(path)

    def own_path(self, path: str) -> str:
        """Return `path` with the links in its folders resolved, as an edit needs it. A link at the end stays."""
        return paths.join(self.project.tree.resolve(paths.parent(path)), paths.name_of(path))


class Candidate(NamedTuple):
    """Edits that may fix a fault. Nothing is known of their effect until they are proven."""

    title: str
    """What to do, as a sentence that names the files and keys, and quotes no instruction text."""
    edits: tuple[Edit, ...]
    is_safe: bool = True
    """False if it moves or edits instruction text."""
    keeps_out: tuple[str, ...] = ()
    """The rules or configs whose scope or settings take effect. What these are there to keep out may be lost."""
    rewrites: tuple[str, ...] = ()
    """The files in which it corrects the syntax of a line, such as an import. The line's old form may be lost."""


def line_end_of(content: bytes) -> bytes:
    """Return the line end that a file uses, for the lines that are added to it."""
    return b"\r\n" if b"\r\n" in content else b"\n"
