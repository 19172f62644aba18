"""An instruction file with its `@path` imports expanded, in the order in which the model gets the text."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ctxtest.agents.gemini.settings import Markers, literal_path
from ctxtest.agents.kit.broken_imports import MissingImport, broken_imports, guess_paths, looks_like_a_file
from ctxtest.agents.kit.instructions import garbled_lines, garbling_problems
from ctxtest.agents.kit.nodes import cannot_read, dangling, ignored, withheld
from ctxtest.agents.kit.repository import marked_folder
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.files.store import Entry
from ctxtest.files.tree import Unreadable
from ctxtest.findings import Code
from ctxtest.formats.javascript import WHITESPACE
from ctxtest.formats.text import UTF8, read_text
from ctxtest.graph import Cause, Excerpt, Gap, Graph, Kind, Node, Omission, Place, Problem, Reason, State
from ctxtest.wording import count

MAX_LEVELS = 5
"""Gemini CLI's own limit. The others are ours."""
# Repeats multiply at each level, so a few small files can stand for gigabytes.
_MAX_FILES = 2_000
_MAX_CHARACTERS = 32 * 1024 * 1024
_MAX_MENTIONS = 200_000
_MAX_MENTIONS_IN_A_FILE = 25_000
_MAX_GUESS_LENGTH = 300
_WORD = r"(?<![A-Za-z0-9])@([^ \t\n\r]++)"


class Mention(NamedTuple):
    """An `@word` outside backticks, with its offsets in the text."""

    start: int
    end: int
    line: int
    word: str
    is_live: bool
    """Whether Gemini CLI takes the word for an import."""


class Import(NamedTuple):
    """A mention, and the file behind it."""

    mention: Mention
    path: str | None
    """The file that it names, or that its author meant."""
    obstacle: Reason | None = None
    """Why that file stays out, wherever it lies."""


class Document(NamedTuple):
    """One instruction file on its own: its text, and what each `@path` in it amounts to."""

    text: str
    imports: tuple[Import, ...]
    omissions: tuple[Omission, ...]
    problems: tuple[Problem, ...]
    is_complete: bool
    """False if it has more mentions than we follow."""


def boundary_of(project: Project, folder: str, markers: Markers) -> str:
    """Return the folder that ends the upward search for instruction files, and that imports may not leave."""
    return marked_folder(project, folder, markers) or folder


@cached
def with_imports(project: Project, top: Node, markers: Markers, is_flat: bool) -> Graph:
    """Return the graph of an instruction file and all that it imports. `top` is its node, as yet without text."""
    shown = project.display_path(top.path)
    if project.tree.is_dangling(top.path):
        return dangling(project, top.path, top.kind, top.scope)
    if project.tree.is_folder(top.path):
        reason = Reason(Cause.INVALID, f"{shown} is a folder.", "Replace it with a file.")
        return ignored(top.path, top.kind, top.scope, reason)
    expansion = _Expansion(project, boundary_of(project, paths.parent(top.path), markers))
    document = expansion.open(top)
    if document is None:
        return expansion.graph()
    if not document.text.strip(WHITESPACE):
        return ignored(top.path, top.kind, top.scope, Reason(Cause.EMPTY, f"{shown} is blank."))
    if is_flat:
        expansion.add_flat(top, document)
    else:
        expansion.add_in_place(top, document, ())
    return expansion.graph()


class _Expansion:
    """The nodes, problems and gaps of one top file, as they are collected."""

    def __init__(self, project: Project, boundary: str) -> None:
        self.project = project
        self.boundary = boundary
        self.nodes: list[Node] = []
        self.kept_out: dict[str, Node] = {}
        self.problems: dict[Problem, None] = {}
        self.gaps: dict[Gap, None] = {}
        self.files = self.characters = self.mentions = 0

    def graph(self) -> Graph:
        """Return all that was collected, with a problem for each imported file that never arrived."""
        arrived = {node.path for node in self.nodes}
        lost = [node for path, node in self.kept_out.items() if path not in arrived]
        problems = list(self.problems)
        for node in lost:
            if node.imported_by and node.state is State.IGNORED:
                why, fix = node.reason.why, node.reason.fix or ""
                shown = self.project.display_path(node.path)
                problems.append(Problem(Code.UNEXPANDED_IMPORT, node.imported_by, why, fix, subject=shown))
        return Graph((*self.nodes, *lost), tuple(problems), tuple(self.gaps))

    def open(self, node: Node) -> Document | None:
        """Return the document of a node. None, with a gap noted, if it is unreadable or past our limits."""
        if self.files > _MAX_FILES or self.characters > _MAX_CHARACTERS or self.mentions > _MAX_MENTIONS:
            self._give_up(self.nodes[0].path)
            return None
        try:
            document = read_document(self.project, node.path)
        except Unreadable as error:
            reason = cannot_read(self.project, node.path, error)
            self.kept_out[node.path] = withheld(node, reason, State.UNREADABLE)
            self.gaps[Gap(reason, instructions=True)] = None
            return None
        self.files += 1
        self.characters += len(document.text)
        self.mentions += len(document.imports)
        self.problems |= dict.fromkeys(document.problems)
        if not document.is_complete:
            self._give_up(node.path)
        return document

    def add_in_place(self, node: Node, document: Document, chain: tuple[str, ...]) -> None:
        """Add a file in pieces around its imports.

        `chain` holds the imports that led here. The top file is not on it, so a cycle back to that repeats it once.
        """
        is_last_level = len(chain) == MAX_LEVELS
        omissions = document.omissions
        if not is_last_level:
            omissions += _replaced_words(self.project, node.path)
        parts: list[str] = []
        position = 0
        line = 1
        nodes_before = len(self.nodes)

        def add_piece() -> None:
            text = "".join(parts)
            parts.clear()
            is_first = len(self.nodes) == nodes_before
            if is_first or text.strip(WHITESPACE):
                self.nodes.append(node._replace(text=Excerpt(text, ((0, line),)), omissions=omissions))

        for each in document.imports:
            child = self._child(node, each, is_last_level=is_last_level)
            if is_last_level or not each.mention.is_live:
                continue
            parts.append(document.text[position : each.mention.start])
            position = each.mention.end
            if child is None:
                parts.append(failure_mark(each.mention.word))
            elif child.path in chain:
                self._note_cycle(child)
                parts.append(f"<!-- File already processed: {each.mention.word} -->")
            else:
                add_piece()
                line = each.mention.line
                imported = self.open(child)
                if imported:
                    self.add_in_place(child, imported, (*chain, child.path))
        parts.append(document.text[position:])
        add_piece()

    def add_flat(self, top: Node, document: Document) -> None:
        """Add whole files, depth first from each file's last import. Here too the top file can be imported once."""
        pending = self._add_whole(top, document)
        seen = set()
        while pending:
            node = pending.pop()
            if node.path in seen:
                continue
            seen.add(node.path)
            imported = self.open(node)
            if imported:
                pending += self._add_whole(node, imported)

    def _add_whole(self, node: Node, document: Document) -> list[Node]:
        """Add one file, and return the nodes of those that it imports."""
        self.nodes.append(node._replace(text=Excerpt(document.text), omissions=document.omissions))
        children = [self._child(node, each) for each in document.imports]
        return [child for child in children if child]

    def _child(self, parent: Node, each: Import, *, is_last_level: bool = False) -> Node | None:
        """Return the node of a file that may be imported. One that may not is put aside with its reason."""
        if each.path is None:
            return None
        place = Place(parent.path, each.mention.line)
        reason = Reason(Cause.IMPORTED, f"{self.project.display_path(parent.path)} imports it.", place=place)
        child = Node(each.path, Kind.IMPORT, parent.scope, State.SENT, reason, imported_by=place)
        obstacle = self._outside(each.path, place) or each.obstacle
        if obstacle is None and is_last_level:
            obstacle = self._too_deep(each.path, place)
        if obstacle:
            self.kept_out.setdefault(each.path, withheld(child, obstacle))
            return None
        return child

    def _outside(self, path: str, place: Place) -> Reason | None:
        project = self.project
        real = project.tree.resolve(path)
        if paths.is_inside(real, project.tree.resolve(self.boundary)):
            return None
        limit = "the repository" if self.boundary == project.root else project.display_path(self.boundary)
        why = f"{project.display_path(real)} stays out: Gemini CLI imports nothing from outside {limit}."
        return Reason(Cause.NOT_IMPORTED, why, f"Move or copy the file into {limit}.", place)

    def _too_deep(self, path: str, place: Place) -> Reason:
        why = f"{self.project.display_path(path)} stays out: Gemini CLI follows imports only {MAX_LEVELS} levels deep."
        return Reason(Cause.NOT_IMPORTED, why, "Import it from a file nearer the top.", place)

    def _note_cycle(self, child: Node) -> None:
        shown = self.project.display_path(child.path)
        message = f"This import leads back to {shown}. Gemini CLI may repeat text before it stops."
        place = child.imported_by or Place(child.path)
        problem = Problem(Code.IMPORT_CYCLE, place, message, "Remove one import of the cycle.", subject=shown)
        self.problems[problem] = None

    def _give_up(self, path: str) -> None:
        shown = self.project.display_path(path)
        why = f"The imports of {shown} are too many to follow, so what Gemini CLI gets is unknown."
        reason = Reason(Cause.UNREADABLE, why, "Import fewer files, and each only once.", Place(path))
        self.gaps[Gap(reason, instructions=True)] = None


def failure_mark(word: str) -> str:
    """Return the comment that replaces an `@word` which imports nothing.

    The real one ends in the system's error text, which has the word again, in a path of the machine.
    """
    return f"<!-- Import failed: {word} - {word} -->"


@cached
def _replaced_words(project: Project, path: str) -> tuple[Omission, ...]:
    """Return an omission for each line in which an `@word` does not arrive as written."""
    why = "Gemini CLI replaces an @word, with the file that it names or with a comment that there is none."
    fix = "Put the word in backticks if it is no import, or match the text on one side of it."
    lines = {each.mention.line for each in read_document(project, path).imports if each.mention.is_live}
    return tuple(Omission(line, line, Reason(Cause.STRIPPED, why, fix, Place(path, line))) for line in sorted(lines))


@cached
def read_document(project: Project, path: str) -> Document:
    """Return one file with its imports, which start from the folder of `path` even for a link. Raises Unreadable."""
    text = read_text(project, path, UTF8)
    mentions = list(islice(_find_mentions(text), _MAX_MENTIONS_IN_A_FILE))
    found = (_import(project, path, text, mention) for mention in mentions)
    imports = tuple(each for each in found if each.path or each.mention.is_live)
    missing = [
        MissingImport(each.mention.word, paths.parent(path), Place(path, each.mention.line))
        for each in imports
        if each.path is None
    ]
    garbled = garbled_lines(project, path, project.tree.read(path))
    problems = (*garbling_problems(garbled), *broken_imports(project, missing), *_mere_words(project, missing))
    return Document(text, imports, garbled, problems, len(mentions) < _MAX_MENTIONS_IN_A_FILE)


def _mere_words(project: Project, missing: list[MissingImport]) -> Iterator[Problem]:
    """Yield one harmless problem for all of a file's `@words` and placeholders, which were never meant as imports."""
    bare = (each._replace(written=each.written.rstrip(".,:;!?)")) for each in missing)
    words = [each for each in bare if not looks_like_a_file(project, each)]
    if words:
        message = (
            f"Gemini CLI tries to import {count(len(words), '@word')} in this file, and finds no such file. "
            "By default the model gets an error comment in place of each."
        )
        yield Problem(Code.BROKEN_IMPORT, words[0].place, message, "Put each in backticks.", True, subject="@word")


def _import(project: Project, path: str, text: str, mention: Mention) -> Import:
    """Return the file that a mention imports, or else the one that its author seems to have meant."""
    folder = paths.parent(path)
    target = literal_path(project, folder, mention.word)
    if mention.is_live and project.tree.entry(target) in (Entry.FILE, Entry.SPECIAL, Entry.DENIED):
        return Import(mention, target)
    rest_of_line = text[mention.start + 1 : mention.start + _MAX_GUESS_LENGTH].partition("\n")[0]
    for guess in guess_paths(rest_of_line):
        meant = project.machine.path_from(guess, folder)
        looks_like_a_path = "." in guess or "/" in guess
        if looks_like_a_path and project.tree.is_file(meant):
            why, fix = _misspelling(text, mention, guess)
            return Import(mention, meant, Reason(Cause.NOT_IMPORTED, why, fix, Place(path, mention.line)))
    return Import(mention, None)


def _misspelling(text: str, mention: Mention, guess: str) -> tuple[str, str]:
    """Return why a mention does not import the file `guess`, and the fix."""
    if " " in guess:
        return f"An import ends at the first space, so {guess} stays out.", "Rename the file to have no space."
    if guess.startswith("~/"):
        return f"Gemini CLI does not expand ~ in an import, so {guess} stays out.", "Use a relative path."
    if mention.start == 1 and text[0] == "\ufeff":
        return f"A byte-order mark precedes the @, so {guess} stays out.", "Save the file as UTF-8 without the mark."
    spelling = guess if re.match(r"[A-Za-z./]", guess) else f"./{guess}"
    why = f"{guess} stays out: an import needs whitespace on both sides, and a path that starts with a letter, . or /."
    return why, f"Write @{spelling} with nothing else attached to it."


def _find_mentions(text: str) -> Iterator[Mention]:
    """Yield each `@word` outside backticks. Gemini CLI parses no Markdown for this."""
    if "@" not in text:
        return
    spans = code_spans(text)
    span_start = span_end = counted_to = 0
    line = 1
    for found in re.finditer(_WORD, text):
        start, word = found.start(), found[1]
        while span_end <= start:
            span_start, span_end = next(spans, (len(text), len(text)))
        if start >= span_start:
            continue
        line += text.count("\n", counted_to, start)
        counted_to = start
        is_path = word[0] in "./" or (word[0].isascii() and word[0].isalpha())
        follows_whitespace = start == 0 or text[start - 1] in " \t\n\r"
        yield Mention(start, found.end(), line, word, is_path and follows_whitespace)


def code_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the offsets of each span from a run of backticks to its next occurrence.

    A run that has none gives up ticks until it has one.
    """
    ticks = re.compile("`+")
    position = 0
    while run := ticks.search(text, position):
        length = len(run[0])
        if text.find(run[0], run.end()) < 0:
            length = _longest_closed(text, run.start(), length)
        if not length:
            return
        position = text.find("`" * length, run.start() + length) + length
        yield run.start(), position


def _longest_closed(text: str, start: int, most: int) -> int:
    """Return the most backticks at `start`, fewer than `most`, that occur again later."""
    return bisect_left(range(1, most), True, key=lambda length: text.find("`" * length, start + length) < 0)
