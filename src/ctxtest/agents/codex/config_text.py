"""Instructions that config supplies: the base prompt, developer instructions and an administrator's additions."""

from ctxtest.agents.codex.config import Config, Layer
from ctxtest.agents.codex.parts import refusal, unreadable_node, withheld
from ctxtest.agents.codex.text import byte_length, trim, trimmed_excerpt
from ctxtest.agents.codex.toml_file import TomlFile
from ctxtest.agents.kit.nodes import combine
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Graph, Kind, Node, Reason, Scope, State

_BASE_FILE = "model_instructions_file"
_MANAGED = "additional_developer_instructions"
_MAX_MANAGED_BYTES = 39_830  # 10,000 estimated tokens, less Codex's own wrapping.


@cached
def opening_text(project: Project, config: Config) -> Graph:
    files = [layer for layer in config.setters(_BASE_FILE) if isinstance(layer.file.get(_BASE_FILE), str)]
    inline, developer = (_inline(project, config, key) for key in ("instructions", "developer_instructions"))
    if not files:
        return Graph(nodes=(*inline, *developer))
    replaced = _replaced(project, files[0], _BASE_FILE)
    used = _named_file(project, files[0])
    lower = [node for layer in files[1:] for node in _named_file(project, layer).nodes]
    lower = [node for node in lower if all(node.path != winner.path for winner in used.nodes)]
    hidden = (withheld(node, replaced, State.SHADOWED) for node in (*lower, *inline))
    return combine([used, Graph(nodes=(*hidden, *developer))])


@cached
def closing_text(project: Project, config: Config) -> Graph:
    file = config.requirements
    text = file.values.get(_MANAGED, "")
    if not isinstance(text, str) or byte_length(text) > _MAX_MANAGED_BYTES:
        why = (
            f"{_MANAGED} in {project.display_path(file.path)} must be a string of at most {_MAX_MANAGED_BYTES:,} bytes"
        )
        return Graph(refusal=refusal(why, "Shorten it, and write it as one string.", file.place(_MANAGED)))
    return Graph(nodes=(_key_node(project, file, Scope.MANAGED, _MANAGED),) if trim(text) else ())


def _inline(project: Project, config: Config, key: str) -> list[Node]:
    setters = config.setters(key)
    nodes = []
    for layer in setters:
        if isinstance(text := layer.file.get(key), str) and text:
            node = _key_node(project, layer.file, layer.scope, key)
            is_winner = layer is setters[0]
            nodes.append(node if is_winner else withheld(node, _replaced(project, setters[0], key), State.SHADOWED))
    return nodes


def _key_node(project: Project, file: TomlFile, scope: Scope, key: str) -> Node:
    reason = Reason(
        Cause.CONFIGURED, f"Codex sends {key} from {project.display_path(file.path)}.", place=file.place(key)
    )
    return Node(file.path, Kind.CONFIG_TEXT, scope, State.SENT, reason, file.excerpt(key))


def _replaced(project: Project, winner: Layer, key: str) -> Reason:
    """Overriding is what layers are for, so this is a setting at work and not an accident to warn about."""
    shown = project.display_path(winner.file.path)
    fix = f"Add the text to what {shown} sets, or remove {key} there."
    return Reason(Cause.EXCLUDED, f"{key} in {shown} replaces it.", fix, winner.file.place(key))


def _named_file(project: Project, layer: Layer) -> Graph:
    path, place = layer.path_from(project, layer.file.get(_BASE_FILE)), layer.file.place(_BASE_FILE)

    def refused(fault: str, fix: str) -> Graph:
        why = f"{_BASE_FILE} in {project.display_path(place.path)} names {project.display_path(path)}, which {fault}"
        return Graph(refusal=refusal(why, fix, place))

    if project.tree.entry(path) in (Entry.MISSING, Entry.FOLDER, Entry.LOOP):
        return refused(
            "is not a file", f"Correct the path. A relative one starts at {project.display_path(layer.folder)}."
        )
    try:
        text = trimmed_excerpt(project.tree.read(path).decode())
    except Unreadable as error:
        return Graph(nodes=(unreadable_node(project, path, Kind.INSTRUCTION, layer.scope, error),))
    except UnicodeDecodeError:
        return refused("is not UTF-8", "Save the file as UTF-8.")
    if not text.text:
        return refused("is blank", f"Write the base prompt there, or remove {_BASE_FILE}.")
    why = f"{_BASE_FILE} in {project.display_path(place.path)} makes it Codex's base prompt."
    reason = Reason(Cause.CONFIGURED, why, place=place)
    return Graph(nodes=(Node(path, Kind.INSTRUCTION, layer.scope, State.SENT, reason, text),))
