"""Subagents: their listing, and the one that the `agent` setting makes the main agent."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ctxtest.agents.claude.extensions import reasons
from ctxtest.agents.claude.extensions.collation import collation_key
from ctxtest.agents.claude.extensions.document import MAX_MARKDOWN_BYTES, Document, read_document, skip_problems
from ctxtest.agents.claude.extensions.folders import Source, by_precedence, markdown_at, passes_link, sources
from ctxtest.agents.claude.extensions.graphs import switched_off, withheld
from ctxtest.agents.claude.extensions.listing import is_same, shadow_problem
from ctxtest.agents.claude.extensions.main_agent import MainAgent, main_agent
from ctxtest.agents.claude.extensions.plugin import Plugin
from ctxtest.agents.claude.frontmatter import strings_in
from ctxtest.agents.claude.settings import Setting, Settings
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.nodes import combine
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.graph import Cause, Graph, Kind, Node, Place, Reason, State


class Subagents(NamedTuple):
    listing: Graph
    main: MainAgent = MainAgent()
    no_skill_tool: Reason | None = None


def find_subagents(launch: Launch, settings: Settings, plugins: Sequence[Plugin]) -> Subagents:
    project = launch.project
    graph = _winners(project, tuple(by_precedence(sources(launch, settings, "agents"))), tuple(plugins))
    chosen = settings.value("agent")
    main = _named(graph, chosen.value) if chosen else None
    rules = {rule.value: rule for rule in settings.strings("permissions", "deny")}
    no_agent_tool = _lacks(project, main, "Agent", "Task") if main else None
    nodes = tuple(_unless_denied(project, node, rules, no_agent_tool) for node in graph.nodes)
    if not main or not chosen:
        return Subagents(graph._replace(nodes=nodes))
    no_skills = _lacks(project, main, "Skill")
    return Subagents(
        graph._replace(nodes=nodes),
        main_agent(launch, settings, main, chosen.place, of_plugin=":" in main.name),
        no_skills and no_skills._replace(cause=Cause.MANUAL_ONLY),
    )


def _named(graph: Graph, name: str) -> Node | None:
    """A plugin's subagent also answers to its name without the prefix."""
    listed = [node for node in graph.nodes if node.state is State.SENT]
    exact = [node for node in listed if node.name == name]
    return next(iter(exact or [node for node in listed if node.name.endswith(f":{name}")]), None)


@cached
def _winners(project: Project, own: tuple[Source, ...], plugins: tuple[Plugin, ...]) -> Graph:
    parts = [_read_source(project, source, "") for source in own]
    parts += [_read_source(project, Source(at, p.scope, p.off), p.prefix) for p in plugins for at in p.agents]
    found = combine(parts)
    winners: dict[str, Node] = {}
    files: dict[str, Node] = {}
    others = []
    for node in found.nodes:
        if node.state is not State.SENT:
            others.append(Graph((node,)))
        elif (winner := files.setdefault(project.tree.resolve(node.path), node)) is not node or (
            winner := winners.setdefault(node.name, node)
        ) is not node:
            others.append(_shadow(project, node, winner))
    listed = sorted(winners.values(), key=lambda node: collation_key(node.name))
    return combine([found._replace(nodes=tuple(listed)), *others])


def _shadow(project: Project, node: Node, winner: Node) -> Graph:
    """A namesake in another folder is the way to override a subagent, so that is harmless."""
    if is_same(project, node, winner):
        return Graph((withheld(node, reasons.duplicate(project, winner.path)),))
    reason = reasons.shadowed(project, "subagent", node.name, winner.path)
    # With the cause SHADOWED it would also be reported as hidden instructions.
    reason = reason._replace(cause=Cause.EXCLUDED)
    is_override = node.path.rpartition("/agents/")[0] != winner.path.rpartition("/agents/")[0]
    hidden = withheld(node, reason)._replace(state=State.SHADOWED)
    return Graph((hidden,), (shadow_problem(node, reason, harmless=is_override),))


@cached
def _read_source(project: Project, source: Source, plugin: str) -> Graph:
    walk = markdown_at(project, source.folder)
    gaps = tuple(gap._replace(skills=False) for gap in walk.gaps)
    graph = combine([*(_read(project, path, source, plugin) for path in walk.files), Graph(gaps=gaps)])
    if plugin and not paths.is_inside(source.folder, project.root):
        graph = graph._replace(problems=())
    return switched_off(graph, source.off) if source.off else graph


def _read(project: Project, path: str, source: Source, plugin: str) -> Graph:
    where = f"the plugin `{plugin}`" if plugin else project.display_path(source.folder)
    reason = Reason(Cause.DISCOVERED, f"Claude Code lists the subagents of {where}.")
    node = Node(path, Kind.SUBAGENT, source.scope, State.SENT, reason)
    is_linked = plugin and passes_link(project, path, source.folder)
    document = reasons.PLUGIN_LINK if is_linked else read_document(project, path, MAX_MARKDOWN_BYTES)
    if isinstance(document, Reason):
        return Graph((withheld(node, document),), skip_problems(path, document))
    if not plugin and (rejection := _rejection(document)):
        is_meant = document.faults() or not {"name", "description"}.isdisjoint(document.fields.lines)
        return Graph((withheld(node, rejection),), skip_problems(path, rejection) if is_meant else ())
    name = _plugin_name(document, source.folder, plugin) if plugin else document.text("name")
    text = document.excerpt("description", document.text("description").replace("\\n", "\n"))
    if len(document.written("description")) == 1:
        line = document.fields.line_of("description") or 2
        text = text._replace(marks=((0, line), *((found.end(), line) for found in re.finditer("\n", text.text))))
    node = node._replace(name=name, text=text, body=document.body, omissions=document.omissions("subagent"))
    return Graph((node,), document.problems())


def _rejection(document: Document) -> Reason | None:
    missing = [key for key in ("name", "description") if not _is_text(document.fields.values.get(key))]
    if missing and (faults := document.faults()):
        return faults[0].reason._replace(why=f"{faults[0].reason.why} That leaves no subagent.")
    if missing:
        why = f"Claude Code skips a subagent file that has no `{missing[0]}`."
        return Reason(Cause.INVALID, why, f"Add `{missing[0]}` to its frontmatter, as text.", Place(document.path))
    name = document.text("name")
    why = "Claude Code skips a subagent whose name holds `:` or starts with `-`."
    return Reason(Cause.INVALID, why, "Rename it.", document.place("name")) if ":" in name or name[:1] == "-" else None


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value)


def _plugin_name(document: Document, folder: str, plugin: str) -> str:
    *folders, file = paths.relative(document.path, folder).split("/")
    stem = (paths.name_of(folder) if file == "." else file).removesuffix(".md")
    return ":".join([plugin, *folders, document.text("name") or stem])


def _unless_denied(project: Project, node: Node, rules: dict[str, Setting], no_tool: Reason | None) -> Node:
    if node.state is not State.SENT or not (rules or no_tool):
        return node
    for spelling in (tool + argument for tool in ("Agent", "Task") for argument in ("", "(*)", f"({node.name})")):
        if spelling in rules:
            return withheld(node, reasons.denied(project, rules[spelling], "this subagent is not listed"))
    return withheld(node, no_tool) if no_tool else node


def _lacks(project: Project, main: Node, *tool_names: str) -> Reason | None:
    """A listing comes only with the tool that uses it."""
    document = read_document(project, main.path, MAX_MARKDOWN_BYTES)
    if isinstance(document, Reason):
        return None
    allowed, denied = (_tools(document, key) for key in ("tools", "disallowedTools"))
    is_limited = "tools" in document.fields.values and "*" not in allowed
    if denied.isdisjoint(tool_names) and not (is_limited and allowed.isdisjoint(tool_names)):
        return None
    why = f"The main agent, `{main.name}`, lacks the {tool_names[0]} tool, so the model gets no such listing."
    return Reason(Cause.EXCLUDED, why, f"Allow {tool_names[0]} in its `tools`.", document.place("tools"))


def _tools(document: Document, key: str) -> set[str]:
    return {word for text in strings_in(document.fields.values.get(key)) for word in re.split(r"[\s,()]+", text)}
