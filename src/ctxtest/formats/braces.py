"""Shell-style brace expansion, within the limits for a pattern."""

import re

MAX_PATTERN_LENGTH = 1000
MAX_EXPANSIONS = 1000


class PatternTooLarge(Exception):
    """The message completes "The pattern ..."."""


TOO_LONG = f"is longer than {MAX_PATTERN_LENGTH:,} characters"
TOO_MANY = f"has more than {MAX_EXPANSIONS:,} brace expansions"


def expand_braces(pattern: str) -> list[str]:
    """Return each spelling of `pattern`, with its backslashes kept for the matcher. Raises PatternTooLarge."""
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise PatternTooLarge(TOO_LONG)
    if "{" not in pattern:
        return [pattern]
    import bracex

    try:
        return bracex.expand(pattern, keep_escapes=True, limit=MAX_EXPANSIONS)
    except bracex.ExpansionLimitException as error:
        raise PatternTooLarge(TOO_MANY) from error
    except RecursionError as error:
        raise PatternTooLarge("nests its braces too deeply") from error


def split_at_commas(text: str, *, stray_brace_counts: bool = False) -> list[str]:
    """Return the patterns of a list such as `*.{js,ts}, docs/**`, unstripped. A comma inside braces does not split.

    With `stray_brace_counts`, a `}` that closes nothing keeps all commas from splitting until the next `{`.
    """
    pieces = []
    start = depth = 0
    for mark in re.finditer("[{},]", text):
        if mark[0] == "{":
            depth += 1
        elif mark[0] == "}":
            if depth > 0 or stray_brace_counts:
                depth -= 1
        elif depth == 0:
            pieces.append(text[start : mark.start()])
            start = mark.end()
    return [*pieces, text[start:]]
