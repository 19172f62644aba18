"""Bash's `$'...'` quoting, whose escapes none of Python's codecs reads as Bash does."""

import re
import sys

_ESCAPE = re.compile(
    rb"""\\(?: (?P<octal>[0-7]{1,3}) | x(?P<hex>[0-9a-fA-F]{1,2})
             | (?P<unicode>u[0-9a-fA-F]{1,4} | U[0-9a-fA-F]{1,8})
             | c(?P<control>.) | (?P<letter>[abeEfnrtv\\'"?]) )""",
    re.VERBOSE,
)
_LETTERS = {
    b"a": b"\a",
    b"b": b"\b",
    b"e": b"\x1b",
    b"E": b"\x1b",
    b"f": b"\f",
    b"n": b"\n",
    b"r": b"\r",
    b"t": b"\t",
    b"v": b"\v",
}


def unquote(quoted: bytes) -> str:
    """Return the text that a whole `$'...'` stands for. As in Bash, a zero byte ends it."""
    raw = _ESCAPE.sub(_bytes_of, quoted[2:-1])
    return raw.partition(b"\0")[0].decode(errors="replace")


def _bytes_of(escape: re.Match[bytes]) -> bytes:
    if escape["octal"]:
        return bytes([int(escape["octal"], 8) % 256])
    if escape["hex"]:
        return bytes([int(escape["hex"], 16)])
    if escape["unicode"]:
        code = int(escape["unicode"][1:], 16)
        return chr(code).encode(errors="surrogatepass") if code <= sys.maxunicode else b"\xff"
    if escape["control"]:
        return bytes([escape["control"][0] % 32])
    return _LETTERS.get(escape["letter"], escape["letter"])
