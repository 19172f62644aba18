"""Puts the mechanisms together, in the order of Gemini CLI's first request."""

from collections.abc import Sequence

from ctxtest.agents.gemini.boundary import hidden_by_inner_git
from ctxtest.agents.gemini.extensions import load_extensions
from ctxtest.agents.gemini.instructions import Loader
from ctxtest.agents.gemini.parts import withheld
from ctxtest.agents.gemini.setting_problems import settings_report
from ctxtest.agents.gemini.settings import load_settings
from ctxtest.agents.gemini.skills import skills
from ctxtest.agents.gemini.system_prompt import with_system_prompt
from ctxtest.agents.gemini.touching import after_reads, within_reach
from ctxtest.agents.gemini.trust import trust
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import combine
from ctxtest.graph import Graph, State


def discover(launch: Launch) -> Graph:
    project, settings = launch.project, load_settings(launch.project, launch.cwd)
    extensions, about_extensions = load_extensions(project, settings)
    loader = Loader(project, settings)
    graph = combine(
        [
            settings_report(project, settings, launch.cwd),
            about_extensions,
            with_system_prompt(project, settings, skills(project, settings, extensions)),
            loader.at_start(extensions),
            after_reads(launch, loader),
            hidden_by_inner_git(project, settings, launch.cwd),
        ]
    )
    if not graph.refusal:  # Trust would not mend that, so nobody is asked.
        graph = combine([graph, trust(launch, settings)])
    if not (refusal := graph.refusal):
        return _without_harmless_misses(graph)
    nodes = (withheld(n, refusal) if n.state in (State.SENT, State.UNREADABLE) else n for n in graph.nodes)
    return graph._replace(nodes=tuple(dict.fromkeys(nodes)))


def reach(launch: Launch, folders: Sequence[str]) -> Graph:
    project, settings = launch.project, load_settings(launch.project, launch.cwd)
    loader = Loader(project, settings)
    loader.at_start(load_extensions(project, settings)[0])
    return within_reach(project, loader, folders)


def _without_harmless_misses(graph: Graph) -> Graph:
    """An import that fails loses nothing where its file arrives by another way."""
    sent = {node.path for node in graph.nodes if node.state is State.SENT}
    misses = [node for node in graph.nodes if node.state is State.IGNORED and node.imported_by and node.path in sent]
    harmless = {(node.imported_by, node.reason.why) for node in misses}
    return graph._replace(problems=tuple(each for each in graph.problems if (each.place, each.message) not in harmless))
