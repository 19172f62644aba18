"""An instruction file with its imports expanded, in the order in which the model gets the text."""

from collections.abc import Iterator

from ctxtest.agents.gemini.boundary import boundary_of
from ctxtest.agents.gemini.documents import Document, Import, read_document
from ctxtest.agents.gemini.parts import BLANKS, cannot_read, dangling, leads_nowhere, left_out
from ctxtest.agents.gemini.settings import Markers
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.graph import Cause, Excerpt, Gap, Graph, Kind, Node, Omission, Place, Problem, Reason, State

MOST_LEVELS = 5
# Repeats multiply at each level, so a few small files can stand for gigabytes.
_MOST_FILES = 2_000
_MOST_CHARACTERS = 32 * 1024 * 1024
_MOST_MENTIONS = 200_000


@cached
def expand(project: Project, top: Node, markers: Markers, is_flat: bool) -> Graph:
    """`top` is the file's node, as yet without text."""
    if leads_nowhere(project, top.path):
        return left_out(top.path, top.kind, top.scope, dangling(project, top.path))
    if project.tree.is_folder(top.path):
        reason = Reason(Cause.INVALID, f"{project.display_path(top.path)} is a folder.", "Replace it with a file.")
        return left_out(top.path, top.kind, top.scope, reason)
    expansion = _Expansion(project, boundary_of(project, paths.parent(top.path), markers))
    if document := expansion.open(top):
        if not document.text.strip(BLANKS):
            return left_out(
                top.path, top.kind, top.scope, Reason(Cause.EMPTY, f"{project.display_path(top.path)} is blank.")
            )
        if is_flat:
            expansion.flat(top, document)
        else:
            expansion.in_place(top, document, ())
    return expansion.graph()


class _Expansion:
    def __init__(self, project: Project, boundary: str) -> None:
        self.project, self.boundary = project, boundary
        self.nodes: list[Node] = []
        self.kept_out: dict[str, Node] = {}
        self.problems: dict[Problem, None] = {}
        self.gaps: dict[Gap, None] = {}
        self.files = self.characters = self.mentions = 0

    def graph(self) -> Graph:
        arrived = {node.path for node in self.nodes}
        lost = [node for path, node in self.kept_out.items() if path not in arrived]
        problems = (
            Problem(Code.UNEXPANDED_IMPORT, node.imported_by, node.reason.why, node.reason.fix or "")
            for node in lost
            if node.imported_by and node.state is State.IGNORED
        )
        return Graph((*self.nodes, *lost), (*self.problems, *problems), tuple(self.gaps))

    def open(self, node: Node) -> Document | None:
        if self.files > _MOST_FILES or self.characters > _MOST_CHARACTERS or self.mentions > _MOST_MENTIONS:
            self._give_up(self.nodes[0].path)
            return None
        try:
            document = read_document(self.project, node.path)
        except Unreadable as error:
            reason = cannot_read(self.project, node.path, error)
            self.kept_out[node.path] = node._replace(state=State.UNREADABLE, reason=reason)
            self.gaps[Gap(reason, instructions=True)] = None
            return None
        self.files += 1
        self.characters += len(document.text)
        self.mentions += len(document.imports)
        self.problems |= dict.fromkeys(document.problems)
        if not document.is_complete:
            self._give_up(node.path)
        return document

    def in_place(self, node: Node, document: Document, chain: tuple[str, ...]) -> None:
        """The top file is not on the `chain`, so a cycle back to it repeats it once."""
        is_last_level = len(chain) == MOST_LEVELS
        omissions = (*document.omissions, *(() if is_last_level else _replaced_words(self.project, node.path)))
        parts: list[str] = []
        position, line, first = 0, 1, len(self.nodes)

        def flush() -> None:
            text = "".join(parts)
            parts.clear()
            is_first = len(self.nodes) == first
            if is_first or text.strip(BLANKS):
                self.nodes.append(node._replace(text=Excerpt(text, ((0, line),)), omissions=omissions))

        for each in document.imports:
            child = self._child(node, each, is_last_level=is_last_level)
            if is_last_level or not each.mention.is_live:
                continue
            parts.append(document.text[position : each.mention.start])
            position = each.mention.end
            if child and child.path in chain:
                self._cycle(child)
                parts.append(f"<!-- File already processed: {each.mention.word} -->")
            elif child:
                flush()
                line = each.mention.line
                if imported := self.open(child):
                    self.in_place(child, imported, (*chain, child.path))
            else:
                parts.append(failure_mark(each.mention.word))
        parts.append(document.text[position:])
        flush()

    def flat(self, top: Node, document: Document) -> None:
        """Depth first, from each file's last import. Here too the top file can be imported once."""
        pending = self._append_whole(top, document)
        seen = set()
        while pending:
            if (node := pending.pop()).path not in seen:
                seen.add(node.path)
                if imported := self.open(node):
                    pending += self._append_whole(node, imported)

    def _append_whole(self, node: Node, document: Document) -> list[Node]:
        self.nodes.append(node._replace(text=Excerpt(document.text), omissions=document.omissions))
        return [child for each in document.imports if (child := self._child(node, each))]

    def _child(self, parent: Node, each: Import, *, is_last_level: bool = False) -> Node | None:
        """The node of a file that may be imported. One that may not is put aside with its reason."""
        if each.path is None:
            return None
        place = Place(parent.path, each.mention.line)
        reason = Reason(Cause.IMPORTED, f"{self.project.display_path(parent.path)} imports it.", place=place)
        child = Node(each.path, Kind.IMPORT, parent.scope, State.SENT, reason, imported_by=place)
        obstacle = self._outside(each.path, place) or each.obstacle
        if obstacle := obstacle or (self._too_deep(each.path, place) if is_last_level else None):
            self.kept_out.setdefault(each.path, child._replace(state=State.IGNORED, reason=obstacle))
            return None
        return child

    def _outside(self, path: str, place: Place) -> Reason | None:
        project = self.project
        if paths.is_inside(project.tree.resolve(path), project.tree.resolve(self.boundary)):
            return None
        limit = "the repository" if self.boundary == project.root else project.display_path(self.boundary)
        why = (
            f"{project.display_path(project.tree.resolve(path))} stays out: "
            f"Gemini CLI imports nothing from outside {limit}."
        )
        return Reason(Cause.NOT_IMPORTED, why, f"Move or copy the file into {limit}.", place)

    def _too_deep(self, path: str, place: Place) -> Reason:
        why = f"{self.project.display_path(path)} stays out: Gemini CLI follows imports only {MOST_LEVELS} levels deep."
        return Reason(Cause.NOT_IMPORTED, why, "Import it from a file nearer the top.", place)

    def _cycle(self, child: Node) -> None:
        message = (
            f"This import leads back to {self.project.display_path(child.path)}. "
            f"Gemini CLI may repeat text before it stops."
        )
        place = child.imported_by or Place(child.path)
        self.problems[Problem(Code.IMPORT_CYCLE, place, message, "Remove one import of the cycle.")] = None

    def _give_up(self, path: str) -> None:
        why = (
            f"The imports of {self.project.display_path(path)} are too many to follow, "
            f"so what Gemini CLI gets is unknown."
        )
        reason = Reason(Cause.UNREADABLE, why, "Import fewer files, and each only once.", Place(path))
        self.gaps[Gap(reason, instructions=True)] = None


def failure_mark(word: str) -> str:
    """The real comment also holds the system's error text, which has a path of the machine in it."""
    return f"<!-- Import failed: {word} -->"


@cached
def _replaced_words(project: Project, path: str) -> tuple[Omission, ...]:
    def omissions() -> Iterator[Omission]:
        why = "Gemini CLI replaces an @word, with the file that it names or with a comment that there is none."
        fix = "Put the word in backticks if it is no import, or match the text on one side of it."
        for line in sorted(
            {each.mention.line for each in read_document(project, path).imports if each.mention.is_live}
        ):
            yield Omission(line, line, Reason(Cause.STRIPPED, why, fix, Place(path, line)))

    return tuple(omissions())
