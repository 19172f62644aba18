"""What a subagent gets: the same as the main conversation, under its own prompt and permissions."""

from collections.abc import Callable

from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.moments import cannot_start, not_recorded, refused, without_subagent_list
from ctxtest.agents.opencode import AGENT
from ctxtest.agents.opencode.personas import Personas, denial, merged_settings, personas
from ctxtest.agents.opencode.settings import load_config
from ctxtest.graph import Cause, Graph, Reason

_BUILT_IN = ("general", "explore")


def in_subagent(launch: Launch, name: str, discover_as: Callable[[Launch, Personas], Graph]) -> Graph:
    """Return what the subagent `name` has after it reads `launch.touching`."""
    project = launch.project
    config = load_config(project, launch.cwd)
    parent = personas(project, config)
    main = discover_as(launch, parent)
    if main.refusal:
        return main
    settings = merged_settings(config).get(name)
    if settings is None:
        return cannot_start(AGENT, main, name, _BUILT_IN)
    if settings.get("disable"):
        return refused(main, Reason(Cause.EXCLUDED, f"The agent {name} is disabled.", "Remove its disable key."))
    denied = denial(project, parent.rules, "task", name)
    if denied:
        return refused(main, denied)
    if name in ("build", "plan", "compaction", "title", "summary"):
        return not_recorded(main, f"What the built-in primary agent {name} gets as a subagent has not been recorded.")

    own = personas(project, config, name)
    reason = Reason(Cause.CONFIGURED, f"It is the prompt of the subagent {name}.")
    prompt = Graph(tuple(node._replace(reason=reason) for node in own.prompt.nodes))
    graph = discover_as(launch, own._replace(prompt=prompt))
    # A subagent has the task tool, and with it the list, only if a rule names that tool (opencode-sub-allows-again).
    if any(rule.tool == "task" for rule in own.rules):
        return graph
    return without_subagent_list(AGENT, graph)
