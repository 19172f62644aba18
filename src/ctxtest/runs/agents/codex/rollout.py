"""The reader of Codex's saved sessions.

Most things are in them twice: as what the model sent, and as an item that happened.
"""

import glob
import os
import re
from collections.abc import Iterator

from ctxtest.formats.value_types import value_at
from ctxtest.runs.agents.codex import calls
from ctxtest.runs.agents.codex.calls import decoded
from ctxtest.runs.agents.codex.code_mode import RunningScript, running_key
from ctxtest.runs.events import MAIN, Blind, CallStatus, Event, EventKind
from ctxtest.runs.transcripts.reader import Reader
from ctxtest.runs.transcripts.records import (
    Record,
    as_text,
    content_at,
    head,
    list_at,
    number_at,
    record_at,
    records,
    text_at,
    texts_at,
    time_at,
    total_of,
)
from ctxtest.runs.transcripts.service_errors import service_error, status_in

_NO_ACTION = re.compile(
    "world_state|compact(ed|ion.*)|inter_agent_.*|additional_tools|reasoning|ghost_snapshot|tool_search_.*"
    "|plan|context_compaction|collab_agent_tool_call|sub_agent_activity|hook_prompt|(entered|exited)_review_mode"
)
_OLDER_ITEMS = {"exec_command_end": "command_execution", "patch_apply_end": "file_change"}
_SPEAKERS = {"user_message": EventKind.USER, "agent_message": EventKind.MESSAGE}
_ROLES = {"user": EventKind.USER, "assistant": EventKind.MESSAGE}
_MAX_SCRIPTS = 8


class CodexRollout(Reader):
    """The reader of one thread's rollout, with those of its subagents."""

    format = "codex-rollout"
    tool_names = calls.TOOL_NAMES

    def __init__(self, path: str, agent: str = MAIN) -> None:
        super().__init__(path, agent)
        first = next((record for record in head(path) if record.get("type") == "session_meta"), {})
        self._meta = record_at(first, "payload")
        self.is_subagent = agent == MAIN and is_subagent_meta(self._meta)
        self._own_from = number_at(self._meta, "subagent_history_start_ordinal") or 0
        self._has_items = self._meta.get("history_mode") == "paginated"
        kinds = set() if self._has_items else {text_at(record, "payload", "type") for record in head(path)}
        self._marks_turns = self._has_items or "task_started" in kinds
        self._marks_speech = self._has_items or bool(kinds & {"item_completed", *_SPEAKERS})

    @classmethod
    def recognizes(cls, record: Record) -> bool:
        return record.get("type") in ("session_meta", "response_item", "event_msg") and "payload" in record

    def child_paths(self) -> list[str]:
        own = (each for _, each in records(self.path) if not isinstance(each, str) and not self._is_inherited(each))
        threads = {spawned_thread(record_at(record, "payload")) for record in own}
        return sorted(filter(None, (rollout_of(thread, self.path) for thread in threads)))

    def begin(self) -> None:
        self.session = text_at(self._meta, "id") or None
        self.in_folder(text_at(self._meta, "cwd"))
        self.blind(Blind.AGENTS_MD, "Codex records the text of its AGENTS.md files, but not their names.")
        if not self._meta:
            self.gap("The rollout's beginning is missing.")
        self._scripts: dict[str, RunningScript] = {}
        self._threads: set[str] = set()
        self._is_in_turn = self._has_items
        self._idle_since: float | None = None
        self._last_said: tuple[EventKind, str, bool] | None = None
        self._counts_replies = False
        self._model = ""

    def read(self, record: Record) -> None:
        kind, payload = text_at(record, "type"), record_at(record, "payload")
        self.at_time(time_at(record, "timestamp"))
        if self._is_inherited(record):
            if payload.get("type") == "message":
                for event in injected(self.event(EventKind.CONTEXT), payload):
                    self.emit(event._replace(skills=()))
        elif kind == "response_item":
            self._response(text_at(payload, "type"), payload)
        elif kind == "event_msg":
            self._happening(text_at(payload, "type"), payload)
        elif kind == "turn_context":
            self.in_folder(text_at(payload, "cwd"))
            self._model = text_at(payload, "model")
        elif kind == "token_usage_record":
            earlier = self.tokens if self._counts_replies else 0
            self.tokens = (earlier or 0) + (_tokens(payload, "usage") or 0)
            self._counts_replies = True
        elif kind != "session_meta":
            self._unknown(kind)

    def finish(self) -> None:
        self._end_scripts()
        if self._is_in_turn:
            self.gap("The rollout ends in the middle of a turn.")

    def _is_inherited(self, record: Record) -> bool:
        """Return whether a record is in the copy of the parent's history that begins a forked subagent's file."""
        ordinal = number_at(record, "ordinal")
        return ordinal is not None and ordinal < self._own_from

    def _unknown(self, kind: str) -> None:
        """Note a gap, unless this kind of record is known to hold no action."""
        if not _NO_ACTION.fullmatch(kind):
            self.gap(f"Line {self.line} is a record of an unknown kind.")

    def _response(self, kind: str, payload: Record) -> None:
        """Take in a `response_item`: what was sent to the model, or by it."""
        if kind == "message":
            for event in injected(self.event(EventKind.CONTEXT), payload):
                self.emit(event)
            if not self._marks_speech:
                role, text = _ROLES.get(text_at(payload, "role")), spoken(payload)
                if role and text:
                    self._say(role, text, is_item=True)
        elif kind == "agent_message":
            self.emit(self.event(EventKind.CONTEXT, kind, agent_message_text(payload)))
        elif kind in ("function_call", "custom_tool_call", "local_shell_call"):
            self._call(payload)
        elif kind in ("function_call_output", "custom_tool_call_output", "local_shell_call_output"):
            self._spawned(text_at(payload, "call_id"), payload)
            self._output(text_at(payload, "call_id"), content_at(payload, "output"))
        elif kind != "web_search_call":
            self._unknown(kind)
        elif not self._has_items:
            self._item("web_search", "", payload)

    def _happening(self, kind: str, payload: Record) -> None:
        """Take in an `event_msg`. The kinds not named here only repeat a record, or report progress and settings."""
        if kind == "item_completed":
            item = record_at(payload, "item")
            self._spawned(text_at(item, "id"), payload)
            snake_case_kind = re.sub(r"(?<=.)(?=[A-Z])", "_", text_at(item, "type")).lower()
            self._item(snake_case_kind, text_at(item, "id"), item)
        elif kind in _SPEAKERS:
            self._say(_SPEAKERS[kind], text_at(payload, "message"), is_item=False)
        elif kind in _OLDER_ITEMS and not self._has_items:
            self._item(_OLDER_ITEMS[kind], text_at(payload, "call_id"), payload)
        elif kind == "token_count" and not self._counts_replies:
            self.tokens = _tokens(record_at(payload, "info"), "total_token_usage") or self.tokens
        elif kind == "task_started":
            self._is_in_turn = True
        elif kind in ("task_complete", "turn_aborted"):
            self._end_scripts()
            self._is_in_turn, self._idle_since = False, self.time
            error = record_at(payload, "error")
            if error:
                self._read_error(error)
        elif kind == "error":
            self._read_error(payload)
        elif kind == "model_reroute":
            self._model = text_at(payload, "to_model")
        elif not kind:
            self._unknown(kind)

    def _read_error(self, error: Record) -> None:
        message = text_at(error, "message")
        if error.get("codex_error_info") != "context_window_exceeded":
            self.pending_error = service_error(self.line, status_in(message), message)

    def _note_reply(self) -> None:
        self.has_reply, self.pending_error = True, None
        self.answered_by(self._model)

    def _say(self, kind: EventKind, text: str, *, is_item: bool) -> None:
        """Add a prompt or a message, unless it repeats the last one in the other of its two forms."""
        is_repeat = self._last_said == (kind, text, not is_item)
        self._last_said = None if is_repeat else (kind, text, is_item)
        if is_repeat:
            return
        event = self.event(kind, text=text)
        if not self._marks_turns:
            self._is_in_turn = kind is not EventKind.MESSAGE
        if kind is EventKind.MESSAGE:
            self._note_reply()
        elif is_subagent_meta(self._meta):
            event = event._replace(kind=EventKind.CONTEXT, name="task")
        else:
            note, request = _split_prompt(text)
            if note:
                self.emit(self.event(EventKind.CONTEXT, "note", note))
            event = event._replace(text=request, waited=self._since(self._idle_since))
            self._idle_since = None
        self.emit(event)

    def _since(self, start: float | None) -> float:
        """Return the seconds from `start` to now, or 0 if either is unknown."""
        return max(0.0, self.time - start) if self.time and start else 0.0

    def _call(self, payload: Record) -> None:
        self._note_reply()
        self._is_in_turn |= not self._marks_turns
        call_id = text_at(payload, "call_id") or f"line {self.line}"
        name, namespace = text_at(payload, "name") or "local_shell", text_at(payload, "namespace")
        if name == "exec" and "input" in payload:
            if call_id in self._scripts or len(self._scripts) >= _MAX_SCRIPTS:
                self._end_scripts()
            self._scripts[call_id] = RunningScript(self, call_id, text_at(payload, "input"))
            return
        name = f"{namespace.rstrip('_')}__{name}" if namespace.startswith(("mcp", "web")) else name
        text = as_text(payload.get("arguments") or payload.get("input") or payload.get("action"))
        call = self.event(EventKind.TOOL, name)._replace(input=text)
        self.hold(call_id, self._described(call, CallStatus.UNFINISHED))

    def _described(self, call: Event, status: CallStatus) -> Event:
        """Return the call with this status, and with what its arguments say that it does."""
        return calls.from_call(call._replace(status=status), calls.decoded(call.input) or call.input, self.folder)

    def _output(self, call_id: str, output: str) -> None:
        """Take in the output of a script or a call, and release the call if the output says how it ended."""
        if call_id in self._scripts and not output.startswith("Script running"):
            self._scripts.pop(call_id).end(output)
            return
        call = self.held(call_id)
        if not call:
            return
        status = calls.status_in(output, call.name)
        if status is CallStatus.UNFINISHED:
            return
        call = self._described(call._replace(output=output), status)
        answers = record_at(calls.decoded(output), "answers") if call.is_question else {}
        self.settle(call_id, call._replace(waited=self._since(call.time) if answers else 0.0))
        if answers:
            text = "\n".join(each for key in answers for each in texts_at(answers, key, "answers"))
            self.emit(self.event(EventKind.USER, text=text)._replace(is_answer=True))

    def _item(self, kind: str, item_id: str, item: Record) -> None:
        """Take in an item, which says what happened."""
        call = self.held(item_id)
        if kind in _SPEAKERS:
            if not (call and call.is_question):
                self._say(_SPEAKERS[kind], content_at(item, "content"), is_item=True)
        elif event := calls.from_item(call or self.event(EventKind.TOOL), kind, item, self.folder):
            self._place(event, item_id if call else running_key(event))
        elif not call:
            self._unknown(kind)

    def _place(self, event: Event, key: str) -> None:
        """Put an item's event in the place of its call or into its script, or else at the end."""
        self.has_reply = True
        call = self.held(key)
        if call:
            self.settle(key, event._replace(line=call.line, time=call.time))
            return
        for script in reversed(self._scripts.values()):
            was_taken = script.take(event)
            if was_taken:
                return
        self.emit(event)

    def _end_scripts(self) -> None:
        for script in self._scripts.values():
            script.end(None)
        self._scripts.clear()

    def _spawned(self, call_id: str, payload: Record) -> None:
        """Merge in the rollout of the subagent that this record starts, if it starts one."""
        call, thread = self.held(call_id), spawned_thread(payload)
        if thread and thread not in self._threads:
            self._threads.add(thread)
            name = (call and call.subagent) or text_at(payload, "item", "agent_path").rpartition("/")[2]
            path = rollout_of(thread, self.path)
            if path:
                self.adopt(CodexRollout(path, "subagent" if name in ("", MAIN) else name))
            else:
                self.blind(Blind.SUBAGENT_STEPS, f"The rollout of the subagent on line {self.line} was not found.")


def _split_prompt(text: str) -> tuple[str, str]:
    """Return what an editor or the app put before a prompt, such as its open tabs, and what the user typed."""
    note, heading, request = text.partition("\n## My request for Codex:")
    if heading and note.lstrip().startswith("# "):
        return note, request.strip()
    return "", text


def _tokens(holder: Record, key: str) -> int | None:
    return total_of(holder.get(key), "input_tokens", "output_tokens")


_SKILL = re.compile(r"<skill>\s*<name>([^<]*)</name>")
_INJECTED = ("# AGENTS.md instructions", "<user_instructions>", "<environment_context>", "<skill>")


def injected(blank: Event, message: Record) -> Iterator[Event]:
    """Yield a copy of `blank` for each block of a message that Codex injected."""
    role = text_at(message, "role")
    if role == "assistant":
        return
    kinds = texts_at(message, "internal_chat_message_metadata_passthrough", "content_item_kinds")
    for index, block in enumerate(list_at(message, "content")):
        kind = kinds[index] if index < len(kinds) else ""
        text = text_at(block, "text")
        if text and _is_injected(role, kind, text):
            skill = _SKILL.match(text)
            yield blank._replace(name=kind or "instructions", text=text, skills=(skill[1],) if skill else ())


def _is_injected(role: str, kind: str, text: str) -> bool:
    """Return whether Codex wrote a block itself. Older rollouts give no `kind`, so there its beginning decides."""
    if kind:
        return not kind.startswith("user.")
    return role != "user" or text.startswith(_INJECTED)


def spoken(message: Record) -> str:
    """Return what the user or the model said, without injected blocks."""
    texts = (text_at(block, "text") for block in list_at(message, "content"))
    return "\n".join(text for text in texts if text and not text.startswith(_INJECTED))


def agent_message_text(message: Record) -> str:
    """Return the text that one agent sent another.

    A task is declared as encrypted, but is legible where the provider leaves it so.
    """
    blocks = list_at(message, "content")
    return "".join(text_at(block, "text") or text_at(block, "encrypted_content") for block in blocks)


def is_subagent_meta(meta: Record) -> bool:
    """Return whether a `session_meta` is that of a subagent's thread."""
    return meta.get("thread_source") == "subagent" or value_at(meta, "source", "subagent") is not None


def spawned_thread(payload: Record) -> str:
    """Return the thread that this record says was started, or "". Before items, only the call's output named it."""
    if text_at(payload, "item", "type") == "SubAgentActivity":
        return text_at(payload, "item", "agent_thread_id")
    output = content_at(payload, "output") if payload.get("type") == "function_call_output" else ""
    return text_at(decoded(output), "agent_id") if output.startswith('{"agent_id"') else ""


def rollout_of(thread: str, parent: str) -> str | None:
    """Return the path of a thread's rollout, which is beside its parent's or in the folder of a later day."""
    if not re.fullmatch(r"[\w-]{1,100}", thread):
        return None
    folder = os.path.dirname(parent)
    patterns = [glob.escape(folder)]
    day = re.search(r"\d{4}[/\\]\d\d[/\\]\d\d$", os.path.abspath(folder))
    if day:
        patterns.append(os.path.join(glob.escape(day.string[: day.start()]), "[0-9]*", "[0-9]*", "[0-9]*"))
    found = (path for pattern in patterns for path in glob.iglob(os.path.join(pattern, f"rollout-*-{thread}.jsonl")))
    return next(filter(os.path.isfile, found), None)
