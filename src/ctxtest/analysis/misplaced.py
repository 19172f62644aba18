"""Problems with files that are in no graph."""

from collections.abc import Iterator, Sequence

from ctxtest.agents import AGENTS, adapter_for
from ctxtest.analysis.problems import dangling_link_problem, link_as_text_problem, linked_as_text
from ctxtest.discovery.folders import DEPENDENCY_FOLDERS, at_or_below
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.files.store import Entry
from ctxtest.findings import Code
from ctxtest.graph import Place, Problem


def stray_problems(
    project: Project, directory: str, agents: Sequence[str], read: set[str]
) -> Iterator[tuple[str, Problem]]:
    """Each with its agent. `read` has the real paths of the files that some graph accounts for."""
    adapters = [(agent, adapter_for(agent)) for agent in agents]
    for folder in at_or_below(project.inventory.folders, directory):
        names = paths.relative(folder, project.root).split("/")
        if not DEPENDENCY_FOLDERS.isdisjoint(names) or project.inventory.submodule_around(folder):
            continue
        if folder in project.inventory.unreadable_folders and folder not in read:
            message = "The folder cannot be listed, so any context in it is not checked."
            problem = Problem(
                Code.UNREADABLE_SURFACE, Place(folder), message, "Make it readable, or have Git ignore it."
            )
            yield from ((agent, problem) for agent in agents)
        prefix = paths.join(folder, "")
        for name, entry in project.inventory.listing(folder).items():
            if entry is Entry.FOLDER:
                continue
            path = prefix + name
            for agent, adapter in adapters:
                reason = adapter.near_miss(project, path)
                if reason and project.tree.resolve(path) not in read and not project.inventory.is_ignored(path):
                    yield (
                        agent,
                        Problem(Code.MISPLACED_FILE, Place(path), reason.why, reason.fix or "Move or rename it."),
                    )


def broken_folder_links(project: Project, folder: str, agent: str) -> Iterator[Problem]:
    """A linked `.claude`, `.claude/skills` or single skill that leads nowhere, or that became a text file."""
    present = project.inventory.listing(folder)
    for name in (name for name in AGENTS[agent].context_names if name.partition("/")[0] in present):
        top = paths.join(folder, name)
        above = paths.upwards(top, folder)[1:-1]
        if above and project.tree.is_link(above[-1]) and not project.tree.exists(above[-1]):
            yield dangling_link_problem(project, above[-1])
        inside = [
            paths.join(top, entry) for entry, kind in project.inventory.listing(top).items() if kind is Entry.FILE
        ]
        for path in (top, *above, *inside):
            if (
                project.tree.is_file(path)
                and (target := linked_as_text(project, path))
                and project.tree.is_folder(target)
            ):
                yield link_as_text_problem(project, path, target)
