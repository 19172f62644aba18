"""Opens a transcript of any format, or finds those in folders."""

import os
from collections.abc import Iterator, Sequence

from ctxtest.errors import ContextTestError
from ctxtest.runs.agents.claude.session import ClaudeSession
from ctxtest.runs.agents.claude.stream import ClaudeStream
from ctxtest.runs.agents.codex.rollout import CodexRollout
from ctxtest.runs.agents.codex.stream import CodexStream
from ctxtest.runs.agents.opencode.transcript import OpenCodeRun
from ctxtest.runs.events import MAIN, Transcript
from ctxtest.runs.transcripts.native import NativeEvents
from ctxtest.runs.transcripts.reader import Reader
from ctxtest.runs.transcripts.records import head

FORMATS: tuple[type[Reader], ...] = (NativeEvents, ClaudeSession, ClaudeStream, CodexRollout, CodexStream, OpenCodeRun)

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".log", ".txt", ".out", "")
_NEVER_SEARCHED = (".git", "node_modules", ".venv")
_EVAL_PROMPT = "prompt.txt"
_FORMS_OF_A_RUN = ("events.jsonl", "transcript.jsonl", "stdout.log")
"""`eval` stores one run in each of these, beside its prompt. The first shows the most."""


def reader_for(path: str) -> type[Reader] | None:
    """Return the reader of a file's format, or None if the file is not a transcript.

    The first record that marks a format decides, so a banner or a broken line may come before it.
    """
    for record in head(path):
        for reader in FORMATS:
            if reader.recognizes(record):
                return reader
    return None


def open_transcript(path: str, agent: str = MAIN) -> Transcript:
    return _open(path, agent)


def find_transcripts(paths: Sequence[str]) -> list[Transcript]:
    """A subagent's file joins its parent, or stands alone if that is not among them."""
    found: dict[str, Reader] = {}
    for path in paths:
        for reader in _search(path) if os.path.isdir(path) else [_open(path)]:
            found.setdefault(os.path.realpath(reader.path), reader)
    children = {os.path.realpath(child) for reader in found.values() for child in reader.child_paths()}
    return [reader for path, reader in found.items() if path not in children]


def _open(path: str, agent: str = MAIN) -> Reader:
    if not os.path.exists(path):
        raise ContextTestError(f"{path}: no such file or folder.")
    if not os.path.isfile(path):
        raise ContextTestError(f"{path}: not a regular file. A transcript is read more than once, so save it first.")
    if reader := reader_for(path):
        return reader(path, agent)
    cause = "is not a transcript" if os.path.getsize(path) else "is empty, so it is not a transcript"
    raise ContextTestError(
        f"{path} {cause}. Give JSON Lines from Claude Code (a session file, or --output-format stream-json --verbose), "
        "Codex (a rollout, or exec --json), OpenCode (run --format json), or in the format of docs/transcripts.md."
    )


def _search(top: str) -> Iterator[Reader]:
    for folder, folders, names in os.walk(top, onerror=_refuse):
        folders[:] = sorted(name for name in folders if name not in _NEVER_SEARCHED)
        readers: dict[str, type[Reader]] = {}
        for name in sorted(names):
            path = os.path.join(folder, name)
            is_candidate = os.path.splitext(name)[1].lower() in _SUFFIXES and os.path.isfile(path)
            if is_candidate and (reader := reader_for(path)):
                readers[name] = reader
        repeats = [name for name in _FORMS_OF_A_RUN if name in readers][1:] if _EVAL_PROMPT in names else []
        yield from (reader(os.path.join(folder, name)) for name, reader in readers.items() if name not in repeats)


def _refuse(error: OSError) -> None:
    raise ContextTestError(f"{error.filename}: cannot be read: {error.strerror}.")
