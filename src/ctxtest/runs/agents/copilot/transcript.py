"""The reader of Copilot CLI's events, which its saved sessions and `--output-format json` have in common."""

import re

from ctxtest.formats.value_types import value_at
from ctxtest.runs.events import MAIN, Blind, CallStatus, Event, EventKind, PathUse, Usage
from ctxtest.runs.shell.effects import searched_file, skills_read, with_shell_effects
from ctxtest.runs.shell.programs import patched_files
from ctxtest.runs.transcripts.reader import Reader
from ctxtest.runs.transcripts.records import (
    Record,
    as_text,
    is_failing_code,
    list_at,
    named_file,
    record_at,
    resolve,
    text_at,
    time_at,
    total_of,
)
from ctxtest.runs.transcripts.service_errors import service_error

_CLASSES = {
    "view": ("read",),
    "create": ("write",),
    **dict.fromkeys(("edit", "str_replace", "insert"), ("edit",)),
    "apply_patch": ("write", "edit"),
    **dict.fromkeys(("bash", "powershell", "write_bash", "write_powershell"), ("shell",)),
    **dict.fromkeys(("glob", "grep", "rg"), ("search",)),
    **dict.fromkeys(("web_fetch", "web_search"), ("web",)),
    "skill": ("skill",),
    "task": ("subagent",),
}
_NO_ACTION = re.compile(
    r"(session|assistant|model|subagent|skill|hook|permission|system|user_input)\..+"
    r"|tool\.(execution_partial_result|execution_progress|shell_output)"
)


class CopilotStream(Reader):
    """The reader of Copilot CLI's output. The events of subagents are among those of their parent."""

    format = "copilot-stream"
    tool_names = frozenset([*_CLASSES, "ask_user", "read_bash", "report_intent", "task_complete"])

    @classmethod
    def recognizes(cls, record: Record) -> bool:
        return record.get("type") in ("user.message", "assistant.message") and "data" in record

    def begin(self) -> None:
        self.blind(Blind.INSTRUCTION_PATHS, "Copilot CLI does not record which files it loaded at the start.")
        self._names: dict[str, str] = {}
        """The type of each subagent, by its own id and by that of the call that started it."""
        self._unseen_subagents: set[str] = set()
        self._arguments: dict[str, object] = {}
        """Those of each call that waits for its result."""
        self._skill_calls: set[tuple[str, str]] = set()
        self._speaker = self.agent
        self._has_begun = self._shows_instructions = self._is_in_turn = False
        self._idle_since: float | None = None
        self._git_root: str | None = None

    def event(self, kind: EventKind, name: str = "", text: str = "") -> Event:
        return super().event(kind, name, text)._replace(agent=self._speaker)

    def read(self, record: Record) -> None:
        kind, data = text_at(record, "type"), record_at(record, "data")
        parent_call = text_at(data, "parentToolCallId")
        owner = text_at(record, "agentId") or parent_call
        self._speaker = self._names.get(owner, "subagent") if owner else self.agent
        self._unseen_subagents.discard(parent_call)
        if not kind.startswith("session."):  # A session may be closed or resumed long after its last turn.
            self.at_time(time_at(record, "timestamp"))
        match kind:
            case "session.start" | "session.resume" | "session.context_changed" | "result":
                self.session = self.session or text_at(data, "sessionId") or text_at(record, "sessionId") or None
                self.in_folder(text_at(data, "context", "cwd") or text_at(data, "cwd"))
                self._has_begun |= kind == "session.start"
                self._git_root = text_at(data, "context", "gitRoot") or self._git_root
            case "user.message":
                self._read_prompt(data)
            case "assistant.message":
                self._read_reply(data, owner)
            case "tool.execution_start" | "tool.user_requested":
                self._read_call(owner, text_at(data, "toolName"), data)
            case "tool.execution_complete":
                self._read_result(owner, data)
            case "subagent.started":
                name = text_at(data, "agentName")
                for key in (text_at(record, "agentId"), text_at(data, "toolCallId")):
                    self._names[key] = "subagent" if name in ("", MAIN) else name
            case "system.message" | "system.notification" | "skill.invoked":
                self._read_context(kind, data)
            case "session.usage_record":
                self.tokens = (self.tokens or 0) + (total_of(data.get("usage"), "inputTokens", "outputTokens") or 0)
            case "session.error":
                self._read_error(data)
            case "abort" | "session.task_complete":
                self._is_in_turn = False
            case _ if not _NO_ACTION.fullmatch(kind) and not record.get("ephemeral"):
                self.gap(f"Line {self.line} is a record of an unknown kind.")

    def finish(self) -> None:
        if self._is_in_turn:
            self.gap("The transcript ends in the middle of a turn.")
        if not self._shows_instructions:
            self.blind(Blind.INSTRUCTIONS, "This transcript of Copilot CLI does not show its instructions.")
        if self._unseen_subagents:
            self.blind(Blind.SUBAGENT_STEPS, "A subagent was started, and its steps were not found.")

    def total_usage(self, own: Usage, children: list[Usage]) -> Usage:
        return own  # Each request has a record, also those of subagents.

    def _read_prompt(self, data: Record) -> None:
        text = text_at(data, "content")
        if self._speaker != self.agent:
            self.emit(self.event(EventKind.CONTEXT, "task", text))
            return
        if text_at(data, "source") not in ("", "user"):  # Such as a skill's body.
            self.emit(self.event(EventKind.CONTEXT, "note", text))
            return
        if self.time and self._idle_since:
            self.idle(self.time - self._idle_since)
        self._has_begun, self._is_in_turn, self._idle_since = True, True, None
        self.emit(self.event(EventKind.USER, text=text))
        for attachment in list_at(data, "attachments"):
            if text_at(attachment, "type") == "file":
                reads = named_file(text_at(attachment, "path"), self.folder)
                self.emit(self.event(EventKind.CONTEXT, "file")._replace(reads=reads))

    def _read_reply(self, data: Record, owner: str) -> None:
        if not self._has_begun:
            self._has_begun = True
            self.gap("The transcript's beginning is missing.")
        self.has_reply = True
        requests = list_at(data, "toolRequests")
        if not owner:
            self.answered_by(text_at(data, "model"))
            self.pending_error, self._is_in_turn = None, bool(requests)
            self._idle_since = None if requests else self.time
        if text_at(data, "content"):
            self.emit(self.event(EventKind.MESSAGE, text=text_at(data, "content")))
        for request in requests:
            self._read_call(owner, text_at(request, "name"), record_at(request))

    def _read_call(self, owner: str, name: str, data: Record) -> None:
        """Take in a call, which shows once when it is asked for and again when it starts."""
        call_id = text_at(data, "toolCallId")
        key = f"{owner} {call_id}"
        if self.held(key):
            return
        call = self.event(EventKind.TOOL, name)._replace(status=CallStatus.UNFINISHED)
        call = _describe(call, data.get("arguments"), self.folder)
        self._arguments[key] = data.get("arguments")
        self.hold(key, call)
        if call.subagent is not None:
            self._unseen_subagents.add(call_id)
        if name == "skill":
            self._skill_calls.update((self._speaker, skill) for skill in call.skills)

    def _read_result(self, owner: str, data: Record) -> None:
        call_id = text_at(data, "toolCallId")
        key = f"{owner} {call_id}"
        call, arguments = self.held(key), self._arguments.pop(key, None)
        if not call:
            if not self.backlog.has_overflowed:
                self.gap(f"Line {self.line} is the result of a call that the transcript does not hold.")
            return
        output = text_at(data, "result", "content") or text_at(data, "error", "message")
        call = _describe(call._replace(status=_status(call, data, output), output=output), arguments, self.folder)
        if text_at(data, "toolTelemetry", "properties", "viewType") == "directory":
            call = call._replace(classes=frozenset({"search"}), reads=())
        if call.status is not CallStatus.OK and call_id not in self._names:
            self._unseen_subagents.discard(call_id)
        self.settle(key, call)
        if call.is_question and call.status is CallStatus.OK:
            answer = re.sub(r"^User (responded|selected): ", "", output)
            self.emit(self.event(EventKind.USER, text=answer)._replace(is_answer=True))

    def _read_context(self, kind: str, data: Record) -> None:
        event = self.event(EventKind.CONTEXT, "note", text_at(data, "content"))
        discovered = text_at(data, "kind", "sourcePath")
        if kind == "system.message":
            self._shows_instructions = True
            event = event._replace(name="instructions")
        elif kind == "skill.invoked":
            # A call stands for the skill that it loads, so that it counts once.
            name = text_at(data, "name")
            event = event._replace(name="skill", skills=() if (self._speaker, name) in self._skill_calls else (name,))
            self._skill_calls.discard((self._speaker, name))
        elif discovered:
            reads = (PathUse(resolve(discovered, self._git_root or self.folder)),)
            event = event._replace(name="instructions", reads=reads)
            self.blind(Blind.INSTRUCTIONS, "Copilot CLI does not record the text of nested instructions.")
        self.emit(event)

    def _read_error(self, data: Record) -> None:
        error = service_error(self.line, total_of(data, "statusCode"), text_at(data, "message"))
        if self._speaker == self.agent:
            self.pending_error, self._is_in_turn = error, False
        elif error:
            self.gap(f"The model's service ended a subagent early, at line {self.line}.", Blind.SUBAGENT_STEPS)


class CopilotSession(CopilotStream):
    """The reader of a saved session, which differs only in showing more."""

    format = "copilot-session"

    @classmethod
    def recognizes(cls, record: Record) -> bool:
        return record.get("type") == "session.start" and "data" in record


def _status(call: Event, data: Record, output: str) -> CallStatus:
    """Return how a call ended. A command that fails is a success to Copilot CLI, with its exit code beside it."""
    if data.get("success") is not True:
        return CallStatus.DENIED if text_at(data, "error", "code") in ("denied", "rejected") else CallStatus.ERROR
    if "shell" not in call.classes:
        return CallStatus.OK
    code = value_at(data, "shellExecution", "exitCode")
    written = re.search(r"with exit code (-?\d+)>\s*$", output[-100:])
    if code is None and written is None:  # It is still running.
        return CallStatus.UNFINISHED
    return CallStatus.ERROR if is_failing_code(written[1] if written else code) else CallStatus.OK


def _describe(call: Event, arguments: object, folder: str | None) -> Event:
    """Return `call`, which has its status, with what its arguments say that it does."""
    command, path = text_at(arguments, "command"), text_at(arguments, "path")
    tool = command if call.name == "str_replace_editor" else call.name  # Older releases have one tool for all files.
    call = call._replace(classes=frozenset(_CLASSES.get(tool, ())), input=as_text(arguments))
    match tool:
        case "bash":
            return with_shell_effects(call, command, folder, succeeded=call.status is CallStatus.OK)
        case "powershell":  # It is not parsed, so it may have touched any file.
            return call._replace(commands=(command,), reads=named_file("", folder), writes=named_file("", folder))
        case "view":
            reads = named_file(path, folder)
            return call._replace(reads=reads, skills=skills_read(reads))
        case "create" | "edit" | "str_replace" | "insert":
            return call._replace(writes=named_file(path, folder))
        case "apply_patch":
            files = patched_files(text_at(arguments) or text_at(arguments, "input")) or [""]
            return call._replace(writes=tuple(use for file in files for use in named_file(file, folder)))
        case "grep" | "rg":
            return call._replace(reads=searched_file(resolve(path or text_at(arguments, "paths"), folder)))
        case "skill":
            return call._replace(skills=(text_at(arguments, "skill"),))
        case "task":
            return call._replace(subagent=text_at(arguments, "agent_type"))
        case "ask_user":
            return call._replace(is_question=True, text=text_at(arguments, "question") or text_at(arguments, "message"))
    return call
