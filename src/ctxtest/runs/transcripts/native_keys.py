"""The keys of our own format, with their types. A misspelt one must not read as an action that never happened."""

from typing import Annotated, Any, Literal

import msgspec

from ctxtest.runs.events import CallStatus
from ctxtest.runs.transcripts.records import MAX_NUMBER, Record, time_at

_Number = Annotated[float, msgspec.Meta(ge=0, lt=MAX_NUMBER)]
_Name = Annotated[str, msgspec.Meta(min_length=1)]
_Class = Literal["read", "search", "write", "edit", "shell", "subagent", "skill", "web"]


class _Path(msgspec.Struct):
    """An entry of `reads` or `writes` that is written as an object."""

    path: _Name


class _Keys(msgspec.Struct):
    """The keys of an event and of the closing record. Any may be null."""

    kind: Literal["user", "message", "tool", "context", "end"] | None = None
    status: CallStatus | None = None
    time: str | _Number | None = None
    classes: list[_Class] | None = None
    command: str | list[str] | None = None
    blind: list[_Name | dict[str, Any]] | None = None
    name: str | None = None
    text: str | None = None
    agent: str | None = None
    subagent: str | None = None
    cwd: str | None = None
    file: str | None = None
    service_error: str | None = None
    input: Any = None
    output: Any = None
    commands: list[str] | None = None
    skills: list[str] | None = None
    models: list[str] | None = None
    reads: list[_Name | _Path] | None = None
    writes: list[_Name | _Path] | None = None
    line: _Number | None = None
    waited: _Number | None = None
    tokens: _Number | None = None
    cost_usd: _Number | None = None
    seconds: _Number | None = None
    is_read_only: bool | None = None
    is_question: bool | None = None
    is_answer: bool | None = None
    is_accepted: bool | None = None
    has_reply: bool | None = None


_KNOWN_KEYS = frozenset(_Keys.__struct_fields__)


def fault_in(record: Record) -> str | None:
    """Return what is wrong with a record, as the rest of a sentence that begins with its line, or None.

    The sentence is our own, since those of msgspec quote the transcript.
    """
    if record.get("kind") is None:
        return "has no `kind`"
    if any(not key.startswith("x_") for key in record.keys() - _KNOWN_KEYS):
        return "has an unknown key. Keys of your own must begin with `x_`"
    known = {key: value for key, value in record.items() if key in _KNOWN_KEYS}
    if _is_valid(known):
        return None
    wrong_key = next(key for key, value in known.items() if not _is_valid({key: value}))
    return f"has a wrong value for `{wrong_key}`"


def _is_valid(record: Record) -> bool:
    """Return whether each key has a value of its type."""
    try:
        msgspec.convert(record, _Keys)
    except (msgspec.ValidationError, UnicodeEncodeError):  # The second is for a lone surrogate in a key.
        return False
    # msgspec reads only RFC 3339, and the format allows all of ISO 8601.
    return record.get("time") is None or time_at(record, "time") is not None
