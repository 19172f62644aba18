"""Our own JSON Lines, which docs/transcripts.md specifies: a header, one record an event, and a closing record."""

from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.formats.value_types import value_at
from ctxtest.runs.events import CLASSES, Blind, Blindness, CallStatus, Event, EventKind, PathUse, Transcript, Usage
from ctxtest.runs.shell.effects import skills_read, with_shell_effects
from ctxtest.runs.transcripts.native_keys import fault_in
from ctxtest.runs.transcripts.reader import Reader
from ctxtest.runs.transcripts.records import (
    Record,
    as_text,
    list_at,
    number_at,
    resolve,
    text_at,
    texts_at,
    time_at,
    total_of,
)

FORMAT = "context-test-events"
VERSION = 1
_BLIND = {each.name.lower(): each for each in Blind}


def header_record(transcript: Transcript) -> Record:
    """Return the first record for a transcript that has given its first event, and so knows its `cwd` and `session`."""
    return _given(
        {
            "format": FORMAT,
            "version": VERSION,
            "cwd": transcript.cwd,
            "session": transcript.session,
            "is_subagent": transcript.is_subagent or None,
            "blind": [],
        }
    )


def event_record(event: Event) -> Record:
    """Return the record for an event, without the fields that have their default value."""
    # A reader works out the classes and skills of a call that does not state them.
    always = ("kind", "classes", "skills") if event.kind is EventKind.TOOL else ("kind",)
    defaults = Event._field_defaults
    record: Record = {}
    for key, value in event._asdict().items():
        if key in always or key not in defaults or value != defaults[key]:
            record[key] = _stored(value)
    return record


def closing_record(transcript: Transcript) -> Record:
    """Return the last record for a transcript that has been read to its end."""
    blind = [_given({**each._asdict(), "what": each.what.name.lower()}) for each in transcript.blindness]
    record = {"kind": "end", **transcript.usage._asdict(), "has_reply": transcript.has_reply, "blind": blind}
    return record | _given({"service_error": transcript.service_error, "models": list(transcript.models) or None})


def _given(record: Record) -> Record:
    """Return `record` without the keys whose value is None."""
    return {key: value for key, value in record.items() if value is not None}


def _stored(value: object) -> object:
    """Return the value of an event's field as JSON data."""
    if isinstance(value, PathUse):
        is_placed = paths.is_absolute(value.path)
        if is_placed and value.is_certain and not value.is_glob:
            return value.path
        return {**value._asdict(), "is_placed": is_placed}
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, tuple):
        return [_stored(each) for each in value]
    return value


class NativeEvents(Reader):
    """The reader of our own format. A file may hold several runs, each with a header and a closing record."""

    format = "events"

    @classmethod
    def recognizes(cls, record: Record) -> bool:
        return record.get("format") == FORMAT

    def begin(self) -> None:
        self._is_open = False
        self._declares_blindness = False
        self._kinds: set[EventKind] = set()
        self._started: set[str] = set()
        self._agents: set[str] = set()
        self._endings: list[Record] = []
        self._event_count = 0
        self._run_start = 0
        """How many events come before the latest header. A gap's position counts from there."""

    def read(self, record: Record) -> None:
        if self.recognizes(record):
            self._read_header(record)
            return
        fault = fault_in(record)
        if fault:
            self.gap(f"Line {self.line} {fault}.")
        elif record["kind"] == "end":
            self._read_ending(record)
        else:
            self._is_open = True
            self._read_event(record)

    def _read_header(self, record: Record) -> None:
        if record.get("version") != VERSION:
            raise ContextTestError(f'{self.path}:{self.line}: this release reads events with "version": {VERSION}.')
        if self._is_open:
            self.gap(f"The run before line {self.line} has no closing record.")
        self._run_start = self._event_count
        self._is_open, self._declares_blindness = True, isinstance(record.get("blind"), list)
        self.in_folder(text_at(record, "cwd"))
        self.session = self.session or text_at(record, "session") or None
        self.is_subagent = record.get("is_subagent") is True
        self._read_blindness(record)

    def _read_ending(self, record: Record) -> None:
        self._is_open = False
        self._endings.append(record)
        self.has_reply = bool(record.get("has_reply", self.has_reply))
        self._read_blindness(record)
        for model in texts_at(record, "models"):
            self.answered_by(model)
        error = text_at(record, "service_error") or None
        if any(text_at(each, "why") == error for each in list_at(record, "blind")):  # Stored events list their gaps.
            self.service_error = self.service_error or error
        else:
            self.end_turn_with(error)

    def _read_blindness(self, record: Record) -> None:
        for each in list_at(record, "blind"):
            what = _BLIND.get(text_at(each) or text_at(each, "what"), Blind.ANYTHING)
            why = text_at(each, "why") or f"The transcript says that it may not show {what}."
            position = total_of(each, "position")
            self.blindness.append(Blindness(what, why, None if position is None else self._run_start + position))

    def _read_event(self, record: Record) -> None:
        time = time_at(record, "time")
        self.at_time(time)
        folder = resolve(text_at(record, "cwd"), self.folder) if record.get("cwd") else self.folder
        file, line = self.path, self.line
        if record.get("file") and record.get("line") is not None:  # A stored event cites the agent's own transcript.
            file, line = text_at(record, "file"), total_of(record, "line") or 0
        event = Event(
            file=file,
            line=line,
            kind=EventKind(text_at(record, "kind")),
            agent=text_at(record, "agent") or self.agent,
            time=time,
            status=CallStatus(text_at(record, "status") or "ok"),
            name=text_at(record, "name"),
            classes=frozenset(texts_at(record, "classes")),
            text=text_at(record, "text"),
            input=as_text(record.get("input")),
            output=as_text(record.get("output")),
            commands=tuple(texts_at(record, "commands")),
            reads=tuple(_path_use(each, folder) for each in list_at(record, "reads")),
            writes=tuple(_path_use(each, folder) for each in list_at(record, "writes")),
            skills=tuple(texts_at(record, "skills")),
            subagent=None if record.get("subagent") is None else text_at(record, "subagent"),
            waited=number_at(record, "waited") or 0.0,
            is_read_only=record.get("is_read_only") is True,
            is_question=record.get("is_question") is True,
            is_answer=record.get("is_answer") is True,
            is_accepted=record.get("is_accepted") is True,
        )
        self._note(event)
        self.emit(_completed(event, record, folder) if event.kind is EventKind.TOOL else event)

    def _note(self, event: Event) -> None:
        """Remember what kinds of event and which agents the file shows, for `finish`."""
        self._event_count += 1
        self.has_reply |= event.kind in (EventKind.MESSAGE, EventKind.TOOL)
        self._kinds.add(event.kind)
        self._agents.add(event.agent)
        if event.subagent is not None and event.status is not CallStatus.DENIED:
            self._started.add(event.subagent)

    def finish(self) -> None:
        if self._is_open:
            self.gap(f"The transcript ends at line {self.line}, with no closing record.")
        if self._declares_blindness:
            return
        advice = 'If there were none, put "blind": [] in its header.'
        if EventKind.USER not in self._kinds:
            self.blind(Blind.PROMPTS, f"The transcript has no user events. {advice}")
        if EventKind.CONTEXT not in self._kinds:
            for what in (Blind.INSTRUCTIONS, Blind.INSTRUCTION_PATHS, Blind.USER_SKILLS):
                self.blind(what, f"The transcript has no context events. {advice}")
        if self._started - self._agents:
            self.blind(Blind.SUBAGENT_STEPS, f"The transcript has no events of a subagent that was started. {advice}")

    def total_usage(self, own: Usage, children: list[Usage]) -> Usage:
        def total(key: str) -> float | None:
            values = [number_at(each, key) for each in self._endings]
            if self._is_open or not values or None in values:
                return None
            return sum(filter(None, values))

        tokens = total("tokens")
        seconds = total("seconds") if any("seconds" in each for each in self._endings) else own.seconds
        return Usage(None if tokens is None else int(tokens), total("cost_usd"), seconds)


def _path_use(value: object, folder: str | None) -> PathUse:
    """Return the use that an entry of `reads` or `writes` stands for. It is a path, or an object with one."""
    path = text_at(value) or text_at(value, "path")
    if value_at(value, "is_placed") is not False:
        path = resolve(path, folder)
    is_glob = value_at(value, "is_glob") is True
    is_certain = value_at(value, "is_certain") is not False
    return PathUse(path, is_glob, is_certain)


def _completed(call: Event, record: Record, folder: str | None) -> Event:
    """Return `call` with the classes, skills and shell effects that its record does not state."""
    if "classes" not in record:
        call = call._replace(classes=_implied_classes(call))
    if "skills" not in record:
        call = call._replace(skills=skills_read(call.reads))
    command = text_at(record, "command") or texts_at(record, "command")
    if not command:
        return call
    ran = with_shell_effects(call, command, folder, succeeded=call.status is CallStatus.OK)
    return ran._replace(
        input=call.input or as_text(command),
        classes=ran.classes | call.classes,
        reads=tuple(dict.fromkeys(call.reads + ran.reads)),
        writes=tuple(dict.fromkeys(call.writes + ran.writes)),
        skills=tuple(dict.fromkeys(call.skills + ran.skills)),
        is_read_only=call.is_read_only or ran.is_read_only,
    )


def _implied_classes(call: Event) -> frozenset[str]:
    """Return the classes that follow from what a call did, and from its name."""
    signs = {"read": call.reads, "write": call.writes, "skill": call.skills, "subagent": call.subagent is not None}
    return frozenset(name for name in CLASSES if signs.get(name) or name == call.name.lower())
