"""Claude Code: instruction files first, then what `extensions` finds (skills, subagents, styles and hooks)."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ctxtest.agents.claude import extensions
from ctxtest.agents.claude.attachments import with_attachments
from ctxtest.agents.claude.cut_off import cut_off_context
from ctxtest.agents.claude.import_walk import Session
from ctxtest.agents.claude.instructions import StartUp, start_up
from ctxtest.agents.claude.near_misses import check_settings, misplaced_instructions, why_not_instructions
from ctxtest.agents.claude.on_read import after_reads, all_reachable
from ctxtest.agents.claude.settings import Settings, load_settings
from ctxtest.agents.claude.sources import Source, to_graph
from ctxtest.agents.kit.adapter import MAIN_CONVERSATION, Launch
from ctxtest.agents.kit.nodes import apply_refusal, combine, switched_off
from ctxtest.files.project import Project, cached
from ctxtest.graph import Gap, Graph, Reason

if TYPE_CHECKING:
    from ctxtest.agents.kit.other_places import OtherPlace


def discover(launch: Launch) -> Graph:
    """Return what Claude Code has after it starts and reads `launch.touching`."""
    session, start = _started(launch)
    settings = session.settings
    later = after_reads(session, start, start.sources) if launch.touching else []
    instructions = _instruction_graph(session, start.sources + later)
    extension_graph = extensions.discover(launch, settings, instructions)
    cut_off = cut_off_context(launch, settings, [*instructions.nodes, *extension_graph.nodes])
    if launch.moment != MAIN_CONVERSATION:
        from ctxtest.agents.claude import moments

        sources, extension_graph = moments.discover(session, start, extension_graph)
        instructions = _instruction_graph(session, sources)
    parts = [
        Graph(problems=settings.problems, gaps=settings.gaps, configs=settings.configs),
        check_settings(launch.project, settings),
        instructions,
        extension_graph,
        cut_off,
    ]
    return _finished(session, parts)


def reach(launch: Launch, folders: Sequence[str]) -> Graph:
    """Return all that reading some set of files could add to the start."""
    session, start = _started(launch)
    if launch.moment == MAIN_CONVERSATION:
        sources = all_reachable(session, start, folders, start.sources)
        skills = extensions.reach(launch, session.settings, folders)
    else:
        from ctxtest.agents.claude import moments

        sources, skills = moments.reach(session, start, extensions.discover(launch, session.settings, Graph()), folders)
    return _finished(session, [_instruction_graph(session, sources), skills])


def why_unread(launch: Launch, path: str) -> Reason:
    """Return why a file that has no node is not read."""
    reason = extensions.why_unread(launch, path) or misplaced_instructions(launch.project, path)
    return reason or why_not_instructions(launch, path)


def near_miss(project: Project, path: str) -> Reason | None:
    """Return why a file that looks meant for Claude Code is never read, or None for any other file."""
    return misplaced_instructions(project, path) or extensions.near_miss(project, path)


def other_places(launch: Launch) -> "Iterator[OtherPlace]":
    """Yield the places outside the project where people put context for Claude Code by mistake."""
    from ctxtest.agents.claude.other_places import places_for_mistakes

    return places_for_mistakes(launch)


def _started(launch: Launch) -> tuple[Session, StartUp]:
    """Return a session of the caller's own, as it is after the start, and what the start has loaded."""
    settings, start, gaps = _start_of(launch.project, launch)
    session = Session(launch, settings)
    session.gaps += gaps
    return session, start


@cached
def _start_of(project: Project, launch: Launch) -> tuple[Settings, StartUp, list[Gap]]:
    session = Session(launch, load_settings(launch))
    return session.settings, start_up(session), session.gaps


def _instruction_graph(session: Session, sources: list[Source]) -> Graph:
    graph = to_graph(sources)
    off = session.settings.bare_mode or session.settings.switch("CLAUDE_CODE_DISABLE_CLAUDE_MDS")
    if off:
        return switched_off(graph, off)
    return graph._replace(gaps=(*graph.gaps, *session.gaps))


def _finished(session: Session, parts: list[Graph]) -> Graph:
    """Return one graph of the parts, with each node's attachments, and with nothing sent if Claude Code exits."""
    graph = combine(parts)
    nodes = tuple([with_attachments(session.launch, node) if node.body.text else node for node in graph.nodes])
    return apply_refusal(graph._replace(nodes=nodes, refusal=session.settings.refusal or graph.refusal))
