"""JSON with comments, as several agents keep their settings."""

import json
import re
from typing import Any

# A string is matched too, so that what is inside one is passed over. An unclosed one runs to the end of its line.
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'


def parse_jsonc(text: str, *, trailing_commas: bool) -> Any:
    """Raises json.JSONDecodeError, whose line is the file's own, or RecursionError for data that nests too deeply."""
    if "/" in text:
        text = re.sub(rf"{_STRING}|//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)", _blank, text)
    if trailing_commas:
        text = re.sub(rf"{_STRING}|,(?=\s*+[\]}}])", _blank, text)

    def refuse(word: str) -> None:
        raise json.JSONDecodeError(f"{word} is not JSON", text, text.find(word))

    return json.loads(text, parse_constant=refuse, parse_int=_number)


def _blank(match: re.Match[str]) -> str:
    return match[0] if match[0].startswith('"') else re.sub(r"[^\n]", " ", match[0])


def _number(digits: str) -> int | float:
    return int(digits) if len(digits) < 100 else float(digits)  # Python refuses very long integers.
