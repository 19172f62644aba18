"""Regular expressions that users write. They match in linear time, with the syntax of Rust's regex crate.

jsonschema-rs holds that engine and has wheels for Alpine. It tells only whether a text has a match, not where.
"""

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple
from unicodedata import normalize

if TYPE_CHECKING:
    from jsonschema_rs import Draft202012Validator

MAX_CHARACTERS = 1000


class BadRegex(Exception):
    """A regex that cannot be used. The message says in whole sentences what is wrong and how to fix it."""


class Regex(NamedTuple):
    """A valid regex, in which `^` and `$` match at each line."""

    source: str

    def is_in(self, text: str) -> bool:
        """Return whether some part of `text` matches."""
        return _engine(self.source).is_valid(text.encode(errors="replace").decode())


def parse_regex(text: str) -> Regex:
    """Return the regex that `text` writes, or raise BadRegex."""
    source = normalize("NFC", text.rstrip("\n"))  # YAML's `|` adds a line break that nobody means.
    if len(source) > MAX_CHARACTERS:
        raise BadRegex(f"It has more than {MAX_CHARACTERS:,} characters. Shorten or split it.")
    if any(character < " " and character not in "\n\t" for character in source):
        raise BadRegex("It holds a control character. In double quotes \\b is a backspace: use single quotes.")
    regex = _checked(
        source,
        "It is not a valid regex, or is too large. Lookaround and backreferences are not supported. "
        "Put \\ before a bracket or brace that stands for itself.",
    )
    if regex.is_in(""):
        raise BadRegex("It matches even an empty text. Make it require at least one character.")
    return regex


def twice(regex: Regex) -> Regex:
    """Return a regex for two matches of `regex` that do not overlap, or raise BadRegex."""
    return _checked(
        f"(?:{regex.source})(?s:.*)(?:{regex.source})",
        "Its matches cannot be counted for once. Take out names of groups and comments, or shorten it.",
    )


def _checked(source: str, advice: str) -> Regex:
    try:
        _engine(source)
    except ValueError as error:
        raise BadRegex(advice) from error
    return Regex(source)


@lru_cache(maxsize=256)
def _engine(source: str) -> "Draft202012Validator":
    from jsonschema_rs import Draft202012Validator, RegexOptions

    # The default syntax is translated from JavaScript's, which loses `(?s)` and makes `\w` ASCII.
    # Older drafts check the pattern by JavaScript's syntax all the same.
    return Draft202012Validator({"pattern": f"(?m){source}"}, pattern_options=RegexOptions(syntax="engine"))
