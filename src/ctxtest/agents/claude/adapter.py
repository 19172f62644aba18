"""Claude Code: instruction files first, then what `extensions` finds (skills, subagents, styles and hooks)."""

from collections.abc import Sequence

from ctxtest.agents.claude import extensions, unread
from ctxtest.agents.claude.attachments import with_attachments
from ctxtest.agents.claude.setting_problems import check_settings
from ctxtest.agents.claude.settings import Settings, load_settings
from ctxtest.agents.claude.sources import Source, to_graph, withhold
from ctxtest.agents.claude.startup import start_up
from ctxtest.agents.claude.touching import after_touching, all_reachable
from ctxtest.agents.claude.walk import Session
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import combine
from ctxtest.files.project import Project
from ctxtest.graph import Graph, Reason


def discover(launch: Launch) -> Graph:
    settings = load_settings(launch)
    session = Session(launch, settings)
    start = start_up(session)
    sources = start.sources + (after_touching(session, start) if launch.touching else [])
    own = Graph(problems=settings.problems, gaps=settings.gaps, configs=settings.configs)
    checked = check_settings(launch.project, settings)
    return _merge(
        launch, settings, own, checked, _instructions(session, sources), extensions.discover(launch, settings)
    )


def reach(launch: Launch, folders: Sequence[str]) -> Graph:
    settings = load_settings(launch)
    session = Session(launch, settings)
    sources = all_reachable(session, start_up(session), folders)
    return _merge(launch, settings, _instructions(session, sources), extensions.reach(launch, settings, folders))


def why_unread(launch: Launch, path: str) -> Reason:
    return (
        extensions.why_unread(launch, path) or unread.near_miss(launch.project, path) or unread.why_unread(launch, path)
    )


def near_miss(project: Project, path: str) -> Reason | None:
    return unread.near_miss(project, path) or extensions.near_miss(project, path)


def _instructions(session: Session, sources: list[Source]) -> Graph:
    if off := session.settings.bare_mode or session.settings.switch("CLAUDE_CODE_DISABLE_CLAUDE_MDS"):
        return to_graph([source.switched_off(off) for source in sources])
    graph = to_graph(sources)
    return graph._replace(gaps=(*graph.gaps, *session.gaps))


def _merge(launch: Launch, settings: Settings, *graphs: Graph) -> Graph:
    graph, refusal = combine(graphs), settings.refusal
    if refusal is None:
        return graph._replace(nodes=tuple(with_attachments(launch, node) for node in graph.nodes))
    return graph._replace(nodes=tuple(withhold(node, refusal) for node in graph.nodes), refusal=refusal)
