"""Workflows: scripts that Claude Code lists with the skills, by the `meta` object that opens each."""

import re
from collections.abc import Iterator, Sequence

from ctxtest.agents.claude import AGENT
from ctxtest.agents.claude.extension_files import SearchedFolder
from ctxtest.agents.claude.skill_files import FoundSkills, Skill, SkillOrigin, gather
from ctxtest.agents.kit.nodes import cannot_read, combine, ignored, unreadable
from ctxtest.agents.kit.skills import loses_name
from ctxtest.files import paths
from ctxtest.files.project import Project
from ctxtest.files.tree import Unreadable
from ctxtest.formats.javascript import locale_order
from ctxtest.formats.text import UTF8_DROPPING_BOM, line_number, read_text
from ctxtest.graph import Cause, Excerpt, Gap, Graph, Kind, Node, Omission, Reason, State

_COMMENT = r"//[^\n]*+|/\*.*?(?:\*/|\Z)"
_STRING = r""""(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|`(?:[^`\\]|\\.)*+`?"""
_OPENING = re.compile(rf"(?:#![^\n]*+)?(?:\s|{_COMMENT})*+export\s+const\s+meta\s*=\s*\{{", re.DOTALL)
_TOKEN = re.compile(rf"{_COMMENT}|(?P<code>{_STRING}|[\w$]++|\S)", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "\n": ""}
_QUOTES = "\"'`"
_LISTED_KEYS = ("name", "description", "whenToUse")

_NO_META = Reason(
    Cause.INVALID,
    "Claude Code lists a workflow only if it starts with a `meta` that has a name and a description.",
    "Start the file with `export const meta = {name: '...', description: '...'}`.",
)
_ONLY_META = Reason(
    Cause.NOT_LISTED,
    "Of a workflow, Claude Code lists only the name, description and whenToUse of its `meta`.",
    "Move the text there, or to CLAUDE.md.",
)


def find_workflows(project: Project, folders: Sequence[SearchedFolder]) -> FoundSkills:
    """Return the workflows of plugins and then the others, each by name. The first folder wins a name."""
    found = gather(_read_folder(project, folder).unless(folder.off) for folder in folders)
    winners: dict[str, Skill] = {}
    losers = []
    for workflow in found.skills:
        winner = winners.setdefault(workflow.name, workflow)
        if winner is not workflow:
            losers.append(loses_name(project, AGENT, workflow.node, winner.node))
    ordered = sorted(winners.values(), key=lambda each: (not each.origin.plugin, locale_order(each.name)))
    return FoundSkills(tuple(ordered), combine([found.rest, *losers]))


def _read_folder(project: Project, folder: SearchedFolder) -> FoundSkills:
    """Return the `.js` files directly in a folder. A plugin may name one file in place of a folder."""
    try:
        names = project.tree.listing(folder.path)
    except Unreadable as error:
        return FoundSkills(rest=Graph(gaps=(Gap(cannot_read(project, folder.path, error), skills=True),)))
    candidates = [folder.path, *(paths.join(folder.path, name) for name in names)]
    scripts = [path for path in candidates if path.endswith(".js") and project.tree.is_file(path)]
    return gather(_read_workflow(project, path, folder) for path in scripts)


def _read_workflow(project: Project, path: str, folder: SearchedFolder) -> FoundSkills:
    try:
        script = read_text(project, path, UTF8_DROPPING_BOM)
        meta = _listed_fields(script)
    except Unreadable as error:
        return FoundSkills(rest=unreadable(project, path, Kind.SKILL, folder.scope, error))
    if "name" not in meta or "description" not in meta:
        return FoundSkills(rest=ignored(path, Kind.SKILL, folder.scope, _NO_META))
    name = f"{folder.plugin}:{meta['name'].text}" if folder.plugin else meta["name"].text
    text = description = meta["description"]
    if "whenToUse" in meta:
        start = f"{description.text} - "
        text = Excerpt(start + meta["whenToUse"].text, (*description.marks, (len(start), meta["whenToUse"].line_at(0))))
    reason = Reason(Cause.DISCOVERED, f"Claude Code lists the workflows of {project.display_path(folder.path)}.")
    omissions = (Omission(1, None, _ONLY_META),)
    node = Node(path, Kind.SKILL, folder.scope, State.SENT, reason, text, omissions, name=name, body=Excerpt(script))
    origin = SkillOrigin(folder.path, folder.scope, plugin=folder.plugin)
    return FoundSkills((Skill(node, origin, description_length=len(description.text)),))


def _listed_fields(script: str) -> dict[str, Excerpt]:
    """Return the listed fields of `meta` that have text. Raises Unreadable for one that is no plain string."""
    opening = _OPENING.match(script)
    if opening is None:
        return {}
    literals = {}
    for tokens in _properties(script, opening.end()):
        key = tokens[0][0].strip(_QUOTES) if tokens else ""
        if key not in _LISTED_KEYS:
            continue
        if len(tokens) != 3 or tokens[2][0][0] not in _QUOTES:
            raise Unreadable(f"its `{key}` is no plain string")
        literals[key] = tokens[2]
    fields = {key: Excerpt(_value_of(at[0]), ((0, line_number(script, at.start())),)) for key, at in literals.items()}
    return {key: field for key, field in fields.items() if field.text}


def _properties(script: str, start: int) -> Iterator[list[re.Match[str]]]:
    """Yield the tokens of each property of the object whose opening brace ends at `start`."""
    depth = 0
    tokens: list[re.Match[str]] = []
    for token in _TOKEN.finditer(script, start):
        code = token["code"]
        if depth == 0 and code in (",", "}"):
            yield tokens
            tokens = []
            if code == "}":
                return
        elif code:
            tokens.append(token)
        if code in ("{", "["):
            depth += 1
        elif code in ("}", "]"):
            depth -= 1


def _value_of(literal: str) -> str:
    """Return the text that a JavaScript string stands for."""
    text = _ESCAPE.sub(_unescaped, literal[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # Joins escaped surrogate pairs.


def _unescaped(escape: re.Match[str]) -> str:
    digits = escape[1] or escape[2]
    return chr(int(digits, 16)) if digits else _ESCAPED.get(escape[3], escape[3])
