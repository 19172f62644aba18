"""Copies a patch without its secrets, those in its compressed binary files included."""

import base64
import contextlib
import tempfile
import zlib
from collections.abc import Iterator
from typing import IO

from ctxtest.runs.evaluation.masking import MASK, Masker

# Git skips text that comes before the first `diff` line.
_NOTE = f"Secrets in this patch are masked as {MASK}, so it may not apply.\n\n".encode()
_BINARY_START, _FILE_START = b"GIT binary patch\n", b"diff --git "
_LEFT_OUT = b"Binary files differ\n"
_MAX_LINE = 1 << 20


def copy_patch(source_path: str, destination_path: str, masker: Masker) -> bool:
    """Return whether the copy had to be masked. Its first line then says so."""
    with open(source_path, "rb") as source, tempfile.TemporaryFile() as cleaned:
        left_out = _copy_without_secret_binaries(source, cleaned, masker)
        cleaned.seek(0)
        has_secret = left_out > 0 or masker.is_in_stream(cleaned)
        cleaned.seek(0)
        with open(destination_path, "wb") as destination:
            if has_secret:
                destination.write(_NOTE)
            masker.copy(cleaned, destination)
    return has_secret


def _copy_without_secret_binaries(source: IO[bytes], destination: IO[bytes], masker: Masker) -> int:
    """Return how many binary files were left out."""
    left_out = 0
    while line := source.readline(_MAX_LINE):
        if line == _BINARY_START:
            start = source.tell()
            if _binary_has_secret(source, masker):
                line = _LEFT_OUT
                left_out += 1
            else:
                source.seek(start)
        destination.write(line)
    return left_out


def _binary_has_secret(source: IO[bytes], masker: Masker) -> bool:
    """Return whether the new or the old content holds one. This reads to the end of the file's hunks."""
    with tempfile.TemporaryFile() as content:
        inflater = zlib.decompressobj()
        for line in _lines_of_this_file(source):
            if line.startswith((b"literal ", b"delta ")):
                inflater = zlib.decompressobj()
            elif line.strip():
                # The first character is the line's length. Only a hunk's last line is padded, which zlib ignores.
                with contextlib.suppress(ValueError, zlib.error):
                    content.write(inflater.decompress(base64.b85decode(line[1:].rstrip())))
        content.seek(0)
        return masker.is_in_stream(content)


def _lines_of_this_file(source: IO[bytes]) -> Iterator[bytes]:
    while line := source.readline(_MAX_LINE):
        if line.startswith(_FILE_START):
            source.seek(source.tell() - len(line))
            return
        yield line
