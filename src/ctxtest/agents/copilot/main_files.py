"""The instruction files with fixed names."""

from collections.abc import Iterable
from typing import NamedTuple

from ctxtest.agents.copilot.documents import whole_file
from ctxtest.agents.copilot.imports import expand_imports, unexpanded
from ctxtest.agents.copilot.parts import cannot_read
from ctxtest.agents.kit.nodes import combine
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Gap, Graph, Kind, Reason, Scope, State

REPOSITORY_FILE = ".github/copilot-instructions.md"
DOT_CLAUDE_FILE = ".claude/CLAUDE.md"
AGENT_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
ALL_NAMES = (REPOSITORY_FILE, "AGENTS.md", "CLAUDE.md", DOT_CLAUDE_FILE, "GEMINI.md")


class MainFile(NamedTuple):
    path: str
    graph: Graph
    """The file with its imports."""

    @property
    def expanded_text(self) -> tuple[tuple[str, str], ...]:
        """Equal for two files that Copilot CLI takes for one. The text names each import, even a repeated one."""
        sent = (node for node in self.graph.nodes if node.state is State.SENT or node.reason.cause is Cause.DUPLICATE)
        return tuple((node.path if node.imported_by else "", node.text.text) for node in sent)


def main_files(project: Project, folder: str, names: Iterable[str], scope: Scope, boundary: str) -> list[MainFile]:
    return [file for name in names if (file := _main_file(project, paths.join(folder, name), scope, boundary))]


@cached
def _main_file(project: Project, wanted: str, scope: Scope, boundary: str) -> MainFile | None:
    try:
        path = _in_any_case(project, wanted)
    except Unreadable as error:
        gap = Gap(cannot_read(project, paths.parent(wanted), error), instructions=True)
        return MainFile(wanted, Graph(gaps=(gap,)))
    if path is None or project.tree.is_folder(path):
        return None
    reason = Reason(Cause.DISCOVERED, f"Copilot CLI reads {paths.name_of(wanted)} in this folder.")
    graph = whole_file(project, path, Kind.INSTRUCTION, scope, reason)
    if (node := graph.nodes[0]).state is not State.SENT:
        return MainFile(path, graph)
    if wanted.endswith("/GEMINI.md"):
        return MainFile(path, combine([graph, unexpanded(project, node)]))
    return MainFile(path, combine([graph._replace(nodes=()), expand_imports(project, node, boundary)]))


def _in_any_case(project: Project, path: str) -> str | None:
    """The exact spelling wins. The case of the folders matters."""
    folder, name = paths.parent(path), paths.name_of(path)
    listing, wanted = project.tree.listing(folder), name.lower()
    found = name if name in listing else next((entry for entry in listing if entry.lower() == wanted), None)
    return paths.join(folder, found) if found else None
