"""A file's text as its author sees it, and the form in which texts are compared."""

import re
from unicodedata import normalize

from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.formats.text import decode_unicode
from ctxtest.graph import Excerpt

_MAX_SPLIT_AT_ONCE = 1024 * 1024


@cached
def authored_text(project: Project, path: str) -> Excerpt:
    """Return a file's text as its author sees it, if it is Unicode. It is empty when the file cannot be read."""
    try:
        return Excerpt(decode_unicode(project.tree.read(path)))
    except Unreadable:
        return Excerpt("")


def normalized(text: str) -> str:
    """Return `text` in Unicode's composed form, with each run of white space as one space."""
    text = normalize("NFC", text)
    return " ".join(text.split()) if len(text) < _MAX_SPLIT_AT_ONCE else _collapse_in_pieces(text)


def normalized_lines(text: str) -> list[str]:
    """Return each line of `text` that is not blank, as `normalized` does."""
    if len(text) >= _MAX_SPLIT_AT_ONCE:
        return list(filter(None, map(normalized, text.splitlines())))
    lines = filter(None, map(str.strip, normalize("NFC", text).splitlines()))
    # Of all white space only the plain space is printable, so most lines need not be taken apart.
    return [line if line.isprintable() and "  " not in line else " ".join(line.split()) for line in lines]


def _collapse_in_pieces(text: str) -> str:
    # One `split` of 16 MiB makes millions of strings.
    pieces = (" ".join(piece[0].split()) for piece in re.finditer(r"(?s).{1,65536}\S*", text))
    return " ".join(filter(None, pieces))
