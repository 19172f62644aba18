"""The reader of Gemini CLI's saved chats: JSON Lines, or in older releases one JSON document.

In JSON Lines a message is written again, under the same id, each time that it changes.
"""

import os
import re
from collections.abc import Iterator
from glob import escape, glob
from hashlib import sha256

from ctxtest.files import paths
from ctxtest.runs.agents.gemini import tools
from ctxtest.runs.events import MAIN, Blind, CallStatus, Event, EventKind, PathUse
from ctxtest.runs.transcripts.documents import document_head, document_records
from ctxtest.runs.transcripts.reader import Reader
from ctxtest.runs.transcripts.records import (
    Record,
    content_at,
    head,
    list_at,
    record_at,
    records,
    resolve,
    text_at,
    time_at,
    total_of,
)
from ctxtest.runs.transcripts.service_errors import service_error, status_in

MAX_PATH_CHARACTERS = 32_768
_STATUSES = {"success": CallStatus.OK, "error": CallStatus.ERROR, "cancelled": CallStatus.DENIED}
_INJECTED = ("<session_context>", "<loaded_context>", "<state_snapshot>", "<hook_context>", "System: ")
_NESTED_CONTEXT = "--- Newly Discovered Project Context ---"
_ATTACHMENTS = "--- Content from referenced files ---"
_EDITS_OF_HISTORY = ("$set", "$patch", "$rewindTo")
"""They change what the model is sent from then on. What was done stays done."""


class GeminiSession(Reader):
    """The reader of one chat, with those of its subagents."""

    format = "gemini-session"
    tool_names = tools.TOOL_NAMES
    reads_documents = True

    def __init__(self, path: str, agent: str = MAIN) -> None:
        super().__init__(path, agent)
        opening = document_head(path)
        self._is_document = bool(opening)
        self._header = next((each for each in opening or head(path) if "sessionId" in each), {})
        self._has_parent = self._header.get("kind") == "subagent"
        self.is_subagent = agent == MAIN and self._has_parent

    @classmethod
    def recognizes(cls, record: Record) -> bool:
        is_header = "sessionId" in record and "projectHash" in record
        return is_header or (record.get("type") == "gemini" and "content" in record)

    def records(self) -> Iterator[tuple[int, Record | str]]:
        return document_records(self.path) if self._is_document else records(self.path)

    def child_paths(self) -> list[str]:
        session = text_at(self._header, "sessionId")
        if not re.fullmatch(r"[\w-]+", session):
            return []
        return sorted(glob(os.path.join(escape(os.path.dirname(self.path)), session, "*.json*")))

    def begin(self) -> None:
        self.session = text_at(self._header, "sessionId") or None
        self.in_folder(project_of(os.path.dirname(os.path.dirname(self.path))) or self._project_folder())
        self.blind(Blind.INSTRUCTIONS, "Gemini CLI does not save its system prompt.")
        self._done: set[tuple[str, str]] = set()
        """What has been taken in: a message's id, with "text", "tokens" or the key of a call."""
        self._subagent_files = {os.path.basename(path).partition(".")[0]: path for path in self.child_paths()}
        self._unfinished_subagents: set[str] = set()
        self._names_instructions = self._has_parent
        self._is_in_turn = False
        self._idle_since: float | None = None

    def _project_folder(self) -> str:
        """Return the folder that the chat began in, or "". Only its hash is saved, so this tries the paths in it."""
        wanted = text_at(self._header, "projectHash")
        if len(wanted) != sha256().digest_size * 2:
            return ""
        for path in self._mentioned_paths():
            for folder in paths.upwards(resolve(path)):
                forms = (folder, folder.replace("/", "\\"))
                if any(sha256(form.encode(errors="replace")).hexdigest() == wanted for form in forms):
                    return folder
        return ""

    def _mentioned_paths(self) -> Iterator[str]:
        """Yield the absolute paths in the opening message and in the arguments of calls."""
        for _, record in self.records():
            for message in list_at(record, "$set", "messages") or [record]:
                found = re.findall(r"\*\*Workspace Directories:\*\*\s+- (.+)", content_at(message, "content"))
                for call in list_at(message, "toolCalls"):
                    found += [text_at(call, "args", key) for key in ("file_path", "absolute_path", "path", "dir_path")]
                yield from (path for path in found if paths.is_absolute(resolve(path)))

    def read(self, record: Record) -> None:
        if "type" in record:
            self._read_message(record)
        elif any(key in record for key in _EDITS_OF_HISTORY):
            for message in list_at(record, "$set", "messages"):
                self._read_message(record_at(message))
        elif not record.keys() & {"sessionId", "lastUpdated"}:
            self.gap(f"Line {self.line} is a record of an unknown kind.")

    def finish(self) -> None:
        if self._is_in_turn:
            self.gap("The chat ends in the middle of a turn.")
        if self._unfinished_subagents:
            self.blind(Blind.SUBAGENT_STEPS, "A subagent was started, and its steps were not found.")
        if not self._names_instructions:
            self.blind(Blind.INSTRUCTION_PATHS, "This chat does not record its instructions, as older ones do not.")

    def _is_new(self, message: Record, part: str) -> bool:
        return (text_at(message, "id") or str(self.line), part) not in self._done

    def _mark_done(self, message: Record, part: str) -> None:
        self._done.add((text_at(message, "id") or str(self.line), part))

    def _read_message(self, message: Record) -> None:
        kind, text = text_at(message, "type"), content_at(message, "content")
        self.at_time(time_at(message, "timestamp"))
        if not self._is_new(message, "text"):
            text = ""
        if text:
            self._mark_done(message, "text")
        if kind in ("gemini", "model"):
            self._read_reply(message, text)
        elif kind == "user" and text:
            self._read_user(message)
        elif kind == "error" and text:
            self._is_in_turn, self.pending_error = False, service_error(self.line, status_in(text), text)
        elif kind == "info" and text.startswith("Request cancelled"):
            self._is_in_turn = False
        elif kind not in ("user", "error", "info", "warning"):
            self.gap(f"Line {self.line} is a message of an unknown kind.")

    def _read_user(self, message: Record) -> None:
        """Take in a prompt with its attached files, and what Gemini CLI sends in the user's name."""
        blocks = [text_at(message, "content"), *(text_at(each, "text") for each in list_at(message, "content"))]
        typed = []
        for text in filter(None, blocks):
            if text.lstrip().startswith(_INJECTED):
                self._names_instructions |= text.startswith("<session_context>")
                self._emit_instructions(text)
            else:
                typed.append(text)
        prompt, _, attached = "\n".join(typed).partition(_ATTACHMENTS)
        if not typed:
            return
        if self.time and self._idle_since:
            self.idle(self.time - self._idle_since)
        self._is_in_turn, self._idle_since = True, None
        if self._has_parent:
            self.emit(self.event(EventKind.CONTEXT, "task", prompt))
        else:
            self.emit(self.event(EventKind.USER, text=content_at(message, "displayContent") or prompt.strip()))
        if attached:
            reads = self._files_in(attached, r"(?m)^Content from @(.+):$")
            self.emit(self.event(EventKind.CONTEXT, "file", attached)._replace(reads=reads))

    def _emit_instructions(self, text: str) -> None:
        reads = self._files_in(text, r"(?m)^--- Context from: (.+) ---$")
        self.emit(self.event(EventKind.CONTEXT, "instructions" if reads else "note", text)._replace(reads=reads))
        if "<!-- Imported from: " in text:
            self.blind(Blind.INSTRUCTION_PATHS, "Gemini CLI does not record where an imported file lies.")

    def _files_in(self, text: str, pattern: str) -> tuple[PathUse, ...]:
        return tuple(PathUse(resolve(path, self.folder)) for path in re.findall(pattern, text))

    def _read_reply(self, message: Record, text: str) -> None:
        self.has_reply, self.pending_error = True, None
        self.answered_by(text_at(message, "model"))
        tokens = total_of(message.get("tokens"), "total")
        if tokens is not None and self._is_new(message, "tokens"):
            self._mark_done(message, "tokens")
            self.tokens = (self.tokens or 0) + tokens
        if text:
            self._is_in_turn, self._idle_since = False, self.time
            self.emit(self.event(EventKind.MESSAGE, text=text))
        for index, entry in enumerate(list_at(message, "toolCalls")):
            key = text_at(entry, "id") or f"call {index}"
            if self._is_new(message, key):
                self._read_call(message, key, record_at(entry))

    def _read_call(self, message: Record, key: str, entry: Record) -> None:
        """Take in the latest state of a call. It is held until it has ended."""
        name = text_at(entry, "name")
        output = "\n".join(map(_response_text, list_at(entry, "result"))) or text_at(entry, "resultDisplay")
        started = self.held(key) or self.event(EventKind.TOOL, name)
        call = started._replace(status=_status(entry, output), output=output)
        call = tools.describe(call, entry.get("args"), self.folder)
        if text_at(entry, "agentId") and call.subagent is None:
            call = call._replace(subagent=name, classes=frozenset({"subagent"}))
        self._is_in_turn, self._idle_since = name != "complete_task", None
        if not self.held(key):
            self.hold(key, call)
        self._follow_subagent(key, call, text_at(entry, "agentId"))
        if call.status is CallStatus.UNFINISHED:
            return
        self._mark_done(message, key)
        self.settle(key, call)
        if call.is_question and call.status is CallStatus.OK:
            self.emit(self.event(EventKind.USER, text=output)._replace(is_answer=True))
        if _NESTED_CONTEXT in output:
            self._emit_instructions(output.rpartition(_NESTED_CONTEXT)[2])

    def _follow_subagent(self, key: str, call: Event, agent_id: str) -> None:
        """Merge in the chat of the subagent that a call started, or note that it is missing so far."""
        self._unfinished_subagents.discard(key)
        if agent_id in self._subagent_files:
            name = "subagent" if call.subagent in ("", MAIN) else str(call.subagent)
            self.adopt(GeminiSession(self._subagent_files[agent_id], name))
        elif tools.may_have_started(call):
            self._unfinished_subagents.add(key)


def project_of(folder: str) -> str:
    """Return the project whose `chats` are in this folder of Gemini CLI, or "" if it does not say."""
    path = os.path.join(folder, ".project_root")
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return resolve(file.readline(MAX_PATH_CHARACTERS).strip())
    except OSError:
        return ""


def _response_text(part: object) -> str:
    response = record_at(part, "functionResponse", "response")
    return text_at(response, "output") or text_at(response, "error") or text_at(part, "text")


def _status(entry: Record, output: str) -> CallStatus:
    """Return how a call ended. A command that fails is a success to Gemini CLI, with its exit code in the output."""
    status = _STATUSES.get(text_at(entry, "status"), CallStatus.UNFINISHED)
    if status is CallStatus.ERROR and "denied by policy" in output[:200]:
        return CallStatus.DENIED
    codes = re.findall(r"(?m)^Exit Code: (-?\d+)$", output[-500:]) if entry.get("name") == tools.SHELL else []
    if status is CallStatus.OK and codes and codes[-1] != "0":
        return CallStatus.ERROR
    return status
