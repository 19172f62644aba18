"""Small pieces of English that messages share."""

from collections.abc import Collection, Iterable
from itertools import islice


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def series(items: Collection[str], most: int = 3, last: str = "and") -> str:
    """`a, b and c`, or `a, b, c and 4 more`."""
    shown = list(items) if len(items) <= most + 1 else [*islice(items, most), f"{len(items) - most:,} more"]
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def choices(items: Collection[str]) -> str:
    return series(items, most=len(items), last="or")


def closest(word: str, known: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    by_folded = {item.casefold(): item for item in known}
    matches = get_close_matches(word[:200].casefold(), by_folded, n=1)
    return by_folded[matches[0]] if matches else None


def shorten(text: str, most: int = 80) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def located(path: str, line: int | None) -> str:
    return path if line is None else f"{path}:{line}"
