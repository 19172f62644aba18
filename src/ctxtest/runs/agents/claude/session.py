"""The reader of Claude Code's session file, with its attachments and the files of its subagents."""

import json
import os
from collections.abc import Iterator
from glob import escape, glob
from typing import NamedTuple

from ctxtest.runs.agents.claude import messages
from ctxtest.runs.agents.claude.messages import UNNAMED
from ctxtest.runs.agents.claude.tools import BODY_START, folder_of_skill, skill_names
from ctxtest.runs.events import MAIN, Blind, CallStatus, Event, EventKind, PathUse, Usage
from ctxtest.runs.transcripts.records import (
    Record,
    content_at,
    head,
    list_at,
    number_at,
    record_at,
    resolve,
    text_at,
    time_at,
    total_of,
)
from ctxtest.runs.transcripts.siblings import siblings_by


class Subagent(NamedTuple):
    """The file of one subagent, and what its `.meta.json` says of it."""

    path: str
    id: str
    type: str
    call_id: str
    """Empty for a forked skill."""


def subagent_at(path: str) -> Subagent:
    """Return the subagent whose file is at `path`."""
    stem = os.path.splitext(path)[0]
    try:
        with open(_meta_file(path), "rb") as file:
            meta = json.loads(file.read(1 << 20))
    except (OSError, ValueError, RecursionError):
        meta = None
    agent_id = os.path.basename(stem).removeprefix("agent-")
    return Subagent(path, agent_id, text_at(meta, "agentType"), text_at(meta, "toolUseId"))


def _meta_file(path: str) -> str:
    """Return the file in which Claude Code describes the subagent whose transcript is at `path`."""
    return os.path.splitext(path)[0] + ".meta.json"


def subagents_of(path: str, session: str) -> list[Subagent]:
    """Return the subagents of a session.

    They are in a folder named for the session, whose own file may have been renamed. Older releases keep them
    beside the session.
    """
    by_id = [os.path.join(os.path.dirname(path), session)] if session.replace("-", "").isalnum() else []
    for folder in (os.path.splitext(path)[0], *by_id):
        files = glob(os.path.join(escape(folder), "subagents", "**", "agent-*.jsonl"), recursive=True)
        if files:
            return [subagent_at(file) for file in sorted(files) if os.path.isfile(file)]
    beside = siblings_by(path, "agent-*.jsonl", _parent_session).get(session, []) if session else []
    return [subagent_at(file) for file in beside]


def _first_message(path: str) -> Record:
    return next((record for record in head(path) if text_at(record, "type") in _CONVERSATION), {})


def _parent_session(path: str) -> str:
    """Return the session that a subagent's file belongs to, or "" if it is no subagent's."""
    first = _first_message(path)
    return text_at(first, "sessionId") if first.get("isSidechain") is True else ""


def _is_housekeeping(path: str, first: Record) -> bool:
    """Return whether Claude Code started this subagent for itself: to warm up, compact, or suggest a prompt."""
    is_named = os.path.basename(path).startswith(("agent-acompact-", "agent-aprompt_suggestion-"))
    return is_named or content_at(first, "message", "content") == "Warmup"


def forked_skill(subagent: Subagent) -> str:
    """Return the folder name of the skill that this subagent runs, or "" if it is no forked skill."""
    first = None if subagent.call_id else next(head(subagent.path, 1), None)
    return folder_of_skill(content_at(first, "message", "content"))


_TEXT_KEYS = {
    "skill_listing": "content",
    "agent_listing_delta": "addedLines",
    "hook_success": "content",
    "hook_additional_context": "content",
    "prompt_snapshot": "systemPrompt",
}


def injected(record: Record) -> Iterator[tuple[str, str]]:
    """Yield each piece of text in an `attachment` record, with the file that it is from, if any."""
    attachment = record_at(record, "attachment")
    match kind := text_at(attachment, "type"):
        case "instructions":
            yield from ((text_at(file, "content"), text_at(file, "path")) for file in list_at(attachment, "files"))
        case "nested_memory":
            yield text_at(attachment, "content", "content"), text_at(attachment, "path")
        case "file":
            yield text_at(attachment, "content", "file", "content"), text_at(attachment, "filename")
        case "invoked_skills":
            yield from ((text_at(skill, "content"), "") for skill in list_at(attachment, "skills"))
        case _:
            rendered = (content_at(each, "content") for each in list_at(record, "rendered"))
            own = content_at(attachment, _TEXT_KEYS[kind]) if kind in _TEXT_KEYS else ""
            text = own or "\n".join(rendered)
            if text:
                yield text, ""


_CONVERSATION = ("user", "assistant", "attachment", "system")
_REPEATS = ("call-started", "tools-used", "queue-operation", "last-prompt", "progress", "summary", "atis-latch")
_SETTINGS = ("mode", "permission-mode", "worktree-state", "frame-link")


class ClaudeSession(messages.ClaudeReader):
    """The reader of a session file, or of the file of one of its subagents."""

    format = "claude-session"

    def __init__(self, path: str, agent: str = MAIN, family: list[Subagent] | None = None) -> None:
        """Prepare to read a file. `family` is every subagent of the session, if this file is one of them."""
        super().__init__(path, agent)
        first = _first_message(path)
        self._session_id, self._first_folder = text_at(first, "sessionId"), text_at(first, "cwd")
        self._names_release = "version" in first
        self.is_subagent = family is not None or first.get("isSidechain") is True
        self.is_housekeeping = self.is_subagent and _is_housekeeping(path, first)
        if self.is_subagent and agent == MAIN:
            self.agent = subagent_at(path).type or UNNAMED
        self._family = family or ([] if self.is_subagent else subagents_of(path, self._session_id))

    @classmethod
    def recognizes(cls, record: Record) -> bool:
        kind = text_at(record, "type")
        has_content = "message" in record or "attachment" in record
        return "sessionId" in record and ((kind in _CONVERSATION and has_content) or kind == "queue-operation")

    def child_paths(self) -> list[str]:
        return [] if self.is_subagent else [each.path for each in self._family]

    def side_files(self) -> list[str]:
        return [_meta_file(self.path)]

    def begin(self) -> None:
        super().begin()
        self.session = self._session_id or None
        self.in_folder(self._first_folder)
        self._command = ""
        """The slash command that was just typed. If it is a skill, its body comes next."""
        self._has_begun = False
        self._has_task = False
        self._shows_instructions = False
        self._was_compacted = False
        self._is_at_work = True
        self._idle_since: float | None = None
        self._reply: tuple[str, int] = ("", 0)
        """The id of the latest reply, and the tokens that were counted for it."""
        self._totals: Usage | None = None
        self._forked_skills: set[str] = set()
        self._inline_speakers: dict[str, str] = {}
        """The subagent of each record that is a subagent's, by its uuid. The oldest releases keep them in this file."""
        if self.is_subagent:
            return
        for each in self._family:
            child = ClaudeSession(each.path, each.type or UNNAMED, self._family)
            if not child.is_housekeeping:
                self.adopt(child)
                self._forked_skills.add(forked_skill(each))

    def read(self, record: Record) -> None:
        kind = text_at(record, "type")
        if not self._has_begun and "parentUuid" in record:
            self._has_begun = True
            if record["parentUuid"]:
                self.gap(f"Line {self.line} follows a record that the transcript does not hold.")
        if kind in _CONVERSATION:
            self._read_conversation(kind, record)
        elif kind == "cost-state":
            cost = None if record.get("hasUnknownModelCost") else number_at(record, "totalCostUSD")
            self._totals, self._is_at_work = Usage(messages.tokens_of_models(record), cost), False
        elif kind not in (*_REPEATS, *_SETTINGS) and not kind.startswith(("api-request", "file-history-")):
            self.read_unknown(record)

    def _read_conversation(self, kind: str, record: Record) -> None:
        self.at_time(time_at(record, "timestamp"))
        self.in_folder(text_at(record, "cwd"))
        self.speaker = self.agent
        if record.get("isSidechain") is True and not self.is_subagent:
            self.speaker = self._inline_speakers.get(text_at(record, "parentUuid")) or self._claim_call(record)
            if text_at(record, "uuid"):
                self._inline_speakers[text_at(record, "uuid")] = self.speaker
        if kind == "assistant":
            self.read_assistant(record)
            self._note_reply(record_at(record, "message"))
        elif kind == "user":
            self.read_user(record)
        elif kind == "attachment":
            self._read_attachment(record)
        elif record.get("subtype") == "compact_boundary":
            self._was_compacted, self._totals = True, None
        elif record.get("subtype") in ("turn_duration", "local_command"):
            self._rest()

    def _claim_call(self, first: Record) -> str:
        """Return the type of the subagent that begins with this record, and note that its call's steps are found."""
        task = content_at(first, "message", "content")
        for call_id in sorted(self.delegations):
            call = self.held(call_id)
            if call and f'"prompt": {json.dumps(task, ensure_ascii=False)}' in call.input:
                self.delegations.discard(call_id)
                return call.subagent or UNNAMED
        return UNNAMED

    def _note_reply(self, message: Record) -> None:
        """Count a reply's tokens, and note whether it ends the turn."""
        self._command, self._totals, self._is_at_work = "", None, True
        kinds = [text_at(block, "type") for block in list_at(message, "content")] or ["text"]
        if kinds[-1] == "text" and message.get("stop_reason") not in ("tool_use", "pause_turn"):
            self._rest()
        # Each block of a reply repeats its usage, and the last has the final count.
        count = total_of(message.get("usage"), *messages.TOKEN_COUNTS)
        if count is not None:
            reply_id = text_at(message, "id")
            counted = self._reply[1] if reply_id and reply_id == self._reply[0] else 0
            self.tokens = (self.tokens or 0) + count - counted
            self._reply = (reply_id, count)

    def _rest(self) -> None:
        """Note that the main agent now waits for the user."""
        if self.speaker == self.agent:
            self._is_at_work, self._idle_since = False, self.time

    def _read_attachment(self, record: Record) -> None:
        kind = text_at(record, "attachment", "type")
        self._shows_instructions |= kind in ("instructions", "prompt_snapshot")
        if kind == "queued_command" and text_at(record, "attachment", "commandMode") in ("", "prompt"):
            self.read_text(record_at(record, "attachment"), content_at(record, "attachment", "prompt"))
            return
        for text, path in injected(record):
            reads = (PathUse(resolve(path, self.folder)),) if path else ()
            self.emit(self.event(EventKind.CONTEXT, kind, text)._replace(reads=reads))

    def read_text(self, record: Record, text: str) -> None:
        is_note = messages.is_injected(text) or record.get("isCompactSummary") or record.get("promptSource") == "system"
        if text.startswith(("<local-command-std", messages.INTERRUPTED)):
            self._command = ""
            self._rest()
        if text.startswith("<task-notification>") or text_at(record, "origin", "kind") == "task-notification":
            self._is_at_work = is_note = True
        if is_note and not record.get("sourceToolUseID"):
            self.emit(self.event(EventKind.CONTEXT, "note", text))
        elif record.get("isMeta"):
            self._read_meta(record, text)
        elif self.speaker != MAIN:
            self._is_at_work = True
            self.emit(self.event(EventKind.CONTEXT, "task", text))
        else:
            self._read_prompt(text)
        self._has_task = True

    def _read_meta(self, record: Record, text: str) -> None:
        """Take in text that Claude Code marks as its own, such as a skill's body."""
        if self.read_skill_body(text, text_at(record, "sourceToolUseID")):
            return
        name, self._command = self._command or messages.slash_command(text), ""
        # The call or the prompt that started a forked skill stands for it, where the parent is read too.
        is_counted = record.get("sourceToolUseID") or (self._family and self.is_subagent and not self._has_task)
        skills = skill_names(name, folder_of_skill(text)) if name or not is_counted else ()
        kind = "skill" if skills or text.startswith(BODY_START) else "note"
        self.emit(self.event(EventKind.CONTEXT, kind, text)._replace(skills=skills))

    def _read_prompt(self, text: str) -> None:
        prompt = self.event(EventKind.USER, text=text)
        self._command = messages.slash_command(text)
        if self._command:
            prompt = prompt._replace(text=f"{self._command} {messages.tagged(text, 'command-args')}".strip())
            names = skill_names(self._command)
            if self._forked_skills.intersection(names):
                prompt, self._command = prompt._replace(skills=names), ""
        if not self._is_at_work and self._idle_since is not None and self.time is not None:
            prompt = prompt._replace(waited=max(0.0, self.time - self._idle_since))
        self._is_at_work, self._idle_since = True, None
        self.emit(prompt)

    def outcome(self, record: Record, call_id: str) -> tuple[Record, Record]:
        denial: Record = {"decision": "reject"} if record.get("toolDenialKind") else {}
        return record_at(record, "toolUseResult"), record_at(record, "permissionDecision") or denial

    def conclude(self, call_id: str, call: Event, details: Record) -> Event:
        self._is_at_work = True
        if call.subagent is None:
            return call
        agent_id = text_at(details, "agentId")
        child = next((each for each in self._family if each.id == agent_id or each.call_id == call_id), None)
        if child:
            self.delegations.discard(call_id)
        known_type = (child and child.type) or text_at(details, "agentType")
        if known_type and call.status is CallStatus.OK:
            return call._replace(subagent=known_type)
        return call

    def finish(self) -> None:
        self.delegations -= {each.call_id for each in self._family}
        super().finish()
        if self._is_at_work:
            self.gap(f"The transcript ends at line {self.line}, in the middle of a turn, with no last message.")
        # Every release names itself. A file that names none was written by hand, and holds all that it means to.
        if self._names_release and not self._shows_instructions and (not self.is_subagent or not self._family):
            why = "This session file does not record its instructions, as those of older releases do not."
            self.blind(Blind.INSTRUCTIONS, why)
            self.blind(Blind.INSTRUCTION_PATHS, why)

    def total_usage(self, own: Usage, children: list[Usage]) -> Usage:
        if self._totals and self._totals.tokens is not None:
            return self._totals._replace(seconds=own.seconds)
        if self._was_compacted:  # Only the session's totals hold what a compaction took.
            return own._replace(tokens=None)
        return super().total_usage(own, children)
