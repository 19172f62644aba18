"""What `eval` knows of OpenCode."""

import os
import re
from collections.abc import Sequence
from itertools import pairwise

from ctxtest.graph import Cause, Kind, Node
from ctxtest.runs.agents.experiment_rules import (
    Ask,
    ExperimentRules,
    Settings,
    drop_entries,
    drop_keys,
    table_at,
)
from ctxtest.runs.agents.opencode.subagents import add_subagent_usage

_BUILT_IN_AGENTS = ("build", "plan", "general", "explore", "compaction", "title", "summary")
_AGENT_FILE = r"/\.opencode/(?:agent|mode)s?/(.+)\.md$"
_DESCRIPTION = r"""(?m)^["']?description["']?[ \t]*:.*\n(?:[ \t].*\n|\r?\n)*"""
_PROGRAM = r"opencode(-ai)?(@\S+|\.exe|\.cmd)?"


def _is_main_agent(node: Node) -> bool:
    """Return whether the node is the Markdown file of an agent that is more than a subagent of the project."""
    name = re.search(_AGENT_FILE, node.path)
    if name is None:
        return False
    if node.kind is Kind.SUBAGENT:
        return node.reason.cause is Cause.MANUAL_ONLY or name[1] in _BUILT_IN_AGENTS
    return node.kind is Kind.CONFIG_TEXT


def _frontmatter_alone(text: str) -> str:
    """Return an OpenCode agent's file with its permissions, but neither its prompt nor its description."""
    head, closing, _ = text.partition("\n---")
    if not (text.startswith("---") and closing):
        return ""
    return re.sub(_DESCRIPTION, "", head + "\n") + "---\n"


def _strip_settings(settings: Settings) -> None:
    def is_subagent(name: str, agent: object) -> bool:
        if name in _BUILT_IN_AGENTS or name == settings.get("default_agent"):
            return False
        return isinstance(agent, dict) and agent.get("mode") != "primary"

    drop_keys(settings, ("instructions", "skills"))
    for key in ("agent", "agents"):
        drop_entries(settings, key, is_subagent)
    for key in ("agent", "agents", "mode"):
        for agent in table_at(settings, key).values():
            if isinstance(agent, dict):
                drop_keys(agent, ("prompt", "system", "description"))


def _add_exported_usage(transcript: str, command: Sequence[str], ask: Ask) -> None:
    """Append to the transcript what `opencode export` says that each subagent cost."""
    program = _opencode_program(command)
    add_subagent_usage(transcript, lambda session: ask([*program, "export", session]))


def _opencode_program(command: Sequence[str]) -> Sequence[str]:
    """Return the words that start OpenCode, such as `npx opencode-ai`. A wrapper would start a paid run instead."""
    for index, (word, following) in enumerate(pairwise(command)):
        if following == "run" and re.fullmatch(_PROGRAM, os.path.basename(word)):
            return command[: index + 1]
    return ["opencode"]


RULES = ExperimentRules(
    command=("opencode", "run", "--format", "json"),
    env={"OPENCODE_PERMISSION": '{"edit": "allow", "bash": "allow"}'},
    transcript_formats=("opencode",),
    loading_flags=("--dir", "--attach"),
    instruction_files=(r"(CLAUDE|AGENTS)\.md",),
    is_config_node=_is_main_agent,
    strip_settings=_strip_settings,
    text_strippers={".md": _frontmatter_alone},
    add_subagent_usage=_add_exported_usage,
)
