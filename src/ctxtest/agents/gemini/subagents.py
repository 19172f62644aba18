"""The list of subagents: where they are found, the strict check of their frontmatter, and which wait for consent."""

import re
from typing import Any

from ctxtest.agents.gemini import AGENT
from ctxtest.agents.gemini.extensions import Extension
from ctxtest.agents.gemini.settings import Settings, read_config
from ctxtest.agents.gemini.skills import JS_YAML
from ctxtest.agents.kit.frontmatter_faults import unseen_header
from ctxtest.agents.kit.nodes import cannot_read, combine, dangling, switched_off, unreadable, withheld
from ctxtest.agents.kit.settings import consulted
from ctxtest.agents.kit.skills import (
    Rejected,
    invalid_frontmatter,
    listed,
    missing_field,
    one_for_each_name,
    rejected,
    split_frontmatter,
)
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.text import UTF8, read_text
from ctxtest.formats.value_types import LIST, NUMBER, TEXT, TEXTS, Shape, ValueType, map_of, one_of, wrong_types
from ctxtest.formats.yaml_tree import InvalidYaml
from ctxtest.formats.yaml_values import YamlDocument, parse_yaml
from ctxtest.graph import (
    Cause,
    Excerpt,
    Gap,
    Graph,
    Kind,
    Node,
    Place,
    Problem,
    Reason,
    Runtime,
    Scope,
    SharedCause,
    State,
)
from ctxtest.wording import series, shorten

PROJECT_FOLDER = ".gemini/agents"
BUILT_IN = ("codebase_investigator", "cli_help", "generalist")
_TOOLS = """
    activate_skill ask_user complete_task enter_plan_mode exit_plan_mode get_internal_docs glob google_web_search
    grep_search invoke_agent list_directory list_mcp_resources read_file read_many_files read_mcp_resource replace
    run_shell_command search_file_content tracker_add_dependency tracker_create_task tracker_get_task
    tracker_list_tasks tracker_update_task tracker_visualize update_topic web_fetch write_file write_todos
"""
_OTHER_TOOLS = r"\*|mcp_\*|discovered_tool_.*|mcp_[A-Za-z0-9.:-]++_(?:\*|_*+[A-Za-z0-9.:-][A-Za-z0-9_.:-]*+)"
_NAME = ValueType(
    "made of lower-case letters, digits, - and _",
    lambda value: isinstance(value, str) and bool(re.fullmatch(r"[a-z0-9_-]+", value)),
)
_COUNT = ValueType("a whole number above 0", lambda value: NUMBER.accepts(value) and value > 0 and value % 1 == 0)
_TEXT_MAP = map_of("a map of strings", TEXT)
_SERVER: Shape = {
    **dict.fromkeys(("command", "cwd", "url", "http_url", "tcp", "description"), TEXT),
    **dict.fromkeys(("args", "include_tools", "exclude_tools"), TEXTS),
    **dict.fromkeys(("env", "headers"), _TEXT_MAP),
    "type": one_of("sse", "http"),
    "timeout": NUMBER,
}
# Any other key voids the file, so all must be known.
_FIELDS: Shape = {
    **dict.fromkeys(("description", "display_name", "model"), TEXT),
    **dict.fromkeys(("max_turns", "timeout_mins"), _COUNT),
    "kind": one_of("local"),
    "name": _NAME,
    "tools": LIST,
    "mcp_servers": {"*": _SERVER},
    "temperature": NUMBER,
}
_CONSENT_FIX = "Start Gemini CLI there once, interactively, and accept it. Each change to the file needs that again."


def list_subagents(project: Project, settings: Settings, extensions: list[Extension]) -> Graph:
    """Return all subagents: the start folder's, the user's, then each extension's. The first with a name wins."""
    parts = []
    if settings.project_file:
        found = _subagents_in(project, paths.join(settings.cwd, PROJECT_FOLDER), Scope.PROJECT)
        parts.append(_with_consent(project, settings, found))
    parts.append(_subagents_in(project, paths.join(settings.user_folder, "agents"), Scope.USER))
    for extension in extensions:
        found = _subagents_in(project, paths.join(extension.folder, "agents"), Scope.USER)
        parts.append(switched_off(found, extension.barred) if extension.barred else found)
    graph = combine(parts)
    if not graph.nodes:
        return graph

    place = settings.layers.switched_off("experimental", "enableAgents")
    if place:
        why = f"experimental.enableAgents is false in {project.display_path(place.path)}."
        return switched_off(graph, Reason(Cause.EXCLUDED, why, "Set it to true, or remove it.", place))
    nodes = tuple(_unless_disabled(project, settings, node) for node in graph.nodes)
    return one_for_each_name(project, AGENT, graph._replace(nodes=nodes), last_wins=False)


def _unless_disabled(project: Project, settings: Settings, node: Node) -> Node:
    place = settings.layers.switched_off("agents", "overrides", node.name, "enabled")
    if place is None or node.state is not State.SENT:
        return node
    why = f"agents.overrides in {project.display_path(place.path)} disables {node.name}."
    return withheld(node, Reason(Cause.EXCLUDED, why, "Set its enabled to true.", place))


def _with_consent(project: Project, settings: Settings, found: Graph) -> Graph:
    """Return a project's subagents, with those withheld whose present text the user has not accepted."""
    if not found.nodes:
        return found
    record = read_config(project, paths.join(settings.user_folder, "acknowledgments/agents.json"))
    why = "Gemini CLI lists a project's subagent only once the user has accepted its present text."
    shared = SharedCause(Place(paths.join(settings.cwd, PROJECT_FOLDER)), why, _CONSENT_FIX)
    nodes = []
    problems = list(found.problems)
    for node in found.nodes:
        if node.state is State.SENT and record.get(settings.cwd, node.name) != _digest(project, node.path):
            node = withheld(node, Reason(Cause.NEEDS_APPROVAL, why, _CONSENT_FIX, Place(node.path)))
            problems.append(Problem(Code.NEEDS_TRUST, Place(node.path), why, _CONSENT_FIX, shared=shared))
        nodes.append(node)
    return combine([Graph(tuple(nodes), tuple(problems), found.gaps), consulted(project, record)])


def _digest(project: Project, path: str) -> str:
    from hashlib import sha256

    return sha256(read_text(project, path, UTF8).encode()).hexdigest()


@cached
def _subagents_in(project: Project, folder: str, scope: Scope) -> Graph:
    """Return the subagents at the top level of one folder."""
    try:
        names = [name for name in project.tree.listing(folder) if name.endswith(".md") and not name.startswith("_")]
    except Unreadable as error:
        return Graph(gaps=(Gap(cannot_read(project, folder, error), instructions=True),))
    files = (paths.join(folder, name) for name in names)
    return combine(_read_subagent(project, path, scope) for path in files if not project.tree.is_folder(path))


def _read_subagent(project: Project, path: str, scope: Scope) -> Graph:
    name = paths.name_of(path).removesuffix(".md")
    if project.tree.is_dangling(path):
        return dangling(project, path, Kind.SUBAGENT, scope, name)
    try:
        text = read_text(project, path, UTF8)
        return _from_text(project, path, scope, name, text)
    except Unreadable as error:
        return unreadable(project, path, Kind.SUBAGENT, scope, error)


def _from_text(project: Project, path: str, scope: Scope, file_name: str, text: str) -> Graph:
    """Return the graph of one subagent's file. Raises Unreadable for YAML that is past our own limits."""
    try:
        if project.tree.is_link(path):
            raise Rejected("the file itself is a link", "Copy the file, or link the whole agents folder.")
        header, body = split_frontmatter(text)
        document = _parse(header)
        if _is_remote(document.value):
            return _remote(project, path)
        fields = _checked_fields(document)
    except Rejected as error:
        graph = rejected(project, AGENT, path, Kind.SUBAGENT, scope, file_name, error)
        is_a_page = file_name.upper() == "README" and not unseen_header(text)
        return graph._replace(problems=()) if is_a_page else graph
    description = Excerpt(fields["description"], ((0, document.lines.get("description", 0) + 1),))
    return Graph((listed(AGENT, path, Kind.SUBAGENT, scope, fields["name"], description, body),))


def tools_of(project: Project, path: str) -> list[str] | None:
    """Return the `tools` of a subagent that is listed, so that its file is known to be valid. None is all tools."""
    header, _ = split_frontmatter(read_text(project, path, UTF8))
    return _checked_fields(_parse(header)).get("tools")


def _parse(header: str) -> YamlDocument:
    try:
        return parse_yaml(header + "\n", JS_YAML)
    except InvalidYaml as error:
        raise invalid_frontmatter(error) from error


def _is_remote(value: object) -> bool:
    if isinstance(value, dict):
        return "agent_card_url" in value or "agent_card_json" in value
    return isinstance(value, list)


def _remote(project: Project, path: str) -> Graph:
    """Return the graph of a file of remote subagents. Whether one is listed, and how, depends on its server."""
    label = f"remote subagent in {project.display_path(path)}"
    return Graph(runtimes=(Runtime(label, Place(path)),), configs=(path,))


def _checked_fields(document: YamlDocument) -> dict[str, Any]:
    """Return the fields of a valid subagent. Raises Rejected."""
    fields = document.value if isinstance(document.value, dict) else {}

    def line_of(key: str) -> int:
        return document.lines.get(key, 0) + 1

    for key in ("name", "description"):
        if fields.get(key) in (None, ""):
            raise missing_field(key)
    unknown = [str(key) for key in fields if key not in _FIELDS]
    if unknown:
        keys = series([shorten(key) for key in unknown])
        raise Rejected(f"it allows no unknown key, and this has {keys}", f"Remove {keys}.", line_of(unknown[0]))
    for wrong in wrong_types(fields, _FIELDS):
        key = ".".join(map(str, wrong.keys))
        raise Rejected(f"{key} must be {wrong.wording}", f"Correct {key}.", line_of(wrong.keys[0]))
    for tool in fields.get("tools", ()):
        if not _is_tool(tool):
            shown = shorten(tool) if isinstance(tool, str) else "an entry"
            fix = "Use Gemini CLI's own names, such as read_file, grep_search and run_shell_command."
            raise Rejected(f"{shown} in tools is none of its tools", fix, line_of("tools"))
    if fields["name"] in BUILT_IN:
        raise Rejected(f"a built-in subagent is called {fields['name']}", "Rename it.", line_of("name"))
    return fields


def _is_tool(name: object) -> bool:
    return isinstance(name, str) and (name in _TOOLS.split() or bool(re.fullmatch(_OTHER_TOOLS, name)))
