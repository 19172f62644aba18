"""Finds a contract's text: in what the model gets, in a file as its author sees it, and across the project."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple
from unicodedata import normalize

from ctxtest.discovery.authored import authored_text, normalized
from ctxtest.discovery.folders import walk_ignored
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.formats.regex import Regex, twice
from ctxtest.graph import Cause, Excerpt, Node, Place, Reason

_PROSE_SUFFIXES = (".md", ".mdc", ".mdx", ".markdown", ".cursorrules", ".windsurfrules", ".clinerules")
MAX_BYTES_A_FILE = 1024 * 1024
MAX_BYTES_IN_ALL = 32 * 1024 * 1024
MAX_NEAR_CANDIDATES = 200
MAX_PLACES = 20

Needle = str | Regex
"""What is looked for: a text that is already normalized, or a regex."""


class Span(NamedTuple):
    """The lines of a file over which a match runs."""

    first_line: int
    last_line: int


@cached
def _searchable(project: Project, text: str) -> str:
    return normalized(text)


def find_text(project: Project, needle: Needle, excerpt: Excerpt) -> Span | None:
    """Return the lines of the first match of `needle`."""
    if isinstance(needle, Regex):
        return _find_regex(project, needle, excerpt)
    haystack = _searchable(project, excerpt.text)
    position = haystack.find(needle)
    if position < 0:
        return None
    # Normalizing keeps the number of words, so they carry a position back to the original.
    words = islice(re.finditer(r"\S+", excerpt.text), haystack.count(" ", 0, position), None)
    starts = [word.start() for word in islice(words, needle.count(" ") + 1)]
    return Span(excerpt.line_at(starts[0]), excerpt.line_at(starts[-1]))


def _has_match(regex: Regex, text: str) -> bool:
    """Return whether `regex` matches `text` as `contains` sees it, or with its lines, which `^` and `\\n` need."""
    lines = normalize("NFC", text).removeprefix("\ufeff").replace("\r\n", "\n")
    return regex.is_in(lines) or regex.is_in(normalized(lines))


@cached
def _find_regex(project: Project, regex: Regex, excerpt: Excerpt) -> Span | None:
    """Return the lines of the first match. The engine gives no position, so the lines are narrowed by halves."""
    text = excerpt.text
    if not _has_match(regex, text):
        return None
    starts = [0, *(found.end() for found in re.finditer("\n", text))]
    ends = [*starts[1:], len(text)]
    last = bisect_left(ends, True, key=lambda end: _has_match(regex, text[:end]))
    too_late = bisect_left(starts, True, 1, last + 1, key=lambda start: not _has_match(regex, text[start : ends[last]]))
    return Span(excerpt.line_at(starts[too_late - 1]), excerpt.line_at(starts[last]))


def is_repeated(project: Project, needle: Needle, text: str) -> bool:
    """Return whether `text` has two matches of `needle` that do not overlap."""
    if isinstance(needle, Regex):
        return _has_match(twice(needle), text)
    return _searchable(project, text).count(needle) > 1


def garbled_doubt(project: Project, needle: Needle, nodes: Iterable[Node]) -> Reason | None:
    """Return why one of `nodes` may deliver `needle` in a garbled form, which a model can often still read."""
    for node in nodes:
        delivered = [(node.path, node.text.text), (node.path, node.body.text)]
        delivered += [(path, authored_text(project, path).text) for path in node.attachments]
        for path, text in delivered:
            if _may_hide(project, needle, path, text):
                why = f"{project.display_path(path)} is not UTF-8, and may hold the text in a garbled form."
                return Reason(Cause.GARBLED, why, "Save it as UTF-8.", Place(path))
    return None


def _may_hide(project: Project, needle: Needle, path: str, delivered: str) -> bool:
    """Return whether `delivered`, which an agent took from `path`, could be `needle` in another encoding."""
    if "\0" not in delivered and "\ufffd" not in delivered:
        return False
    if not _is_misread_as_utf8(project, path):
        return False
    if isinstance(needle, Regex):
        return True  # It has no pieces that a match must hold.
    # Only ASCII survives a wrong decoding, and in UTF-16 it has NULs between its letters.
    readable = _searchable(project, delivered.replace("\0", ""))
    return all(piece.strip() in readable for piece in re.findall(r"[ -~]+", needle))


@cached
def _is_misread_as_utf8(project: Project, path: str) -> bool:
    try:
        return "\0" in project.tree.read(path).decode()
    except UnicodeDecodeError:
        return True
    except Unreadable:
        return False


@cached
def prose_files(project: Project) -> list[str]:
    """Return the project's Markdown files, as far as they are cheap to search. Ignored folders come last."""
    ignored = walk_ignored(project).searched
    hidden = (paths.join(folder, name) for folder in ignored for name in project.inventory.listing(folder))
    found = []
    room = MAX_BYTES_IN_ALL
    for path in (*project.inventory.files(), *hidden):
        if not path.lower().endswith(_PROSE_SUFFIXES):
            continue
        size = _size(project, path)
        if 0 < size <= min(room, MAX_BYTES_A_FILE):
            found.append(path)
            room -= size
    return found


def _size(project: Project, path: str) -> int:
    try:
        return project.tree.size(path)
    except Unreadable:
        return 0


@cached
def _all_prose(project: Project) -> str:
    """Return the normalized text of all the prose files, one line for each."""
    return "\n".join(normalized(authored_text(project, path).text) for path in prose_files(project))


@cached
def places_in_prose(project: Project, needle: Needle) -> list[Place]:
    """Return the first place of `needle` in each prose file that has it, up to MAX_PLACES."""
    if isinstance(needle, Regex):
        spans = ((path, find_text(project, needle, authored_text(project, path))) for path in prose_files(project))
        return list(islice((Place(path, span.first_line) for path, span in spans if span), MAX_PLACES))
    haystack, files = _all_prose(project), prose_files(project)
    places: list[Place] = []
    file_number = 0
    start = 0
    while start >= 0 and len(places) < MAX_PLACES:
        position = haystack.find(needle, start)
        if position < 0:
            break
        file_number += haystack.count("\n", start, position)
        path = files[file_number]
        span = find_text(project, needle, authored_text(project, path))
        if span:
            places.append(Place(path, span.first_line))
        start = haystack.find("\n", position)
    return places


class NearMatch(NamedTuple):
    """A run of words that is almost the text that was looked for."""

    place: Place
    text: str


@cached
def nearest_text(project: Project, needle: str, files: tuple[str, ...]) -> NearMatch | None:
    """Return the run of words in `files` that is most like `needle`, for a typo or a rewording."""
    from difflib import SequenceMatcher

    wanted = needle[:300].casefold()
    matcher = SequenceMatcher(b=wanted, autojunk=False)
    best, best_ratio = None, 0.7
    for candidate in islice(_near_candidates(project, wanted.split(), files), MAX_NEAR_CANDIDATES):
        matcher.set_seq1(candidate.text.casefold())
        if matcher.quick_ratio() <= best_ratio:  # An upper bound, and far cheaper.
            continue
        ratio = matcher.ratio()
        if ratio > best_ratio:
            best, best_ratio = candidate, ratio
    return best


def _near_candidates(project: Project, words: list[str], files: Iterable[str]) -> Iterator[NearMatch]:
    """Yield runs of as many words as the needle has, around its rarest pieces first."""
    texts = {path: _folded(project, path) for path in files}
    anchors = _anchors(words)
    anchors.sort(key=lambda anchor: sum(text.count(anchor[1]) for text in texts.values()))
    for index, piece in anchors:
        for path, folded in texts.items():
            excerpt = authored_text(project, path)
            for match in islice(re.finditer(re.escape(piece), folded), MAX_PLACES):
                position = match.start()
                before = excerpt.text[max(0, position - 400) : position + 1].split()
                after = excerpt.text[position : position + 400].split()
                if before and after:
                    matched_word = before[-1] + after[0][1:]
                    run = [*before[-index - 1 : -1], matched_word, *after[1 : len(words) - index]]
                    yield NearMatch(Place(path, excerpt.line_at(position)), " ".join(run))


def _anchors(words: list[str]) -> list[tuple[int, str]]:
    """Return the pieces of a needle that are worth looking for, each after the index of its word."""
    longest = sorted(enumerate(words), key=lambda anchor: -len(anchor[1]))[:6]
    halves = []
    if len(words) <= 2:  # The typo may be in every word.
        for index, word in longest:
            middle = len(word) // 2
            halves += [(index, word[:middle]), (index, word[middle:])]
    return [(index, piece) for index, piece in longest + halves if len(piece) > 2]


@cached
def _folded(project: Project, path: str) -> str:
    """Return the start of a file's text, in lower case."""
    return authored_text(project, path).text[:MAX_BYTES_A_FILE].lower()
