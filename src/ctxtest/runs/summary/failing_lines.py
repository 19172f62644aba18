"""Picks from a log of `validate` the line that best says why it failed."""

import os
import re
from collections.abc import Sequence
from typing import IO

from ctxtest.wording import shorten

MAX_TAIL_BYTES = 64_000
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_ENDING = re.compile(r"\[(exited with -?\d+|timed out after .*)\]")
_COMPLAINT = re.compile(r"(?i)error|fail|assert|panic|not found|no such|no module|cannot|missing|expected|not ok")
# Test runners and task runners end with totals and notes of their own, which are the same whatever went wrong.
_TOTALS = re.compile(r"(?i)\b\d+ (fail|error)|^FAILED \(|^FAIL(\t|$)|^# fail|^make.*\*\*\* \[|complete log|ELIFECYCLE")


def last_lines(log: IO[bytes]) -> list[str]:
    """Return the lines at the end of a log, without colours and empty lines."""
    start = max(log.seek(0, os.SEEK_END) - MAX_TAIL_BYTES, 0)
    log.seek(start)
    lines = _COLOUR.sub("", log.read().decode(errors="replace")).splitlines()
    whole_lines = lines[1:] if start else lines
    return [line.rstrip() for line in whole_lines if line.strip()]


def failing_line(lines: Sequence[str], commands: Sequence[str]) -> str | None:
    """Return the command that failed and its most telling line of output, or None for an empty log."""
    start = _last_command(lines, commands)
    output = list(lines if start is None else lines[start + 1 :])
    ending = _ENDING.fullmatch(output[-1]) if output else None
    parts = []
    if ending:
        output.pop()
        command = "validate" if start is None else f"`{shorten(lines[start].removeprefix('$ '))}`"
        parts.append(f"{command} {ending[1]}")
    complaints = [line for line in output if _is_complaint(line)]
    parts += [shorten(line.strip(), 300) for line in (complaints or output)[-1:]]
    return ": ".join(parts) or None


def failing_index(lines: Sequence[str], commands: Sequence[str]) -> int:
    """Return the index of the last command's most telling line, or else of the last line."""
    start = _last_command(lines, commands)
    output = range(0 if start is None else start + 1, len(lines))
    return next((index for index in reversed(output) if _is_complaint(lines[index])), len(lines) - 1)


def _last_command(lines: Sequence[str], commands: Sequence[str]) -> int | None:
    echoes = {f"$ {command}".splitlines()[0].rstrip() for command in commands}
    return max((index for index, line in enumerate(lines) if line in echoes), default=None)


def _is_complaint(line: str) -> bool:
    return bool(_COMPLAINT.search(line)) and not _TOTALS.search(line)
