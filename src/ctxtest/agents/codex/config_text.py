"""Text that config supplies or turns on: the base prompt, developer instructions and the summary of memories."""

from ctxtest.agents.codex.config import Config, Layer
from ctxtest.agents.kit.nodes import combine, ignored, refuses_to_start, unreadable, withheld
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.rust import byte_length, trim, trimmed_excerpt
from ctxtest.formats.text import STRICT_UTF8, Decoding, decode, read_text
from ctxtest.formats.toml_file import TomlFile
from ctxtest.graph import Cause, Excerpt, Graph, Kind, Node, Omission, Place, Problem, Reason, Scope, State

_BASE_FILE_KEY = "model_instructions_file"
_MANAGED_KEY = "additional_developer_instructions"
_MAX_MANAGED_BYTES = 39_830  # 10,000 estimated tokens, without Codex's own wrapping.
_MAX_MEMORY_BYTES = 10_000
_WHOLE_CHARACTERS = Decoding(errors="ignore")


@cached
def opening_text(project: Project, config: Config) -> Graph:
    """Return the base prompt and the developer instructions, with the values that they replace."""
    inline_prompts = _inline_nodes(project, config, "instructions")
    developer = _inline_nodes(project, config, "developer_instructions")
    layers = [layer for layer in config.setters(_BASE_FILE_KEY) if isinstance(layer.file.get(_BASE_FILE_KEY), str)]
    if not layers:
        return Graph((*inline_prompts, *developer))
    winner, *lower = layers
    used = _base_prompt_file(project, winner)
    used_paths = {node.path for node in used.nodes}
    lower_files = combine(_base_prompt_file(project, layer) for layer in lower).nodes
    losers = [node for node in lower_files if node.path not in used_paths] + inline_prompts
    replaced = _replaced_by(project, winner, _BASE_FILE_KEY)
    hidden = [withheld(node, replaced, State.SHADOWED) for node in losers]
    return combine([used, Graph((*hidden, *developer))])


@cached
def closing_text(project: Project, config: Config) -> Graph:
    """Return the instructions that an administrator adds after all others."""
    file = config.requirements
    text = file.values.get(_MANAGED_KEY, "")
    if not isinstance(text, str) or byte_length(text) > _MAX_MANAGED_BYTES:
        shown = project.display_path(file.path)
        why = f"{_MANAGED_KEY} in {shown} must be a string of at most {_MAX_MANAGED_BYTES:,} bytes."
        return refuses_to_start(why, "Shorten it, and write it as one string.", file.place(_MANAGED_KEY))
    if not trim(text):
        return Graph()
    return Graph((_key_node(project, file, Scope.MANAGED, _MANAGED_KEY),))


def _inline_nodes(project: Project, config: Config, key: str) -> list[Node]:
    """Return a node for each layer that has text under `key`. Only the highest layer's is sent."""
    setters = config.setters(key)
    nodes = []
    for layer in setters:
        text = layer.file.get(key)
        if not isinstance(text, str) or not text:
            continue
        node = _key_node(project, layer.file, layer.scope, key)
        if layer is not setters[0]:
            node = withheld(node, _replaced_by(project, setters[0], key), State.SHADOWED)
        nodes.append(node)
    return nodes


def _key_node(project: Project, file: TomlFile, scope: Scope, key: str) -> Node:
    why = f"Codex sends {key} from {project.display_path(file.path)}."
    reason = Reason(Cause.CONFIGURED, why, place=file.place(key))
    return Node(file.path, Kind.CONFIG_TEXT, scope, State.SENT, reason, file.excerpt(key))


def _replaced_by(project: Project, winner: Layer, key: str) -> Reason:
    # Overriding is what layers are for, so this is a setting at work and not an accident to warn about.
    shown = project.display_path(winner.file.path)
    fix = f"Add the text to what {shown} sets, or remove {key} there."
    return Reason(Cause.EXCLUDED, f"{key} in {shown} replaces it.", fix, winner.file.place(key))


def _base_prompt_file(project: Project, layer: Layer) -> Graph:
    """Return the file that a layer names as the base prompt, or the refusal that it causes."""
    path = layer.path_from(project, layer.file.get(_BASE_FILE_KEY))
    place = layer.file.place(_BASE_FILE_KEY)
    setting = f"{_BASE_FILE_KEY} in {project.display_path(place.path)}"
    names_it = f"{setting} names {project.display_path(path)}"
    if project.tree.entry(path) in (Entry.MISSING, Entry.FOLDER, Entry.LOOP):
        fix = f"Correct the path. A relative one starts at {project.display_path(layer.folder)}."
        return refuses_to_start(f"{names_it}, which is not a file.", fix, place)
    try:
        excerpt = trimmed_excerpt(read_text(project, path, STRICT_UTF8))
    except Unreadable as error:
        return unreadable(project, path, Kind.INSTRUCTION, layer.scope, error)
    except UnicodeDecodeError:
        return refuses_to_start(f"{names_it}, which is not UTF-8.", "Save the file as UTF-8.", place)
    if not excerpt.text:
        fix = f"Write the base prompt there, or remove {_BASE_FILE_KEY}."
        return refuses_to_start(f"{names_it}, which is blank.", fix, place)
    reason = Reason(Cause.CONFIGURED, f"{setting} makes it Codex's base prompt.", place=place)
    return Graph((Node(path, Kind.INSTRUCTION, layer.scope, State.SENT, reason, excerpt),))


@cached
def memory_summary(project: Project, config: Config) -> Graph:
    """Return the summary of memories, which Codex sends when that feature is on."""
    path = paths.join(config.home, "memories/memory_summary.md")
    if not project.tree.is_file(path):
        return Graph()
    off = _why_memories_off(config)
    if off:
        return ignored(path, Kind.MEMORY, Scope.USER, off)
    shown = project.display_path(path)
    try:
        excerpt = trimmed_excerpt(read_text(project, path, STRICT_UTF8))
    except Unreadable as error:
        return unreadable(project, path, Kind.MEMORY, Scope.USER, error)
    except UnicodeDecodeError:
        why = f"Codex drops {shown}, which is not UTF-8."
        fix = "Save it as UTF-8."
        problem = Problem(Code.UNREADABLE_SURFACE, Place(path), why, fix, subject="encoding")
        return ignored(path, Kind.MEMORY, Scope.USER, Reason(Cause.GARBLED, why, fix))._replace(problems=(problem,))
    if not excerpt.text:
        return ignored(path, Kind.MEMORY, Scope.USER, Reason(Cause.EMPTY, f"{shown} is blank."))
    node = Node(
        path, Kind.MEMORY, Scope.USER, State.SENT, Reason(Cause.CONFIGURED, "Codex's memories are on."), excerpt
    )
    if node.sent_bytes > _MAX_MEMORY_BYTES:
        return _without_middle(project, node)
    return Graph((node,))


def _why_memories_off(config: Config) -> Reason | None:
    if not config.feature("memories", default=False):
        keys = ("features", "memories")
    elif not config.get("memories", "use_memories", default=True):
        keys = ("memories", "use_memories")
    else:
        return None
    fix = f"Set {'.'.join(keys)} = true in config.toml."
    return Reason(Cause.EXCLUDED, "Codex's memories are off.", fix, config.place(*keys))


def _without_middle(project: Project, node: Node) -> Graph:
    whole = node.text
    raw = whole.text.encode()
    half = _MAX_MEMORY_BYTES // 2
    head = decode(raw[:half], _WHOLE_CHARACTERS)
    tail = decode(raw[-half:], _WHOLE_CHARACTERS)
    first = whole.line_at(len(head))
    last = whole.line_at(len(whole.text) - len(tail))
    lost = len(raw) - byte_length(head + tail)
    why = f"Codex cuts {lost:,} bytes out of the middle of {project.display_path(node.path)} (lines {first} to {last})."
    fix = f"Shorten it to {_MAX_MEMORY_BYTES:,} bytes."
    cut = node._replace(
        text=Excerpt(f"{head}…{tail}", (*whole.marks, (len(head) + 1, last))),
        omissions=(Omission(first, last, Reason(Cause.OVER_BUDGET, why, fix)),),
        lost_bytes=lost,
    )
    return Graph((cut,), (Problem(Code.UNREADABLE_SURFACE, Place(node.path, first), why, fix, subject="size"),))
