"""What OpenCode calls agents. The active one's prompt comes first, and the others are offered as subagents."""

from collections.abc import Iterator
from typing import NamedTuple

from ctxtest.agents.opencode.config import Config
from ctxtest.agents.opencode.config_file import Layer, Values
from ctxtest.agents.opencode.frontmatter import read_agent
from ctxtest.agents.opencode.parts import listing_order, refusal, withheld
from ctxtest.agents.opencode.permissions import Rule, agent_rules, denial, global_rules
from ctxtest.files.project import Project, cached
from ctxtest.graph import NO_TEXT, Cause, Excerpt, Graph, Kind, Node, Omission, Place, Reason, State

_BUILT_IN: dict[str, Values] = {
    **{name: {"mode": "primary"} for name in ("build", "plan")},
    **{name: {"mode": "subagent"} for name in ("general", "explore")},
    **{name: {"mode": "primary", "hidden": True} for name in ("compaction", "title", "summary")},
}
_ACTIVE = Reason(Cause.CONFIGURED, "It is the prompt of the agent that OpenCode starts with.")
_OFFERED = Reason(Cause.DISCOVERED, "OpenCode lists it for the model as a subagent.")
_MOVE = "Move text that must always arrive into AGENTS.md."
_ONLY_LISTED = Reason(Cause.NOT_LISTED, "OpenCode only lists a subagent. Its prompt arrives when it is used.", _MOVE)
_ONLY_PROMPT = Reason(Cause.STRIPPED, "OpenCode sends only the prompt of the active agent, not its settings.", _MOVE)
_Definitions = list[tuple[Layer, Values]]


class Personas(NamedTuple):
    prompt: Graph
    subagents: Graph
    rules: tuple[Rule, ...]
    """Those of the active agent."""


@cached
def personas(project: Project, config: Config) -> Personas:
    defined: dict[str, _Definitions] = {}
    for key, forced in (("agent", {}), ("mode", {"mode": "primary"})):
        for layer, agents in config.each(key):
            for name, agent in agents.items():
                defined.setdefault(name, []).append((layer, agent | forced))
    settings = {name: dict(agent) for name, agent in _BUILT_IN.items()}
    for name, definitions in defined.items():
        for _, agent in definitions:
            settings.setdefault(name, {}).update(agent)
    startable = [
        n for n, s in settings.items() if not (s.get("disable") or s.get("hidden") or s.get("mode") == "subagent")
    ]
    chosen = config.last("default_agent")
    active = chosen[1] if chosen and chosen[1] else next(iter(startable), "build")
    rules = (*global_rules(project, config), *agent_rules(defined.get(active, [])))
    prompt = Graph(tuple(_prompt(project, active, defined.get(active, []))))
    if active not in startable and not config.graph.gaps:
        place = chosen[0].place("default_agent") if chosen else Place(defined[active][-1][0].path)
        why = f"The default agent, {active}, is not defined, or is disabled, hidden or a subagent."
        prompt = refusal(why, "Set default_agent to a primary agent.", place)
    names = sorted(defined, key=listing_order)
    offered = (node for name in names for node in _subagent(project, name, defined[name], settings[name], rules))
    prompting = {node.path for node in prompt.nodes}
    kept = (node for node in offered if node.state is State.SENT or node.path not in prompting)
    return Personas(prompt, Graph(tuple(kept)), rules)


def _text(project: Project, name: str, definitions: _Definitions, key: str) -> tuple[Layer, Excerpt] | None:
    """The strongest definition of a setting."""
    for layer, agent in reversed(definitions):
        if key in agent:
            line = layer.place(name, key).line or 1
            if not layer.text and (document := read_agent(project, layer.path)):  # A Markdown file.
                start = len(document.body.text) - len(document.body.text.lstrip())
                line = document.body.line_at(start) if key == "prompt" else document.line_of(key)
            return layer, Excerpt(agent[key], ((0, line),))
    return None


def _prompt(project: Project, name: str, definitions: _Definitions) -> Iterator[Node]:
    if not (found := _text(project, name, definitions, "prompt")):
        return
    layer, excerpt = found
    node = Node(
        layer.path, Kind.CONFIG_TEXT, layer.scope, State.SENT, _ACTIVE, omissions=(Omission(1, None, _ONLY_PROMPT),)
    )
    rest = excerpt.text
    for path, text in layer.included:
        if text and text in rest:
            before, _, rest = rest.partition(text)
            if before.strip():
                yield node._replace(text=excerpt._replace(text=before))
            yield Node(path, Kind.CONFIG_TEXT, layer.scope, State.SENT, _ACTIVE, Excerpt(text))
    if rest.strip():
        yield node._replace(text=excerpt._replace(text=rest))


def _subagent(
    project: Project, name: str, definitions: _Definitions, settings: Values, rules: tuple[Rule, ...]
) -> list[Node]:
    description, prompt = (_text(project, name, definitions, key) for key in ("description", "prompt"))
    if not (found := description or prompt):
        return []
    layer = found[0]
    node = Node(layer.path, Kind.SUBAGENT, layer.scope, State.SENT, _OFFERED, name=name)
    if settings.get("disable"):
        return [withheld(node, Reason(Cause.EXCLUDED, f"The agent {name} is disabled.", "Remove its disable key."))]
    if settings.get("mode") == "primary":
        why = f"{name} is a primary agent. Its prompt arrives only when a person switches to it."
        return [withheld(node, Reason(Cause.MANUAL_ONLY, why, f"Set default_agent to {name}."))]
    if reason := denial(project, rules, "task", name):
        return [withheld(node, reason)]
    text, body = (part[1] if part else NO_TEXT for part in (description, prompt))
    return [node._replace(text=text, body=body, omissions=(Omission(1, None, _ONLY_LISTED),))]
