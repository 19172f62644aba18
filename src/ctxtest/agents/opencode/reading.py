"""What the `read` tool adds: one instruction file from each folder between the file and the start folder."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from ctxtest.agents.base import Launch
from ctxtest.agents.combining import combine
from ctxtest.agents.opencode import places
from ctxtest.agents.opencode.instructions import NAMES, choose
from ctxtest.agents.opencode.permissions import Rule, denial
from ctxtest.files import paths
from ctxtest.files.site import Site, cached
from ctxtest.files.store import Entry
from ctxtest.graph import Cause, Graph, Reason, Scope, State

_TOUCHED = Reason(Cause.TOUCHED, "OpenCode adds it when it reads a file in or below that folder.")


def after_reads(launch: Launch, rules: Sequence[Rule], loaded: set[str]) -> Graph:
    site, parts, seen = launch.site, [], set(loaded)
    root = places.chain(site, launch.cwd)[-1]
    for path in map(paths.normalize, launch.touching):
        if not site.tree.is_file(path) or denial(site, rules, "read", paths.relative(path, root)):
            continue
        for folder in paths.upwards(paths.parent(path)):
            if not _counts_as_below(folder, launch.cwd, root):
                break
            graph = _in_folder(site, folder)
            # The file that is being read arrives as the result of the read, not as instructions.
            nodes = [n for n in graph.nodes if n.path not in seen and not (n.path == path and n.state is State.SENT)]
            seen.update(node.path for node in nodes)
            parts.append(graph._replace(nodes=tuple(nodes)) if nodes else Graph())
    return combine(parts)


def _counts_as_below(folder: str, cwd: str, root: str) -> bool:
    """OpenCode compares the paths as plain strings, so `app-web` is below `app`."""
    return folder != cwd and folder.startswith(cwd) and paths.is_inside(folder, root)


def within_reach(launch: Launch, folders: Sequence[str], loaded: set[str]) -> Graph:
    site, cwd = launch.site, launch.cwd
    root, others = places.chain(site, cwd)[-1], _folders_and_links(site)
    by_prefix = others[bisect_left(others, cwd) : bisect_left(others, cwd + "\U0010ffff")]
    below = sorted(folder for folder in {*folders, *by_prefix} if _counts_as_below(folder, cwd, root))
    graph = combine(_waiting(site, folder) for folder in below)
    return graph._replace(nodes=tuple(node for node in graph.nodes if node.path not in loaded))


@cached
def _folders_and_links(site: Site) -> list[str]:
    """The project's folders with an instruction file, also as the links to them spell them."""
    inventory = site.inventory
    holders = sorted(f for f in inventory.folders if any(name in inventory.listing(f) for name in NAMES))
    links = (
        paths.join(folder, name)
        for folder in inventory.folders
        for name, entry in inventory.listing(folder).items()
        if entry is Entry.LINK
    )
    return sorted({*holders, *_through(site, filter(site.tree.is_folder, links), holders)})


def _through(site: Site, links: Iterable[str], holders: list[str]) -> Iterator[str]:
    for link in links:
        real = site.tree.resolve(link)
        yield link
        if not paths.is_inside(link, real):
            inside = holders[bisect_left(holders, real + "/") : bisect_left(holders, real + "0")]  # "0" follows "/".
            yield from (link + folder[len(real) :] for folder in inside)


@cached
def _in_folder(site: Site, folder: str) -> Graph:
    return choose(site, [[paths.join(folder, name)] for name in NAMES], Scope.NESTED, _TOUCHED)


@cached
def _waiting(site: Site, folder: str) -> Graph:
    why = f"OpenCode adds it only after it reads a file in or below {site.show(folder)}."
    reason = Reason(Cause.NEEDS_TOUCH, why, "To have it at the start, list it under instructions in opencode.json.")
    graph = _in_folder(site, folder)
    nodes = (n._replace(state=State.CONDITIONAL, reason=reason) if n.state is State.SENT else n for n in graph.nodes)
    return graph._replace(nodes=tuple(nodes))
