"""Reads and writes run folders. A kill at any moment leaves every finished row readable."""

import json
import os
from collections.abc import Iterator, Sequence
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

from ctxtest.errors import ContextTestError
from ctxtest.files.writing import write_atomically
from ctxtest.runs.records import (
    FORMAT_VERSION,
    MANIFEST,
    METADATA,
    RESULTS,
    Manifest,
    Metadata,
    Row,
    RowStatus,
    Slot,
)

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
    """The manifest comes last, so a folder that has one is whole."""
    for name, record in ((METADATA, metadata), (MANIFEST, manifest)):
        write_atomically(os.path.join(folder, name), json.dumps(_versioned(record), indent=1).encode() + b"\n")


def append_row(folder: str, row: Row) -> None:
    """One writer at a time. No fsync: a kill needs none, and it would wait for a whole workspace to reach the disk."""
    with open(os.path.join(folder, RESULTS), "a+b") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 1, 0))
        is_torn = size > 0 and file.read(1) != b"\n"
        file.write(b"\n" * is_torn + json.dumps(_versioned(row)).encode() + b"\n")


def read_runs(folders: Sequence[str]) -> RunData:
    """Raises ContextTestError."""
    folders = list({os.path.realpath(folder): folder for folder in folders}.values())
    manifests = [_read(folder, MANIFEST, Manifest) for folder in folders]
    for folder, manifest in zip(folders, manifests, strict=True):
        if (manifest.fingerprint, manifest.slots) != (manifests[0].fingerprint, manifests[0].slots):
            raise ContextTestError(f"{folder} and {folders[0]} come from different inputs or plans. Report them apart.")
    found: dict[Slot, tuple[Row, str]] = {}
    warnings: list[str] = []
    spent, repeats = 0.0, 0
    for folder in folders:
        for row in _rows(folder, warnings):
            spent += row.cost_usd or 0
            if row.slot in found and found[row.slot][0].status is not RowStatus.ERROR:
                repeats += 1
            else:
                found[row.slot] = row, folder
    if repeats:
        warnings.append(f"{repeats:,} rows repeat a run that is already there. The first of each counts.")
    rows = tuple(found[slot][0] for slot in manifests[0].slots if slot in found)
    metadata = tuple(_read(folder, METADATA, Metadata) for folder in folders)
    return RunData(
        manifests[0], metadata, rows, {slot: home for slot, (_, home) in found.items()}, tuple(warnings), spent
    )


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
                    yield from [_record(json.loads(line), Row, path)] if line.strip() else []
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
    record: T = _decoded(data, kind)
    return record


def _versioned(record: tuple[Any, ...]) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, **_encoded(record)}


def _encoded(value: Any) -> Any:
    if hasattr(value, "_asdict"):
        return {name: _encoded(item) for name, item in value._asdict().items()}
    return [_encoded(item) for item in value] if isinstance(value, tuple | list) else value


_hints = cache(get_type_hints)


def _decoded(value: Any, kind: Any) -> Any:
    """`value` as `kind`. Keys that this release does not know are passed over. Raises ValueError."""
    if isinstance(kind, UnionType) or NoneType in get_args(kind):
        return None if value is None else _decoded(value, get_args(kind)[0])
    if get_origin(kind) is tuple and isinstance(value, list):
        return tuple(_decoded(item, get_args(kind)[0]) for item in value)
    if hasattr(kind, "_fields") and isinstance(value, dict):
        stored = [name for name in kind._fields if name in value or name not in kind._field_defaults]
        return kind(**{name: _decoded(value.get(name), _hints(kind)[name]) for name in stored})
    if isinstance(kind, type) and issubclass(kind, Enum):
        return kind(value)
    if type(value) in (int, float) and kind is float:
        if abs(value) < 1e300:  # Not NaN, and not infinite.
            return value
    elif type(value) is kind:
        return value
    raise ValueError(f"a value is no {getattr(kind, '__name__', 'list')}")
