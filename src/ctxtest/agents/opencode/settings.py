"""The config layers of a start folder: JSON files, the Markdown files of agents, and what they add to the graph."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ctxtest.agents.kit.nodes import combine, refuses_to_start, unreadable_config
from ctxtest.agents.kit.settings import MCP_SERVER, refuse_if_faulty
from ctxtest.agents.kit.upwards import holding
from ctxtest.agents.kit.walk import WalkRules, walk
from ctxtest.agents.opencode import places
from ctxtest.agents.opencode.faults import AGENT_SHAPE, COMMAND_SHAPE, ignored_keys, lost_fields, wrong_values
from ctxtest.agents.opencode.frontmatter import Document, read_agent
from ctxtest.agents.opencode.places import Folder
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import MAX_FILE_BYTES, Unreadable
from ctxtest.formats.json_file import JsonDialect, JsonFault, JsonFile, parse_json_file
from ctxtest.formats.text import UTF8, read_text
from ctxtest.formats.value_types import (
    TEXTS,
    WrongType,
    value_at,
    wrong_types,
)
from ctxtest.graph import Cause, Excerpt, Gap, Graph, Kind, Node, Place, Reason, Runtime, Scope, State

Values = dict[str, Any]
CONFIG_NAMES = ("opencode.json", "opencode.jsonc")
INLINE = "OPENCODE_CONFIG_CONTENT"
PROGRAM_FOLDERS = ("plugin", "plugins", "tool", "tools")
LISTED_REFERENCE = Reason(
    Cause.CONFIGURED, "OpenCode lists each entry of `references` that has a description, even a hidden one."
)

_FROM_START = (("instructions",), ("skills", "paths"))
_JSON = JsonDialect(comments=True, trailing_commas=True)
_OLD_AGENT_KEYS = {"system": "prompt", "disabled": "disable", "description": "description", "mode": "mode"}
"""For each key of an entry in `agents`, the key that it has in `agent`."""


class Layer(NamedTuple):
    """The settings of one file. They are empty if it has faults."""

    path: str
    scope: Scope
    values: Values
    text: str = ""
    """The JSON as it is written. Empty for a Markdown file."""
    faults: Graph = Graph()
    included: tuple[tuple[str, str], ...] = ()
    """The path and the text of each `{file:...}`."""

    def place(self, *keys: str) -> Place:
        """Return the line of the last of `keys` that is written, each after the one before."""
        return JsonFile(self.path, self.values, self.text).place(*keys)

    def split_by_file(self, node: Node) -> Iterator[Node]:
        """Yield the text of `node`, a value of this layer, in pieces: each as a node of the file that holds it."""
        rest = node.text.text
        for path, text in sorted(self.included, key=lambda each: (node.text.text.find(each[1]), -len(each[1]))):
            if not text or text not in node.text.text:
                continue
            before = ""
            if text in rest:  # Otherwise two files hold the same text, and either may be the one.
                before, _, rest = rest.partition(text)
            if before.strip():
                yield node._replace(text=node.text._replace(text=before))
            yield Node(path, Kind.CONFIG_TEXT, node.scope, State.SENT, node.reason, Excerpt(text))
        if rest.strip():
            yield node._replace(text=node.text._replace(text=rest))


class Config:
    """The layers of a start folder, weakest first. Start folders with the same files share one, as a cache key."""

    def __init__(self, layers: list[Layer], files: tuple[str, ...]) -> None:
        self.layers = layers
        listed = (entry for keys in _FROM_START for _, entries in self.each(*keys) for entry in entries)
        self.graph = combine(layer.faults for layer in layers)._replace(configs=files, start_patterns=tuple(listed))

    def last(self, *keys: str) -> tuple[Layer, Any] | None:
        """Return the strongest layer that sets a value, and that value."""
        found = list(self.each(*keys))
        return found[-1] if found else None

    def each(self, *keys: str) -> Iterator[tuple[Layer, Any]]:
        """Yield each layer that sets a value, and that value."""
        for layer in self.layers:
            value = value_at(layer.values, *keys)
            if value is not None:
                yield layer, value


class _ConfigFile(NamedTuple):
    path: str
    scope: Scope
    is_json: bool = True
    """Otherwise it is TOML. This also keeps it from being equal to a `Folder` of the same path, as tuples would be."""


class _MissingFile(Exception):
    """A `{file:...}` names no file. The message is its path."""


@cached
def load_config(project: Project, cwd: str) -> Config:
    """Return the config that OpenCode has when it starts in `cwd`."""
    user_files = _files_in(project, places.user_folder(project, cwd), Scope.USER, ("config.json", *CONFIG_NAMES))
    oldest = paths.join(places.user_folder(project, cwd), "config")
    if project.tree.is_file(oldest):
        user_files.append(_ConfigFile(oldest, Scope.USER, is_json=False))
    sources: list[Folder | _ConfigFile] = [*user_files]
    custom = places.from_variable(project, cwd, "OPENCODE_CONFIG")
    if custom and places.is_there(project, custom):
        sources.append(_ConfigFile(custom, Scope.USER))
    if not places.switch(project, places.NO_PROJECT):
        for above in reversed(holding(project, places.chain(project, cwd), CONFIG_NAMES)):
            sources += _files_in(project, above, Scope.PROJECT)
    extra = places.from_variable(project, cwd, "OPENCODE_CONFIG_DIR")
    for folder in places.config_folders(project, cwd):
        if folder.path.endswith(".opencode") or folder.path == extra:
            sources += _files_in(project, folder.path, folder.scope)
        sources.append(folder)
    inline_path = paths.join(cwd, f"${INLINE}") if project.machine.env.get(INLINE) else None
    return _config_from(project, tuple(sources), len(user_files), inline_path)


def _files_in(project: Project, folder: str, scope: Scope, names: tuple[str, ...] = CONFIG_NAMES) -> list[_ConfigFile]:
    candidates = (paths.join(folder, name) for name in names)
    return [_ConfigFile(path, scope) for path in candidates if places.is_there(project, path)]


@cached
def _config_from(
    project: Project, sources: tuple[Folder | _ConfigFile, ...], user_files: int, inline_path: str | None
) -> Config:
    """Return the config of `sources`, of which the first `user_files` are in the user's own folder."""
    layers: list[Layer] = []
    for source in sources:
        if isinstance(source, Folder):
            layers += _markdown_layers(project, source)
        elif source.is_json:
            layers.append(_file_layer(project, source.path, source.scope))
        else:
            layers.append(_toml_layer(project, source.path))
    if inline_path:
        layers.append(_text_layer(project, inline_path, Scope.USER, project.machine.env[INLINE]))
    managed = _files_in(project, places.managed_folder(project), Scope.MANAGED)
    layers += (_file_layer(project, file.path, file.scope) for file in managed)

    # Among the user's own files, and only there, a list of instructions replaces the one before.
    with_instructions = [index for index in range(user_files) if "instructions" in layers[index].values]
    for index in with_instructions[:-1]:
        layers[index] = layers[index]._replace(values={**layers[index].values, "instructions": []})
    files = (source.path for source in (*sources, *managed) if isinstance(source, _ConfigFile))
    return Config(layers, tuple(dict.fromkeys(files)))


@cached
def _file_layer(project: Project, path: str, scope: Scope) -> Layer:
    if project.tree.is_folder(path):
        folder = JsonFile(path, {}, fault=JsonFault.FOLDER)
        return Layer(path, scope, {}, faults=refuse_if_faulty(project, folder, _JSON))
    try:
        return _text_layer(project, path, scope, read_text(project, path, _JSON.decoding))
    except Unreadable as error:
        return Layer(path, scope, {}, faults=unreadable_config(project, path, error))


def _toml_layer(project: Project, path: str) -> Layer:
    """Return the layer of the oldest kind of config. OpenCode still reads it, and passes over a faulty one."""
    from ctxtest.formats.toml_file import read_toml

    file = read_toml(project, path)
    if file.unreadable:
        return Layer(path, Scope.USER, {}, faults=unreadable_config(project, path, file.unreadable))
    settings = {key: value for key, value in file.values.items() if key not in ("provider", "model")}
    return _text_layer(project, path, Scope.USER, json.dumps(settings, default=str))


def _text_layer(project: Project, path: str, scope: Scope, text: str) -> Layer:
    """Return the layer of JSON text, filled in, parsed and checked."""
    layer = Layer(path, scope, {}, text)
    try:
        filled, included = _fill_in(project, path, text)
    except _MissingFile as error:
        why = f"{project.display_path(path)} includes {error}, which is no file."
        return layer._replace(faults=refuses_to_start(why, "Create that file, or remove the {file:...}.", Place(path)))
    except Unreadable as error:
        return layer._replace(faults=unreadable_config(project, path, Unreadable(f"a file that it includes: {error}")))
    file = parse_json_file(path, filled if text else "{}", _JSON)
    if file.fault or file.unreadable:
        return layer._replace(faults=refuse_if_faulty(project, file, _JSON))
    _convert_next_version_keys(file.values)
    wrong = next(wrong_values(file.values), None)
    if wrong:
        return layer._replace(faults=_refuse_type(project, wrong, layer.place(*wrong.keys)))
    return layer._replace(
        values=file.values, faults=ignored_keys(file._replace(text=text)), included=tuple(included.items())
    )


def _refuse_type(project: Project, wrong: WrongType, place: Place) -> Graph:
    key = ".".join(wrong.keys)
    why = f"In {project.display_path(place.path)}, {key} must be {wrong.wording}."
    return refuses_to_start(why, f"Correct or remove {key}.", place)


def _fill_in(project: Project, path: str, text: str) -> tuple[str, dict[str, str]]:
    """Return `text` with each `{env:...}` and `{file:...}` replaced, and the text of those files by path."""
    included: dict[str, str] = {}
    room = MAX_FILE_BYTES

    def content(found: re.Match[str]) -> str:
        nonlocal room
        if not found[1]:  # A line that is a comment.
            return found[0]
        target = project.machine.path_from(found[1], paths.parent(path))
        if "\0" in target or not project.tree.exists(target) or project.tree.is_folder(target):
            # A key kept outside the repository is missing from every fresh clone, and present where the agent runs.
            if project.is_isolated and is_personal(project, target):
                return ""
            raise _MissingFile(project.display_path(target))
        included[target] = read_text(project, target, UTF8).strip()
        room -= len(included[target])
        if room < 0:
            raise Unreadable("more than 16 MiB in all")
        return json.dumps(included[target])[1:-1]

    text = re.sub(r"\{env:([^{}]++)\}", lambda found: project.machine.env.get(found[1], ""), text)
    if "{file:" in text:
        text = re.sub(r"(?m)^[ \t]*+//.*+|\{file:([^{}]++)\}", content, text)
    return text, included


def is_personal(project: Project, path: str) -> bool:
    """Return whether a fresh clone is expected to lack `path`: it is outside the project, or Git ignores it."""
    return not paths.is_inside(path, project.root) or project.origin.inventory.is_ignored(path)


def _convert_next_version_keys(values: Values) -> None:
    """Rewrite, in place, what OpenCode takes from its next major version: a plain list of skills, and `agents`."""
    if TEXTS.accepts(values.get("skills")):
        entries = values["skills"]
        values["skills"] = {
            "paths": [entry for entry in entries if not is_url(entry)],
            "urls": list(filter(is_url, entries)),
        }
    if not isinstance(values.get("agents"), dict):
        return
    defined = values.setdefault("agent", {})
    if not isinstance(defined, dict):
        return
    for name, agent in values["agents"].items():
        if isinstance(agent, dict):
            converted = {old: agent[new] for new, old in _OLD_AGENT_KEYS.items() if new in agent}
            if not any(wrong_types(converted, AGENT_SHAPE)):
                defined.setdefault(name, converted)


def is_url(entry: str) -> bool:
    """Return whether OpenCode fetches an entry instead of reading it from the disk."""
    return entry.startswith(("http://", "https://"))


@cached
def _markdown_layers(project: Project, folder: Folder) -> list[Layer]:
    """Return a layer for each Markdown file of a config folder. Those of commands can only stop the start."""
    layers: list[Layer] = []
    for kind in ("command", "agent", "mode"):
        found = [layer for name in (kind, f"{kind}s") for layer in _layers_below(project, folder, name, kind)]
        layers += _one_of_each_name(project, found)
    return layers


def _layers_below(project: Project, folder: Folder, subfolder: str, kind: str) -> Iterator[Layer]:
    top = paths.join(folder.path, subfolder)
    found = walk(project, top, WalkRules())
    for reason in found.unreadable:
        gap = Gap(reason, instructions=True, skills=True, removes=True)
        yield Layer(top, folder.scope, {}, faults=Graph(gaps=(gap,)))
    for path in found.files:
        if not path.endswith(".md") or (kind == "mode" and paths.parent(path) != top):
            continue
        layer = Layer(path, folder.scope, {})
        try:
            document = read_agent(project, path)
        except Unreadable as error:
            yield layer._replace(faults=unreadable_config(project, path, error))
            continue
        if kind == "agent":
            lost = lost_fields(project, path, document)
            if lost.problems:
                yield layer._replace(faults=lost)
        if document:
            yield _with_definition(project, layer, kind, paths.relative(path, top).removesuffix(".md"), document)


def _with_definition(project: Project, layer: Layer, kind: str, name: str, document: Document) -> Layer:
    """Return `layer` with the agent that its file defines, or with its fault. A faulty mode is only passed over."""
    agent = {**document.values, "prompt": document.body.text.strip()}
    wrong = next(wrong_types(agent, COMMAND_SHAPE if kind == "command" else AGENT_SHAPE), None)
    if wrong and kind != "mode":
        place = Place(layer.path, document.line_of(wrong.keys[0]))
        return layer._replace(faults=_refuse_type(project, wrong, place))
    if wrong or kind == "command":
        return layer
    if kind == "mode":
        agent["mode"] = "primary"
    if isinstance(agent.get("name"), str):
        name = agent["name"]
    return layer._replace(values={"agent": {name: agent}})


def _one_of_each_name(project: Project, layers: list[Layer]) -> Iterator[Layer]:
    """Yield the layers of one config folder, where agents of the same name do not merge.

    The one that is found last replaces the others, and which that is varies.
    """
    last = {name: layer for layer in layers for name in layer.values.get("agent", ())}
    for layer in layers:
        name = next(iter(layer.values.get("agent", ())), None)
        if name is None or last[name] is layer:
            yield layer
        else:
            yield layer._replace(values={}, faults=_same_name_gap(project, name, layer, last[name]))


def _same_name_gap(project: Project, name: str, layer: Layer, rival: Layer) -> Graph:
    if layer.values == rival.values:
        return Graph()
    files = f"{project.display_path(layer.path)} and {project.display_path(rival.path)}"
    why = f"{files} define the same agent. Which one OpenCode keeps varies."
    reason = Reason(Cause.SHADOWED, why, "Remove or rename one of them.", Place(layer.path))
    keys = {*layer.values["agent"][name], *rival.values["agent"][name]}
    has_rules = "permission" in keys or "tools" in keys
    return Graph(gaps=(Gap(reason, instructions=True, skills=has_rules, removes=True),))


def references(config: Config) -> Graph:
    """Return a node for each reference that has a description. A stronger layer replaces an entry whole."""
    nodes: dict[str, Node] = {}
    for layer in config.layers:
        key, entries = _written_references(layer)
        if not isinstance(entries, dict):
            continue
        for name, entry in entries.items():
            nodes.pop(name, None)
            description = entry.get("description") if isinstance(entry, dict) else None
            if isinstance(description, str):
                text = Excerpt(description, ((0, layer.place(key, name, "description").line or 1),))
                nodes[name] = Node(layer.path, Kind.CONFIG_TEXT, layer.scope, State.SENT, LISTED_REFERENCE, text)
    return Graph(tuple(nodes[name] for name in sorted(nodes)))


def _written_references(layer: Layer) -> tuple[str, object]:
    """Return the key of a layer's references, and their entries as written: `{file:...}` is not filled in there."""
    key = "references" if "references" in layer.values else "reference"
    if key not in layer.values:
        return key, None
    return key, parse_json_file(layer.path, layer.text, _JSON).get(key)


@cached
def runtimes(project: Project, config: Config, folders: tuple[Folder, ...]) -> Graph:
    """Return the plugins, MCP servers and URLs, which can add context that no static tool sees. None is fetched."""
    found = list(_configured_runtimes(config))
    for folder in folders:
        for name in PROGRAM_FOLDERS:
            for path in walk(project, f"{folder.path}/{name}", WalkRules(max_depth=0)).files:
                if path.endswith((".js", ".ts")):
                    found.append(Runtime(f"{name.removesuffix('s')} {paths.name_of(path)}", Place(path)))
    return Graph(runtimes=tuple(found))


def mcp_servers(mcp: Values) -> dict[str, Values]:
    """Return the servers of an `mcp` setting by name. They may also stand under `servers`."""
    nested = mcp.get("servers")
    if isinstance(nested, dict) and not any(isinstance(nested.get(key), str | bool) for key in ("type", "enabled")):
        mcp = nested | {name: server for name, server in mcp.items() if name != "servers"}
    return {name: server for name, server in mcp.items() if isinstance(server, dict)}


def _configured_runtimes(config: Config) -> Iterator[Runtime]:
    # A URL may hold a token, so it is not shown.
    for layer, entries in config.each("instructions"):
        if any(map(is_url, entries)):
            yield Runtime("instructions from a URL", layer.place("instructions"))
    skill_urls = config.last("skills", "urls")
    if skill_urls and skill_urls[1]:
        yield Runtime("skills from a URL", skill_urls[0].place("skills", "urls"))
    for layer, plugins in config.each("plugin"):
        if plugins:
            yield Runtime("plugins", layer.place("plugin"))
    servers = {name: (layer, server) for layer, mcp in config.each("mcp") for name, server in mcp_servers(mcp).items()}
    for name, (layer, server) in servers.items():
        if server.get("enabled", not server.get("disabled")):
            yield Runtime(MCP_SERVER.format(name), layer.place("mcp", name))
