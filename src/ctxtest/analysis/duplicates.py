"""Finds the text that an agent is sent twice."""

from collections import defaultdict
from collections.abc import Iterator

from ctxtest.discovery.comparing import Delivery, content_lines
from ctxtest.discovery.scenarios import Scenario
from ctxtest.discovery.text import authored_text
from ctxtest.discovery.view import is_projects
from ctxtest.files import paths
from ctxtest.files.project import Project, cached
from ctxtest.findings import Code
from ctxtest.graph import Node, Place, Problem, SharedCause
from ctxtest.wording import count


def duplicate_problems(scenario: Scenario, delivery: Delivery) -> Iterator[Problem]:
    """Yield a problem for each file whose whole text also arrives by another way, at the start."""
    project = scenario.project
    sent = delivery.instructions
    if len(sent) < 2:
        return
    for copy, holder in _copies(project, sent):
        if is_projects(project, copy) or is_projects(project, holder):
            yield _problem(scenario, copy, holder)


def _copies(project: Project, sent: list[Node]) -> Iterator[tuple[Node, Node]]:
    """Yield each node whose lines all stand in another, with that other. Of equal ones, the later is the copy."""
    texts = [_lines_of(project, node.text.text) for node in sent]
    # Only a text that has the longest line of another can hold it, so few pairs are compared.
    by_longest_line: dict[str, set[int]] = defaultdict(set)
    for index, text in enumerate(texts):
        if text.lines:
            by_longest_line[text.longest].add(index)
    longest_lines = set(by_longest_line)  # Between two sets, Python goes through the smaller one.
    for holder_index, holder in enumerate(texts):
        for line in sorted(holder.line_set & longest_lines):
            for index in sorted(by_longest_line[line]):
                is_the_original = index <= holder_index and texts[index].lines == holder.lines
                if not is_the_original and _as_block(texts[index].lines) in _as_block(holder.lines):
                    by_longest_line[line].remove(index)
                    yield sent[index], sent[holder_index]


class _Lines:
    """The lines of one text, in the forms in which they are compared."""

    def __init__(self, project: Project, text: str) -> None:
        self.lines = content_lines(project, text)
        self.line_set = frozenset(self.lines)
        self.longest = max(self.lines, key=len, default="")


_lines_of = cached(_Lines)


def _as_block(lines: tuple[str, ...]) -> str:
    """Return the lines as one string that matches only whole lines of another such string."""
    return "\n".join(("", *lines, ""))


def _problem(scenario: Scenario, copy: Node, holder: Node) -> Problem:
    project, agent = scenario.project, scenario.agent
    message = (
        f"{agent.title} gets the text of {project.display_path(copy.path)} twice: {_way(project, holder)}, "
        f"and {_way(project, copy)}. That wastes {count(copy.sent_bytes, 'byte')}."
    )
    fix = _fix(project, copy, holder)
    shared = SharedCause(
        Place(project.root),
        f"{agent.title} gets the text of several files twice.",
        "Let each text arrive by one way, where the other agents still get it.",
        subject=agent.id,
    )
    return Problem(Code.DUPLICATE_CONTEXT, Place(copy.path), message, fix, shared=shared)


def _way(project: Project, node: Node) -> str:
    """Return how `node` arrives, as a part of a sentence."""
    if node.imported_by:
        return f"through an import in {project.display_path(node.imported_by.path)}"
    return f"from {project.display_path(node.path)}"


def _fix(project: Project, copy: Node, holder: Node) -> str:
    """Return advice that loses no text. To drop the import would take the file from an agent that needs it."""
    imported, other = (copy, holder) if copy.imported_by else (holder, copy)
    importer = imported.imported_by.path if imported.imported_by else None
    loads_by_itself = other.path == imported.path and other.imported_by is None
    if importer is None or not loads_by_itself or paths.parent(importer) != paths.parent(imported.path):
        return "Let the text arrive by only one of these ways, if every agent that you use takes that one."
    shown, target = project.display_path(importer), project.display_path(imported.path)
    if len(authored_text(project, importer).text.split()) == 1:
        return f"{shown} holds only this import, so make it a link to {target}."
    return f"Move the other text of {shown} into {target}, and then make {shown} a link to it."
