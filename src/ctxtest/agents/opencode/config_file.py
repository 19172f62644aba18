"""One config file: `{env:...}` and `{file:...}` filled in, parsed, and checked."""

import re
from typing import Any, NamedTuple

from ctxtest.agents.opencode.parts import refusal, unreadable_config
from ctxtest.agents.opencode.value_types import CONFIG, wrong_type
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import MAX_FILE_BYTES, Unreadable
from ctxtest.graph import Graph, Place, Scope

Values = dict[str, Any]
INLINE = "OPENCODE_CONFIG_CONTENT"
_AGENT_KEYS = {"system": "prompt", "disabled": "disable", "description": "description", "mode": "mode"}


class Layer(NamedTuple):
    path: str
    scope: Scope
    values: Values
    text: str = ""
    faults: Graph = Graph()
    included: tuple[tuple[str, str], ...] = ()
    """The path and the text of each `{file:...}`."""

    def place(self, *keys: str) -> Place:
        """The line of the last of `keys` that is found, each after the one before."""
        offset = 0
        for key in keys:
            offset = max(offset, self.text.find(f'"{key}"', offset))
        return Place(self.path, 1 + self.text.count("\n", 0, offset))


class _MissingFile(Exception):
    pass


@cached
def file_layer(project: Project, path: str, scope: Scope) -> Layer:
    if project.tree.is_folder(path):
        return Layer(
            path, scope, {}, faults=refusal(f"{project.display_path(path)} is a folder.", "Rename it.", Place(path))
        )
    try:
        return text_layer(project, path, scope, project.tree.read(path).decode("utf-8-sig", errors="replace"))
    except Unreadable as error:
        return Layer(path, scope, {}, faults=unreadable_config(project, path, error))


def text_layer(project: Project, path: str, scope: Scope, text: str) -> Layer:
    import json

    from ctxtest.files.jsonc import parse_jsonc

    layer, shown = Layer(path, scope, {}, text), project.display_path(path)
    included: dict[str, str] = {}
    try:
        values = _lowered(parse_jsonc(_filled(project, path, text, included), trailing_commas=True) if text else {})
    except json.JSONDecodeError as error:
        why = f"{shown} is not valid JSON, at line {error.lineno}."
        return layer._replace(faults=refusal(why, "Mend the syntax, and save it as UTF-8.", Place(path, error.lineno)))
    except _MissingFile as error:
        why, fix = f"{shown} includes {error}, which is no file.", "Create that file, or remove the {file:...}."
        return layer._replace(faults=refusal(why, fix, Place(path)))
    except RecursionError:
        return layer._replace(faults=unreadable_config(project, path, Unreadable("it nests too deeply")))
    except Unreadable as error:
        return layer._replace(faults=unreadable_config(project, path, Unreadable(f"a file that it includes: {error}")))
    if fault := wrong_type(values, CONFIG):
        key = ".".join(fault[0]) or "the whole config"
        why = f"In {shown}, {key} must be {fault[1]}."
        return layer._replace(faults=refusal(why, f"Mend or remove {key}.", layer.place(*fault[0])))
    return layer._replace(values=values, included=tuple(included.items()))


def _filled(project: Project, path: str, text: str, included: dict[str, str]) -> str:
    import json

    room = MAX_FILE_BYTES

    def content(found: re.Match[str]) -> str:
        nonlocal room
        if not found[1]:
            return found[0]
        target = paths.normalize(paths.join(paths.parent(path), project.machine.expand_home(found[1])))
        if "\0" in target or not project.tree.exists(target) or project.tree.is_folder(target):
            # A key kept outside the repository is missing from every fresh clone, and present where the agent runs.
            if project.is_isolated and (
                not paths.is_inside(target, project.root) or project.origin.inventory.is_ignored(target)
            ):
                return ""
            raise _MissingFile(project.display_path(target))
        included[target] = project.tree.read(target).decode(errors="replace").strip()
        if (room := room - len(included[target])) < 0:
            raise Unreadable("more than 16 MiB in all")
        return json.dumps(included[target])[1:-1]

    text = re.sub(r"\{env:([^{}]++)\}", lambda found: project.machine.env.get(found[1], ""), text)
    return re.sub(r"(?m)^[ \t]*+//.*+|\{file:([^{}]++)\}", content, text) if "{file:" in text else text


def _lowered(values: Any) -> Any:
    """OpenCode also takes its next major version's spellings: a plain list of skills, and `agents`."""
    if not isinstance(values, dict):
        return values
    skills, agents = values.get("skills"), values.get("agents")
    if isinstance(skills, list) and all(isinstance(entry, str) for entry in skills):
        values["skills"] = {"paths": [e for e in skills if not is_url(e)], "urls": list(filter(is_url, skills))}
    if isinstance(agents, dict) and isinstance(own := values.setdefault("agent", {}), dict):
        for name, agent in agents.items():
            if isinstance(agent, dict):
                lowered = {old: agent[new] for new, old in _AGENT_KEYS.items() if new in agent}
                if not wrong_type({"agent": {name: lowered}}, CONFIG):
                    own.setdefault(name, lowered)
    return values


def is_url(entry: str) -> bool:
    return entry.startswith(("http://", "https://"))
