"""The types that OpenCode demands of the settings that bear on context. A wrong one stops its start."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

_ACTIONS = ("allow", "ask", "deny")
_COLOR = r"#[0-9a-fA-F]{6}|primary|secondary|accent|success|warning|error|info"


class Type(NamedTuple):
    wording: str
    accepts: Callable[[Any], bool]


def _each(value: object, accepts: Callable[[Any], bool]) -> bool:
    return isinstance(value, dict) and all(map(accepts, value.values()))


def _is_rule(value: object) -> bool:
    return value in _ACTIONS or _each(value, _ACTIONS.__contains__)


_TEXT = Type("a string", lambda value: isinstance(value, str))
_TEXTS = Type("a list of strings", lambda value: isinstance(value, list) and all(map(_TEXT.accepts, value)))
_FLAG = Type("true or false", lambda value: isinstance(value, bool))
_NUMBER = Type("a number", lambda value: type(value) in (int, float))
_TOOLS = Type("a map from tool names to true or false", lambda value: _each(value, _FLAG.accepts))
_RULES = Type("made of allow, ask and deny", lambda value: value in _ACTIONS or _each(value, _is_rule))

Shape = Mapping[str, "Type | Shape"]
"""`*` stands for every key."""
COMMAND: Shape = {"description": _TEXT, "agent": _TEXT, "model": _TEXT, "subtask": _FLAG}
AGENT: Shape = {
    **dict.fromkeys(("description", "prompt", "model"), _TEXT),
    **dict.fromkeys(("disable", "hidden"), _FLAG),
    **dict.fromkeys(("temperature", "top_p"), _NUMBER),
    "mode": Type("subagent, primary or all", ("subagent", "primary", "all").__contains__),
    "color": Type(
        "#rrggbb or a theme color", lambda value: isinstance(value, str) and bool(re.fullmatch(_COLOR, value))
    ),
    "tools": _TOOLS,
    "permission": _RULES,
}
_SINGULAR = Type("spelled permission", lambda _: False)
CONFIG: Shape = {
    "instructions": _TEXTS,
    "skills": {"paths": _TEXTS, "urls": _TEXTS},
    "permission": _RULES,
    "permissions": _SINGULAR,
    "tools": _TOOLS,
    "default_agent": _TEXT,
    "agent": {"*": {**AGENT, "permissions": _SINGULAR}},
    "mode": {"*": {**AGENT, "permissions": _SINGULAR}},
    "plugin": Type("a list", lambda value: isinstance(value, list)),
    "mcp": {},
}


def wrong_type(value: object, shape: "Type | Shape", keys: tuple[str, ...] = ()) -> tuple[tuple[str, ...], str] | None:
    """The keys of the first value that does not fit, and what it must be."""
    if isinstance(shape, Type):
        return None if shape.accepts(value) else (keys, shape.wording)
    if not isinstance(value, dict):
        return keys, "an object"
    for key, item in value.items():
        inner = shape.get(key, shape.get("*"))
        if inner is not None and (fault := wrong_type(item, inner, (*keys, key))):
            return fault
    return None
