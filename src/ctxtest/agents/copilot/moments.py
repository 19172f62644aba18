"""What a subagent gets. Most have no instruction file from the start, and all get those that their own reads add."""

from collections.abc import Callable

from ctxtest.agents.copilot import AGENT
from ctxtest.agents.copilot.subagent_fields import INCLUDE_KEY, Wishes, preloadable, wishes_of
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.moments import (
    before_reads,
    cannot_start,
    listed_subagent,
    source_of,
    with_body_first,
    without,
    without_reads,
    without_skill_list,
    without_subagent_list,
)
from ctxtest.graph import Cause, Graph, Kind, Node, Place, Reason, State

_BUILT_IN = ("general-purpose", "explore", "task", "code-review", "research", "security-review")
_READING_TOOLS = ("read", "view", "notebookread")
_DELEGATING_TOOLS = ("task", "agent", "custom-agent")


def in_subagent(launch: Launch, name: str, discover_main: Callable[[Launch], Graph]) -> Graph:
    """Return what the subagent `name` has after it reads `launch.touching`."""
    main = discover_main(launch)
    start = discover_main(before_reads(launch)) if launch.touching else main
    subagent = listed_subagent(main, name)
    if subagent and name not in _BUILT_IN:  # A built-in one keeps its name (copilot-sub-explore-replaced).
        return _custom(main, start, subagent, wishes_of(launch.project, subagent.path))
    if name not in _BUILT_IN:
        return cannot_start(AGENT, main, name, _BUILT_IN)
    if name == "general-purpose":
        return main
    fix = f"Delegate to general-purpose, or to a custom agent with `{INCLUDE_KEY}: true`."
    why = f"Copilot CLI starts {name} without the instruction files of the main conversation."
    graph = _without_start_up_files(main, start, Reason(Cause.EXCLUDED, why, fix))
    if name != "explore":
        return graph
    no_skills = Reason(Cause.NOT_LISTED, "Copilot CLI lists no skills for explore.", "Delegate to general-purpose.")
    return without_subagent_list(AGENT, without_skill_list(graph, no_skills))


def _custom(main: Graph, start: Graph, subagent: Node, wishes: Wishes) -> Graph:
    place = Place(subagent.path)
    graph = main
    if wishes.includes_instructions is not True:
        why = f"Copilot CLI starts the custom agent {subagent.name} without the instruction files, as it does not ask."
        reason = Reason(Cause.EXCLUDED, why, f"Add `{INCLUDE_KEY}: true` to its frontmatter.", place)
        graph = _without_start_up_files(graph, start, reason)
    if not _has_tool(wishes, "skill"):
        why = f"The tools of {subagent.name} leave out skill, so it gets no list of skills."
        graph = without_skill_list(graph, Reason(Cause.EXCLUDED, why, "Add skill to its `tools`.", place))
    if not _has_tool(wishes, *_DELEGATING_TOOLS):
        graph = without_subagent_list(AGENT, graph)
    if not _has_tool(wishes, *_READING_TOOLS):
        graph = without_reads(graph, start, "Add read to its `tools`.", place)
    skills = preloadable(main)
    preloads = [_preloaded(skills[name], wishes) for name in dict.fromkeys(wishes.skills) if name in skills]
    return with_body_first(graph._replace(nodes=(*preloads, *graph.nodes)), subagent)


def _has_tool(wishes: Wishes, *names: str) -> bool:
    return wishes.tools is None or any(name in wishes.tools for name in (*names, "*"))


def _without_start_up_files(graph: Graph, start: Graph, reason: Reason) -> Graph:
    files = {source_of(node) for node in start.nodes if node.kind not in (Kind.SKILL, Kind.SUBAGENT)}
    waiting = {source_of(node) for node in start.nodes if node.reason.cause is Cause.NEEDS_TOUCH}
    lost = files - waiting
    return without(graph, lambda node: source_of(node) in lost, reason)


def _preloaded(skill: Node, wishes: Wishes) -> Node:
    """Return a skill's body as text that is sent. The skill's entry in the list is another node."""
    reason = Reason(Cause.CONFIGURED, "The agent preloads it with `skills`.", place=wishes.skills_place)
    return Node(skill.path, Kind.IMPORT, skill.scope, State.SENT, reason, skill.body, imported_by=wishes.skills_place)
