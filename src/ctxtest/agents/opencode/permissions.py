"""Permission rules, which can hide skills and subagents, and forbid reads. The last that matches wins."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ctxtest.agents.opencode.config import Config, merged
from ctxtest.agents.opencode.config_file import Layer, Values
from ctxtest.agents.opencode.value_types import CONFIG, wrong_type
from ctxtest.files.project import Project
from ctxtest.graph import Cause, Place, Reason

_VARIABLE = "OPENCODE_PERMISSION"


class Rule(NamedTuple):
    tool: str
    pattern: str
    denies: bool
    place: Place | None


_Source = tuple[Layer | None, Values]


def global_rules(project: Project, config: Config) -> list[Rule]:
    tools: list[_Source] = [(layer, _from_tools(value)) for layer, value in config.each("tools")]
    own: list[_Source] = [(layer, _as_map(value)) for layer, value in config.each("permission")]
    return _rules([*tools, *own, (None, _from_variable(project))])


def agent_rules(definitions: Iterable[tuple[Layer, Values]]) -> list[Rule]:
    return _rules(
        [
            (layer, _from_tools(agent.get("tools", {})) | _as_map(agent.get("permission", {})))
            for layer, agent in definitions
        ]
    )


def _from_tools(tools: dict[str, bool]) -> Values:
    return {tool: "allow" if is_on else "deny" for tool, is_on in tools.items()}


def _as_map(permission: Any) -> Values:
    return {"*": permission} if isinstance(permission, str) else permission


def _from_variable(project: Project) -> Values:
    if not (text := project.machine.env.get(_VARIABLE)):
        return {}
    import json

    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return {} if wrong_type({"permission": value}, CONFIG) else _as_map(value)


def _rules(sources: list[_Source]) -> list[Rule]:
    whole: Values = {}
    setters: dict[tuple[str, str], Layer | None] = {}
    for layer, values in sources:
        whole = merged(whole, values)
        setters |= {(tool, pattern): layer for tool, value in values.items() for pattern in _as_map(value)}
    return [
        Rule(tool, pattern, action == "deny", _place(setters[tool, pattern], tool, pattern))
        for tool, value in whole.items()
        for pattern, action in _as_map(value).items()
    ]


def _place(layer: Layer | None, tool: str, pattern: str) -> Place | None:
    return layer.place(tool, *[pattern] * (pattern != "*")) if layer else None


def denial(project: Project, rules: Sequence[Rule], tool: str, name: str) -> Reason | None:
    rule = next((rule for rule in reversed(rules) if _matches(tool, rule.tool) and _matches(name, rule.pattern)), None)
    if rule is None or not rule.denies:
        return None
    source = project.display_path(rule.place.path) if rule.place else _VARIABLE
    why = f"{source} denies the {tool} tool for {rule.pattern}, so OpenCode leaves it out."
    return Reason(Cause.EXCLUDED, why, f"Remove that rule, or allow {name} after it in permission.{tool}.", rule.place)


def _matches(text: str, pattern: str) -> bool:
    text, pattern = text.replace("\\", "/"), pattern.replace("\\", "/").replace("[", "[[]")
    return fnmatchcase(text, pattern) or (pattern.endswith(" *") and fnmatchcase(text, pattern[:-2]))
