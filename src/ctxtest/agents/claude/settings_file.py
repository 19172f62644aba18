"""One JSON config file: parsing it as strictly as Claude Code does."""

import codecs
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from ctxtest.files.project import Project, cached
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
def read_json(project: Project, path: str) -> JsonFile | None:
    """None where there is no file. A blank file is an empty object."""
    if project.tree.entry(path) in (Entry.MISSING, Entry.LOOP, Entry.FOLDER):
        return None
    try:
        content = project.tree.read(path)
        text = content.decode("utf-16" if content.startswith(codecs.BOM_UTF16_LE) else "utf-8-sig", "replace")
        data = json.loads(text, parse_int=_number, parse_constant=_refuse_constant) if text.strip() else {}
    except Unreadable as error:
        return JsonFile(path, {}, unreadable=str(error))
    except RecursionError:
        return JsonFile(path, {}, unreadable="nested too deeply")
    except ValueError as error:
        return JsonFile(path, {}, invalid="it is not valid JSON", invalid_line=getattr(error, "lineno", None))
    return JsonFile(path, data, text) if isinstance(data, dict) else JsonFile(path, {}, invalid="it is no JSON object")


def _number(digits: str) -> float:
    # Python refuses to convert an integer of thousands of digits, and JavaScript rounds it.
    return int(digits) if len(digits) < 20 else float(digits)


def _refuse_constant(name: str) -> None:
    raise ValueError(name)
