"""Reads a field of a record by its keys. One that is absent, or of another type, is empty."""

import json
from datetime import UTC, datetime

from ctxtest.files import paths
from ctxtest.files.nested import value_at

Record = dict[str, object]


def text_at(value: object, *keys: str) -> str:
    found = value_at(value, *keys)
    return found if isinstance(found, str) else ""


def record_at(value: object, *keys: str) -> Record:
    found = value_at(value, *keys)
    return found if isinstance(found, dict) else {}


def list_at(value: object, *keys: str) -> list[object]:
    found = value_at(value, *keys)
    return found if isinstance(found, list) else []


def texts_at(value: object, *keys: str) -> list[str]:
    return [each for each in list_at(value, *keys) if isinstance(each, str)]


def number_at(value: object, *keys: str) -> float | None:
    """Never negative, infinite or NaN: these are counts, times and prices."""
    found = value_at(value, *keys)
    return found if isinstance(found, int | float) and not isinstance(found, bool) and 0 <= found < 1e18 else None


def total_of(value: object, *names: str) -> int | None:
    """The sum of those of these counts that are there. None if none is."""
    counts = [count for name in names if (count := number_at(value, name)) is not None]
    return int(sum(counts)) if counts else None


def time_at(value: object, *keys: str) -> float | None:
    """From ISO 8601, or from seconds since the epoch."""
    try:
        moment = datetime.fromisoformat(text_at(value, *keys))
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return number_at(value, *keys)


def content_at(value: object, *keys: str) -> str:
    """A string, or the `text` of a list of blocks."""
    texts = (block if isinstance(block, str) else text_at(block, "text") for block in list_at(value, *keys))
    return text_at(value, *keys) or "\n".join(filter(None, texts))


def as_text(value: object) -> str:
    """A string as it is, and anything else as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    try:
        return json.dumps(value, ensure_ascii=False)
    except RecursionError:
        return ""


def resolve(path: str, cwd: str | None = None) -> str:
    """The path as an event holds it. A transcript from Windows may be read anywhere."""
    if path[1:3] == ":\\" or path.startswith("\\\\") or (cwd and cwd[1:2] == ":"):
        path = path.replace("\\", "/")
    if path[1:3] == ":/":
        path = path[0].upper() + path[1:]
    return paths.normalize(paths.join(cwd, path) if cwd and not path.startswith("~/") else path)
