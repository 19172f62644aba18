"""One skill as Codex reads it: the frontmatter of its SKILL.md, and the policy in its agents/openai.yaml."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ctxtest.agents.codex import AGENT
from ctxtest.agents.codex.plugins import nearest_manifest
from ctxtest.agents.kit.nodes import cannot_read, unreadable, withheld
from ctxtest.agents.kit.skills import (
    Rejected,
    folder_name_of,
    invalid_frontmatter,
    listed,
    missing_field,
    only_listed,
    rejected,
)
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.rust import WHITESPACE, one_line, trim
from ctxtest.formats.text import STRICT_UTF8, Decoding, read_text
from ctxtest.formats.yaml_tree import InvalidYaml, Items, Pairs, Scalar, YamlNode, YamlSyntax, parse_tree
from ctxtest.graph import Cause, Excerpt, Gap, Graph, Kind, Node, Omission, Place, Problem, Reason, Scope, State

POLICY_FILE = "agents/openai.yaml"

_MAX_NAME_LENGTH = 64
_MAX_PREFIXED_NAME_LENGTH = 129


class FoundSkill(NamedTuple):
    """A SKILL.md below a skills folder."""

    path: str
    missed: Rejected | None
    """Why Codex's search does not yield it."""
    is_inside_skill: bool
    """Such a file is usually an example or a template."""


class _Header(NamedTuple):
    """What Codex takes from the frontmatter."""

    name: str
    description: Excerpt
    last_line: int
    """The line of the closing dashes."""


@cached
def load_skill(project: Project, found: FoundSkill, scope: Scope, plugin_name: str | None = None) -> Graph:
    """Return a graph of exactly one node, which is SENT unless something in the skill itself prevents it."""
    path = found.path
    real_folder = paths.parent(project.tree.resolve(path))
    manifest = None if plugin_name else nearest_manifest(project, real_folder)
    prefix = manifest.name if manifest else plugin_name
    name = folder_name_of(path)
    fault = found.missed
    # A missed skill is read too, for the name that people know it by.
    try:
        text = _read_skill_text(project, path)
        header = _read_header(text)
        own_name = header.name or one_line(paths.name_of(real_folder))
        name = f"{prefix}:{own_name}" if prefix else own_name
        _check_name_length(own_name, name)
    except Rejected as error:
        fault = fault or error
    except Unreadable as error:
        if fault is None:
            return unreadable(project, path, Kind.SKILL, scope, error)
    if fault:
        return rejected(project, AGENT, path, Kind.SKILL, scope, name, fault, harmless=found.is_inside_skill)

    node = listed(AGENT, path, Kind.SKILL, scope, name, header.description, Excerpt(text))
    body = Omission(header.last_line + 1, None, only_listed(AGENT, Kind.SKILL))
    graph = _apply_policy(project, node._replace(omissions=(body,)), paths.join(real_folder, POLICY_FILE))
    if manifest:
        graph = graph._replace(gaps=graph.gaps + manifest.gaps)
    return graph


def _read_skill_text(project: Project, path: str) -> str:
    try:
        return read_text(project, path, STRICT_UTF8)
    except UnicodeDecodeError as error:
        line = 1 + error.object.count(b"\n", 0, error.start)
        raise Rejected("it is not valid UTF-8", "Save it as UTF-8.", line) from error


def _check_name_length(name: str, prefixed: str) -> None:
    if len(name) > _MAX_NAME_LENGTH:
        fix = f"Give it a name of at most {_MAX_NAME_LENGTH} characters."
        raise Rejected(f"its name has {len(name)} characters", fix)
    if len(prefixed) > _MAX_PREFIXED_NAME_LENGTH:
        fix = f"Shorten the two names to {_MAX_PREFIXED_NAME_LENGTH} characters in all."
        raise Rejected(f"its name has {len(prefixed)} characters with its plugin's prefix", fix)


def _read_header(text: str) -> _Header:
    """Return the frontmatter of a SKILL.md, repaired if it must be. Raises Rejected or Unreadable."""
    lines = _lines_between_dashes(text)
    try:
        return _parse_header(lines)
    except InvalidYaml as error:
        repaired = list(_repair(lines))
        if repaired == lines:
            raise invalid_frontmatter(error) from error
    try:
        return _parse_header(repaired)
    except InvalidYaml as error:
        raise invalid_frontmatter(error) from error


def _lines_between_dashes(text: str) -> list[str]:
    if text.startswith("\ufeff"):
        raise Rejected("it starts with a byte order mark", "Save it as UTF-8 without a BOM.", 1)
    first, *rest = text.split("\n")
    if trim(first) != "---":
        raise Rejected("its first line is not ---", "Start it with frontmatter that has a name and a description.", 1)
    end = next((index for index, line in enumerate(rest) if trim(line) == "---"), None)
    if end is None:
        raise Rejected("its frontmatter is never closed", "End the frontmatter with a line of three dashes.", 1)
    return [line.removesuffix("\r") for line in rest[:end]]


def _parse_header(lines: list[str]) -> _Header:
    top = _fields(parse_tree("\n".join(lines), _LIBYAML), "the top level", "name", "description", "metadata")
    metadata = _fields(top.get("metadata", _ABSENT), "metadata", "short-description")
    _text_field(metadata, "short-description")  # Codex checks its type, and sends none of it.
    name = _text_field(top, "name")
    description = _text_field(top, "description")
    if not description.text:
        raise missing_field("description")
    # The opening dashes come before the YAML's first line.
    return _Header(name.text, Excerpt(description.text, ((0, description.line + 1),)), len(lines) + 2)


def _repair(lines: list[str]) -> Iterator[str]:
    """Yield the lines of Codex's second try, in which it quotes one-line values that are prose rather than YAML."""
    block_indent = None
    for line in lines:
        indent = len(line) - len(line.lstrip(" "))
        if block_indent is not None and (indent > block_indent or not trim(line)):
            yield line
            continue
        key, _, rest = line.partition(":")
        value = ""
        if trim(key) and rest[:1] in WHITESPACE:
            before_comment = re.split(r"\s#", rest, maxsplit=1)[0]
            value = trim(before_comment)
        block_indent = indent if value.startswith(("|", ">")) else None
        if _needs_quotes(value):
            escaped = value.replace("'", "''")
            yield f"{key}: '{escaped}'"
        else:
            yield line


def _needs_quotes(value: str) -> bool:
    if value.startswith(("'", '"', "|", ">")):
        return False
    if re.search(r":\s", value):
        return True
    return value.startswith(("[", "{", "@", "`")) and not _is_yaml(value)


def _is_yaml(value: str) -> bool:
    try:
        parse_tree(value, _LIBYAML)
    except InvalidYaml:
        return False
    return True


# The policy file can keep a skill off the list. Any fault in the file voids all of it.

_IMPLICIT_KEY = "allow_implicit_invocation"
_POLICY_DECODING = Decoding(marks=("utf-8",), errors="strict")
_FLAGS = ("true", "True", "TRUE", "false", "False", "FALSE")
_PRODUCTS = ("codex", "chatgpt", "atlas", "CODEX", "CHATGPT", "ATLAS")
_INTERFACE_KEYS = ("display_name", "short_description", "icon_small", "icon_large", "brand_color", "default_prompt")
_TOOL_KEYS = ("type", "value", "description", "transport", "command", "url")


def _apply_policy(project: Project, node: Node, path: str) -> Graph:
    """Return the graph of a skill under the policy file at `path`, which need not exist."""
    if not project.tree.is_file(path):
        return Graph((node,))
    try:
        raw = project.tree.read(path)
        if _IMPLICIT_KEY.encode() not in raw and b"products" not in raw:  # Valid or not, it changes nothing.
            return Graph((node,))
        text = read_text(project, path, _POLICY_DECODING).replace("\r\n", "\n")
        return _under_policy(project, node, path, parse_tree(text, _LIBYAML))
    except Unreadable as error:
        return Graph((node,), gaps=(Gap(cannot_read(project, path, error), skills=True, removes=True),))
    except UnicodeDecodeError:
        return _void_policy(project, node, Place(path), "it is not UTF-8", "Save it as UTF-8.")
    except InvalidYaml as error:
        fix = "Correct the file. One fault makes Codex discard all of it."
        return _void_policy(project, node, Place(path, error.line), str(error), fix)


def _void_policy(project: Project, node: Node, place: Place, fault: str, fix: str) -> Graph:
    shown = project.display_path(place.path)
    message = f"Codex ignores the policy in {shown}, because {fault}. The skill stays listed."
    return Graph((node,), (Problem(Code.IGNORED_SETTING, place, message, fix),))


def _under_policy(project: Project, node: Node, path: str, document: YamlNode) -> Graph:
    """Return the graph of a skill under a parsed policy file. Raises InvalidYaml for a value of the wrong type."""
    top = _fields(document, "the top level", "interface", "dependencies", "policy", _IMPLICIT_KEY)
    _check_other_sections(top)
    policy = _section(top, "policy", _IMPLICIT_KEY, "products")
    products = _products(policy)
    implicit = _text_field(policy, _IMPLICIT_KEY)
    if implicit is not _ABSENT and not (_is_bare(implicit) and implicit.text in _FLAGS):
        raise InvalidYaml(implicit.line, f"{_IMPLICIT_KEY} is not a bare true or false")

    shown = project.display_path(path)
    if products and "codex" not in products:
        why = f"policy.products in {shown} leaves out codex."
        return Graph((withheld(node, Reason(Cause.EXCLUDED, why, "Add codex to that list.", Place(path))),))
    if implicit.text.lower() == "false":
        why = f"{shown} sets {_IMPLICIT_KEY} to false, so the skill runs only when a person names it with $."
        reason = Reason(Cause.MANUAL_ONLY, why, "Remove that key to list it.", Place(path, implicit.line))
        return Graph((withheld(node, reason, State.MANUAL),))
    stray = top.get(_IMPLICIT_KEY)
    if implicit is _ABSENT and isinstance(stray, Scalar) and stray.text.lower() == "false":
        fault = f"{_IMPLICIT_KEY} is at the top level"
        return _void_policy(project, node, Place(path, stray.line), fault, "Put it under policy.")
    return Graph((node,))


def _products(policy: dict[str, YamlNode]) -> list[str]:
    names = []
    for item in _list_field(policy, "products"):
        name = one_line(item.text) if isinstance(item, Scalar) else ""
        if name not in _PRODUCTS:
            line = item.line or policy["products"].line
            raise InvalidYaml(line, "products names something other than codex, chatgpt and atlas")
        names.append(name.lower())
    return names


def _check_other_sections(top: dict[str, YamlNode]) -> None:
    """Raise InvalidYaml if a section that has no bearing on the list holds a value of the wrong type."""
    tools = _list_field(_section(top, "dependencies", "tools"), "tools")
    distinct_tools = {id(tool): tool for tool in tools}  # Aliases repeat.
    sections = [_section(top, "interface", *_INTERFACE_KEYS)]
    sections += (_fields(tool, "a tool", *_TOOL_KEYS) for tool in distinct_tools.values())
    for section in sections:
        for key in section:
            _text_field(section, key)


# YAML as Codex's typed reader sees it: it parses with libyaml, takes any scalar for text, and minds only known keys.

_ABSENT = Scalar("", 0)
_BARE_TAGS = (None, "tag:yaml.org,2002:null", "tag:yaml.org,2002:bool")


def _tabs_as_spaces(text: str) -> str:
    # libyaml takes a tab for a space anywhere after the indentation, and ruamel.yaml does not.
    indentation_and_rest = r"(?m)^( (?=[ \t]*+$)|[ \t]*+)(.*)"
    return re.sub(indentation_and_rest, lambda line: line[1] + line[2].replace("\t", " "), text)


def _check_events(stream: Sequence[Any], text: str) -> None:
    """Raise InvalidYaml for what only libyaml rejects: odd characters in anchors and tags, and a missing key."""
    from ruamel.yaml import events

    # For each open collection, whether its next node is a key. None stands for a list, and for the document.
    next_is_key: list[bool | None] = [None]
    for event in stream:
        if isinstance(event, events.CollectionEndEvent):
            next_is_key.pop()
        if not isinstance(event, events.NodeEvent):
            continue
        line = event.start_mark.line + 1
        if not isinstance(event, events.AliasEvent):
            _check_anchor_and_tag(event, line)
        if next_is_key[-1] and isinstance(event, events.ScalarEvent) and not (event.style or event.value):
            raise InvalidYaml(line, "a colon has no key before it")
        if next_is_key[-1] is not None:
            next_is_key[-1] = not next_is_key[-1]
        if isinstance(event, events.CollectionStartEvent):
            next_is_key.append(True if isinstance(event, events.MappingStartEvent) else None)


def _check_anchor_and_tag(event: Any, line: int) -> None:
    if event.anchor and not re.fullmatch(r"[\w-]+", event.anchor, re.ASCII):
        raise InvalidYaml(line, "a value starts with &, which YAML takes for an anchor")
    if event.tag and event.tag.startswith("!") and any(mark in event.tag for mark in ",[]"):
        raise InvalidYaml(line, "a value starts with !, which YAML takes for a tag")


_LIBYAML = YamlSyntax(prepare=_tabs_as_spaces, check_events=_check_events)


def _is_bare(value: Scalar) -> bool:
    """Return whether a scalar may stand for null or a flag."""
    return value.is_plain and value.tag in _BARE_TAGS


def _is_empty(value: YamlNode) -> bool:
    return isinstance(value, Scalar) and value.is_plain and not value.text


def _is_null(value: YamlNode) -> bool:
    if _is_empty(value):
        return True
    return isinstance(value, Scalar) and _is_bare(value) and value.text in ("~", "null", "Null", "NULL")


def _fields(value: YamlNode, label: str, *known: str) -> dict[str, YamlNode]:
    """Return the values of a mapping's `known` keys. Only those must not repeat. Raises InvalidYaml."""
    if _is_empty(value):
        return {}
    if not isinstance(value, Pairs):
        raise InvalidYaml(value.line, f"{label} is not a mapping")
    found: dict[str, YamlNode] = {}
    for key, item in value.pairs:
        if not isinstance(key, Scalar):
            raise InvalidYaml(key.line, f"{label} has a key that is not text")
        if key.text in found:
            raise InvalidYaml(key.line, f"{key.text} is written twice")
        if key.text in known:
            found[key.text] = item
    return found


def _section(fields: dict[str, YamlNode], key: str, *known: str) -> dict[str, YamlNode]:
    """Return the `known` fields of the mapping under `key`, which may be null."""
    value = fields.get(key, _ABSENT)
    return {} if _is_null(value) else _fields(value, key, *known)


def _text_field(fields: dict[str, YamlNode], key: str) -> Scalar:
    """Return the text under `key` on one line, as Codex uses every value, or _ABSENT if it is missing or null."""
    value = fields.get(key, _ABSENT)
    if not isinstance(value, Scalar):
        raise InvalidYaml(value.line, f"{key} is a list or a mapping, not text")
    return _ABSENT if _is_null(value) else value._replace(text=one_line(value.text))


def _list_field(fields: dict[str, YamlNode], key: str) -> list[YamlNode]:
    value = fields.get(key, _ABSENT)
    if _is_empty(value):
        return []
    if not isinstance(value, Items):
        raise InvalidYaml(value.line, f"{key} is not a list")
    return value.items
