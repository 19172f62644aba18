"""`@path` lines, which other agents expand. Codex sends them as they are, and the named file stays out."""

from ctxtest.agents.kit import unexpanded
from ctxtest.files.project import Project
from ctxtest.graph import Graph, Node

_FIX = "Put the text in the instruction file itself, or tell the model in words to read the file."


def unexpanded_imports(project: Project, nodes: tuple[Node, ...]) -> Graph:
    return unexpanded.unexpanded_imports(project, nodes, "Codex", _FIX)
