"""Pi's instructions: the two files of the system prompt, then one file from each folder down to the start."""

from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.instructions import whole_file
from ctxtest.agents.kit.nodes import already_has, combine, dangling, ignored, withheld
from ctxtest.agents.kit.repository import main_checkout, marked_folder
from ctxtest.agents.pi import AGENT
from ctxtest.agents.pi.settings import if_trusted, is_trusted, user_folder
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.formats.text import UTF8_DROPPING_BOM
from ctxtest.graph import Cause, Graph, Kind, Node, Place, Reason, Scope, State

NAMES = ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")
"""In each folder the first that is a file wins, even if it is empty."""
SYSTEM_FILES = {
    "SYSTEM.md": Reason(Cause.DISCOVERED, "It replaces Pi's own system prompt."),
    "APPEND_SYSTEM.md": Reason(Cause.DISCOVERED, "Pi adds it to the system prompt."),
}
_CHOSEN = Reason(Cause.DISCOVERED, "Pi reads one instruction file from the start folder and from each above it.")
_USERS = Reason(Cause.DISCOVERED, "Pi reads one instruction file from the user's own folder.")


def system_file(launch: Launch, name: str) -> Graph:
    """Return one of SYSTEM_FILES. A trusted project's replaces the user's."""
    project = launch.project
    own, users = paths.join(launch.cwd, f".pi/{name}"), paths.join(user_folder(launch), name)
    parts = []
    if project.tree.is_present(own):
        graph = whole_file(project, own, Kind.INSTRUCTION, Scope.PROJECT, SYSTEM_FILES[name], UTF8_DROPPING_BOM)
        parts.append(if_trusted(launch, own, graph))
    if project.tree.exists(users) and project.tree.exists(own) and is_trusted(launch):
        why = f"{project.display_path(own)} replaces it."
        reason = Reason(Cause.OVERRIDDEN, why, "Copy what this project needs into that file.", Place(own))
        parts.append(ignored(users, Kind.INSTRUCTION, Scope.USER, reason))
    elif project.tree.is_present(users):
        parts.append(whole_file(project, users, Kind.INSTRUCTION, Scope.USER, SYSTEM_FILES[name], UTF8_DROPPING_BOM))
    return combine(parts)


def context_files(launch: Launch) -> Graph:
    """Return the user's file, then each folder's, outermost first. A Git root does not end the search."""
    project, user = launch.project, user_folder(launch)
    folders = [folder for folder in launch.machine.upwards(launch.cwd) if folder != user]
    replaced = _replaced_by_worktree(project, launch.cwd)
    seen: dict[str, str] = {}
    parts = []
    # A file that links give several places is sent from the user's folder, or else from the innermost.
    for folder in [user, *folders]:
        graph = _files_in(project, folder, Scope.USER if folder == user else Scope.PROJECT)
        chosen = _chosen_in(project, folder)
        if chosen in replaced:
            why = "Pi takes this file from the worktree, and not also from the main checkout around it."
            graph = _without(graph, chosen, Reason(Cause.NOT_SEARCHED, why, f"Put the text in {replaced[chosen]}."))
        elif chosen:
            first = seen.setdefault(project.tree.resolve(chosen), chosen)
            if first != chosen:
                graph = _without(graph, chosen, already_has(project, AGENT, first))
        parts.append(graph)
    return combine([parts[0], *reversed(parts[1:])])


@cached
def _chosen_in(project: Project, folder: str) -> str:
    """Return the instruction file that wins in a folder, or "" if there is none."""
    candidates = (paths.join(folder, name) for name in NAMES)
    return next((path for path in candidates if project.tree.exists(path) and not project.tree.is_folder(path)), "")


@cached
def _files_in(project: Project, folder: str, scope: Scope) -> Graph:
    chosen = _chosen_in(project, folder)
    parts = []
    for name in NAMES:
        path = paths.join(folder, name)
        if not project.tree.is_present(path):
            continue
        if path == chosen:
            reason = _USERS if scope is Scope.USER else _CHOSEN
            parts.append(whole_file(project, path, Kind.INSTRUCTION, scope, reason, UTF8_DROPPING_BOM))
        elif name.endswith(".MD") and name not in project.inventory.listing(folder):
            continue  # Where case does not count, this is another spelling of the name before it.
        elif project.tree.is_dangling(path):
            parts.append(dangling(project, path, Kind.INSTRUCTION, scope))
        elif not project.tree.is_folder(path):
            parts.append(Graph((Node(path, Kind.INSTRUCTION, scope, State.SHADOWED, _hidden_by(project, chosen)),)))
    return combine(parts)


def _hidden_by(project: Project, chosen: str) -> Reason:
    shown = project.display_path(chosen)
    cause = Cause.OVERRIDDEN if paths.name_of(chosen) == NAMES[0] else Cause.SHADOWED
    why = f"Pi takes one instruction file from a folder, and {shown} comes first."
    return Reason(cause, why, f"Move the text that Pi needs into {shown}.", Place(chosen))


def _replaced_by_worktree(project: Project, cwd: str) -> dict[str, str]:
    """Return the main checkout's file that a worktree inside it replaces, with the worktree's own as it is shown."""
    worktree = marked_folder(project, cwd)
    main = main_checkout(project, worktree) if worktree else None
    own = _chosen_in(project, worktree) if worktree else ""
    return {paths.join(main, paths.name_of(own)): project.display_path(own)} if main and own else {}


def _without(graph: Graph, path: str, reason: Reason) -> Graph:
    """Return a folder's files, with the one at `path` withheld."""
    return Graph(tuple(withheld(node, reason) if node.path == path else node for node in graph.nodes))
