"""Subagent roles. The main agent gets each role's description, and only the subagent gets its instructions."""

import re
from typing import NamedTuple

from ctxtest.agents.codex import AGENT
from ctxtest.agents.codex.config import Config, Layer, model_of, read_config_file
from ctxtest.agents.codex.config_faults import unknown_keys, wrong_values
from ctxtest.agents.kit.nodes import combine, switched_off, unreadable, withheld
from ctxtest.agents.kit.skills import Rejected, listed, rejected
from ctxtest.agents.kit.walk import WalkRules, by_path_parts, walk
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.formats.rust import trim
from ctxtest.formats.toml_file import TomlFile
from ctxtest.formats.value_types import TEXTS
from ctxtest.graph import NO_TEXT, Cause, Excerpt, Graph, Kind, Node, Place, Reason, State

_BODY_KEY = "developer_instructions"
_NICKNAMES_KEY = "nickname_candidates"
_OWN_KEYS = ("name", "description", _NICKNAMES_KEY)
_FIX = f"Give each role a valid TOML file with a name of its own, a description and {_BODY_KEY}."


class _WrongSetting(Rejected):
    """A role is complete, and void because of a table of config settings that it carries."""


class _Role(NamedTuple):
    """A role as one layer defines it, and the fault that voids it."""

    node: Node
    fault: Rejected | None = None


@cached
def roles(project: Project, config: Config) -> Graph:
    """Return the roles of all layers. Those that Codex lists come first, by name."""
    by_name: dict[str, Node] = {}
    parts = []
    for layer in config.layers:
        files: list[str] = []
        if layer in config.folder_layers:
            found = walk(project, paths.join(layer.folder, "agents"), WalkRules())
            files = [path for path in found.files if path.endswith(".toml") and project.tree.is_file(path)]
            parts.append(Graph(gaps=found.gaps(instructions=True)))
        parts += _admit(project, _roles_of(project, layer, files), by_name)
    winners = Graph(tuple(by_name[name] for name in sorted(by_name)))
    off = why_roles_off(config)
    if off:
        winners = switched_off(winners, off)
    return combine([winners, *parts])


def _admit(project: Project, layer_roles: list[_Role], by_name: dict[str, Node]) -> list[Graph]:
    """Add one layer's roles to `by_name`, and return what that rejects or replaces."""
    parts = []
    names_in_layer = set()
    for node, fault in layer_roles:
        if node.state is State.UNREADABLE:
            parts.append(Graph((node,)))
            continue
        lower = by_name.get(node.name)
        if not fault and node.name in names_in_layer:
            fault = Rejected(f"another role beside it is called {node.name}", _FIX)
        if not fault and not node.text.text and not lower:
            fault = Rejected("it has no description", _FIX)
        if fault:
            parts.append(_rejected_role(project, node, fault))
            continue
        names_in_layer.add(node.name)
        if lower and not node.text.text:  # It inherits the description.
            by_name[node.name] = lower._replace(body=node.body if node.body.text else lower.body)
            continue
        by_name[node.name] = node
        if lower:
            why = f"{project.display_path(node.path)} defines the role {node.name} too, in a higher config layer."
            reason = Reason(Cause.EXCLUDED, why, "Rename one of the roles.", Place(node.path))
            parts.append(Graph((withheld(lower, reason, State.SHADOWED),)))
    return parts


def _rejected_role(project: Project, node: Node, fault: Rejected) -> Graph:
    graph = rejected(project, AGENT, node.path, Kind.SUBAGENT, node.scope, node.name, fault)
    if isinstance(fault, _WrongSetting):
        graph = graph._replace(problems=(graph.problems[0]._replace(code=Code.IGNORED_SETTING),))
    if paths.name_of(node.path) not in ("config.toml", "managed_config.toml"):
        return graph
    # A config holds many roles, and Codex skips only this one.
    (problem,) = graph.problems
    why = f"Codex skips the role {node.name} in {project.display_path(node.path)}: {fault}."
    reason = graph.nodes[0].reason._replace(why=why)
    return Graph((withheld(node, reason),), (problem._replace(message=why, subject=node.name),))


def why_roles_off(config: Config) -> Reason | None:
    """Return why Codex lists no roles, or None if it does."""
    # This feature is a flag, or a table with the key `enabled`.
    enabled_in_table = config.get("features", "multi_agent_v2", "enabled", default=False)
    if config.feature("multi_agent_v2", default=enabled_in_table):
        return None
    if not config.get("agents", "enabled", default=True):
        place = config.place("agents", "enabled")
        return Reason(Cause.EXCLUDED, "agents.enabled is false, so Codex lists no roles.", "Remove that key.", place)
    if not model_of(config).lists_roles:
        why = "With the configured model, Codex lists no roles at the start."
        return Reason(Cause.EXCLUDED, why, "Use the default model.", config.place("model"))
    return None


def _roles_of(project: Project, layer: Layer, files: list[str]) -> list[_Role]:
    """Return the roles that a layer declares in `[agents.NAME]` tables, and then those of its other role `files`."""
    tables = layer.file.get("agents")
    names = []
    if isinstance(tables, dict):
        names = sorted(name for name, value in tables.items() if isinstance(value, dict))
    declared_files = {declared_file(project, layer, name) for name in names}
    other_files = sorted(set(files) - declared_files, key=by_path_parts)
    declared = [_declared_role(project, layer, name) for name in names]
    return declared + [_role_from_file(project, layer, path) for path in other_files]


def declared_file(project: Project, layer: Layer, name: str) -> str | None:
    """Return the `config_file` that a layer declares for a role, if any."""
    written = layer.file.get("agents", name, "config_file")
    return layer.path_from(project, written) if isinstance(written, str) else None


def _declared_role(project: Project, layer: Layer, name: str) -> _Role:
    """Return the role of an `[agents.NAME]` table. A description in its `config_file` wins over the table's."""
    description = _text_at(layer.file, "agents", name, "description")
    inline = listed(AGENT, layer.file.path, Kind.SUBAGENT, layer.scope, name, description, NO_TEXT)
    inline = inline._replace(omissions=())  # The rest of a config is no part of the role.
    path = declared_file(project, layer, name)
    if path is None:
        return _Role(inline)
    if not project.tree.is_file(path):
        return _Role(inline, Rejected(f"its config_file, {project.display_path(path)}, is not a file", _FIX))
    role = _role_from_file(project, layer, path, name)
    if role.fault or role.node.text.text or role.node.state is State.UNREADABLE:
        return role
    return _Role(inline._replace(name=role.node.name, body=role.node.body))


def _role_from_file(project: Project, layer: Layer, path: str, declared_name: str = "") -> _Role:
    file = read_config_file(project, path)
    if file.unreadable:
        return _Role(unreadable(project, path, Kind.SUBAGENT, layer.scope, file.unreadable).nodes[0])
    name = trim(_text_at(file, "name").text) or declared_name
    description = _text_at(file, "description")
    node = listed(AGENT, path, Kind.SUBAGENT, layer.scope, name, description, _text_at(file, _BODY_KEY))
    required = () if declared_name else ("name", _BODY_KEY)
    return _Role(node, _first_fault(file, required))


def _first_fault(file: TomlFile, required: tuple[str, ...]) -> Rejected | None:
    """Return what voids a role file. It is a config layer in which an unknown top-level key is an error."""
    if file.fault:
        return Rejected(f"the file {file.fault}", _FIX, file.fault_line)
    for key in unknown_keys(file.values):
        if key not in _OWN_KEYS:
            return Rejected(f"it has the unknown key {key}", f"Remove {key}.", file.place(key).line)
    for keys, wanted in wrong_values(file.values):
        name = ".".join(keys)
        fault_type = _WrongSetting if len(keys) > 1 else Rejected
        return fault_type(f"{name} must be {wanted}", f"Correct or remove {name}.", file.place(*keys).line)
    if _NICKNAMES_KEY in file.values and not _are_nicknames(file.values[_NICKNAMES_KEY]):
        fault = f"{_NICKNAMES_KEY} must list different names of ASCII letters, digits, spaces, - and _"
        return Rejected(fault, f"Correct or remove {_NICKNAMES_KEY}.", file.place(_NICKNAMES_KEY).line)
    for key in ("name", "description", _BODY_KEY):
        must_have_text = key in required or key in file.values
        if must_have_text and not _text_at(file, key).text:
            return Rejected(f"it has no {key}", _FIX)
    return None


def _are_nicknames(names: list[str]) -> bool:
    if not names or not TEXTS.accepts(names):
        return False
    valid = {name for name in map(trim, names) if re.fullmatch(r"[A-Za-z0-9 _-]+", name)}
    return len(valid) == len(names)


def _text_at(file: TomlFile, *keys: str) -> Excerpt:
    """Return the string under `keys`. It is empty if the value is missing, blank or no string."""
    value = file.get(*keys)
    return file.excerpt(*keys) if isinstance(value, str) and trim(value) else NO_TEXT
