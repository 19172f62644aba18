"""A report for people, before it is painted. Its strings are raw: each painter escapes them."""

from collections.abc import Iterable, Sequence
from enum import Enum
from typing import NamedTuple


class Tone(Enum):
    """How good or bad a block's news is. The value is its style on a terminal."""

    PLAIN = ""
    QUIET = "dim"
    GOOD = "green"
    BAD = "red"
    WARY = "yellow"
    INFO = "cyan"


class Title(NamedTuple):
    """The first line: the command, and what it was run on."""

    text: str
    subject: str


class Heading(NamedTuple):
    """The name of a section."""

    text: str


class Line(NamedTuple):
    """One sentence or remark."""

    text: str
    tone: Tone = Tone.PLAIN


class Entry(NamedTuple):
    """An item of a list: a coloured label, a headline, and lines below it."""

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
    """The last line, which sums up."""

    text: str
    tone: Tone


class Verbatim(NamedTuple):
    """Text that is shown as it is, with its own line ends."""

    text: str


Block = Title | Heading | Line | Entry | Table | Closing | Verbatim
Page = list[Block]


def dotted(*parts: str | None) -> str:
    """Return the parts that are not empty, joined by middle dots."""
    return " · ".join(filter(None, parts))


class Folding(NamedTuple):
    """Long lists are cut short, unless `--all` is given."""

    unfolded: bool = False

    def most(self, most: int) -> int:
        """Return how many items to show of a list that folds after `most`."""
        return 10**9 if self.unfolded else most

    def fold(self, blocks: Sequence[Block], most: int, what: str = "") -> list[Block]:
        """Return the first blocks of a list, with a line that counts the rest."""
        if len(blocks) <= self.most(most):
            return list(blocks)
        return [*blocks[:most], Line(self.rest(len(blocks) - most, what), Tone.QUIET)]

    def rest(self, hidden: int, what: str = "") -> str:
        """Return the line that stands for the hidden items."""
        more = f"{hidden:,} more {what}".rstrip()
        return f"... and {more} (--all lists them)"


def sections(*named: tuple[str, Iterable[Block]]) -> Page:
    """Return each list of blocks under its heading. An empty list gets no heading."""
    page: Page = []
    for heading, blocks in named:
        listed = list(blocks)
        if listed:
            page += [Heading(heading), *listed]
    return page


def tone_for(*, has_failed: bool, needs_attention: bool) -> Tone:
    """Return the tone of a verdict."""
    if has_failed:
        return Tone.BAD
    return Tone.WARY if needs_attention else Tone.GOOD


def where_and_when(cwd: str, subagent: str | None, compacted: bool) -> list[str]:
    """Return the parts of a title that name a start folder and a moment, where they are not the usual ones."""
    parts = []
    if cwd != ".":
        parts.append(f"from {cwd}")
    if subagent:
        parts.append(f"in the subagent {subagent}")
    if compacted:
        parts.append("after compaction")
    return parts
