"""Codex's code mode, in which the model calls tools from a script.

The script's text is the only trace of a call that was blocked, so its calls are matched with the items that follow.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ctxtest.runs.agents.codex.calls import SHELL_TOOLS, from_call, is_blocked
from ctxtest.runs.events import CallStatus, Event, EventKind
from ctxtest.runs.transcripts.reader import Reader
from ctxtest.runs.transcripts.records import text_at

_TOKEN = re.compile(
    r"""//[^\n]*+ | /\*.*?(?:\*/|\Z)
    | "(?:[^"\\\n]++|\\.)*+"? | '(?:[^'\\\n]++|\\.)*+'? | `(?:[^`\\]++|\\.)*+`?
    | [\w$]++ | \S""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_BRANCH_TOKENS = frozenset({"if", "?", "catch", "switch", "&"})
_MAX_TOKENS = 20_000


class ScriptCall(NamedTuple):
    """One `tools.NAME(argument)` in a script."""

    name: str
    argument: str | dict[str, object] | None
    """None stands for whatever the script computes, also as a value."""


class Script(NamedTuple):
    """The tool calls that are written in a script."""

    calls: list[ScriptCall]
    has_branches: bool
    """A call that is written in it may never have been made."""


def parse_script(text: str) -> Script:
    """Return the tool calls in a script's JavaScript."""
    found = (match[0] for match in _TOKEN.finditer(text) if not match[0].startswith(("//", "/*")))
    tokens = list(islice(found, _MAX_TOKENS))
    padded = tokens + [""] * 8  # So that looking ahead never passes the end.
    return Script(list(_calls(padded)), has_branches=not _BRANCH_TOKENS.isdisjoint(tokens))


def _calls(tokens: list[str]) -> Iterator[ScriptCall]:
    """Yield each `tools.NAME(...)`, with its argument where that is a literal or a constant string."""
    constants: dict[str, str | None] = {}
    for index, token in enumerate(tokens):
        if token == "const" and tokens[index + 2] == "=" and tokens[index + 4] == ";":
            constants[tokens[index + 1]] = _string(tokens[index + 3])
        elif token == "tools" and tokens[index + 1] == "." and tokens[index + 3] == "(":
            name, first, after = tokens[index + 2], tokens[index + 4], tokens[index + 5]
            if first == "{":
                yield ScriptCall(name, _object(tokens, index + 4, constants))
            elif after == ")":
                yield ScriptCall(name, _string(first) or constants.get(first))
            else:
                yield ScriptCall(name, None)


def _object(tokens: list[str], start: int, constants: dict[str, str | None]) -> dict[str, object]:
    """Return the keys of the object literal that begins at `start`. A computed value is None."""
    fields: dict[str, object] = {}
    depth = 0
    for index in range(start, min(start + 500, len(tokens) - 4)):
        if tokens[index] in ("{", "[", "("):
            depth += 1
        elif tokens[index] in ("}", "]", ")"):
            depth -= 1
        if not depth:
            break
        key, colon, value, after = tokens[index + 1 : index + 5]
        if depth == 1 and tokens[index] in ("{", ",") and key != "}":
            plain = (_string(value) or constants.get(value)) if after in (",", "}") else None
            fields[_string(key) or key] = plain if colon == ":" else constants.get(key)
    return fields


def _string(token: str) -> str | None:
    """Return the value of a string literal, or None for another token or a template with a computed part."""
    if not token.startswith(("'", '"', "`")) or (token[0] == "`" and "${" in token):
        return None
    return _ESCAPE.sub(_unescape, token[1:-1])


def _unescape(match: re.Match[str]) -> str:
    """Return the character that an escape in a JavaScript string stands for."""
    code = match[1] or match[2]
    if code:
        return chr(int(code, 16))
    return _ESCAPED.get(match[3], match[3])


_LEAVE_ITEMS = (*SHELL_TOOLS, "apply_patch")
_MAX_PLACES = 100


class RunningScript:
    """A script that has begun, and the calls of it for which an item has come.

    It keeps a place open before each item, so that a blocked call can be put where the script made it.
    """

    def __init__(self, reader: Reader, call_id: str, text: str) -> None:
        self._reader, self._id, self._script = reader, call_id, parse_script(text)
        self._start, self._folder = reader.event(EventKind.TOOL), reader.folder
        self._place_after: dict[int, int] = {}
        """For each call that has an item, by its index, the open place that follows that item."""
        self._places = 0
        self._keep_place()

    def take(self, event: Event) -> bool:
        """Emit an item's event if the script has a call that it can be from, and return whether it has."""
        calls = self._script.calls
        fitting = [index for index, call in enumerate(calls) if _fits(call, event)]
        if not fitting:
            return False
        index = min(fitting, key=lambda each: (each in self._place_after, _is_computed(calls[each])))
        patch = text_at(calls[index].argument)
        self._reader.emit(event._replace(input=patch or event.input))
        if self._places < _MAX_PLACES:
            self._keep_place()
        self._place_after[index] = self._places - 1
        return True

    def end(self, output: str | None) -> None:
        """Add the calls that left no item, each at its place. `output` is None for a script that never ended."""
        placed: list[list[Event]] = [[] for _ in range(self._places)]
        place, has_failed = 0, (output or "").startswith("Script failed")
        for index, call in enumerate(self._script.calls):
            if index in self._place_after:
                place = max(place, self._place_after[index])
                continue
            status = _status(call, output)
            if self._script.has_branches and status is not CallStatus.DENIED:
                self._reader.gap(f"The script on line {self._start.line} has a call that it may not have made.")
            else:
                event = self._start._replace(name=call.name, status=status, output=(output or "")[:10_000])
                placed[place].append(from_call(event, call.argument, self._folder))
                if has_failed and (status is not CallStatus.OK):
                    self._note_unreached(index)
                    break
        for number, events in enumerate(placed):
            self._settle(f"{self._id}#{number}", events)

    def _note_unreached(self, failed: int) -> None:
        """Note a gap if calls with no item come after the one that failed."""
        if any(index not in self._place_after for index in range(failed + 1, len(self._script.calls))):
            self._reader.gap(f"The script on line {self._start.line} failed, and may have made more of its calls.")

    def _keep_place(self) -> None:
        self._reader.hold(f"{self._id}#{self._places}", self._start._replace(name="exec"))
        self._places += 1

    def _settle(self, key: str, events: list[Event]) -> None:
        """Put events in an open place.

        A command that outlasts its script gets its item later, and waits for it under its own text.
        """
        running = [event for event in events if event.status is CallStatus.UNFINISHED and event.commands]
        done = [event for event in events if event not in running]
        if self._reader.held(key):
            self._reader.settle(key, *done)
        else:
            for event in done:
                self._reader.emit(event)
        for event in running:
            self._reader.hold(running_key(event), event)


def running_key(event: Event) -> str:
    """Return the key under which a command waits for an item that comes after its script has ended."""
    return f"running {''.join(event.commands[:1])}"


def _is_computed(call: ScriptCall) -> bool:
    """Return whether the script works out the call's argument, so that its text does not show it."""
    return not (text_at(call.argument) or text_at(call.argument, "cmd"))


def _fits(call: ScriptCall, event: Event) -> bool:
    """Return whether an item's event can be from this call."""
    if event.commands:
        return call.name in SHELL_TOOLS and text_at(call.argument, "cmd") in ("", event.commands[0])
    return call.name == event.name or (call.name.startswith("web") and "web" in event.classes)


def _status(call: ScriptCall, output: str | None) -> CallStatus:
    """Return how a call that left no item ended, from the output of its whole script."""
    if output is None:
        return CallStatus.UNFINISHED
    if call.name in _LEAVE_ITEMS and is_blocked(output):
        return CallStatus.DENIED
    if output.startswith("Script failed"):
        return CallStatus.ERROR
    return CallStatus.UNFINISHED if call.name in _LEAVE_ITEMS else CallStatus.OK
