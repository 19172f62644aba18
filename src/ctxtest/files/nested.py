"""Looks into parsed JSON or TOML whose shape nobody has checked."""

from typing import Any


def value_at(value: object, *keys: str) -> Any:
    """None where a key is missing, or where what should hold it is no mapping."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
