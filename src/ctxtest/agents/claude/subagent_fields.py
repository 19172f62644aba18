"""What a subagent's frontmatter asks for, as Claude Code takes it: tools, preloaded skills and `omitClaudeMd`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ctxtest.agents.claude.extension_files import ExtensionFile
from ctxtest.agents.claude.frontmatter import strings_in
from ctxtest.graph import Cause, Reason
from ctxtest.wording import series, shorten

BUILT_IN = ("general-purpose", "Explore", "Plan", "claude", "statusline-setup", "fork")
"""The subagents that need no file."""
SOMETIMES_BUILT_IN = ("claude-code-guide",)
"""A headless run does not offer these."""
AGENT_TOOLS = ("Agent", "Task")
USUAL_TOOLS = (*AGENT_TOOLS, "Bash", "Edit", "Glob", "Grep", "Read", "Skill", "WebFetch", "WebSearch", "Write")
"""Any of these lets a subagent start."""

# Whether a subagent is offered these depends on the system, the account or the kind of session.
_OCCASIONAL_TOOLS = """
    Artifact CronCreate CronDelete CronList EnterWorktree ExitWorktree LSP ListAgents ListMcpResourcesTool Monitor
    NotebookEdit PowerShell PushNotification ReadMcpResourceTool RemoteTrigger ReportFindings ScheduleWakeup SendMessage
    TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate ToolSearch Workflow
"""
_MEMORY_KINDS = ("user", "project", "local")
_MEMORY_TOOLS = ("Read", "Write", "Edit")


class Tools(NamedTuple):
    """The tools that a subagent names."""

    allowed: tuple[str, ...] | None = None
    """None is all of them."""
    disallowed: tuple[str, ...] = ()

    def has(self, *names: str) -> bool:
        """Return whether the subagent has a tool that goes by these names."""
        is_allowed = self.allowed is None or any(name in self.allowed for name in names)
        return is_allowed and not any(name in self.disallowed for name in names)

    @property
    def is_enough_to_start(self) -> bool:
        """Return whether the subagent surely starts. It does with an empty list (claude-sub-tools-empty)."""
        return not self.allowed or any(name in USUAL_TOOLS for name in self.allowed)

    @property
    def has_occasional_tool(self) -> bool:
        """Return whether it names a tool that only some sessions have."""
        return not set(self.allowed or ()).isdisjoint(_OCCASIONAL_TOOLS.split())

    @property
    def has_server_tool(self) -> bool:
        """Return whether it names a tool of an MCP server."""
        return any(name.startswith("mcp__") for name in self.allowed or ())


def tools_of(file: ExtensionFile, *, is_memory_on: bool = True) -> Tools:
    """Return a subagent's tools. `memory` adds those that it takes to keep notes (claude-sub-tools-memory-reads)."""
    allowed = names_in(file, "tools")
    disallowed = names_in(file, "disallowedTools")
    if "tools" not in file.fields.values or "*" in allowed:
        return Tools(None, disallowed)
    if is_memory_on and file.fields.values.get("memory") in _MEMORY_KINDS:
        allowed += _MEMORY_TOOLS
    return Tools(allowed, disallowed)


def no_known_tool(file: ExtensionFile) -> Reason:
    """Return the reason for a subagent whose `tools` gives it nothing."""
    written = names_in(file, "tools")
    shown = series([f"`{shorten(name)}`" for name in written], last="or")
    why = f"Claude Code has no tool {shown} for a subagent, and refuses to start one whose `tools` gives it nothing."
    fix = "Name tools as Claude Code does, such as `Read, Grep`, or remove `tools` to allow all."
    return Reason(Cause.INVALID, why, fix, file.place("tools"))


def names_in(file: ExtensionFile, key: str) -> tuple[str, ...]:
    """Return the names in a field that is a list or a text, each without what follows it in parentheses."""
    texts = (re.sub(r"\([^()]*+\)", " ", text) for text in strings_in(file.fields.values.get(key)))
    return tuple(dict.fromkeys(name for text in texts for name in re.findall(r"[^\s,]+", text)))


def omits_instructions(file: ExtensionFile) -> bool:
    """Return whether `omitClaudeMd` is on. Unlike other flags it does not take `yes` (claude-sub-omit-yes)."""
    return file.text("omitClaudeMd") == "true"


def nearly_named(name: str, known: Iterable[str]) -> list[str]:
    """Return those of `known` that differ from `name` at most in case, spaces, dashes and underscores."""
    return [each for each in known if _plain(each) == _plain(name)]


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).lower()
