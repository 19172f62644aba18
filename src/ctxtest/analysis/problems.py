"""The problems that are the same for every agent: those that any graph shows, and those of files in no graph."""

import re
from collections.abc import Collection, Iterator, Sequence

from ctxtest.agents import AGENTS, adapter_for
from ctxtest.agents.kit.adapter import Agent
from ctxtest.agents.kit.frontmatter_faults import line_cut_by_comment
from ctxtest.agents.kit.near_misses import near_miss_problem
from ctxtest.agents.kit.skills import SKILL_FILE
from ctxtest.analysis.duplicates import duplicate_problems
from ctxtest.analysis.file_faults import with_file_faults
from ctxtest.discovery.authored import authored_text
from ctxtest.discovery.comparing import INSTRUCTION_KINDS, Delivery, content_lines
from ctxtest.discovery.folders import DEPENDENCY_FOLDERS, folders_with_piece
from ctxtest.discovery.scenarios import Scenario
from ctxtest.files import paths
from ctxtest.files.project import Project, cached, cached_map
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import LISTED_KINDS, Cause, Graph, Kind, Node, Place, Problem, Reason, Scope, SharedCause, State

_MAKE_READABLE = "Make it a readable, regular file of at most 16 MiB, or remove it."
MAX_LINK_BYTES = 255


def problems_of(scenario: Scenario) -> Iterator[Problem]:
    """Yield the problems of one scenario. A damaged or stray file has that one problem, in place of its symptoms."""
    return with_file_faults(scenario.project, scenario.graph, _graph_problems(scenario))


def _graph_problems(scenario: Scenario) -> Iterator[Problem]:
    """Yield the problems of one scenario: its refusal, its adapter's problems, and what its nodes and gaps show."""
    project, graph = scenario.project, scenario.graph
    start_folder = Place(scenario.launch.cwd)
    if graph.refusal:
        message = f"{scenario.agent.title} will not start. {graph.refusal.why}"
        fix = graph.refusal.fix or "Fix it."
        place = graph.refusal.place or start_folder
        wanted = graph.refusal.wanted
        yield Problem(Code.AGENT_WILL_NOT_START, place, message, fix, subject=scenario.agent.id, wanted=wanted)
    yield from graph.problems
    delivery = Delivery(project, graph.nodes)
    yield from duplicate_problems(scenario, delivery)
    yield from _cut_descriptions(scenario)
    own_problems = cached_map(project, _problem_of_node, graph.nodes, scenario.agent.id)
    for node, problem in zip(graph.nodes, own_problems, strict=True):
        if problem and not (problem.code is Code.SHADOWED_INSTRUCTIONS and _arrives_anyway(scenario, delivery, node)):
            yield problem
    if graph.gaps:
        yield from _gap_problems(graph, start_folder)


def _gap_problems(graph: Graph, start_folder: Place) -> Iterator[Problem]:
    reported = {node.path for node in graph.nodes if node.state is State.UNREADABLE}
    for gap in graph.gaps:
        place = gap.reason.place or start_folder
        if place.path not in reported and gap.reason.cause is not Cause.UNDOCUMENTED:
            code = Code.UNREADABLE_SURFACE if gap.instructions else Code.UNREADABLE_SKILL
            yield _unreadable(code, place.path, gap.reason)


def _problem_of_node(project: Project, node: Node, agent: str) -> Problem | None:
    """Return the problem that a node shows by itself, if any."""
    cause = node.reason.cause
    if cause is Cause.UNDOCUMENTED:
        return None
    if node.state is State.UNREADABLE:
        code = Code.UNREADABLE_SKILL if node.kind is Kind.SKILL else Code.UNREADABLE_SURFACE
        return _unreadable(code, node.path, node.reason)
    if cause is Cause.DANGLING_LINK:
        return dangling_link_problem(project, node.path)
    if cause in (Cause.SHADOWED, Cause.OVERRIDDEN) and node.kind in INSTRUCTION_KINDS:
        return _shadowed(project, AGENTS[agent], node)
    target = linked_as_text(project, node.path)
    if target:
        return link_as_text_problem(project, node.path, target)
    if node.state is State.SENT and node.kind in INSTRUCTION_KINDS:
        return _outside_context(project, AGENTS[agent], node)
    return None


def _cut_descriptions(scenario: Scenario) -> Iterator[Problem]:
    """Yield a problem for each description that a ` #` cuts, unless the adapter has found a fault in that file."""
    listed = [node for node in scenario.graph.nodes if node.kind in LISTED_KINDS and node.state is State.SENT]
    if not listed:
        return
    faulty = {problem.place.path for problem in scenario.graph.problems if problem.code is Code.SKIPPED_SKILL}
    for node in listed:
        if node.path in faulty:
            continue
        is_third_party = ":" in node.name and not paths.is_inside(node.path, scenario.project.root)
        line = None if is_third_party else _line_of_comment(scenario.project, node.path, node.text.text)
        if line:
            message = "YAML reads ` #` as the start of a comment, so the rest of `description` is lost."
            fix = "Put the value in quotes."
            yield Problem(Code.SKIPPED_SKILL, Place(node.path, line), message, fix, subject="frontmatter")


@cached
def _line_of_comment(project: Project, path: str, listed: str) -> int | None:
    return line_cut_by_comment(authored_text(project, path).text, listed)


def _unreadable(code: Code, path: str, reason: Reason) -> Problem:
    return Problem(code, Place(path), reason.why, reason.fix or _MAKE_READABLE, subject=reason.cause.value)


def dangling_link_problem(project: Project, path: str) -> Problem:
    """Return the problem of the link that leads nowhere: `path` itself, or the nearest link above it."""
    link = next(filter(project.tree.is_link, paths.upwards(path)), path)
    target = project.tree.resolve(link)
    shown = project.display_path(target)
    fix = "Point it at a real file, or remove it."
    harmless = False
    if target == link:
        message = "The link leads round in a loop, so nothing loads from it."
    elif project.is_isolated and not paths.is_inside(target, project.root):
        written = project.tree.link_target(link)
        message = f"The link leads to {written}, outside the root, so a fresh clone gets nothing from it."
        fix = "Move the target into the repository, or remove the link."
    elif project.origin.inventory.is_ignored(target):
        message = f"The link leads to {shown}, which Git ignores and which is not here."
        fix = "Nothing, if the target is generated or personal."
        harmless = True
    elif project.is_isolated:
        message = f"The link leads to {shown}, which is not tracked, so nothing loads from it."
    else:
        message = f"The link leads to {shown}, which does not exist, so nothing loads from it."
    return Problem(Code.DANGLING_LINK, Place(link), message, fix, harmless)


def _arrives_anyway(scenario: Scenario, delivery: Delivery, node: Node) -> bool:
    """Return whether the text of a hidden instruction file reaches the agent all the same."""
    if delivery.has_file_of(node) or delivery.has_lines_of(authored_text(scenario.project, node.path).text):
        return True
    from ctxtest.analysis.other_ways import arrives_another_way

    return arrives_another_way(scenario, node.path)


def _shadowed(project: Project, agent: Agent, node: Node) -> Problem | None:
    """Return the problem of an instruction file that another hides, or None if it has no text to lose."""
    hider = node.reason.place
    if hider is None:
        return None
    if linked_as_text(project, hider.path):  # That is the cause, and has a finding of its own.
        return None
    if _only_points_at(project, authored_text(project, node.path).text, hider.path):
        return None
    is_deliberate = (
        node.reason.cause is Cause.OVERRIDDEN
        and project.inventory.is_tracked(hider.path)
        and bool(authored_text(project, hider.path).text.strip())
    )
    title, fix = agent.title, node.reason.fix or f"Merge it into {project.display_path(hider.path)}."
    headline = f"{project.display_path(hider.path)} hides other files from {title}, and their text never arrives."
    shared = SharedCause(hider, headline, f"{fix} Do the same for each of the other files.")
    message = f"{project.display_path(node.path)} never arrives. {node.reason.why}"
    return Problem(Code.SHADOWED_INSTRUCTIONS, Place(node.path), message, fix, is_deliberate, shared)


def _only_points_at(project: Project, text: str, path: str) -> bool:
    """Return whether `text` is a stub that only names `path`, and so has nothing to lose."""
    # Claude Code's /init opens every file with a sentence about the file itself, which instructs nobody.
    openings = ("#", "This file provides guidance to ")
    lines = [line for line in content_lines(project, text) if not line.startswith(openings)]
    return len(text) < 400 and all(paths.name_of(path) in line for line in lines)


@cached
def linked_as_text(project: Project, path: str) -> str | None:
    """Return the target, if a file holds nothing but its path. Git checks out links so where they are off."""
    try:
        text = project.tree.read(path, MAX_LINK_BYTES + 1).decode(errors="replace")
    except Unreadable:
        return None
    name = text.strip()
    if len(text) > MAX_LINK_BYTES or "\n" in name or not name.strip("./") or project.tree.is_link(path):
        return None
    target = paths.normalize(paths.join(paths.parent(path), name))
    return target if target != path and project.tree.exists(target) else None


def link_as_text_problem(project: Project, path: str, target: str) -> Problem:
    """Return the problem of a file that holds only the name of `target`."""
    shown = project.display_path(target)
    message = f"This is a link checked out as a text file: it holds the name of {shown}, not its content."
    fix = (
        "Make it a real link again (git config core.symlinks true, then check it out anew), or replace it with a copy."
    )
    return Problem(Code.LINK_AS_TEXT, Place(path), message, fix, meant=target)


def _outside_context(project: Project, agent: Agent, node: Node) -> Problem | None:
    """Return a problem if the agent found `node` by itself in a folder above the root."""
    if node.scope is not Scope.PROJECT or node.imported_by or paths.is_inside(node.path, project.root):
        return None
    message = f"{agent.title} also loads this file from above the root. Teammates do not have it."
    fix = "Move it into the repository if the team needs it."
    return Problem(Code.OUTSIDE_CONTEXT, Place(node.path), message, fix, subject=agent.id)


def stray_problems(
    project: Project, folders: Sequence[str], agents: Sequence[str], read: set[str]
) -> Iterator[tuple[str, Problem]]:
    """Yield the problems of files and folders that are in no graph, each with its agent.

    `read` has the real paths of the files that some graph accounts for.
    """
    adapters = [(agent, adapter_for(agent)) for agent in agents]
    words = _telling_words(agents)
    without_any = set(project.inventory.folders) - project.inventory.unreadable_folders
    without_any.difference_update(*(folders_with_piece(project, word) for word in words))
    for folder in folders:
        is_ordinary = folder != project.root and "/." not in folder
        if is_ordinary and folder in without_any:  # As most are.
            continue
        listing = project.inventory.listing(folder)
        candidates = _names_with_any(listing, words) if is_ordinary else listing
        if not candidates and folder not in project.inventory.unreadable_folders:
            continue
        names = paths.relative(folder, project.root).split("/")
        if not DEPENDENCY_FOLDERS.isdisjoint(names) or project.inventory.submodule_around(folder):
            continue
        if folder in project.inventory.unreadable_folders and folder not in read:
            message = "The folder cannot be listed, so any context in it is not checked."
            fix = "Make it readable, or have Git ignore it."
            for agent in agents:
                yield agent, Problem(Code.UNREADABLE_SURFACE, Place(folder), message, fix, subject="listing")
        prefix = paths.join(folder, "")
        for name in candidates:
            if listing[name] is Entry.FOLDER:
                continue
            path = prefix + name
            for agent, adapter in adapters:
                reason = adapter.near_miss(project, path)
                if reason and project.tree.resolve(path) not in read and not project.inventory.is_ignored(path):
                    yield agent, near_miss_problem(path, reason)


def _telling_words(agents: Sequence[str]) -> list[str]:
    """Return the words of which a near miss has one in its name, unless it is in the root or a hidden folder."""
    names = (paths.name_of(name) for agent in agents for name in AGENTS[agent].context_names)
    first_words = (re.split("[._-]", name.lower().removeprefix("."))[0] for name in (*names, SKILL_FILE))
    return sorted({word.removesuffix("s") for word in first_words})


def _names_with_any(names: Collection[str], words: Sequence[str]) -> list[str]:
    """Return the names that have one of `words` in any case."""
    all_names = "/".join(names).lower()
    found = {name for word in words if word in all_names for name in names if word in name.lower()}
    return sorted(found)


def broken_folder_links(project: Project, folder: str, agent: str) -> Iterator[Problem]:
    """Yield the problems of links to an agent's folders or to single skills: they lead nowhere, or became text."""
    tree = project.tree
    present = project.inventory.listing(folder)
    for name in AGENTS[agent].context_names:
        if name.partition("/")[0] not in present:
            continue
        top = paths.join(folder, name)
        between = paths.upwards(top, folder)[1:-1]
        if between and tree.is_link(between[-1]) and not tree.exists(between[-1]):
            yield dangling_link_problem(project, between[-1])
        entries = project.inventory.listing(top)
        inside = [paths.join(top, entry) for entry, kind in entries.items() if kind is Entry.FILE]
        for path in filter(tree.is_file, (top, *between, *inside)):
            target = linked_as_text(project, path)
            if target and tree.is_folder(target):
                yield link_as_text_problem(project, path, target)
