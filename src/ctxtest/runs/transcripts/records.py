"""The records of a JSON Lines file, read one at a time, and their fields.

A field that is absent, or of another type than the one asked for, reads as empty.
"""

import io
import json
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TextIO

from ctxtest.errors import ContextTestError
from ctxtest.files import paths
from ctxtest.formats.value_types import value_at
from ctxtest.runs.events import PathUse

Record = dict[str, object]

MAX_NUMBER = 1e18
MAX_FILE_BYTES = 2_000_000_000
MAX_LINE_CHARACTERS = 8_000_000
"""Parsing takes up to ten bytes for each, and no model takes in a tenth as much at once."""


def text_at(value: object, *keys: str) -> str:
    """Return the string under these nested keys, or ""."""
    found = value_at(value, *keys)
    return found if isinstance(found, str) else ""


def record_at(value: object, *keys: str) -> Record:
    """Return the object under these nested keys, or an empty one."""
    found = value_at(value, *keys)
    return found if isinstance(found, dict) else {}


def list_at(value: object, *keys: str) -> list[object]:
    """Return the list under these nested keys, or an empty one."""
    found = value_at(value, *keys)
    return found if isinstance(found, list) else []


def texts_at(value: object, *keys: str) -> list[str]:
    """Return the strings in the list under these nested keys."""
    return [each for each in list_at(value, *keys) if isinstance(each, str)]


def number_at(value: object, *keys: str) -> float | None:
    """Return the count, time or price under these nested keys, or None. It is never negative, infinite or NaN.

    A number in quotes is read as that number.
    """
    found = value_at(value, *keys)
    if isinstance(found, str) and re.fullmatch(r"[0-9]{1,18}(\.[0-9]+)?", found):
        found = float(found)
    if isinstance(found, bool) or not isinstance(found, int | float):
        return None
    return found if 0 <= found < MAX_NUMBER else None


def is_failing_code(code: object) -> bool:
    """Return whether an exit code, which may be in quotes, is other than 0. None is no code, and so no failure."""
    return code is not None and number_at(code) != 0


def total_of(value: object, *names: str) -> int | None:
    """Return the sum of the counts that have these names, or None if none is there."""
    counts = [count for name in names if (count := number_at(value, name)) is not None]
    return int(sum(counts)) if counts else None


def time_at(value: object, *keys: str) -> float | None:
    """Return a time in seconds since the epoch, from ISO 8601 or from a number."""
    number = number_at(value, *keys)
    if number is not None:
        return number
    try:
        moment = datetime.fromisoformat(text_at(value, *keys))
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return None


def content_at(value: object, *keys: str) -> str:
    """Return a message's text, which is either a string or a list of blocks with a `text`."""
    texts = (block if isinstance(block, str) else text_at(block, "text") for block in list_at(value, *keys))
    return text_at(value, *keys) or "\n".join(filter(None, texts))


def as_text(value: object) -> str:
    """Return a string as it is, None as "", and anything else as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    try:
        return json.dumps(value, ensure_ascii=False)
    except RecursionError:
        return ""


def resolve(path: str, cwd: str | None = None) -> str:
    """Return `path` normalized, with `/`, and joined to `cwd`. A transcript from Windows may be read anywhere."""
    if path[1:3] == ":\\" or path.startswith("\\\\") or (cwd and cwd[1:2] == ":"):
        path = path.replace("\\", "/")
    if path[1:3] == ":/":
        path = path[0].upper() + path[1:]
    return paths.normalize(paths.join(cwd, path) if cwd and not path.startswith("~/") else path)


def named_file(path: str, folder: str | None) -> tuple[PathUse, ...]:
    """Return the use of the file that a call names. A call that names none may have used any."""
    return (PathUse(resolve(path, folder)),) if path else (PathUse("*", is_glob=True, is_certain=False),)


def records(path: str) -> Iterator[tuple[int, Record | str]]:
    """Yield each line's number, with its record or with a sentence on why it has none. Blank lines are left out."""
    try:
        with (
            open(path, "rb") as raw,
            io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)), errors="replace", newline="\n") as file,
        ):
            for number, line in enumerate(_lines(file), 1):
                if line is None:
                    yield number, f"Line {number} is longer than {MAX_LINE_CHARACTERS:,} characters, and was not read."
                elif not line.isspace():
                    yield number, _parse(number, line)
    except OSError as error:
        raise ContextTestError(f"{path}: cannot be read: {error.strerror}.") from error


def head(path: str, lines: int = 200) -> Iterator[Record]:
    """Yield the records among a file's first lines."""
    for number, record in records(path):
        if not isinstance(record, str):
            yield record
        if number >= lines:
            return


def refuse_if_too_large(path: str) -> None:
    """Raise ContextTestError if the file is larger than MAX_FILE_BYTES."""
    if os.path.isfile(path) and os.path.getsize(path) > MAX_FILE_BYTES:
        raise ContextTestError(
            f"{path} is larger than {MAX_FILE_BYTES // 10**9} GB, the limit for a transcript. Leave it out."
        )


def _lines(file: TextIO) -> Iterator[str | None]:
    """Yield each line, or None for one that is too long to hold in memory."""
    while line := file.readline(MAX_LINE_CHARACTERS + 1):
        is_too_long = len(line) > MAX_LINE_CHARACTERS and not line.endswith("\n")
        while is_too_long and line and not line.endswith("\n"):
            line = file.readline(1 << 20)
        yield None if is_too_long else line


def _parse(number: int, line: str) -> Record | str:
    """Return a line's record, or a sentence on why it has none."""
    try:
        record = json.loads(line.lstrip("\ufeff"))  # Files that were joined can have a BOM on any line.
    except (ValueError, RecursionError):
        is_cut = line.startswith("{") and not line.endswith("\n")
        return f"Line {number} is cut off." if is_cut else f"Line {number} is not JSON."
    return record if isinstance(record, dict) else f"Line {number} is not a JSON object."
