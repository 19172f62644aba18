"""Makes, locks, finds, reads and writes run folders. A kill at any moment leaves every finished row readable."""

import contextlib
import hashlib
import json
import os
import re
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec

from ctxtest.errors import ContextTestError
from ctxtest.files.writing import write_atomically
from ctxtest.runs.records import (
    FORMAT_VERSION,
    MANIFEST,
    METADATA,
    RESULTS,
    REVIEWS,
    Invocation,
    Manifest,
    Metadata,
    Record,
    Row,
    RowStatus,
    Slot,
)
from ctxtest.wording import count, series

T = TypeVar("T")


class RunData(NamedTuple):
    """One run folder, or the shards of one plan together."""

    manifest: Manifest
    metadata: tuple[Metadata, ...]
    rows: tuple[Row, ...]
    """The row that counts for each slot that has one, in the order of the plan."""
    homes: dict[Slot, str]
    """The run folder that each row came from."""
    warnings: tuple[str, ...]
    spent_usd: float
    """By all rows, those that a retry replaced included."""

    def artifact(self, row: Row, name: str) -> str | None:
        """The path of one of a row's files. A folder from elsewhere cannot name a file outside itself."""
        home = os.path.realpath(self.homes[row.slot])
        path = os.path.realpath(os.path.join(home, row.folder.replace("\0", ""), name))
        return path if path.startswith(home + os.sep) and os.path.isfile(path) else None


def start_folder(folder: str, manifest: Manifest, metadata: Metadata) -> None:
    """Write the plan into a new run folder. The manifest comes last, so a folder that has one is whole."""
    write_atomically(os.path.join(folder, METADATA), _json(metadata, indent=1))
    write_manifest(folder, manifest)


def write_manifest(folder: str, manifest: Manifest) -> None:
    """Store the plan of a run folder."""
    write_atomically(os.path.join(folder, MANIFEST), _json(manifest, indent=1))


def read_manifest(folder: str) -> Manifest:
    """Return the plan of a run folder. Raises ContextTestError."""
    return _read(folder, MANIFEST, Manifest)


def is_same_experiment(first: Manifest, second: Manifest) -> bool:
    """Return whether two plans differ at most in their number of trials."""
    trials = min(first.trials, second.trials)
    first_slots, second_slots = ([slot for slot in plan.slots if slot.trial <= trials] for plan in (first, second))
    return first.fingerprint == second.fingerprint and first_slots == second_slots


def append_row(folder: str, row: Row) -> None:
    """Add a row to the results."""
    append_record(os.path.join(folder, RESULTS), row)


def append_record(path: str, record: Record) -> None:
    """Add a record to a file that has one a line.

    One writer at a time. No fsync: a kill needs none, and it would wait for a whole workspace to reach the disk.
    """
    with open(path, "a+b") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 1, 0))
        is_torn = size > 0 and file.read(1) != b"\n"
        file.write(b"\n" + _json(record) if is_torn else _json(record))


def read_runs(folders: Sequence[str]) -> RunData:
    """Return the rows and the plan of one run folder, or of several shards together. Raises ContextTestError."""
    folders = list({os.path.realpath(folder): folder for folder in folders}.values())
    manifest = _common_plan(folders)
    found: dict[Slot, tuple[Row, str]] = {}
    warnings: list[str] = []
    spent, repeats = 0.0, 0
    for folder in folders:
        for row in _rows(folder, warnings):
            spent += row.cost_usd or 0
            if row.slot not in found or found[row.slot][0].status is RowStatus.ERROR:
                found[row.slot] = row, folder
            elif found[row.slot][1] == folder:
                repeats += 1
            elif row.status is not RowStatus.ERROR:
                raise ContextTestError(
                    f"{found[row.slot][1]} and {folder} are two runs of one plan: both have trial {row.trial} of "
                    f"{row.case}. Report them apart. For a larger sample, use eval --resume RUN --trials N."
                )
    if repeats:
        warnings.append(f"{repeats:,} rows repeat a run that is already there. The first of each counts.")
    rows = tuple(found[slot][0] for slot in manifest.slots if slot in found)
    metadata = tuple(_read(folder, METADATA, Metadata) for folder in folders)
    return RunData(manifest, metadata, rows, {slot: home for slot, (_, home) in found.items()}, tuple(warnings), spent)


def _common_plan(folders: Sequence[str]) -> Manifest:
    """Return the plan that all the folders have. Raises ContextTestError if they differ."""
    manifests = [read_manifest(folder) for folder in folders]
    first = manifests[0]
    for folder, manifest in zip(folders, manifests, strict=True):
        if not is_same_experiment(manifest, first):
            raise ContextTestError(f"{folder} and {folders[0]} come from different inputs or plans. Report them apart.")
        if manifest.slots != first.slots:
            most = max(manifest.trials, first.trials)
            raise ContextTestError(
                f"{folder} has {count(manifest.trials, 'trial')}, and {folders[0]} has {first.trials:,}. Report them "
                f"apart or, if they are shards, give each eval --resume RUN --trials {most}."
            )
    return min(manifests, key=lambda manifest: manifest.extended_from or manifest.trials)


def with_baseline(run: RunData, name: str) -> RunData:
    """Return the run with this variant first, which makes it the baseline. Raises ContextTestError."""
    names = [variant.name for variant in run.manifest.variants]
    if name not in names:
        raise ContextTestError(f"the run has no variant called {name}. Choose {series(names, most=8, last='or')}.")
    variants = sorted(run.manifest.variants, key=lambda variant: variant.name != name)
    return run._replace(manifest=msgspec.structs.replace(run.manifest, variants=tuple(variants)))


def _read(folder: str, name: str, kind: type[T]) -> T:
    path = os.path.join(folder, name)
    if not os.path.isfile(path):
        raise ContextTestError(f"{folder} has no {name}. Name a folder that context-test eval wrote.")
    try:
        with open(path, "rb") as file:
            return _record(json.load(file), kind, path)
    except (OSError, ValueError, RecursionError) as error:
        raise ContextTestError(f"{path} cannot be read: {error}. Restore it as eval wrote it.") from error


def _rows(folder: str, warnings: list[str]) -> Iterator[Row]:
    path = os.path.join(folder, RESULTS)
    if not os.path.isfile(path):
        return
    try:
        with open(path, "rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    if line.strip():
                        yield _record(json.loads(line), Row, path)
                except (ValueError, RecursionError):
                    warnings.append(f"Line {number} of {RESULTS} is cut off or damaged, and is left out.")
    except OSError as error:
        raise ContextTestError(f"{path} cannot be read: {error.strerror}.") from error


def _record(data: Any, kind: type[T], path: str) -> T:
    version = data.get("format_version") if isinstance(data, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ContextTestError(f"{path} has format version {version}, from a newer context-test. Upgrade to read it.")
    if version != FORMAT_VERSION:
        raise ValueError("it has no format version")
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        raise ValueError(str(error)) from error


def _json(record: Record, indent: int | None = None) -> bytes:
    """Return a record as it is stored. Unlike msgspec, `json` can write the lone surrogates of odd file names."""
    data = {"format_version": FORMAT_VERSION, **msgspec.to_builtins(record)}
    return json.dumps(data, indent=indent).encode() + b"\n"


DEFAULT_PARENT = ".context-evals"
INVOCATION = "invocation.json"
_LOCK = ".lock"


def new_folder(parent: str, invocation: Invocation) -> str:
    """Return a new run folder in `parent`, which Git ignores and which holds the invocation."""
    folder = os.path.join(parent, f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}")
    is_ours = os.path.basename(parent) == DEFAULT_PARENT or not os.path.lexists(parent)
    os.makedirs(folder)
    # A folder of the user's own may hold files that Git should go on seeing.
    if not os.path.lexists(ignore := os.path.join(parent if is_ours else folder, ".gitignore")):
        write_atomically(ignore, b"*\n")
    write_invocation(folder, invocation)
    return folder


def write_invocation(folder: str, invocation: Invocation) -> None:
    """Store the options that a resume needs."""
    write_atomically(os.path.join(folder, INVOCATION), _json(invocation, indent=1))


def read_invocation(folder: str) -> Invocation:
    """Return the options that the folder was made with. Raises ContextTestError."""
    path = os.path.join(folder, INVOCATION)
    try:
        with open(path, "rb") as file:
            return _record(json.load(file), Invocation, path)
    except (OSError, ValueError, RecursionError) as error:
        cause = getattr(error, "strerror", None) or error
        message = f"cannot resume {folder}: {INVOCATION} cannot be read ({cause}). Name a folder that eval wrote."
        raise ContextTestError(message) from error


@contextlib.contextmanager
def locked(folder: str) -> Iterator[None]:
    """Hold the folder's lock, or raise ContextTestError if another eval does.

    The system lets go of the lock when its holder dies, so a kill leaves none behind.
    """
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
    """Return where a run's files go, relative to the run folder."""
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


# Each downloaded CI artifact is a folder of its own, with the run folder inside it.
_MAX_SEARCH_DEPTH = 3


def run_folders(places: Mapping[str, str]) -> list[str]:
    """Return the run folders that the user means.

    `places` maps what was typed to its path. The result is sorted, so their order decides nothing.
    """
    return sorted({folder for typed, path in places.items() for folder in _meant_by(typed, path)})


def is_record(path: str, folders: Sequence[str]) -> bool:
    """Return whether the path is a file that eval stored in one of these run folders, except its report."""
    real = os.path.realpath(path)
    records = (os.path.join(folder, name) for folder in folders for name in (MANIFEST, METADATA, RESULTS, REVIEWS))
    artifacts = tuple(os.path.realpath(os.path.join(folder, "cases")) + os.sep for folder in folders)
    return real in map(os.path.realpath, records) or (real.startswith(artifacts) and os.path.exists(real))


def _meant_by(typed: str, path: str) -> list[str]:
    if not os.path.isdir(path):
        problem = "is no folder" if os.path.exists(path) else "does not exist"
        raise ContextTestError(f"{typed} {problem}. Name a folder that context-test eval wrote.")
    try:
        folders = _search(path, _MAX_SEARCH_DEPTH)
    except OSError as error:
        raise ContextTestError(f"{typed} cannot be read: {error.strerror}.") from error
    if not folders:
        raise ContextTestError(f"{typed} has no {MANIFEST}. Name a folder that context-test eval wrote.")
    if len(folders) > 1 and not _are_shards(folders):
        names = series([os.path.relpath(folder, path) for folder in reversed(folders)])
        raise ContextTestError(
            f"{typed} holds runs that are not the shards of one plan: {names}. Name the one you want."
        )
    return folders


def _search(path: str, depth: int) -> list[str]:
    if os.path.isfile(os.path.join(path, MANIFEST)):
        return [path]
    children = [os.path.join(path, name) for name in sorted(os.listdir(path))] if depth else []
    return [folder for child in children if os.path.isdir(child) for folder in _search(child, depth - 1)]


def _are_shards(folders: Sequence[str]) -> bool:
    runs = [read_runs([folder]) for folder in folders]
    shards = [run.metadata[0].shard for run in runs]
    totals = {(shard or "").partition("/")[2] for shard in shards}
    is_one_plan = all(is_same_experiment(run.manifest, runs[0].manifest) for run in runs)
    return None not in shards and len(set(shards)) == len(shards) and len(totals) == 1 and is_one_plan
