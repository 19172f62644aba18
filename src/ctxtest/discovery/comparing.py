"""Whether one agent gets what another gets."""

import re
from collections.abc import Iterable

from ctxtest.discovery.text import normalized
from ctxtest.files.site import Site, cached
from ctxtest.graph import Kind, Node, State

INSTRUCTION_KINDS = (Kind.INSTRUCTION, Kind.RULE, Kind.IMPORT, Kind.MEMORY, Kind.CONFIG_TEXT)
_ONLY_IMPORTS = re.compile(r"(?:[-*+] )?@\S+(?: @\S+)*")


@cached
def content_lines(site: Site, text: str) -> frozenset[str]:
    """The lines that say something. One that only imports does not: the imported file speaks for itself."""
    lines = (normalized(line) for line in text.removeprefix("\ufeff").splitlines())
    return frozenset(line for line in lines if line and not _ONLY_IMPORTS.fullmatch(line))


class Delivery:
    """All that one agent is sent."""

    def __init__(self, site: Site, nodes: Iterable[Node]) -> None:
        self._site = site
        sent = [node for node in nodes if node.state is State.SENT and not node.is_mention]
        self.skills = {node.name: node for node in sent if node.kind is Kind.SKILL}
        self.instructions = [node for node in sent if node.kind in INSTRUCTION_KINDS]
        self._whole_files = {site.tree.resolve(node.path) for node in self.instructions if not node.lost_bytes}

    def has_text_of(self, node: Node) -> bool:
        # Agents strip different parts of one file, such as comments. It is still the same file.
        if node.kind is not Kind.CONFIG_TEXT and self._site.tree.resolve(node.path) in self._whole_files:
            return True
        return not self.lacking(node.text.text)

    def lacking(self, text: str) -> frozenset[str]:
        """The lines of `text` that are not sent."""
        lines = content_lines(self._site, text)
        for node in self.instructions:
            lines = lines and lines - content_lines(self._site, node.text.text)
        return lines
