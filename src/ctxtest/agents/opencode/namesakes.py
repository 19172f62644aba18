"""Skills that share a name. OpenCode reads them all at once and keeps whichever is read last, which varies."""

from ctxtest.agents.opencode.parts import withheld
from ctxtest.files.project import Project
from ctxtest.findings import Code
from ctxtest.graph import NO_TEXT, Cause, Graph, Node, Place, Problem, Reason, State
from ctxtest.wording import series

_FIX = "Keep one of them and make the others links to it, or give each its own name."


def settle(project: Project, nodes: list[Node]) -> Graph:
    first, *others = nodes
    if not others or all(node.state is not State.SENT for node in nodes):
        return Graph(tuple(nodes))
    if len({(node.state, node.text.text, node.body.text.strip()) for node in nodes}) == 1:
        why = f"{project.display_path(first.path)} is the same skill, and OpenCode lists a name once."
        reason = Reason(Cause.DUPLICATE, why, None, Place(first.path))
        return Graph((first, *(withheld(node, reason, State.SHADOWED) for node in others)))
    files = series([project.display_path(node.path) for node in nodes])
    why = f"{files} are all named {first.name}, and differ. Which one OpenCode keeps changes from run to run."
    reason = Reason(Cause.SHADOWED, why, _FIX, Place(first.path))
    rivals = [n._replace(state=State.CONDITIONAL, reason=reason) if n.state is State.SENT else n for n in nodes]
    problem = Problem(Code.SHADOWED_SKILL, Place(first.path), why, _FIX)
    return Graph((*_certain(nodes, why), *rivals), (problem,))


def _certain(nodes: list[Node], why: str) -> list[Node]:
    """What is listed whichever wins: the name, and a description that all share. As a mention, it is no source."""
    if any(node.state is not State.SENT for node in nodes):
        return []
    first = nodes[0]
    text = first.text if all(node.text.text == first.text.text for node in nodes) else NO_TEXT
    return [first._replace(reason=Reason(Cause.DISCOVERED, why, _FIX), text=text, body=NO_TEXT, is_mention=True)]
