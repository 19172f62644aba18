"""The two ways in which Claude Code measures text: UTF-16 units for cuts, and terminal columns for the budget."""

import unicodedata


def units(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def first_units(text: str, count: int) -> str:
    return text[:count].encode("utf-16-le", "surrogatepass")[: count * 2].decode("utf-16-le", "ignore")


def columns(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_columns_of, text))


def _columns_of(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1
