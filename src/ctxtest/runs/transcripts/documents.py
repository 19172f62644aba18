"""The records of a session that is saved as one JSON object, with a list under `messages`."""

import io
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from ctxtest.errors import ContextTestError
from ctxtest.runs.transcripts.records import Record

MAX_DOCUMENT_BYTES = 200_000_000
"""It is held in memory whole."""
MAX_HEADER_CHARACTERS = 1_000_000
_START = re.compile(r"\s*(?:Exporting session: \w+\s*)?\{")  # OpenCode prints those words to stderr first.
_SPACE = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


def document_head(path: str) -> list[Record]:
    """Return the header of a document and its first messages, or nothing if the file is no such document."""
    found = islice(_records(_text(path, MAX_HEADER_CHARACTERS)), 3)
    return [record for _, record in found if not isinstance(record, str)]


def document_records(path: str) -> Iterator[tuple[int, Record | str]]:
    """Yield the header, which is all that comes before `messages`, and then each message, with the line it starts on.

    A sentence takes the place of what cannot be read.
    """
    if os.path.getsize(path) > MAX_DOCUMENT_BYTES:
        limit = f"{MAX_DOCUMENT_BYTES // 10**6} MB"
        raise ContextTestError(f"{path} is larger than {limit}, the limit for one JSON document. Leave it out.")
    return _records(_text(path, MAX_DOCUMENT_BYTES))


def _text(path: str, most: int) -> str:
    try:
        with (
            open(path, "rb") as raw,
            io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)), errors="replace") as file,
        ):
            return file.read(most)
    except OSError as error:
        raise ContextTestError(f"{path}: cannot be read: {error.strerror}.") from error


def _records(text: str) -> Iterator[tuple[int, Record | str]]:
    opening = _header(text)
    if opening is None:
        return
    header, offset = opening
    yield 1, header
    line, counted = 1, 0
    while True:
        offset = _next_value(text, offset)
        line += text.count("\n", counted, offset)
        counted = offset
        if text.startswith("]", offset):
            break
        try:
            message, offset = _DECODER.raw_decode(text, offset)
        except (ValueError, RecursionError):
            yield line, f"The file is cut off or broken from line {line} on."
            return
        yield line, message if isinstance(message, dict) else f"Line {line} is not a JSON object."
    if text.find('"messages"', offset) >= 0:
        yield line, f"Another session follows line {line}, and was not read. Give each a file of its own."


def _header(text: str) -> tuple[Record, int] | None:
    """Return the keys before `messages`, and the offset inside that list. None if there is no such list."""
    start = _START.match(text)
    if start is None:
        return None
    header: Record = {}
    offset = start.end()
    with suppress(ValueError, RecursionError):
        while True:
            key, offset = _DECODER.raw_decode(text, _next_value(text, offset))
            offset = _next_value(text, offset)
            if key == "messages" and text.startswith("[", offset):
                return header, offset + 1
            header[str(key)], offset = _DECODER.raw_decode(text, offset)
    return None


def _next_value(text: str, offset: int) -> int:
    """Return the offset after the spaces and separators at `offset`."""
    space = _SPACE.match(text, offset)
    return space.end() if space else offset
