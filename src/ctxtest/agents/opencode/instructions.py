"""AGENTS.md and its fallbacks. The first name that exists wins, even where that file is empty."""

import re
from collections.abc import Sequence

from ctxtest.agents.kit.nodes import combine
from ctxtest.agents.opencode import places
from ctxtest.agents.opencode.instruction_file import load_instructions
from ctxtest.agents.opencode.parts import dangling_node, switched_off, withheld
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Graph, Kind, Node, Place, Reason, Scope, State

NAMES = ("AGENTS.md", "CLAUDE.md", "CONTEXT.md")
_IMPORT = rb"@[./]*+AGENTS\.md"
_USER = Reason(Cause.DISCOVERED, "OpenCode loads the user's instruction file in every project.")
_ON_CHAIN = Reason(Cause.DISCOVERED, "OpenCode loads it from the folders between the start folder and the Git root.")


def user_instructions(project: Project, cwd: str) -> Graph:
    files = (f"{places.instructions_folder(project, cwd)}/AGENTS.md", f"{project.machine.home}/.claude/CLAUDE.md")
    return choose(project, [[path] for path in files], Scope.USER, _USER)


def project_instructions(project: Project, cwd: str) -> Graph:
    ranks = [[paths.join(folder, name) for folder in places.chain(project, cwd)] for name in NAMES]
    graph = choose(project, ranks, Scope.PROJECT, _ON_CHAIN)
    if variable := places.switch(project, places.NO_PROJECT):
        return Graph(tuple(withheld(node, switched_off(variable)) for node in graph.nodes))
    return graph


def choose(project: Project, ranks: Sequence[Sequence[str]], scope: Scope, reason: Reason) -> Graph:
    """Loads every file of the first rank that has one. They hide those of the later ranks."""
    parts, no_claude = [], places.switch(project, places.NO_CLAUDE_MD)
    chosen: dict[str, str] = {}
    for rank in ranks:
        found = [path for path in rank if places.is_there(project, path)]
        if no_claude and paths.name_of(rank[0]) == "CLAUDE.md":
            off = switched_off(no_claude)
            parts.append(Graph(tuple(Node(path, Kind.INSTRUCTION, scope, State.IGNORED, off) for path in found)))
        elif chosen:
            nearest = next(iter(chosen.values()))
            parts += (_hidden(project, path, scope, chosen.get(paths.parent(path), nearest)) for path in found)
        else:
            chosen = {paths.parent(path): path for path in found}
            parts += (load_instructions(project, path, scope, reason) for path in found)
            links = (
                dangling_node(project, path, Kind.INSTRUCTION, scope) for path in rank if project.tree.is_dangling(path)
            )
            parts.append(Graph(tuple(links)))
    return combine(parts)


@cached
def _hidden(project: Project, path: str, scope: Scope, hider: str) -> Graph:
    name, shown = paths.name_of(path), project.display_path(hider)
    why = f"OpenCode reads {name} only where it finds no {paths.name_of(hider)}, and it finds {shown}."
    fix = f"Move the text into {shown}, or list {project.display_path(path)} under instructions in opencode.json."
    if scope is Scope.PROJECT and paths.parent(path) != paths.parent(hider):
        fix = f"Rename it to {paths.name_of(hider)}, or make a link of that name beside it."
    cause = Cause.SHADOWED
    if project.tree.resolve(path) == project.tree.resolve(hider):
        cause, why = Cause.DUPLICATE, f"It is the same file as {shown}, which OpenCode reads instead."
    elif _is_not_meant_for_opencode(project, path, hider):
        cause = Cause.NOT_SEARCHED
    return Graph((Node(path, Kind.INSTRUCTION, scope, State.SHADOWED, Reason(cause, why, fix, Place(hider))),))


def _is_not_meant_for_opencode(project: Project, path: str, hider: str) -> bool:
    """CONTEXT.md is usually plain documentation, and a CLAUDE.md that imports AGENTS.md adds Claude's own notes."""
    try:
        if not project.tree.read(hider, 4096).strip():
            return False
        return paths.name_of(path) == "CONTEXT.md" or bool(re.search(_IMPORT, project.tree.read(path)))
    except Unreadable:
        return False
