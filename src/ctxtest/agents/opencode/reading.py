"""What the `read` tool adds: one instruction file from each folder between the file and the start folder."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import combine
from ctxtest.agents.opencode import places
from ctxtest.agents.opencode.instructions import NAMES, choose
from ctxtest.agents.opencode.permissions import Rule, denial
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.graph import Cause, Graph, Reason, Scope, State

_TOUCHED = Reason(Cause.TOUCHED, "OpenCode adds it when it reads a file in or below that folder.")


def after_reads(launch: Launch, rules: Sequence[Rule], loaded: set[str]) -> Graph:
    project, parts, seen = launch.project, [], set(loaded)
    root = places.chain(project, launch.cwd)[-1]
    for path in map(paths.normalize, launch.touching):
        if not project.tree.is_file(path) or denial(project, rules, "read", paths.relative(path, root)):
            continue
        for folder in paths.upwards(paths.parent(path)):
            if not _counts_as_below(folder, launch.cwd, root):
                break
            graph = _in_folder(project, folder)
            # The file that is being read arrives as the result of the read, not as instructions.
            nodes = [n for n in graph.nodes if n.path not in seen and not (n.path == path and n.state is State.SENT)]
            seen.update(node.path for node in nodes)
            parts.append(graph._replace(nodes=tuple(nodes)) if nodes else Graph())
    return combine(parts)


def _counts_as_below(folder: str, cwd: str, root: str) -> bool:
    """OpenCode compares the paths as plain strings, so `app-web` is below `app`."""
    return folder != cwd and folder.startswith(cwd) and paths.is_inside(folder, root)


def within_reach(launch: Launch, folders: Sequence[str], loaded: set[str]) -> Graph:
    project, cwd = launch.project, launch.cwd
    root, others = places.chain(project, cwd)[-1], _folders_and_links(project)
    by_prefix = others[bisect_left(others, cwd) : bisect_left(others, cwd + "\U0010ffff")]
    below = sorted(folder for folder in {*folders, *by_prefix} if _counts_as_below(folder, cwd, root))
    graph = combine(_waiting(project, folder) for folder in below)
    return graph._replace(nodes=tuple(node for node in graph.nodes if node.path not in loaded))


@cached
def _folders_and_links(project: Project) -> list[str]:
    """The project's folders with an instruction file, also as the links to them spell them."""
    inventory = project.inventory
    holders = sorted(f for f in inventory.folders if any(name in inventory.listing(f) for name in NAMES))
    links = (
        paths.join(folder, name)
        for folder in inventory.folders
        for name, entry in inventory.listing(folder).items()
        if entry is Entry.LINK
    )
    return sorted({*holders, *_through(project, filter(project.tree.is_folder, links), holders)})


def _through(project: Project, links: Iterable[str], holders: list[str]) -> Iterator[str]:
    for link in links:
        real = project.tree.resolve(link)
        yield link
        if not paths.is_inside(link, real):
            inside = holders[bisect_left(holders, real + "/") : bisect_left(holders, real + "0")]  # "0" follows "/".
            yield from (link + folder[len(real) :] for folder in inside)


@cached
def _in_folder(project: Project, folder: str) -> Graph:
    return choose(project, [[paths.join(folder, name)] for name in NAMES], Scope.NESTED, _TOUCHED)


@cached
def _waiting(project: Project, folder: str) -> Graph:
    why = f"OpenCode adds it only after it reads a file in or below {project.display_path(folder)}."
    reason = Reason(Cause.NEEDS_TOUCH, why, "To have it at the start, list it under instructions in opencode.json.")
    graph = _in_folder(project, folder)
    nodes = (n._replace(state=State.CONDITIONAL, reason=reason) if n.state is State.SENT else n for n in graph.nodes)
    return graph._replace(nodes=tuple(nodes))
