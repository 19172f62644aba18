"""The list of skills: where they are found, how one is read, and the settings that hide them."""

import re
from collections.abc import Iterator

from ctxtest.agents.gemini import AGENT
from ctxtest.agents.gemini.extensions import Extension
from ctxtest.agents.gemini.settings import Settings
from ctxtest.agents.kit.near_shapes import misshapen_skills, with_ignored_manual_marks
from ctxtest.agents.kit.nodes import cannot_read, combine, dangling, switched_off, unreadable, withheld
from ctxtest.agents.kit.skills import (
    SKILL_FILE,
    Rejected,
    folder_name_of,
    listed,
    missing_field,
    one_for_each_name,
    rejected,
    split_frontmatter,
)
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.javascript import WHITESPACE
from ctxtest.formats.text import Decoding, line_number, read_text
from ctxtest.formats.value_types import value_at
from ctxtest.formats.yaml_tree import InvalidYaml
from ctxtest.formats.yaml_values import YamlDialect, parse_yaml
from ctxtest.graph import Cause, Excerpt, Gap, Graph, Kind, Node, Place, Problem, Reason, Scope, SharedCause, State

SKILL_FOLDERS = AGENT.skill_folders[::-1]
"""Weakest first."""
_BUILT_IN = ("skill-creator", "antigravity-support")
"""They open the list, so a skill of the same name does too."""
_KEYS = ("name", "description")
_DECODING = Decoding(marks=("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be"))
JS_YAML = YamlDialect(
    not_text=r"[-+]?0[xob][0-9a-fA-F_]++|\d{4}-\d\d-\d\d|[-+]?(?:\d[\d_]*+\.?[\d_]*+|\.\d++)(?:[eE][-+]?\d++)?"
)
_UP_TO_DESCRIPTION = r"(?im)^[ \t]*+description[ \t]*+:([ \t]*+[>|]?[-+]?\r?\n)?"


def list_skills(project: Project, settings: Settings, extensions: list[Extension]) -> Graph:
    """Return all skills. Of two with one name the later wins, and takes the earlier one's place in the list."""
    parts = [_extension_skills(project, extension) for extension in extensions]
    if settings.cwd != settings.home:
        parts += (_skills_in(project, paths.join(settings.home, name), Scope.USER) for name in SKILL_FOLDERS)
    parts += (_skills_in(project, paths.join(settings.cwd, name), Scope.PROJECT) for name in SKILL_FOLDERS)
    graph = one_for_each_name(project, AGENT, combine(parts), last_wins=True)
    graph = graph._replace(nodes=tuple(sorted(graph.nodes, key=_built_in_first)))
    graph = _without_disabled(project, settings, graph)
    graph = with_ignored_manual_marks(project, AGENT, graph, "List it under skills.disabled, or make it a command.")
    return combine([graph, _root_skills_missed(project, settings, graph)])


def _root_skills_missed(project: Project, settings: Settings, graph: Graph) -> Graph:
    """Return a problem if the root has a skill that is not found from this start folder."""
    if project.root in (settings.cwd, settings.home):
        return Graph()
    names = {node.name for node in graph.nodes}
    for name in AGENT.skill_folders:
        top = paths.join(project.root, name)
        at_root = _skills_in(project, top, Scope.PROJECT).nodes
        if any(node.state is State.SENT and node.name not in names for node in at_root):
            message = "Gemini CLI takes skills from its start folder only, so from a subfolder these are not listed."
            fix = f"Start it in the root, or link {name} into the subfolder."
            return Graph(problems=(Problem(Code.ROOT_BOUNDARY, Place(top), message, fix, harmless=True),))
    return Graph()


def _built_in_first(node: Node) -> int:
    if node.state is State.SENT and node.name in _BUILT_IN:
        return _BUILT_IN.index(node.name)
    return len(_BUILT_IN)


def _extension_skills(project: Project, extension: Extension) -> Graph:
    graph = _skills_in(project, paths.join(extension.folder, "skills"), extension.scope)
    return switched_off(graph, extension.barred) if extension.barred else graph


def _without_disabled(project: Project, settings: Settings, graph: Graph) -> Graph:
    place = settings.layers.switched_off("skills", "enabled")
    if place:
        why = f"skills.enabled is false in {project.display_path(place.path)}."
        return switched_off(graph, Reason(Cause.EXCLUDED, why, "Set it to true, or remove it.", place))
    disabled = {name.lower(): file for name, file in settings.layers.gathered("skills", "disabled")}
    nodes = []
    for node in graph.nodes:
        file = disabled.get(node.name.lower())
        if file:
            why = f"skills.disabled in {project.display_path(file.path)} lists {node.name}."
            reason = Reason(Cause.EXCLUDED, why, "Take it off that list.", file.place("skills", "disabled"))
            node = withheld(node, reason)
        nodes.append(node)
    return graph._replace(nodes=tuple(nodes))


@cached
def _skills_in(project: Project, top: str, scope: Scope) -> Graph:
    """Return the skills of one skills folder: its own SKILL.md, and those one folder down."""
    if project.tree.is_dangling(top):
        return dangling(project, top, Kind.SKILL, scope, paths.name_of(top))
    try:
        names = [name for name in project.tree.listing(top) if not name.startswith(".") and name != "node_modules"]
    except Unreadable as error:
        return Graph(gaps=(Gap(cannot_read(project, top, error), skills=True),))
    # The folder's own SKILL.md comes first, then the subfolders backwards (gemini-skill-order).
    names.sort(key=lambda name: (name == SKILL_FILE, name), reverse=True)
    entries = [_entry(project, paths.join(top, name), scope) for name in names]
    return combine([*entries, misshapen_skills(project, AGENT, top, scope)])


def _entry(project: Project, path: str, scope: Scope) -> Graph:
    """Return what one entry of a skills folder adds."""
    if project.tree.is_dangling(path):
        return dangling(project, path, Kind.SKILL, scope, paths.name_of(path))
    if paths.name_of(path) == SKILL_FILE and not project.tree.is_folder(path):
        return _read_skill(project, path, scope)
    file = paths.join(path, SKILL_FILE)
    if project.tree.is_present(file) and not project.tree.is_folder(file):
        return _read_skill(project, file, scope)
    return combine(_too_deep(project, path, scope))


def _too_deep(project: Project, group: str, scope: Scope) -> Iterator[Graph]:
    """Yield a rejection for each skill inside a folder of skills, unless a link one level up leads to it."""
    top = paths.parent(group)
    shown = project.display_path(top)
    why = f"Gemini CLI looks only one folder deep in {shown}, so it misses the skills in {paths.name_of(group)}/."
    shared = SharedCause(Place(group), why, f"Move each skill's folder up into {shown}, or put a link to it there.")
    for name in project.inventory.listing(group):
        path = f"{group}/{name}/{SKILL_FILE}"
        if not project.tree.is_file(path) or project.tree.resolve(path) in _real_skill_files(project, top):
            continue
        fix = f"Move {name} directly into {shown}, or put a link to it there."
        skill_name = _read_skill(project, path, scope).nodes[0].name
        error = Rejected("it looks only one folder deep", fix, 1)
        graph = rejected(project, AGENT, path, Kind.SKILL, scope, skill_name, error)
        yield graph._replace(problems=(graph.problems[0]._replace(shared=shared, meant=f"{top}/{name}/{SKILL_FILE}"),))


@cached
def _real_skill_files(project: Project, top: str) -> frozenset[str]:
    return frozenset(project.tree.resolve(f"{top}/{name}/{SKILL_FILE}") for name in project.inventory.listing(top))


@cached
def _read_skill(project: Project, path: str, scope: Scope) -> Graph:
    """Return the graph of one SKILL.md: its entry in the list, or why it has none."""
    name = folder_name_of(path)
    if project.tree.is_dangling(path):
        return dangling(project, path, Kind.SKILL, scope, name)
    try:
        header, body = split_frontmatter(read_text(project, path, _DECODING))
        fields = _read_fields(header)
    except Unreadable as error:
        return unreadable(project, path, Kind.SKILL, scope, error)
    except Rejected as error:
        return rejected(project, AGENT, path, Kind.SKILL, scope, name, error)
    name = re.sub(r'[:\\/<>*?"|]', "-", fields.get("name", name))
    missing = [key for key in _KEYS if key not in fields]
    if missing:
        return rejected(project, AGENT, path, Kind.SKILL, scope, name, missing_field(missing[0]))
    key = re.search(_UP_TO_DESCRIPTION, header)
    line = 1 + line_number(header, key.end() if key else 0)
    description = Excerpt(fields["description"], ((0, line),))
    return Graph((listed(AGENT, path, Kind.SKILL, scope, name, description, body),))


def _read_fields(header: str) -> dict[str, str]:
    """Return the name and description: from YAML where that gives two strings, and otherwise line by line.

    Raises Unreadable for YAML that is past our own limits.
    """
    try:
        values = parse_yaml(header + "\n", JS_YAML).value
    except InvalidYaml:
        values = None
    fields = {key: value_at(values, key) for key in _KEYS}
    if all(isinstance(value, str) for value in fields.values()):
        return fields
    return _fields_from_lines(header.replace("\r\n", "\n").split("\n"))


def _fields_from_lines(lines: list[str]) -> dict[str, str]:
    """Return the fields that the line reader finds. Any indentation and case will do, and the last of a key wins."""
    fields: dict[str, list[str]] = {}
    description_indent: int | None = None  # Set while more lines may continue the description.
    for line in lines:
        bare = line.lstrip(" \t")
        indent = len(line) - len(bare)
        keyed = re.match(r"([A-Za-z0-9_-]++)[ \t]*+:(?s:(.*))", bare)
        if keyed and keyed[1].lower() == "name":
            fields["name"] = [keyed[2].strip(WHITESPACE)]
            description_indent = None
        elif keyed and keyed[1].lower() == "description":
            value = keyed[2].strip(WHITESPACE)
            fields["description"] = [] if re.fullmatch(r"[>|][-+]?", value) else [value]
            description_indent = indent
        elif description_indent is None:
            continue
        elif not bare or bare.startswith("#") or (keyed and indent <= description_indent):
            description_indent = None
        else:
            fields["description"].append(bare.strip(WHITESPACE))
    return {key: _unquoted(" ".join(filter(None, parts))) for key, parts in fields.items()}


def _unquoted(value: str) -> str:
    return value[1:-1] if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'" else value
