"""The usage of OpenCode's subagents, which its output leaves out and only `opencode export SESSION` shows."""

import json
import re
from collections.abc import Callable

from ctxtest.runs.events import Usage
from ctxtest.runs.transcripts.records import Record, list_at, number_at, record_at, records, text_at, total_of

USAGE_RECORD = "subagent_usage"
"""The type of the record that we add to OpenCode's output for each subagent."""
MAX_SUBAGENTS = 100


def add_subagent_usage(path: str, export: Callable[[str], bytes]) -> None:
    """Append the usage of each subagent to the output at `path`. One that cannot be exported stays unknown.

    `export` returns what `opencode export` prints for a session.
    """
    parts = (record_at(record, "part") for _, record in records(path))
    sessions = list(dict.fromkeys(filter(None, map(session_started_by, parts))))
    for number, session in enumerate(sessions, 1):  # The list grows, since a subagent may start others.
        if number > MAX_SUBAGENTS:
            return
        record = _usage_record(session, export(session))
        if record is None:
            continue
        sessions += [each for each in list_at(record, "subagents") if isinstance(each, str) and each not in sessions]
        with open(path, "a", encoding="utf-8", newline="") as file:
            file.write("\n" + json.dumps(record) + "\n")


def session_started_by(part: object) -> str | None:
    """Return the session of the subagent that a call started, "" if it does not say, and None for any other part."""
    if text_at(part, "tool") != "task":
        return None
    session = text_at(part, "state", "metadata", "sessionId")
    return session if re.fullmatch(r"ses_\w+", session) else ""


def usage_of(step: object) -> Usage:
    """Return the tokens and cost of a step, or of an exported message."""
    counts = record_at(step, "tokens")
    tokens = total_of(counts, "input", "output", "reasoning")
    if tokens is not None:
        tokens += total_of(counts.get("cache"), "read", "write") or 0
    return Usage(tokens, number_at(step, "cost"))


def _usage_record(session: str, exported: bytes) -> Record | None:
    """Return our record of a subagent's usage, or None if its export holds no messages."""
    try:
        messages = list_at(json.loads(exported), "messages")
    except (ValueError, RecursionError):
        return None
    if not messages:
        return None
    usages = [usage_of(record_at(message, "info")) for message in messages]
    started = (session_started_by(part) for message in messages for part in list_at(message, "parts"))
    return {
        "type": USAGE_RECORD,
        "sessionID": session,
        "tokens": sum(each.tokens or 0 for each in usages),
        "cost": sum(each.cost_usd or 0 for each in usages),
        "subagents": [each for each in started if each is not None],
    }
