"""The problems of one start folder: those that its adapter reports, and those that any graph shows."""

from collections.abc import Iterator, Sequence

from ctxtest.agents import AGENTS, adapter_for
from ctxtest.discovery.comparing import INSTRUCTION_KINDS, Delivery, content_lines
from ctxtest.discovery.folders import DEPENDENCY_FOLDERS, at_or_below
from ctxtest.discovery.scenarios import Scenario
from ctxtest.discovery.text import authored_text
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Cause, Kind, Node, Place, Problem, Reason, Scope, SharedCause, State

_MAKE_READABLE = "Make it a readable, regular file of at most 16 MiB, or remove it."
MAX_LINK_BYTES = 255


def problems_of(scenario: Scenario) -> Iterator[Problem]:
    """Yield the problems of one scenario: its refusal, its adapter's problems, and what its nodes and gaps show."""
    project, graph = scenario.project, scenario.graph
    start_folder = Place(scenario.launch.cwd)
    if graph.refusal:
        message = f"{scenario.agent.title} will not start. {graph.refusal.why}"
        fix = graph.refusal.fix or "Fix it."
        place = graph.refusal.place or start_folder
        yield Problem(Code.AGENT_WILL_NOT_START, place, message, fix, subject=scenario.agent.id)
    yield from graph.problems
    for node in graph.nodes:
        if node.state is State.UNREADABLE:
            code = Code.UNREADABLE_SKILL if node.kind is Kind.SKILL else Code.UNREADABLE_SURFACE
            yield _unreadable(code, node.path, node.reason)
        elif node.reason.cause is Cause.DANGLING_LINK:
            yield dangling_link_problem(project, node.path)
        elif node.reason.cause in (Cause.SHADOWED, Cause.OVERRIDDEN) and node.kind in INSTRUCTION_KINDS:
            yield from _shadowed(scenario, node)
        elif target := linked_as_text(project, node.path):
            yield link_as_text_problem(project, node.path, target)
        elif node.state is State.SENT and node.kind in INSTRUCTION_KINDS:
            yield from _outside_context(scenario, node)
    reported = {node.path for node in graph.nodes if node.state is State.UNREADABLE}
    for gap in graph.gaps:
        place = gap.reason.place or start_folder
        if place.path not in reported:
            code = Code.UNREADABLE_SURFACE if gap.instructions else Code.UNREADABLE_SKILL
            yield _unreadable(code, place.path, gap.reason)


def _unreadable(code: Code, path: str, reason: Reason) -> Problem:
    return Problem(code, Place(path), reason.why, reason.fix or _MAKE_READABLE, subject=reason.cause.value)


def dangling_link_problem(project: Project, path: str) -> Problem:
    link = next(filter(project.tree.is_link, paths.upwards(path)), path)
    target = project.tree.resolve(link)
    if target == link:
        return Problem(
            Code.DANGLING_LINK,
            Place(link),
            "The link leads round in a loop, so nothing loads from it.",
            "Point it at a real file, or remove it.",
        )
    lost = f"The link leads to {project.display_path(target)}, which"
    if project.is_isolated and not paths.is_inside(target, project.root):
        message = (
            f"The link leads to {project.tree.link_target(link)}, outside the root, "
            f"so a fresh clone gets nothing from it."
        )
        return Problem(
            Code.DANGLING_LINK, Place(link), message, "Move the target into the repository, or remove the link."
        )
    if project.origin.inventory.is_ignored(target):
        fix = "Nothing, if the target is generated or personal."
        return Problem(
            Code.DANGLING_LINK, Place(link), f"{lost} Git ignores and which is not here.", fix, harmless=True
        )
    message = f"{lost} {'is not tracked' if project.is_isolated else 'does not exist'}, so nothing loads from it."
    return Problem(Code.DANGLING_LINK, Place(link), message, "Point it at a real file, or remove it.")


def _shadowed(scenario: Scenario, node: Node) -> Iterator[Problem]:
    project, hider = scenario.project, node.reason.place
    text = authored_text(project, node.path).text
    if hider and linked_as_text(project, hider.path):  # That is the cause, and has a finding of its own.
        return
    delivery = Delivery(project, scenario.graph.nodes)
    if (
        hider is None
        or delivery.has_file_of(node)
        or delivery.has_lines_of(text)
        or _only_points_at(project, text, hider.path)
    ):
        return
    is_deliberate = (
        node.reason.cause is Cause.OVERRIDDEN
        and project.inventory.is_tracked(hider.path)
        and bool(authored_text(project, hider.path).text.strip())
    )
    title, fix = scenario.agent.title, node.reason.fix or f"Merge it into {project.display_path(hider.path)}."
    headline = f"{project.display_path(hider.path)} hides other files from {title}, and their text never arrives."
    shared = SharedCause(hider, headline, f"{fix} Do the same for each of the other files.")
    message = f"{project.display_path(node.path)} never arrives. {node.reason.why}"
    yield Problem(Code.SHADOWED_INSTRUCTIONS, Place(node.path), message, fix, is_deliberate, shared)


def _only_points_at(project: Project, text: str, path: str) -> bool:
    """A stub such as "See CLAUDE.md" has nothing to lose."""
    lines = [line for line in content_lines(project, text) if not line.startswith("#")]
    return len(text) < 400 and all(paths.name_of(path) in line for line in lines)


@cached
def linked_as_text(project: Project, path: str) -> str | None:
    """The target, where a file holds nothing but a path: that is how Git checks out a link without link support."""
    try:
        text = project.tree.read(path, MAX_LINK_BYTES + 1).decode(errors="replace")
    except Unreadable:
        return None
    if len(text) > MAX_LINK_BYTES or "\n" in (text := text.strip()) or project.tree.is_link(path):
        return None
    target = paths.normalize(paths.join(paths.parent(path), text))
    return target if target != path and text.strip("./") and project.tree.exists(target) else None


def link_as_text_problem(project: Project, path: str, target: str) -> Problem:
    message = (
        f"This is a link checked out as a text file: "
        f"it holds the name of {project.display_path(target)}, not its content."
    )
    fix = (
        "Make it a real link again (git config core.symlinks true, then check it out anew), or replace it with a copy."
    )
    return Problem(Code.LINK_AS_TEXT, Place(path), message, fix)


def _outside_context(scenario: Scenario, node: Node) -> Iterator[Problem]:
    """Yield a problem if the agent found `node` by itself in a folder above the root."""
    if node.scope is Scope.PROJECT and not node.imported_by and not paths.is_inside(node.path, scenario.project.root):
        message = f"{scenario.agent.title} also loads this file from above the root. Teammates do not have it."
        fix = "Move it into the repository if the team needs it."
        yield Problem(Code.OUTSIDE_CONTEXT, Place(node.path), message, fix, subject=scenario.agent.id)


def stray_problems(
    project: Project, directory: str, agents: Sequence[str], read: set[str]
) -> Iterator[tuple[str, Problem]]:
    """Yield the problems of files and folders that are in no graph, each with its agent.

    `read` has the real paths of the files that some graph accounts for.
    """
    adapters = [(agent, adapter_for(agent)) for agent in agents]
    for folder in at_or_below(project.inventory.folders, directory):
        names = paths.relative(folder, project.root).split("/")
        if not DEPENDENCY_FOLDERS.isdisjoint(names) or project.inventory.submodule_around(folder):
            continue
        if folder in project.inventory.unreadable_folders and folder not in read:
            message = "The folder cannot be listed, so any context in it is not checked."
            fix = "Make it readable, or have Git ignore it."
            for agent in agents:
                yield agent, Problem(Code.UNREADABLE_SURFACE, Place(folder), message, fix, subject="listing")
        prefix = paths.join(folder, "")
        for name, entry in project.inventory.listing(folder).items():
            if entry is Entry.FOLDER:
                continue
            path = prefix + name
            for agent, adapter in adapters:
                reason = adapter.near_miss(project, path)
                if reason and project.tree.resolve(path) not in read and not project.inventory.is_ignored(path):
                    fix = reason.fix or "Move or rename it."
                    yield agent, Problem(Code.MISPLACED_FILE, Place(path), reason.why, fix)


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
