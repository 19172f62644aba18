"""One JSON config file: parsing it as strictly as Claude Code does, and checking the keys that decide context."""

import codecs
import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ctxtest.files.site import Site, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Place


class JsonFile(NamedTuple):
    path: str
    data: Mapping[str, Any]
    text: str = ""
    invalid: str | None = None
    """Why it is no JSON object, in a few words."""
    invalid_line: int | None = None
    unreadable: str | None = None

    def place(self, *keys: str) -> Place:
        """The line where the last of `keys` is written. Each is a key, or a string item, inside the one before."""
        offset = -1
        for key in keys:
            found = self.text.find(json.dumps(key, ensure_ascii=False), offset + 1)
            offset = max(offset, found)
        return Place(self.path, self.text.count("\n", 0, offset) + 1 if offset >= 0 else None)


@cached
def read_json(site: Site, path: str) -> JsonFile | None:
    """None where there is no file. A blank file is an empty object."""
    if site.tree.entry(path) in (Entry.MISSING, Entry.LOOP, Entry.FOLDER):
        return None
    try:
        content = site.tree.read(path)
        text = content.decode("utf-16" if content.startswith(codecs.BOM_UTF16_LE) else "utf-8-sig", "replace")
        data = json.loads(text, parse_int=_number, parse_constant=_refuse_constant) if text.strip() else {}
    except Unreadable as error:
        return JsonFile(path, {}, unreadable=str(error))
    except RecursionError:
        return JsonFile(path, {}, unreadable="nested too deeply")
    except ValueError as error:
        return JsonFile(path, {}, invalid="it is not valid JSON", invalid_line=getattr(error, "lineno", None))
    return JsonFile(path, data, text) if isinstance(data, dict) else JsonFile(path, {}, invalid="it is no JSON object")


def mistyped_keys(data: Mapping[str, Any]) -> dict[str, str]:
    """Each known key with a value of the wrong type, and what it must be."""
    return {key: _TYPES[key].name for key, value in data.items() if key in _TYPES and not _TYPES[key].accepts(value)}


def _number(digits: str) -> float:
    # Python refuses to convert an integer of thousands of digits, and JavaScript rounds it.
    return int(digits) if len(digits) < 20 else float(digits)


def _refuse_constant(name: str) -> None:
    raise ValueError(name)


class _Type(NamedTuple):
    name: str
    accepts: Callable[[Any], bool]


def _map_of(name: str, accepts: Callable[[Any], bool]) -> _Type:
    return _Type(name, lambda value: isinstance(value, dict) and all(map(accepts, value.values())))


def _is_permissions(value: Any) -> bool:
    lists = ("allow", "ask", "deny", "additionalDirectories")
    if not isinstance(value, dict) or value.get("defaultMode", "default") not in _PERMISSION_MODES:
        return False
    return all(isinstance(value.get(key, []), list) for key in lists)


_PERMISSION_MODES = ("default", "manual", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions")
_STRING = _Type("a string", lambda value: isinstance(value, str))
_BOOLEAN = _Type("true or false, without quotes", lambda value: isinstance(value, bool))
_OBJECT = _Type("an object", lambda value: isinstance(value, dict))
_STRINGS = _Type("a list of strings", lambda value: isinstance(value, list) and all(map(_STRING.accepts, value)))
_TYPES = {
    "agent": _STRING,
    "allowManagedHooksOnly": _BOOLEAN,
    "autoMemoryDirectory": _STRING,
    "autoMemoryEnabled": _BOOLEAN,
    "claudeMd": _STRING,
    "claudeMdExcludes": _STRINGS,
    "disableAllHooks": _BOOLEAN,
    "disableBundledSkills": _BOOLEAN,
    "enabledPlugins": _map_of("an object of true or false", lambda on: _BOOLEAN.accepts(on) or _STRINGS.accepts(on)),
    "env": _OBJECT,
    "model": _STRING,
    "outputStyle": _STRING,
    "permissions": _Type(
        "an object whose allow, ask and deny are lists and whose defaultMode is a known mode", _is_permissions
    ),
    "pluginConfigs": _map_of("an object of objects", _OBJECT.accepts),
    "skillListingBudgetFraction": _Type(
        "a number above 0 and at most 1", lambda value: type(value) in (int, float) and 0 < value <= 1
    ),
    "skillListingMaxDescChars": _Type(
        "a whole number above 0", lambda value: type(value) in (int, float) and value > 0 and value % 1 == 0
    ),
    "skillOverrides": _map_of(
        'an object of "on", "name-only", "user-invocable-only" or "off"',
        lambda value: value in ("on", "name-only", "user-invocable-only", "off"),
    ),
}
