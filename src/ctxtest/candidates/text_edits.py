"""A repair of a file's text, as an edit of only the bytes that change."""

from ctxtest.files.edits import Replace
from ctxtest.files.project import Project
from ctxtest.files.tree import Unreadable
from ctxtest.formats.text import find_garbling

BOM = "\ufeff"


def exact_text(project: Project, path: str) -> str:
    """Return a file's text with its BOM and line ends. Raises Unreadable, also for bytes that are not UTF-8."""
    content = project.tree.read(path)
    if find_garbling(content):
        raise Unreadable("it is not UTF-8")
    return content.decode()


def line_end_in(text: str) -> str:
    """Return the line end that a text uses, for the lines that are added to it."""
    return "\r\n" if "\r\n" in text else "\n"


def text_edit(path: str, old: str, new: str) -> Replace:
    """Return the edit that turns the text `old` at `path` into `new`."""
    before, after = old.encode(), new.encode()
    start = _shared_length(before, after)
    same_at_end = _shared_length(before[start:][::-1], after[start:][::-1])
    return Replace(path, start, len(before) - same_at_end, after[start : len(after) - same_at_end])


def _shared_length(one: bytes, other: bytes) -> int:
    """Return how many bytes are the same at the start of both."""
    shorter = min(len(one), len(other))
    return next((index for index in range(shorter) if one[index] != other[index]), shorter)


def with_spans_replaced(text: str, replacements: list[tuple[int, int, str]]) -> str:
    """Return `text` with each (start, end, new text) put in. The spans are in order and do not overlap."""
    parts = []
    position = 0
    for start, end, new in replacements:
        parts += [text[position:start], new]
        position = end
    return "".join(parts) + text[position:]
