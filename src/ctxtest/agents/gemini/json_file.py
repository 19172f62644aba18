"""Gemini CLI's JSON files. They may have comments, but no trailing comma and no byte-order mark."""

from typing import Any, NamedTuple

from ctxtest.agents.gemini.parts import leads_nowhere, unreadable_config
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Graph, Place, Reason


class JsonFile(NamedTuple):
    path: str
    values: dict[str, Any]
    graph: Graph = Graph()
    """That it was consulted, and the refusal or the gap that it causes where the start depends on it."""
    text: str = ""

    def get(self, *keys: str) -> Any:
        value: Any = self.values
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def place(self, *keys: str) -> Place:
        offset = 0
        for key in keys:
            if (offset := self.text.find(f'"{key}"', offset)) < 0:
                return Place(self.path)
        return Place(self.path, 1 + self.text.count("\n", 0, offset))


@cached
def read_json(project: Project, path: str) -> JsonFile:
    if leads_nowhere(project, path):
        return JsonFile(path, {})
    if project.tree.is_folder(path):
        return _invalid(project, path, "is a folder", "Replace it with a file.")
    try:
        return _parse(project, path, project.tree.read(path).decode(errors="replace"))
    except Unreadable as error:
        return JsonFile(path, {}, unreadable_config(project, path, error))
    except RecursionError:
        return JsonFile(path, {}, unreadable_config(project, path, Unreadable("it nests too deeply")))


def _parse(project: Project, path: str, text: str) -> JsonFile:
    from json import JSONDecodeError

    from ctxtest.files.jsonc import parse_jsonc

    if text.startswith(("\ufeff", "\ufffd")):
        return _invalid(project, path, "starts with a byte-order mark", "Save it as UTF-8 without the mark.", 1)
    try:
        values = parse_jsonc(text, trailing_commas=False)
    except JSONDecodeError as error:
        fix = "Correct it. Comments are allowed, but a trailing comma or an empty file is not."
        return _invalid(project, path, f"is not valid JSON at line {error.lineno}", fix, error.lineno)
    if not isinstance(values, dict):
        return _invalid(project, path, "does not hold a JSON object", "Put its keys inside { and }.")
    return JsonFile(path, values, Graph(configs=(path,)), text)


def _invalid(project: Project, path: str, fault: str, fix: str, line: int | None = None) -> JsonFile:
    refusal = Reason(Cause.INVALID, f"{project.display_path(path)} {fault}.", fix, Place(path, line))
    return JsonFile(path, {}, Graph(configs=(path,), refusal=refusal))
