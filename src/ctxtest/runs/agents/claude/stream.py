"""The reader of what Claude Code prints with `--output-format stream-json --verbose`."""

import re

from ctxtest.files import paths
from ctxtest.runs.agents.claude import messages
from ctxtest.runs.agents.claude.messages import TOKEN_COUNTS, UNNAMED, tokens_of_models
from ctxtest.runs.events import Blind, CallStatus, Event, EventKind, Usage
from ctxtest.runs.transcripts.records import (
    Record,
    content_at,
    list_at,
    number_at,
    record_at,
    resolve,
    text_at,
    time_at,
    total_of,
)
from ctxtest.runs.transcripts.service_errors import service_error, status_in

_HIDES_NOTHING = ("stream_event", "rate_limit_event", "tool_progress", "tool_use_summary", "auth_status")
_UNSEEN = {
    Blind.PROMPTS: "prompts",
    Blind.INSTRUCTIONS: "injected instructions",
    Blind.INSTRUCTION_PATHS: "which files were loaded as instructions",
    Blind.USER_SKILLS: "skills that the user names or that are preloaded",
}


class ClaudeStream(messages.ClaudeReader):
    """The reader of a stream, which may join several calls of the program."""

    format = "claude-stream"

    @classmethod
    def recognizes(cls, record: Record) -> bool:
        kind = text_at(record, "type")
        return "session_id" in record and (
            (kind in ("system", "result") and "subtype" in record)
            or (kind in ("assistant", "user") and "message" in record)
        )

    def begin(self) -> None:
        super().begin()
        for what, words in _UNSEEN.items():
            self.blind(what, f"Claude Code's stream does not show {words}. Its session file does.")
        self._has_begun, self._is_at_work = False, True
        self._idle_since: float | None = None
        self._types: dict[str, str] = {}
        """The type of each subagent whose steps show, by the id of the call that started it."""
        self._running: set[str] = set()
        self._has_spoken = False
        self._last_said: dict[str, int] = {}
        """The hash of each subagent's latest message, by the id of the call that started it."""
        self._totals = StreamTotals()

    def read(self, record: Record) -> None:
        kind = text_at(record, "type")
        self.session = self.session or text_at(record, "session_id") or None
        self.at_time(time_at(record, "timestamp") or time_at(record, "written_at"))
        if kind in ("assistant", "user"):
            self._read_message(kind, record)
        elif kind == "system":
            self._read_system(record)
        elif kind == "result":
            self._read_last_words(record)
            self._read_failure(record)
            self._totals.add(record)
            self._is_at_work = False
            self._idle_since = None if self._running else self.time
        elif kind not in _HIDES_NOTHING and not kind.startswith("control_"):
            self.read_unknown(record)

    def _read_failure(self, result: Record) -> None:
        """End the turn with a service error, if that is why this `result` record is an error."""
        error, self.pending_error = self.pending_error, None
        if not result.get("is_error"):
            return
        reason, text = text_at(result, "terminal_reason"), text_at(result, "result")
        # Older releases give no reason, or "completed", and call the turn a success that is an error.
        is_unexplained = reason in ("", "completed") and result.get("subtype") == "success"
        if reason == "api_error" or (is_unexplained and text.startswith("API Error")):
            error = service_error(self.line, total_of(result, "api_error_status") or status_in(text), text)
        elif not is_unexplained:
            return
        self.end_turn_with(error)

    def _read_last_words(self, result: Record) -> None:
        """Add a result's text as a message if none showed, as in a stream that was trimmed or written by hand."""
        text = text_at(result, "result")
        if text and self.has_reply and not self._has_spoken and not result.get("is_error"):
            self.emit(self.event(EventKind.MESSAGE, text=text)._replace(agent=self.agent))
            self._has_spoken = True

    def _read_system(self, record: Record) -> None:
        subtype, task = record.get("subtype"), text_at(record, "task_id")
        self._totals.has_side_requests |= subtype in ("compact_boundary", "task_started")
        if subtype == "init":
            self._totals.note_release(text_at(record, "claude_code_version"))
            if not self._has_begun or self.folder is None or self._idle_since is not None:
                self.in_folder(text_at(record, "cwd"))
            if self._idle_since is not None and self.time is not None:
                self.idle(self.time - self._idle_since)
            self._has_begun, self._is_at_work, self._idle_since = True, True, None
        elif subtype == "api_retry":  # A stream that ends here was stopped while it waited for the service.
            self.pending_error = service_error(self.line, total_of(record, "error_status"), "")
        elif subtype == "task_started" and "subagent_type" in record:
            self._running.add(task)
        elif subtype == "task_notification":
            self._running.discard(task)

    def _read_message(self, kind: str, record: Record) -> None:
        if not self._has_begun:
            self._has_begun = True
            self.gap(f"The start of the run, before line {self.line}, is missing: there is no init record.")
        self.speaker = self.agent
        parent = text_at(record, "parent_tool_use_id")
        if parent:
            call = self.held(parent)
            named = text_at(record, "subagent_type") or self._types.get(parent) or (call and call.subagent)
            self.speaker = named or UNNAMED
        if kind == "user":
            self.read_user(record)
            return
        if not parent:
            self._is_at_work = True
            self._has_spoken |= bool(content_at(record, "message", "content"))
        self.read_assistant(record)
        if parent:
            self._totals.note_subagent_reply(record_at(record, "message"))
            self._types[parent] = self.speaker
            self._last_said[parent] = hash(content_at(record, "message", "content"))

    def read_text(self, record: Record, text: str) -> None:
        is_injected = messages.is_injected(text)
        if record.get("isSynthetic") and not is_injected and self.read_skill_body(text):
            return
        if is_injected or record.get("isSynthetic"):
            self.emit(self.event(EventKind.CONTEXT, "note", text))
        elif record.get("parent_tool_use_id"):
            self.emit(self.event(EventKind.CONTEXT, "task", text))
        else:
            self.emit(self.event(EventKind.USER, text=text))  # With --replay-user-messages.

    def outcome(self, record: Record, call_id: str) -> tuple[Record, Record]:
        meta = next((each for each in list_at(record, "tool_result_meta") if text_at(each, "id") == call_id), None)
        return record_at(record, "tool_use_result"), record_at(meta, "permission_decision")

    def conclude(self, call_id: str, call: Event, details: Record) -> Event:
        if call.name == "Bash" and call.agent == self.agent and call.status is not CallStatus.DENIED:
            self._follow_folder(call)
        if call.subagent is None or call.status is not CallStatus.OK:
            return call
        self._totals.has_side_requests = True
        agent = self._types.get(call_id) or text_at(details, "agentType") or call.subagent
        if details.get("totalToolUseCount") == 0:
            self.delegations.discard(call_id)
        # The last words of a subagent in the foreground are only in its caller's result.
        said = content_at(details, "content") or text_at(details, "result")
        if said and hash(said) != self._last_said.get(call_id):
            self.emit(self.event(EventKind.MESSAGE, text=said)._replace(agent=agent or UNNAMED))
        return call._replace(subagent=agent)

    def _follow_folder(self, call: Event) -> None:
        """Update the working folder after a shell call, or forget it where it is uncertain.

        A `cd` lasts into later calls, and only the session file says where it led.
        """
        moves = [each for each in call.commands[1:] or call.commands if re.match(r"(cd|pushd|popd)(\s|$)", each)]
        if not moves:
            return
        plain = re.match(r"""cd\s+(["']?)([\w./][\w./ -]*?)\1\s*(&&|;|\n|$)""", call.commands[0])
        target = resolve(plain[2], self.folder) if plain and len(moves) == 1 else ""
        is_known = target == self.folder or (call.status is CallStatus.OK and paths.is_absolute(target))
        self.folder = target if is_known and self.cwd and paths.is_inside(target, self.cwd) else None

    def finish(self) -> None:
        self.delegations -= self._types.keys()
        super().finish()
        if self._is_at_work:
            self.gap(f"The stream ends at line {self.line}, before the result of its turn.")
        elif self._running:
            self.gap("The stream ends while a subagent is at work.", Blind.SUBAGENT_STEPS)

    def total_usage(self, own: Usage, children: list[Usage]) -> Usage:
        if self._is_at_work:
            return own
        return self._totals.usage._replace(seconds=own.seconds)


_FIRST_TO_RESTORE_TOTALS = (2, 1, 277)
_TURN_USAGE = "model_usage_since_last_result"


class StreamTotals:
    """The tokens and cost of a stream, summed over its turns.

    A result's totals begin with the earlier turns of its own call. Since 2.1.277 they also begin with the spending of
    the session that the call resumed or forked, and a fork has a new id. Before, each call began at zero.
    """

    def __init__(self) -> None:
        self.usage = Usage(0, 0.0)
        """The sum of the turns so far."""
        self.has_side_requests = False
        """A subagent or a compaction used tokens that a result's `usage` leaves out."""
        self._restores_totals = True
        self._last_totals: Usage | None = None
        self._last_session = ""
        self._subagent_replies: dict[str, int] = {}
        """The tokens of each reply to a subagent in this turn, by its id."""

    def note_release(self, version: str) -> None:
        """Note which release of Claude Code writes the results that follow."""
        numbers = tuple(int(number) for number in re.findall(r"\d{1,9}", version)[:3])
        self._restores_totals = not numbers or numbers >= _FIRST_TO_RESTORE_TOTALS

    def note_subagent_reply(self, message: Record) -> None:
        """Note the tokens of one reply to a subagent."""
        self._subagent_replies[text_at(message, "id")] = total_of(message.get("usage"), *TOKEN_COUNTS) or 0

    def add(self, result: Record) -> None:
        """Add the turn that this `result` record ends."""
        totals = Usage(tokens_of_models(result), number_at(result, "total_cost_usd"))
        turn = self._turn_usage(result, totals)
        tokens, cost = _sum(self.usage.tokens, turn.tokens), _sum(self.usage.cost_usd, turn.cost_usd)
        self.usage = Usage(None if tokens is None else int(tokens), cost)
        self._subagent_replies.clear()
        if totals.tokens or totals.cost_usd:  # After a crash, they are zero.
            self._last_totals, self._last_session = totals, text_at(result, "session_id")

    def _turn_usage(self, result: Record, totals: Usage) -> Usage:
        """Return what was spent since the last result."""
        models = record_at(result, _TURN_USAGE)
        if models:
            spent = sum(number_at(model, "costUSD") or 0.0 for model in models.values())
            return Usage(tokens_of_models(result, _TURN_USAGE), None if totals.cost_usd is None else spent)
        tokens, cost = totals.tokens, totals.cost_usd
        if self._last_totals and self._begins_with(self._last_totals, result, totals):
            if tokens is not None:
                tokens -= self._last_totals.tokens or 0
            if cost is not None:
                cost -= self._last_totals.cost_usd or 0.0
        if tokens is None and not self.has_side_requests:  # The oldest releases count only the main thread.
            tokens = total_of(result.get("usage"), *TOKEN_COUNTS)
        return Usage(tokens, cost)

    def _begins_with(self, earlier: Usage, result: Record, totals: Usage) -> bool:
        """Return whether a result's totals include the earlier ones."""
        if (totals.cost_usd or 0) < (earlier.cost_usd or 0) or (totals.tokens or 0) < (earlier.tokens or 0):
            return False
        if self._restores_totals and text_at(result, "session_id") == self._last_session:
            return True
        # Nothing marks a fork, or the start of an older release's call. The tokens that this turn does not explain do.
        main_thread = total_of(result.get("usage"), *TOKEN_COUNTS)
        if main_thread is None or totals.tokens is None or earlier.tokens is None:
            return False
        return totals.tokens - main_thread - sum(self._subagent_replies.values()) >= earlier.tokens


def _sum(first: float | None, second: float | None) -> float | None:
    """Return the sum, or None if either part is unknown."""
    return None if first is None or second is None else first + second
