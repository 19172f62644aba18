"""Text as Codex's Rust code treats it."""

from ctxtest.graph import Excerpt

# Unicode's White_Space. Python's own `strip` and `split` also take U+001C to U+001F.
WHITESPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_TO_SPACE = str.maketrans(dict.fromkeys(WHITESPACE, " "))


def trim(text: str) -> str:
    return text.strip(WHITESPACE)


def one_line(text: str) -> str:
    return " ".join(filter(None, text.translate(_TO_SPACE).split(" ")))


def trimmed_excerpt(text: str) -> Excerpt:
    start = len(text) - len(text.lstrip(WHITESPACE))
    return Excerpt(trim(text), ((0, 1 + text.count("\n", 0, start)),))


def byte_length(text: str) -> int:
    return len(text.encode(errors="replace"))


def tokens(byte_count: int) -> int:
    return (byte_count + 3) // 4


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
