"""Text as JavaScript measures, trims and sorts it. Most agents are written in it."""

import unicodedata
from functools import lru_cache

WHITESPACE = " \t\n\r\v\f\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))
"""What `String.trim` removes."""

_PUNCTUATION_IN_ORDER = "\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"


def utf16_length(text: str) -> int:
    """Return `String.length`, which counts a character outside the basic plane twice."""
    if text.isascii():
        return len(text)
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def utf16_prefix(text: str, length: int) -> str:
    """Return `String.slice(0, length)`, without a character that it would cut in two."""
    encoded = text[:length].encode("utf-16-le", "surrogatepass")
    return encoded[: length * 2].decode("utf-16-le", "ignore")


@lru_cache(maxsize=16384)
def locale_order(name: str) -> tuple[tuple[int, ...], str, str]:
    """Return a sort key for the order of `localeCompare`: punctuation, digits, then letters.

    Accents break a tie, and then case does, with lower case first.
    """
    decomposed = unicodedata.normalize("NFD", name.casefold())
    ranks = tuple(_rank(character) for character in decomposed if not unicodedata.combining(character))
    return ranks, decomposed, name.swapcase()


def _rank(character: str) -> int:
    if character in _PUNCTUATION_IN_ORDER:
        return _PUNCTUATION_IN_ORDER.index(character) - len(_PUNCTUATION_IN_ORDER)
    return ord(character)
