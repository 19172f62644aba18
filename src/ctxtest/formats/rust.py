"""Text as Rust trims and measures it."""

from ctxtest.formats.text import line_number
from ctxtest.graph import Excerpt

WHITESPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
"""Unicode's White_Space. Python's own `strip` and `split` also take U+001C to U+001F."""

_TO_SPACE = str.maketrans(dict.fromkeys(WHITESPACE, " "))


def trim(text: str) -> str:
    """Return `str::trim`."""
    return text.strip(WHITESPACE)


def one_line(text: str) -> str:
    """Return the words of `str::split_whitespace`, joined by single spaces."""
    words = text.translate(_TO_SPACE).split(" ")
    return " ".join(word for word in words if word)


def trimmed_excerpt(text: str) -> Excerpt:
    """Return a file's text trimmed, with the line on which the rest starts."""
    start = len(text) - len(text.lstrip(WHITESPACE))
    return Excerpt(trim(text), ((0, line_number(text, start)),))


def byte_length(text: str) -> int:
    """Return `str::len`, which counts the bytes of UTF-8."""
    return len(text.encode(errors="replace"))
