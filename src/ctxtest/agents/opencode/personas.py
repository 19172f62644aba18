"""What OpenCode calls agents, and their permissions.

The active agent's prompt comes first, and the others are offered as subagents. Its permission rules can hide skills
and subagents, and forbid reads.
"""

import json
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ctxtest.agents.kit.nodes import refuses_to_start, withheld
from ctxtest.agents.kit.skills import listed
from ctxtest.agents.opencode import AGENT
from ctxtest.agents.opencode.faults import PERMISSION
from ctxtest.agents.opencode.frontmatter import read_agent
from ctxtest.agents.opencode.settings import Config, Layer, Values
from ctxtest.files.project import Project, cached
from ctxtest.formats.javascript import locale_order
from ctxtest.graph import NO_TEXT, Cause, Excerpt, Graph, Kind, Node, Omission, Place, Reason, State

_VARIABLE = "OPENCODE_PERMISSION"
_BUILT_IN: dict[str, Values] = {
    **{name: {"mode": "primary"} for name in ("build", "plan")},
    **{name: {"mode": "subagent"} for name in ("general", "explore")},
    **{name: {"mode": "primary", "hidden": True} for name in ("compaction", "title", "summary")},
}
_ACTIVE = Reason(Cause.CONFIGURED, "It is the prompt of the agent that OpenCode starts with.")
_MOVE = "Move text that must always arrive into AGENTS.md."
_ONLY_PROMPT = Reason(Cause.STRIPPED, "OpenCode sends only the prompt of the active agent, not its settings.", _MOVE)
_Definitions = list[tuple[Layer, Values]]
"""What each layer says of one agent, weakest first."""
_Source = tuple[Layer | None, Values]
"""Permissions by tool, and the layer that sets them. None stands for the variable."""


class Rule(NamedTuple):
    """One permission. The last that matches a tool and its argument wins."""

    tool: str
    pattern: str
    denies: bool
    place: Place | None


_EXPLORE_RULES = (Rule("skill", "*", denies=True, place=None),)
"""They come before the config's, which can allow a skill again (opencode-sub-explore-allowed)."""


class Personas(NamedTuple):
    """What the agents of a config add to the graph."""

    prompt: Graph
    subagents: Graph
    rules: tuple[Rule, ...]
    """Those of the active agent."""


@cached
def personas(project: Project, config: Config, subagent: str | None = None) -> Personas:
    """Return the active agent's prompt and rules, and the subagents that it is offered.

    The active one is `subagent`, or else the one that OpenCode starts with.
    """
    defined = _definitions(config)
    settings = merged_settings(config)
    startable = [name for name, agent in settings.items() if _can_start(agent)]
    chosen = config.last("default_agent")
    default = chosen[1] if chosen and chosen[1] else next(iter(startable), "build")
    active = subagent or default
    built_in = _EXPLORE_RULES if active == "explore" else ()
    rules = (*built_in, *_global_rules(project, config), *_agent_rules(defined.get(active, [])))

    prompt = Graph(tuple(_prompt(project, active, defined.get(active, []))))
    if not subagent and active not in startable and not config.graph.gaps:
        place = chosen[0].place("default_agent") if chosen else Place(defined[active][-1][0].path)
        why = f"The default agent, {active}, is not defined, or is disabled, hidden or a subagent."
        prompt = refuses_to_start(why, "Set default_agent to a primary agent.", place)

    prompt_files = {node.path for node in prompt.nodes}
    subagents = []
    for name in sorted(defined, key=locale_order):
        node = _subagent(project, name, defined[name], settings[name], rules)
        if node and (node.state is State.SENT or node.path not in prompt_files):
            subagents += _with_included_files(node, defined[name])
    return Personas(prompt, Graph(tuple(subagents)), rules)


def merged_settings(config: Config) -> dict[str, Values]:
    """Return the settings of each agent, built-in or defined."""
    settings = {name: dict(agent) for name, agent in _BUILT_IN.items()}
    for name, definitions in _definitions(config).items():
        for _, agent in definitions:
            settings.setdefault(name, {}).update(agent)
    return settings


def _definitions(config: Config) -> dict[str, _Definitions]:
    """Return the definitions of each agent. An entry of `mode` is a primary agent."""
    defined: dict[str, _Definitions] = {}
    for key, forced in (("agent", {}), ("mode", {"mode": "primary"})):
        for layer, agents in config.each(key):
            for name, agent in agents.items():
                defined.setdefault(name, []).append((layer, agent | forced))
    return defined


def _can_start(agent: Values) -> bool:
    return not (agent.get("disable") or agent.get("hidden") or agent.get("mode") == "subagent")


def _text(project: Project, name: str, definitions: _Definitions, key: str) -> tuple[Layer, Excerpt] | None:
    """Return the strongest layer that gives an agent its prompt or description, and that text."""
    for layer, agent in reversed(definitions):
        if key in agent:
            return layer, Excerpt(agent[key], ((0, _line_of(project, layer, name, key)),))
    return None


def _line_of(project: Project, layer: Layer, name: str, key: str) -> int:
    document = None if layer.text else read_agent(project, layer.path)
    if document is None:
        return layer.place(name, key).line or 1
    if key != "prompt":
        return document.line_of(key)
    body = document.body
    return body.line_at(len(body.text) - len(body.text.lstrip()))


def _prompt(project: Project, name: str, definitions: _Definitions) -> Iterator[Node]:
    """Yield the parts of an agent's prompt, each as a node of the file that holds it."""
    found = _text(project, name, definitions, "prompt")
    if found is None:
        return
    layer, excerpt = found
    settings_left_out = Omission(1, None, _ONLY_PROMPT)
    node = Node(layer.path, Kind.CONFIG_TEXT, layer.scope, State.SENT, _ACTIVE, excerpt, (settings_left_out,))
    yield from layer.split_by_file(node)


def _with_included_files(node: Node, definitions: _Definitions) -> list[Node]:
    """Return a subagent's node, and one for each file that `{file:...}` puts into its description.

    The subagent keeps the whole description, so those nodes only name their files.
    """
    layer = next(layer for layer, _ in definitions if layer.path == node.path)
    reason = Reason(Cause.CONFIGURED, f"It is in the description of the subagent {node.name}.", None, Place(node.path))
    pieces = (piece for piece in layer.split_by_file(node) if piece.path != node.path)
    return [node, *(piece._replace(reason=reason, text=NO_TEXT) for piece in pieces)]


def _subagent(
    project: Project, name: str, definitions: _Definitions, settings: Values, rules: Sequence[Rule]
) -> Node | None:
    """Return an agent's node as a subagent, or None if no file gives it any text."""
    description = _text(project, name, definitions, "description")
    prompt = _text(project, name, definitions, "prompt")
    found = description or prompt
    if found is None:
        return None
    layer = found[0]
    text = description[1] if description else NO_TEXT
    body = prompt[1] if prompt else NO_TEXT
    node = listed(AGENT, layer.path, Kind.SUBAGENT, layer.scope, name, text, body)
    if prompt:
        in_body = (path for path, included in prompt[0].included if included and included in body.text)
        node = node._replace(attachments=tuple(in_body))
    if settings.get("disable"):
        return withheld(node, Reason(Cause.EXCLUDED, f"The agent {name} is disabled.", "Remove its disable key."))
    if settings.get("mode") == "primary":
        why = f"{name} is a primary agent. Its prompt arrives only when a person switches to it."
        return withheld(node, Reason(Cause.MANUAL_ONLY, why, f"Set default_agent to {name}."))
    denied = denial(project, rules, "task", name)
    return withheld(node, denied) if denied else node


def denial(project: Project, rules: Sequence[Rule], tool: str, name: str) -> Reason | None:
    """Return why `rules` forbid `tool` for a skill, a subagent or a path, or None if they do not."""
    rule = next((rule for rule in reversed(rules) if _matches(tool, rule.tool) and _matches(name, rule.pattern)), None)
    if rule is None or not rule.denies:
        return None
    if rule is _EXPLORE_RULES[0]:
        fix = "Allow it under agent.explore.permission.skill, or delegate to general."
        return Reason(Cause.EXCLUDED, "OpenCode lists no skills for explore.", fix)
    source = project.display_path(rule.place.path) if rule.place else _VARIABLE
    why = f"{source} denies the {tool} tool for {rule.pattern}, so OpenCode leaves it out."
    return Reason(Cause.EXCLUDED, why, f"Remove that rule, or allow {name} after it in permission.{tool}.", rule.place)


def _matches(text: str, pattern: str) -> bool:
    """Return whether `text` fits a pattern of `*` and `?`, in which a final ` *` may match nothing."""
    text, pattern = text.replace("\\", "/"), pattern.replace("\\", "/").replace("[", "[[]")
    return fnmatchcase(text, pattern) or (pattern.endswith(" *") and fnmatchcase(text, pattern[:-2]))


def _global_rules(project: Project, config: Config) -> list[Rule]:
    tools: list[_Source] = [(layer, _from_tools(value)) for layer, value in config.each("tools")]
    own: list[_Source] = [(layer, _as_map(value)) for layer, value in config.each("permission")]
    return _rules([*tools, *own, (None, _from_variable(project))])


def _agent_rules(definitions: _Definitions) -> list[Rule]:
    sources: list[_Source] = []
    for layer, agent in definitions:
        sources.append((layer, _from_tools(agent.get("tools", {})) | _as_map(agent.get("permission", {}))))
    return _rules(sources)


def _from_tools(tools: dict[str, bool]) -> Values:
    return {tool: "allow" if is_on else "deny" for tool, is_on in tools.items()}


def _as_map(permission: Any) -> Values:
    return {"*": permission} if isinstance(permission, str) else permission


def _from_variable(project: Project) -> Values:
    try:
        value = json.loads(project.machine.env.get(_VARIABLE, "{}"))
    except (ValueError, RecursionError):
        return {}
    return _as_map(value) if PERMISSION.accepts(value) else {}


def _rules(sources: list[_Source]) -> list[Rule]:
    """Return the rules of the merged sources. A key keeps the position that it had first."""
    merged: Values = {}
    setters: dict[tuple[str, str], Layer | None] = {}
    for layer, values in sources:
        for tool, value in values.items():
            if isinstance(value, dict) and isinstance(merged.get(tool), dict):
                merged[tool] = merged[tool] | value
            else:
                merged[tool] = value
            for pattern in _as_map(value):
                setters[tool, pattern] = layer
    return [
        Rule(tool, pattern, action == "deny", _place(setters[tool, pattern], tool, pattern))
        for tool, value in merged.items()
        for pattern, action in _as_map(value).items()
    ]


def _place(layer: Layer | None, tool: str, pattern: str) -> Place | None:
    if layer is None:
        return None
    return layer.place(tool) if pattern == "*" else layer.place(tool, pattern)
