"""Writes one run's files, and masks whatever goes into the run folder."""

import contextlib
import json
import os
import shutil
import stat
import tempfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from ctxtest.runs.evaluation.conversation import TRANSCRIPT
from ctxtest.runs.events import CallStatus, EventKind, Transcript
from ctxtest.runs.records import PROMPT, SETUP_LOG, STDERR, STDOUT, VALIDATION_LOG
from ctxtest.runs.secrets import Masker
from ctxtest.runs.transcripts.native import closing_record, event_record, header_record
from ctxtest.runs.workspaces.folders import remove_folder

_LOGS = (PROMPT, STDOUT, STDERR, TRANSCRIPT, SETUP_LOG, VALIDATION_LOG)
_VOCABULARY = ("format", "kind", "status", "classes", "what")


def write_events(transcript: Transcript, plain_path: str, masked_path: str, masker: Masker) -> Counter[CallStatus]:
    """Return how the tool calls ended. The plain events are for `validate`, and the masked ones for the run folder."""
    calls: Counter[CallStatus] = Counter()

    def records() -> Iterator[dict[str, Any]]:
        yield header_record(transcript)
        for event in transcript.events():
            if event.kind is EventKind.TOOL:
                calls[event.status] += 1
            yield event_record(event._replace(file=os.path.basename(event.file)))
        yield closing_record(transcript)

    with (
        open(plain_path, "w", encoding="utf-8", newline="") as plain,
        open(masked_path, "w", encoding="utf-8", newline="") as masked,
    ):
        for record in records():
            plain.write(json.dumps(record) + "\n")
            masked.write(json.dumps(_masked(record, masker.text)) + "\n")
    return calls


def _masked(value: Any, mask: Callable[[str], str]) -> Any:
    """Text by text, so that the file stays a transcript whatever is masked."""
    if isinstance(value, dict):
        return {key: item if key in _VOCABULARY else _masked(item, mask) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, mask) for item in value]
    return mask(value) if isinstance(value, str) else value


def copy_logs(logs: str, folder: str, masker: Masker) -> None:
    for name in _LOGS:
        if os.path.isfile(path := os.path.join(logs, name)):
            with open(path, "rb") as source, open(os.path.join(folder, name), "wb") as destination:
                masker.copy(source, destination)


def mask_workspace(top: str, masker: Masker) -> None:
    """Mask the files of a workspace that is to be kept. Its `.git` goes if the agent put a secret there."""
    if os.path.islink(top):
        return
    for folder, inner, names in os.walk(top):
        git_folder = os.path.join(folder, ".git")
        if ".git" in inner:
            inner.remove(".git")
            if not os.path.islink(git_folder) and _has_secret_in_git(git_folder, masker):
                remove_folder(git_folder)
        for name in names:
            path = os.path.join(folder, name)
            if _is_readable_file(path) and masker.is_in_file(path):
                _replace_with_masked(path, masker)


def _has_secret_in_git(git_folder: str, masker: Masker) -> bool:
    """Return whether a secret is in Git's own files, or in a loose object, which is what `git add` writes."""
    for folder, _, names in os.walk(git_folder):
        holds_objects = os.path.dirname(folder) == os.path.join(git_folder, "objects")
        for path in filter(_is_readable_file, (os.path.join(folder, name) for name in names)):
            if masker.is_in_file(path) or (holds_objects and masker.is_in(_inflated(path))):
                return True
    return False


def _inflated(path: str) -> bytes:
    """Return the content of a loose object, or nothing for another file, such as a pack."""
    with open(path, "rb") as file, contextlib.suppress(zlib.error):
        return zlib.decompress(file.read())
    return b""


def _is_readable_file(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path) and os.access(path, os.R_OK)


def _replace_with_masked(path: str, masker: Masker) -> None:
    """Put a new file in its place, since the old one may be a hard link into a package manager's store."""
    folder = os.path.dirname(path)
    os.chmod(folder, os.stat(folder).st_mode | stat.S_IWUSR)
    with open(path, "rb") as source, tempfile.NamedTemporaryFile(dir=folder, delete=False) as destination:
        masker.copy(source, destination)
    shutil.copymode(path, destination.name)
    os.replace(destination.name, path)


def last_line(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    with open(path, "rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 4096, 0))
        return file.read().decode(errors="replace").strip().rpartition("\n")[2]
