"""The table of what `eval` knows of each agent, and the ways to tell which agent a run uses."""

import os
import re
from collections.abc import Sequence

from ctxtest.agents import AGENTS, DEFAULT_TARGETS
from ctxtest.runs.agents.claude import experiments as claude
from ctxtest.runs.agents.cline import experiments as cline
from ctxtest.runs.agents.codex import experiments as codex
from ctxtest.runs.agents.copilot import experiments as copilot
from ctxtest.runs.agents.cursor import experiments as cursor
from ctxtest.runs.agents.gemini import experiments as gemini
from ctxtest.runs.agents.opencode import experiments as opencode
from ctxtest.runs.agents.pi import experiments as pi

EXPERIMENT_RULES = {
    "claude": claude.RULES,
    "cline": cline.RULES,
    "codex": codex.RULES,
    "copilot": copilot.RULES,
    "cursor": cursor.RULES,
    "gemini": gemini.RULES,
    "opencode": opencode.RULES,
    "pi": pi.RULES,
}
AGENT_OF_FORMAT = {name: agent for agent, rules in EXPERIMENT_RULES.items() for name in rules.transcript_formats}
"""After a run, the transcript's format is the one sure sign of the agent behind a command."""
GUARD_EVENTS = {event for rules in EXPERIMENT_RULES.values() for event in rules.guard_events}
_INSTRUCTION_FILES = "|".join(ending for rules in EXPERIMENT_RULES.values() for ending in rules.instruction_files)


def likely_agents(name: str, command: Sequence[str]) -> tuple[str, ...]:
    """Return the agent that an entry of the eval file is named for or starts, or else the default targets."""
    program = os.path.splitext(os.path.basename(command[0]))[0] if command else ""
    for candidate in (name.lower(), program.lower()):
        if candidate in AGENTS:
            return (candidate,)
    return DEFAULT_TARGETS


def changes_loading(command: Sequence[str]) -> bool:
    """Return whether a command has an option that changes what any agent loads. It may be a wrapper for any."""
    line = " ".join(command)
    for rules in EXPERIMENT_RULES.values():
        has_flag = any(re.search(rf"(?<![\w-]){flag}(?![\w-])", line) for flag in rules.loading_flags)
        if has_flag or any(key in line for key in rules.loading_keys):
            return True
    return False


def is_instruction_file(path: str) -> bool:
    """Return whether some agent could load a file at this path as instructions."""
    return re.search(f"(^|/)({_INSTRUCTION_FILES})$", path) is not None
