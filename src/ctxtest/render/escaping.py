"""Names and text stay text: nothing in them moves the cursor, starts a line or commands a CI runner."""

import re

_INVISIBLE = "\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ufffe\uffff"
_NAMED = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}


def _escape(match: re.Match[str]) -> str:
    """Return a matched character as a backslash escape."""
    character, code = match[0], ord(match[0])
    if 0xDC80 <= code <= 0xDCFF:  # A byte of a name that is not UTF-8.
        code -= 0xDC00
    return _NAMED.get(character) or (f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}")


def visible(text: str) -> str:
    """Return `text` on one line, with control codes written as escapes."""
    return text if text.isprintable() else re.sub(f"[\0-\x1f{_INVISIBLE}\ud800-\udfff]", _escape, text)


def visible_lines(text: str) -> str:
    """Return what `visible` does, but keep line ends and tabs."""
    return re.sub(f"\r(?!\n)|[\0-\x08\x0b\x0c\x0e-\x1f{_INVISIBLE}\ud800-\udfff]", _escape, text)


def without_commands(text: str) -> str:
    """Return `text` with a backslash in each thing that a CI runner would obey.

    GitHub's runner obeys a line that starts with `::`, and `##[` anywhere. Azure's obeys `##vso[`.
    """
    if "::" in text:
        text = re.sub(r"(?m)^([^\S\n]*)::", r"\1\\::", text)
    return re.sub(r"##(vso)?\[", r"##\1\\[", text) if "##" in text else text


def json_text(data: object) -> str:
    """Return `data` as indented JSON that is safe to print in a terminal or a CI log."""
    import json

    text = json.dumps(data, indent=2, ensure_ascii=False)
    if not text.isascii() or "\x7f" in text:
        # Strict parsers refuse a lone surrogate, even as an escape.
        text = re.sub("[\ud800-\udfff]", lambda match: "\\" + _escape(match), text)
        text = re.sub(f"[{_INVISIBLE}]", lambda match: f"\\u{ord(match[0]):04x}", text)
    return text.replace("##[", "#\\u0023[").replace("##vso[", "#\\u0023vso[") + "\n"
