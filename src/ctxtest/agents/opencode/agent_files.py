"""The Markdown files of a config folder. Those for agents are config layers. Commands can only stop the start."""

from collections.abc import Iterator

from ctxtest.agents.opencode.config_file import Layer
from ctxtest.agents.opencode.frontmatter import Document, read_agent
from ctxtest.agents.opencode.parts import refusal, unreadable_config
from ctxtest.agents.opencode.places import Folder
from ctxtest.agents.opencode.value_types import AGENT, COMMAND, wrong_type
from ctxtest.agents.opencode.walk import walk
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.graph import Cause, Gap, Graph, Place, Reason

FOLDERS = ("command", "commands", "agent", "agents", "mode", "modes")


@cached
def markdown_layers(project: Project, folder: Folder) -> list[Layer]:
    spellings = zip(FOLDERS[::2], FOLDERS[1::2], strict=True)
    groups = ([layer for name in names for layer in _layers(project, folder, name)] for names in spellings)
    return [layer for group in groups for layer in _one_of_each_name(project, group)]


def _one_of_each_name(project: Project, layers: list[Layer]) -> list[Layer]:
    """Namesakes in one config folder do not merge. The one that is found last replaces the others, and that varies."""
    last = {name: layer for layer in layers for name in layer.values.get("agent", ())}
    return [
        layer if rival is layer else layer._replace(values={}, faults=_rivalry(project, layer, rival))
        for layer in layers
        for rival in [last[name] for name in layer.values.get("agent", ())] or [layer]
    ]


def _rivalry(project: Project, layer: Layer, rival: Layer) -> Graph:
    if layer.values == rival.values:
        return Graph()
    why = (
        f"{project.display_path(layer.path)} and {project.display_path(rival.path)} define the same agent. "
        f"Which one OpenCode keeps varies."
    )
    reason = Reason(Cause.SHADOWED, why, "Remove or rename one of them.", Place(layer.path))
    has_rules = any(
        {"permission", "tools"} & a.keys() for each in (layer, rival) for a in each.values["agent"].values()
    )
    return Graph(gaps=(Gap(reason, instructions=True, skills=has_rules, removes=True),))


def _layers(project: Project, folder: Folder, kind: str) -> Iterator[Layer]:
    root = paths.join(folder.path, kind)
    found = walk(project, root, hidden=True)
    for path, error in found.unreadable:
        yield Layer(path, folder.scope, {}, faults=unreadable_config(project, path, error))
    for path in found.files:
        if not path.endswith(".md") or (kind.startswith("mode") and paths.parent(path) != root):
            continue
        layer = Layer(path, folder.scope, {})
        try:
            if document := read_agent(project, path):
                yield _checked(project, layer, kind, paths.relative(path, root)[:-3], document)
        except Unreadable as error:
            yield layer._replace(faults=unreadable_config(project, path, error))


def _checked(project: Project, layer: Layer, kind: str, name: str, document: Document) -> Layer:
    is_command, is_mode = kind.startswith("command"), kind.startswith("mode")
    agent = {**document.values, "prompt": document.body.text.strip()}
    if fault := wrong_type(agent, COMMAND if is_command else AGENT):
        (key,), wanted = fault
        why, place = (
            f"In {project.display_path(layer.path)}, {key} must be {wanted}.",
            Place(layer.path, document.line_of(key)),
        )
        return layer if is_mode else layer._replace(faults=refusal(why, f"Mend or remove {key}.", place))
    agent |= {"mode": "primary"} if is_mode else {}
    name = agent["name"] if isinstance(agent.get("name"), str) else name
    return layer if is_command else layer._replace(values={"agent": {name: agent}})
