"""Unicode text as editors save it. Each agent has its own rule for context files."""

import codecs
import json


def decode_unicode(content: bytes) -> str:
    """Return the text of UTF-8, UTF-16 or UTF-32 bytes. What is not valid becomes U+FFFD."""
    return content.decode(json.detect_encoding(content), errors="replace")


def is_utf16(raw: bytes) -> bool:
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return True
    return len(raw) >= 8 and sorted((raw[0:8:2].count(0), raw[1:8:2].count(0))) == [0, 4]
