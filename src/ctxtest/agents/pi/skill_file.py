"""One skill's file, as Pi reads it."""

from ctxtest.agents.kit.nodes import unreadable
from ctxtest.agents.kit.skills import (
    SKILL_FILE,
    Frontmatter,
    Rejected,
    invalid_frontmatter,
    listed,
    missing_field,
    rejected,
)
from ctxtest.agents.pi import AGENT
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.formats.npm_yaml import NPM_YAML
from ctxtest.formats.text import UTF8_DROPPING_BOM, line_number, read_text
from ctxtest.formats.yaml_tree import InvalidYaml
from ctxtest.formats.yaml_values import parse_yaml
from ctxtest.graph import Cause, Excerpt, Graph, Kind, Node, Place, Reason, Scope

_PEOPLE_ONLY = "disable-model-invocation"


@cached
def read_skill(project: Project, path: str, scope: Scope) -> Graph:
    """Return the graph of one Markdown file. A skill for people alone is still SENT here, as it can win a name."""
    folder_name = paths.name_of(paths.parent(path))
    try:
        return Graph((_listed_skill(project, path, scope, folder_name),))
    except Unreadable as error:
        return unreadable(project, path, Kind.SKILL, scope, error)
    except Rejected as error:
        if paths.name_of(path).lower() != SKILL_FILE.lower():
            return Graph()  # Any Markdown file with a description is a skill, so this is only a document.
        return rejected(project, AGENT, path, Kind.SKILL, scope, folder_name, error)


def _listed_skill(project: Project, path: str, scope: Scope, folder_name: str) -> Node:
    frontmatter = _split(read_text(project, path, UTF8_DROPPING_BOM))
    try:
        document = parse_yaml(frontmatter.header, NPM_YAML)
    except InvalidYaml as error:
        raise invalid_frontmatter(error) from error
    values = document.value if isinstance(document.value, dict) else {}
    name, description = values.get("name"), values.get("description")
    if not isinstance(description, str) or not description.strip():
        raise missing_field("description")
    if not isinstance(name, str) or not name:
        name = folder_name
    excerpt = Excerpt(description, ((0, document.lines.get("description", 0) + 1),))
    node = listed(AGENT, path, Kind.SKILL, scope, name, excerpt, frontmatter.body)
    if values.get(_PEOPLE_ONLY) is not True:
        return node
    why = f"`{_PEOPLE_ONLY}` keeps it off the model's list. A person can still invoke it."
    place = Place(path, document.lines.get(_PEOPLE_ONLY, 0) + 1)
    return node._replace(reason=Reason(Cause.MANUAL_ONLY, why, f"Remove `{_PEOPLE_ONLY}`.", place))


def _split(text: str) -> Frontmatter:
    """Return the parts of a file. Pi looks only at the start of the two lines of dashes."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text.startswith("---"):
        raise Rejected("its first line is not ---", "Start it with frontmatter that has a name and a description.", 1)
    end = text.find("\n---")
    if end < 0:
        raise Rejected("its frontmatter is never closed", "End the frontmatter with a line of three dashes.", 1)
    return Frontmatter(text[4:end], Excerpt(text[end + 4 :], ((0, line_number(text, end + 4)),)))
