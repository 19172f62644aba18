"""Subagent roles. The main agent gets each role's description, and only the subagent gets its instructions."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ctxtest.agents.codex.config import Config, Layer
from ctxtest.agents.codex.config_types import mistyped, unknown_keys
from ctxtest.agents.codex.models import model_of
from ctxtest.agents.codex.parts import cannot_read, unreadable_node, withheld
from ctxtest.agents.codex.text import trim
from ctxtest.agents.codex.toml_file import TomlFile, read_toml
from ctxtest.agents.kit.nodes import combine
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import NO_TEXT, Cause, Excerpt, Gap, Graph, Kind, Node, Omission, Place, Problem, Reason, State

_BODY = "developer_instructions"
_OWN_KEYS = ("name", "description", "nickname_candidates")
_MAX_FOLDERS = 2000
_LISTED = Reason(Cause.DISCOVERED, "Codex lists this role and its description for the main agent.")
_BODY_LEFT_OUT = Reason(
    Cause.NOT_LISTED,
    "The main agent gets only a role's name and description.",
    "Move text that the main agent needs into AGENTS.md.",
)


class _Role(NamedTuple):
    node: Node
    fault: str | None = None
    fix: str | None = None
    place: Place | None = None


@cached
def roles(project: Project, config: Config) -> Graph:
    listed: dict[str, Node] = {}
    parts = []
    for layer in config.layers:
        found, gaps = _roles_of(project, layer, has_folder=layer in config.folder_layers)
        parts += [Graph(gaps=gaps), *_admit(project, found, listed)]
    off = _switched_off(config)
    nodes = tuple(withheld(node, off) if off else node for _, node in sorted(listed.items()))
    return combine([Graph(nodes), *parts])


def _admit(project: Project, found: list[_Role], listed: dict[str, Node]) -> list[Graph]:
    """Adds one layer's roles to `listed`, and returns what that rejects or replaces."""
    parts, taken = [], set()
    for role in found:
        node, fault = role.node, role.fault
        lower = listed.get(node.name)
        if node.state is State.UNREADABLE:
            parts.append(Graph((node,)))
        elif fault or node.name in taken or not (node.text.text or lower):
            duplicate = f"another role beside it is called {node.name}" if node.name in taken else None
            parts.append(_rejected(project, role._replace(fault=fault or duplicate or "it has no description")))
        else:
            taken.add(node.name)
            if lower and not node.text.text:  # It inherits the description.
                listed[node.name] = lower._replace(body=node.body if node.body.text else lower.body)
                continue
            listed[node.name] = node
            if lower:
                why = f"{project.display_path(node.path)} defines the role {node.name} too, in a higher config layer."
                reason = Reason(Cause.EXCLUDED, why, "Rename one of the roles.", Place(node.path))
                parts.append(Graph((withheld(lower, reason, State.SHADOWED),)))
    return parts


def _rejected(project: Project, role: _Role) -> Graph:
    node = role.node
    why = f"Codex ignores a role in {project.display_path(node.path)}: {role.fault}."
    fix = role.fix or f"Give each role a valid TOML file with a name of its own, a description and {_BODY}."
    problem = Problem(Code.IGNORED_SETTING, role.place or Place(node.path), why, fix)
    return Graph((withheld(node, Reason(Cause.INVALID, why, fix, problem.place)),), (problem,))


def _switched_off(config: Config) -> Reason | None:
    if config.feature("multi_agent_v2", default=config.get("features", "multi_agent_v2", "enabled", default=False)):
        return None
    if not config.get("agents", "enabled", default=True):
        place = config.place("agents", "enabled")
        return Reason(Cause.EXCLUDED, "agents.enabled is false, so Codex lists no roles.", "Remove that key.", place)
    if not model_of(config).lists_roles:
        why = "With the configured model, Codex lists no roles at the start."
        return Reason(Cause.EXCLUDED, why, "Use the default model.", config.place("model"))
    return None


def _roles_of(project: Project, layer: Layer, *, has_folder: bool) -> tuple[list[_Role], tuple[Gap, ...]]:
    table = layer.file.get("agents")
    names = sorted(name for name, value in table.items() if isinstance(value, dict)) if isinstance(table, dict) else []
    declared = [_declared(project, layer, name) for name in names]
    named = {_config_file(project, layer, name) for name in names}
    files, gaps = _role_files(project, paths.join(layer.folder, "agents")) if has_folder else ([], ())
    return [*declared, *(_from_file(project, layer, path) for path in files if path not in named)], gaps


def _config_file(project: Project, layer: Layer, name: str) -> str | None:
    written = layer.file.get("agents", name, "config_file")
    return layer.path_from(project, written) if isinstance(written, str) else None


def _declared(project: Project, layer: Layer, name: str) -> _Role:
    description = _text(layer.file, "agents", name, "description")
    inline = Node(layer.file.path, Kind.SUBAGENT, layer.scope, State.SENT, _LISTED, description, name=name)
    path = _config_file(project, layer, name)
    if path is None:
        return _Role(inline)
    if not project.tree.is_file(path):
        return _Role(inline, f"its config_file, {project.display_path(path)}, is not a file")
    role = _from_file(project, layer, path, name)
    if role.fault or role.node.text.text or role.node.state is State.UNREADABLE:
        return role
    return _Role(inline._replace(name=role.node.name, body=role.node.body))


def _from_file(project: Project, layer: Layer, path: str, declared_name: str = "") -> _Role:
    file = read_toml(project, path)
    if file.unreadable:
        return _Role(unreadable_node(project, path, Kind.SUBAGENT, layer.scope, file.unreadable))
    name, body = trim(_text(file, "name").text) or declared_name, _text(file, _BODY)
    omissions = (Omission(1, None, _BODY_LEFT_OUT),)
    description = _text(file, "description")
    node = Node(path, Kind.SUBAGENT, layer.scope, State.SENT, _LISTED, description, omissions, name=name, body=body)
    if file.fault:
        return _Role(node, f"the file {file.fault}")
    if voided := next(_bad_settings(node, file), None):
        return voided
    required = () if declared_name else ("name", _BODY)
    needed = (key for key in ("name", "description", _BODY) if key in required or key in file.values)
    return _Role(node, next((f"it has no {key}" for key in needed if not _text(file, key).text), None))


def _bad_settings(node: Node, file: TomlFile) -> Iterator[_Role]:
    """A role file is a config layer in which an unknown top-level key is an error."""
    for key in unknown_keys(file.values):
        if key not in _OWN_KEYS:
            yield _Role(node, f"it has the unknown key {key}", f"Remove {key}.", file.place(key))
    for keys, wanted in mistyped(file.values):
        name = ".".join(keys)
        yield _Role(node, f"{name} must be {wanted}", f"Correct or remove {name}.", file.place(*keys))
    if not _are_nicknames(file.values.get("nickname_candidates", ["any"])):
        fault = "nickname_candidates must list different names of ASCII letters, digits, spaces, - and _"
        yield _Role(node, fault, "Correct or remove nickname_candidates.", file.place("nickname_candidates"))


def _are_nicknames(names: object) -> bool:
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        return False
    valid = {name for name in map(trim, names) if re.fullmatch(r"[A-Za-z0-9 _-]+", name)}
    return 0 < len(valid) == len(names)


def _text(file: TomlFile, *keys: str) -> Excerpt:
    value = file.get(*keys)
    return file.excerpt(*keys) if isinstance(value, str) and trim(value) else NO_TEXT


def _role_files(project: Project, top: str) -> tuple[list[str], tuple[Gap, ...]]:
    files, gaps = [], []
    folders, seen = [top], {project.tree.resolve(top)}
    for folder in folders:
        try:
            names = project.tree.listing(folder)
        except Unreadable as error:
            gaps.append(Gap(cannot_read(project, folder, error), instructions=True))
            continue
        for path in (paths.join(folder, name) for name in names):
            entry = project.tree.entry(path)
            if entry is Entry.FILE and path.endswith(".toml"):
                files.append(path)
            elif (
                entry is Entry.FOLDER and (real := project.tree.resolve(path)) not in seen and len(seen) < _MAX_FOLDERS
            ):
                seen.add(real)
                folders.append(path)
    if len(seen) >= _MAX_FOLDERS:
        gaps.append(Gap(cannot_read(project, top, Unreadable(f"over {_MAX_FOLDERS:,} folders")), instructions=True))
    return sorted(files, key=lambda path: path.split("/")), tuple(gaps)
