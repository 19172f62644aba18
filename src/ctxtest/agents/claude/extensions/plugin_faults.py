"""What Claude Code demands of a manifest and of a marketplace. One wrong value fails the whole plugin."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


class Fault(NamedTuple):
    key: str
    because: str
    fix: str


_Demand = tuple[str, Callable[[Any], bool]]
_CONFLICTING = ("skills", "commands", "agents", "outputStyles", "hooks")


def _is_text(value: object) -> bool:
    return isinstance(value, str)


def _is_path(value: object) -> bool:
    return isinstance(value, str) and value.startswith("./")


def _is_path_or_map(value: object) -> bool:
    return isinstance(value, dict) or _is_path(value)


def _is_url(value: object) -> bool:
    return isinstance(value, str) and bool(re.match(r"[A-Za-z][\w+.-]*+:\S", value))


def _is_person(value: object) -> bool:
    return isinstance(value, dict) and _is_text(value.get("name"))


def _each(accepts: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: all(map(accepts, value if isinstance(value, list) else [value]))


_TEXT: _Demand = ("text", _is_text)
_PATHS = "paths that start with `./`"
_MANIFEST: dict[str, _Demand] = {
    "version": _TEXT,
    "skills": (_PATHS, _each(lambda item: item == "." or _is_path(item))),
    "commands": (_PATHS, lambda value: isinstance(value, dict) or _each(_is_path)(value)),
    "agents": (f"{_PATHS} and name .md files", _each(lambda item: _is_path(item) and item.endswith(".md"))),
    "outputStyles": (_PATHS, _each(_is_path)),
    "hooks": (f"objects, or {_PATHS}", _each(_is_path_or_map)),
    "mcpServers": (f"objects, or {_PATHS}", _each(lambda item: _is_path_or_map(item) or _is_url(item))),
    "dependencies": ("a list", lambda value: isinstance(value, list)),
}
# A manifest may get these wrong, while a marketplace's entry may not.
_ENTRY: dict[str, _Demand] = {
    **_MANIFEST,
    **dict.fromkeys(("description", "repository", "license"), _TEXT),
    "author": ("an object with a `name`", _is_person),
    "keywords": ("a list of texts", lambda value: isinstance(value, list) and all(map(_is_text, value))),
    "homepage": ("a URL", _is_url),
}


def manifest_fault(manifest: Mapping[str, Any]) -> Fault | None:
    name = manifest.get("name")
    if not isinstance(name, str) or not name or " " in name:
        return Fault("name", "its plugin.json has no usable `name`", "Give it a name without spaces.")
    return _wrong_value(manifest, _MANIFEST, "its plugin.json")


def entry_fault(entry: Mapping[str, Any], *, has_manifest: bool) -> Fault | None:
    if has_manifest and entry.get("strict") is False and (key := next((k for k in _CONFLICTING if k in entry), None)):
        because = f"it has a plugin.json, while its marketplace entry has `{key}` and sets `strict` to false"
        return Fault("strict", because, "Remove `strict` from the entry.")
    return _wrong_value(entry, _ENTRY, "its marketplace entry")


def catalogue_fault(catalogue: Mapping[str, Any], declared_as: str | None) -> Fault | None:
    name = catalogue.get("name")
    if not _is_text(name) or declared_as not in (None, name):
        because = "the `name` in its marketplace.json is not the one that the settings use"
        return Fault("name", because, "Set it to what follows the `@` in `enabledPlugins`.")
    if not _is_person(catalogue.get("owner")):
        return Fault("owner", "its marketplace.json names no `owner`", "Make `owner` an object with a `name`.")
    return None


def _wrong_value(values: Mapping[str, Any], demands: Mapping[str, _Demand], where: str) -> Fault | None:
    for key, (wanted, accepts) in demands.items():
        if key in values and not accepts(values[key]):
            return Fault(key, f"`{key}` in {where} is not valid", f"Write `{key}` as {wanted}, or remove it.")
    return None
