"""Whether one agent gets what another gets."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from ctxtest.discovery.authored import normalized_lines
from ctxtest.files.project import Project, cached
from ctxtest.graph import Kind, Node, State

INSTRUCTION_KINDS = (Kind.INSTRUCTION, Kind.RULE, Kind.IMPORT, Kind.MEMORY, Kind.CONFIG_TEXT)
_ONLY_IMPORTS = re.compile(r"(?:[-*+] )?@\S+(?: @\S+)*")


@cached
def content_lines(project: Project, text: str) -> tuple[str, ...]:
    """Return the lines that say something. One that only imports does not: the imported file speaks for itself."""
    # Agents differ in what they trim, so the trimmed text is the key under which they share the work.
    return _content_lines(project, text.removeprefix("\ufeff").strip())


@cached
def _content_lines(project: Project, text: str) -> tuple[str, ...]:
    return tuple([line for line in normalized_lines(text) if "@" not in line or not _ONLY_IMPORTS.fullmatch(line)])


class Delivery:
    """The instructions and skills that one agent is sent."""

    def __init__(
        self, project: Project, nodes: Iterable[Node], without_comments: Callable[[str], str] | None = None
    ) -> None:
        self._project = project
        self._without_comments = without_comments
        sent = State.SENT
        self._sent = [node for node in nodes if node.state is sent and not node.is_mention]
        self.instructions = [node for node in self._sent if node.kind in INSTRUCTION_KINDS]

    @cached_property
    def skills(self) -> dict[str, Node]:
        return {node.name: node for node in self._sent if node.kind is Kind.SKILL}

    @cached_property
    def _whole_files(self) -> set[str]:
        return {self._project.tree.resolve(node.path) for node in self.instructions if not node.lost_bytes}

    @cached_property
    def _line_set(self) -> set[str]:
        return set(self._lines())

    def has_file_of(self, node: Node) -> bool:
        """Return whether the file of `node` arrives uncut, even if parts such as comments are stripped."""
        return node.kind is not Kind.CONFIG_TEXT and self._project.tree.resolve(node.path) in self._whole_files

    def has_text_of(self, node: Node) -> bool:
        """Return whether the file of `node` arrives, or all its lines in the same order.

        The order matters, since a rule under another heading is another rule.
        """
        if self.has_file_of(node):
            return True
        return _has_in_order(self._lines(), content_lines(self._project, node.text.text))

    def instructions_lacked(self, other: "Delivery") -> list[Node]:
        """Return the instructions of `other` whose text does not arrive, except comments that one of the two strips."""
        lacked = [node for node in other.instructions if not self.has_text_of(node)]
        strip = self._without_comments or other._without_comments
        if not lacked or strip is None:
            return lacked
        own_lines = [line for node in self.instructions for line in content_lines(self._project, strip(node.text.text))]
        return [
            node for node in lacked if not _has_in_order(own_lines, content_lines(self._project, strip(node.text.text)))
        ]

    def skills_lacked(self, other: "Delivery") -> dict[str, Node]:
        """Return the skills of `other` that are not listed, by name. `plugin:x` in one of the two is `x` in the other.

        One skill stands for only one of the other's.
        """
        lacked = {name: node for name, node in other.skills.items() if name not in self.skills}
        spare: dict[str, list[str]] = {}
        for name, node in self.skills.items():
            if name not in other.skills:
                spare.setdefault(_without_plugin(node), []).append(name)
        for name, node in list(lacked.items()):
            bare = _without_plugin(node)
            candidates = spare.get(bare, [])
            same = next((own for own in candidates if bare in (name, own)), None)
            if same is not None:
                candidates.remove(same)
                del lacked[name]
        return lacked

    def has_lines_of(self, text: str) -> bool:
        """Return whether all the lines of `text` arrive, in any order."""
        return self._line_set.issuperset(content_lines(self._project, text))

    def _lines(self) -> Iterator[str]:
        return (line for node in self.instructions for line in content_lines(self._project, node.text.text))


def _has_in_order(lines: Iterable[str], wanted: Iterable[str]) -> bool:
    """Return whether `lines` has all of `wanted`, in the same order."""
    remaining = iter(lines)  # Each search goes on from the last match.
    return all(line in remaining for line in wanted)


def _without_plugin(skill: Node) -> str:
    """Return a skill's name without its `plugin:` prefix. A command's subfolder is part of its own name, and stays."""
    prefix, _, bare = skill.name.partition(":")
    is_subfolder = skill.path.endswith(f"/{prefix}/{bare.replace(':', '/')}.md")
    return bare if bare and not is_subfolder else skill.name
