"""The output of `codex exec --json`."""

import re

from ctxtest.runs.agents.codex.calls import TOOL_NAMES, from_item, item_status
from ctxtest.runs.events import Blind, Event, EventKind
from ctxtest.runs.transcripts.reader import Reader
from ctxtest.runs.transcripts.records import Record, as_text, record_at, text_at, total_of
from ctxtest.runs.transcripts.service_errors import service_error, status_in

_LEFT_OUT = {
    Blind.PROMPTS: "prompts",
    Blind.INSTRUCTIONS: "injected text",
    Blind.AGENTS_MD: "which AGENTS.md files were loaded",
    Blind.USER_SKILLS: "skills that the prompt names",
    Blind.BLOCKED_CALLS: "blocked commands",
}
# The stream names a model only when the service answers with another than the one asked for.
_REROUTED = re.compile(r"model rerouted: \S+ -> (\S+)")


class CodexStream(Reader):
    """The reader of a stream, which may join several turns and threads."""

    format = "codex-stream"
    tool_names = TOOL_NAMES

    @classmethod
    def recognizes(cls, record: Record) -> bool:
        return record.get("type") in ("thread.started", "turn.started", "item.started", "item.completed")

    def begin(self) -> None:
        for what, words in _LEFT_OUT.items():
            self.blind(what, f"A Codex stream does not show {words}.")
        self._is_in_turn = False
        self._thread: str | None = None
        self._tokens_by_thread: dict[str | None, int | None] = {}
        """A count is cumulative, also after a resume. A turn that failed has none."""

    def read(self, record: Record) -> None:
        kind = text_at(record, "type")
        if self._thread is None and kind != "thread.started":
            self._thread = ""
            self.gap("The stream's beginning is missing.")
        self.pending_error = None
        match kind:
            case "thread.started":
                self._note_cut()
                self._thread, self._is_in_turn = text_at(record, "thread_id"), True
                self.session = self.session or self._thread or None
            case "turn.started":
                self._is_in_turn = True
            case "turn.completed" | "turn.failed":
                self._is_in_turn = False
                self._tokens_by_thread[self._thread] = total_of(record.get("usage"), "input_tokens", "output_tokens")
                if kind == "turn.failed":
                    self.end_turn_with(self._service_error(text_at(record, "error", "message")))
            case "error" if self._is_in_turn:  # A stream that ends here was stopped while it waited for the service.
                self.pending_error = self._service_error(text_at(record, "message"))
            case "item.started" | "item.completed":
                self._is_in_turn = True
                self._item(record_at(record, "item"), is_done=kind == "item.completed")
            case _ if kind not in ("item.updated", "error"):
                self.gap(f"Line {self.line} is a record of an unknown kind.")

    def finish(self) -> None:
        counts = list(self._tokens_by_thread.values())
        if counts and None not in counts and not self._is_in_turn:
            self.tokens = sum(filter(None, counts))
        self._note_cut()

    def _service_error(self, message: str) -> str | None:
        return service_error(self.line, status_in(message), message)

    def _note_cut(self) -> None:
        """Note a gap if a turn is still open."""
        if self._is_in_turn:
            self.gap(f"The stream breaks off in the middle of a turn, at line {self.line}.")

    def _item(self, item: Record, *, is_done: bool) -> None:
        kind, key = text_at(item, "type"), text_at(item, "id")
        if kind == "error" and (rerouted := _REROUTED.match(text_at(item, "message"))):
            self.answered_by(rerouted[1])
        if kind in ("reasoning", "error") or (kind == "agent_message" and not is_done):
            return
        self.has_reply = True
        started = self.held(key) if is_done else None
        event = self._event_for(kind, item)
        if event is None:
            self.gap(f"Line {self.line} is an item of an unknown kind.")
        elif started:
            self.settle(key, event._replace(line=started.line))
        elif is_done:
            self.emit(event)
        else:
            self.hold(key, event)

    def _event_for(self, kind: str, item: Record) -> Event | None:
        """Return an item's event, or None for an unknown kind of item."""
        if kind == "agent_message":
            return self.event(EventKind.MESSAGE, text=text_at(item, "text"))
        if kind == "todo_list":
            return self.event(EventKind.TOOL, "update_plan")._replace(input=as_text(item.get("items")))
        if kind != "collab_tool_call":
            return from_item(self.event(EventKind.TOOL), kind, item, None)
        tool = text_at(item, "tool")
        event = self.event(EventKind.TOOL, "wait_agent" if tool == "wait" else tool)._replace(status=item_status(item))
        self.blind(Blind.SUBAGENT_STEPS, "A Codex stream does not show the steps of subagents.")
        return event._replace(classes=frozenset({"subagent"}), subagent="") if tool == "spawn_agent" else event
