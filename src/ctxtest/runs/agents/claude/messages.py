"""The `assistant` and `user` records, which Claude Code's session file and its stream have in common."""

import re
from collections import OrderedDict

from ctxtest.formats.value_types import value_at
from ctxtest.runs.agents.claude import tools
from ctxtest.runs.events import Blind, CallStatus, Event, EventKind
from ctxtest.runs.shell.effects import with_shell_effects
from ctxtest.runs.transcripts.reader import Reader
from ctxtest.runs.transcripts.records import Record, as_text, content_at, list_at, record_at, text_at, total_of
from ctxtest.runs.transcripts.service_errors import service_error, status_in

UNNAMED = "subagent"
"""The name of a subagent whose type the transcript does not give."""
INTERRUPTED = "[Request interrupted by user"
TOKEN_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
_NOT_TYPED = ("<local-command-", "<task-notification>", "<bash-", "<ide_", "<teammate-message", INTERRUPTED)
_SILENT_BLOCKS = ("thinking", "redacted_thinking", "fallback")
_ACTION_KEYS = frozenset({"command", "tool", "toolName", "tool_name", "input", "path", "file_path", "message"})


class ClaudeReader(Reader):
    """What the readers of Claude Code's session file and of its stream share."""

    tool_names = tools.TOOL_NAMES

    def begin(self) -> None:
        self.speaker = self.agent
        """The agent whose record this is."""
        self.delegations: set[str] = set()
        """The ids of calls that may have started a subagent whose steps have not been found."""
        self._uncertain: OrderedDict[str, tuple[str, str | None]] = OrderedDict()
        """The line and folder of each waiting shell call whose reads and writes become certain if it succeeds."""
        self._launched: dict[str, Event] = {}
        """The Skill calls that wait for their skill's body, by id."""
        self._last_wait = 0.0

    def event(self, kind: EventKind, name: str = "", text: str = "") -> Event:
        return Event(self.path, self.line, kind, self.speaker, self.time, name=name, text=text)

    def outcome(self, record: Record, call_id: str) -> tuple[Record, Record]:
        """Return the structured result that comes with a call's text, and the permission decision."""
        raise NotImplementedError

    def read_text(self, record: Record, text: str) -> None:
        """Take in the text of a `user` record."""
        raise NotImplementedError

    def conclude(self, call_id: str, call: Event, details: Record) -> Event:
        """Return the call with what only this format knows of it."""
        raise NotImplementedError

    def read_unknown(self, record: Record) -> None:
        """Note a gap if a record of an unknown type could hold an action. Titles, modes and the like are flat."""
        if record.keys() & _ACTION_KEYS or any(each and isinstance(each, dict | list) for each in record.values()):
            self.gap(f"Line {self.line} is a record of an unknown type, which could hold an action.")

    def read_assistant(self, record: Record) -> None:
        """Take in an `assistant` record: messages, calls, or an error of the service."""
        self.settle_skills(self.speaker)
        model = text_at(record, "message", "model")
        if record.get("isApiErrorMessage") or record.get("is_api_error_message") or text_at(record, "error"):
            self._read_api_error(record)
            return
        if model == "<synthetic>":
            return
        self.pending_error = None
        if self.speaker == self.agent:
            self.answered_by(model)
        for block in self._blocks(record):
            kind = text_at(block, "type")
            self.has_reply = True
            if kind == "text" and isinstance(value_at(block, "text"), str):
                self.emit(self.event(EventKind.MESSAGE, text=text_at(block, "text")))
            elif kind.endswith("tool_use") and text_at(block, "name"):
                self._read_call(block)
            elif kind.endswith("tool_result"):
                self._read_result(record, block)
            elif kind not in _SILENT_BLOCKS:
                self.gap(f"Line {self.line} holds an unknown kind of content, which could be an action.")

    def _read_api_error(self, record: Record) -> None:
        """Take in the error that Claude Code gave up on, which it writes as a message of the assistant."""
        text = content_at(record, "message", "content")
        status = total_of(record, "apiErrorStatus") or total_of(record, "api_error_status") or status_in(text)
        # With no status, it is Claude Code's own verdict on what the run sent, such as an image that is too large.
        is_own_doing = text_at(record, "error") in ("invalid_request", "max_output_tokens") and status is None
        error = None if is_own_doing else service_error(self.line, status, text)
        if self.speaker == self.agent:
            self.pending_error = error
        elif error:
            self.pending_error = None
            self.gap(f"The model's service ended a subagent early, at line {self.line}.", Blind.SUBAGENT_STEPS)

    def read_user(self, record: Record) -> None:
        """Take in a `user` record: results of calls, a prompt, or text that Claude Code sends in the user's name."""
        blocks = self._blocks(record)
        results = [block for block in blocks if text_at(block, "type") == "tool_result"]
        texts = [text_at(block, "text") for block in blocks if text_at(block, "type") == "text"]
        for block in results:
            self._read_result(record, block)
        typed = [text for text in texts if not is_injected(text)]
        if results:
            self._emit_notes(texts)
        elif typed:
            self._emit_notes([text for text in texts if is_injected(text)])
            self.read_text(record, "\n".join(typed))
        elif blocks:
            self.read_text(record, "\n".join(texts))

    def _emit_notes(self, texts: list[str]) -> None:
        for text in texts:
            self.emit(self.event(EventKind.CONTEXT, "note", text))

    def _blocks(self, record: Record) -> list[object]:
        """Return the content blocks of a message. Plain text is one block."""
        content = value_at(record, "message", "content")
        if not isinstance(content, str | list):
            self.gap(f"Line {self.line} is a message with no content.")
        return [{"type": "text", "text": content}] if isinstance(content, str) else list_at(content)

    def _read_call(self, block: object) -> None:
        call_id, arguments = text_at(block, "id"), value_at(block, "input")
        call = tools.describe(self.event(EventKind.TOOL, text_at(block, "name")), arguments, self.folder)
        self.hold(call_id, call)
        if call.subagent is not None:
            self.delegations.add(call_id)
        # Success settles what a shell line did, unless it only says that the line was started.
        is_awaited = call.name == "Bash" and not value_at(arguments, "run_in_background")
        has_line = call.commands[:1] != ("",)
        if is_awaited and has_line and not all(use.is_certain for use in call.reads + call.writes):
            self._uncertain[call_id] = text_at(arguments, "command"), self.folder
        while self._uncertain and not self.held(next(iter(self._uncertain))):
            self._uncertain.popitem(last=False)

    def _read_result(self, record: Record, block: object) -> None:
        call_id = text_at(block, "tool_use_id")
        call = self.held(call_id)
        if not call:
            if not self.backlog.has_overflowed:
                self.gap(f"Line {self.line} is the result of a call that the transcript does not hold.")
            return
        details, decision = self.outcome(record, call_id)
        output = content_at(block, "content") or as_text(value_at(block, "content") or None)
        call = call._replace(status=tools.status_of(block, decision), output=output)
        shell_line = self._uncertain.pop(call_id, None)
        if shell_line and call.status is CallStatus.OK and not details.get("backgroundTaskId"):
            call = with_shell_effects(call, *shell_line, succeeded=True)
        if call.subagent is not None and call.status is not CallStatus.OK and not _may_have_run(call, decision):
            self.delegations.discard(call_id)
        if details.get("status") == "forked":
            call = call._replace(subagent="", classes=call.classes | {"subagent"})
            self.delegations.add(call_id)
        call = self.conclude(call_id, self._with_user(call, decision), details)
        self._settle_call(call_id, call, details)

    def _with_user(self, call: Event, decision: Record) -> Event:
        """Return the call with the user's part in it: whether they saw it or accepted it, and how long it waited."""
        is_by_user = tools.is_by_user(decision)
        if call.is_question and call.status is not CallStatus.OK and not is_by_user:
            return call._replace(is_question=False, text="")  # Nobody saw it.
        call = call._replace(is_accepted=is_by_user and call.status is not CallStatus.DENIED)
        # Nothing records when a dialog closed, so a call that takes time of its own counts as work throughout.
        is_instant = call.status is CallStatus.DENIED or call.classes in ({"read"}, {"write"}, {"edit"}, {"skill"})
        if (call.is_question or (is_by_user and is_instant)) and call.time is not None and self.time is not None:
            call = call._replace(waited=max(0.0, self.time - max(call.time, self._last_wait)))
            self._last_wait = self.time
        return call

    def _settle_call(self, call_id: str, call: Event, details: Record) -> None:
        """Release a call that has its result, unless it is a skill whose body is still to come."""
        if "skill" in call.classes and call.name != "Bash" and call.status is CallStatus.OK:
            call = call._replace(skills=tools.skill_names(text_at(details, "commandName"), *call.skills))
            if call.subagent is None:
                self._launched[call_id] = call  # Its body, which names its folder, is yet to come.
                return
        self.settle(call_id, call)
        if call.is_question and call.status is CallStatus.OK:
            answers = "\n".join(map(as_text, record_at(details, "answers").values()))
            self.emit(self.event(EventKind.USER, text=answers or call.output)._replace(is_answer=True))

    def read_skill_body(self, text: str, call_id: str = "") -> bool:
        """Take in a skill's body, and return whether a Skill call waited for it.

        That call stands for the skill, so that it counts once.
        """
        call_id = call_id or next((key for key, call in self._launched.items() if call.agent == self.speaker), "")
        call = self._launched.pop(call_id, None)
        if call:
            self.settle(call_id, call._replace(skills=tools.skill_names(*call.skills, tools.folder_of_skill(text))))
            self.emit(self.event(EventKind.CONTEXT, "skill", text))
        return call is not None

    def settle_skills(self, agent: str | None = None) -> None:
        """Release the Skill calls of one agent, or of all, whose body never came."""
        for call_id in [key for key, call in self._launched.items() if agent in (None, call.agent)]:
            self.settle(call_id, self._launched.pop(call_id))

    def finish(self) -> None:
        self.settle_skills()
        if self.delegations:
            self.blind(Blind.SUBAGENT_STEPS, "A subagent was started, and its steps were not found.")


def _may_have_run(call: Event, decision: Record) -> bool:
    """Return whether a subagent whose call failed may have taken steps first."""
    is_refused = call.output.startswith(("<tool_use_error>", "Agent type "))
    return not is_refused and (call.status is CallStatus.ERROR or decision.get("source") == "user_abort")


def is_injected(text: str) -> bool:
    """Return whether Claude Code wrote this text itself, and sent it in the user's name."""
    is_reminder = text.startswith("<system-reminder>") and text.rstrip().endswith("</system-reminder>")
    return is_reminder or text.startswith(_NOT_TYPED)


def tagged(text: str, tag: str) -> str:
    """Return what is between `<tag>` and `</tag>`, or ""."""
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def slash_command(text: str) -> str:
    """Return the name of the typed command or preloaded skill that this text stands for, or ""."""
    return tagged(text, "command-name") if re.match(r"\s*<command-(name|message|args)>", text) else ""


def tokens_of_models(record: Record, key: str = "modelUsage") -> int | None:
    """Return the tokens of all the models under `key`, or None if none has a count."""
    names = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens")
    counts = [total_of(model, *names) for model in record_at(record, key).values()]
    known = [count for count in counts if count is not None]
    return sum(known) if known else None
