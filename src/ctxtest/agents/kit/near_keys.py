"""Keys of a config that are nearly one of the agent's context keys: in the wrong case, misspelt or in another table."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple

from ctxtest.agents.kit.adapter import Agent
from ctxtest.findings import Code
from ctxtest.formats.value_types import value_at
from ctxtest.graph import Place, Problem, WantedSetting

_MAX_KEY_LENGTH = 60
_MIN_LENGTH_FOR_TYPO = 12
"""In a shorter key, one letter more or less too often makes another real key."""

Keys = tuple[str, ...]


class NearKey(NamedTuple):
    """A key as it is written, and the context key that it seems meant to be. Each is the way from the top."""

    written: Keys
    meant: Keys
    is_taken: bool = False
    """The right key has another value, so a person must choose between the two."""


def near_keys(values: Mapping[str, Any], context_keys: Collection[str], others: Collection[str] = ()) -> list[NearKey]:
    """Return the keys of parsed config that nearly are one of the dotted `context_keys`, and so have no effect.

    `others` are dotted keys to pass over with all below them: real keys that resemble a context key, and tables whose
    keys people choose. Nothing is lost, and so nothing returned, where the right key has the same value.
    """
    wanted = [tuple(key.split(".")) for key in context_keys]
    passed_over = {*wanted, *(tuple(key.split(".")) for key in others)}
    depth = max(2, *map(len, wanted))
    found = []
    for written, value in _entries(values, (), depth, passed_over):
        meant = next((keys for keys in wanted if _resembles(written, keys)), None)
        if meant and value_at(values, *meant) != value:
            found.append(NearKey(written, meant, is_taken=value_at(values, *meant) is not None))
    return found


def near_key_problems(agent: Agent, found: list[NearKey], place_of: Callable[..., Place]) -> tuple[Problem, ...]:
    """Return a problem for each near key. `place_of(*keys)` says where one is written."""
    problems = []
    for near in found:
        written = ".".join(near.written)
        message = f"{agent.title} ignores {written}: it has no such setting."
        place = place_of(*near.written)
        wanted = wanted_for(near, place.path)
        problems.append(Problem(Code.IGNORED_SETTING, place, message, fix_for(near), subject=written, wanted=wanted))
    return tuple(problems)


def wanted_for(near: NearKey, config: str) -> WantedSetting | None:
    """Return the change that makes a near key the right one, unless that would overwrite a value."""
    return None if near.is_taken else WantedSetting(config, near.meant, old_keys=near.written)


def fix_for(near: NearKey) -> str:
    """Return the sentence that tells how to make a near key the right one."""
    *tables, name = near.meant
    written = ".".join(near.written)
    if near.is_taken:
        return f"Merge the value of {written} into {'.'.join(near.meant)}, which is set too."
    if list(near.written[:-1]) == tables:
        return f"Rename it to {name}."
    if tables:
        return f"Write it as {name} inside {'.'.join(tables)}."
    return f"Write it as {name} at the top level."


def _entries(table: Mapping[str, Any], above: Keys, depth: int, passed_over: set[Keys]) -> Iterator[tuple[Keys, Any]]:
    """Yield the keys and values down to `depth`, except those that are passed over and those that are empty."""
    for key, value in table.items():
        keys = (*above, str(key))
        if keys in passed_over or len(keys[-1]) > _MAX_KEY_LENGTH or value in (None, "", [], {}):
            continue
        yield keys, value
        if isinstance(value, dict) and depth > 1:
            yield from _entries(value, keys, depth - 1, passed_over)


def _resembles(written: Keys, meant: Keys) -> bool:
    if _is_misspelling("".join(written), "".join(meant)):
        return True
    # A name of one word, such as `enabled`, belongs in many tables.
    has_several_words = re.search(r"[a-z][A-Z_-]", meant[-1]) is not None
    return has_several_words and _letters(written[-1]) == _letters(meant[-1])


def _letters(key: str) -> str:
    """Return a key without its case, separators and plural."""
    return re.sub(r"[._ -]", "", key.lower()).removesuffix("s")


def _is_misspelling(written: str, meant: str) -> bool:
    """Return whether two keys have the same letters, or in a long key all but one."""
    one, other = _letters(written), _letters(meant)
    if one == other:
        return True
    if len(meant) < _MIN_LENGTH_FOR_TYPO or abs(len(one) - len(other)) > 1:
        return False
    return not _without_a_letter(one).isdisjoint(_without_a_letter(other))


def _without_a_letter(word: str) -> set[str]:
    """Return a word, and each way to drop one of its letters. Two words one typo apart share one of these."""
    return {word[:index] + word[index + 1 :] for index in range(len(word) + 1)}
