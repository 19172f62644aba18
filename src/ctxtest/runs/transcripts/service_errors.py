"""Tells an error of the model's service from one that the run brought about itself."""

import re

# The agents' own words, and those of the providers whose errors they pass on.
_TOO_MUCH_TEXT = re.compile(
    r"(prompt|input) is too long|context[ _](window|length|limit)|output token maximum|request too large",
    re.IGNORECASE,
)
_RATE_LIMIT, _FIRST_SERVER_ERROR = 429, 500


def service_error(line: int, status: int | None, message: str) -> str | None:
    """Return a sentence on the failed request at this line, or None if it failed because the run wrote too much.

    The sentence leaves out `message`, since a service may repeat a key or a prompt in it.
    """
    if status == _RATE_LIMIT:
        cause = "a rate limit"
    elif status is not None and status >= _FIRST_SERVER_ERROR:
        cause = "a server error"
    elif _TOO_MUCH_TEXT.search(message):
        return None
    else:
        cause = "an error"
    detail = f" (HTTP {status})" if status else ""
    return f"The model's service ended the run with {cause}{detail}, at line {line}."


def status_in(message: str) -> int | None:
    """Return the HTTP status that a message names, as in `last status: 429` or `API Error: 529`."""
    found = re.search(r"(?:status|API Error):? ([45]\d\d)\b", message)
    return int(found[1]) if found else None
