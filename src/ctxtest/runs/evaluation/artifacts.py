"""Writes one run's files: its events, and then all of them, masked, into the run folder."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from ctxtest.runs.evaluation.conversation import TRANSCRIPT
from ctxtest.runs.evaluation.masking import Masker
from ctxtest.runs.evaluation.records import PATCH, PROMPT, SETUP_LOG, STDERR, STDOUT, VALIDATION_LOG
from ctxtest.runs.events import CallStatus, EventKind, Transcript
from ctxtest.runs.transcripts.native import closing_record, event_record, header_record

_COPIED = (PROMPT, STDOUT, STDERR, TRANSCRIPT, PATCH, SETUP_LOG, VALIDATION_LOG)
_VOCABULARY = ("format", "kind", "status", "classes", "what")


def write_events(transcript: Transcript, path: str, masker: Masker) -> Counter[CallStatus]:
    """Returns how the tool calls ended."""
    calls: Counter[CallStatus] = Counter()

    def records() -> Iterator[dict[str, Any]]:
        yield header_record(transcript)
        for event in transcript.events():
            calls[event.status] += event.kind is EventKind.TOOL
            yield event_record(event._replace(file=os.path.basename(event.file)))
        yield closing_record(transcript)

    with open(path, "w", encoding="utf-8", newline="") as file:
        file.writelines(json.dumps(_masked(record, masker.text)) + "\n" for record in records())
    return calls


def _masked(value: Any, mask: Callable[[str], str]) -> Any:
    """Text by text, so that the file stays a transcript whatever is masked."""
    if isinstance(value, dict):
        return {key: item if key in _VOCABULARY else _masked(item, mask) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, mask) for item in value]
    return mask(value) if isinstance(value, str) else value


def copy_logs(logs: str, folder: str, masker: Masker) -> None:
    for name in _COPIED:
        if os.path.isfile(path := os.path.join(logs, name)):
            with open(path, "rb") as source, open(os.path.join(folder, name), "wb") as destination:
                masker.copy(source, destination)


def last_line(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    with open(path, "rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 4096, 0))
        return file.read().decode(errors="replace").strip().rpartition("\n")[2]
