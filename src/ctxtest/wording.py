"""Small pieces of English that messages share."""

from collections.abc import Collection, Iterable


def count(number: int, noun: str) -> str:
    """Return a number with its noun, such as `1 file` or `1,200 files`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def series(items: Collection[str], most: int = 3, last: str = "and") -> str:
    """Return the items as `a, b and c`, or as `a, b, c and 4 more`."""
    shown = list(items)
    if len(shown) > most + 1:
        shown[most:] = [f"{len(items) - most:,} more"]
    if len(shown) <= 1:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}"


def choices(items: Collection[str]) -> str:
    """Return all the items as `a, b or c`."""
    return series(items, most=len(items), last="or")


def closest(word: str, known: Iterable[str]) -> str | None:
    """Return the known word that `word` is most likely a misspelling of, or None."""
    from difflib import get_close_matches

    by_folded = {item.casefold(): item for item in known}
    matches = get_close_matches(word[:200].casefold(), by_folded, n=1)
    return by_folded[matches[0]] if matches else None


def shorten(text: str, most: int = 80) -> str:
    """Return `text`, cut to `most` characters with `...` where it is longer."""
    return text if len(text) <= most else text[: most - 3] + "..."


def located(path: str, line: int | None) -> str:
    """Return `path:line`, or the path alone."""
    return path if line is None else f"{path}:{line}"
