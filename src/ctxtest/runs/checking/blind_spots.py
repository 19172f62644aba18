"""Why a transcript in which nothing matched may still not prove that nothing happened."""

import copy
from collections.abc import Collection
from difflib import get_close_matches

from ctxtest.files import paths
from ctxtest.runs.agents.codex.calls import AGENTS_MD_NAMES
from ctxtest.runs.agents.transcript_formats import TOOL_NAMES
from ctxtest.runs.checking.model import AnyOf, Matcher
from ctxtest.runs.checking.path_patterns import match_path, may_name_markdown
from ctxtest.runs.events import CLASSES, Blind, Blindness, PathUse, Transcript

_ALL_TOOLS = frozenset().union(*TOOL_NAMES.values())


class BlindSpots:
    """What a transcript that has been read to its end may not show."""

    def __init__(self, transcript: Transcript, root: str | None, tools_seen: Collection[str]) -> None:
        self._transcript = transcript
        self._root = root
        self._blindness = transcript.blindness
        self._own_tools = TOOL_NAMES.get(transcript.format, frozenset())
        self._known_tools = {*CLASSES, *tools_seen, *self._own_tools}

    def of_parent(self) -> "BlindSpots":
        """Return the blind spots that matter where the steps of subagents do not count."""
        narrowed = copy.copy(self)
        narrowed._blindness = [each for each in self._blindness if each.what is not Blind.SUBAGENT_STEPS]
        return narrowed

    def hiding(self, matchers: AnyOf, before: int | None = None) -> str | None:
        """Return why a match may be missing, anywhere or `before` that position, or None if none can be."""
        if not self._transcript.has_reply:
            return "The transcript has no reply from the model."
        for blindness in self._blindness:
            is_in_range = before is None or blindness.position is None or blindness.position <= before
            if is_in_range and any(self._hides(blindness, matcher) for matcher in matchers):
                if blindness.what in (Blind.INSTRUCTION_PATHS, Blind.AGENTS_MD):
                    return f'{blindness.why} Add tool: "*" to the matcher to count calls alone.'
                return blindness.why
        return None

    def has(self, *kinds: Blind, before: int | None = None) -> str | None:
        """Return why one of these kinds of thing may be missing, anywhere or `before` that position, or None."""
        found = (each for each in self._blindness if each.what in kinds)
        return next((each.why for each in found if before is None or (each.position or 0) <= before), None)

    def _hides(self, blindness: Blindness, matcher: Matcher) -> bool:
        """Return whether an event that this blindness hides could match."""
        only_calls = (
            bool(matcher.tool or matcher.command or matcher.input or matcher.output) or matcher.failed is not None
        )
        match blindness.what:
            case Blind.PROMPTS:
                return bool(matcher.user)
            case Blind.INSTRUCTIONS:
                return bool(matcher.loaded)
            case Blind.INSTRUCTION_PATHS:
                return not only_calls and may_name_markdown(matcher.read)
            case Blind.AGENTS_MD:
                return not only_calls and bool(matcher.read) and self._may_name_agents_md(matcher)
            case Blind.USER_SKILLS:
                return not only_calls and bool(matcher.skill)
            case Blind.SUBAGENT_STEPS:
                return matcher.by != "main" and not (matcher.user or matcher.reply)
            case Blind.BLOCKED_CALLS:
                return bool(matcher.failed)
            case Blind.OUTPUTS:
                return bool(matcher.output)
        return True

    def _may_name_agents_md(self, matcher: Matcher) -> bool:
        """Return whether `read` could match a file that Codex loads without naming it."""
        root = self._root or "/root"
        folders = paths.upwards(self._transcript.cwd or root)
        files = (paths.join(folder, name) for folder in folders for name in AGENTS_MD_NAMES)
        return any(match_path(matcher.read, PathUse(file), root) for file in files)

    def cannot_match(self, matchers: AnyOf) -> str | None:
        """Return why no run could match, or None: the root is wrong, or a tool is misspelt or is another agent's."""
        cwd = self._transcript.cwd
        is_elsewhere = cwd and self._root and not (paths.is_inside(cwd, self._root) or paths.is_inside(self._root, cwd))
        if is_elsewhere and any(matcher.read or matcher.write for matcher in matchers):
            return f"The run was in {cwd}, which is not under the root, {self._root}. Correct --root."
        for matcher in matchers:
            tools = [name.lower() for name in matcher.tool]
            for tool in tools:
                intended = self._intended_tool(tool)
                if intended:
                    return f"No tool is called {tool}. Did you mean {intended}?"
            if tools and all(self._is_another_agents(tool) for tool in tools):
                return f"This agent has no tool called {tools[0]}. Name a class, such as shell or write."
        return None

    def _intended_tool(self, tool: str) -> str | None:
        """Return the known tool that `tool` is a misspelling of, if any."""
        is_glob = any(mark in tool for mark in "*?[")
        if is_glob or tool.startswith("mcp") or tool in self._known_tools or tool in _ALL_TOOLS:
            return None
        similar = get_close_matches(tool, sorted(self._known_tools), n=1, cutoff=0.75)
        return similar[0] if similar else None

    def _is_another_agents(self, tool: str) -> bool:
        """Return whether some agent has this tool, and this transcript's agent is known not to."""
        return bool(self._own_tools) and tool in _ALL_TOOLS and tool not in self._known_tools
