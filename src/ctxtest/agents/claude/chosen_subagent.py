"""Which subagent a name stands for, whether it can start, and what it goes without."""

from typing import NamedTuple

from ctxtest.agents.claude.extension_files import ExtensionFile, read_extension_file
from ctxtest.agents.claude.memory import why_memory_is_off
from ctxtest.agents.claude.settings import Settings
from ctxtest.agents.claude.subagent_fields import (
    BUILT_IN,
    SOMETIMES_BUILT_IN,
    Tools,
    nearly_named,
    no_known_tool,
    omits_instructions,
    tools_of,
)
from ctxtest.agents.claude.subagents import why_denied
from ctxtest.agents.kit.adapter import Launch
from ctxtest.agents.kit.settings import MCP_SERVER
from ctxtest.files import paths
from ctxtest.graph import Cause, Gap, Graph, Kind, Node, Place, Reason, State
from ctxtest.wording import closest, shorten

_WITHOUT_INSTRUCTIONS = ("Explore", "Plan")
_BUILT_IN_TOOLS = {"statusline-setup": Tools(("Read", "Edit"))}


class ChosenSubagent(NamedTuple):
    """The subagent that a launch asks about."""

    name: str
    shares_conversation: bool = False
    """It is the main conversation, or a `fork` of it."""
    node: Node | None = None
    file: ExtensionFile | None = None
    """Its listing and its file, unless it is built in."""
    forked_skill: Node | None = None
    """The skill with `context: fork` that starts it."""
    tools: Tools = Tools()
    no_instructions: Reason | None = None
    """Why it goes without the start-up files."""
    keeps_managed: bool = False
    """It gets the managed ones all the same."""
    obstacles: Graph = Graph()
    """The refusal if it cannot start, and the gaps if we cannot tell."""

    def lacks(self, tool: str, consequence: str) -> Reason:
        """Return the reason for what comes only with a tool that the subagent does not have."""
        why = f"`{self.name}` lacks the {tool} tool, so {consequence}."
        if self.file is None:
            return Reason(Cause.EXCLUDED, why, "Use another subagent.")
        if tool in self.tools.disallowed:
            fix = f"Take {tool} out of its `disallowedTools`."
            return Reason(Cause.EXCLUDED, why, fix, self.file.place("disallowedTools"))
        return Reason(Cause.EXCLUDED, why, f"Add {tool} to its `tools`.", self.file.place("tools"))


def choose_subagent(launch: Launch, settings: Settings, main: Graph, no_agent_tool: Reason | None) -> ChosenSubagent:
    """Return the subagent of `launch.moment`. `main` holds the main conversation's extensions."""
    name = launch.moment.subagent
    if name is None:
        return ChosenSubagent("", shares_conversation=True)
    if name.startswith("/"):
        return _for_forked_skill(launch, settings, main, name[1:])
    subagent = _named(launch, settings, main, name)
    rules = {rule.value: rule for rule in settings.strings("permissions", "deny")}
    refusal = why_denied(launch.project, subagent.name, rules) or no_agent_tool
    if refusal:
        return subagent._replace(obstacles=Graph(refusal=refusal))
    if settings.bare_mode:
        why = "Whether Claude Code starts subagents in bare mode has not been recorded."
        return subagent._replace(obstacles=_doubt(settings.bare_mode._replace(why=why)))
    return subagent


def _listed(main: Graph) -> dict[str, Node]:
    """Return the subagents with a file, by name. The first node of the main agent is its listing."""
    nodes = (node for node in main.nodes if node.kind is Kind.SUBAGENT and node.state is State.SENT and node.name)
    return {node.name: node for node in reversed(list(nodes))}


def _named(launch: Launch, settings: Settings, main: Graph, written: str) -> ChosenSubagent:
    """Return the named subagent. Without an exact match, case and dashes do not count (claude-sub-name-loose)."""
    listed = _listed(main)
    known = list(dict.fromkeys([*listed, *BUILT_IN]))
    matches = [written] if written in known else nearly_named(written, known)
    if len(matches) != 1:
        return ChosenSubagent(written, obstacles=_not_found(main, written, known))
    name = matches[0]
    subagent = _custom(launch, settings, main, listed[name]) if name in listed else _built_in(name)
    unreadable = _unreadable_subagents(main)
    return subagent._replace(obstacles=_doubt(unreadable[0].reason)) if unreadable else subagent


def _unreadable_subagents(main: Graph) -> list[Node]:
    """Return the files that may define a subagent of any name, and so replace one that we know."""
    return [node for node in main.nodes if node.kind is Kind.SUBAGENT and node.state is State.UNREADABLE]


def _built_in(name: str) -> ChosenSubagent:
    subagent = ChosenSubagent(name, shares_conversation=name == "fork", tools=_BUILT_IN_TOOLS.get(name, Tools()))
    if name not in _WITHOUT_INSTRUCTIONS:
        return subagent
    why = f"Claude Code starts its built-in {name} with no instruction files and no memory."
    fix = f"Use general-purpose, or replace it with a subagent of your own in .claude/agents that is named {name}."
    return subagent._replace(no_instructions=Reason(Cause.EXCLUDED, why, fix))


def _custom(launch: Launch, settings: Settings, main: Graph, node: Node) -> ChosenSubagent:
    file = read_extension_file(launch.project, node.path)
    assert isinstance(file, ExtensionFile)  # It is listed.
    tools = tools_of(file, is_memory_on=why_memory_is_off(launch.project, settings) is None)
    subagent = ChosenSubagent(node.name, node=node, file=file, tools=tools, obstacles=_for_tools(main, file, tools))
    if not omits_instructions(file):
        return subagent
    why = f"`{node.name}` has `omitClaudeMd`, so it starts with the managed instructions alone."
    reason = Reason(
        Cause.EXCLUDED, why, "Remove that field, or move the text into its body.", file.place("omitClaudeMd")
    )
    return subagent._replace(no_instructions=reason, keeps_managed=True)


def _for_tools(main: Graph, file: ExtensionFile, tools: Tools) -> Graph:
    """Return the refusal of a subagent that would have no tool, or the gap if that depends on the session."""
    if tools.is_enough_to_start:
        return Graph()
    has_servers = any(runtime.label.startswith(MCP_SERVER.format("")) for runtime in main.runtimes)
    may_have_server_tool = tools.has_server_tool and (has_servers or "mcpServers" in file.fields.values)
    if not tools.has_occasional_tool and not may_have_server_tool:
        return Graph(refusal=no_known_tool(file))
    why = "The subagent starts only if the session has one of its `tools`, and each is an MCP server's or optional."
    return _doubt(Reason(Cause.UNREADABLE, why, "Add a tool such as Read to `tools`.", file.place("tools")))


def _not_found(main: Graph, name: str, known: list[str]) -> Graph:
    """Return the refusal for a name that no listed subagent has, or the gap if one that we cannot see may have it."""
    doubts = [node.reason for node in _unreadable_subagents(main)] + [
        gap.reason for gap in main.gaps if gap.instructions
    ]
    if doubts:
        return _doubt(doubts[0])
    if name in SOMETIMES_BUILT_IN:
        why = f"Claude Code offers {name} only in some sessions, and what it gets has not been recorded."
        return _doubt(Reason(Cause.UNREADABLE, why, "Ask about another subagent."))
    for node in main.nodes:
        is_meant = node.name == name or paths.name_of(node.path) == f"{name}.md"
        if node.kind is Kind.SUBAGENT and node.state is not State.SENT and is_meant:
            return Graph(refusal=node.reason._replace(place=node.reason.place or Place(node.path)))
    fix = "Add it in .claude/agents, or correct the name."
    by_file = [each for each, node in _listed(main).items() if paths.name_of(node.path) == f"{name}.md"]
    meant = next(iter(by_file), None) or closest(name, known)
    if meant:
        fix = f"Write {meant} if that is meant. Otherwise add the subagent in .claude/agents."
    why = f"Claude Code has no subagent named `{shorten(name)}` from this start folder."
    return Graph(refusal=Reason(Cause.NOT_SEARCHED, why, fix))


def _for_forked_skill(launch: Launch, settings: Settings, main: Graph, name: str) -> ChosenSubagent:
    """Return the subagent that a skill with `context: fork` starts. An unknown `agent` acts like none."""
    named = [node for node in main.nodes if node.kind is Kind.SKILL and name in (node.name, *node.aliases)]
    skill = next((node for node in named if node.state in (State.SENT, State.MANUAL)), None)
    file = read_extension_file(launch.project, skill.path) if skill else None
    if not isinstance(file, ExtensionFile) or file.text("context") != "fork":
        why = f"Claude Code starts with no skill `{shorten(name)}` that has `context: fork`."
        reason = Reason(Cause.NOT_SEARCHED, why, "Add that field to the skill, or correct the name.")
        doubts = [node.reason for node in named if node.state is State.UNREADABLE]
        doubts += [gap.reason for gap in main.gaps if gap.skills]
        return ChosenSubagent(name, obstacles=_doubt(doubts[0]) if doubts else Graph(refusal=reason))
    agent = file.text("agent")
    is_known = agent in _listed(main) or (agent in BUILT_IN and agent != "fork")
    return _named(launch, settings, main, agent if is_known else "general-purpose")._replace(forked_skill=skill)


def _doubt(reason: Reason) -> Graph:
    return Graph(gaps=(Gap(reason, instructions=True, skills=True, removes=True),))
