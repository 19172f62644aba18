"""A run folder's place, its lock, and what `--resume` needs to find the inputs again."""

import contextlib
import hashlib
import json
import os
import re
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple

from ctxtest.errors import ContextTestError
from ctxtest.files.writing import write_atomically
from ctxtest.runs.evaluation.planning import Selection
from ctxtest.runs.records import FORMAT_VERSION, Manifest, Slot

DEFAULT_PARENT = ".context-evals"
INVOCATION = "invocation.json"
_LOCK = ".lock"


class Invocation(NamedTuple):
    directory: str
    """The start folder, as the host names it."""
    spec: str
    """Relative to it."""
    selection: Selection
    jobs: int | None
    keep: str
    budget: float | None
    """In dollars, for all the runs of the folder."""


def new_folder(parent: str, invocation: Invocation) -> str:
    folder = os.path.join(parent, f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}")
    is_ours = os.path.basename(parent) == DEFAULT_PARENT or not os.path.lexists(parent)
    os.makedirs(folder)
    # A folder of the user's own may hold files that Git should go on seeing.
    if not os.path.lexists(ignore := os.path.join(parent if is_ours else folder, ".gitignore")):
        write_atomically(ignore, b"*\n")
    write_invocation(folder, invocation)
    return folder


def write_invocation(folder: str, invocation: Invocation) -> None:
    record = {"format_version": FORMAT_VERSION, **invocation._asdict(), "selection": invocation.selection._asdict()}
    write_atomically(os.path.join(folder, INVOCATION), json.dumps(record, indent=1).encode() + b"\n")


def read_invocation(folder: str) -> Invocation:
    from jsonschema_rs import is_valid

    try:
        with open(os.path.join(folder, INVOCATION), "rb") as file:
            record = json.load(file)
        if not is_valid(_invocation_schema(), record):
            raise ValueError("it is damaged, or from a newer release")
    except (OSError, ValueError, RecursionError) as error:
        cause = getattr(error, "strerror", None) or error
        message = f"cannot resume {folder}: {INVOCATION} cannot be read ({cause}). Name a folder that eval wrote."
        raise ContextTestError(message) from error
    selection = Selection(*(record["selection"][name] for name in Selection._fields))
    return Invocation(
        record["directory"], record["spec"], selection, record["jobs"], record["keep"], record.get("budget")
    )


def _invocation_schema() -> dict[str, object]:
    def having(**properties: object) -> dict[str, object]:
        return {"type": "object", "properties": properties, "required": list(properties)}

    text, number = {"type": "string"}, {"type": ["integer", "null"], "minimum": 1}
    names, shard = (
        {"type": "array", "items": text},
        {"type": ["string", "null"], "pattern": "^[1-9][0-9]*/[1-9][0-9]*$"},
    )
    selection = having(cases=names, tags=names, variants=names, agents=names, trials=number, shard=shard)
    version = {"const": FORMAT_VERSION}
    required = having(format_version=version, directory=text, spec=text, selection=selection, jobs=number, keep=text)
    optional = {"properties": {"budget": {"type": ["number", "null"], "exclusiveMinimum": 0}}}
    return {"allOf": [required, optional]}


@contextlib.contextmanager
def locked(folder: str) -> Iterator[None]:
    """The system lets go of the lock when its holder dies, so a kill leaves none behind."""
    with open(os.path.join(folder, _LOCK), "ab") as file:
        try:
            _lock(file.fileno())
        except (BlockingIOError, PermissionError) as error:
            raise ContextTestError(f"another eval is at work in {folder}. Wait for it, or stop it.") from error
        yield


def _lock(descriptor: int) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def slot_folder(slot: Slot, manifest: Manifest) -> str:
    case = _safe(slot.case, [each.id for each in manifest.cases])
    agent = _safe(slot.agent, [each.name for each in manifest.agents])
    variant = _safe(slot.variant, [each.name for each in manifest.variants])
    return f"cases/{case}/{agent}/{variant}/{slot.trial}"


def _safe(name: str, siblings: list[str]) -> str:
    """A name that is a folder of its own on every file system, also one that ignores case."""
    plain = re.sub(r"[^A-Za-z0-9_.-]+", "-", name)[:60].strip(".-")
    is_taken = sum(other.lower() == name.lower() for other in siblings) > 1
    if plain == name and name and not is_taken and not re.fullmatch(r"(?i)con|prn|aux|nul|(com|lpt)\d", name):
        return name
    return f"{plain}_{hashlib.sha256(name.encode(errors='backslashreplace')).hexdigest()[:8]}"
