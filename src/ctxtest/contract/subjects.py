"""The three things that an assertion can look for: a text, a source and a skill."""

from typing import Protocol
from unicodedata import normalize

from ctxtest.contract.entries import Assertion
from ctxtest.contract.outcome import Sighting
from ctxtest.contract.patterns import PathPattern, matches_source
from ctxtest.discovery.authored import authored_text, normalized
from ctxtest.discovery.text import Needle, find_text
from ctxtest.files.project import Project
from ctxtest.graph import Cause, Gap, Kind, Node


class Subject(Protocol):
    """What an assertion looks for. `label` names it at the start of a sentence."""

    label: str

    def find(self, node: Node) -> Sighting | None:
        """Return where the subject is, if sending `node` sends it."""

    def find_on_invoking(self, node: Node) -> Sighting | None:
        """Return where the subject is, if invoking `node` sends it."""

    def may_be_in(self, unreadable: Node) -> bool:
        """Return whether a node that we cannot read could be, or hold, the subject."""

    def may_be_behind(self, gap: Gap) -> bool:
        """Return whether the evidence that we lack could add the subject."""


class Text:
    """The subject of `contains` and `matches`: a text, whatever its white space."""

    label = "The text"

    def __init__(self, project: Project, needle: Needle) -> None:
        self._project, self.needle = project, needle

    def find(self, node: Node) -> Sighting | None:
        span = find_text(self._project, self.needle, node.text)
        return Sighting(node, span.first_line) if span else None

    def find_on_invoking(self, node: Node) -> Sighting | None:
        if span := find_text(self._project, self.needle, node.body):
            return Sighting(node, span.first_line)
        attached = (authored_text(self._project, path) for path in node.attachments)
        return Sighting(node) if any(find_text(self._project, self.needle, text) for text in attached) else None

    def may_be_in(self, unreadable: Node) -> bool:
        return True

    def may_be_behind(self, gap: Gap) -> bool:
        return gap.instructions or gap.skills


class Source:
    """The subject of `source`: any file that matches a pattern."""

    def __init__(self, project: Project, pattern: PathPattern) -> None:
        self._project, self.pattern = project, pattern
        self.label = "The file" if pattern.is_literal else f"A source that matches {pattern.text}"

    def find(self, node: Node) -> Sighting | None:
        # A setting that the agent quotes is no instruction file, but some text of its file does arrive.
        is_only_named = node.is_mention and node.reason.cause is not Cause.CONFIGURED
        return Sighting(node) if self.may_be_in(node) and not is_only_named else None

    def find_on_invoking(self, node: Node) -> Sighting | None:
        is_attached = any(matches_source(self._project, self.pattern, path) for path in node.attachments)
        return Sighting(node) if is_attached else None

    def may_be_in(self, unreadable: Node) -> bool:
        return matches_source(self._project, self.pattern, unreadable.path)

    def may_be_behind(self, gap: Gap) -> bool:
        return gap.instructions or gap.skills


class SkillName:
    """The subject of `name`: a skill, by its name or an alias."""

    def __init__(self, name: str) -> None:
        self.name = normalize("NFC", name.strip())
        self.label = f"The skill {self.name}"

    def find(self, node: Node) -> Sighting | None:
        names = (node.name, *node.aliases) if node.kind is Kind.SKILL else ()
        return Sighting(node) if any(normalize("NFC", name) == self.name for name in names) else None

    def find_on_invoking(self, node: Node) -> Sighting | None:
        return None

    def may_be_in(self, unreadable: Node) -> bool:
        return unreadable.kind is Kind.SKILL and (not unreadable.name or self.find(unreadable) is not None)

    def may_be_behind(self, gap: Gap) -> bool:
        return gap.skills


def subject_of(project: Project, assertion: Assertion) -> Subject:
    """Return what an assertion of presence or absence looks for."""
    if assertion.source:
        return Source(project, assertion.source)
    if assertion.contains is not None:
        return Text(project, normalized(assertion.contains))
    if assertion.matches is not None:
        return Text(project, assertion.matches)
    assert assertion.name is not None
    return SkillName(assertion.name)
