"""The problems of one start folder: those that its adapter reports, and those that any graph shows."""

from collections.abc import Iterator

from ctxtest.discovery.comparing import INSTRUCTION_KINDS, Delivery, content_lines
from ctxtest.discovery.scenarios import Scenario
from ctxtest.discovery.text import authored_text
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Cause, Kind, Node, Place, Problem, Scope, SharedCause, State

_MAKE_READABLE = "Make it a readable, regular file of at most 16 MiB, or remove it."
_LONGEST_LINK = 255


def problems_of(scenario: Scenario) -> Iterator[Problem]:
    project, graph = scenario.project, scenario.graph
    if refusal := graph.refusal:
        message = f"{scenario.agent.title} will not start. {refusal.why}"
        yield Problem(
            Code.AGENT_WILL_NOT_START, refusal.place or Place(scenario.launch.cwd), message, refusal.fix or "Mend it."
        )
    yield from graph.problems
    unreadable = set()
    for node in graph.nodes:
        if node.state is State.UNREADABLE:
            unreadable.add(node.path)
            code = Code.UNREADABLE_SKILL if node.kind is Kind.SKILL else Code.UNREADABLE_SURFACE
            yield Problem(code, Place(node.path), node.reason.why, node.reason.fix or _MAKE_READABLE)
        elif node.reason.cause is Cause.DANGLING_LINK:
            yield dangling_link_problem(project, node.path)
        elif node.reason.cause in (Cause.SHADOWED, Cause.OVERRIDDEN) and node.kind in INSTRUCTION_KINDS:
            yield from _shadowed(scenario, node)
        elif target := linked_as_text(project, node.path):
            yield link_as_text_problem(project, node.path, target)
        elif node.state is State.SENT and node.kind in INSTRUCTION_KINDS:
            yield from _outside_context(scenario, node)
    for gap in graph.gaps:
        place = gap.reason.place or Place(scenario.launch.cwd)
        if place.path not in unreadable:
            code = Code.UNREADABLE_SURFACE if gap.instructions else Code.UNREADABLE_SKILL
            yield Problem(code, Place(place.path), gap.reason.why, gap.reason.fix or _MAKE_READABLE)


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
        text = project.tree.read(path, _LONGEST_LINK + 1).decode(errors="replace")
    except Unreadable:
        return None
    if len(text) > _LONGEST_LINK or "\n" in (text := text.strip()) or project.tree.is_link(path):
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
    if node.scope is Scope.PROJECT and not node.imported_by and not paths.is_inside(node.path, scenario.project.root):
        message = f"{scenario.agent.title} also loads this file from above the root. Teammates do not have it."
        yield Problem(
            Code.OUTSIDE_CONTEXT, Place(node.path), message, "Move it into the repository if the team needs it."
        )
