"""Finds the paths that a gitignore pattern may match, so that many patterns need not each be tried on every path."""

import re
from collections.abc import Iterable, Iterator

_SEPARATOR = "\0"


class PathIndex:
    """Paths in lower case, held as one text in which a pattern's plain parts can be searched for."""

    def __init__(self, relative_paths: Iterable[str]) -> None:
        self._paths = [path.lower() for path in relative_paths]
        self._text = _SEPARATOR + _SEPARATOR.join(self._paths) + _SEPARATOR
        self._counts: dict[str, int] = {}

    def candidates(self, pattern: str) -> Iterator[str]:
        """Yield, in lower case, the paths that hold the pattern's rarest plain part. All that it matches are there."""
        parts = _plain_parts(pattern.lower())
        if not parts:
            yield from self._paths
            return
        rarest = min(parts, key=self._count)
        position = self._text.find(rarest)
        while position >= 0:
            start = self._text.rfind(_SEPARATOR, 0, position) + 1
            end = self._text.index(_SEPARATOR, position)
            yield self._text[start:end]
            position = self._text.find(rarest, end)

    def _count(self, part: str) -> int:
        if part not in self._counts:
            self._counts[part] = self._text.count(part)
        return self._counts[part]


def _plain_parts(pattern: str) -> list[str]:
    """Return texts that every match of the pattern holds. Classes and escapes, and all between them, give none."""
    with_wildcards = re.sub(r"(?s)[\[\\](?:.*[\]\\])?.?", "*", pattern)
    return re.findall(r"[^*?/ \0]+", with_wildcards)
