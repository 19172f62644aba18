"""Finds the files beside a session that belong to it, where only their content says so."""

import os
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import lru_cache


def siblings_by(path: str, pattern: str, key_of: Callable[[str], str]) -> dict[str, list[str]]:
    """Return the files in the folder of `path` whose names match `pattern`, by what `key_of` gives for each."""
    folder = os.path.dirname(path)
    try:
        return _index(folder, os.stat(folder or ".").st_mtime_ns, pattern, key_of)
    except OSError:
        return {}


@lru_cache(maxsize=64)
def _index(folder: str, changed_at: int, pattern: str, key_of: Callable[[str], str]) -> dict[str, list[str]]:
    """Return the index of a folder. Each of its many sessions asks for it, so it is kept until the folder changes."""
    index: dict[str, list[str]] = {}
    for name in sorted(os.listdir(folder or ".")):
        path = os.path.join(folder, name)
        if fnmatchcase(name, pattern) and os.path.isfile(path):
            index.setdefault(key_of(path), []).append(path)
    return index
