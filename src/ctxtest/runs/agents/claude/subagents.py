"""Finds the files of a Claude Code session's subagents."""

import json
import os
from glob import escape, glob
from typing import NamedTuple

from ctxtest.runs.agents.claude.tools import folder_of_skill
from ctxtest.runs.transcripts.records import content_at, head, text_at

UNNAMED = "subagent"


class Subagent(NamedTuple):
    path: str
    id: str
    type: str
    call_id: str
    """Empty for a forked skill."""


def subagent_at(path: str) -> Subagent:
    stem = os.path.splitext(path)[0]
    try:
        with open(f"{stem}.meta.json", "rb") as file:
            meta = json.loads(file.read(1 << 20))
    except (OSError, ValueError, RecursionError):
        meta = None
    agent_id = os.path.basename(stem).removeprefix("agent-")
    return Subagent(path, agent_id, text_at(meta, "agentType"), text_at(meta, "toolUseId"))


def subagents_of(path: str, session: str) -> list[Subagent]:
    """They are in a folder named for the session, whose own file may have been renamed."""
    by_id = [os.path.join(os.path.dirname(path), session)] if session.replace("-", "").isalnum() else []
    for folder in (os.path.splitext(path)[0], *by_id):
        if files := glob(os.path.join(escape(folder), "subagents", "**", "agent-*.jsonl"), recursive=True):
            return [subagent_at(file) for file in sorted(files) if os.path.isfile(file)]
    return []


def forked_skill(subagent: Subagent) -> str:
    """The folder name of the skill that this subagent is, if it is one."""
    first = None if subagent.call_id else next(head(subagent.path, 1), None)
    return folder_of_skill(content_at(first, "message", "content"))
