"""What stops OpenCode's start, and the settings and agent files that lose their effect."""

import re
from collections.abc import Iterator
from typing import Any

from ctxtest.agents.kit.frontmatter_faults import unseen_header
from ctxtest.agents.kit.near_keys import near_key_problems, near_keys
from ctxtest.agents.kit.nodes import refuses_to_start
from ctxtest.agents.kit.upwards import holding
from ctxtest.agents.opencode import AGENT, places
from ctxtest.agents.opencode.frontmatter import Document, InvalidFrontmatter, read_document
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.findings import Code
from ctxtest.formats.json_file import JsonFile
from ctxtest.formats.value_types import (
    FLAG,
    LIST,
    NUMBER,
    TEXT,
    TEXTS,
    Shape,
    ValueType,
    WrongType,
    either,
    map_of,
    one_of,
    wrong_types,
)
from ctxtest.graph import Graph, Place, Problem

# The types of the settings. A wrong one stops OpenCode's start.
_COLOR = r"#[0-9a-fA-F]{6}|primary|secondary|accent|success|warning|error|info"
_ACTION = one_of("allow", "ask", "deny")
_RULE = either("a rule", _ACTION, map_of("actions by pattern", _ACTION))
PERMISSION = either("made of allow, ask and deny", _ACTION, map_of("rules by tool", _RULE))
_TOOLS = map_of("a map from tool names to true or false", FLAG)
_SINGULAR = ValueType("spelled permission", lambda _: False)
COMMAND_SHAPE: Shape = {"description": TEXT, "agent": TEXT, "model": TEXT, "subtask": FLAG}
AGENT_SHAPE: Shape = {
    **dict.fromkeys(("description", "prompt", "model"), TEXT),
    **dict.fromkeys(("disable", "hidden"), FLAG),
    **dict.fromkeys(("temperature", "top_p"), NUMBER),
    "mode": one_of("subagent", "primary", "all"),
    "color": ValueType(
        "#rrggbb or a theme color", lambda value: isinstance(value, str) and bool(re.fullmatch(_COLOR, value))
    ),
    "tools": _TOOLS,
    "permission": PERMISSION,
    "steps": NUMBER,
}
_CONFIGURED_COMMAND = ValueType(
    "an object with a template", lambda value: isinstance(value, dict) and isinstance(value.get("template"), str)
)
CONFIG_SHAPE: Shape = {
    "instructions": TEXTS,
    "skills": {"paths": TEXTS, "urls": TEXTS},
    "permission": PERMISSION,
    "permissions": _SINGULAR,
    "tools": _TOOLS,
    **dict.fromkeys(("default_agent", "model", "small_model", "shell", "username"), TEXT),
    **dict.fromkeys(("snapshot", "autoshare"), FLAG),
    **dict.fromkeys(("disabled_providers", "enabled_providers"), TEXTS),
    "share": one_of("manual", "auto", "disabled"),
    "autoupdate": either('true, false or "notify"', FLAG, one_of("notify")),
    "command": {"*": _CONFIGURED_COMMAND},
    "agent": {"*": {**AGENT_SHAPE, "permissions": _SINGULAR}},
    "mode": {"*": {**AGENT_SHAPE, "permissions": _SINGULAR}},
    "plugin": LIST,
    "mcp": {},
}
_CONTEXT_KEYS = ("instructions", "skills.paths", "skills.urls", "default_agent", "permission.skill")
_OTHER_KEYS = ("agent", "agents", "command", "formatter", "lsp", "mcp", "mode", "provider", "references")


def wrong_values(values: dict[str, Any]) -> Iterator[WrongType]:
    """Yield each value of a JSON config that stops the start."""
    yield from wrong_types(values, CONFIG_SHAPE)
    servers = values.get("mcp")
    if not isinstance(servers, dict):
        return
    for name, server in servers.items():
        # `servers` and `timeout` belong to the next major version's form, which is converted.
        if name not in ("servers", "timeout") and not _is_server(server):
            yield WrongType(("mcp", name), 'of type "local" with a list as its command, or "remote" with a url')


def _is_server(server: object) -> bool:
    match server:
        case {"enabled": bool()} | {"type": "remote", "url": str()}:
            return True
        case {"type": "local", "command": command}:
            return TEXTS.accepts(command)
    return False


def ignored_keys(file: JsonFile) -> Graph:
    """Return a problem for each key of a JSON config that is nearly a context key."""
    return Graph(problems=near_key_problems(AGENT, near_keys(file.values, _CONTEXT_KEYS, _OTHER_KEYS), file.place))


def files_for_folders(project: Project, cwd: str) -> Graph:
    """Return the refusal for a project's `.opencode` that is a file, if there is one."""
    if places.switch(project, places.NO_PROJECT):
        return Graph()
    for folder in holding(project, places.chain(project, cwd), (".opencode",)):
        path = paths.join(folder, ".opencode")
        if project.tree.is_file(path):
            why = f"{project.display_path(path)} is a file, and OpenCode needs a folder of that name."
            return refuses_to_start(why, "Remove it, or make it a folder. Settings go in opencode.json.", Place(path))
    return Graph()


def lost_fields(project: Project, path: str, document: Document | None) -> Graph:
    """Return the problem of an agent's file whose frontmatter OpenCode cannot parse, or does not see."""
    if document and document.values:
        return Graph()
    effect = "offers this agent without its description and settings" if document else "skips this agent"
    try:
        header = unseen_header(read_document(project, path).body.text, ("description", "mode"))
    except InvalidFrontmatter as error:
        message = f"OpenCode {effect}: its frontmatter is rejected, because {error}."
        problem = Problem(Code.SKIPPED_SKILL, Place(path, error.line + 1), message, "Correct the frontmatter.")
        return Graph(problems=(problem,))
    if header is None:
        return Graph()
    message = f"OpenCode {effect}: its frontmatter {header.fault}."
    return Graph(problems=(Problem(Code.SKIPPED_SKILL, Place(path, header.first_line), message, header.fix),))
