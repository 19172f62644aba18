"""The order of JavaScript's `localeCompare`, which decides who wins a name and who gets the last of the budget."""

import unicodedata
from functools import lru_cache

_MARKS = "\t\n\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"


@lru_cache(maxsize=16384)
def collation_key(name: str) -> tuple[tuple[int, ...], str, str]:
    """Punctuation, digits, then letters. Accents break a tie, and then case does, with lower case first."""
    decomposed = unicodedata.normalize("NFD", name.casefold())
    bare = (character for character in decomposed if not unicodedata.combining(character))
    return tuple(_MARKS.index(c) - len(_MARKS) if c in _MARKS else ord(c) for c in bare), decomposed, name.swapcase()
