"""What a spawned agent gets, and what compaction leaves. Both keep all of the start-up context.

An agent is judged with Codex's default, which hands it the parent's whole history.
"""

from ctxtest.agents.codex import AGENT
from ctxtest.agents.codex.config import Config, read_config_file
from ctxtest.agents.codex.roles import declared_file, why_roles_off
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.moments import (
    cannot_start,
    listed_subagent,
    not_recorded,
    own_body,
    without,
    without_skill_list,
)
from ctxtest.files.project import Project
from ctxtest.graph import Cause, Gap, Graph, Kind, Node, Reason, State

_NO_ROLE = "default"
_BUILT_IN = (_NO_ROLE, "explorer", "worker")
_KEY = "developer_instructions"


def in_subagent(launch: Launch, name: str, config: Config, main: Graph) -> Graph:
    """Return what the agent with the role `name` has, from the graph of the main conversation."""
    if main.refusal:
        return main
    off = why_roles_off(config)
    if off:
        return not_recorded(main, f"{off.why} Whether it can then spawn an agent has not been recorded.")
    if name == _NO_ROLE:
        return main
    role = listed_subagent(main, name)
    if role is None and name not in _BUILT_IN:
        return cannot_start(AGENT, main, name, _BUILT_IN)

    def is_configured_text(node: Node) -> bool:
        return node.kind is Kind.CONFIG_TEXT and node.state is State.SENT and node.reason.place == config.place(_KEY)

    graph = main
    if role and launch.moment.compacted:
        graph = _with_skill_settings(launch.project, config, role, graph)
    if role is None or not role.body.text:
        # Such a role inherits the configured text, and gets it again after the history (codex-sub-explorer).
        again = () if launch.moment.compacted else tuple(filter(is_configured_text, graph.nodes))
        return graph._replace(nodes=(*graph.nodes, *again))
    if launch.moment.compacted:
        why = f"Once {name} is compacted, its own {_KEY} replace the configured ones."
        reason = Reason(Cause.EXCLUDED, why, "To make the text last, move it into AGENTS.md.", config.place(_KEY))
        graph = without(graph, is_configured_text, reason)
    return graph._replace(nodes=(*graph.nodes, own_body(role)))


def _with_skill_settings(project: Project, config: Config, role: Node, graph: Graph) -> Graph:
    """Return `graph` under a role's `[skills]`, which applies once the parent's list has left the history."""
    declared = (declared_file(project, layer, role.name) for layer in reversed(config.layers))
    file = read_config_file(project, next(filter(None, declared), role.path))
    if not file.get("skills"):
        return graph
    if file.get("skills", "include_instructions") is False:
        why = f"The role {role.name} turns the skill list off, which takes effect once it is compacted."
        place = file.place("skills", "include_instructions")
        return without_skill_list(graph, Reason(Cause.EXCLUDED, why, "Remove skills.include_instructions.", place))
    why = f"The role {role.name} has its own skill settings. Their effect after compaction has not been recorded."
    reason = Reason(Cause.UNREADABLE, why, "Move them into config.toml.", file.place("skills"))
    return graph._replace(gaps=(*graph.gaps, Gap(reason, skills=True, removes=True)))
