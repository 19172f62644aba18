"""The output of `opencode run --format json`. It does not say which folder the run was in."""

import re

from ctxtest.runs.agents.opencode.subagents import USAGE_RECORD, session_started_by, usage_of
from ctxtest.runs.events import Blind, CallStatus, Event, EventKind, PathUse, Usage
from ctxtest.runs.shell import analyze
from ctxtest.runs.shell.effects import searched_file, skills_read
from ctxtest.runs.shell.programs import patched_files
from ctxtest.runs.transcripts.reader import MAX_CHARACTERS, MAX_ITEMS, Reader
from ctxtest.runs.transcripts.records import (
    Record,
    as_text,
    list_at,
    number_at,
    record_at,
    resolve,
    text_at,
    texts_at,
    total_of,
)
from ctxtest.runs.transcripts.service_errors import service_error

_TOOL_NAMES = frozenset(
    [
        "apply_patch",
        "bash",
        "glob",
        "grep",
        "list",
        "multiedit",
        "patch",
        "question",
        "task",
        "todoread",
        "todowrite",
        "webfetch",
        "websearch",
    ]
)
_TYPES = ("step_start", "step_finish", "text", "reasoning", "tool_use", "error")
_LEFT_OUT = {
    Blind.PROMPTS: "prompts",
    Blind.INSTRUCTIONS: "the instructions loaded at the start",
    Blind.INSTRUCTION_PATHS: "which files were loaded as instructions at the start",
    Blind.USER_SKILLS: "skills that the user names",
}
_CLASSES = {
    **dict.fromkeys(("glob", "grep", "list"), ("search",)),
    **dict.fromkeys(("edit", "multiedit", "apply_patch", "patch"), ("write", "edit")),
    **dict.fromkeys(("webfetch", "websearch", "codesearch"), ("web",)),
    **{name: (name,) for name in ("read", "write", "skill")},
    "bash": ("shell",),
    "task": ("subagent",),
}
_OVERFLOW = "ContextOverflowError"
OWN_ERRORS = (_OVERFLOW, "MessageOutputLengthError", "StructuredOutputError", "ContentFilterError")
REJECTED = "The user rejected permission"
_DENIALS = (REJECTED, "The user has specified a rule")


class OpenCodeRun(Reader):
    """The reader of OpenCode's output. A step is one reply of the model, with its calls."""

    format = "opencode"
    tool_names = _TOOL_NAMES

    @classmethod
    def recognizes(cls, record: Record) -> bool:
        # Older releases store each part of a message as a file, with the same type and a `messageID`.
        return record.get("type") in _TYPES and "sessionID" in record and "messageID" not in record

    def begin(self) -> None:
        for what, words in _LEFT_OUT.items():
            self.blind(what, f"OpenCode's output does not show {words}.")
        self._step: list[Event] = []
        self._step_size = 0
        self._subagents: set[str] = set()
        """The session of each subagent that was started. It is empty where the output does not say."""
        self._subagent_usage: dict[str, Usage] = {}
        self._is_over = self._was_rejected = self._has_overflowed = False

    def read(self, record: Record) -> None:
        kind, part = text_at(record, "type"), record_at(record, "part")
        if kind == USAGE_RECORD:
            usage = Usage(total_of(record, "tokens"), number_at(record, "cost"))
            self._subagent_usage[text_at(record, "sessionID")] = usage
            self._subagents.update(texts_at(record, "subagents"))
            return
        if self.session is None and kind not in ("step_start", "error"):
            self.gap("The output's beginning is missing.")
        self.session = self.session or text_at(record, "sessionID")
        self.at_time(seconds_at(record, "timestamp"))
        self._is_over = kind == "error"
        if kind == "text":
            self._add(self.event(EventKind.MESSAGE, text=text_at(part, "text")), part)
        elif kind == "tool_use" and text_at(part, "tool"):
            self._tool(part)
        elif kind == "step_finish":
            self._end_step(part)
        elif kind == "error":
            self._read_error(record_at(record, "error"))
        elif kind not in ("step_start", "reasoning"):
            self.gap(f"Line {self.line} is a record of an unknown kind.")

    def finish(self) -> None:
        self._release_step()
        if not self._is_over:
            self.tokens = self.cost_usd = None
            self.gap("The output ends before the agent did.")

    def _read_error(self, error: Record) -> None:
        """Take in an error, which OpenCode prints only if it does not retry.

        After an overflow it compacts, which may fail in its turn.
        """
        self._release_step()
        name = text_at(error, "name")
        self._has_overflowed |= name == _OVERFLOW
        if name in OWN_ERRORS or (name == "UnknownError" and self._has_overflowed):
            return
        if name == "MessageAbortedError":
            self.gap(f"The run was interrupted at line {self.line}.")
            return
        status = total_of(error.get("data"), "statusCode")
        self.end_turn_with(service_error(self.line, status, text_at(error, "data", "message")))

    def _tool(self, part: Record) -> None:
        name, state = text_at(part, "tool"), record_at(part, "state")
        self._was_rejected |= text_at(state, "error").startswith(REJECTED)
        call = describe(self.event(EventKind.TOOL, name), state, None)
        self._add(call, state)
        if call.subagent is not None and call.status is not CallStatus.DENIED:
            self.blind(Blind.SUBAGENT_STEPS, "OpenCode's output does not show the steps of subagents.")
            if not call.output.startswith("Unknown agent type"):
                self._subagents.add(session_started_by(part) or "")
        for path, text in loaded_instructions(state):
            event = self.event(EventKind.CONTEXT, "instructions", text)
            self._add(event._replace(reads=(PathUse(resolve(path)),)), state)

    def _add(self, event: Event, timed: Record) -> None:
        """Add an event to the current step, at the start time that `timed` gives."""
        self.has_reply = True
        self._step.append(event._replace(time=seconds_at(timed, "time", "start") or event.time))
        self._step_size += len(event.text) + len(event.input) + len(event.output)
        if self._step_size > MAX_CHARACTERS or len(self._step) > MAX_ITEMS:
            self._release_step()

    def _release_step(self) -> None:
        """Emit the events of the step in the order in which they began. OpenCode prints calls as they end."""
        for event in sorted(self._step, key=lambda each: each.time or 0):
            self.emit(event)
        self._step, self._step_size = [], 0

    def _end_step(self, part: Record) -> None:
        self._release_step()
        self._has_overflowed = False
        # Nobody is there to answer a permission dialog, so it is rejected, and that ends the run.
        self._is_over = part.get("reason") != "tool-calls" or self._was_rejected
        self._was_rejected = False
        step = usage_of(part)
        if step.tokens is not None:
            self.tokens = (self.tokens or 0) + step.tokens
        if step.cost_usd:  # A model without a known price costs 0.
            self.cost_usd = (self.cost_usd or 0) + step.cost_usd

    def total_usage(self, own: Usage, children: list[Usage]) -> Usage:
        if self._subagents - self._subagent_usage.keys():
            return Usage(seconds=own.seconds)
        tokens, cost = own.tokens, own.cost_usd
        if tokens is not None:
            tokens += sum(each.tokens or 0 for each in self._subagent_usage.values())
        if cost is not None:
            cost += sum(each.cost_usd or 0 for each in self._subagent_usage.values())
        return Usage(tokens, cost, own.seconds)


def seconds_at(holder: Record, *keys: str) -> float | None:
    """Return a time that OpenCode gives in milliseconds, in seconds."""
    milliseconds = number_at(holder, *keys)
    return milliseconds / 1000 if milliseconds else None


def describe(event: Event, state: Record, folder: str | None) -> Event:
    """Return `event` with the status and effects of the call that `state` describes."""
    arguments, name = record_at(state, "input"), event.name
    event = event._replace(
        status=_status(name, state),
        classes=frozenset(_CLASSES.get(name, ())),
        input=as_text(arguments),
        output=text_at(state, "output") or text_at(state, "error"),
    )
    match name:
        case "bash":
            workdir = text_at(arguments, "workdir")
            place = resolve(workdir, folder) if workdir else folder
            effects = analyze(text_at(arguments, "command"), place, succeeded=event.status is CallStatus.OK)
            return event._replace(**effects._asdict())
        case "read" if text_at(state, "metadata", "display", "type") == "directory":
            return event._replace(classes=frozenset({"search"}))
        case "read":
            reads = _files(state, folder)
            return event._replace(reads=reads, skills=skills_read(reads))
        case "grep":
            return event._replace(reads=searched_file(resolve(text_at(arguments, "path"), folder)))
        case "skill":
            return event._replace(skills=(text_at(arguments, "name"),))
        case "task":
            return event._replace(subagent=text_at(arguments, "subagent_type"))
        case "invalid":  # It stands in for a tool that does not exist, or that was given bad arguments.
            return event._replace(name=text_at(arguments, "tool") or name)
    return event._replace(writes=_files(state, folder)) if "write" in event.classes else event


def _status(name: str, state: Record) -> CallStatus:
    if state.get("status") == "error":
        return CallStatus.DENIED if text_at(state, "error").startswith(_DENIALS) else CallStatus.ERROR
    if state.get("status") != "completed":
        return CallStatus.UNFINISHED
    code = record_at(state, "metadata").get("exit", 0)  # It is null for a command that was killed.
    has_failed = name == "invalid" or (name == "bash" and number_at(code) != 0)
    return CallStatus.ERROR if has_failed else CallStatus.OK


def _files(state: Record, folder: str | None) -> tuple[PathUse, ...]:
    """Return the files that a call read or wrote. Its result has absolute paths, so it goes before its arguments."""
    facts, arguments = record_at(state, "metadata"), record_at(state, "input")
    files = [text_at(facts, "filepath"), text_at(facts, "filediff", "file"), text_at(facts, "display", "path")]
    for file in list_at(facts, "files"):
        files += [text_at(file, "filePath"), text_at(file, "movePath")]
    if not any(files):
        files = [text_at(arguments, "filePath"), *patched_files(text_at(arguments, "patchText"))]
    if not any(files):
        return (PathUse("*", is_glob=True, is_certain=False),)
    return tuple(PathUse(resolve(file, folder)) for file in files if file)


def loaded_instructions(state: Record) -> list[tuple[str, str]]:
    """Return the path and text of each nested instruction file, which come at the end of a read's output."""
    files = texts_at(state, "metadata", "loaded")
    if not files:
        return []
    reminder = text_at(state, "output").rpartition("\n<system-reminder>\n")[2].removesuffix("</system-reminder>")
    sections = (each.partition("\n") for each in re.split(r"(?m)^Instructions from: ", reminder))
    texts = {path: text for path, _, text in sections}
    return [(path, texts.get(path, "")) for path in files]
