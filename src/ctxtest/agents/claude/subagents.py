"""Subagents: their listing, and what one of them sends when the `agent` setting makes it the main agent."""

import re
from collections.abc import Mapping

from ctxtest.agents.claude import AGENT
from ctxtest.agents.claude.attachments import mentioned_files
from ctxtest.agents.claude.extension_files import (
    PLUGIN_LINK,
    ExtensionFile,
    SearchedFolder,
    Subagents,
    denied_by,
    loss_problems,
    markdown_at,
    not_offered,
    passes_link,
    read_extension_file,
)
from ctxtest.agents.claude.frontmatter import strings_in
from ctxtest.agents.claude.memory import load_agent_memory
from ctxtest.agents.claude.setting_types import GUARD_EVENTS, has_sound_guards
from ctxtest.agents.claude.settings import Setting, Settings
from ctxtest.agents.claude.sources import to_graph
from ctxtest.agents.claude.subagent_fields import AGENT_TOOLS, tools_of
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import combine, withheld
from ctxtest.agents.kit.skills import Rejected, loses_name, missing_field, rejected
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.formats.javascript import locale_order
from ctxtest.graph import Cause, Excerpt, Gap, Graph, Kind, Node, Problem, Reason, State

_REQUIRED_FIELDS = ("name", "description")


def find_subagents(launch: Launch, settings: Settings, folders: tuple[SearchedFolder, ...]) -> Subagents:
    """Return what the subagents in `folders` add. The first folder wins a name."""
    project = launch.project
    graph = one_for_each_name(project, folders)
    setting = settings.value("agent")
    main = _listed_as(graph, setting.value) if setting else None
    file = read_extension_file(project, main.path) if main else None
    if setting and main is None:
        graph = combine([graph, _misnamed_main_agent(setting, graph)])
    if not (setting and main and isinstance(file, ExtensionFile)):
        return Subagents(_without_denied(project, settings, graph, None))

    why = f"The `agent` setting makes `{main.name}` the main agent, so its body is the system prompt."
    reason = Reason(Cause.CONFIGURED, why, None, setting.place)
    body = Node(main.path, Kind.SUBAGENT, main.scope, State.SENT, reason, main.body, name=main.name)
    memory = load_agent_memory(launch, settings, main.name, file.fields.values.get("memory"))
    is_from_plugin = ":" in main.name
    no_agent_tool = _why_no_tool(main, file, AGENT_TOOLS, Cause.EXCLUDED)
    return Subagents(
        listing=_without_denied(project, settings, graph, no_agent_tool),
        no_agent_tool=no_agent_tool,
        first_prompt=Graph() if is_from_plugin else _first_prompt(launch, main, file),
        system_prompt=combine([Graph((body,)), to_graph(memory), _skills_not_preloaded(main, file)]),
        no_skill_tool=_why_no_tool(main, file, ("Skill",), Cause.MANUAL_ONLY),
    )


@cached
def one_for_each_name(project: Project, folders: tuple[SearchedFolder, ...]) -> Graph:
    """Return the subagents of all folders, with each file and each name listed once, in order of name.

    The first folder wins a name, and inside a folder the last file does (claude-sub-same-name).
    """
    parts = [_read_folder(project, folder) for folder in folders]
    found = combine(parts)
    by_file: dict[str, Node] = {}
    by_name: dict[str, Node] = {}
    for part in parts:
        in_folder = {}
        for node in part.nodes:
            real = project.tree.resolve(node.path)
            if node.state is State.SENT and real not in by_file:
                by_file[real] = node
                in_folder[node.name] = node
        for name, node in in_folder.items():
            by_name.setdefault(name, node)
    others = []
    for node in found.nodes:
        if node.state is not State.SENT:
            others.append(Graph((node,)))
            continue
        first = by_file[project.tree.resolve(node.path)]
        winner = by_name[node.name] if first is node else first
        if winner is not node:
            others.append(_loser(project, node, winner))
    listed = sorted(by_name.values(), key=lambda node: locale_order(node.name))
    return combine([found._replace(nodes=tuple(listed)), *others])


def _loser(project: Project, node: Node, winner: Node) -> Graph:
    # The same name in another folder is the way to override a subagent, so that is harmless.
    is_override = node.path.rpartition("/agents/")[0] != winner.path.rpartition("/agents/")[0]
    return loses_name(project, AGENT, node, winner, harmless=is_override)


@cached
def _read_folder(project: Project, folder: SearchedFolder) -> Graph:
    contents = markdown_at(project, folder.path)
    graph = combine(_read_subagent(project, path, folder) for path in contents.files)
    if folder.off:
        return Graph(tuple(not_offered(node, folder.off) for node in graph.nodes))
    is_third_party = folder.plugin and not paths.is_inside(folder.path, project.root)
    return Graph(graph.nodes, () if is_third_party else graph.problems, contents.gaps(instructions=True))


def _read_subagent(project: Project, path: str, folder: SearchedFolder) -> Graph:
    if folder.plugin and passes_link(project, path, folder.path):
        return _skipped(path, folder, PLUGIN_LINK)
    file = read_extension_file(project, path)
    if isinstance(file, Reason):
        return _skipped(path, folder, file)
    rejection = None if folder.plugin else _rejection(project, file, folder)
    if rejection:
        return rejection
    where = f"the plugin `{folder.plugin}`" if folder.plugin else project.display_path(folder.path)
    node = Node(
        path,
        Kind.SUBAGENT,
        folder.scope,
        State.SENT,
        Reason(Cause.DISCOVERED, f"Claude Code lists the subagents of {where}."),
        _description(file),
        file.omissions(Kind.SUBAGENT),
        name=_name_in_plugin(file, folder) if folder.plugin else file.text("name"),
        body=file.body,
    )
    return Graph((node,), file.problems())


def _skipped(path: str, folder: SearchedFolder, reason: Reason) -> Graph:
    node = Node(path, Kind.SUBAGENT, folder.scope, State.IGNORED, reason)
    return Graph((not_offered(node, reason),), loss_problems(path, reason))


def _rejection(project: Project, file: ExtensionFile, folder: SearchedFolder) -> Graph | None:
    """Return the graph of a file that Claude Code takes for no subagent, or None if it accepts it."""
    missing = [key for key in _REQUIRED_FIELDS if not _is_text(file.fields.values.get(key))]
    faults = file.faults()
    name = file.text("name")
    hooks_error = _faulty_hooks(file)
    if missing and faults:
        cause = faults[0].reason
        return _skipped(file.path, folder, cause._replace(why=f"{cause.why} That leaves no subagent."))
    if missing:
        error = missing_field(missing[0], line=None)
    elif ":" in name or name.startswith("-"):
        error = Rejected("its name holds `:` or starts with `-`", "Rename it.", file.fields.line_of("name"))
    elif hooks_error:
        error = hooks_error
    else:
        return None
    graph = rejected(project, AGENT, file.path, Kind.SUBAGENT, folder.scope, "", error)
    is_meant = faults or any(key.lower() in _REQUIRED_FIELDS for key in file.fields.lines)  # A README is not.
    return graph if is_meant else Graph(graph.nodes)


def _faulty_hooks(file: ExtensionFile) -> Rejected | None:
    """Return the rejection of hooks that may be meant to block a tool and would not (subagent-field-faults)."""
    hooks = file.fields.values.get("hooks")
    line = file.fields.line_of("hooks")
    is_unset = not hooks and not isinstance(hooks, list)
    if not is_unset and not isinstance(hooks, dict):
        return Rejected("its `hooks` is not a map of events", "Remove `hooks`, or put an event's name below it.", line)
    if not has_sound_guards(hooks):
        fix = "Write each as `- hooks: [{type: command, command: ...}]` below its event."
        return Rejected("a PreToolUse or PermissionRequest hook has the wrong form", fix, line)
    for event in GUARD_EVENTS:
        if file.fields.values.get(event):
            return Rejected(f"`{event}` stands outside `hooks`", "Move it below `hooks`.", file.fields.line_of(event))
    return None


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value)


def _description(file: ExtensionFile) -> Excerpt:
    """Return the description, in which Claude Code turns a backslash and an `n` into a line break."""
    text = file.text("description").replace("\\n", "\n")
    if len(file.written_lines("description")) != 1:
        return file.excerpt("description", text)
    line = file.fields.line_of("description") or 2
    line_starts = [0, *(found.end() for found in re.finditer("\n", text))]
    return Excerpt(text, tuple((offset, line) for offset in line_starts))


def _name_in_plugin(file: ExtensionFile, folder: SearchedFolder) -> str:
    subfolders = paths.relative(file.path, folder.path).split("/")[:-1]
    stem = paths.name_of(file.path).removesuffix(".md")
    return ":".join([folder.plugin, *subfolders, file.text("name") or stem])


def _without_denied(project: Project, settings: Settings, graph: Graph, no_agent_tool: Reason | None) -> Graph:
    """Return `graph` with the subagents withheld that a rule denies, or all of them if the tool is missing."""
    rules = {rule.value: rule for rule in settings.strings("permissions", "deny")}
    nodes = []
    for node in graph.nodes:
        reason = why_denied(project, node.name, rules) or no_agent_tool
        if reason and node.state is State.SENT:
            node = withheld(node, reason)
        nodes.append(node)
    return graph._replace(nodes=tuple(nodes))


def why_denied(project: Project, name: str, rules: Mapping[str, Setting]) -> Reason | None:
    """Return why one of the deny `rules`, which are by their text, keeps this subagent out. None if none does."""
    for tool in AGENT_TOOLS:
        for written in (tool, f"{tool}(*)", f"{tool}({name})"):
            if written in rules:
                return denied_by(project, rules[written], "this subagent is not listed")
    return None


# The main agent


def _listed_as(graph: Graph, name: str) -> Node | None:
    """Return the listed subagent of this name. A plugin's also answers to its name without the prefix."""
    listed = [node for node in graph.nodes if node.state is State.SENT]
    matches = [node for node in listed if node.name == name]
    matches += [node for node in listed if node.name.endswith(f":{name}")]
    return matches[0] if matches else None


def _misnamed_main_agent(setting: Setting, graph: Graph) -> Graph:
    """Return a problem if the setting nearly names a subagent. Any other name may be built in, or the user's own."""
    for node in graph.nodes:
        stem = paths.name_of(node.path).removesuffix(".md")
        if node.state is State.SENT and setting.value.lower() in (node.name.lower(), stem.lower()):
            message = f"No subagent is named `{setting.value}`, so Claude Code starts with its usual system prompt."
            fix = f"Set `agent` to `{node.name}`."
            return Graph(problems=(Problem(Code.IGNORED_SETTING, setting.place, message, fix, subject="agent"),))
    return Graph()


def _skills_not_preloaded(main: Node, file: ExtensionFile) -> Graph:
    if not strings_in(file.fields.values.get("skills")):
        return Graph()
    message = f"`{main.name}` is the main agent, and Claude Code preloads `skills` only for a subagent."
    fix = "Move what it must always know into its body."
    return Graph(problems=(Problem(Code.IGNORED_SETTING, file.place("skills"), message, fix, subject="skills"),))


def _why_no_tool(main: Node, file: ExtensionFile, tool_names: tuple[str, ...], cause: Cause) -> Reason | None:
    """Return the reason if the main agent lacks a tool: a listing comes only with the tool that uses it."""
    if tools_of(file).has(*tool_names):
        return None
    why = f"The main agent, `{main.name}`, lacks the {tool_names[0]} tool, so the model gets no such listing."
    return Reason(cause, why, f"Allow {tool_names[0]} in its `tools`.", file.place("tools"))


def _first_prompt(launch: Launch, main: Node, file: ExtensionFile) -> Graph:
    """Return the main agent's `initialPrompt`, with a gap if it brings in more text."""
    text = file.fields.values.get("initialPrompt")
    if not isinstance(text, str) or not text.strip():
        return Graph()
    place = file.place("initialPrompt")
    why = f"`{main.name}` is the main agent, so its `initialPrompt` comes before the first prompt."
    reason = Reason(Cause.CONFIGURED, why, None, place)
    node = Node(main.path, Kind.CONFIG_TEXT, main.scope, State.SENT, reason, file.excerpt("initialPrompt", text))
    if not text.lstrip().startswith("/") and not mentioned_files(launch, text):
        return Graph((node,))
    why = f"The `initialPrompt` of `{main.name}` runs a command or attaches a file, and what that adds is unknown."
    doubt = Reason(Cause.UNREADABLE, why, "Move that text into the agent's body.", place)
    return Graph((node,), gaps=(Gap(doubt, instructions=True, skills=True),))
