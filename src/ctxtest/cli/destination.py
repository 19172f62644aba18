"""Where a report may be written: never over an input or an agent's context, and never through a link out."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from ctxtest.agents import AGENTS
from ctxtest.analysis.request import ResolvedRequest
from ctxtest.contract.locating import CONTRACT_NAMES
from ctxtest.discovery.scenarios import StartConditions, open_scenario
from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.files.project import Project, open_project
from ctxtest.files.store import with_slashes
from ctxtest.graph import Assumption, Graph
from ctxtest.host import Host

# Git reads its own for us, so the disk has no record of those reads.
_SETTINGS_NAMES = (*CONTRACT_NAMES, ".context-evals.yml", ".gitignore", ".git/index", ".git/HEAD", ".git/config")
# These names mean context in any folder, such as a plugin's or the user's.
_CONTEXT_ENDINGS = ("/SKILL.md", "/copilot-instructions.md", ".instructions.md")
_REPORT_TITLE = re.compile(r"(## )?context-test( [a-z]+)? · ".encode())
_ALL_GRANTED = tuple((assumption, True) for assumption in Assumption)


def check_destination(
    host: Host, typed: str, resolved: ResolvedRequest | None = None, inputs: Iterable[str] = ()
) -> None:
    """Raise ContextTestError unless a report may be written to `typed`.

    Call it once the run has read its files. `inputs` are those that it did not read through `host.disk`.
    """
    project = resolved.project if resolved else _project_of_shell(host)
    refuse_links_out(host, typed, project.root)

    native = host.native(typed)
    if _is_among(native, inputs) or _was_read(host, native) or _is_run_record(native):
        raise ContextTestError(f"the report would overwrite {typed}, which is an input. Choose another file.")

    real = _real_path(host, host.absolute(typed))
    names = (paths.normalize(host.absolute(typed)), real)
    if any(_has_name(project, path, _SETTINGS_NAMES) for path in names):
        raise ContextTestError(f"cannot write {typed}: a file of that name is an input. Choose another file.")
    start = resolved.directory if resolved else project.root
    if _is_context(host, project, start, names):
        raise ContextTestError(f"cannot write {typed}: an agent reads that file as context. Choose another file.")


def refuse_links_out(host: Host, typed: str, root: str) -> None:
    """Raise ContextTestError if `typed` passes through a link that is in a checkout and leads out of it.

    Whoever wrote the checkout chose where its links lead. The checkouts are `root` and the shell's repository.
    """
    checkouts = [root]
    shell_project = _project_of_shell(host)
    if shell_project.git:
        checkouts.append(shell_project.root)

    for link in _links_on_the_way(host, typed):
        holders = [checkout for checkout in checkouts if paths.is_inside(link, checkout)]
        if not holders:
            continue
        checkout = max(holders, key=len)
        target = _real_path(host, link)
        if not paths.is_inside(target, checkout) or paths.is_inside(target, paths.join(checkout, ".git")):
            raise ContextTestError(
                f"cannot write {typed}: {paths.relative(link, checkout)} is a link that leads out of the checkout. "
                "Remove the link, or name the real path."
            )


def _links_on_the_way(host: Host, typed: str) -> Iterator[str]:
    """Yield each link that `typed` names, as a path whose folder is real."""
    top, *names = host.absolute(typed).split("/")
    folder = top + "/"
    for name in names:
        path = paths.normalize(paths.join(folder, name))
        if os.path.islink(host.disk.native(path)):
            yield path
            path = _real_path(host, path)
        folder = path


def _real_path(host: Host, path: str) -> str:
    # This is how the writer follows links, also past a folder that does not exist yet.
    return with_slashes(os.path.realpath(host.disk.native(path))).removeprefix(host.disk.base)


def _is_context(host: Host, project: Project, start: str, names: Sequence[str]) -> bool:
    """Return whether some agent would read the file that has these names, be it a target of this run or not."""
    known_names = [name for agent in AGENTS for name in AGENTS[agent].context_names]
    if any(path.endswith(_CONTEXT_ENDINGS) or _has_name(project, path, known_names) for path in names):
        return True

    real = names[-1]
    for graph in _graphs_around(project, start, real, exists=os.path.isfile(host.disk.native(real))):
        if any(node.path in names for node in graph.nodes):
            return True
        if any(_has_name(project, path, graph.configured_names) for path in names):
            return True
    # Discovery has now read, or looked for, all that is imported, linked to or named in a config. A tracked file that
    # was deleted is also looked for, because Git lists it.
    is_deleted = project.origin.git is not None and project.inventory.is_tracked(real)
    is_awaited = project.tree.was_missed(real) and not is_deleted
    return is_awaited or _was_read(host, host.disk.native(real))


def _graphs_around(project: Project, start: str, path: str, *, exists: bool) -> Iterator[Graph]:
    """Yield what each agent finds from the start folder, and from the folder of `path`."""
    folders = [start]
    if paths.is_inside(path, project.root) and project.tree.is_folder(paths.parent(path)):
        folders.append(paths.parent(path))
    for agent in AGENTS:
        for folder in folders:
            yield open_scenario(project, agent, StartConditions(folder, _ALL_GRANTED)).graph
        if exists:  # Searching the whole project is worth its cost only if there is text to lose.
            yield open_scenario(project, agent, StartConditions(project.root, _ALL_GRANTED)).later()


def _has_name(project: Project, path: str, names: Iterable[str]) -> bool:
    """Return whether `path` is, or lies in, a file or folder with one of these relative names."""
    if paths.is_inside(path, project.root):  # The project itself may be kept in a skills folder.
        path = paths.relative(path, project.root)
    if project.machine.platform in ("darwin", "win32"):
        return any(f"/{name}/".lower() in f"/{path}/".lower() for name in names)
    return any(f"/{name}/" in f"/{path}/" for name in names)


def _is_run_record(native: str) -> bool:
    """Return whether the file is one that `eval` stored in a run folder, apart from its report."""
    from ctxtest.runs.records import MANIFEST

    real = with_slashes(os.path.realpath(native))
    folders = [folder for folder in paths.upwards(real) if os.path.isfile(paths.join(folder, MANIFEST))]
    if not folders:
        return False
    from ctxtest.runs.run_folder import is_record

    return is_record(real, folders)


def _was_read(host: Host, native: str) -> bool:
    # The search for a missing text reads all Markdown, and so the report of the run before.
    return _is_among(native, map(host.disk.native, host.disk.files_read)) and not _is_report(native)


def _is_report(native: str) -> bool:
    with open(os.path.realpath(native), "rb") as file:
        return bool(_REPORT_TITLE.match(file.read(100)))


def _is_among(native: str, others: Iterable[str]) -> bool:
    real = os.path.realpath(native)
    return os.path.isfile(real) and any(os.path.isfile(other) and os.path.samefile(real, other) for other in others)


def _project_of_shell(host: Host) -> Project:
    return open_project(host.shell_folder, host.machine, host.disk)
