"""Frontmatter that its author sees and an agent does not: it is flattened, starts late, or has a `#` in a value."""

import re
from collections.abc import Collection
from typing import NamedTuple

from ctxtest.formats.text import line_number

SKILL_KEYS = ("name", "description")
"""The keys which show that a block was meant as the frontmatter of a skill or a subagent."""

_MAX_SEARCHED = 4000
_MAX_BANNER_LINES = 10
_KEY = r"(?<!\S)([A-Za-z][\w-]*+):(?!\S)"
_FIELD_LINE = r"[\w-]++:(?:\s|$)|[ \t]|- |#"
# A formatter takes the opening dashes for a thematic break. The fields then become a heading or a paragraph.
_FLATTENED = (
    r"\ufeff?\s*+(?P<rule>[-_*](?: ?[-_*]){2,}+)[ \t\r]*+\n\s*+"
    r"(?P<heading>#{1,2} )?(?P<fields>[a-z][\w-]*+:(?:.++\n?)*+)"
)
# An unquoted value with ` #word` in it. With a space after the `#`, a comment is probably meant.
_ACCIDENTAL_COMMENT = r"""(?m)^description: ++[^"'|>#\n][^#\n]*+(?<= )(#\S.*+)"""


class UnseenHeader(NamedTuple):
    """A block of fields that was meant as frontmatter, and is not written as agents expect it."""

    fault: str
    """It completes "The frontmatter ..."."""
    fix: str
    first_line: int
    last_line: int


def unseen_header(text: str, keys: Collection[str] = SKILL_KEYS) -> UnseenHeader | None:
    """Return what is wrong with frontmatter that holds one of `keys`, or None if the text has no such block.

    Ask it of a file in which the agent found none of `keys`.
    """
    return flattened_header(text, keys) or _misplaced_header(text, keys)


def flattened_header(text: str, keys: Collection[str] = SKILL_KEYS) -> UnseenHeader | None:
    """Return the remains of frontmatter with one of `keys` that a Markdown formatter has rewritten, or None."""
    found = re.match(_FLATTENED, text[:_MAX_SEARCHED])
    if found is None or not any(key in keys for key in re.findall(_KEY, found["fields"])):
        return None
    if found["rule"].startswith("---") and not found["heading"]:
        return None
    fix = "Restore it from Git, between two lines of `---`, and have the formatter keep frontmatter or skip this file."
    first_line = line_number(text, found.start("rule"))
    last_line = line_number(text, found.end() - 1)
    return UnseenHeader("was flattened into plain Markdown, as a formatter does", fix, first_line, last_line)


def _misplaced_header(text: str, keys: Collection[str]) -> UnseenHeader | None:
    """Return frontmatter that stands below a banner, opens with the wrong line or is never closed, or None."""
    lines = [line.rstrip() for line in text[:_MAX_SEARCHED].removeprefix("\ufeff").split("\n")]
    if lines[0].partition(":")[0] in keys and "---" in lines[:_MAX_BANNER_LINES]:
        return UnseenHeader("has no opening `---`", "Make `---` the first line.", 1, lines.index("---") + 1)
    opening = _opening_index(lines)
    if opening is None:
        return None
    end = opening + 1
    while end < len(lines) and (not lines[end] or re.match(_FIELD_LINE, lines[end])):
        end += 1
    if not any(line.partition(":")[0] in keys for line in lines[opening + 1 : end]):
        return None

    if opening > 0:
        fault, fix = "is not at the very start of the file", "Move what comes before the opening `---` below it."
    elif lines[0] != "---":
        fault, fix = "does not open with exactly `---`", "Make `---` the first line."
    elif "\n---" not in text:
        fault, fix = "is never closed", "End the frontmatter with a line of `---`."
    else:
        return None
    return UnseenHeader(fault, fix, opening + 1, min(end + 1, len(lines)))


def _opening_index(lines: list[str]) -> int | None:
    """Return the index of the first line of dashes, or None unless all that comes before it could be a banner."""
    banner_lines = 0
    in_comment = False
    for index, line in enumerate(lines):
        if in_comment or line.lstrip().startswith("<!--"):
            in_comment = "-->" not in line
        elif re.fullmatch(r"\s*+[-\u2013\u2014]{2,}+\w*+", line):
            return index
        elif line.startswith(("```", "~~~")) and any(lines[:index]):
            return None  # What follows is an example.
        elif line:
            banner_lines += 1
        if banner_lines > _MAX_BANNER_LINES:
            return None
    return None


def line_cut_by_comment(text: str, listed: str) -> int | None:
    """Return the line on which a ` #` cuts the description in `text`, or None. `listed` is what the agent lists."""
    if not text.removeprefix("\ufeff").startswith("---"):
        return None
    header = text.partition("\n---")[0]
    found = re.search(_ACCIDENTAL_COMMENT, header) if " #" in header else None
    if found is None:
        return None
    kept = header[found.start() : found.start(1)].removeprefix("description:").strip()
    is_cut = listed.startswith(kept) and not listed[len(kept) :].lstrip().startswith("#")
    return line_number(text, found.start()) if is_cut else None
