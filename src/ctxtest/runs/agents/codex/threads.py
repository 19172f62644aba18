"""Finds the rollouts of a thread's subagents."""

import glob
import os
import re

from ctxtest.files.nested import value_at
from ctxtest.runs.agents.codex.calls import decoded
from ctxtest.runs.transcripts.records import Record, content_at, text_at


def is_subagent_meta(meta: Record) -> bool:
    return meta.get("thread_source") == "subagent" or value_at(meta, "source", "subagent") is not None


def spawned_thread(payload: Record) -> str:
    """The thread that this record says was started. Before items, only the call's output named it."""
    if text_at(payload, "item", "type") == "SubAgentActivity":
        return text_at(payload, "item", "agent_thread_id")
    output = content_at(payload, "output") if payload.get("type") == "function_call_output" else ""
    return text_at(decoded(output), "agent_id") if output.startswith('{"agent_id"') else ""


def rollout_of(thread: str, parent: str) -> str | None:
    """It lies beside its parent's, or in the folder of a later day."""
    if not re.fullmatch(r"[\w-]{1,100}", thread):
        return None
    folder = os.path.dirname(parent)
    patterns = [glob.escape(folder)]
    if day := re.search(r"\d{4}[/\\]\d\d[/\\]\d\d$", os.path.abspath(folder)):
        patterns.append(os.path.join(glob.escape(day.string[: day.start()]), "[0-9]*", "[0-9]*", "[0-9]*"))
    found = (path for pattern in patterns for path in glob.iglob(os.path.join(pattern, f"rollout-*-{thread}.jsonl")))
    return next(filter(os.path.isfile, found), None)
