"""A small language for the types that an agent demands of its settings."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple


class ValueType(NamedTuple):
    """What a setting must be."""

    wording: str
    """Completes the sentence "It must be ..."."""
    accepts: Callable[[Any], bool]


Shape = Mapping[str, "ValueType | Shape"]
"""An object, with the type of each known key. All keys are optional, and `*` stands for every key not named."""


class WrongType(NamedTuple):
    """A value that does not fit its shape."""

    keys: tuple[str, ...]
    """The way to it. Empty for the whole document."""
    wording: str
    """What it must be."""


def one_of(*words: str) -> ValueType:
    """Return the type of exactly these strings."""
    return ValueType(" or ".join(f'"{word}"' for word in words), lambda value: value in words)


def list_of(wording: str, item: ValueType) -> ValueType:
    """Return the type of a list whose items are all of one type."""
    return ValueType(wording, lambda value: isinstance(value, list) and all(map(item.accepts, value)))


def map_of(wording: str, item: ValueType) -> ValueType:
    """Return the type of an object whose values are all of one type."""
    return ValueType(wording, lambda value: isinstance(value, dict) and all(map(item.accepts, value.values())))


def either(wording: str, *types: ValueType) -> ValueType:
    """Return the type of what any of `types` accepts."""
    return ValueType(wording, lambda value: any(each.accepts(value) for each in types))


TEXT = ValueType("a string", lambda value: isinstance(value, str))
FLAG = ValueType("true or false, without quotes", lambda value: isinstance(value, bool))
NUMBER = ValueType("a number", lambda value: type(value) in (int, float))
NULL = ValueType("null", lambda value: value is None)
LIST = ValueType("a list", lambda value: isinstance(value, list))
OBJECT = ValueType("an object", lambda value: isinstance(value, dict))
TEXTS = list_of("a list of strings", TEXT)


def wrong_types(value: object, shape: ValueType | Shape, keys: tuple[str, ...] = ()) -> Iterator[WrongType]:
    """Yield each part of `value` that does not fit `shape`, in the order in which they are written."""
    if isinstance(shape, ValueType):
        if not shape.accepts(value):
            yield WrongType(keys, shape.wording)
        return
    if not isinstance(value, dict):
        yield WrongType(keys, OBJECT.wording)
        return
    for key, item in value.items():
        inner = shape.get(key, shape.get("*"))
        if inner is not None:
            yield from wrong_types(item, inner, (*keys, key))


def value_at(value: object, *keys: str) -> Any:
    """Return what lies under `keys` in parsed data, or None where a key is missing or its holder is no mapping."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
