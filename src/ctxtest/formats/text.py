"""Turns a file's bytes into the text that an agent gets, and tells where that text arrives garbled."""

import codecs
from typing import NamedTuple

from ctxtest.files.project import Project, cached

_REPLACEMENT = "\ufffd"
_SAMPLE_BYTES = 4096


class Decoding(NamedTuple):
    """How an agent decodes a kind of file. It is UTF-8 unless the file opens with a mark that the agent knows."""

    marks: tuple[str, ...] = ()
    """The encodings whose byte-order mark the agent follows and drops. Any other mark stays in the text."""
    errors: str = "replace"
    """As for `bytes.decode`."""


UTF8 = Decoding()
UTF8_DROPPING_BOM = Decoding(marks=("utf-8",))
STRICT_UTF8 = Decoding(errors="strict")


def decode(raw: bytes, decoding: Decoding) -> str:
    """Return the text of `raw`. Raises UnicodeDecodeError if the decoding is strict."""
    for encoding in decoding.marks:
        mark = "\ufeff".encode(encoding)
        if raw.startswith(mark):
            return raw[len(mark) :].decode(encoding, decoding.errors)
    return raw.decode("utf-8", decoding.errors)


@cached
def read_text(project: Project, path: str, decoding: Decoding) -> str:
    """Return the text of a file. Raises Unreadable, and UnicodeDecodeError if the decoding is strict."""
    return decode(project.tree.read(path), decoding)


def decode_unicode(raw: bytes) -> str:
    """Return the text that an editor shows for UTF-8, UTF-16 or UTF-32, whatever an agent would make of it."""
    import json

    return raw.decode(json.detect_encoding(raw), errors="replace")


class Garbling(NamedTuple):
    """What goes wrong when bytes that are not UTF-8 are read as UTF-8."""

    is_utf16: bool
    """All of the text is lost."""
    lines: tuple[int, ...] = ()
    """Otherwise, the lines in which characters are replaced."""


def find_garbling(raw: bytes, *, is_cut: bool = False) -> Garbling | None:
    """Return how `raw` is garbled when it is read as UTF-8, or None if it is not.

    With `is_cut`, a limit ended the bytes early, and a character cut in two is no fault of the file.
    """
    if _is_utf16(raw):
        return Garbling(is_utf16=True)
    text, length = codecs.utf_8_decode(raw, "replace", not is_cut)
    if _REPLACEMENT not in text:
        return None
    pairs = zip(text.split("\n"), raw[:length].split(b"\n"), strict=True)
    lines = tuple(number for number, (line, written) in enumerate(pairs, 1) if line.encode() != written)
    return Garbling(is_utf16=False, lines=lines) if lines else None


def _is_utf16(raw: bytes) -> bool:
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return True
    # With no mark, each space, line end and Latin letter has a NUL, always on the same side of its two bytes.
    sample = raw[:_SAMPLE_BYTES]
    if b"\0" not in sample:
        return False
    fewer, more = sorted((sample[0::2].count(0), sample[1::2].count(0)))
    characters = len(sample) // 2
    return more >= 2 and more > 3 * fewer and more >= characters / 10


def line_number(text: str, offset: int) -> int:
    """Return the line of `text`, counted from 1, that holds the character at `offset`."""
    return 1 + text.count("\n", 0, offset)
