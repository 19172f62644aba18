"""The parts of the runs' files that the page shows. No file is held whole unless it is small."""

import io
import os
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from ctxtest.render.escaping import visible_lines
from ctxtest.render.html.pages import page_text
from ctxtest.runs.records import PATCH
from ctxtest.runs.secrets import Masker

MAX_FILE_BYTES = 64_000
MAX_TOTAL_BYTES = 8_000_000
"""In bytes of the page, where escaping makes text up to six times longer."""
_MARKUP_OF_A_PIECE = len('<span class="removed"></span>')
_MARKUP_OF_A_LINE = len('<span data-line="100000"></span>')
# The second form is how a JSON transcript holds a command's colours.
_COLOUR = re.compile(rb"\x1b\[[0-9;:?]*[A-Za-z]|\x1b\(B|(?<!\\)\\u001[bB]\[[0-9;]*m")
# This much is read beyond a cut, so that a secret that lies across it is seen whole.
_MARGIN = 4_096
_DIFF_MARKS = {"+": "added", "-": "removed", "@": "hunk"}


class Piece(NamedTuple):
    """Lines of a file that are shown in one style."""

    kind: str
    """added, removed, hunk or header in a patch, and otherwise empty."""
    text: str


class Excerpt(NamedTuple):
    """What the page shows of one file: all of it, or its two ends."""

    size: int
    head: tuple[Piece, ...] = ()
    left_out: int = 0
    """Bytes between the head and the tail."""
    tail: tuple[Piece, ...] = ()
    problem: str | None = None
    is_masked: bool = False
    """The file holds a secret that the excerpt hides."""
    tail_line: int = 1
    """The number of the tail's first line."""


class Excerpts(NamedTuple):
    """The excerpts of all files."""

    by_path: dict[str, Excerpt]
    limit: int
    """The most bytes that are shown of one file."""


def read_excerpts(paths: Sequence[str], masker: Masker) -> Excerpts:
    """Small files stay whole, and the large ones share what room is left equally."""
    sizes = [_size(path) for path in paths]
    limit = _equal_share(sizes, MAX_TOTAL_BYTES)
    while True:
        excerpts = [read_excerpt(path, limit, masker) for path in paths]
        weight = _weight(excerpts)
        if weight <= MAX_TOTAL_BYTES:
            return Excerpts(dict(zip(paths, map(_with_tail_line, paths, excerpts), strict=True)), limit)
        room = 0.95 * _shown(sizes, limit) * MAX_TOTAL_BYTES / weight
        limit = min(_equal_share(sizes, room), limit - 1)


def _size(path: str) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0


def _shown(sizes: Sequence[int], limit: int) -> int:
    return sum(min(size, limit) for size in sizes)


def _equal_share(sizes: Sequence[int], room: float) -> int:
    return bisect_right(range(MAX_FILE_BYTES + 1), room, key=lambda limit: _shown(sizes, limit)) - 1


def _weight(excerpts: Iterable[Excerpt]) -> int:
    pieces = (piece for excerpt in excerpts for piece in (*excerpt.head, *excerpt.tail))
    return sum(len(page_text(piece.text).encode()) + _markup_of(piece) for piece in pieces)


def _markup_of(piece: Piece) -> int:
    return _MARKUP_OF_A_PIECE if piece.kind else _MARKUP_OF_A_LINE * len(piece.text.splitlines())


def read_excerpt(path: str, limit: int, masker: Masker) -> Excerpt:
    """Return at most `limit` bytes of a file, masked. What lies between its two ends is never read."""
    try:
        size, start, end = _ends(path, limit)
    except OSError as error:
        return Excerpt(0, problem=error.strerror or "unknown reason")
    head, tail = _masked(start, masker), _masked(end, masker)
    is_masked = (head, tail) != (start, end)
    left_out = 0
    if size > limit:
        head = _to_last_line_end(_without_margin(head, len(start) - limit // 2))
        tail = _from_first_line_start(tail[len(end) - limit // 2 :])
        left_out = max(size - len(head) - len(tail), 1)
    if os.path.basename(path) == PATCH:
        return Excerpt(size, _patch_pieces(_text(head)), left_out, _patch_pieces(_text(tail)), is_masked=is_masked)
    # Colour codes may have split a secret, which is whole once they are gone.
    head_text, tail_text = (_text(_masked(_COLOUR.sub(b"", part), masker)) for part in (head, tail))
    return Excerpt(size, _log_pieces(head_text), left_out, _log_pieces(tail_text), is_masked=is_masked)


def _with_tail_line(path: str, excerpt: Excerpt) -> Excerpt:
    """Return the excerpt with its tail numbered, for which the file's line ends are counted a chunk at a time."""
    if not excerpt.tail:
        return excerpt
    try:
        with open(path, "rb") as file:
            line_ends = sum(chunk.count(b"\n") for chunk in iter(lambda: file.read(MAX_FILE_BYTES), b""))
    except OSError as error:
        return Excerpt(0, problem=error.strerror or "unknown reason")
    return excerpt._replace(tail_line=1 + line_ends - sum(piece.text.count("\n") for piece in excerpt.tail))


def _ends(path: str, limit: int) -> tuple[int, bytes, bytes]:
    """Return the file's size and all of it, or past the limit, half the limit and a margin from each end."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size <= limit:
            return size, file.read(size), b""
        length = min(limit // 2 + _MARGIN, size)
        start = file.read(length)
        file.seek(size - length)
        return size, start, file.read(length)


def _masked(content: bytes, masker: Masker) -> bytes:
    masked = io.BytesIO()
    masker.copy(io.BytesIO(content), masked)
    return masked.getvalue()


def _without_margin(head: bytes, margin: int) -> bytes:
    return head[: max(len(head) - margin, 0)]


def _to_last_line_end(head: bytes) -> bytes:
    """Only a near one counts, as a transcript's lines can be longer than the whole excerpt."""
    return head[: head.rfind(b"\n", len(head) // 2) + 1 or len(head)]


def _from_first_line_start(tail: bytes) -> bytes:
    return tail[tail.find(b"\n", 0, len(tail) // 2) + 1 :]


def _text(content: bytes) -> str:
    return visible_lines(content.decode(errors="surrogateescape"))


def _log_pieces(text: str) -> tuple[Piece, ...]:
    return (Piece("", text),) if text else ()


def _patch_pieces(text: str) -> tuple[Piece, ...]:
    groups = groupby(_marked_lines(text), key=lambda line: line.kind)
    return tuple(Piece(kind, "".join(line.text for line in lines)) for kind, lines in groups)


def _marked_lines(text: str) -> Iterable[Piece]:
    """`--- a` names a file before the first hunk, and within one is the removal of `-- a`."""
    is_header = False
    for line in text.splitlines(keepends=True):
        is_header = line.startswith("diff --git ") or (is_header and not line.startswith("@@"))
        yield Piece("header" if is_header else _DIFF_MARKS.get(line[0], ""), line)
