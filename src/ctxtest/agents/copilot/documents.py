"""How Copilot CLI reads a Markdown file: as UTF-8, with frontmatter in YAML 1.2."""

import re
from typing import NamedTuple

from ctxtest.agents.kit.instructions import whole_file
from ctxtest.agents.kit.nodes import unreadable
from ctxtest.files.project import Project
from ctxtest.files.tree import Unreadable
from ctxtest.formats.text import UTF8_DROPPING_BOM
from ctxtest.formats.yaml_values import DECIMAL, RepeatedKey, UnknownTag, YamlDialect, parse_yaml
from ctxtest.graph import Gap, Graph, Kind, Reason, Scope, State

_YAML = YamlDialect(
    repeated_key=RepeatedKey.INVALID_AT_TOP_LEVEL,
    unknown_tag=UnknownTag.MAKES_TEXT,
    not_text=DECIMAL + r"|[-+]?(?:0x[\da-fA-F]++|0o[0-7]++|\.(?:inf|Inf|INF))|\.(?:nan|NaN|NAN)",
)


class Frontmatter(NamedTuple):
    """A Markdown file in its parts."""

    header: str
    """It starts on line 2."""
    closing: str
    """What follows the closing `---` on its line."""
    body: str
    body_line: int


class Fields(NamedTuple):
    """The top-level keys of frontmatter."""

    values: dict[str, object]
    lines: dict[str, int]
    """Where each value starts in the file."""


def find_frontmatter(text: str) -> Frontmatter | None:
    """Return the parts of a file, or None if it has no frontmatter. Any line that starts with `---` closes it."""
    opening = re.match(r"---[ \t\r]*+\n", text)
    if not opening or (end := text.find("\n---", opening.end() - 1)) < 0:
        return None
    closing, _, body = text[end + 4 :].partition("\n")
    return Frontmatter(text[opening.end() : end], closing.strip(), body, text.count("\n", 0, end) + 3)


def parse_fields(header: str) -> Fields:
    """Return the keys of a header. Raises InvalidYaml, or Unreadable for text that is past our own limits."""
    document = parse_yaml(header.rstrip("\r"), _YAML)
    values = document.value if isinstance(document.value, dict) else {}
    return Fields(values, {key: line + 1 for key, line in document.lines.items()})


def read_instructions(project: Project, path: str, kind: Kind, scope: Scope, reason: Reason) -> Graph:
    """Return the graph of one file that is sent whole. One that we cannot read leaves a gap, as it may import more."""
    graph = whole_file(project, path, kind, scope, reason, UTF8_DROPPING_BOM)
    return _with_gap(graph) if graph.nodes[0].state is State.UNREADABLE else graph


def unreadable_with_gap(project: Project, path: str, kind: Kind, scope: Scope, error: Unreadable) -> Graph:
    """Return the node of a file that we cannot read, and a gap for what it could add."""
    return _with_gap(unreadable(project, path, kind, scope, error))


def _with_gap(graph: Graph) -> Graph:
    node = graph.nodes[0]
    is_skill = node.kind is Kind.SKILL
    return graph._replace(gaps=(Gap(node.reason, instructions=not is_skill, skills=is_skill),))
