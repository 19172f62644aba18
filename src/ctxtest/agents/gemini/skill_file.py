"""One SKILL.md: its entry in the list, or why it has none."""

import re

from ctxtest.agents.gemini.frontmatter import KEYS, read_fields
from ctxtest.agents.gemini.parts import cannot_read, dangling, leads_nowhere
from ctxtest.files import paths
from ctxtest.files.decoding import decode_unicode
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Cause, Excerpt, Graph, Kind, Node, Omission, Place, Problem, Reason, Scope, State

_LISTED = Reason(Cause.DISCOVERED, "Gemini CLI lists its name and description.")
_UNLISTED = Reason(
    Cause.NOT_LISTED,
    "Gemini CLI lists only a skill's name and description. The body arrives when the model activates the skill.",
    "Move the text into the description, or into GEMINI.md if it must always be there.",
)
_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")


@cached
def read_skill(project: Project, path: str, scope: Scope) -> Graph:
    node = Node(path, Kind.SKILL, scope, State.IGNORED, _LISTED, name=paths.name_of(paths.parent(path)))
    if leads_nowhere(project, path):
        return Graph((node._replace(reason=dangling(project, path)),))
    try:
        raw = project.tree.read(path)
    except Unreadable as error:
        return Graph((node._replace(state=State.UNREADABLE, reason=cannot_read(project, path, error), name=""),))
    text = decode_unicode(raw) if raw.startswith(_BYTE_ORDER_MARKS) else raw.decode("utf-8-sig", errors="replace")
    opening = re.match(r"\ufeff?---[ \t]*+\r?\n", text)
    if not opening:
        return skipped(
            project, node, "its first line is not ---", "Start it with frontmatter: a name and a description."
        )
    closing = re.compile(r"\r?\n---[ \t]*+(?:\r?\n|\Z)").search(text, opening.end())
    if not closing:
        return skipped(project, node, "its frontmatter never ends", "Close the frontmatter with a line of ---.")
    fields = read_fields(text[opening.end() : closing.start()])
    node = node._replace(name=re.sub(r'[:\\/<>*?"|]', "-", fields.get("name", node.name)))
    if missing := " and no ".join(key for key in KEYS if key not in fields):
        return skipped(project, node, f"its frontmatter has no {missing}", "Give it both a name and a description.")
    return Graph((_listed(node, text, fields["description"], closing.end()),))


def _listed(node: Node, text: str, description: str, body_start: int) -> Node:
    key = re.compile(r"(?im)^[ \t]*+description[ \t]*+:([ \t]*+[>|]?[-+]?\r?\n)?").search(text, 0, body_start)
    line = 1 + text.count("\n", 0, key.end()) if key else 2
    return node._replace(
        state=State.SENT,
        text=Excerpt(description, ((0, line),)),
        body=Excerpt(text[body_start:], ((0, 1 + text.count("\n", 0, body_start)),)),
        omissions=(Omission(1, None, _UNLISTED),),
    )


def skipped(project: Project, node: Node, fault: str, fix: str) -> Graph:
    why, place = f"Gemini CLI skips {project.display_path(node.path)}: {fault}.", Place(node.path, 1)
    reason = Reason(Cause.INVALID, why, fix, place)
    return Graph((node._replace(reason=reason),), (Problem(Code.SKIPPED_SKILL, place, why, fix),))
