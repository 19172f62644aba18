"""The keys of our own format. A misspelt one must not read as an action that never happened."""

from collections.abc import Callable

from ctxtest.runs.events import CLASSES, CallStatus, EventKind
from ctxtest.runs.transcripts.records import Record, number_at, text_at, time_at

_FLAGS = ("is_read_only", "is_question", "is_answer", "is_accepted")
_Test = Callable[[object], object]


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _list_of(test: _Test) -> _Test:
    return lambda value: isinstance(value, list) and all(map(test, value))


_KEYS: dict[str, _Test] = {
    "kind": lambda value: value in (*EventKind, "end"),
    "status": lambda value: value in tuple(CallStatus),
    "time": lambda value: time_at(value) is not None,
    "classes": _list_of(lambda value: value in CLASSES),
    "command": lambda value: _is_text(value) or _list_of(_is_text)(value),
    "blind": _list_of(bool),
    **dict.fromkeys(("name", "text", "agent", "subagent", "cwd", "file", "service_error"), _is_text),
    **dict.fromkeys(("input", "output"), lambda _: True),
    **dict.fromkeys(("commands", "skills", "models"), _list_of(_is_text)),
    **dict.fromkeys(("reads", "writes"), _list_of(lambda value: text_at(value) or text_at(value, "path"))),
    **dict.fromkeys(("line", "waited", "tokens", "cost_usd", "seconds"), lambda value: number_at(value) is not None),
    **dict.fromkeys((*_FLAGS, "has_reply"), lambda value: isinstance(value, bool)),
}


def fault_in(record: Record) -> str | None:
    """Return what is wrong with a record, as the rest of a sentence that begins with its line, or None."""
    if record.get("kind") is None:
        return "has no `kind`"
    for key, value in record.items():
        if key not in _KEYS and not key.startswith("x_"):
            return "has an unknown key. Keys of your own must begin with `x_`"
        if key in _KEYS and value is not None and not _KEYS[key](value):
            return f"has a wrong value for `{key}`"
    return None
