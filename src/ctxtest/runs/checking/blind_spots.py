"""Why a transcript in which nothing matched may still not prove that nothing happened."""

from collections.abc import Collection
from difflib import get_close_matches

from ctxtest.files import paths
from ctxtest.runs.checking.model import AnyOf, Matcher
from ctxtest.runs.checking.path_patterns import match_path, may_name_markdown
from ctxtest.runs.events import CLASSES, Blind, Blindness, PathUse, Transcript

_OWN_TOOLS = {
    "claude": "agent askuserquestion bash glob grep multiedit notebookedit task todowrite webfetch websearch",
    "codex": "apply_patch exec exec_command spawn_agent update_plan wait_agent web_search write_stdin",
    "opencode": "apply_patch bash glob grep list multiedit patch question task todoread todowrite webfetch websearch",
}


class BlindSpots:
    def __init__(self, transcript: Transcript, root: str | None, tools_seen: Collection[str]) -> None:
        self._transcript, self._root, self._tools_seen = transcript, root, tools_seen

    def hiding(self, matchers: AnyOf, before: int | None = None) -> str | None:
        """Why a match may be missing, anywhere or `before` that position."""
        if not self._transcript.has_reply:
            return "The transcript has no reply from the model."
        for blindness in self._transcript.blindness:
            is_in_range = before is None or blindness.position is None or blindness.position <= before
            if is_in_range and any(self._hides(blindness, matcher) for matcher in matchers):
                is_about_reads = blindness.what in (Blind.INSTRUCTION_PATHS, Blind.AGENTS_MD)
                return blindness.why + ' Add tool: "*" to the matcher to count calls alone.' * is_about_reads
        return None

    def has(self, *kinds: Blind, before: int | None = None) -> str | None:
        found = (each for each in self._transcript.blindness if each.what in kinds)
        return next((each.why for each in found if before is None or (each.position or 0) <= before), None)

    def _hides(self, blindness: Blindness, matcher: Matcher) -> bool:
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
        return True

    def _may_name_agents_md(self, matcher: Matcher) -> bool:
        root = self._root or "/root"
        names = ("AGENTS.md", "AGENTS.override.md", ".codex/AGENTS.md")
        files = (paths.join(folder, name) for folder in paths.upwards(self._transcript.cwd or root) for name in names)
        return any(match_path(matcher.read, PathUse(file), root) for file in files)

    def cannot_match(self, matchers: AnyOf) -> str | None:
        """Why no transcript of this agent could match: every tool that is named is misspelt, or another agent's."""
        cwd = self._transcript.cwd
        is_elsewhere = cwd and self._root and not (paths.is_inside(cwd, self._root) or paths.is_inside(self._root, cwd))
        if is_elsewhere and any(matcher.read or matcher.write for matcher in matchers):
            return f"The run was in {cwd}, which is not under the root, {self._root}. Correct --root."
        for matcher in matchers:
            doubts = [self._doubt_about(name.lower()) for name in matcher.tool]
            if misspelt := next((doubt for doubt in doubts if doubt and "Did you mean" in doubt), None):
                return misspelt
            if doubts and all(doubts):
                return doubts[0]
        return None

    def _doubt_about(self, tool: str) -> str | None:
        own = _OWN_TOOLS.get(self._transcript.format.partition("-")[0])
        known = {*CLASSES, *self._tools_seen, *(own or "").split()}
        if tool in known or any(mark in tool for mark in "*?["):
            return None
        if any(tool in names.split() for names in _OWN_TOOLS.values()):
            return f"This agent has no tool called {tool}. Name a class, such as shell or write." if own else None
        similar = get_close_matches(tool, sorted(known), n=1, cutoff=0.75) if not tool.startswith("mcp") else []
        return f"No tool is called {tool}. Did you mean {similar[0]}?" if similar else None
