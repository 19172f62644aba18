"""Skills, commands and custom agents: how Copilot CLI finds and reads each, and why it rejects some."""

import re
from collections.abc import Sequence
from itertools import islice

from ctxtest.agents.copilot import AGENT
from ctxtest.agents.copilot.documents import Fields, Frontmatter, find_frontmatter, parse_fields, unreadable_with_gap
from ctxtest.agents.copilot.plugins import Plugin
from ctxtest.agents.copilot.settings import Places, files_ending
from ctxtest.agents.kit.frontmatter_faults import unseen_header
from ctxtest.agents.kit.instructions import garbled_lines
from ctxtest.agents.kit.near_shapes import misshapen_skills
from ctxtest.agents.kit.nodes import cannot_read, combine, dangling, withheld
from ctxtest.agents.kit.skills import (
    SKILL_FILE,
    Rejected,
    folder_name_of,
    invalid_frontmatter,
    listed,
    loses_name,
    missing_field,
    rejected,
    skills_below,
)
from ctxtest.agents.kit.upwards import holding
from ctxtest.agents.kit.walk import WalkRules
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.javascript import utf16_length
from ctxtest.formats.text import UTF8_DROPPING_BOM, read_text
from ctxtest.formats.value_types import FLAG, LIST, NULL, TEXT, either, wrong_types
from ctxtest.formats.yaml_tree import InvalidYaml
from ctxtest.graph import Cause, Excerpt, Gap, Graph, Kind, Node, Place, Problem, Reason, Scope, State

_MAX_DESCRIPTION = 1024
_MANUAL = "disable-model-invocation"
_FIELD_TYPES = {
    "name": TEXT,
    "description": TEXT,
    "argument-hint": either("text in quotes", TEXT, NULL),
    "allowed-tools": either("text or a list", TEXT, LIST),
    "user-invocable": FLAG,
    _MANUAL: FLAG,
}
_SUBAGENT_FIELD_TYPES = {
    "skills": either("a list", LIST, NULL),
    "include-custom-instructions": either("true or false, without quotes", FLAG, NULL),
}
_SUBAGENT_FOLDERS = (".github/agents", ".claude/agents")


def _is_skill(project: Project, folder: str) -> bool:
    return SKILL_FILE in project.tree.listing(folder) and project.tree.is_file(paths.join(folder, SKILL_FILE))


@cached
def skills_in(project: Project, top: str, scope: Scope) -> Graph:
    """Return the skills at any depth in one skills folder. The search does not go below a skill."""
    rules = WalkRules(depth_first=True, skips_hidden=True, stops_at=_is_skill)
    graph = skills_below(project, top, scope, rules, lambda path: _read_skill(project, path, scope, is_command=False))
    own = paths.join(top, SKILL_FILE)
    if not project.tree.is_file(own):
        return combine([graph, misshapen_skills(project, AGENT, top, scope)])
    names = (name for name in project.inventory.listing(top) if not name.startswith("."))
    return combine([graph, _hidden_skills(project, own, [paths.join(top, name) for name in names])])


def _hidden_skills(project: Project, path: str, folders: list[str]) -> Graph:
    if not any(project.tree.is_file(paths.join(folder, SKILL_FILE)) for folder in folders):
        return Graph()
    message = "This file makes the whole folder one skill, so Copilot CLI misses the skills beside it."
    return Graph(problems=(Problem(Code.SKIPPED_SKILL, Place(path), message, "Move it into a folder of its own."),))


@cached
def commands_in(project: Project, folder: str) -> Graph:
    """Return the commands at the top level of one commands folder, or the one command that a plugin names."""
    if folder.endswith(".md") and project.tree.is_file(folder):
        return _read_skill(project, folder, Scope.PROJECT, is_command=True)
    try:
        names = [name for name in project.tree.listing(folder) if name.lower().endswith(".md") and name[0] != "."]
    except Unreadable as error:
        return Graph(gaps=(Gap(cannot_read(project, folder, error), skills=True),))
    files = (paths.join(folder, name) for name in names)
    return combine(
        _read_skill(project, path, Scope.PROJECT, is_command=True) for path in files if not project.tree.is_folder(path)
    )


@cached
def _read_skill(project: Project, path: str, scope: Scope, *, is_command: bool) -> Graph:
    """Return the graph of one SKILL.md or command."""
    if project.tree.is_dangling(path):
        return dangling(project, path, Kind.SKILL, scope)
    own_name = paths.name_of(path)[:-3] if is_command else folder_name_of(path)
    try:
        return Graph((_skill(project, path, scope, own_name, is_command),))
    except Unreadable as error:
        return unreadable_with_gap(project, path, Kind.SKILL, scope, error)
    except Rejected as error:
        return rejected(project, AGENT, path, Kind.SKILL, scope, own_name, error)


def _skill(project: Project, path: str, scope: Scope, own_name: str, is_command: bool) -> Node:
    fields, body = _parse(read_text(project, path, UTF8_DROPPING_BOM), is_command)
    wrong = next(wrong_types(fields.values, _FIELD_TYPES), None)
    if wrong:
        key = wrong.keys[0]
        raise Rejected(f"`{key}` has the wrong type", f"Make `{key}` {wrong.wording}.", fields.lines[key])
    node = listed(AGENT, path, Kind.SKILL, scope, _name(fields, own_name), _description(fields, body), body)
    if fields.values.get(_MANUAL):
        why = f"`{_MANUAL}` keeps it off the model's list."
        reason = Reason(Cause.MANUAL_ONLY, why, f"Remove `{_MANUAL}`.", Place(path, fields.lines[_MANUAL]))
        return withheld(node, reason, State.MANUAL)
    return node._replace(omissions=(*garbled_lines(project, path, project.tree.read(path)), *node.omissions))


def _parse(text: str, is_command: bool) -> tuple[Fields, Excerpt]:
    """Return the fields and the body. Only a command may lack frontmatter."""
    frontmatter = find_frontmatter(text)
    if frontmatter is None or frontmatter.closing:
        if is_command:
            return Fields({}, {}), Excerpt(text)
        fix = "Save it as UTF-8, starting with a line `---`, then `name` and `description`, then another `---`."
        raise Rejected("it does not start with frontmatter", fix, 1)
    return _fields(frontmatter), Excerpt(frontmatter.body, ((0, frontmatter.body_line),))


def _fields(frontmatter: Frontmatter) -> Fields:
    try:
        return parse_fields(frontmatter.header)
    except InvalidYaml as error:
        raise invalid_frontmatter(error) from error


def _name(fields: Fields, own_name: str) -> str:
    name = str(fields.values.get("name", own_name)).strip()
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.: -]{0,63}", name):
        fix = "Give it a `name` of at most 64 ASCII letters, digits and hyphens, that starts with a letter or a digit."
        raise Rejected("its name is not valid", fix, fields.lines.get("name", 1))
    return "-".join(name.split())


def _description(fields: Fields, body: Excerpt) -> Excerpt:
    text = fields.values.get("description")
    if not isinstance(text, str):
        return _opening_lines(body)
    if utf16_length(text) > _MAX_DESCRIPTION:
        because = f"its description has {utf16_length(text):,} characters, and the limit is {_MAX_DESCRIPTION:,}"
        raise Rejected(because, "Shorten the description.", fields.lines["description"])
    return Excerpt(text, ((0, fields.lines["description"]),))


def _opening_lines(body: Excerpt) -> Excerpt:
    """Return the description of a skill that states none: its first three lines that are no headings."""
    text, marks = "", []
    for line in islice(re.finditer(r"(?m)^[^\S\n]*+([^\s#].*)", body.text), 3):
        marks.append((len(text), body.line_at(line.start())))
        text += line[1].strip() + " "
    return Excerpt(text[:-1][:_MAX_DESCRIPTION], tuple(marks) or body.marks)


def subagents(project: Project, places: Places, plugins: Sequence[Plugin]) -> Graph:
    """Return the custom agents. Their descriptions reach the model in the definition of the `task` tool."""
    tops = [(paths.join(places.user, "agents"), Scope.USER)]
    for name in _SUBAGENT_FOLDERS:
        folders = holding(project, places.upwards, (name,))
        tops += [(paths.join(folder, name), Scope.PROJECT) for folder in folders if folder != project.machine.home]
    own = _subagents_in(project, tuple((top, scope) for top, scope in tops if any(files_ending(project, top, ".md"))))
    return combine([own, *(_plugin_subagents(project, plugin) for plugin in plugins)])


def _plugin_subagents(project: Project, plugin: Plugin) -> Graph:
    """Return a plugin's agents. Their names start with the plugin's, so they compete with no others."""
    parts = []
    for path in plugin.agents:
        scope = Scope.PROJECT if paths.is_inside(path, project.root) else Scope.USER
        if project.tree.is_file(path):
            own_name = paths.name_of(path).removesuffix(".md").removesuffix(".agent")
            parts.append(_read_subagent(project, path, scope, own_name))
        else:
            parts.append(_subagents_in(project, ((path, scope),)))
    graph = combine(parts)
    nodes = (node._replace(name=f"{plugin.name}:{node.name}") if node.name else node for node in graph.nodes)
    return graph._replace(nodes=tuple(nodes))


@cached
def _subagents_in(project: Project, tops: tuple[tuple[str, Scope], ...]) -> Graph:
    """Return the agents of several folders. The first with each file name wins."""
    owners: dict[str, Node] = {}
    parts = []
    for top, scope in tops:
        found = files_ending(project, top, ".md")
        parts.append(Graph(gaps=found.gaps(instructions=True)))
        for path in found.files:
            own_name = paths.relative(path, top)[:-3].removesuffix(".agent").replace("/", "--")
            graph = _read_subagent(project, path, scope, own_name)
            node = graph.nodes[0]
            if node.state is not State.SENT:
                parts.append(graph)
            elif own_name in owners:
                parts.append(loses_name(project, AGENT, node, owners[own_name])._replace(problems=()))
            else:
                owners[own_name] = node
    return combine([Graph(tuple(sorted(owners.values(), key=lambda node: node.name))), *parts])


@cached
def _read_subagent(project: Project, path: str, scope: Scope, own_name: str) -> Graph:
    if project.tree.is_dangling(path):
        return dangling(project, path, Kind.SUBAGENT, scope)
    text = ""
    frontmatter = None
    try:
        text = read_text(project, path, UTF8_DROPPING_BOM)
        frontmatter = find_frontmatter(text)
        return Graph((_subagent(path, scope, own_name, frontmatter),))
    except Unreadable as error:
        return unreadable_with_gap(project, path, Kind.SUBAGENT, scope, error)
    except Rejected as error:
        # A page, such as a README, is no fault.
        is_a_page = frontmatter is None and not path.endswith(".agent.md") and not unseen_header(text)
        graph = rejected(project, AGENT, path, Kind.SUBAGENT, scope, "", error)
        return graph._replace(problems=()) if is_a_page else graph


def _subagent(path: str, scope: Scope, own_name: str, frontmatter: Frontmatter | None) -> Node:
    if frontmatter is None:
        raise Rejected("it does not start with frontmatter", "Start it with frontmatter that has a description.", 1)
    fields = _fields(frontmatter)
    description = fields.values.get("description")
    if not isinstance(description, str):
        raise missing_field("description")
    for wrong in wrong_types(fields.values, _SUBAGENT_FIELD_TYPES):
        key = wrong.keys[0]
        raise Rejected(f"`{key}` has the wrong type", f"Make `{key}` {wrong.wording}.", fields.lines[key])
    if fields.values.get(_MANUAL) is True or fields.values.get("infer") is False:
        why, fix = "Its frontmatter keeps it off the model's list.", "Remove `disable-model-invocation` or `infer`."
        return Node(path, Kind.SUBAGENT, scope, State.IGNORED, Reason(Cause.MANUAL_ONLY, why, fix, Place(path)))
    name = fields.values.get("name")
    text = Excerpt(description, ((0, fields.lines["description"]),))
    body = Excerpt(frontmatter.body, ((0, frontmatter.body_line),))
    return listed(AGENT, path, Kind.SUBAGENT, scope, name if isinstance(name, str) else own_name, text, body)
