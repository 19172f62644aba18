"""One instruction file: the text that Claude Code takes from it, and its node on the way into the graph."""

from collections.abc import Sequence
from typing import NamedTuple

from ctxtest.agents.claude import AGENT
from ctxtest.agents.claude.frontmatter import Split, split_frontmatter
from ctxtest.agents.claude.markdown import strip_comments
from ctxtest.agents.kit.instructions import garbled_lines, garbling_problems
from ctxtest.agents.kit.nodes import already_has, cannot_read, withheld
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.javascript import WHITESPACE, utf16_length, utf16_prefix
from ctxtest.formats.text import UTF8, decode
from ctxtest.graph import NO_TEXT, Cause, Excerpt, Gap, Graph, Kind, Node, Omission, Place, Problem, Reason, State

_MAX_BYTES = 4 * 1024 * 1024
_SENT = State.SENT  # Python 3.11 is slow to get a member from its class, and `is_sent` is asked very often.
COULD_ARRIVE = (State.SENT, State.CONDITIONAL)

EMPTY = Reason(
    Cause.EMPTY,
    "Nothing is left of it once frontmatter, block comments and whitespace are removed.",
    "Write the instructions below the frontmatter and outside `<!-- -->`.",
)
_NOT_A_FILE = Reason(Cause.INVALID, "Claude Code skips a FIFO, socket or device.", "Replace it with a regular file.")
_FRONTMATTER = Reason(
    Cause.STRIPPED,
    "Claude Code removes frontmatter: everything from an opening `---` line to the next `---`.",
    "Move the text below the closing `---`.",
)
_COMMENT = Reason(
    Cause.STRIPPED, "Claude Code removes an HTML comment that starts a line.", "Move the text out of the comment."
)


class InstructionText(NamedTuple):
    """What Claude Code makes of a file: decoded, without frontmatter and block comments, and trimmed."""

    text: Excerpt = NO_TEXT
    omissions: tuple[Omission, ...] = ()
    split: Split = Split(None, "")
    fault: Reason | None = None
    """Why it delivers nothing, or why we cannot tell."""
    problems: tuple[Problem, ...] = ()


@cached
def read_instructions(project: Project, real: str) -> InstructionText:
    """Return what Claude Code takes from the file at the real path `real`."""
    if project.tree.entry(real) is Entry.SPECIAL:
        return InstructionText(fault=_NOT_A_FILE)
    try:
        size = project.tree.size(real)
        if size > _MAX_BYTES:
            why = f"It has {size:,} bytes, and Claude Code skips a file of more than 4 MiB."
            fault = Reason(Cause.TOO_LARGE, why, "Split it, or shorten it.")
            return InstructionText(fault=fault, problems=(_too_long(project, Place(real), fault),))
        raw = project.tree.read(real)
    except Unreadable as error:
        return InstructionText(fault=cannot_read(project, real, error))

    split = split_frontmatter(decode(raw, UTF8))
    kept, comments = strip_comments(split.body, split.body_line)
    kept = trim(kept)
    omissions = []
    if split.header is not None:
        omissions.append(Omission(1, split.closing_line, _FRONTMATTER))
    omissions += [Omission(first, last, _COMMENT) for first, last in comments]
    garbled = garbled_lines(project, real, raw)
    return InstructionText(
        kept, (*omissions, *garbled), split, None if kept.text else EMPTY, garbling_problems(garbled)
    )


def _too_long(project: Project, place: Place, reason: Reason) -> Problem:
    message = f"{project.display_path(place.path)}: {reason.why}"
    return Problem(Code.UNREADABLE_SURFACE, place, message, reason.fix or "", subject="size")


def trim(excerpt: Excerpt) -> Excerpt:
    """Return `excerpt` trimmed as JavaScript trims, and still marked with the file's lines."""
    start = len(excerpt.text) - len(excerpt.text.lstrip(WHITESPACE))
    later_marks = ((offset - start, line) for offset, line in excerpt.marks if offset > start)
    return Excerpt(excerpt.text.strip(WHITESPACE), ((0, excerpt.line_at(start)), *later_marks))


def length_that_fits(text: str, limit: int) -> int:
    """Return how much of `text` is left by a cut at the last line end within `limit`, or mid-line if there is none."""
    if utf16_length(text) <= limit:
        return len(text)
    within = len(utf16_prefix(text, limit))
    line_end = text.rfind("\n", 0, within + 1)
    return line_end if line_end > 0 else within


class Source(NamedTuple):
    """A node, with what later steps need to know about it. One file has a source for each way to reach it."""

    node: Node
    real: str
    is_outside: bool = False
    """It is reached by an import or a link that leaves the start folder."""
    problems: tuple[Problem, ...] = ()
    loss: Problem | None = None
    """A problem unless the file arrives in another way."""

    @property
    def is_sent(self) -> bool:
        return self.node.state is _SENT

    @property
    def could_arrive(self) -> bool:
        return self.node.state in COULD_ARRIVE

    @property
    def sent_as(self) -> str:
        """The name under which Claude Code remembers having sent it."""
        return self.real if self.node.kind is Kind.RULE else self.node.path

    def with_text(self, content: InstructionText) -> "Source":
        """Return the source with a file's text, or withheld if the file has a fault."""
        node = self.node._replace(text=content.text, omissions=content.omissions)
        source = self._replace(node=node, problems=content.problems)
        return source.withheld(content.fault) if content.fault else source

    def with_reason(self, reason: Reason, state: State = State.SENT) -> "Source":
        """Return the source with its text, for another reason."""
        if self.node.reason is reason and self.node.state is state:
            return self
        return self._replace(node=self.node._replace(state=state, reason=reason))

    def with_problems(self, *problems: Problem) -> "Source":
        """Return the source with these problems added."""
        return self._replace(problems=(*self.problems, *problems))

    def withheld(self, reason: Reason, state: State = State.IGNORED) -> "Source":
        """Return the source without its text. What we cannot read is UNREADABLE, whatever `state` is."""
        if reason.cause is Cause.UNREADABLE:
            state = State.UNREADABLE
        return self._replace(node=withheld(self.node, reason, state))

    def duplicate_of(self, project: Project, first: str) -> "Source":
        """Return the source withheld, because its text already arrives from the file `first`."""
        return self.withheld(already_has(project, AGENT, first))

    def switched_off(self, reason: Reason) -> "Source":
        """Return the source withheld and without problems: what is turned off on purpose has none worth reporting."""
        return Source(withheld(self.node, reason), self.real)

    def cut(self, project: Project, length: int, limit: str) -> "Source":
        """Return the source with its first `length` characters. `limit` completes "Claude Code sends only ..."."""
        excerpt = self.node.text
        if length >= len(excerpt.text):
            return self
        first_lost = length + 1 if excerpt.text[length] == "\n" else length
        line = excerpt.line_at(first_lost)
        why = f"Claude Code sends only {limit}, so the text is cut at line {line:,}."
        reason = Reason(Cause.OVER_BUDGET, why, "Shorten the file, or move what matters to the top.")
        node = self.node._replace(
            text=excerpt._replace(text=excerpt.text[:length]),
            omissions=(*self.node.omissions, Omission(line, None, reason)),
            lost_bytes=len(excerpt.text[length:].encode()),
        )
        return self._replace(node=node).with_problems(_too_long(project, Place(self.real, line), reason))


def to_graph(sources: Sequence[Source]) -> Graph:
    """Return the graph with one node for each path. Of several sources, the one nearest to being sent speaks for it."""
    best: dict[str, Node] = {}
    for source in sources:
        node = source.node
        rival = best.setdefault(node.path, node)
        if rival is not node and _rank(node) < _rank(rival):
            del best[node.path]  # It takes the place of its own source.
            best[node.path] = node
    nodes = tuple(best.values())

    problems = [problem for source in sources for problem in source.problems]
    losses = [(source.real, source.loss) for source in sources if source.loss]
    if losses:
        arriving = {source.real for source in sources if source.node.state in COULD_ARRIVE}
        problems += [loss for real, loss in losses if real not in arriving]

    # An unreadable file may import others. Memory has no imports.
    unreadable = [node for node in nodes if node.state is State.UNREADABLE and node.kind is not Kind.MEMORY]
    gaps = tuple(Gap(node.reason, instructions=True) for node in unreadable)
    return Graph(nodes, tuple(dict.fromkeys(problems)), gaps)


_RANKED_CAUSES = (Cause.UNREADABLE, Cause.NEEDS_TOUCH, Cause.NEEDS_APPROVAL, Cause.DUPLICATE, Cause.NOT_IMPORTED)
_CAUSE_RANKS = {cause: rank for rank, cause in enumerate(_RANKED_CAUSES)}
_STATE_RANKS = {State.SENT: -2, State.CONDITIONAL: -1}


def _rank(node: Node) -> int:
    """Return a number that is the lower, the nearer the node is to being sent."""
    return _STATE_RANKS.get(node.state) or _CAUSE_RANKS.get(node.reason.cause, len(_CAUSE_RANKS))
