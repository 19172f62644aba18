"""The formats of transcripts, and how to open a file of any of them or find those in a folder."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ctxtest.errors import ContextTestError
from ctxtest.runs.agents.claude.session import ClaudeSession
from ctxtest.runs.agents.claude.stream import ClaudeStream
from ctxtest.runs.agents.codex.rollout import CodexRollout
from ctxtest.runs.agents.codex.stream import CodexStream
from ctxtest.runs.agents.copilot.transcript import CopilotSession, CopilotStream
from ctxtest.runs.agents.gemini.session import GeminiSession
from ctxtest.runs.agents.gemini.stream import GeminiStream
from ctxtest.runs.agents.opencode.export import OpenCodeExport
from ctxtest.runs.agents.opencode.transcript import OpenCodeRun
from ctxtest.runs.events import MAIN, Transcript
from ctxtest.runs.transcripts.documents import document_head
from ctxtest.runs.transcripts.native import NativeEvents
from ctxtest.runs.transcripts.reader import Reader
from ctxtest.runs.transcripts.records import head

FORMATS: tuple[type[Reader], ...] = (
    NativeEvents,
    ClaudeSession,
    ClaudeStream,
    CodexRollout,
    CodexStream,
    OpenCodeRun,
    OpenCodeExport,
    GeminiSession,
    GeminiStream,
    CopilotSession,
    CopilotStream,
)
TOOL_NAMES = {reader.format: reader.tool_names for reader in FORMATS}
"""The built-in tools of the agent that writes each format."""

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".log", ".txt", ".out", "")
_NEVER_SEARCHED = (".git", "node_modules", ".venv")
_EVAL_PROMPT = "prompt.txt"
_FORMS_OF_A_RUN = ("events.jsonl", "transcript.jsonl", "stdout.log")
"""`eval` stores one run in each of these, beside its prompt. The first shows the most."""


class Found(NamedTuple):
    """What a search of files and folders found."""

    transcripts: list[Transcript]
    passed_over: list[str]
    """The files in those folders that were not read."""


def reader_for(path: str) -> type[Reader] | None:
    """Return the reader of a file's format, or None if the file is not a transcript.

    The first record that marks a format decides, so a banner or a broken line may come before it.
    """
    for record in document_head(path):
        for reader in FORMATS:
            if reader.reads_documents and reader.recognizes(record):
                return reader
    for record in head(path):
        for reader in FORMATS:
            if reader.recognizes(record):
                return reader
    return None


def open_transcript(path: str, agent: str = MAIN) -> Transcript:
    """Return the transcript in a file of any format. Raises ContextTestError if the file holds none."""
    return _open(path, agent)


def find_transcripts(paths: Sequence[str]) -> list[Transcript]:
    """Return the transcripts in these files and folders."""
    return search_transcripts(paths).transcripts


def search_transcripts(paths: Sequence[str]) -> Found:
    """Return the transcripts in these files and folders, and the files that were passed over.

    A subagent's file joins its parent, or stands alone if the parent is not among them.
    """
    found: dict[str, Reader] = {}
    others: list[str] = []
    for path in paths:
        readers = _search(path, others) if os.path.isdir(path) else [_open(path)]
        for reader in readers:
            found.setdefault(os.path.realpath(reader.path), reader)
    children = {os.path.realpath(child) for reader in found.values() for child in reader.child_paths()}
    own = [reader for path, reader in found.items() if path not in children]
    others += [reader.path for reader in own if reader.is_housekeeping and reader.path not in paths]
    used = children | {os.path.realpath(file) for reader in found.values() for file in reader.side_files()}
    passed_over = dict.fromkeys(path for path in others if os.path.realpath(path) not in used)
    return Found([reader for reader in own if reader.path not in passed_over], list(passed_over))


def files_of(transcripts: Iterable[Transcript]) -> Iterator[str]:
    """Yield the files that reading these transcripts opens, with those of their subagents."""
    pending = [transcript.path for transcript in transcripts]
    seen = set()
    while pending:
        path = pending.pop()
        if path in seen:
            continue
        seen.add(path)
        yield path
        reader_type = reader_for(path)
        if reader_type:
            reader = reader_type(path)
            yield from reader.side_files()
            pending += reader.child_paths()


def _open(path: str, agent: str = MAIN) -> Reader:
    """Return the reader of a file that was named. Raises ContextTestError if it holds no transcript."""
    if not os.path.exists(path):
        raise ContextTestError(f"{path}: no such file or folder.")
    if not os.path.isfile(path):
        raise ContextTestError(f"{path}: not a regular file. A transcript is read more than once, so save it first.")
    reader = reader_for(path)
    if reader:
        return reader(path, agent)
    cause = "is not a transcript" if os.path.getsize(path) else "is empty, so it is not a transcript"
    raise ContextTestError(
        f"{path} {cause}. Give a saved session or the JSON output of Claude Code, Codex, Gemini CLI, Copilot CLI or "
        "OpenCode, or events in the format of docs/transcripts.md."
    )


def _search(top: str, others: list[str]) -> Iterator[Reader]:
    """Yield a reader for each transcript in or below a folder, and add the other files to `others`.

    A run that `eval` stored counts once.
    """
    for folder, folders, names in os.walk(top, onerror=_refuse):
        folders[:] = sorted(name for name in folders if name not in _NEVER_SEARCHED)
        readers = _readers_in(folder, names)
        others += [os.path.join(folder, name) for name in sorted(names) if name not in readers]
        if _EVAL_PROMPT in names:
            forms = [name for name in _FORMS_OF_A_RUN if name in readers]
            for name in forms[1:]:
                del readers[name]
        for name, reader in readers.items():
            yield reader(os.path.join(folder, name))


def _readers_in(folder: str, names: list[str]) -> dict[str, type[Reader]]:
    """Return the reader for each of these files that is a transcript, by the file's name."""
    readers = {}
    for name in sorted(names):
        path = os.path.join(folder, name)
        if os.path.splitext(name)[1].lower() not in _SUFFIXES or not os.path.isfile(path):
            continue
        reader = reader_for(path)
        if reader:
            readers[name] = reader
    return readers


def _refuse(error: OSError) -> None:
    """Raise the error of a folder that cannot be listed, which `os.walk` would skip."""
    raise ContextTestError(f"{error.filename}: cannot be read: {error.strerror}.")
