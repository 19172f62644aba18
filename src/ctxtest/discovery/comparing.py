"""Whether one agent gets what another gets."""

import re
from collections.abc import Iterable, Iterator

from ctxtest.discovery.text import normalized
from ctxtest.files.project import Project, cached
from ctxtest.graph import Kind, Node, State

INSTRUCTION_KINDS = (Kind.INSTRUCTION, Kind.RULE, Kind.IMPORT, Kind.MEMORY, Kind.CONFIG_TEXT)
_ONLY_IMPORTS = re.compile(r"(?:[-*+] )?@\S+(?: @\S+)*")


@cached
def content_lines(project: Project, text: str) -> tuple[str, ...]:
    """Return the lines that say something. One that only imports does not: the imported file speaks for itself."""
    lines = (normalized(line) for line in text.removeprefix("\ufeff").splitlines())
    return tuple(line for line in lines if line and not _ONLY_IMPORTS.fullmatch(line))


class Delivery:
    """The instructions and skills that one agent is sent."""

    def __init__(self, project: Project, nodes: Iterable[Node]) -> None:
        self._project = project
        sent = [node for node in nodes if node.state is State.SENT and not node.is_mention]
        self.skills = {node.name: node for node in sent if node.kind is Kind.SKILL}
        self.instructions = [node for node in sent if node.kind in INSTRUCTION_KINDS]
        self._whole_files = {project.tree.resolve(node.path) for node in self.instructions if not node.lost_bytes}

    def has_file_of(self, node: Node) -> bool:
        """Return whether the file of `node` arrives uncut, even if parts such as comments are stripped."""
        return node.kind is not Kind.CONFIG_TEXT and self._project.tree.resolve(node.path) in self._whole_files

    def has_text_of(self, node: Node) -> bool:
        """Return whether the file of `node` arrives, or all its lines in the same order.

        The order matters, since a rule under another heading is another rule.
        """
        if self.has_file_of(node):
            return True
        remaining = self._lines()  # An iterator: each search goes on from the last match.
        return all(line in remaining for line in content_lines(self._project, node.text.text))

    def has_lines_of(self, text: str) -> bool:
        """Return whether all the lines of `text` arrive, in any order."""
        return set(self._lines()).issuperset(content_lines(self._project, text))

    def _lines(self) -> Iterator[str]:
        return (line for node in self.instructions for line in content_lines(self._project, node.text.text))
