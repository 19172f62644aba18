"""Shell-style globs: `*`, `?`, `**`, classes, braces and extglobs. Case matters, and wildcards match hidden names.

The glob libraries backtrack, and no linear regex can express `!(...)`. So a pattern is run over the set of all
positions that it may have reached in the path, held as the bits of an integer. That is never exponential.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ctxtest.formats.braces import PatternTooLarge, expand_braces
from ctxtest.formats.gitignore import POSIX_CLASSES

_MAX_NESTING = 20
_TOKEN = r"(?s)\\.|(?:^|/)\*\*(?:/\*\*)*(?=/|$)|[?*+@!]?\(|\[[!^]?\]?(?:\[:[a-z]+:\]|[^\]/])*+\]|."


class _Group(NamedTuple):
    """An extglob such as `+(a|b)`: its operator, and the parts of each choice."""

    operator: str
    choices: list[list["_Part"]]


_Part = str | _Group


def shell_matcher(pattern: str, *, matches_own_text: bool = True) -> Callable[[str], bool]:
    """Return a test for whole paths with `/`. `a/**` also matches `a`.

    With `matches_own_text`, a pattern and each class in it also match as they are written. Raises PatternTooLarge.
    """
    globs = [_parse(glob) for glob in expand_braces(pattern)]

    def matches(path: str) -> bool:
        if matches_own_text and path == pattern:
            return True
        run = _Run(path, matches_own_text)
        return any(run.advance(parts, 1) >> len(path) for parts in globs)

    return matches


def _parse(glob: str) -> list[_Part]:
    """Return the tokens and groups of a glob without braces."""
    # A leading `**/` may stand for nothing, so its slash is no part of its own.
    tokens: list[str] = re.findall(_TOKEN, glob)
    if len(tokens) > 1 and tokens[0].startswith("**"):
        tokens[:2] = ["**/"]
    closing = dict(_pairs(tokens))
    groups = [_Group("", [[]])]
    ends = set(closing.values())
    for at, token in enumerate(tokens):
        parts = groups[-1].choices[-1]
        if at in closing:
            groups.append(_Group(token[:-1], [[]]))
            parts.append(groups[-1])
        elif at in ends:
            groups.pop()
        elif token == "|" and len(groups) > 1:
            groups[-1].choices.append([])
        else:
            parts += list(token) if _opens(token) else [token]
    return groups[0].choices[0]


def _opens(token: str) -> bool:
    return token[-1] == "(" and token[0] != "\\"


def _pairs(tokens: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the index of each opening token with that of its `)`."""
    opened: list[int] = []
    for at, token in enumerate(tokens):
        if _opens(token):
            opened.append(at)
        elif token == ")" and opened:
            yield opened.pop(), at
        if len(opened) > _MAX_NESTING:
            raise PatternTooLarge(f"nests more than {_MAX_NESTING} groups")


def _members(positions: int) -> Iterator[int]:
    """Yield each position that is in a set."""
    return (at for at in range(positions.bit_length()) if positions >> at & 1)


def _in_class(character: str, token: str) -> bool:
    """Return whether a class such as `[!a-z]` accepts the character."""
    negated = token[1] in "!^"
    body = token[2:-1] if negated else token[1:-1]
    ranges = re.findall(r"(?s)\\?(.)(?:-\\?(.))?", re.sub(r"\[:([a-z]+):\]", _posix_class, body))
    return character != "/" and negated != any(low <= character <= (high or low) for low, high in ranges)


def _posix_class(found: re.Match[str]) -> str:
    return POSIX_CLASSES.get(found[1], "")


class _Run:
    """One path being matched. Bit n of a set of positions stands for having matched its first n characters.

    Take `*.md` and the path `a.md`. The run starts at {0}. `*` takes any part of the name: {0, 1, 2, 3, 4}.
    `.` goes on only from where the path has a dot next, which leaves {2}. `m` gives {3} and `d` gives {4}. That is the
    end of the path, so it matches.
    """

    def __init__(self, path: str, matches_own_text: bool) -> None:
        self._path = path
        self._matches_own_text = matches_own_text
        self._before: dict[str, int] = {}
        for at, character in enumerate(path):
            self._before[character] = self._before.get(character, 0) | 1 << at
        self._end = 1 << len(path)
        self._slashes = self._before.get("/", 0)
        self._in_name = (self._end - 1) & ~self._slashes
        self._group_ends: dict[tuple[int, int], int] = {}

    def advance(self, parts: list[_Part], positions: int) -> int:
        """Return the positions that `parts` can reach from `positions`."""
        for part in parts:
            if not positions:
                break
            positions = self._group(part, positions) if isinstance(part, _Group) else self._token(part, positions)
        return positions

    def _token(self, token: str, positions: int) -> int:
        """Return the positions that one token can reach from `positions`."""
        if token == "*":
            # No wildcard stands for the empty name before the first slash of an absolute path.
            return self._rest_of_name(positions & ~(self._slashes & 1))
        if token == "?":
            return (positions & self._in_name) << 1
        if token == "**/":
            return positions | self._slashes << 1
        if token.startswith("**"):
            return self._end
        if token.startswith("/**"):
            # It goes on from the first end of a name that was reached, to that end and every later one.
            name_ends = self._slashes | self._end
            reached_ends = positions & name_ends
            first = reached_ends & -reached_ends  # The lowest bit.
            return name_ends & -first  # That bit and all above it.
        if token[0] == "[" and len(token) > 2:
            inside = sum(before for character, before in self._before.items() if _in_class(character, token))
            if not self._matches_own_text:
                return (positions & inside) << 1
            return (positions & inside) << 1 | self.advance([f"\\{character}" for character in token], positions)
        return self._literal(token.removeprefix("\\") or token, positions)

    def _literal(self, text: str, positions: int) -> int:
        for character in text:
            positions = (positions & self._before.get(character, 0)) << 1
        return positions

    def _rest_of_name(self, positions: int) -> int:
        """Return `positions` with all later ones in the same name."""
        # The carry of the addition runs from each position to the next slash.
        return positions | ((positions & self._in_name) + self._in_name) ^ self._in_name

    def _group(self, group: _Group, positions: int) -> int:
        """Return the positions that a group can reach, repeated as its operator allows."""
        reached = positions if group.operator in ("?", "*") else 0
        while positions:
            ends = 0
            for start in _members(positions):
                ends |= self._once(group, start)
            positions = ends & ~reached if group.operator in ("*", "+") else 0
            reached |= ends
        return reached

    def _once(self, group: _Group, start: int) -> int:
        """Return the positions that one pass through a group can reach from `start`."""
        key = (id(group), start)
        if key not in self._group_ends:
            ends = 0
            for choice in group.choices:
                ends |= self.advance(choice, 1 << start)
            self._group_ends[key] = self._rest_of_name(1 << start) & ~ends if group.operator == "!" else ends
        return self._group_ends[key]
