"""One SKILL.md or command: its name and description, or why Copilot CLI rejects it."""

import re
from itertools import islice

from ctxtest.agents.copilot.documents import decoding_loss, read_text
from ctxtest.agents.copilot.frontmatter import Fields, InvalidYaml, parse_fields, split_frontmatter
from ctxtest.agents.copilot.parts import dangling, units, unreadable
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Cause, Excerpt, Graph, Kind, Node, Omission, Place, Problem, Reason, Scope, State

SKILL_FILE = "SKILL.md"
_MAX_DESCRIPTION = 1024
_MANUAL = "disable-model-invocation"
_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "name": ((str,), "text"),
    "description": ((str,), "text"),
    "argument-hint": ((str, type(None)), "text in quotes"),
    "allowed-tools": ((str, list), "text or a list"),
    "user-invocable": ((bool,), "true or false, without quotes"),
    _MANUAL: ((bool,), "true or false, without quotes"),
}


class _Rejected(Exception):
    def __init__(self, because: str, fix: str, line: int = 1) -> None:
        self.because, self.fix, self.line = because, fix, line


@cached
def read_skill(project: Project, path: str, scope: Scope, *, is_command: bool) -> Graph:
    """A graph of one node."""
    if project.tree.is_dangling(path):
        return dangling(project, path, Kind.SKILL, scope)
    own_name = paths.name_of(path)[:-3] if is_command else paths.name_of(paths.parent(path))
    try:
        return Graph((_skill(project, path, scope, own_name, is_command),))
    except Unreadable as error:
        return unreadable(project, path, Kind.SKILL, scope, error)
    except _Rejected as fault:
        place, why = (
            Place(path, fault.line),
            f"Copilot CLI skips {project.display_path(path)}, because {fault.because}.",
        )
        node = Node(path, Kind.SKILL, scope, State.IGNORED, Reason(Cause.INVALID, why, fault.fix, place), name=own_name)
        return Graph((node,), (Problem(Code.SKIPPED_SKILL, place, why, fault.fix),))


def _skill(project: Project, path: str, scope: Scope, own_name: str, is_command: bool) -> Node:
    fields, body = _parse(read_text(project, path), is_command)
    name, description = _name(fields, own_name), _description(fields, body)
    if fields.values.get(_MANUAL):
        why, place = f"`{_MANUAL}` keeps it off the model's list.", Place(path, fields.lines[_MANUAL])
        reason = Reason(Cause.MANUAL_ONLY, why, f"Remove `{_MANUAL}`.", place)
        return Node(path, Kind.SKILL, scope, State.MANUAL, reason, name=name, body=body)
    why = "Copilot CLI lists only a skill's name and description. The rest arrives when it is invoked."
    rest = Omission(1, None, Reason(Cause.NOT_LISTED, why, "Move what must always apply into AGENTS.md.", Place(path)))
    omissions = (loss, rest) if (loss := decoding_loss(project, path)) else (rest,)
    reason = Reason(Cause.DISCOVERED, f"Copilot CLI lists it as {name}.")
    return Node(path, Kind.SKILL, scope, State.SENT, reason, description, omissions, name=name, body=body)


def _parse(text: str, is_command: bool) -> tuple[Fields, Excerpt]:
    frontmatter = split_frontmatter(text)
    if frontmatter is None or frontmatter.closing:
        if is_command:
            return Fields({}, {}), Excerpt(text)
        fix = "Save it as UTF-8, starting with a line `---`, then `name` and `description`, then another `---`."
        raise _Rejected("it does not start with frontmatter", fix)
    try:
        fields = parse_fields(frontmatter.header)
    except InvalidYaml as error:
        fix = "Mend the YAML. A value with `: ` in it, or that starts with a bracket, needs quotes."
        raise _Rejected("its frontmatter is not valid YAML", fix, error.line) from error
    for key, (types, wanted) in _TYPES.items():
        if key in fields.values and not isinstance(fields.values[key], types):
            raise _Rejected(f"`{key}` has the wrong type", f"Make `{key}` {wanted}.", fields.lines[key])
    return fields, Excerpt(frontmatter.body, ((0, frontmatter.body_line),))


def _name(fields: Fields, own_name: str) -> str:
    name = str(fields.values.get("name", own_name)).strip()
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.: -]{0,63}", name):
        fix = "Give it a `name` of at most 64 ASCII letters, digits and hyphens, that starts with a letter or a digit."
        raise _Rejected("its name is not valid", fix, fields.lines.get("name", 1))
    return "-".join(name.split())


def _description(fields: Fields, body: Excerpt) -> Excerpt:
    text = fields.values.get("description")
    if not isinstance(text, str):
        return _opening_lines(body)
    if units(text) > _MAX_DESCRIPTION:
        because = f"its description has {units(text):,} characters, and the limit is {_MAX_DESCRIPTION:,}"
        raise _Rejected(because, "Shorten the description.", fields.lines["description"])
    return Excerpt(text, ((0, fields.lines["description"]),))


def _opening_lines(body: Excerpt) -> Excerpt:
    text, marks = "", []
    for line in islice(re.finditer(r"(?m)^[^\S\n]*+([^\s#].*)", body.text), 3):
        marks.append((len(text), body.line_at(line.start())))
        text += line[1].strip() + " "
    return Excerpt(text[:-1][:_MAX_DESCRIPTION], tuple(marks) or body.marks)
