"""The reader of `gemini --output-format stream-json`. It does not say which folder the run was in."""

from ctxtest.runs.agents.gemini import tools
from ctxtest.runs.events import Blind, CallStatus, Event, EventKind, Usage
from ctxtest.runs.transcripts.reader import Reader
from ctxtest.runs.transcripts.records import Record, record_at, text_at, time_at, total_of
from ctxtest.runs.transcripts.service_errors import service_error, status_in

_LEFT_OUT = {
    Blind.INSTRUCTIONS: "instructions",
    Blind.INSTRUCTION_PATHS: "which files were loaded as instructions",
    Blind.USER_SKILLS: "skills that the user names",
    Blind.OUTPUTS: "what most calls returned",
}


class GeminiStream(Reader):
    """The reader of Gemini CLI's output."""

    format = "gemini-stream"
    tool_names = tools.TOOL_NAMES

    @classmethod
    def recognizes(cls, record: Record) -> bool:
        return record.get("type") == "init" and "session_id" in record

    def begin(self) -> None:
        for what, words in _LEFT_OUT.items():
            self.blind(what, f"Gemini CLI's output does not show {words}.")
        self._message: Event | None = None
        self._pieces: list[str] = []
        """The text of `_message`, which comes piece by piece."""
        self._is_over = False

    def read(self, record: Record) -> None:
        kind = text_at(record, "type")
        self.at_time(time_at(record, "timestamp"))
        self._is_over = kind == "result"
        if kind == "message" and record.get("role") == "assistant":
            self.has_reply = True
            self._message = self._message or self.event(EventKind.MESSAGE)
            self._pieces.append(text_at(record, "content"))
            return
        self._end_message()
        if kind == "init":
            self.session = self.session or text_at(record, "session_id")
        elif kind == "message":
            self.emit(self.event(EventKind.USER, text=text_at(record, "content")))
        elif kind == "tool_use":
            self._read_call(record)
        elif kind == "tool_result":
            self._read_result(record)
        elif kind == "result":
            self._read_ending(record)
        elif kind != "error":  # A warning. One that ends the run is in the result too.
            self.gap(f"Line {self.line} is a record of an unknown kind.")

    def finish(self) -> None:
        self._end_message()
        if not self._is_over:
            self.gap("The output ends before the agent did.")

    def total_usage(self, own: Usage, children: list[Usage]) -> Usage:
        return own  # The totals of the result count subagents too.

    def _end_message(self) -> None:
        if self._message:
            self.emit(self._message._replace(text="".join(self._pieces)))
        self._message, self._pieces = None, []

    def _read_call(self, record: Record) -> None:
        self.has_reply = True
        call = self.event(EventKind.TOOL, text_at(record, "tool_name"))._replace(status=CallStatus.UNFINISHED)
        call = tools.describe(call, record.get("parameters"), None)
        self.hold(text_at(record, "tool_id"), call)
        if call.subagent is not None:
            self.blind(Blind.SUBAGENT_STEPS, "Gemini CLI's output does not show the steps of subagents.")

    def _read_result(self, record: Record) -> None:
        call_id = text_at(record, "tool_id")
        call = self.held(call_id)
        if not call:
            if not self.backlog.has_overflowed:
                self.gap(f"Line {self.line} is the result of a call that the transcript does not hold.")
            return
        if text_at(record, "error", "type") == "policy_violation":
            call = call._replace(status=CallStatus.DENIED)
        elif record.get("status") != "success":
            call = call._replace(status=CallStatus.ERROR)
        elif call.name != tools.SHELL:  # A command is a success here whatever its exit code, so that stays open.
            call = call._replace(status=CallStatus.OK)
        self.settle(call_id, call._replace(output=text_at(record, "output")))

    def _read_ending(self, record: Record) -> None:
        tokens = total_of(record.get("stats"), "total_tokens")
        if tokens is not None:
            self.tokens = (self.tokens or 0) + tokens
        models = record_at(record, "stats", "models")
        if len(models) == 1:  # Of several, some only routed the request or served a subagent.
            self.answered_by(next(iter(models)))
        message = text_at(record, "error", "message")
        if record.get("status") == "error" and text_at(record, "error", "type") != "FatalTurnLimitedError":
            self.end_turn_with(service_error(self.line, status_in(message), message))
