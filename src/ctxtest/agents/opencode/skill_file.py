"""One SKILL.md, as a node that is listed unless something in the file itself prevents it."""

from ctxtest.agents.opencode.frontmatter import Document, Invalid, read_document
from ctxtest.agents.opencode.parts import cannot_read, withheld
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Cause, Excerpt, Graph, Kind, Node, Omission, Place, Problem, Reason, Scope, State

SKILL_FILE = "SKILL.md"
_LISTED = Reason(Cause.DISCOVERED, "OpenCode finds it in a skills folder and lists it for the model.")
_ONLY_LISTED = Reason(
    Cause.NOT_LISTED,
    "OpenCode lists only a skill's name and description. Its body arrives when the skill is used.",
    "Move text that must always arrive into AGENTS.md.",
)


@cached
def load_skill(project: Project, path: str, scope: Scope, is_inside_skill: bool) -> Graph:
    """A graph of exactly one node. A skill that has a name and no description is NOT_LISTED, yet holds its name."""
    node = Node(path, Kind.SKILL, scope, State.SENT, _LISTED, name=paths.name_of(paths.parent(path)))

    def skipped(fault: str, fix: str, line: int, cause: Cause = Cause.INVALID) -> Graph:
        why, place = f"OpenCode skips {project.display_path(path)}: {fault}.", Place(path, line)
        problem = Problem(Code.SKIPPED_SKILL, place, why, fix, harmless=is_inside_skill)
        return Graph((withheld(node, Reason(cause, why, fix, place)),), (problem,))

    try:
        document = read_document(project, path)
    except Unreadable as error:
        return Graph((Node(path, Kind.SKILL, scope, State.UNREADABLE, cannot_read(project, path, error)),))
    except Invalid as error:
        return skipped("its frontmatter is not valid YAML", "Quote the value, and give each key once.", error.line)
    if not document.head:
        return skipped("it does not open with frontmatter", "Make --- its first line, and save it as UTF-8.", 1)
    if fault := _fault(document, "name"):
        return skipped(*fault)
    node = node._replace(name=document.values["name"])
    if fault := _fault(document, "description"):
        return skipped(*fault, Cause.INVALID if "description" in document.values else Cause.NOT_LISTED)
    text = Excerpt(document.values["description"], ((0, document.line_of("description")),))
    return Graph((node._replace(text=text, body=document.body, omissions=(Omission(1, None, _ONLY_LISTED),)),))


def _fault(document: Document, key: str) -> tuple[str, str, int] | None:
    if isinstance(document.values.get(key), str):
        return None
    if document.values.get(key) is None:
        return f"it has no {key}", f"Add a {key} to its frontmatter.", document.line_of(key)
    return f"its {key} is not a string", f"Put the {key} in quotes.", document.line_of(key)
