"""Streams a JSON Lines file, one record at a time."""

import io
import json
import os
from collections.abc import Iterator
from typing import TextIO

from ctxtest.errors import ContextTestError
from ctxtest.runs.transcripts.fields import Record

MAX_FILE_BYTES = 2_000_000_000
MAX_LINE_CHARACTERS = 8_000_000
"""In characters. Parsing takes up to ten bytes for each, and no model takes in a tenth as much at once."""


def records(path: str) -> Iterator[tuple[int, Record | str]]:
    """Each line's number, with its record or with a sentence on why it has none. Blank lines are left out."""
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
    """The records among a file's first lines."""
    for number, record in records(path):
        if not isinstance(record, str):
            yield record
        if number >= lines:
            return


def refuse_if_too_large(path: str) -> None:
    if os.path.isfile(path) and os.path.getsize(path) > MAX_FILE_BYTES:
        raise ContextTestError(
            f"{path} is larger than {MAX_FILE_BYTES // 10**9} GB, the limit for a transcript. Leave it out."
        )


def _lines(file: TextIO) -> Iterator[str | None]:
    while line := file.readline(MAX_LINE_CHARACTERS + 1):
        is_too_long = len(line) > MAX_LINE_CHARACTERS and not line.endswith("\n")
        while is_too_long and line and not line.endswith("\n"):
            line = file.readline(1 << 20)
        yield None if is_too_long else line


def _parse(number: int, line: str) -> Record | str:
    try:
        record = json.loads(line.lstrip("\ufeff"))  # Files that were joined can have a BOM on any line.
    except (ValueError, RecursionError):
        is_cut = line.startswith("{") and not line.endswith("\n")
        return f"Line {number} is cut off." if is_cut else f"Line {number} is not JSON."
    return record if isinstance(record, dict) else f"Line {number} is not a JSON object."
