"""The formats that are read, and which of them a file has."""

from functools import cache
from importlib import import_module

from ctxtest.runs.transcripts.reader import Reader
from ctxtest.runs.transcripts.records import head

FORMATS = (
    "native.NativeEvents",
    "claude_session.ClaudeSession",
    "claude_stream.ClaudeStream",
    "codex_rollout.CodexRollout",
    "codex_stream.CodexStream",
    "opencode.OpenCodeRun",
)


def reader_for(path: str) -> type[Reader] | None:
    """The first record that marks a format decides, so a banner or a broken line may come before it."""
    readers = (_reader(name) for record in head(path) for name in FORMATS if _reader(name).recognizes(record))
    return next(readers, None)


@cache
def _reader(name: str) -> type[Reader]:
    module, _, attribute = name.partition(".")
    reader: type[Reader] = getattr(import_module(f"{__package__}.{module}"), attribute)
    return reader
