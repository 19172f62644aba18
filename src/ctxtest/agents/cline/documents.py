"""The one form that Cline's rules and skills share, and which of several with the same name it keeps."""

import re
from collections.abc import Callable
from typing import NamedTuple

from ctxtest.agents.cline import AGENT
from ctxtest.agents.kit.nodes import as_conditional, combine
from ctxtest.agents.kit.skills import Rejected, invalid_frontmatter, is_same_skill
from ctxtest.files.project import Project
from ctxtest.formats.javascript import WHITESPACE
from ctxtest.formats.npm_yaml import NPM_YAML
from ctxtest.formats.text import UTF8_DROPPING_BOM, line_number, read_text
from ctxtest.formats.yaml_tree import InvalidYaml
from ctxtest.formats.yaml_values import parse_yaml
from ctxtest.graph import NO_TEXT, Cause, Excerpt, Graph, Node, Place, Reason, State

# The closing dashes need not end their line, and no space may follow the opening ones.
_FRONTMATTER = re.compile(r"(?s)---\r?\n(.*?)\r?\n---\r?\n?")


class Document(NamedTuple):
    """The frontmatter's values, the line of each in the file, and the text below it."""

    values: dict[str, object]
    lines: dict[str, int]
    body: Excerpt

    def text(self, key: str) -> str:
        """Return a trimmed value, which is empty if there is none. Raises Rejected for one that is not text."""
        value = self.values.get(key)
        if value is not None and not isinstance(value, str):
            raise Rejected(f"its {key} is not a string", f"Put the {key} in quotes.", self.lines.get(key))
        return (value or "").strip(WHITESPACE)

    def turned_off(self, path: str) -> Reason | None:
        """Return why the frontmatter turns the file off, or None. Raises Rejected for a switch that is no flag."""
        key = "enabled" if self.values.get("disabled") is None else "disabled"
        value = self.values.get(key)
        if value is not None and not isinstance(value, bool):
            raise Rejected(f"`{key}` is not true or false", "Write true or false, with no quotes.", self.lines.get(key))
        if value != (key == "disabled"):
            return None
        why = f"`{key}` in its frontmatter turns it off for {AGENT.title}."
        return Reason(Cause.EXCLUDED, why, f"Remove `{key}`.", Place(path, self.lines.get(key)))


def read_document(project: Project, path: str) -> Document:
    """Return the parts of a file. Raises Rejected and Unreadable."""
    text = read_text(project, path, UTF8_DROPPING_BOM)
    found = _FRONTMATTER.match(text)
    if found is None:
        return Document({}, {}, Excerpt(text))
    try:
        header = parse_yaml(found[1], NPM_YAML)
    except InvalidYaml as error:
        raise invalid_frontmatter(error) from error
    values = header.value if isinstance(header.value, dict) else {}
    body = Excerpt(text[found.end() :], ((0, line_number(text, found.end())),))
    return Document(values, {key: line + 1 for key, line in header.lines.items()}, body)


def last_of_each_name(project: Project, sources: list[Graph], loses: Callable[[Node, Node], Graph]) -> Graph:
    """Return the nodes of all sources, with one for each name in any case. `loses` is given a loser and its winner.

    A file that is turned off holds its name too. Within one folder, the file system's order picks the winner.
    """
    holders: dict[str, list[tuple[int, Node]]] = {}
    others = []
    for index, source in enumerate(sources):
        for node in source.nodes:
            if node.state is State.SENT or node.reason.cause is Cause.EXCLUDED:
                holders.setdefault(node.name.lower(), []).append((index, node))
            else:
                others.append(node)
    parts = []
    for entries in holders.values():
        last_index, winner = entries[-1]
        rivals = [node for index, node in entries if index == last_index]
        if all(is_same_skill(project, node, winner) for node in rivals):
            rivals = [winner]
        parts.append(_either(project, rivals) if len(rivals) > 1 else Graph((winner,)))
        for _, node in entries:
            if node not in rivals:
                parts.append(loses(node, winner) if node.state is State.SENT else Graph((node,)))
    return combine([*parts, combine(sources)._replace(nodes=tuple(others))])


def _either(project: Project, rivals: list[Node]) -> Graph:
    """Return files of which Cline keeps any one. Where all would list the same, that much is certain."""
    first, second = (project.display_path(node.path) for node in rivals[:2])
    why = f"{first} and {second} have the same name. Cline keeps the one that the file system lists last."
    fix = "Rename or remove one of the two."
    graph = as_conditional(Graph(tuple(rivals)), Reason(Cause.SHADOWED, why, fix, Place(rivals[-1].path)))
    if len({(node.state, node.name, node.text.text) for node in rivals}) > 1:
        return graph
    return combine([Graph((rivals[0]._replace(body=NO_TEXT, is_mention=True),)), graph])
