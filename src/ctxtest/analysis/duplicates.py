"""Finds the text that an agent is sent twice."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from ctxtest.agents import AGENTS
from ctxtest.discovery.authored import authored_text
from ctxtest.discovery.comparing import Delivery, content_lines
from ctxtest.discovery.scenarios import Scenario
from ctxtest.discovery.view import is_projects
from ctxtest.files import paths
from ctxtest.files.project import Project, cached, cached_map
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
        problem = _problem(project, scenario.agent.id, copy, holder)
        if problem:
            yield problem


def _copies(project: Project, sent: list[Node]) -> Iterator[tuple[Node, Node]]:
    """Yield each node whose lines all stand in another, with that other. Of equal ones, the later is the copy."""
    texts = {index: text for index, text in enumerate(cached_map(project, _Lines, sent)) if text.lines}
    # Only a text that has the longest line of another can hold it, so few pairs are compared.
    by_longest_line: dict[str, list[int]] = defaultdict(list)
    for index, text in texts.items():
        by_longest_line[text.longest].append(index)
    longest_lines = set(by_longest_line)  # Between two sets, Python goes through the smaller one.
    for holder_index, holder in texts.items():
        held_lines = holder.line_set & longest_lines
        if len(held_lines) == 1 and by_longest_line[holder.longest] in ([], [holder_index]):
            continue  # It holds only its own.
        for line in sorted(held_lines):
            for index in by_longest_line[line].copy():
                is_the_original = index <= holder_index and texts[index].lines == holder.lines
                if not is_the_original and texts[index].block in holder.block:
                    by_longest_line[line].remove(index)
                    yield sent[index], sent[holder_index]


class _Lines:
    """The lines of one node's text, in the forms in which they are compared."""

    def __init__(self, project: Project, node: Node) -> None:
        self.lines = content_lines(project, node.text.text)
        self.line_set = frozenset(self.lines)
        self.longest = max(self.lines, key=len, default="")

    @cached_property
    def block(self) -> str:
        """The lines as one string that matches only whole lines of another such string."""
        return "\n".join(("", *self.lines, ""))


@cached
def _problem(project: Project, agent_id: str, copy: Node, holder: Node) -> Problem | None:
    """Return the problem of a copy, or None if neither file is the project's."""
    if not is_projects(project, copy) and not is_projects(project, holder):
        return None
    agent = AGENTS[agent_id]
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
