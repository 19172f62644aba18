"""A report for people, before it is painted. Its strings are raw: each painter escapes them."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Tone(Enum):
    PLAIN = ""
    QUIET = "dim"
    GOOD = "green"
    BAD = "red"
    WARY = "yellow"
    INFO = "cyan"


class Title(NamedTuple):
    text: str
    subject: str


class Heading(NamedTuple):
    text: str


class Line(NamedTuple):
    text: str
    tone: Tone = Tone.PLAIN


class Entry(NamedTuple):
    label: str
    tone: Tone
    headline: str
    lines: tuple[str, ...] = ()
    depth: int = 0


class Table(NamedTuple):
    """The first column names the row, and the others hold figures."""

    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


class Closing(NamedTuple):
    text: str
    tone: Tone


class Verbatim(NamedTuple):
    text: str


Block = Title | Heading | Line | Entry | Table | Closing | Verbatim
Page = list[Block]


def dotted(*parts: str | None) -> str:
    return " · ".join(filter(None, parts))


class Folding(NamedTuple):
    """Long lists are cut short, unless `--all` is given."""

    unfolded: bool = False

    def most(self, most: int) -> int:
        return 10**9 if self.unfolded else most

    def fold(self, blocks: Sequence[Block], most: int, what: str = "") -> list[Block]:
        if len(blocks) <= self.most(most):
            return list(blocks)
        return [*blocks[:most], Line(self.rest(len(blocks) - most, what), Tone.QUIET)]

    def rest(self, hidden: int, what: str = "") -> str:
        return f"... and {hidden:,} more{' ' * bool(what)}{what} (--all lists them)"
