"""The reader of what `opencode export SESSION` prints. A subagent has an export of its own, beside its parent's."""

from collections.abc import Iterator

from ctxtest.runs.agents.opencode import transcript
from ctxtest.runs.agents.opencode.subagents import session_started_by, usage_of
from ctxtest.runs.events import MAIN, Blind, CallStatus, EventKind, PathUse
from ctxtest.runs.transcripts.documents import document_head, document_records
from ctxtest.runs.transcripts.reader import Reader
from ctxtest.runs.transcripts.records import Record, list_at, record_at, resolve, text_at, total_of
from ctxtest.runs.transcripts.service_errors import service_error
from ctxtest.runs.transcripts.siblings import siblings_by

_NO_ACTION = ("step-start", "step-finish", "reasoning", "snapshot", "patch", "agent", "subtask", "retry", "compaction")


class OpenCodeExport(Reader):
    """The reader of one exported session, with those of its subagents."""

    format = "opencode-export"
    tool_names = transcript.OpenCodeRun.tool_names
    reads_documents = True

    def __init__(self, path: str, agent: str = MAIN) -> None:
        super().__init__(path, agent)
        self._info = _info_of(path)
        self._has_parent = bool(text_at(self._info, "parentID"))
        self.is_subagent = agent == MAIN and self._has_parent

    @classmethod
    def recognizes(cls, record: Record) -> bool:
        return text_at(record, "info", "id").startswith("ses_")

    def records(self) -> Iterator[tuple[int, Record | str]]:
        return document_records(self.path)

    def child_paths(self) -> list[str]:
        parts = (part for _, message in self.records() for part in list_at(message, "parts"))
        return list(filter(None, map(self._export_started_by, parts)))

    def _export_started_by(self, part: object) -> str | None:
        """Return the export of the subagent that a call started, or None if there is none."""
        session = session_started_by(part)
        found = siblings_by(self.path, "*.json", _session_of).get(session) if session else None
        return found[0] if found else None

    def begin(self) -> None:
        self.session = text_at(self._info, "id")
        self.in_folder(text_at(self._info, "directory"))
        why = "OpenCode's export does not show the instructions loaded at the start."
        self.blind(Blind.INSTRUCTIONS, why)
        self.blind(Blind.INSTRUCTION_PATHS, why)
        self.blind(Blind.USER_SKILLS, "OpenCode's export does not show skills that the user names.")
        self._idle_since: float | None = None
        self._is_in_turn = True

    def read(self, record: Record) -> None:
        role = text_at(record, "info", "role")
        info, parts = record_at(record, "info"), list_at(record, "parts")
        if role == "user":
            self._read_prompt(info, parts)
        elif role == "assistant":
            self._read_reply(info, parts)
        elif not self.recognizes(record):
            self.gap(f"Line {self.line} is a message of an unknown kind.")

    def finish(self) -> None:
        if self._is_in_turn:
            self.gap("The export ends in the middle of a turn.")

    def _read_prompt(self, info: Record, parts: list[object]) -> None:
        self.at_time(transcript.seconds_at(info, "time", "created"))
        if self.time and self._idle_since:
            self.idle(self.time - self._idle_since)
        self._is_in_turn, self._idle_since = True, None
        typed = []
        for part in parts:
            attached = text_at(part, "source", "path")
            if attached:
                reads = (PathUse(resolve(attached, self.folder)),)
                self.emit(self.event(EventKind.CONTEXT, "file")._replace(reads=reads))
            elif record_at(part).get("synthetic"):
                self.emit(self.event(EventKind.CONTEXT, "note", text_at(part, "text")))
            elif text_at(part, "type") == "text":
                typed.append(text_at(part, "text"))
        if typed and self._has_parent:
            self.emit(self.event(EventKind.CONTEXT, "task", "\n".join(typed)))
        elif typed:
            self.emit(self.event(EventKind.USER, text="\n".join(typed)))

    def _read_reply(self, info: Record, parts: list[object]) -> None:
        self.at_time(transcript.seconds_at(info, "time", "created"))
        was_rejected = False
        for part in parts:
            self._read_part(record_at(part), is_summary=info.get("summary") is True)
            was_rejected |= text_at(part, "state", "error").startswith(transcript.REJECTED)
        self.at_time(transcript.seconds_at(info, "time", "completed"))
        usage = usage_of(info)
        if usage.tokens is not None:
            self.tokens = (self.tokens or 0) + usage.tokens
        if usage.cost_usd:  # A model without a known price costs 0.
            self.cost_usd = (self.cost_usd or 0) + usage.cost_usd
        error = record_at(info, "error")
        self.pending_error = self._service_error(error)
        if not error:
            self.answered_by(text_at(info, "modelID"))
        # Older releases say why a reply ended only in its last part, or not at all.
        reason = text_at(info, "finish") or text_at(parts[-1] if parts else None, "reason")
        is_answer = any(text_at(part, "type") == "text" for part in parts) and not _has_calls(parts)
        has_stopped = reason != "tool-calls" if reason else is_answer
        self._is_in_turn = not (has_stopped or error or was_rejected)
        self._idle_since = None if self._is_in_turn else self.time

    def _service_error(self, error: Record) -> str | None:
        """Return the service error that a reply ended with. An interruption is the user's doing."""
        if not error or text_at(error, "name") in (*transcript.OWN_ERRORS, "MessageAbortedError"):
            return None
        return service_error(self.line, total_of(error.get("data"), "statusCode"), text_at(error, "data", "message"))

    def _read_part(self, part: Record, *, is_summary: bool) -> None:
        kind = text_at(part, "type")
        if kind == "text" and is_summary:
            self.emit(self.event(EventKind.CONTEXT, "note", text_at(part, "text")))
        elif kind == "text":
            self.has_reply = True
            self.emit(self.event(EventKind.MESSAGE, text=text_at(part, "text")))
        elif kind == "tool" and text_at(part, "tool"):
            self.has_reply = True
            self._read_call(part)
        elif kind not in _NO_ACTION:
            self.gap(f"The message on line {self.line} has a part of an unknown kind.")

    def _read_call(self, part: Record) -> None:
        state = record_at(part, "state")
        self.at_time(transcript.seconds_at(state, "time", "start"))
        call = transcript.describe(self.event(EventKind.TOOL, text_at(part, "tool")), state, self.folder)
        self.emit(call)
        for path, text in transcript.loaded_instructions(state):
            reads = (PathUse(resolve(path, self.folder)),)
            self.emit(self.event(EventKind.CONTEXT, "instructions", text)._replace(reads=reads))
        if call.subagent is None or call.status is CallStatus.DENIED or call.output.startswith("Unknown agent type"):
            return
        export = self._export_started_by(part)
        if export:
            self.adopt(OpenCodeExport(export, "subagent" if call.subagent in ("", MAIN) else call.subagent))
        else:
            session = session_started_by(part) or "its session"
            why = f"The steps of the subagent on line {self.line} were not found. Export {session} to the same folder."
            self.blind(Blind.SUBAGENT_STEPS, why)


def _has_calls(parts: list[object]) -> bool:
    return any(text_at(part, "type") == "tool" for part in parts)


def _info_of(path: str) -> Record:
    """Return what an export says of its session. It is empty for any other file."""
    return record_at(next(iter(document_head(path)), None), "info")


def _session_of(path: str) -> str:
    return text_at(_info_of(path), "id")
