"""A node together with what later steps need to know about it, and the merge of many into one node a file."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ctxtest.agents.claude import reasons
from ctxtest.agents.claude.documents import loss_problem
from ctxtest.files.project import Project
from ctxtest.graph import NO_TEXT, Cause, Gap, Graph, Kind, Node, Omission, Place, Problem, Reason, State


class Source(NamedTuple):
    node: Node
    real: str
    is_outside: bool = False
    """It is reached by an import or a link that leaves the start folder."""
    problems: tuple[Problem, ...] = ()
    loss: Problem | None = None
    """A problem unless the file arrives by another route."""

    @property
    def is_sent(self) -> bool:
        return self.node.state is State.SENT

    @property
    def sent_as(self) -> str:
        """The name under which Claude Code remembers having sent it."""
        return self.real if self.node.kind is Kind.RULE else self.node.path

    def with_reason(self, reason: Reason, state: State = State.SENT) -> "Source":
        return self._replace(node=self.node._replace(state=state, reason=reason))

    def withheld(self, reason: Reason, state: State = State.IGNORED) -> "Source":
        return self._replace(node=withhold(self.node, reason, state))

    def switched_off(self, reason: Reason) -> "Source":
        """What is turned off on purpose has no faults worth reporting."""
        return Source(withhold(self.node, reason), self.real)

    def cut(self, project: Project, length: int, limit: str) -> "Source":
        text = self.node.text
        if length >= len(text.text):
            return self
        line = text.line_at(length + (text.text[length] == "\n"))
        reason = reasons.cut(limit, line)
        node = self.node._replace(
            text=text._replace(text=text.text[:length]),
            omissions=(*self.node.omissions, Omission(line, None, reason)),
            lost_bytes=len(text.text[length:].encode()),
        )
        return self._replace(
            node=node, problems=(*self.problems, loss_problem(project, Place(self.real, line), reason))
        )


def withhold(node: Node, reason: Reason, state: State = State.IGNORED) -> Node:
    return node._replace(state=state, reason=reason, text=NO_TEXT, body=NO_TEXT, lost_bytes=0, size=None)


def to_graph(sources: Sequence[Source]) -> Graph:
    """Where several routes lead to one path, the one that comes nearest to sending it speaks for it."""
    best: dict[str, tuple[int, int]] = {}
    for at, source in enumerate(sources):
        best[source.node.path] = min(best.get(source.node.path, (len(_RANKED_CAUSES) + 3, 0)), (_rank(source.node), at))
    nodes = tuple(sources[at].node for at in sorted(at for _, at in best.values()))
    arriving = {source.real for source in sources if _rank(source.node) < 2}
    problems = [problem for source in sources for problem in source.problems]
    problems += [source.loss for source in sources if source.loss and source.real not in arriving]
    return Graph(nodes, tuple(dict.fromkeys(problems)), tuple(_gaps(nodes)))


_RANKED_CAUSES = (Cause.UNREADABLE, Cause.NEEDS_TOUCH, Cause.NEEDS_APPROVAL, Cause.DUPLICATE, Cause.NOT_IMPORTED)


def _rank(node: Node) -> int:
    if node.state in (State.SENT, State.CONDITIONAL):
        return int(node.state is State.CONDITIONAL)
    cause = node.reason.cause
    return 2 + (_RANKED_CAUSES.index(cause) if cause in _RANKED_CAUSES else len(_RANKED_CAUSES))


def _gaps(nodes: Iterable[Node]) -> Iterable[Gap]:
    """An unreadable file may import others."""
    unreadable = (node for node in nodes if node.state is State.UNREADABLE and node.kind is not Kind.MEMORY)
    return (Gap(node.reason, instructions=True) for node in unreadable)
