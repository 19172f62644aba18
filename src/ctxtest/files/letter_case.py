"""Names on a disk that ignores case and Unicode form, as the disks of macOS and Windows do by default."""

from collections.abc import Iterable
from typing import NamedTuple
from unicodedata import normalize


class CaseRule(NamedTuple):
    """How names below `top` are looked up, whatever the store does."""

    top: str
    ignores_case: bool


def fold(name: str) -> str:
    """Return the form that is equal for all the names which such a disk takes for one."""
    return name.lower() if name.isascii() else normalize("NFD", name).casefold()


def by_folded_name(names: Iterable[str]) -> dict[str, str]:
    """Return each name under its folded form. Of several with one form the last stays, as in a checkout by Git."""
    return {fold(name): name for name in names}
