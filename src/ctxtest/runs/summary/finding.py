"""Which run folders the user means."""

import os
from collections.abc import Mapping, Sequence

from ctxtest.errors import ContextTestError
from ctxtest.runs.evaluation.folder import read_runs
from ctxtest.runs.records import MANIFEST, METADATA, RESULTS
from ctxtest.wording import series

# Each downloaded CI artifact is a folder of its own, with the run folder inside it.
_DEEPEST = 3


def run_folders(places: Mapping[str, str]) -> list[str]:
    """`places` maps what was typed to its path. The result is sorted, so their order decides nothing."""
    return sorted({folder for typed, path in places.items() for folder in _meant_by(typed, path)})


def is_record(path: str, folders: Sequence[str]) -> bool:
    real = os.path.realpath(path)
    records = (os.path.join(folder, name) for folder in folders for name in (MANIFEST, METADATA, RESULTS))
    artifacts = tuple(os.path.realpath(os.path.join(folder, "cases")) + os.sep for folder in folders)
    return real in map(os.path.realpath, records) or (real.startswith(artifacts) and os.path.exists(real))


def _meant_by(typed: str, path: str) -> list[str]:
    if not os.path.isdir(path):
        problem = "is no folder" if os.path.exists(path) else "does not exist"
        raise ContextTestError(f"{typed} {problem}. Name a folder that context-test eval wrote.")
    try:
        folders = _search(path, _DEEPEST)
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
    plans = {
        (run.manifest.fingerprint, run.manifest.slots, (shard or "").partition("/")[2])
        for run, shard in zip(runs, shards, strict=True)
    }
    return None not in shards and len(set(shards)) == len(shards) and len(plans) == 1
