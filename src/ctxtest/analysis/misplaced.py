"""Problems with files that are in no graph."""

from collections.abc import Iterator, Sequence

from ctxtest.agents import adapter_for
from ctxtest.analysis.problems import dangling_link_problem, link_as_text_problem, linked_as_text
from ctxtest.discovery.folders import DEPENDENCY_FOLDERS, at_or_below
from ctxtest.files import paths
from ctxtest.files.site import Site
from ctxtest.files.store import Entry
from ctxtest.graph import Code, Place, Problem


def stray_problems(site: Site, directory: str, agents: Sequence[str], read: set[str]) -> Iterator[tuple[str, Problem]]:
    """Each with its agent. `read` has the real paths of the files that some graph accounts for."""
    adapters = [(agent, adapter_for(agent)) for agent in agents]
    for folder in at_or_below(site.inventory.folders, directory):
        names = paths.relative(folder, site.root).split("/")
        if not DEPENDENCY_FOLDERS.isdisjoint(names) or site.inventory.submodule_around(folder):
            continue
        if folder in site.inventory.unreadable_folders and folder not in read:
            message = "The folder cannot be listed, so any context in it is not checked."
            problem = Problem(
                Code.UNREADABLE_SURFACE, Place(folder), message, "Make it readable, or have Git ignore it."
            )
            yield from ((agent, problem) for agent in agents)
        prefix = paths.join(folder, "")
        for name, entry in site.inventory.listing(folder).items():
            if entry is Entry.FOLDER:
                continue
            path = prefix + name
            for agent, adapter in adapters:
                reason = adapter.near_miss(site, path)
                if reason and site.tree.resolve(path) not in read and not site.inventory.is_ignored(path):
                    yield (
                        agent,
                        Problem(Code.MISPLACED_FILE, Place(path), reason.why, reason.fix or "Move or rename it."),
                    )


def broken_folder_links(site: Site, folder: str, agent: str) -> Iterator[Problem]:
    """A linked `.claude`, `.claude/skills` or single skill that leads nowhere, or that became a text file."""
    present = site.inventory.listing(folder)
    for name in (name for name in adapter_for(agent).CONTEXT_NAMES if name.partition("/")[0] in present):
        top = paths.join(folder, name)
        above = paths.upwards(top, folder)[1:-1]
        if above and site.tree.is_link(above[-1]) and not site.tree.exists(above[-1]):
            yield dangling_link_problem(site, above[-1])
        inside = [paths.join(top, entry) for entry, kind in site.inventory.listing(top).items() if kind is Entry.FILE]
        for path in (top, *above, *inside):
            if site.tree.is_file(path) and (target := linked_as_text(site, path)) and site.tree.is_folder(target):
                yield link_as_text_problem(site, path, target)
